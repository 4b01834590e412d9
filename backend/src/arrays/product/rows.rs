//! A matrix with contiguous rows, times a column.
//!
//! Each element of the matrix is used once, so memory sets the pace, and turning rows into lanes would gain little.

use std::array;

use super::subtrees::{LEAVES, tree_of_leaves};
use super::{Factors, Order, plain, ranges};
use crate::kernels::BLOCK;
use crate::kernels::simd::{LINE, prefetch};

/// This many rows are added at once, which hides the latency of an addition.
pub(super) const ROWS_AT_ONCE: usize = 4;

/// Short rows are fetched this many elements ahead.
const PREFETCH_DISTANCE: usize = 512;

pub(super) fn add_panel(order: Order, panel: Factors, sums: &mut [f64]) {
    let depth = panel.depth();
    let column = &panel.right.elements[..depth];
    let row = |index: usize| &panel.left.elements[index * panel.left.row_stride..][..depth];
    if order == Order::Tree {
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = tree(row(index), column);
        }
        return;
    }
    // The rows that are added together lie far apart, so that the processor sees a few plain streams.
    let spacing = sums.len().div_ceil(ROWS_AT_ONCE);
    for first in 0..spacing {
        // Where too few rows are left, the first is computed again.
        let indices: [usize; ROWS_AT_ONCE] = array::from_fn(|stream| {
            let index = first + stream * spacing;
            if index < sums.len() { index } else { first }
        });
        let rows = indices.map(row);
        let mut totals = indices.map(|index| sums[index]);
        if order == Order::Strict {
            totals = left_to_right(totals, rows, column);
        } else {
            for block in ranges(depth, BLOCK) {
                let rows = rows.map(|row| &row[block.clone()]);
                let block_totals = left_to_right([0.0; ROWS_AT_ONCE], rows, &column[block]);
                for (total, block_total) in totals.iter_mut().zip(block_totals) {
                    *total += block_total;
                }
            }
        }
        for (index, total) in indices.into_iter().zip(totals) {
            sums[index] = total;
        }
    }
}

/// Adds each block of one row's products from +0.0. With no other row, several blocks are added at once.
pub(super) fn block_totals(row: &[f64], column: &[f64], totals: &mut [f64]) {
    let (blocks, _) = row.as_chunks::<BLOCK>();
    let (factor_blocks, _) = column.as_chunks::<BLOCK>();
    let spacing = blocks.len() / ROWS_AT_ONCE;
    for first in 0..spacing {
        let indices: [usize; ROWS_AT_ONCE] = array::from_fn(|stream| first + stream * spacing);
        let streams = indices.map(|index| (&blocks[index], &factor_blocks[index]));
        let mut sums = [0.0; ROWS_AT_ONCE];
        for inner in 0..BLOCK {
            for (sum, (block, factors)) in sums.iter_mut().zip(streams) {
                *sum += block[inner] * factors[inner];
            }
        }
        for (index, sum) in indices.into_iter().zip(sums) {
            totals[index] = sum;
        }
    }
    for (total, block) in totals.iter_mut().zip(ranges(row.len(), BLOCK)).skip(spacing * ROWS_AT_ONCE) {
        *total = plain::strict(block, &|inner| row[inner] * column[inner]);
    }
}

#[inline(always)]
fn left_to_right(
    mut sums: [f64; ROWS_AT_ONCE],
    rows: [&[f64]; ROWS_AT_ONCE],
    column: &[f64],
) -> [f64; ROWS_AT_ONCE] {
    let (lines, rest) = column.as_chunks::<LINE>();
    for (index, factors) in lines.iter().enumerate() {
        for (sum, row) in sums.iter_mut().zip(rows) {
            let line = &row[index * LINE..][..LINE];
            prefetch(line.as_ptr().wrapping_add(PREFETCH_DISTANCE));
            for (element, factor) in line.iter().zip(factors) {
                *sum += element * factor;
            }
        }
    }
    for (index, factor) in (lines.len() * LINE..).zip(rest) {
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum += row[index] * factor;
        }
    }
    sums
}

fn tree(row: &[f64], column: &[f64]) -> f64 {
    if row.len() > BLOCK {
        let middle = row.len().next_power_of_two() / 2;
        return tree(&row[..middle], &column[..middle]) + tree(&row[middle..], &column[middle..]);
    }
    // A missing subtree counts as -0.0, which passes its sibling up unchanged.
    let mut subtrees = [-0.0; BLOCK / LEAVES];
    let (groups, rest) = row.as_chunks::<LEAVES>();
    let (factor_groups, last_factors) = column.as_chunks::<LEAVES>();
    for ((subtree, group), factors) in subtrees.iter_mut().zip(groups).zip(factor_groups) {
        prefetch(group.as_ptr().wrapping_add(PREFETCH_DISTANCE));
        *subtree = tree_of_leaves(pulp::Scalar, array::from_fn(|leaf| group[leaf] * factors[leaf]));
    }
    if !rest.is_empty() {
        subtrees[groups.len()] = plain::tree(0..rest.len(), &|leaf| rest[leaf] * last_factors[leaf]);
    }
    tree_of_leaves(pulp::Scalar, subtrees)
}
