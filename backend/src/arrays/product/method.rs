//! Picks the loop that suits a product's operands, and runs it panel by panel on one thread.

use super::subtrees::{LEAVES, PanelTree};
use super::{Factors, Order, Resources, columns, ranges, registers, rows, tiles};
use crate::kernels::BLOCK;
use crate::kernels::simd::LINE;

/// The depth of a panel of a matrix times a column. This much of the column stays in the first-level cache.
const COLUMN_DEPTH: usize = 2048;

/// The module whose loop computes a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Tiles,
    Rows,
    Columns,
}

/// The size of a rectangle of the result.
#[derive(Clone, Copy, Debug)]
pub(super) struct PartSize {
    pub(super) rows: usize,
    pub(super) width: usize,
}

impl Method {
    pub(super) fn of(factors: Factors) -> Self {
        let Factors { left, right, .. } = factors;
        if right.width > 1 || right.row_stride != 1 {
            Self::Tiles
        } else if left.row_stride == 1 && left.rows >= LINE {
            Self::Columns
        } else if left.column_stride == 1 {
            Self::Rows
        } else if left.row_stride == 1 {
            Self::Columns
        } else {
            Self::Tiles
        }
    }

    /// A part wastes no work if its sides are multiples of these.
    pub(super) fn smallest_part(self) -> PartSize {
        match self {
            Self::Tiles => PartSize { rows: tiles::MAX_TILE_ROWS, width: tiles::MAX_TILE_WIDTH },
            Self::Rows => PartSize { rows: rows::ROWS_AT_ONCE, width: 1 },
            Self::Columns => PartSize { rows: LINE, width: 1 },
        }
    }

    /// This bounds the memory that a thread needs.
    pub(super) fn largest_part(self) -> PartSize {
        match self {
            Self::Tiles => PartSize { rows: 32 * tiles::MAX_TILE_ROWS, width: tiles::MAX_WIDTH },
            Self::Rows | Self::Columns => PartSize { rows: columns::MAX_ROWS, width: 1 },
        }
    }

    /// Fewer multiplications than this take less time than waking a thread for them.
    pub(super) fn min_work_per_thread(self) -> usize {
        match self {
            Self::Tiles => 1 << 20,
            Self::Rows | Self::Columns => 1 << 17,
        }
    }

    fn panel_depth(self, order: Order) -> usize {
        match self {
            Self::Tiles => registers::MAX_DEPTH,
            Self::Columns if order == Order::Tree => LEAVES,
            Self::Rows | Self::Columns => COLUMN_DEPTH,
        }
    }
}

/// Computes parts of one product on one thread, and keeps its scratch memory between them.
pub(super) struct Multiplier<'a> {
    method: Method,
    order: Order,
    resources: Resources<'a>,
    scratch: Vec<f64>,
    tree: PanelTree,
}

impl<'a> Multiplier<'a> {
    pub(super) fn new(method: Method, order: Order, resources: Resources<'a>) -> Self {
        Self { method, order, resources, scratch: Vec::new(), tree: PanelTree::default() }
    }

    /// Writes the product of a part that is no larger than [`Method::largest_part`], row by row.
    pub(super) fn multiply(&mut self, part: Factors, sums: &mut [f64]) {
        let lanes = self.resources.lanes;
        let panel_depth = self.method.panel_depth(self.order);
        let joins_trees = self.order == Order::Tree && part.depth() > panel_depth;
        sums.fill(0.0);
        for inner in ranges(part.depth(), panel_depth) {
            if self.resources.control.is_stopped() {
                break;
            }
            self.add_panel(part.panel(inner), sums);
            if joins_trees {
                self.tree.push(lanes, sums);
            }
        }
        if joins_trees {
            self.tree.finish(lanes, sums);
        }
    }

    /// Writes the product of each block of the inner dimension, one after the other.
    pub(super) fn multiply_each_block(&mut self, part: Factors, totals: &mut [f64]) {
        let depth = part.depth();
        if self.method == Method::Rows && part.rows() == 1 {
            rows::block_totals(&part.left.elements[..depth], &part.right.elements[..depth], totals);
            return;
        }
        // A block's total is never -0.0, so adding it to +0.0 leaves its bits.
        for (block, sums) in ranges(depth, BLOCK).zip(totals.chunks_exact_mut(part.elements())) {
            self.multiply(part.panel(block), sums);
        }
    }

    /// Continues the sums with a panel's products. For a tree, it replaces them with the panel's own.
    fn add_panel(&mut self, panel: Factors, sums: &mut [f64]) {
        let lanes = self.resources.lanes;
        match self.method {
            Method::Tiles => {
                tiles::add_panel(lanes, self.order, panel, sums, panel.width(), &mut self.scratch)
            }
            Method::Rows => rows::add_panel(self.order, panel, sums),
            Method::Columns => columns::add_panel(lanes, self.order, panel, sums, &mut self.scratch),
        }
    }
}
