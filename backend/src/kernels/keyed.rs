//! The sums by key: `sum_by` in its three orders, and `fsum_by`.

use std::ops::Range;

use lanekeeper_data::memory;

use super::BLOCK;
use super::indices::{INDEX_BATCH, as_indices};
use super::partials::{BlockTables, GroupSums, GroupTrueSums, KeyedRow, PieceTables};
use super::reduction::{Reduction, Tile, pieces};
use super::simd::{LINE, prefetch};
use crate::failure::Fault;

/// How far ahead rows are prefetched. Keys and elements are read in turns, which the processor's own
/// prefetching follows badly.
const ROWS_AHEAD: usize = 4 * INDEX_BATCH;

/// Returns the number of rows in a block of `keyed_replay`.
pub(crate) fn block_rows(groups: usize) -> u64 {
    (groups as u64).saturating_mul(8).max(65536)
}

/// Returns the same for `keyed_free`. A table is not worth having for fewer rows than it has groups.
pub(crate) fn free_block_rows(groups: usize, chunk: u64) -> u64 {
    chunk.max(groups as u64)
}

/// Returns the least common multiple of the keyed block and [`BLOCK`]. Ranges of this length split neither.
pub(super) fn grain(groups: usize) -> u64 {
    let block = block_rows(groups);
    // `BLOCK` is a power of two, so twos are the only factors that the blocks can share.
    let common_twos = block.trailing_zeros().min(BLOCK.ilog2());
    block.saturating_mul(BLOCK as u64 >> common_twos)
}

/// Calls `add` with the group and the element of each of these rows of the tile, in order.
#[inline(always)]
fn each_row(
    tile: &Tile,
    rows: Range<usize>,
    groups: usize,
    mut add: impl FnMut(usize, f64),
) -> Result<(), Fault> {
    let mut indices = [0; INDEX_BATCH];
    for first in rows.clone().step_by(INDEX_BATCH) {
        let batch = first..rows.end.min(first + INDEX_BATCH);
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
    for (total, part) in totals.iter_mut().zip(table) {
        *total += part;
    }
}

/// `keyed_strict` adds the rows in order, so its ranges hand one table along.
pub(super) struct StrictKeyed {
    pub(super) groups: usize,
}

impl Reduction for StrictKeyed {
    type Partial = GroupSums;
    type Total = GroupSums;

    fn absorb(&self, tile: Tile, partial: &mut GroupSums) -> Result<(), Fault> {
        memory::grow(&mut partial.sums, self.groups)?;
        add_rows(&tile, 0..tile.elements.len(), &mut partial.sums)
    }

    fn merge(&self, _: Range<u64>, partial: &mut GroupSums, total: &mut GroupSums) -> Result<(), Fault> {
        memory::grow(&mut total.sums, self.groups)?;
        total.sums.copy_from_slice(&partial.sums);
        Ok(())
    }

    fn finish(&self, total: &mut GroupSums, out: &mut [f64]) -> Result<(), Fault> {
        out.copy_from_slice(&total.sums);
        Ok(())
    }
}

/// `keyed_replay` and `keyed_free` add each block of rows into a table of its own, and then add the tables.
///
/// Reductions with different blocks may share a pass, so a range may start inside a block. `keyed_replay` then
/// keeps the rows of that first piece, and merging adds them to the table that the range before left open.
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

    pub(super) fn free(groups: usize, rows: u64, chunk: u64) -> Self {
        Self { groups, rows, block: free_block_rows(groups, chunk), is_pinned: false }
    }

    /// Whether `row` is in a pinned block that began before its range did.
    fn is_leading_row(&self, range_start: u64, row: u64) -> bool {
        self.is_pinned && row / self.block * self.block < range_start
    }
}

impl Reduction for BlockwiseKeyed {
    type Partial = PieceTables;
    type Total = BlockTables;

    fn absorb(&self, tile: Tile, partial: &mut PieceTables) -> Result<(), Fault> {
        for piece in tile.pieces(self.block) {
            if self.is_leading_row(tile.range_start, tile.first + piece.rows.start as u64) {
                let keep = |group, element| partial.leading_rows.push(KeyedRow { group, element });
                each_row(&tile, piece.rows, self.groups, keep)?;
                continue;
            }
            if !piece.continues_last {
                let with_new_table = partial.tables.len() + self.groups;
                memory::grow(&mut partial.tables, with_new_table)?;
            }
            let last_table = partial.tables.len() - self.groups;
            add_rows(&tile, piece.rows, &mut partial.tables[last_table..])?;
        }
        Ok(())
    }

    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut PieceTables,
        total: &mut BlockTables,
    ) -> Result<(), Fault> {
        let mut tables = partial.tables.chunks_exact(self.groups);
        for piece in pieces(rows.clone(), self.block) {
            // A free kernel may group as it likes, so it takes every piece for a whole block.
            let ends_block =
                !self.is_pinned || piece.end == self.rows || piece.end.is_multiple_of(self.block);
            if self.is_leading_row(rows.start, piece.start) {
                let (finished, open) = total.finished_and_open(self.groups)?;
                for row in &partial.leading_rows {
                    open[row.group] += row.element;
                }
                if ends_block {
                    add_table(finished, open);
                }
                continue;
            }
            let table = tables.next().expect("each piece has left its table");
            if ends_block {
                add_table(total.finished(self.groups)?, table);
            } else {
                let (_, open) = total.finished_and_open(self.groups)?;
                open.copy_from_slice(table);
            }
        }
        Ok(())
    }

    fn join(&self, total: &mut BlockTables, later: &mut BlockTables, _: u64) -> Result<(), Fault> {
        // Only `keyed_free` is joined, and it leaves no block open.
        add_table(total.finished(self.groups)?, later.finished(self.groups)?);
        Ok(())
    }

    fn finish(&self, total: &mut BlockTables, out: &mut [f64]) -> Result<(), Fault> {
        out.copy_from_slice(total.finished(self.groups)?);
        Ok(())
    }
}

/// `keyed_rounded` keeps each group's true sum, and rounds it once at the end.
pub(super) struct RoundedKeyed {
    pub(super) groups: usize,
}

impl Reduction for RoundedKeyed {
    type Partial = GroupTrueSums;
    type Total = GroupTrueSums;

    fn absorb(&self, tile: Tile, partial: &mut GroupTrueSums) -> Result<(), Fault> {
        memory::grow(&mut partial.sums, self.groups)?;
        let sums = &mut partial.sums[..];
        each_row(&tile, 0..tile.elements.len(), sums.len(), |group, element| sums[group].add(element))
    }

    fn merge(
        &self,
        rows: Range<u64>,
        partial: &mut GroupTrueSums,
        total: &mut GroupTrueSums,
    ) -> Result<(), Fault> {
        self.join(total, partial, rows.start)
    }

    fn join(&self, total: &mut GroupTrueSums, later: &mut GroupTrueSums, _: u64) -> Result<(), Fault> {
        if total.sums.is_empty() {
            std::mem::swap(total, later);
            return Ok(());
        }
        for (sum, later_sum) in total.sums.iter_mut().zip(&later.sums) {
            sum.merge(later_sum);
        }
        Ok(())
    }

    fn finish(&self, total: &mut GroupTrueSums, out: &mut [f64]) -> Result<(), Fault> {
        for (out, sum) in out.iter_mut().zip(total.sums.drain(..)) {
            *out = sum.rounded();
        }
        Ok(())
    }
}
