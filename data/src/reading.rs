//! Reads the columns that some sources name, each file once.

use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_base::source::{ColumnRange, FileSource};
use lanekeeper_base::table_options::TableOptions;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::column::Column;
use crate::context::ReadContext;
use crate::csv::{self, TableError, Warning};
use crate::files::{has_extension, shown};
use crate::format::{ForeignFormat, has_parquet_name, starts_as_parquet};
use crate::npy::{Npy, NpyError};
use crate::parquet::{self, ParquetError};

/// A source could not be read. Its message names the file and the cause, and the row and column if there is one.
#[derive(Clone, Debug)]
pub struct ReadError {
    /// The index of the source in the request.
    pub source: usize,
    problem: Arc<ReadProblem>,
}

impl ReadError {
    fn new(source: usize, problem: impl Into<ReadProblem>) -> Self {
        Self { source, problem: Arc::new(problem.into()) }
    }

    /// Words the error for a file that is given as an argument, and so cannot have the options of a `source`.
    pub fn for_argument(self) -> Self {
        let ReadProblem::Table(error) = &*self.problem else { return self };
        error.for_argument().map(|error| Self::new(self.source, error)).unwrap_or(self)
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(formatter)
    }
}

// thiserror would take the field `source` for the error's cause.
impl Error for ReadError {}

#[derive(Debug, thiserror::Error)]
enum ReadProblem {
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Npy(#[from] NpyError),
    #[error(transparent)]
    Parquet(#[from] ParquetError),
    #[error("cannot read {}: {format}", shown(path))]
    Foreign { path: PathBuf, format: ForeignFormat },
    #[error("cannot read {}: it is one array of numbers, so `column:` and `as:` do not apply", shown(.0))]
    ColumnOfArray(PathBuf),
    #[error(
        "cannot read {}: without `column:` it is read as one array of numbers, so the options for CSV do not apply",
        shown(.0)
    )]
    TableOptionsForArray(PathBuf),
}

/// What was read for some sources.
pub struct Reading {
    /// For each source, the elements that were asked for and the number of all its elements, which is never 0.
    pub columns: Vec<(Column, u64)>,
    pub warnings: Vec<Warning>,
}

/// Picks rows of a column, given its length. A matrix counts as the column of its elements, row by row, since
/// that is how a program holds it and how ranks share it out.
pub type Rows<'a> = &'a dyn Fn(u64) -> Range<u64>;

pub const ALL_ROWS: Rows = &|length| 0..length;

/// Reads every row of each source. Equal sources share a column, and those of a CSV file share one pass over it
/// unless their options differ in more than `missing:`.
pub fn read(sources: &[FileSource], context: ReadContext) -> Result<Reading, ReadError> {
    read_rows(sources, ALL_ROWS, context)
}

/// Reads some rows of each source. A `.npy` file's other rows are not read at all.
///
/// A read that is stopped fails, so after an error ask `context.control` whether that was the cause.
pub fn read_rows(sources: &[FileSource], rows: Rows, context: ReadContext) -> Result<Reading, ReadError> {
    let mut by_source: FxHashMap<&FileSource, (Column, u64)> = FxHashMap::default();
    let mut warnings = Vec::new();
    let files = group_by_file(sources);
    let tables = files.iter().map(|indices| &sources[indices[0]]).filter(|source| is_table(source));
    context
        .control
        .expect_reading(tables.map(|source| source.path.metadata().map_or(0, |file| file.len())).sum());
    for indices in files {
        let of_file: Vec<&FileSource> = indices.iter().map(|&index| &sources[index]).collect();
        let columns = read_file(&of_file, rows, context, &mut warnings)
            .map_err(|error| ReadError { source: indices[error.source], ..error })?;
        by_source.extend(of_file.into_iter().zip(columns));
    }
    let columns = sources.iter().map(|source| by_source[source].clone()).collect();
    Ok(Reading { columns, warnings })
}

/// The names of a table's columns, from the top of the file or from its footer. `source.column` is ignored.
pub fn column_names(source: &FileSource) -> Result<Vec<String>, ReadError> {
    refuse_foreign_format(&source.path)?;
    by_format(
        &source.path,
        || csv::column_names(source).map_err(|error| ReadError::new(0, error)),
        || parquet::column_names(&source.path).map_err(|error| ReadError::new(0, error)),
    )
}

/// Reads a table as its contents say, so CSV may have any name. But a `.parquet` file that is neither is more likely
/// a spoilt Parquet file than bad CSV, and is refused as one.
fn by_format<T>(
    path: &Path,
    as_csv: impl FnOnce() -> Result<T, ReadError>,
    as_parquet: impl FnOnce() -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    if starts_as_parquet(path) {
        return as_parquet();
    }
    as_csv().or_else(|error| if has_parquet_name(path) { as_parquet() } else { Err(error) })
}

/// Whether the source is read as CSV or Parquet, and not as `.npy`.
pub fn is_table(source: &FileSource) -> bool {
    let names_columns = source.column.is_some() || source.matrix_columns().is_some();
    let has_table_name = has_extension(&source.path, "csv") || has_parquet_name(&source.path);
    has_table_name || (names_columns && !has_extension(&source.path, "npy"))
}

/// The indices of the distinct sources, grouped by file and format, in the order in which files are first named.
fn group_by_file(sources: &[FileSource]) -> Vec<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let mut by_file: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, source) in sources.iter().enumerate() {
        if seen.insert(source) {
            by_file.entry((&source.path, is_table(source))).or_default().push(index);
        }
    }
    let mut groups: Vec<Vec<usize>> = by_file.into_values().collect();
    groups.sort();
    groups
}

/// Reads sources that are all of one file, and all of one format.
fn read_file(
    sources: &[&FileSource],
    rows: Rows,
    context: ReadContext,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<(Column, u64)>, ReadError> {
    let path = &sources[0].path;
    let _span = tracing::debug_span!("read_file", ?path, sources = sources.len()).entered();
    refuse_foreign_format(path)?;
    if is_table(sources[0]) || starts_as_parquet(path) {
        read_table(sources, rows, context, warnings)
    } else {
        read_array(sources, rows)
    }
}

fn refuse_foreign_format(path: &Path) -> Result<(), ReadError> {
    // A file that cannot be opened is reported by its own reader.
    if let Ok(Some(format)) = ForeignFormat::of_file(path) {
        return Err(ReadError::new(0, ReadProblem::Foreign { path: path.to_owned(), format }));
    }
    Ok(())
}

fn read_table(
    sources: &[&FileSource],
    rows: Rows,
    context: ReadContext,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<(Column, u64)>, ReadError> {
    let columns = by_format(
        &sources[0].path,
        || csv::read(sources, context, warnings).map_err(|error| ReadError::new(error.source_index, error)),
        || parquet::read(sources, context).map_err(|error| ReadError::new(error.source_index, error)),
    )?;
    let mut parts = Vec::new();
    for column in columns {
        let length = column.len() as u64;
        parts.push((column.part(rows(length)), length));
    }
    Ok(parts)
}

fn read_array(sources: &[&FileSource], rows: Rows) -> Result<Vec<(Column, u64)>, ReadError> {
    let path = &sources[0].path;
    if let Some(index) = sources.iter().position(|source| source.column.is_some() || source.is_key()) {
        return Err(ReadError::new(index, ReadProblem::ColumnOfArray(path.clone())));
    }
    let has_table_options = |source: &&FileSource| {
        let has_range = source.matrix_columns().is_some_and(|range| *range != ColumnRange::default());
        has_range || source.options.without_missing() != TableOptions::default()
    };
    if let Some(index) = sources.iter().position(has_table_options) {
        return Err(ReadError::new(index, ReadProblem::TableOptionsForArray(path.clone())));
    }
    let array = Npy::open(path).map_err(|error| ReadError::new(0, error))?;
    let column = array.read(rows(array.length())).map_err(|error| ReadError::new(0, error))?;
    Ok(vec![(column, array.length()); sources.len()])
}
