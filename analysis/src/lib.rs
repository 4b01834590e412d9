//! The queries that say what a program means: names, bodies, checked roots and plans; diagnostics and fixes.
//!
//! This crate does no I/O and knows no LSP type. It is internal to Lanekeeper: its items may change
//! in any release.

mod body;
pub mod catalogue;
mod code;
mod db;
mod diagnostics;
mod facts;
mod fixes;
mod names;
mod root;

pub use body::{called_builtin, called_function, field_identity, source_map, tables};
pub use code::{Code, Severity, Verdict};
pub use db::{Database, Defect, File, Interrupted, Language, MAX_SOURCE_BYTES, Modules, Span};
pub use diagnostics::{Cause, Checker, Diagnostic, Link, LinkRole, Report, check, defect_diagnostic};
pub use facts::binding_classes::{BindingClass, field_classes, local_classes, values};
pub use facts::callers::{CallerView, caller_views};
pub use facts::describe::{
    KernelChoice, KernelFacts, Mention, PartFacts, ValueFacts, constant_facts, kernels_in, own_kernels,
    value_at,
};
pub use facts::drawing::{Drawing, DrawnCall, DrawnEdge, DrawnId, DrawnNode};
pub use facts::placement::{Placement, placement_at, plan_of};
pub use facts::tables::{TableFacts, table_facts};
pub use fixes::{CannotBless, Edit, Fix, SourceToBless, apply_edits, fixes, pin_all, sources_to_bless};
pub use names::constants::{PREDEFINED_CONSTANTS, PredefinedConstant, predefined_constant, visible_constant};
pub use names::import_graph::{Import, imported_package, imports, imports_first, with_imports};
pub use names::items::{
    Function, FunctionKey, constant_named, constants, declarations, function_at, function_named, functions,
};
pub use names::signatures::{signature, written_class};
pub use root::entry::{EntryError, entry_named};
pub use salsa::CancellationToken;
