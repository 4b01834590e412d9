//! What the names in a file refer to: its functions, their headers, its constants, and its imports.

pub(crate) mod constants;
pub(crate) mod import_graph;
pub(crate) mod items;
pub(crate) mod signatures;
