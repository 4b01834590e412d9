//! Writes a run's outputs as one `.npy` file, one CSV file, or a folder of `.npy` files.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::{Path, is_separator};

use super::{as_clause, has_extension, npy};
use crate::atomic;

pub struct Named<'a> {
    pub name: &'a str,
    pub elements: &'a [f64],
    /// For one element a group of a text key: the key's header, and its texts.
    pub key: Option<(&'a str, &'a [String])>,
}

enum Destination {
    Array,
    Table,
    Folder,
}

/// Refuses what [`write`] would, as far as that is known before the run.
pub fn check_destination(path: &Path, outputs: usize) -> Result<(), String> {
    destination(path, outputs).map(drop)
}

/// Each file is replaced atomically.
pub fn write(path: &Path, outputs: &[Named]) -> Result<(), String> {
    let write_array = |path: &Path, output: &Named| {
        atomic::replace(path, |out| npy::write(out, output.elements))
            .map_err(|error| cannot_write(path, error))
    };
    match destination(path, outputs.len())? {
        Destination::Array => write_array(path, &outputs[0]),
        Destination::Table => {
            atomic::replace(path, |out| write_table(out, outputs)).map_err(|error| cannot_write(path, error))
        }
        Destination::Folder => {
            let mut names: Vec<&str> = outputs.iter().map(|output| output.name).collect();
            names.sort_unstable();
            if let Some([name, _]) = names.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(cannot_write(path, format_args!("two outputs are named `{name}`")));
            }
            std::fs::create_dir_all(path).map_err(|error| cannot_write(path, error))?;
            outputs
                .iter()
                .try_for_each(|output| write_array(&path.join(format!("{}.npy", output.name)), output))
        }
    }
}

fn destination(path: &Path, outputs: usize) -> Result<Destination, String> {
    let refuse = |cause: &str| Err(cannot_write(path, cause));
    if path.is_dir() {
        return Ok(Destination::Folder);
    }
    if path.extension().is_none() || path.to_string_lossy().ends_with(is_separator) {
        return match path.components().as_path().ancestors().find(|ancestor| ancestor.exists()) {
            Some(file) if !file.is_dir() => refuse(&format!("{} is not a folder", file.display())),
            _ => Ok(Destination::Folder),
        };
    }
    if let Some(folder) = path.parent().filter(|folder| *folder != Path::new("") && !folder.is_dir()) {
        return refuse(&format!("there is no folder {}", folder.display()));
    }
    if path.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return refuse("the file is read-only");
    }
    match (has_extension(path, "csv"), has_extension(path, "npy")) {
        (true, _) => Ok(Destination::Table),
        (_, true) if outputs == 1 => Ok(Destination::Array),
        (_, true) => {
            refuse(&format!("it holds one output, and there are {outputs}; name a folder or a .csv file"))
        }
        _ => refuse("name a .npy file, a .csv file, or a folder with `/` at its end"),
    }
}

fn cannot_write(path: &Path, cause: impl Display) -> String {
    format!("cannot write {}: {}", path.display(), as_clause(cause))
}

/// Keys come first. A column that is shorter than the longest ends in empty cells.
fn write_table(out: &mut dyn Write, outputs: &[Named]) -> io::Result<()> {
    let mut keys: Vec<(&str, &[String])> = Vec::new();
    for key in outputs.iter().filter_map(|output| output.key) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let mut table = csv::Writer::from_writer(out);
    let headers = keys.iter().map(|key| key.0).chain(outputs.iter().map(|output| output.name));
    table.write_record(headers.map(inert))?;
    let mut cell = String::new();
    for row in 0..outputs.iter().map(|output| output.elements.len()).max().unwrap_or(0) {
        for (_, texts) in &keys {
            table.write_field(inert(texts.get(row).map_or("", String::as_str)))?;
        }
        for output in outputs {
            cell.clear();
            // The shortest digits that read back to the same bits.
            let written = match output.elements.get(row) {
                None => Ok(()),
                Some(value) if value.is_nan() => write!(cell, "nan"),
                Some(value) if *value == 0.0 || (1e-5..1e16).contains(&value.abs()) => {
                    write!(cell, "{value}")
                }
                Some(value) => write!(cell, "{value:e}"),
            };
            written.map_err(io::Error::other)?;
            table.write_field(&cell)?;
        }
        table.write_record(None::<&[u8]>)?;
    }
    table.flush()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn inert(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.len() > 1 && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
