//! Columns in memory and in files: `.npy` and CSV, keys, checksums, and writing results. It knows no program.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

pub mod atomic;
mod column;
mod files;
mod format;
pub mod hashing;
pub mod labels;
pub mod machine;
pub mod mapping;
pub mod memory;
mod npy;
mod output;
mod reading;
mod table;

pub use column::Column;
pub use files::shown;
pub use npy::{Npy, NpyError};
pub use output::{Destination, Named, WriteError, array_path, destination, write};
pub use reading::{ALL_ROWS, ReadError, Reading, Rows, is_table, read, read_rows};
pub use table::{Warning, WarningKind};
