//! Everything that touches data. It takes plain values, never the database.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod atomic;
