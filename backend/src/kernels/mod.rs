//! The kernels, written once for every target that runs a plan. Nothing here knows about threads.
//!
//! A pass is compiled once, to a [`CompiledPass`]. A target then cuts its rows into ranges that start at
//! multiples of [`BLOCK`], and calls:
//!
//! 1. [`CompiledPass::run`] on each range, anywhere and in any order. It writes the range's part of the stored
//!    columns and leaves [`Partials`]. A serial pass runs its ranges in order, handing one `Partials` along.
//! 2. [`CompiledPass::merge`] on each range's partials, in row order and in one place.
//! 3. [`CompiledPass::add_bases`] on each range, with the partials as `merge` left them. Only scans need this.
//! 4. [`CompiledPass::finish`] once for each reduction that is not a scan.
//!
//! MPI ranks merge in several places at once, and then [`CompiledPass::join`] what they have.
//!
//! No pinned bit depends on where the ranges are cut.

mod blocks;
mod compiler;
mod elementwise;
mod extremes;
mod folds;
mod fused;
mod indices;
mod instruction;
mod keyed;
mod partials;
mod pass;
mod reduction;
mod reindex;
mod rounded;
mod scans;
pub(crate) mod simd;
mod simd_lane;
mod terms;
mod tiles;
mod tiling;

pub(crate) use self::indices::{INDEX_BATCH, as_indices};
pub(crate) use self::keyed::{block_rows as keyed_block_rows, free_block_rows as free_keyed_block_rows};
pub(crate) use self::partials::{Partials, StepFault};
pub(crate) use self::pass::{CompileOptions, CompiledPass};
pub(crate) use self::rounded::add_exactly;
pub(crate) use self::simd::Lanes;
pub use self::simd::{Simd, SimdError};
pub(crate) use self::terms::Keys;
pub(crate) use self::tiles::Registers;

/// The number of rows in a block of `fold_replay` and `scan_replay`.
pub(crate) const BLOCK: usize = 64;

/// Some consecutive rows of a column.
///
/// A pass reads the rows that it runs, or for a `shift` those rows moved. It needs all of a `gather`'s column,
/// and all of a value that it reindexes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    /// The row of the column that the first element is in.
    pub(crate) first: u64,
    pub(crate) elements: &'a [f64],
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn whole(elements: &'a [f64]) -> Self {
        Self { first: 0, elements }
    }

    #[inline]
    fn rows(self, first: u64, count: usize) -> &'a [f64] {
        &self.elements[(first - self.first) as usize..][..count]
    }
}
