//! From a checked graph to a plan: the program, its rewrites, fused loops, groups and slots.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

// A new operation or kernel must not compile until every match has handled it.
#![warn(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

pub mod entry;
pub mod planner;
pub mod program;
pub mod view;
