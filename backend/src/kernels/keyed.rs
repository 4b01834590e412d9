//! Totals by key.

use std::ops::Range;

use lanekeeper_base::number::LARGEST_WHOLE;
use lanekeeper_data::memory;

use super::reduction::{Merging, Partial, Reduction, Tile, pieces};
use super::simd::{LINE, prefetch, vectorized};
use crate::failure::Fault;
use crate::true_sum::TrueSum;

/// The rows in a block of `keyed_replay`.
pub(super) fn block_rows(groups: usize) -> u64 {
    (groups as u64).saturating_mul(8).max(65536)
}

/// The keys that are turned into indices at a time.
const BATCH: usize = 128;
/// How far ahead rows are fetched. Keys and elements are read in turns, which the processor's own fetching follows badly.
const ROWS_AHEAD: usize = 4 * BATCH;

vectorized! {
    /// A key that is negative, huge or not whole gets an index that no table has.
    fn as_indices<S>(_simd: S, keys: &[f64], indices: &mut [u64]) {
        // From here to twice this, a number's last bit is worth 1.
        const WHOLE_BITS: f64 = LARGEST_WHOLE / 2.0;
        for (index, &key) in indices.iter_mut().zip(keys) {
            let moved = key + WHOLE_BITS;
            *index = if moved - WHOLE_BITS == key { moved.to_bits().wrapping_sub(WHOLE_BITS.to_bits()) } else { u64::MAX };
        }
    }
}

/// Calls `add` with the group and the element of each of these rows of the tile, in order.
#[inline(always)]
fn each_row(
    tile: &Tile,
    rows: Range<usize>,
    groups: usize,
    mut add: impl FnMut(usize, f64),
) -> Result<(), Fault> {
    let mut indices = [0; BATCH];
    for first in rows.clone().step_by(BATCH) {
        let batch = first..rows.end.min(first + BATCH);
        for row in batch.clone().step_by(LINE) {
            prefetch(tile.second.as_ptr().wrapping_add(row + ROWS_AHEAD));
            prefetch(tile.elements.as_ptr().wrapping_add(row + ROWS_AHEAD));
        }
        as_indices(tile.lanes, &tile.second[batch.clone()], &mut indices);
        for (offset, (&index, &element)) in indices.iter().zip(&tile.elements[batch]).enumerate() {
            if index >= groups as u64 {
                let row = first + offset;
                return Err(Fault::BadKey {
                    row: tile.first + row as u64,
                    key: tile.second[row],
                    groups: groups as u64,
                });
            }
            add(index as usize, element);
        }
    }
    Ok(())
}

fn add_rows(tile: &Tile, rows: Range<usize>, table: &mut [f64]) -> Result<(), Fault> {
    each_row(tile, rows, table.len(), |group, element| table[group] += element)
}

fn add_table(totals: &mut [f64], table: &[f64]) {
    totals.iter_mut().zip(table).for_each(|(total, part)| *total += part);
}

/// `keyed_strict`. Its partial is the table that is handed along.
pub(super) struct StrictKeyed {
    pub(super) groups: usize,
}

impl Reduction for StrictKeyed {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        memory::grow(&mut partial.numbers, self.groups)?;
        add_rows(&tile, 0..tile.elements.len(), &mut partial.numbers)
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        memory::grow(&mut total.numbers, self.groups)?;
        total.numbers.copy_from_slice(&partial.numbers);
        Ok(())
    }
}

/// `keyed_replay` and `keyed_free`. The partial is one table for each piece of a block.
///
/// Reductions with different blocks may share a pass, so a range may start inside a block. `keyed_replay` then
/// keeps the rows of that first piece as pairs of group and element, and merging adds them to the block's table.
/// The total is the sum of the finished blocks, followed by the table of a block that is still open.
pub(super) struct BlockwiseKeyed {
    groups: usize,
    rows: u64,
    block: u64,
    is_pinned: bool,
}

impl BlockwiseKeyed {
    pub(super) fn replay(groups: usize, rows: u64) -> Self {
        Self { groups, rows, block: block_rows(groups), is_pinned: true }
    }

    /// A table is not worth having for fewer rows than it has groups.
    pub(super) fn free(groups: usize, rows: u64, chunk: u64) -> Self {
        Self { groups, rows, block: chunk.max(groups as u64), is_pinned: false }
    }

    fn keeps_rows(&self, range_start: u64, row: u64) -> bool {
        self.is_pinned && row / self.block * self.block < range_start
    }
}

impl Reduction for BlockwiseKeyed {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        let numbers = &mut partial.numbers;
        for (rows, is_new) in tile.pieces(self.block) {
            if self.keeps_rows(tile.range_start, tile.first + rows.start as u64) {
                each_row(&tile, rows, self.groups, |group, element| numbers.extend([group as f64, element]))?;
                continue;
            }
            let end = numbers.len() + if is_new { self.groups } else { 0 };
            memory::grow(numbers, end)?;
            add_rows(&tile, rows, &mut numbers[end - self.groups..])?;
        }
        Ok(())
    }

    fn merging(&self) -> Merging {
        if self.is_pinned { Merging::InOrder } else { Merging::Anywhere }
    }

    fn join(&self, total: &mut Partial, later: &mut Partial, _: u64) {
        add_table(&mut total.numbers, &later.numbers);
    }

    fn merge(&self, rows: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        memory::grow(&mut total.numbers, self.groups)?;
        let mut numbers = &partial.numbers[..];
        for piece in pieces(rows.clone(), self.block) {
            let ends_block =
                !self.is_pinned || piece.end == self.rows || piece.end.is_multiple_of(self.block);
            let keeps_rows = self.keeps_rows(rows.start, piece.start);
            let count = if keeps_rows { 2 * (piece.end - piece.start) as usize } else { self.groups };
            let part = numbers.split_off(..count).expect("each piece has left its numbers");
            if keeps_rows {
                let (finished, open) = total.numbers.split_at_mut(self.groups);
                part.as_chunks().0.iter().for_each(|&[group, element]| open[group as usize] += element);
                if ends_block {
                    add_table(finished, open);
                }
            } else if ends_block {
                add_table(&mut total.numbers, part);
            } else {
                memory::grow(&mut total.numbers, 2 * self.groups)?;
                total.numbers[self.groups..].copy_from_slice(part);
            }
        }
        Ok(())
    }
}

/// `keyed_rounded`. Its partial is one true sum for each group.
pub(super) struct RoundedKeyed {
    pub(super) groups: usize,
}

impl Reduction for RoundedKeyed {
    fn absorb(&self, tile: Tile, partial: &mut Partial) -> Result<(), Fault> {
        memory::grow(&mut partial.sums, self.groups)?;
        let sums = &mut partial.sums[..];
        each_row(&tile, 0..tile.elements.len(), sums.len(), |group, element| sums[group].add(element))
    }

    fn merging(&self) -> Merging {
        Merging::Anywhere
    }

    fn merge(&self, _: Range<u64>, partial: &mut Partial, total: &mut Partial) -> Result<(), Fault> {
        if total.sums.is_empty() {
            std::mem::swap(&mut total.sums, &mut partial.sums);
        }
        total.sums.iter_mut().zip(&partial.sums).for_each(|(total, part)| total.merge(part));
        Ok(())
    }

    fn finish(&self, total: &mut Partial, out: &mut [f64]) -> Result<(), Fault> {
        out.iter_mut().zip(total.sums.drain(..).map(TrueSum::rounded)).for_each(|(out, sum)| *out = sum);
        Ok(())
    }
}
