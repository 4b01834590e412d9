//! Reads `--arg NAME=VALUE`, where the value is a number, `F.npy`, a table, or one column of a table.

use lanekeeper_backend::{Argument, ArgumentValue};
use lanekeeper_base::number::{self, NumberError};
use lanekeeper_base::source::FileSource;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ArgumentError {
    #[error(
        "write NAME=NUMBER, NAME=FILE.npy, NAME=TABLE or NAME=TABLE:COLUMN, where a table is a .csv or .parquet file"
    )]
    UnknownForm,
    #[error("{0}")]
    Number(NumberError),
}

pub(crate) fn parse_argument(written: &str) -> Result<Argument, ArgumentError> {
    let (name, text) = written.split_once('=').ok_or(ArgumentError::UnknownForm)?;
    let value = match file_source(text) {
        Some(source) => ArgumentValue::File(source),
        None => ArgumentValue::Number(signed_number(text)?),
    };
    Ok(Argument { name: name.to_owned(), text: text.to_owned(), value })
}

fn file_source(text: &str) -> Option<FileSource> {
    let lower_case = text.to_ascii_lowercase();
    // A path or a column's name may hold a colon too, so the one that counts follows an extension.
    let endings = [".csv:", ".tsv:", ".txt:", ".parquet:"];
    if let Some(colon) = endings.iter().find_map(|ending| Some(lower_case.find(ending)? + ending.len() - 1)) {
        return Some(FileSource::new(&text[..colon], Some(&text[colon + 1..])));
    }
    let is_file =
        [".npy", ".csv", ".tsv", ".txt", ".parquet"].iter().any(|ending| lower_case.ends_with(ending));
    is_file.then(|| FileSource::new(text, None))
}

fn signed_number(text: &str) -> Result<f64, ArgumentError> {
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1.0, digits),
        None => (1.0, text.trim_start_matches('+')),
    };
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return Err(ArgumentError::UnknownForm);
    }
    Ok(sign * number::parse(digits).map_err(ArgumentError::Number)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_written_as_in_a_program_with_an_optional_sign() {
        for (text, number) in [("100", 100.0), ("0x64", 100.0), ("+1e2", 100.0), ("-0.5", -0.5)] {
            assert_eq!(super::signed_number(text).unwrap(), number);
        }
    }
}
