//! The kernels, written once for every target that runs a plan. Nothing here knows about threads.
//!
//! A pass is compiled once, to [`CompiledPass`]. A target then cuts its rows into ranges that start at multiples
//! of [`BLOCK`], and calls:
//!
//! 1. [`CompiledPass::run`] on each range, anywhere and in any order. It writes the range's part of the stored
//!    columns and leaves [`Partials`]. A serial pass runs its ranges in order, handing one `Partials` along.
//! 2. [`CompiledPass::merge`] on each range's partials, in row order and in one place.
//! 3. [`CompiledPass::add_bases`] on each range, with the partials as `merge` left them. Only scans need this.
//! 4. [`CompiledPass::finish`] once for each reduction that is not a scan.
//!
//! Ranks merge in several places at once, and [`CompiledPass::join`] what they have.
//!
//! No pinned bit depends on where the ranges are cut.

mod blocks;
mod code;
mod elementwise;
mod folds;
mod keyed;
mod merging;
mod reduction;
mod rounded;
mod scans;
mod simd;
mod tiles;

pub(crate) use self::code::{CompileOptions, CompiledPass};
pub(crate) use self::reduction::{Merging, Partials};
pub(crate) use self::simd::Lanes;
pub use self::simd::Simd;
pub(crate) use self::tiles::Registers;

/// The rows in a block of `fold_replay` and `scan_replay`.
pub(crate) const BLOCK: usize = 64;

/// Some rows of a column.
///
/// A pass reads the rows that it runs, or for a `shift` those rows moved. It needs all of a `gather`'s column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    /// The row of the first element.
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
