//! Why a table is refused, and what is doubtful in one that is read.

use std::error::Error;
use std::path::PathBuf;
use std::{fmt, io};

use lanekeeper_base::spelling::counted;

use crate::files::{Quoted, as_clause, shown};
use crate::names::{ColumnNames, NameProblem, UnknownColumn};

/// A CSV file could not be read.
#[derive(Debug)]
pub(crate) struct TableError {
    /// The index of the source at fault among those of the file.
    pub(crate) source_index: usize,
    pub(super) path: PathBuf,
    /// Rows are numbered as the file's lines are, which is what an editor or a spreadsheet shows.
    pub(super) line: Option<u64>,
    pub(super) column: Option<Quoted>,
    pub(super) problem: Box<TableProblem>,
}

impl fmt::Display for TableError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = shown(&self.path);
        let problem = &self.problem;
        match (self.line, &self.column) {
            (Some(line), Some(column)) => write!(formatter, "{path}, row {line}, column {column}: {problem}"),
            (Some(line), None) => write!(formatter, "{path}, row {line}: {problem}"),
            (None, _) => write!(formatter, "cannot read {path}: {problem}"),
        }
    }
}

impl Error for TableError {}

impl TableError {
    /// The same error with advice that fits an argument, if it is about a text among numbers.
    pub(crate) fn for_argument(&self) -> Option<Self> {
        let TableProblem::NotANumber { cell, advice: NumberAdvice::GapKeyOrHeader | NumberAdvice::TextField } =
            &*self.problem
        else {
            return None;
        };
        let problem = TableProblem::NotANumber { cell: cell.clone(), advice: NumberAdvice::TextArgument };
        Some(Self {
            path: self.path.clone(),
            column: self.column.clone(),
            problem: Box::new(problem),
            ..*self
        })
    }
}

/// What is wrong with a table.
#[derive(Debug, thiserror::Error)]
pub(super) enum TableProblem {
    #[error("{}", as_clause(.0))]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is a NumPy array; end its name in .npy, and give no `column:`")]
    NumpyArray,
    #[error("it is not text; save it as CSV")]
    Binary,
    #[error("it has no rows below its header")]
    NoRows,
    #[error("there is not enough memory for the column")]
    OutOfMemory,
    #[error("reading was stopped")]
    Stopped,

    #[error("name one of its columns: {columns}")]
    NoColumnGiven { columns: ColumnNames },
    #[error("{0}. If those are not its names, give `header:` or `separator:`")]
    UnknownColumn(UnknownColumn),
    #[error(
        "it has no column {wanted} outside the lines that `comment:` skips; give `header:` the line of the names"
    )]
    HeaderInComment { wanted: Quoted },
    #[error(transparent)]
    Name(NameProblem),
    #[error("`header:` names line {line}, which is empty or past the end of the file")]
    NoHeaderOnLine { line: u64 },
    #[error(
        "this row names the column, and so does row {higher}, which has data beneath it; give `header:` the \
         line of the names, and keep one table in the file"
    )]
    TwoHeaders { higher: u64 },
    #[error(
        "the header of {column} is not that of {other}, so their rows would not line up; give both sources \
         the same `header:` and `separator:`"
    )]
    HeadersDisagree { column: Quoted, other: Quoted },
    #[error("this row looks like a second header; keep one, or give `header:` the line of the names")]
    SecondHeader,

    #[error("its column {from} comes after {to}; swap `from:` and `to:`")]
    BackwardRange { from: Quoted, to: Quoted },
    #[error(
        "its column {number} has no name, and may hold row numbers; name it, or leave it out with `from:` and `to:`"
    )]
    UnnamedColumn { number: usize },
    #[error(
        "it has no row of names; give `header: 0` if it starts with data, or `header:` the line of the names"
    )]
    NoNames,
    #[error(
        "this row of numbers is above the row that looks like the header; give `header:` the line of the names, \
         or 0 if there are none"
    )]
    NumbersAboveHeader,
    #[error(
        "{cell} is not a number; leave a column of texts out of the matrix with `from:` and `to:`; for a gap, \
         write `NA` and give `missing:`; if the names are on another line, give `header:`"
    )]
    TextInMatrix { cell: Quoted },

    #[error("the row is longer than 16 MiB; is a quote left open?")]
    RowTooLong,
    #[error("a quote opens and is never closed")]
    UnclosedQuote,
    #[error(
        "the row has {} and the header has {width}; give it a cell for each column, or delete it if it is not \
         data. If the header was misjudged, give `header:` or `separator:`",
        counted(*length, "cell")
    )]
    TooFewCells { length: usize, width: usize },
    #[error(
        "the row has {length} cells and the header has {width}; put quotes around a cell that holds the \
         separator. If the header was misjudged, give `header:` or `separator:`"
    )]
    TooManyCells { length: usize, width: usize },
    #[error(
        "the row has {} cells and the header has {width}. If the first is a row name, as R writes, start the \
         header with a cell for it (`col.names = NA` in R). Otherwise put quotes around a cell that holds the \
         separator, or give `header:` or `separator:`",
        width + 1
    )]
    RowNames { width: usize },
    #[error("{cause}. If the row is a comment, give `comment: \"{mark}\"`")]
    InComment { cause: Box<TableProblem>, mark: &'static str },
    #[error("this may be a blank row or an empty cell; give `blank_rows: skip` or `blank_rows: keep`")]
    BlankRowOrGap,
    #[error("this row is the total of those above it, and would count them twice; delete it")]
    Total,
    #[error("the cell is empty, in what looks like a row of totals; delete the row")]
    GapInTotal,

    #[error("the cell is empty; fill it, or give the source a `missing:` number")]
    EmptyCell,
    #[error("{cell} is not a number but a gap; give the source a `missing:` number to stand in for it")]
    Gap { cell: Quoted },
    #[error("{cell} is not a number; {advice}")]
    NotANumber { cell: Quoted, advice: NumberAdvice },
    #[error(
        "{cell} is not a number, or a date that exists and is written as in ISO 8601; write dates as \
         `1998-09-02`, and times as `1998-09-02T06:00:00`"
    )]
    NotADate { cell: Quoted },
    #[error("{cell} and {earlier} above it are a date and a number; a column holds one or the other")]
    DatesAndNumbers { cell: Quoted, earlier: Quoted },
    #[error("{cell} is too large for binary64")]
    TooLarge { cell: Quoted },
    #[error("{cell} and {earlier} above it have different decimal marks; use one in the whole column")]
    MixedMarks { cell: Quoted, earlier: Quoted },
    #[error("{cell} is not a number with `decimal: \"{mark}\"`")]
    OtherMark { cell: Quoted, mark: char },
    #[error(
        "{cell} is ambiguous: its `{mark}` may mark decimals or thousands; give `decimal: \"{mark}\"` for \
         decimals, or `decimal: \"{other}\"` for thousands"
    )]
    AmbiguousMark { cell: Quoted, mark: char, other: char },
}

/// How to mend a cell that is not a number.
#[derive(Debug, thiserror::Error)]
pub(super) enum NumberAdvice {
    #[error("write a negative number with `-` before it")]
    LeadingMinus,
    #[error("if blanks separate the columns, give `separator: \" \"`")]
    BlankSeparator,
    #[error("write it in the digits 0 to 9, with no unit, currency sign or other text")]
    DigitsOnly,
    #[error(
        "for a gap, write `NA` and give `missing:`; for a column of texts, give `as: key`; if the names are on \
         another line, give `header:`"
    )]
    GapKeyOrHeader,
    #[error(
        "to use a column of texts, make it a key with `key(…)`, or compare it with a text; for a gap, write `NA` \
         and give `missing:`; if the names are on another line, give `header:`"
    )]
    TextField,
    #[error(
        "the function computes with this argument, so give it a column of numbers; texts can only make a key, with \
         `key(…)` or `key:`, or be compared with a text; to give `missing:` or `header:`, read the file with `table`"
    )]
    TextArgument,
}

/// A problem and its place.
pub(super) struct Refusal {
    pub(super) problem: TableProblem,
    /// The offset of the row in the file's text, unless the whole file is at fault.
    pub(super) row: Option<u64>,
    /// The index of the source at fault among those that are read together, if only one is.
    pub(super) source: Option<usize>,
}

impl Refusal {
    pub(super) fn in_row(row: u64, problem: TableProblem) -> Self {
        Self { problem, row: Some(row), source: None }
    }

    pub(super) fn of_source(self, source: usize) -> Self {
        Self { source: Some(source), ..self }
    }
}

impl From<TableProblem> for Refusal {
    fn from(problem: TableProblem) -> Self {
        Self { problem, row: None, source: None }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        TableProblem::Io(error).into()
    }
}

/// Rows that can be read in two ways, where no option says which is meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}, row {line}: {kind}{}", shown(path), count_of_rows(*rows))]
pub struct Warning {
    pub path: PathBuf,
    /// The line of the first such row, counted from 1.
    pub line: u64,
    /// How many such rows the file has.
    pub rows: u64,
    pub kind: WarningKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WarningKind {
    #[error(
        "this blank row was left out, but may be a row of gaps; give `blank_rows: skip` or `blank_rows: keep`"
    )]
    BlankRowLeftOut,
    #[error(
        "this row starts with `#`, and was read as data; give `comment: \"#\"` to skip it, or `comment: \"\"` \
         to keep it"
    )]
    PossibleComment,
}

fn count_of_rows(rows: u64) -> String {
    if rows > 1 { format!(" (the file has {rows} such rows)") } else { String::new() }
}
