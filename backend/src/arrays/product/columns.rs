//! A matrix with contiguous columns, times a column. The result is a weighted sum of the matrix's columns.

use pulp::Simd;

use super::subtrees::{LEAVES, add_each, tree_of_leaves};
use super::{Factors, Order, ranges};
use crate::kernels::simd::{prefetch, vectorized};
use crate::kernels::{BLOCK, Lanes};

/// The sums of this many rows stay in the first-level cache.
pub(super) const MAX_ROWS: usize = 2048;

static ZEROS: [f64; MAX_ROWS] = [0.0; MAX_ROWS];

/// Columns are fetched this many elements ahead, which for short ones is in a later column.
const PREFETCH_DISTANCE: usize = 1024;

/// The columns that are added in one sweep over the sums, and their weights.
struct Sweep<'a> {
    columns: [&'a [f64]; LEAVES],
    weights: [f64; LEAVES],
}

pub(super) fn add_panel(
    lanes: Lanes,
    order: Order,
    panel: Factors,
    sums: &mut [f64],
    scratch: &mut Vec<f64>,
) {
    match order {
        Order::Strict => add_columns(lanes, false, panel, sums),
        Order::Tree => add_columns(lanes, true, panel, sums),
        Order::Blocks => {
            for block in ranges(panel.depth(), BLOCK) {
                scratch.clear();
                scratch.resize(sums.len(), 0.0);
                add_columns(lanes, false, panel.panel(block), scratch);
                add_each(lanes, sums, scratch);
            }
        }
    }
}

vectorized! {
    /// Adds the panel's products to `sums` from left to right. With `is_tree` it writes their tree instead, and the
    /// panel must be no deeper than [`LEAVES`].
    fn add_columns<S>(simd: S, is_tree: bool, panel: Factors, sums: &mut [f64]) {
        let rows = sums.len();
        for inner in ranges(panel.depth(), LEAVES) {
            // A missing column gives products of -0.0, which change no sum.
            let mut sweep = Sweep { columns: [&ZEROS[..rows]; LEAVES], weights: [-0.0; LEAVES] };
            for leaf in 0..LEAVES {
                let index = inner.start + leaf;
                if index < inner.end {
                    sweep.columns[leaf] = &panel.left.elements[index * panel.left.column_stride..][..rows];
                    sweep.weights[leaf] = panel.right.elements[index];
                }
            }
            let done = add_sweep(simd, is_tree, &sweep, 0, sums);
            add_sweep(pulp::Scalar, is_tree, &sweep, done, sums);
        }
    }
}

/// Does as many whole vectors of sums as there are from row `first` on, and returns how many rows that is.
#[inline(always)]
fn add_sweep<S: Simd>(simd: S, is_tree: bool, sweep: &Sweep, first: usize, sums: &mut [f64]) -> usize {
    let (sums, _) = S::as_mut_simd_f64s(&mut sums[first..]);
    let mut columns: [&[S::f64s]; LEAVES] = [&[]; LEAVES];
    for (vectors, column) in columns.iter_mut().zip(sweep.columns) {
        *vectors = &S::as_simd_f64s(&column[first..]).0[..sums.len()];
    }
    for (index, sum) in sums.iter_mut().enumerate() {
        let mut products = [*sum; LEAVES];
        for leaf in 0..LEAVES {
            let vector = &columns[leaf][index];
            prefetch(std::ptr::from_ref(vector).cast::<f64>().wrapping_add(PREFETCH_DISTANCE));
            products[leaf] = simd.mul_f64s(*vector, simd.splat_f64s(sweep.weights[leaf]));
        }
        if is_tree {
            *sum = tree_of_leaves(simd, products);
        } else {
            for product in products {
                *sum = simd.add_f64s(*sum, product);
            }
        }
    }
    sums.len() * S::F64_LANES
}
