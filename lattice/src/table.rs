//! Tables. A table makes no node and takes no slot: it stands for the fields that its function reads of it.

use std::ops::Range;

use lanekeeper_base::source::FileSource;

use crate::NodeId;
use crate::graph::{Blessing, Graph, Site};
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

/// One expansion of a `table` call.
#[derive(Clone, Debug)]
pub struct Table {
    /// The file and its options, with no column.
    pub source: FileSource,
    pub site: Site,
    /// A checksum here is over the file's bytes. Each field has the blessing too, without the checksum.
    pub blessing: Option<Blessing>,
    /// The nodes of the fields, which stand side by side.
    pub fields: Range<u32>,
    /// An index into the [`Body::tables`](crate::body::Body::tables) of its function.
    pub(crate) written: u32,
}

impl Table {
    pub fn field_nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.fields.clone().map(NodeId)
    }
}

impl Graph {
    /// The table that a node is a field of.
    pub fn table_of(&self, node: NodeId) -> Option<&Table> {
        let index = self.tables.partition_point(|table| table.fields.end <= node.0);
        self.tables.get(index).filter(|table| table.fields.contains(&node.0))
    }

    /// Where a table's field is first read. Its node sits at the `table` call.
    pub fn field_site(&self, node: NodeId) -> Option<Site> {
        let table = self.table_of(node)?;
        let written = &self.function_of(table.site).body.tables[table.written as usize];
        let field = &written.fields[(node.0 - table.fields.start) as usize];
        Some(Site { instruction: field.first_read, ..table.site })
    }
}
