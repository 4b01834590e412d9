//! Folds the columns of one block of rows with a column in each lane, so that no SIMD width changes a grouping.
//!
//! A *panel* is [`PANEL`] neighbouring columns of the block. If its rows are contiguous it is read where it lies.
//! Otherwise it is first transposed into a buffer that stays in the nearest cache.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Matrix;
use crate::kernels::simd::{LINE, prefetch, vectorized};
use crate::kernels::{BLOCK, Lanes};

/// Two of the widest vectors hide most of the latency of an addition.
pub(super) const PANEL: usize = 2 * LINE;

type PanelRow = [f64; PANEL];

/// What is worked out for each column of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fold {
    /// Adds from left to right, starting at what the result already holds.
    Strict,
    /// Adds from left to right, starting at +0.0.
    Replay,
    Tree,
    /// Counts the elements that are not zero.
    Count,
    /// Adds the magnitudes, or gives NaN if an element is not whole.
    WholeMagnitudes,
    /// Finds the minimum if `sign` is 1, and the maximum if it is −1.
    Extreme {
        sign: f64,
    },
    /// Finds the lowest row that holds that extreme.
    RowOfExtreme {
        sign: f64,
    },
}

/// Writes the fold of each column of `block`, which has at most [`BLOCK`] rows.
pub(super) fn fold_block(lanes: Lanes, fold: Fold, block: Matrix, out: &mut [f64]) {
    // A narrow matrix goes on with the next block, and a wide one with the panels to the right.
    let ahead = if block.row_stride <= 8 * PANEL { BLOCK * block.row_stride } else { 2 * PANEL };
    let mut buffer = None;
    for (index, out) in out.chunks_mut(PANEL).enumerate() {
        let columns = block.columns(index * PANEL, out.len());
        // The lanes past the last column read whatever follows it, and their results are dropped.
        let is_in_bounds = (block.rows - 1) * block.row_stride + PANEL <= columns.elements.len();
        let panel = if block.column_stride == 1 && is_in_bounds {
            Panel { elements: columns.elements, rows: block.rows, row_stride: block.row_stride, ahead }
        } else {
            let packed = &mut buffer.get_or_insert_with(empty_buffer)[..block.rows];
            pack(lanes, columns, packed);
            Panel { elements: packed.as_flattened(), rows: block.rows, row_stride: PANEL, ahead: 0 }
        };
        if let Some(results) = out.first_chunk_mut() {
            fold_panel(lanes, fold, &panel, results);
        } else {
            let mut results = [0.0; PANEL];
            results[..out.len()].copy_from_slice(out);
            fold_panel(lanes, fold, &panel, &mut results);
            out.copy_from_slice(&results[..out.len()]);
        }
    }
}

/// Clearing this takes as long as folding a panel, so it is made only when one must be packed.
fn empty_buffer() -> [PanelRow; BLOCK] {
    [[0.0; PANEL]; BLOCK]
}

fn pack(lanes: Lanes, columns: Matrix, packed: &mut [PanelRow]) {
    let mut done = 0;
    if columns.row_stride == 1 && columns.width == PANEL {
        let (pairs, _) = packed.as_chunks_mut();
        transpose_pairs(lanes, columns.elements, columns.column_stride, pairs);
        done = 2 * pairs.len();
    }
    for (row, packed_row) in packed.iter_mut().enumerate().skip(done) {
        for (column, element) in packed_row[..columns.width].iter_mut().enumerate() {
            *element = columns.at(row, column);
        }
    }
}

vectorized! {
    /// Transposes a whole panel of contiguous columns, two rows at a time.
    fn transpose_pairs<S>(simd: S, elements: &[f64], column_stride: usize, packed: &mut [[PanelRow; 2]]) {
        // Which pair ends in which lane is up to the instruction set, so the inverse shuffle is asked.
        let (lane_numbers, _) = S::as_simd_f64s(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let lane_of_pair = simd.interleave_shfl_f64s([lane_numbers[0]; 2]);
        let lane_of_pair: &[[f64; 2]] = cast_slice(&lane_of_pair);
        for vector in 0..PANEL / S::F64_LANES {
            let mut sources: [&[[f64; 2]]; LINE] = [&[]; LINE];
            for slot in 0..S::F64_LANES {
                let column = vector * S::F64_LANES + lane_of_pair[slot][0] as usize;
                sources[slot] = &elements[column * column_stride..].as_chunks().0[..packed.len()];
            }
            for (pair, rows) in packed.iter_mut().enumerate() {
                let mut vectors = [S::f64s::zeroed(); 2];
                let slots: &mut [[f64; 2]] = cast_slice_mut(&mut vectors);
                for slot in 0..S::F64_LANES {
                    slots[slot] = sources[slot][pair];
                }
                // Short columns lie end to end, so this walks through a later panel at the pace of this one.
                let done = (vector * sources[0].len() + pair) * 2 * S::F64_LANES;
                let later = elements.as_ptr().wrapping_add(2 * PANEL * column_stride + done);
                prefetch(later);
                prefetch(later.wrapping_add(LINE));
                let [first, second] = simd.deinterleave_shfl_f64s(vectors);
                S::as_mut_simd_f64s(&mut rows[0]).0[vector] = first;
                S::as_mut_simd_f64s(&mut rows[1]).0[vector] = second;
            }
        }
    }
}

struct Panel<'a> {
    elements: &'a [f64],
    rows: usize,
    row_stride: usize,
    /// Reading a row prefetches what lies this many elements after it.
    ahead: usize,
}

impl Panel<'_> {
    #[inline(always)]
    fn row(&self, row: usize) -> &PanelRow {
        let start = row * self.row_stride;
        prefetch(self.elements.as_ptr().wrapping_add(start + self.ahead));
        prefetch(self.elements.as_ptr().wrapping_add(start + self.ahead + LINE));
        self.elements[start..].first_chunk().expect("the panel is in bounds")
    }

    #[inline(always)]
    fn fold(&self, mut results: PanelRow, step: impl Fn(f64, f64) -> f64) -> PanelRow {
        for row in 0..self.rows {
            for (result, &element) in results.iter_mut().zip(self.row(row)) {
                *result = step(*result, element);
            }
        }
        results
    }

    /// Adding −0.0 changes no number, so padding with it passes an odd last element up unchanged.
    #[inline(always)]
    fn padded_row(&self, row: usize) -> &PanelRow {
        if row < self.rows { self.row(row) } else { &[-0.0; PANEL] }
    }
}

/// Is `scalar::min` but for the payload of a NaN, in three instructions. The two picks differ only for zeros of
/// both signs or a NaN, and then the union of their bits is −0.0 or a NaN.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    let first = if a < b { a } else { b };
    let second = if b < a { b } else { a };
    f64::from_bits(first.to_bits() | second.to_bits())
}

#[inline(always)]
fn tree_of_four<S: Simd>(simd: S, rows: [&PanelRow; 4], sums: &mut PanelRow) {
    let a = S::as_simd_f64s(rows[0]).0;
    let b = S::as_simd_f64s(rows[1]).0;
    let c = S::as_simd_f64s(rows[2]).0;
    let d = S::as_simd_f64s(rows[3]).0;
    for (at, sum) in S::as_mut_simd_f64s(sums).0.iter_mut().enumerate() {
        *sum = simd.add_f64s(simd.add_f64s(a[at], b[at]), simd.add_f64s(c[at], d[at]));
    }
}

/// Adds a block as three levels of trees of four.
#[inline(always)]
fn tree<S: Simd>(simd: S, panel: &Panel, results: &mut PanelRow) {
    let mut sixteens = [[-0.0; PANEL]; 4];
    for (sixteen, sums) in sixteens[..panel.rows.div_ceil(16)].iter_mut().enumerate() {
        let mut fours = [[-0.0; PANEL]; 4];
        let rows_left = panel.rows - 16 * sixteen;
        for (four, sums) in fours.iter_mut().take(rows_left.div_ceil(4)).enumerate() {
            let row = 16 * sixteen + 4 * four;
            let rows = [
                panel.row(row),
                panel.padded_row(row + 1),
                panel.padded_row(row + 2),
                panel.padded_row(row + 3),
            ];
            tree_of_four(simd, rows, sums);
        }
        tree_of_four(simd, fours.each_ref(), sums);
    }
    tree_of_four(simd, sixteens.each_ref(), results);
}

#[inline(always)]
fn rows_of_least(panel: &Panel, sign: f64, lowest: &PanelRow) -> PanelRow {
    let mut found = [0.0; PANEL];
    for row in (0..panel.rows).rev() {
        let elements = panel.row(row);
        for lane in 0..PANEL {
            let element = sign * elements[lane];
            // A column with a NaN has a NaN as its least element, and that equals no number's bits.
            let holds_it = element.is_nan() | (element.to_bits() == lowest[lane].to_bits());
            found[lane] = if holds_it { row as f64 } else { found[lane] };
        }
    }
    found
}

vectorized! {
    fn fold_panel<S>(simd: S, fold: Fold, panel: &Panel, results: &mut PanelRow) {
        let zeros = [0.0; PANEL];
        match fold {
            Fold::Strict | Fold::Replay => {
                let start = if fold == Fold::Strict { *results } else { zeros };
                *results = panel.fold(start, |sum, element| sum + element);
            }
            Fold::Tree => tree(simd, panel, results),
            Fold::Count => *results = panel.fold(zeros, |count, element| count + f64::from(element != 0.0)),
            Fold::WholeMagnitudes => {
                *results = panel.fold(zeros, |sum, element| {
                    if element - element.trunc() == 0.0 { sum + element.abs() } else { f64::NAN }
                });
            }
            Fold::Extreme { sign } | Fold::RowOfExtreme { sign } => {
                let lowest = panel.fold([f64::INFINITY; PANEL], |lowest, element| least(lowest, sign * element));
                if matches!(fold, Fold::RowOfExtreme { .. }) {
                    *results = rows_of_least(panel, sign, &lowest);
                } else {
                    for (result, lowest) in results.iter_mut().zip(lowest) {
                        *result = sign * lowest;
                    }
                }
            }
        }
    }
}
