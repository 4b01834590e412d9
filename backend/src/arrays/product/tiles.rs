//! A matrix times a matrix, for operands with any strides.
//!
//! The result is computed in tiles that fit in the registers. The right factor is first packed into strips as wide
//! as a tile, which stay in the second-level cache. A tile's rows of the left factor are packed too, and stay in
//! the first-level cache while they meet every strip.

use std::ops::Range;

use bytemuck::cast_slice;
use lanekeeper_data::memory::before_cache_line;
use pulp::Simd;

use super::registers::{PackedRow, StoredTile, TILE_VECTORS, TileOperands, TileRow, add_to_tile};
use super::subtrees::LEAVES;
use super::{Factors, Matrix, Order, ranges};
use crate::kernels::Lanes;
use crate::kernels::simd::{LINE, prefetch, vectorized};

/// A tile has this many rows where there are 32 registers, and half as many where there are 16. Its sums then leave
/// registers for two vectors of the right factor, one of the left and a product.
pub(super) const MAX_TILE_ROWS: usize = 12;

/// This is a multiple of a tile's width in every instruction set.
pub(super) const MAX_TILE_WIDTH: usize = TILE_VECTORS * LINE;

/// The strips of a panel of this width take 384 KiB.
pub(super) const MAX_WIDTH: usize = 192;

type PackedRows = [PackedRow; MAX_TILE_ROWS];

/// Adds up a panel of at most [`MAX_DEPTH`](super::registers::MAX_DEPTH) by [`MAX_WIDTH`]. The rows of `sums` start `stride` apart.
pub(super) fn add_panel(
    lanes: Lanes,
    order: Order,
    panel: Factors,
    sums: &mut [f64],
    stride: usize,
    scratch: &mut Vec<f64>,
) {
    let rows_length = size_of::<PackedRows>() / size_of::<f64>();
    let strips_length =
        panel.depth().next_multiple_of(LEAVES) * panel.width().next_multiple_of(MAX_TILE_WIDTH);
    let length = LINE + rows_length + strips_length;
    if scratch.len() < length {
        scratch.resize(length, 0.0);
    }
    // A vector that straddles two cache lines takes twice as long to load.
    let aligned = before_cache_line(scratch);
    let (rows, strips) = scratch[aligned..].split_at_mut(rows_length);
    let rows = rows.as_chunks_mut().0.try_into().expect("there is room for a tile's rows");
    add_tiles(lanes, order, panel, sums, stride, rows, strips);
}

vectorized! {
    fn add_tiles<S>(
        simd: S,
        order: Order,
        panel: Factors,
        sums: &mut [f64],
        stride: usize,
        rows: &mut PackedRows,
        strips: &mut [f64],
    ) {
        if const { S::REGISTER_COUNT >= 32 } {
            add_tiles_of::<S, MAX_TILE_ROWS>(simd, order, panel, sums, stride, rows, strips);
        } else {
            add_tiles_of::<S, { MAX_TILE_ROWS / 2 }>(simd, order, panel, sums, stride, rows, strips);
        }
    }
}

#[inline(always)]
fn add_tiles_of<S: Simd, const ROWS: usize>(
    simd: S,
    order: Order,
    panel: Factors,
    sums: &mut [f64],
    stride: usize,
    rows: &mut PackedRows,
    strips: &mut [f64],
) {
    let tile_width = TILE_VECTORS * S::F64_LANES;
    // A tree is padded to whole groups of leaves with products of -0.0, which change no sum.
    let depth = if order == Order::Tree { panel.depth().next_multiple_of(LEAVES) } else { panel.depth() };
    let strips = &mut strips[..depth * panel.width().next_multiple_of(tile_width)];
    pack_strips(panel.right, depth, tile_width, strips);
    let strips: &[TileRow<S>] = cast_slice(strips);
    let mut subtrees = None;
    let mut edge = [[0.0; MAX_TILE_WIDTH]; ROWS];

    for tile_rows in ranges(panel.rows(), ROWS) {
        pack_rows(panel.left, tile_rows.clone(), depth, rows);
        for (index, columns) in ranges(panel.width(), tile_width).enumerate() {
            if panel.is_mirrored(tile_rows.start, columns.end) {
                continue;
            }
            // While it meets strip `n`, a tile fetches the `n`th of the rows that come after its own.
            let next_row = tile_rows.end + index % ROWS;
            let operands = TileOperands {
                rows: rows.first_chunk().expect("a tile has no more rows than are packed"),
                strip: &strips[index * depth..][..depth],
                upcoming: [
                    panel.left.elements.as_ptr().wrapping_add(next_row * panel.left.row_stride),
                    sums.as_ptr().wrapping_add(next_row * stride),
                ],
            };
            let corner = &mut sums[tile_rows.start * stride + columns.start..];
            let is_edge = tile_rows.len() < ROWS || columns.len() < tile_width;
            let tile = if is_edge {
                copy_rows(
                    edge.as_flattened_mut(),
                    MAX_TILE_WIDTH,
                    corner,
                    stride,
                    tile_rows.len(),
                    columns.len(),
                );
                StoredTile { elements: edge.as_flattened_mut(), stride: MAX_TILE_WIDTH }
            } else {
                StoredTile { elements: &mut *corner, stride }
            };
            add_to_tile::<S, ROWS>(simd, order, &operands, tile, &mut subtrees);
            if is_edge {
                copy_rows(
                    corner,
                    stride,
                    edge.as_flattened(),
                    MAX_TILE_WIDTH,
                    tile_rows.len(),
                    columns.len(),
                );
            }
        }
    }
}

/// A tile at an edge of the result is computed in a copy of full size.
#[inline(never)]
fn copy_rows(to: &mut [f64], to_stride: usize, from: &[f64], from_stride: usize, rows: usize, width: usize) {
    for row in 0..rows {
        to[row * to_stride..][..width].copy_from_slice(&from[row * from_stride..][..width]);
    }
}

/// Packs strips of `depth` rows of `tile_width`, padded with +0.0.
#[inline(always)]
fn pack_strips(right: Matrix, depth: usize, tile_width: usize, strips: &mut [f64]) {
    for (columns, strip) in ranges(right.width, tile_width).zip(strips.chunks_exact_mut(depth * tile_width)) {
        let source = &right.elements[columns.start * right.column_stride..];
        let is_whole = columns.len() == tile_width;
        strip[if is_whole { right.rows * tile_width } else { 0 }..].fill(0.0);
        for (inner, packed) in strip.chunks_exact_mut(tile_width).enumerate().take(right.rows) {
            let source = &source[inner * right.row_stride..];
            if is_whole && right.column_stride == 1 {
                prefetch(source.as_ptr().wrapping_add(tile_width));
                prefetch(source.as_ptr().wrapping_add(tile_width + LINE));
                packed.copy_from_slice(&source[..tile_width]);
            } else {
                gather(&mut packed[..columns.len()], source, right.column_stride);
            }
        }
    }
}

/// Packs a tile's rows, padded to `depth` with -0.0. Past the last row it leaves what was there, since those sums
/// are never stored.
fn pack_rows(left: Matrix, tile_rows: Range<usize>, depth: usize, rows: &mut PackedRows) {
    let rows = &mut rows[..tile_rows.len()];
    if left.column_stride != 1 && left.row_stride == 1 {
        for inner in 0..left.width {
            let column = &left.elements[inner * left.column_stride..][tile_rows.clone()];
            prefetch(column.as_ptr().wrapping_add(MAX_TILE_ROWS + LINE));
            prefetch(column.as_ptr().wrapping_add(MAX_TILE_ROWS + 2 * LINE));
            for (packed, &element) in rows.iter_mut().zip(column) {
                packed[inner] = element;
            }
        }
    } else {
        for (row, packed) in tile_rows.zip(rows.iter_mut()) {
            gather(&mut packed[..left.width], &left.elements[row * left.row_stride..], left.column_stride);
        }
    }
    for packed in rows {
        packed[left.width..depth].fill(-0.0);
    }
}

/// Copies every `stride`th element. If this were inlined, the compiler would merge its `memcpy` with the copy of
/// constant length beside it.
#[inline(never)]
fn gather(to: &mut [f64], from: &[f64], stride: usize) {
    if stride == 1 {
        to.copy_from_slice(&from[..to.len()]);
        return;
    }
    for (index, element) in to.iter_mut().enumerate() {
        *element = from[index * stride];
    }
}
