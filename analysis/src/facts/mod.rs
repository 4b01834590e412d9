//! What editors and reports ask about a checked root: classes, kernels, placements and the graph itself.

pub(crate) mod binding_classes;
mod blame_marks;
pub(crate) mod callers;
pub(crate) mod describe;
mod dot;
pub(crate) mod drawing;
mod named_value;
pub(crate) mod placement;
pub(crate) mod tables;
