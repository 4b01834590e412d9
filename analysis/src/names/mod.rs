//! What the names in a file refer to: its functions, their headers, and its imports.

pub(crate) mod import_graph;
pub(crate) mod items;
pub(crate) mod signatures;
