//! The running sums.
//!
//! A parallel scan has three phases. Each piece writes its local sums, which start from zero. Merging turns each
//! piece's total into its base, the sum of all that comes before it. The last phase adds the bases.

use std::ops::Range;

use super::BLOCK;
use super::blocks::{local_sums, running};
use super::partials::{Accumulator, ChunkedSum, PieceTotals};
use super::reduction::{Reduction, Tile, pieces};
use super::simd::{Lanes, vectorized};
use crate::failure::Fault;

const HAS_NO_RESULT: &str = "a scan is written row by row, and never finished";

/// `scan_strict` hands one accumulator from range to range, and so needs no bases.
pub(super) struct StrictScan;

impl Reduction for StrictScan {
    type Partial = Option<Accumulator>;
    type Total = Option<Accumulator>;

    fn absorb(&self, tile: Tile, partial: &mut Self::Partial) -> Result<(), Fault> {
        let accumulator = partial.get_or_insert_default();
        accumulator.sum = running(accumulator.sum, tile.elements, tile.out);
        Ok(())
    }

    fn merge(&self, _: Range<u64>, _: &mut Self::Partial, _: &mut Self::Total) -> Result<(), Fault> {
        Ok(())
    }

    fn finish(&self, _: &mut Self::Total, _: &mut [f64]) -> Result<(), Fault> {
        unreachable!("{HAS_NO_RESULT}")
    }
}

/// `scan_replay` and `scan_free` differ only in how long their pieces and chunks are.
pub(super) struct PiecewiseScan {
    /// Local sums start again at each multiple of this.
    piece: u64,
    /// The totals within each run of this many rows are added among themselves first.
    chunk: u64,
}

impl PiecewiseScan {
    pub(super) const REPLAY: Self = Self { piece: BLOCK as u64, chunk: u64::MAX };

    pub(super) fn free(chunk: u64) -> Self {
        let block = BLOCK as u64;
        if chunk < block * block {
            Self { piece: chunk, chunk }
        } else {
            // A long chunk goes by blocks too, since that is what vectors can do.
            Self { piece: block, chunk: chunk.next_multiple_of(block) }
        }
    }
}

impl Reduction for PiecewiseScan {
    type Partial = PieceTotals;
    type Total = Option<ChunkedSum>;

    fn absorb(&self, tile: Tile, partial: &mut PieceTotals) -> Result<(), Fault> {
        if self.piece == BLOCK as u64 {
            let totals = partial.append(tile.elements.len().div_ceil(BLOCK));
            local_sums(tile.lanes, tile.elements, tile.out, totals);
            return Ok(());
        }
        for piece in tile.pieces(self.piece) {
            let before = partial.start_piece(piece.continues_last);
            let total = running(before, &tile.elements[piece.rows.clone()], &mut tile.out[piece.rows]);
            partial.totals.push(total);
        }
        Ok(())
    }

    /// Replaces each piece's total in `partial` by its base.
    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut PieceTotals,
        total: &mut Self::Total,
    ) -> Result<(), Fault> {
        // With one chunk, `finished` stays +0.0. Adding that changes no base, since a sum from +0.0 is never −0.0.
        let mut so_far = total.unwrap_or_default();
        let mut entries = partial.totals.iter_mut();
        for chunk in pieces(rows, self.chunk) {
            if chunk.start.is_multiple_of(self.chunk) {
                so_far.start_chunk();
            }
            for (_, entry) in pieces(chunk, self.piece).zip(&mut entries) {
                let piece_total = *entry;
                *entry = so_far.sum();
                so_far.open += piece_total;
            }
        }
        *total = Some(so_far);
        Ok(())
    }

    fn add_bases(&self, lanes: Lanes, rows: Range<u64>, bases: &PieceTotals, out: &mut [f64]) {
        add_to_pieces(lanes, rows, self.piece, &bases.totals, out);
    }

    fn finish(&self, _: &mut Self::Total, _: &mut [f64]) -> Result<(), Fault> {
        unreachable!("{HAS_NO_RESULT}")
    }
}

vectorized! {
    fn add_to_pieces<S>(_simd: S, rows: Range<u64>, size: u64, bases: &[f64], out: &mut [f64]) {
        let first = rows.start;
        for (piece, base) in pieces(rows, size).zip(bases) {
            for local in &mut out[(piece.start - first) as usize..(piece.end - first) as usize] {
                *local += base;
            }
        }
    }
}
