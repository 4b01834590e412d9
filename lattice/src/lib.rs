//! Classes, operations and the value graph, with the pure checker: healing, grounding, decisions and blame.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

// A new operation or kernel must not compile until every match has handled it.
#![warn(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

pub mod body;
pub mod check;
mod class;
pub mod columnwise;
pub mod elementary;
pub mod graph;
mod kernel;
mod node_id;
mod operands;
pub mod operation;
mod poll;
pub mod scalar;
pub mod signature;
pub mod table;

pub use class::Class;
pub use kernel::{Family, Kernel};
pub use node_id::NodeId;
pub use operands::{MAX_OPERANDS, Operands};
pub use poll::Poll;
