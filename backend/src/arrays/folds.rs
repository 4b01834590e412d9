//! Folds each column of a matrix to one number: first each block of rows, and then the blocks' totals.

use lanekeeper_data::memory;

use super::Matrix;
use super::panels::{Fold, PANEL, fold_block};
use super::sharing::{Nested, PART_ELEMENTS, Sharing};
use crate::failure::Fault;
use crate::kernels::BLOCK;

/// Columns are folded in strips of at most this many. That bounds the memory for the totals of their blocks.
const MAX_STRIP: usize = 2048;

/// Writes one number for each column. [`Fold::RowOfExtreme`] takes at most one block of rows.
pub(super) fn each_column(fold: Fold, data: Matrix, out: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    let by_strips =
        data.rows <= BLOCK || fold == Fold::Strict || data.width >= 4 * MAX_STRIP * sharing.threads;
    let Nested { outer, inner } = sharing.nested(by_strips);
    let strip = data.width.div_ceil(outer.threads).next_multiple_of(PANEL).min(MAX_STRIP);
    outer
        .for_each_chunk(out, strip, |first, out| fold_strip(fold, data.columns(first, out.len()), out, inner))
}

fn fold_strip(fold: Fold, data: Matrix, out: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    if fold == Fold::Strict {
        out.fill(0.0);
        for block in 0..data.rows.div_ceil(BLOCK) {
            if sharing.is_stopped() {
                break;
            }
            fold_block(sharing.lanes(), fold, block_of(data, block), out);
        }
        return Ok(());
    }
    if data.rows <= BLOCK {
        fold_block(sharing.lanes(), fold, data, out);
        return Ok(());
    }
    let blocks = data.rows.div_ceil(BLOCK);
    let mut totals = memory::zeros((blocks * data.width) as u64)?;
    let has_long_contiguous_columns = data.row_stride == 1 && blocks > PANEL;
    let totals = if has_long_contiguous_columns {
        totals_by_column(fold, data, &mut totals, sharing)?;
        Matrix { elements: &totals, rows: blocks, width: data.width, row_stride: 1, column_stride: blocks }
    } else {
        totals_by_block(fold, data, &mut totals, sharing)?;
        Matrix {
            elements: &totals,
            rows: blocks,
            width: data.width,
            row_stride: data.width,
            column_stride: 1,
        }
    };
    let fold_of_totals = match fold {
        Fold::Strict | Fold::Replay => Fold::Strict,
        // These totals are whole, so any grouping would do.
        Fold::Count | Fold::WholeMagnitudes => Fold::Tree,
        // A block is a complete subtree, since its length is a power of two.
        Fold::Tree | Fold::Extreme { .. } => fold,
        Fold::RowOfExtreme { .. } => unreachable!("a row is looked for in one block only"),
    };
    fold_strip(fold_of_totals, totals, out, sharing.nested(true).inner)
}

fn block_of(data: Matrix, block: usize) -> Matrix {
    data.row_range(block * BLOCK, BLOCK.min(data.rows - block * BLOCK))
}

/// Writes one row of totals for each block.
fn totals_by_block(fold: Fold, data: Matrix, totals: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    let blocks_in_part = (4 * PART_ELEMENTS).div_ceil(BLOCK * data.width);
    sharing.for_each_chunk(totals, blocks_in_part * data.width, |first, totals| {
        for (block, totals) in (first / data.width..).zip(totals.chunks_mut(data.width)) {
            fold_block(sharing.lanes(), fold, block_of(data, block), totals);
        }
        Ok(())
    })
}

/// Writes the totals of one column after another. It sets a column's blocks side by side, as if they were the
/// columns of a matrix, so that even a single column fills the lanes.
fn totals_by_column(fold: Fold, data: Matrix, totals: &mut [f64], sharing: Sharing) -> Result<(), Fault> {
    let blocks = data.rows.div_ceil(BLOCK);
    let Nested { outer, inner } = sharing.nested(data.width >= 4 * sharing.threads);
    outer.for_each_chunk(totals, blocks, |first, totals| {
        let column = data.columns(first / blocks, 1);
        let (full_totals, last_total) = totals.split_at_mut(data.rows / BLOCK);
        if !last_total.is_empty() {
            fold_block(sharing.lanes(), fold, block_of(column, blocks - 1), last_total);
        }
        let side_by_side = Matrix { rows: BLOCK, width: full_totals.len(), column_stride: BLOCK, ..column };
        inner.for_each_chunk(full_totals, MAX_STRIP, |first, totals| {
            fold_block(sharing.lanes(), fold, side_by_side.columns(first, totals.len()), totals);
            Ok(())
        })
    })
}
