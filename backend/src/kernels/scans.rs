//! The running sums. A tile writes local sums, merging turns the pieces' totals into their bases, and a last
//! phase adds those.

use std::ops::Range;

use super::BLOCK;
use super::blocks::{local_sums, running};
use super::reduction::{Partial, Reduction, Tile, pieces};
use super::simd::{Lanes, vectorized};
use crate::failure::Fault;

/// `scan_strict`. Its partial is the accumulator that is handed along, and it needs no bases.
pub(super) struct StrictScan;

impl Reduction for StrictScan {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let [sum] = partial.state([0.0]);
        *sum = running(*sum, tile.elements, tile.out);
        Ok(())
    }

    fn merge(&self, _: Range<u64>, _: &mut Partial, _: &mut Partial) -> Result<(), Fault> {
        Ok(())
    }
}

/// `scan_replay` and `scan_free`. The partial is one total for each piece, and after merging its base.
pub(super) struct PiecewiseScan {
    /// Local sums start again at each multiple of this.
    piece: u64,
    /// The totals within each run of this many rows are added among themselves first.
    chunk: u64,
}

impl PiecewiseScan {
    pub(super) const REPLAY: Self = Self { piece: BLOCK as u64, chunk: u64::MAX };

    /// A long chunk goes by blocks too, since that is what vectors can do.
    pub(super) fn free(chunk: u64) -> Self {
        let block = BLOCK as u64;
        if chunk < block * block {
            Self { piece: chunk, chunk }
        } else {
            Self { piece: block, chunk: chunk.next_multiple_of(block) }
        }
    }
}

impl Reduction for PiecewiseScan {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        if self.piece == BLOCK as u64 {
            let totals = partial.append(tile.elements.len().div_ceil(BLOCK));
            local_sums(tile.lanes, tile.elements, tile.out, totals);
            return Ok(());
        }
        for (rows, is_new) in tile.pieces(self.piece) {
            let before = partial.numbers.pop_if(|_| !is_new).unwrap_or(0.0);
            partial.numbers.push(running(before, &tile.elements[rows.clone()], &mut tile.out[rows]));
        }
        Ok(())
    }

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        // With one chunk, `finished` stays +0.0. Adding that changes no base, since a sum from +0.0 is never −0.0.
        let [mut finished, mut open] = *total.state([0.0; 2]);
        let mut numbers = partial.numbers.iter_mut();
        for chunk in pieces(rows, self.chunk) {
            if chunk.start.is_multiple_of(self.chunk) {
                finished += std::mem::take(&mut open);
            }
            for (_, number) in pieces(chunk, self.piece).zip(&mut numbers) {
                open += std::mem::replace(number, finished + open);
            }
        }
        *total.state([0.0; 2]) = [finished, open];
        Ok(())
    }

    fn add_bases(&self, lanes: Lanes, rows: Range<u64>, bases: &Partial, out: &mut [f64]) {
        add_to_pieces(lanes, rows, self.piece, &bases.numbers, out);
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
