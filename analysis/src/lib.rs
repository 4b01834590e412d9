//! The queries that say what a program means: names, bodies, checked roots and plans; diagnostics and fixes.
//!
//! This crate does no I/O and knows no LSP type. It is internal to Lanekeeper: its items may change
//! in any release.

mod binding_classes;
mod body;
mod callers;
pub mod catalogue;
mod db;
mod describe;
mod diagnostics;
mod drawing;
mod entry;
mod fixes;
mod import_graph;
mod items;
mod limits;
mod placement;
mod positions;
mod root;
mod signatures;

pub use binding_classes::{BindingClass, local_classes, values};
pub use body::{called_builtin, called_function, source_map};
pub use callers::{CallerView, caller_views};
pub use db::{Database, Defect, File, Interrupted, Span};
pub use describe::{
    KernelChoice, KernelFacts, Mention, PartFacts, ValueFacts, kernels_in, own_kernels, value_at,
};
pub use diagnostics::{Checker, Code, Diagnostic, Link, Report, Role, Severity, Verdict, check};
pub use drawing::{Drawing, DrawnEdge, DrawnNode};
pub use entry::entry_named;
pub use fixes::{Edit, Fix, SourceToBless, apply_edits, fixes, pin_all, sources_to_bless};
pub use import_graph::{Import, imported_package, imports, imports_first, with_imports};
pub use items::{Function, FunctionKey, function_at, function_named, functions};
pub use limits::SOURCE_BYTES;
pub use placement::{Placement, placement_at, plan_of};
pub use salsa::CancellationToken;
pub use signatures::{signature, written_class};
