//! Checks a key once, and sorts its rows by block and then by group. The rows of a group keep their order.

use std::ops::Range;

use lanekeeper_data::memory;

use super::sums::{GaveUp, Sums};
use crate::kernels::{INDEX_BATCH, Lanes, as_indices};

/// A thread takes about this many rows of a block at a time, so that their terms stay in cache.
const SPAN_ROWS: usize = 1 << 13;

pub(super) struct SortedRows {
    groups: usize,
    /// Where each group of each block starts among the sorted rows, and then the number of rows.
    starts: Vec<u32>,
    /// The row that comes at each place. It is `None` if the rows were sorted already.
    pub(super) order: Option<Vec<u32>>,
    /// The groups are cut into spans with about equal numbers of rows. These are the ends of the spans.
    pub(super) span_ends: Vec<usize>,
}

impl SortedRows {
    pub(super) fn new(sums: &Sums, lanes: Lanes, keys: &[f64]) -> Result<Self, GaveUp> {
        let blocks = sums.rows.div_ceil(sums.block);
        let mut starts = Vec::new();
        memory::grow(&mut starts, blocks * sums.groups + 1)?;
        let mut is_sorted = true;
        let mut previous = 0;
        each_cell(sums, lanes, keys, |_, cell| {
            starts[cell + 1] += 1;
            is_sorted &= previous <= cell;
            previous = cell;
        })?;
        let mut rows_before = 0;
        for start in &mut starts {
            rows_before += *start;
            *start = rows_before;
        }

        let mut sorted = Self { groups: sums.groups, starts, order: None, span_ends: Vec::new() };
        if !is_sorted {
            let mut order = Vec::new();
            memory::grow(&mut order, sums.rows)?;
            let mut next_places = sorted.starts.clone();
            each_cell(sums, lanes, keys, |row, cell| {
                order[next_places[cell] as usize] = row as u32;
                next_places[cell] += 1;
            })?;
            sorted.order = Some(order);
        }
        sorted.cut_into_spans(blocks);
        Ok(sorted)
    }

    fn cut_into_spans(&mut self, blocks: usize) {
        let mut work = 0;
        for group in 0..self.groups {
            for block in 0..blocks {
                let cell = block * self.groups + group;
                // A group with no rows still has a total to write.
                work += (self.starts[cell + 1] - self.starts[cell]).max(1) as usize;
            }
            if work >= SPAN_ROWS * blocks || group + 1 == self.groups {
                self.span_ends.push(group + 1);
                work = 0;
            }
        }
    }

    /// For each block, returns where each of these groups starts, and then where the last one ends.
    pub(super) fn starts_by_block(&self, groups: Range<usize>) -> impl Iterator<Item = &[u32]> {
        let first_cells = (groups.start..self.starts.len() - 1).step_by(self.groups);
        first_cells.map(move |first| &self.starts[first..=first + groups.len()])
    }
}

/// Calls `visit` with each row and its cell, which counts the groups of one block after another.
#[inline(always)]
fn each_cell(
    sums: &Sums,
    lanes: Lanes,
    keys: &[f64],
    mut visit: impl FnMut(usize, usize),
) -> Result<(), GaveUp> {
    let mut indices = [0; INDEX_BATCH];
    let mut row = 0;
    for (block, keys) in keys.chunks(sums.block).enumerate() {
        for keys in keys.chunks(INDEX_BATCH) {
            as_indices(lanes, keys, &mut indices);
            for &group in &indices[..keys.len()] {
                if group >= sums.groups as u64 {
                    return Err(GaveUp);
                }
                visit(row, block * sums.groups + group as usize);
                row += 1;
            }
        }
    }
    Ok(())
}
