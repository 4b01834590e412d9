//! Outside data as a program names it. Nothing here opens a file.

use std::path::PathBuf;

/// A column of a data file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSource {
    pub path: PathBuf,
    pub column: Option<String>,
    /// The bits of the number that stands in for an empty cell.
    pub missing: Option<u64>,
    pub as_key: bool,
}

/// Data that a checksum can be taken of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    File(FileSource),
    /// `source(count:)`
    Counted(u64),
}
