//! What editors and reports ask about a checked root: classes, kernels, placements and the graph itself.

pub(crate) mod binding_classes;
pub(crate) mod callers;
pub(crate) mod describe;
pub(crate) mod drawing;
pub(crate) mod placement;
pub(crate) mod tables;
