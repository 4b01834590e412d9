//! Which rank holds which rows.

use std::ops::Range;

use crate::kernels::BLOCK;

/// A column dealt out in whole blocks, as evenly as they go. Every rank holds a scalar.
#[derive(Clone, Copy)]
pub(super) struct Split {
    length: u64,
    blocks: u64,
    /// The ranks from 0 that have rows to themselves. Any others have none.
    pub(super) holders: usize,
}

impl Split {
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

    /// The ranks that hold any of these rows. Rows outside the column do not count.
    pub(super) fn holders_of(self, rows: Range<i64>) -> Range<usize> {
        let rows = self.within(rows);
        let holder = |row: u64| {
            let blocks_to_here = u128::from(row / BLOCK as u64 + 1);
            ((blocks_to_here * self.holders as u128 - 1) / u128::from(self.blocks)) as usize
        };
        if rows.is_empty() { 0..0 } else { holder(rows.start)..holder(rows.end - 1) + 1 }
    }

    pub(super) fn within(self, rows: Range<i64>) -> Range<u64> {
        let [start, end] = [rows.start, rows.end].map(|row| row.clamp(0, self.length as i64) as u64);
        start..end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_one_holder_and_shares_differ_by_a_block_at_most() {
        for (length, ranks) in (2..700).flat_map(|length| (1..14).map(move |ranks| (length, ranks))) {
            let split = Split::new(length, ranks);
            let rows: Vec<_> =
                (0..ranks).flat_map(|rank| split.rows(rank).map(move |row| (row, rank))).collect();
            assert_eq!(rows.len() as u64, length);
            for (expected, (row, rank)) in (0..).zip(rows) {
                assert_eq!(
                    (row as i64, split.holders_of(expected..expected + 1)),
                    (expected, rank..rank + 1)
                );
            }
            let blocks = || (0..ranks).map(|rank| split.rows(rank).step_by(BLOCK).count());
            assert!(blocks().max().unwrap() - blocks().min().unwrap() <= 1, "{length} rows on {ranks} ranks");
        }
    }
}
