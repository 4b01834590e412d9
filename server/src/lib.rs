//! The language server, and the loader that it shares with the command line.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

mod features;
mod loader;
mod protocol;

pub use loader::Loader;
pub use protocol::{Ending, serve};
