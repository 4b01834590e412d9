//! Outside data as a program names it. Nothing here opens a file.

use std::path::PathBuf;

use crate::checksum::Checksum;
use crate::table_options::TableOptions;

/// A column of a data file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileSource {
    pub path: PathBuf,
    pub column: Option<String>,
    /// Whether the program also spells this field otherwise. All the spellings are one value, so the file must then
    /// have only one column that they match.
    pub has_other_spellings: bool,
    pub read_as: ReadAs,
    pub options: TableOptions,
}

/// What the cells of a source are taken for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ReadAs {
    /// A `source` of numbers or dates.
    #[default]
    Numbers,
    /// A `source` with `as: key`, whose texts are numbered in byte order.
    Key,
    /// A `source` with `as: matrix`, which takes these columns of a table.
    Matrix(ColumnRange),
    /// A field of a `table`. Its name matches apart from letter case, blanks and `_`, and reading it gives numbers.
    Field,
    /// A field of a `table` where its labels are wanted. No program names this: a job asks for it in place of
    /// [`ReadAs::Field`], or beside it.
    FieldLabels,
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
        Self {
            path: path.into(),
            column,
            has_other_spellings: false,
            read_as: ReadAs::Numbers,
            options: TableOptions::default(),
        }
    }

    /// Whether the source is written with `as: key`.
    pub fn is_key(&self) -> bool {
        self.read_as == ReadAs::Key
    }

    /// Whether this is a field of a `table`, read as numbers or as labels.
    pub fn is_field(&self) -> bool {
        matches!(self.read_as, ReadAs::Field | ReadAs::FieldLabels)
    }

    /// The columns that `as: matrix` takes, if the source is written with it.
    pub fn matrix_columns(&self) -> Option<&ColumnRange> {
        if let ReadAs::Matrix(range) = &self.read_as { Some(range) } else { None }
    }
}

/// Data that a checksum can be taken of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    File(FileSource),
    /// The bytes of a `table`'s file.
    Table(PathBuf),
    /// What `source(count:)` gives for this count.
    Counted(u64),
}

/// A checksum that a fix waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeededChecksum {
    pub data: Data,
    /// The checksum of an older form that the new one replaces. The data must still have it.
    pub upgrades: Option<Checksum>,
}
