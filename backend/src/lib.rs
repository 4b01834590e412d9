//! Everything that touches data. It takes plain values, never the database.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

// A new operation or kernel must not compile until every match has handled it.
#![warn(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod arrays;
pub mod c;
pub mod checksum;
pub mod cpu;
pub mod device;
mod exact_sum;
pub mod failure;
mod generators;
pub mod golden;
mod job;
mod kernels;
pub mod mpi;
pub mod oracle;
pub mod printing;
pub mod target;
mod threads;
mod true_sum;
pub mod verify;

pub use exact_sum::{ExactSum, ExactSumError};
pub use failure::{Cause, Failure};
pub use job::{Argument, ArgumentValue, Job, JobTemplate, Output, Request, Use, parameter_uses};
pub use lanekeeper_base::control::Control;
