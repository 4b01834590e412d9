//! Plain values that several layers share: lines of text, numbers, words for messages, and how a program names
//! its data. It lets `data` and `backend` speak of these without linking the parser.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod bytes;
pub mod checksum;
pub mod control;
pub mod date;
pub mod lines;
pub mod number;
pub mod ratio;
pub mod source;
pub mod spelling;
pub mod table_options;

pub use text_size::{TextRange, TextSize};
