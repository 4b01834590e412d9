//! Reads the columns that some sources name, each file once.

use std::ops::Range;
use std::path::Path;

use lanekeeper_base::source::FileSource;
use lanekeeper_base::table_options::TableOptions;
use rustc_hash::FxHashMap;

use crate::files::{cannot_read, has_extension};
use crate::{Column, Npy, Warning, format, table};

#[derive(Debug)]
pub struct ReadError {
    /// The index of the source in the request.
    pub source: usize,
    /// Names the file and the cause, and the row and column if there is one.
    pub message: String,
}

/// What was read for some sources.
pub struct Reading {
    /// For each source, the rows that were asked for and its whole length, which is never 0.
    pub columns: Vec<(Column, u64)>,
    pub warnings: Vec<Warning>,
}

/// Every row of each source. Equal sources share a column, and those of a CSV file share one pass over it unless
/// their options differ in more than `missing:`.
pub fn read(sources: &[FileSource]) -> Result<Reading, ReadError> {
    read_rows(sources, ALL_ROWS)
}

/// Picks rows of a column, given its length.
pub type Rows<'a> = &'a dyn Fn(u64) -> Range<u64>;

pub const ALL_ROWS: Rows = &|length| 0..length;

/// Some rows of each source. A `.npy` file's other rows are not read.
pub fn read_rows(sources: &[FileSource], rows: Rows) -> Result<Reading, ReadError> {
    let mut first_index: FxHashMap<&FileSource, usize> = FxHashMap::default();
    let mut by_file: FxHashMap<(&Path, bool), Vec<usize>> = FxHashMap::default();
    for (index, source) in sources.iter().enumerate() {
        if *first_index.entry(source).or_insert(index) == index {
            by_file.entry((&source.path, is_table(source))).or_default().push(index);
        }
    }
    let mut files: Vec<Vec<usize>> = by_file.into_values().collect();
    files.sort();

    let mut columns: FxHashMap<&FileSource, (Column, u64)> = FxHashMap::default();
    let mut warnings = Vec::new();
    for indices in files {
        let of_file: Vec<&FileSource> = indices.iter().map(|&index| &sources[index]).collect();
        let read = read_file(&of_file, rows, &mut warnings);
        let read = read.map_err(|error| ReadError { source: indices[error.source], ..error })?;
        columns.extend(of_file.into_iter().zip(read));
    }
    Ok(Reading { columns: sources.iter().map(|source| columns[source].clone()).collect(), warnings })
}

pub fn is_table(source: &FileSource) -> bool {
    has_extension(&source.path, "csv") || (source.column.is_some() && !has_extension(&source.path, "npy"))
}

/// Reads sources that are all of one file, and all of one format.
fn read_file(
    sources: &[&FileSource],
    rows: Rows,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<(Column, u64)>, ReadError> {
    let path = &sources[0].path;
    // A file that cannot be opened is reported by its own reader.
    if let Ok(Some(description)) = format::describe_unreadable(path) {
        return Err(ReadError { source: 0, message: cannot_read(path, description) });
    }
    if !is_table(sources[0]) {
        return read_array(sources, rows);
    }
    let part = |column: Column| {
        let length = column.len() as u64;
        (column.part(rows(length)), length)
    };
    Ok(table::read(sources, warnings)?.into_iter().map(part).collect())
}

fn read_array(sources: &[&FileSource], rows: Rows) -> Result<Vec<(Column, u64)>, ReadError> {
    let path = &sources[0].path;
    if let Some(source) = sources.iter().position(|source| source.column.is_some() || source.as_key) {
        let message = cannot_read(path, "it is one array of numbers, so `column:` and `as:` do not apply");
        return Err(ReadError { source, message });
    }
    let has_layout = |source: &&FileSource| source.options.without_missing() != TableOptions::default();
    if let Some(source) = sources.iter().position(has_layout) {
        let cause =
            "without `column:` it is read as one array of numbers, so the options for CSV do not apply";
        return Err(ReadError { source, message: cannot_read(path, cause) });
    }
    let column = Npy::open(path).and_then(|array| Ok((array.read(rows(array.length()))?, array.length())));
    Ok(vec![column.map_err(|message| ReadError { source: 0, message })?; sources.len()])
}
