//! Which rank holds which rows.

use std::ops::Range;

use crate::kernels::BLOCK;

/// A column dealt out in whole blocks, as evenly as they go. Every rank holds a scalar.
#[derive(Clone, Copy)]
pub(super) struct RowSplit {
    length: u64,
    blocks: u64,
    /// How many ranks, counting from rank 0, have rows to themselves. Any others have none.
    pub(super) holders: usize,
}

impl RowSplit {
    pub(super) fn new(length: u64, ranks: usize) -> Self {
        let blocks = length.div_ceil(BLOCK as u64);
        Self { length, blocks, holders: blocks.min(ranks as u64) as usize }
    }

    pub(super) fn rows(self, rank: usize) -> Range<u64> {
        if self.length == 1 { 0..1 } else { self.start(rank)..self.start(rank + 1) }
    }

    fn start(self, rank: usize) -> u64 {
        let block = u128::from(self.blocks) * rank.min(self.holders) as u128 / self.holders as u128;
        (block as u64 * BLOCK as u64).min(self.length)
    }

    /// Returns the ranks that hold any of these rows. Rows outside the column do not count.
    pub(super) fn holders_of(self, rows: Range<i64>) -> Range<usize> {
        let rows = self.clamp(rows);
        let holder = |row: u64| {
            let blocks_to_here = u128::from(row / BLOCK as u64 + 1);
            ((blocks_to_here * self.holders as u128 - 1) / u128::from(self.blocks)) as usize
        };
        if rows.is_empty() { 0..0 } else { holder(rows.start)..holder(rows.end - 1) + 1 }
    }

    /// Returns those of the rows that lie inside the column.
    pub(super) fn clamp(self, rows: Range<i64>) -> Range<u64> {
        let clamp = |row: i64| row.clamp(0, self.length as i64) as u64;
        clamp(rows.start)..clamp(rows.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_split(length: u64, ranks: usize) {
        let split = RowSplit::new(length, ranks);
        let mut next_row = 0;
        for rank in 0..ranks {
            for row in split.rows(rank) {
                assert_eq!(row, next_row);
                assert_eq!(split.holders_of(row as i64..row as i64 + 1), rank..rank + 1);
                next_row += 1;
            }
        }
        assert_eq!(next_row, length);
        let blocks = || (0..ranks).map(|rank| split.rows(rank).step_by(BLOCK).count());
        assert!(blocks().max().unwrap() - blocks().min().unwrap() <= 1, "{length} rows on {ranks} ranks");
    }

    #[test]
    fn each_row_has_one_holder_and_shares_differ_by_a_block_at_most() {
        for length in 2..700 {
            for ranks in 1..14 {
                check_split(length, ranks);
            }
        }
    }
}
