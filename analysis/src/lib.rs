//! What a program means: names, the value graph, healing, classes, blame, diagnostics and fixes;
//! and the plan for running it.
//!
//! This crate does no I/O and knows no LSP type. It is internal to Lanekeeper: its items may change
//! in any release.

mod binding_classes;
mod body;
mod callers;
pub mod catalogue;
mod class;
mod db;
mod describe;
mod diagnostics;
mod drawing;
pub mod elementary;
mod entry;
mod fixes;
pub mod graph;
mod import_graph;
mod items;
mod limits;
pub mod plan;
mod positions;
pub mod program;
mod root;
pub mod scalar;
mod signatures;

pub use binding_classes::{BindingClass, local_classes, values};
pub use body::{Local, LocalKind, Reference, SourceMap, called_builtin, called_function, source_map};
pub use callers::{CallerView, caller_views};
pub use class::{Class, Family, Kernel};
pub use db::{Database, Defect, File, Interrupted, Poll, Span};
pub use describe::{
    KernelChoice, KernelFacts, Mention, PartFacts, ValueFacts, kernels_in, own_kernels, value_at,
};
pub use diagnostics::{Checker, Code, Diagnostic, Link, Report, Role, Severity, Verdict, check};
pub use drawing::{Drawing, DrawnEdge, DrawnNode};
pub use entry::{Entry, ListedKernel};
pub use fixes::{Edit, Fix, SourceToBless, apply_edits, fixes, pin_all, sources_to_bless};
pub use import_graph::{Import, imported_package, imports, imports_first, with_imports};
pub use items::{Function, FunctionKey, Name, function_at, function_named, functions};
pub use limits::SOURCE_BYTES;
pub use positions::{Location, Positioned};
pub use salsa::CancellationToken;
pub use signatures::{Declared, Fields, Shape, Signature, signature};
