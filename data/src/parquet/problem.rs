//! Why a Parquet file is refused.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use parquet::basic::Encoding;

use super::nesting::MAX_DEPTH;
use crate::files::{Quoted, as_clause, shown};
use crate::names::{ColumnNames, NameProblem};

/// A Parquet file could not be read.
#[derive(Debug)]
pub(crate) struct ParquetError {
    /// The index of the source at fault among those of the file.
    pub(crate) source_index: usize,
    pub(super) path: PathBuf,
    pub(super) column: Option<Quoted>,
    pub(super) refusal: Box<Refusal>,
}

impl ParquetError {
    pub(super) fn of_file(path: &Path, refusal: impl Into<Refusal>) -> Self {
        Self { source_index: 0, path: path.to_owned(), column: None, refusal: Box::new(refusal.into()) }
    }
}

impl fmt::Display for ParquetError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = shown(&self.path);
        let problem = &self.refusal.problem;
        match (self.refusal.row, &self.column) {
            (Some(row), Some(column)) => {
                write!(formatter, "{path}, row {}, column {column}: {problem}", row + 1)
            }
            (None, Some(column)) => write!(formatter, "cannot read column {column} of {path}: {problem}"),
            (_, None) => write!(formatter, "cannot read {path}: {problem}"),
        }
    }
}

impl Error for ParquetError {}

/// A problem, and its row if a value is at fault.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) problem: ParquetProblem,
    /// It counts from 0, within the values at hand. Each caller adds those that came before them.
    pub(super) row: Option<usize>,
}

impl Refusal {
    pub(super) fn in_row(row: usize, problem: ParquetProblem) -> Self {
        Self { problem, row: Some(row) }
    }

    pub(super) fn after(self, earlier_rows: usize) -> Self {
        Self { row: self.row.map(|row| row + earlier_rows), ..self }
    }
}

impl<P: Into<ParquetProblem>> From<P> for Refusal {
    fn from(problem: P) -> Self {
        Self { problem: problem.into(), row: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ParquetProblem {
    #[error("{}", as_clause(.0))]
    Io(#[from] io::Error),
    #[error("the read was stopped")]
    Stopped,
    #[error("it is not a Parquet file; if it is CSV, end its name in .csv")]
    NotParquet,
    #[error("it is cut short, or still being written: the footer that ends a Parquet file is not there")]
    CutShort,
    #[error("it is encrypted; save it without encryption")]
    Encrypted,
    #[error("a column is nested more than {MAX_DEPTH} levels deep; save the file without it")]
    TooDeep,
    #[error("the file is damaged: {0}")]
    Damaged(#[from] Damage),
    #[error("it changed while it was being read")]
    Changed,
    #[error("it has no rows")]
    NoRows,
    #[error("there is not enough memory for {rows} rows")]
    TooManyRows { rows: u64 },
    #[error("there is not enough memory")]
    OutOfMemory,
    #[error("it is a Parquet file, so `{0}:`, which is for CSV, does not apply")]
    CsvOption(&'static str),

    #[error(transparent)]
    Name(#[from] NameProblem),
    #[error("name one of its columns: {0}")]
    NoColumnGiven(ColumnNames),
    #[error("its column {from} comes after {to}; swap `from:` and `to:`")]
    BackwardRange { from: Quoted, to: Quoted },
    #[error("it is the index that pandas saved; leave it out of the matrix with `from:` and `to:`")]
    PandasIndex,

    #[error("it is nested (a list, a map or a struct); save its parts as flat columns")]
    Nested,
    #[error("it holds {0}, which are not read; save it as numbers or as text")]
    UnsupportedType(&'static str),
    #[error("it is compressed with {0}, which is not read; save it with Snappy, Zstandard, gzip or LZ4")]
    UnsupportedCodec(&'static str),
    #[error("its nulls have the obsolete encoding {0}; save it again with a newer program")]
    UnsupportedLevels(Encoding),
    #[error("its values are in another file, which is not followed; name that file")]
    InOtherFile,

    #[error("the value is null; give `missing:` a number to stand in for it")]
    Null,
    #[error("the text is empty; give `missing:` a number to stand in for it")]
    EmptyText,
    #[error("{0} is not a number but a gap; give `missing:` a number to stand in for it")]
    Gap(Quoted),
    #[error(
        "{0} is a text, and not a number or an ISO 8601 date; read a column of texts with `key` or `as: key`, \
         and leave it out of a matrix with `from:` and `to:`"
    )]
    NotANumber(Quoted),
    #[error("{0} is too large for binary64")]
    TooLarge(Quoted),
    #[error("its texts hold both dates and numbers; keep one kind in a column")]
    DatesAndNumbers,
    #[error("binary64 cannot hold the integer {0} exactly; read it as a key, or save it as a float")]
    InexactInteger(i128),
    #[error("a UUID is not a number; read the column with `key` or `as: key`")]
    Uuid,
    #[error("the value is binary data, and not UTF-8 text")]
    NotText,
    #[error("the date is beyond the year 9999, so it has no label")]
    DateWithoutLabel,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Damage {
    #[error("its footer cannot be decoded")]
    Footer,
    #[error("its counts of rows disagree")]
    RowCounts,
    #[error("its footer places the column outside the file")]
    ChunkRange,
    #[error("a page does not match its checksum")]
    Checksum,
    #[error("a page cannot be decoded")]
    Page,
}
