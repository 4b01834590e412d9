//! Outside data as a program names it. Nothing here opens a file.

use std::path::PathBuf;

use crate::table_options::TableOptions;

/// A column of a data file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSource {
    pub path: PathBuf,
    pub column: Option<String>,
    pub as_key: bool,
    /// The columns that `as: matrix` takes from a table.
    pub as_matrix: Option<ColumnRange>,
    pub options: TableOptions,
}

/// The columns of a table from one name to another, both included. A missing end is the table's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColumnRange {
    pub from: Option<String>,
    pub to: Option<String>,
}

impl FileSource {
    /// A column of numbers, read with no options.
    pub fn new(path: impl Into<PathBuf>, column: Option<&str>) -> Self {
        let column = column.map(str::to_owned);
        Self { path: path.into(), column, as_key: false, as_matrix: None, options: TableOptions::default() }
    }
}

/// Data that a checksum can be taken of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    File(FileSource),
    /// What `source(count:)` gives for this count.
    Counted(u64),
}
