//! The form that every reduction takes: it absorbs tiles into a partial result, and merges those in row order.

use std::ops::Range;

use super::BLOCK;
use super::partials::{Partial, PartialKind};
use super::simd::Lanes;
use crate::failure::Fault;

pub(super) const NO_EMPTY_COLUMN: &str = "no column is empty";

/// The rows that a reduction absorbs in one call.
pub(super) struct Tile<'a> {
    pub(super) lanes: Lanes,
    /// The first row of the range that the tile is part of.
    pub(super) range_start: u64,
    /// The tile's first row, which is a multiple of the block.
    pub(super) first: u64,
    pub(super) elements: &'a [f64],
    /// The keys of a keyed reduction, or the second factors of a summed product. Otherwise it is empty.
    pub(super) second: &'a [f64],
    /// The rows that a scan writes.
    pub(super) out: &'a mut [f64],
}

/// A part of a tile that lies within one chunk or block.
pub(super) struct TilePiece {
    /// These count from the start of the tile.
    pub(super) rows: Range<usize>,
    /// Whether the tile before it, in the same range, ended in the same chunk or block.
    pub(super) continues_last: bool,
}

impl Tile<'_> {
    /// Cuts the tile wherever a row is a multiple of `size`.
    pub(super) fn pieces(&self, size: u64) -> impl Iterator<Item = TilePiece> + use<> {
        tile_pieces(self.range_start, self.first, self.elements.len(), size)
    }
}

impl SummedTile<'_> {
    /// Cuts the tile wherever a row is a multiple of `size`.
    pub(super) fn pieces(&self, size: u64) -> impl Iterator<Item = TilePiece> + use<> {
        tile_pieces(self.range_start, self.first, self.totals.len() * BLOCK, size)
    }
}

fn tile_pieces(range_start: u64, first: u64, count: usize, size: u64) -> impl Iterator<Item = TilePiece> {
    pieces(first..first + count as u64, size).map(move |rows| TilePiece {
        rows: (rows.start - first) as usize..(rows.end - first) as usize,
        continues_last: rows.start == first && first != range_start && !first.is_multiple_of(size),
    })
}

/// Cuts the rows wherever one is a multiple of `size`.
pub(super) fn pieces(mut rows: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let mut cut = rows.start - rows.start % size;
    std::iter::from_fn(move || {
        cut = cut.saturating_add(size);
        let piece = rows.start..cut.min(rows.end);
        rows.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// How a sum adds the rows of one block.
#[derive(Clone, Copy)]
pub(super) enum Grouping {
    Any,
    LeftToRight,
    Tree,
}

/// What a fused loop leaves of a tile: one total for each block. Under [`Grouping::Any`], only the sum of each
/// batch is right.
pub(super) struct SummedTile<'a> {
    pub(super) lanes: Lanes,
    /// The first row of the range that the tile is part of.
    pub(super) range_start: u64,
    pub(super) first: u64,
    pub(super) totals: &'a [f64],
}

pub(super) trait Reduction: Send + Sync {
    /// What the reduction keeps of one range.
    type Partial: PartialKind;
    /// What the reduction keeps of all the ranges that have been merged.
    type Total: PartialKind;

    /// Takes in the next tile of a range.
    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault>;

    /// Returns how a fused loop must add each block, if one can stand in for [`Self::absorb`].
    fn grouping(&self) -> Option<Grouping> {
        None
    }

    /// Takes in the next tile of a range, which a fused loop has added.
    fn absorb_totals(&self, _tile: SummedTile, _partial: &mut Self::Partial) {
        unreachable!("only a reduction with a grouping is fused")
    }

    /// Merges the `partial` of `rows` into the `total` of the rows before them.
    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut Self::Partial,
        total: &mut Self::Total,
    ) -> Result<(), Fault>;

    /// Whether this schedule makes the reduction merge in row order, whatever its kernel allows.
    fn forces_row_order(&self) -> bool {
        false
    }

    /// Extends `total` by `later`, which is the total of the rows from `seam` on.
    fn join(&self, _total: &mut Self::Total, _later: &mut Self::Total, _seam: u64) -> Result<(), Fault> {
        unreachable!("only a reduction that merges anywhere is joined")
    }

    /// Completes a scan's `rows` of its column, from the partial as merging left it.
    fn add_bases(&self, _lanes: Lanes, _rows: Range<u64>, _bases: &Self::Partial, _out: &mut [f64]) {}

    /// Writes the result, from the total of all rows.
    fn finish(&self, total: &mut Self::Total, out: &mut [f64]) -> Result<(), Fault>;
}

/// A [`Reduction`] with its types erased, so that one pass can hold several kinds.
pub(super) trait AnyReduction: Send + Sync {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault>;

    fn grouping(&self) -> Option<Grouping>;

    fn absorb_totals(&self, tile: SummedTile, partial: &mut Partial);

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault>;

    fn join(&self, total: &mut Partial, later: &mut Partial, seam: u64) -> Result<(), Fault>;

    fn add_bases(&self, lanes: Lanes, rows: Range<u64>, bases: &Partial, out: &mut [f64]);

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault>;
}

impl<R: Reduction> AnyReduction for R {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        Reduction::absorb(self, tile, R::Partial::inside(partial))
    }

    fn grouping(&self) -> Option<Grouping> {
        Reduction::grouping(self)
    }

    fn absorb_totals(&self, tile: SummedTile, partial: &mut Partial) {
        Reduction::absorb_totals(self, tile, R::Partial::inside(partial));
    }

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        Reduction::merge(self, rows, R::Partial::inside(partial), R::Total::inside(total))
    }

    fn join(&self, total: &mut Partial, later: &mut Partial, seam: u64) -> Result<(), Fault> {
        Reduction::join(self, R::Total::inside(total), R::Total::inside(later), seam)
    }

    fn add_bases(&self, lanes: Lanes, rows: Range<u64>, bases: &Partial, out: &mut [f64]) {
        Reduction::add_bases(self, lanes, rows, R::Partial::read(bases), out);
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        Reduction::finish(self, R::Total::inside(total), out)
    }
}
