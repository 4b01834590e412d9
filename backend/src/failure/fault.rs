//! What a kernel can find wrong with its data.

use lanekeeper_base::bytes;
use lanekeeper_base::number::show;
use lanekeeper_data::memory::OutOfMemory;
use serde::{Deserialize, Serialize};

/// A kernel does not know which operation it runs for, so its caller adds the place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error(
        "The key in row {row} (counting from 0) is {}, but keys must be whole numbers from 0 to {}.",
        show(*.key),
        .groups - 1
    )]
    BadKey { row: u64, key: f64, groups: u64 },

    #[error(
        "The index in row {row} (counting from 0) is {}, but indices must be whole numbers from 0 to {}. `fill:` \
         gives a value for any others.",
        show(*.index),
        .length - 1
    )]
    BadIndex { row: u64, index: f64, length: u64 },

    #[error(
        "`isum` adds whole numbers, but row {row} (counting from 0) is {}. `fsum` adds any numbers exactly.",
        show(*.element)
    )]
    NotWhole { row: u64, element: f64 },

    /// The same fault under `axis: 1`, where the kernel's rows are the user's columns.
    #[error(
        "`isum` adds whole numbers, but column {column} (counting from 0) holds {}. `fsum` adds any numbers exactly.",
        show(*.element)
    )]
    NotWholeInColumn { column: u64, element: f64 },

    #[error("The magnitudes in this `isum` add up to 2^53 or more. `fsum` has no such limit.")]
    IntegersTooLarge,

    #[error("`stream:` is {}, but must be a whole number from 0 to 2^53.", show(*.0))]
    BadStream(f64),

    #[error("`at:` is {}, but a quantile is taken at a fraction from 0 to 1.", show(*.0))]
    BadFraction(f64),

    #[error("This matrix is singular: `solve` finds no pivot but zero in column {column} (counting from 0).")]
    Singular { column: u64 },

    #[error(
        "This needs {} for {elements} elements, which is more memory than is free.",
        bytes::show(.elements.saturating_mul(8))
    )]
    OutOfMemory { elements: u64 },
}

impl Fault {
    /// Orders the faults of one operation, of which the one in the lowest row is reported. A fault of the whole
    /// operation comes after every row.
    pub(crate) fn row(self) -> u64 {
        match self {
            Self::BadKey { row, .. } | Self::BadIndex { row, .. } | Self::NotWhole { row, .. } => row,
            Self::NotWholeInColumn { column, .. } => column,
            Self::IntegersTooLarge
            | Self::BadStream(_)
            | Self::BadFraction(_)
            | Self::Singular { .. }
            | Self::OutOfMemory { .. } => u64::MAX,
        }
    }
}

impl From<OutOfMemory> for Fault {
    fn from(error: OutOfMemory) -> Self {
        Self::OutOfMemory { elements: error.elements }
    }
}

/// Converts `number` to an index below `bound`, if it is one. Keys and indices that are not make a [`Fault`].
#[inline(always)]
pub(crate) fn as_index(number: f64, bound: usize) -> Option<usize> {
    // The cast saturates and turns NaN into 0, so only a whole number survives the round trip.
    let index = number as i64;
    (index as f64 == number && (index as u64) < bound as u64).then_some(index as usize)
}
