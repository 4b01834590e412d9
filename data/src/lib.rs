//! Columns in memory and in files: `.npy`, CSV and Parquet, keys, checksums, and writing results. It knows no program.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod atomic;
mod column;
mod context;
mod csv;
mod files;
mod format;
pub mod hashing;
pub mod labels;
pub mod machine;
pub mod mapping;
pub mod memory;
mod names;
mod npy;
mod output;
mod parallel;
mod parquet;
mod reading;
mod widening;

pub use column::Column;
pub use context::ReadContext;
pub use csv::{Warning, WarningKind};
pub use files::shown;
pub use names::{NoSuchColumn, column_positions};
pub use npy::{Npy, NpyError};
pub use output::{Destination, Named, WriteError, array_path, column_name, destination, write};
pub use reading::{ALL_ROWS, ReadError, Reading, Rows, column_names, is_table, read, read_rows};
