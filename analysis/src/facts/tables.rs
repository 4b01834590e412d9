//! What the checker knows about a table. It never opens the file.

use lanekeeper_lattice::signature::Name;

use super::describe::positioned;
use crate::body::tables;
use crate::db::Database;
use crate::names::items::Function;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableFacts {
    pub is_blessed: bool,
    /// Whether the blessing has a checksum of the file.
    pub has_checksum: bool,
    /// The fields that are read, each with whether it is blessed, by itself or with the table.
    pub fields: Vec<(Name, bool)>,
}

/// The table with this index in [`tables`], with its function as the root.
pub fn table_facts<'db>(db: &'db Database, function: Function<'db>, index: u32) -> Option<TableFacts> {
    let written = &tables(db, function)[index as usize];
    let root = positioned(db, function)?;
    let graph = &root.checked().graph;
    let table = graph
        .tables
        .iter()
        .find(|table| table.site.frame == 0 && table.site.instruction == written.instruction)?;
    let fields = written.fields.iter().zip(table.field_nodes());
    Some(TableFacts {
        is_blessed: table.blessing.is_some(),
        has_checksum: table.blessing.is_some_and(|blessing| blessing.checksum.is_some()),
        fields: fields.map(|(field, node)| (field.name.clone(), !graph.needs_blessing(node))).collect(),
    })
}
