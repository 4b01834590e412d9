//! `lane verify` for a Python script: runs it under one change at a time, and finds the line where its results part.
//!
//! This is the driver. The probe, in `probe/`, is what runs inside the script's interpreter.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

mod driver;
mod error;
mod evaluations;
mod findings;
mod golden;
mod observation;
mod processes;
mod runner;
mod script;
mod variations;

pub use driver::verify;
pub use error::ScriptError;
pub use findings::{
    Movement, Origin, Place, Promise, ScriptFailure, ScriptOutput, ScriptVerification, Unvaried,
};
pub use golden::HASH_SUFFIX;
pub use script::{GoldenRequest, Script};
