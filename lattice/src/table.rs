//! Tables. A table makes no node and takes no slot: it stands for the fields that its function reads of it.

use lanekeeper_base::source::FileSource;

use crate::signature::Name;

/// A `table` call in a body. A table never leaves its function, so the body knows all its fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenTable {
    /// The file and its options, with no column.
    pub source: FileSource,
    /// The instruction of the call.
    pub instruction: u32,
    pub fields: Vec<WrittenField>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenField {
    /// The spelling in which it is first read.
    pub name: Name,
    pub has_other_spellings: bool,
    pub slot: u32,
    /// The instruction that first reads it.
    pub first_read: u32,
}
