//! Classes, operations and the value graph, with the pure checker: healing, grounding, decisions and blame.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod body;
pub mod check;
mod class;
pub mod elementary;
pub mod graph;
mod kernel;
mod node_id;
mod operands;
pub mod operation;
mod poll;
pub mod scalar;
pub mod signature;

pub use class::Class;
pub use kernel::{Family, Kernel};
pub use node_id::NodeId;
pub use operands::Operands;
pub use poll::Poll;
