//! Contracts in Python source: a search for known causes of moving bits, which never imports or runs the code.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.
