//! From a checked graph to a plan: the program, its rewrites, fused loops, groups and slots.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod entry;
pub mod planner;
pub mod program;
pub mod view;
