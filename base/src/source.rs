//! Outside data as a program names it. Nothing here opens a file.

use std::path::PathBuf;

use crate::table_options::TableOptions;

/// A column of a data file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSource {
    pub path: PathBuf,
    pub column: Option<String>,
    pub as_key: bool,
    pub options: TableOptions,
}

impl FileSource {
    /// A column of numbers, read with no options.
    pub fn new(path: impl Into<PathBuf>, column: Option<&str>) -> Self {
        let column = column.map(str::to_owned);
        Self { path: path.into(), column, as_key: false, options: TableOptions::default() }
    }
}

/// Data that a checksum can be taken of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    File(FileSource),
    /// What `source(count:)` gives for this count.
    Counted(u64),
}
