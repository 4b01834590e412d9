//! Adds up one tile of a product in registers, from packed operands. Each lane holds an element of the result.

use std::ops::Range;

use pulp::Simd;

use super::subtrees::{LEAVES, tree_of_leaves};
use super::{Order, ranges};
use crate::kernels::BLOCK;
use crate::kernels::simd::{LINE, prefetch};

/// The width of a tile, in vectors.
pub(super) const TILE_VECTORS: usize = 2;

/// A tile's rows of the left factor, at this depth, stay in the first-level cache.
pub(super) const MAX_DEPTH: usize = 256;

/// A subtree of level `n` holds `2^n` groups of [`LEAVES`] products.
const SUBTREE_LEVELS: usize = (MAX_DEPTH / LEAVES).ilog2() as usize + 1;

/// A strip is fetched this many of its rows ahead.
const STRIP_PREFETCH_ROWS: usize = 8;

/// A row of the left factor. With a length that was a power of two, all of a tile's rows would compete for the same
/// few places in the cache.
pub(super) type PackedRow = [f64; MAX_DEPTH + LINE];

pub(super) type TileRow<S> = [<S as Simd>::f64s; TILE_VECTORS];

type TileSums<S, const ROWS: usize> = [TileRow<S>; ROWS];

/// Room for the subtree at each level that waits for its right sibling.
type WaitingSubtrees<S, const ROWS: usize> = [TileSums<S, ROWS>; SUBTREE_LEVELS];

pub(super) struct TileOperands<'a, S: Simd, const ROWS: usize> {
    pub(super) rows: &'a [PackedRow; ROWS],
    pub(super) strip: &'a [TileRow<S>],
    /// Memory that later tiles need is fetched from these addresses on, an element with each step. Asking for it all
    /// at once would stall the arithmetic.
    pub(super) upcoming: [*const f64; 2],
}

/// A whole tile in memory, whose rows start `stride` apart.
pub(super) struct StoredTile<'a> {
    pub(super) elements: &'a mut [f64],
    pub(super) stride: usize,
}

impl StoredTile<'_> {
    #[inline(always)]
    fn row<S: Simd>(&mut self, row: usize) -> &mut TileRow<S> {
        let elements = &mut self.elements[row * self.stride..][..TILE_VECTORS * S::F64_LANES];
        S::as_mut_simd_f64s(elements).0.first_chunk_mut().expect("the elements fill a tile's row")
    }
}

/// Continues the tile's sums with the operands' products. For a tree, it replaces them with the products' own.
#[inline(always)]
pub(super) fn add_to_tile<S: Simd, const ROWS: usize>(
    simd: S,
    order: Order,
    operands: &TileOperands<S, ROWS>,
    mut tile: StoredTile,
    subtrees: &mut Option<WaitingSubtrees<S, ROWS>>,
) {
    let depth = operands.strip.len();
    let zeros = filled(simd, 0.0);
    let sums = match order {
        Order::Blocks => {
            for block in ranges(depth, BLOCK) {
                let totals = left_to_right(simd, zeros, operands, block);
                for (row, totals) in totals.iter().enumerate() {
                    add_row(simd, tile.row::<S>(row), totals);
                }
            }
            return;
        }
        Order::Strict => {
            let mut sums = zeros;
            for (row, sums) in sums.iter_mut().enumerate() {
                *sums = *tile.row::<S>(row);
            }
            left_to_right(simd, sums, operands, 0..depth)
        }
        Order::Tree => tree(simd, operands, subtrees.get_or_insert([zeros; SUBTREE_LEVELS])),
    };
    for (row, sums) in sums.iter().enumerate() {
        *tile.row::<S>(row) = *sums;
    }
}

#[inline(always)]
fn filled<S: Simd, const ROWS: usize>(simd: S, number: f64) -> TileSums<S, ROWS> {
    [[simd.splat_f64s(number); TILE_VECTORS]; ROWS]
}

#[inline(always)]
fn add_row<S: Simd>(simd: S, sums: &mut TileRow<S>, terms: &TileRow<S>) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = simd.add_f64s(*sum, term);
    }
}

#[inline(always)]
fn add_sums<S: Simd, const ROWS: usize>(simd: S, sums: &mut TileSums<S, ROWS>, terms: &TileSums<S, ROWS>) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        add_row(simd, sums, terms);
    }
}

impl<S: Simd, const ROWS: usize> TileOperands<'_, S, ROWS> {
    #[inline(always)]
    fn prefetch_strip(&self, inner: usize) {
        let ahead = self.strip.as_ptr().wrapping_add(inner + STRIP_PREFETCH_ROWS).cast::<f64>();
        for line in 0..TILE_VECTORS * S::F64_LANES / LINE {
            prefetch(ahead.wrapping_add(line * LINE));
        }
    }

    #[inline(always)]
    fn prefetch_upcoming(&self, inner: usize) {
        for address in self.upcoming {
            prefetch(address.wrapping_add(inner));
        }
    }
}

#[inline(always)]
fn left_to_right<S: Simd, const ROWS: usize>(
    simd: S,
    mut sums: TileSums<S, ROWS>,
    operands: &TileOperands<S, ROWS>,
    range: Range<usize>,
) -> TileSums<S, ROWS> {
    // Bounding the range here lets the compiler drop the checks in the loop.
    for inner in range.start..range.end.min(operands.strip.len()).min(MAX_DEPTH) {
        operands.prefetch_strip(inner);
        operands.prefetch_upcoming(inner);
        let right = operands.strip[inner];
        for (sums, row) in sums.iter_mut().zip(operands.rows) {
            let left = simd.splat_f64s(row[inner]);
            for (sum, right) in sums.iter_mut().zip(right) {
                *sum = simd.add_f64s(*sum, simd.mul_f64s(left, right));
            }
        }
    }
    sums
}

/// Adds the products as a tree. The depth must be a multiple of [`LEAVES`].
#[inline(always)]
fn tree<S: Simd, const ROWS: usize>(
    simd: S,
    operands: &TileOperands<S, ROWS>,
    subtrees: &mut WaitingSubtrees<S, ROWS>,
) -> TileSums<S, ROWS> {
    let (groups, _) = operands.strip.as_chunks::<LEAVES>();
    for (group, &right) in groups.iter().enumerate() {
        operands.prefetch_upcoming(group * LEAVES);
        // As in counting in binary, a group joins one waiting subtree for each trailing one of its number.
        let (siblings, higher) = subtrees.split_at_mut(group.trailing_ones() as usize);
        for (row, subtree) in higher[0].iter_mut().enumerate() {
            operands.prefetch_strip(group * LEAVES + row);
            let left = &operands.rows[row].as_chunks::<LEAVES>().0[group];
            let mut sums = [simd.splat_f64s(0.0); TILE_VECTORS];
            for (vector, sum) in sums.iter_mut().enumerate() {
                let mut products = [*sum; LEAVES];
                for (leaf, product) in products.iter_mut().enumerate() {
                    *product = simd.mul_f64s(simd.splat_f64s(left[leaf]), right[leaf][vector]);
                }
                *sum = tree_of_leaves(simd, products);
            }
            *subtree = sums;
        }
        if !siblings.is_empty() {
            let mut sums = higher[0];
            for sibling in siblings {
                add_sums(simd, &mut sums, sibling);
            }
            higher[0] = sums;
        }
    }
    // Adding to -0.0 changes no number. The smallest subtrees, on the right, meet first.
    let mut sums = filled(simd, -0.0);
    for (level, subtree) in subtrees.iter().enumerate() {
        if groups.len() & (1 << level) != 0 {
            add_sums(simd, &mut sums, subtree);
        }
    }
    sums
}
