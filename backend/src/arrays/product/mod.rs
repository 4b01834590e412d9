//! The matrix product. Each element has the bits of `dot` of a row and a column: products are rounded, never fused,
//! and are added in the kernel's [`Order`].
//!
//! Speed comes from computing many elements at once, which changes no order. The inner dimension is cut into
//! *panels*, and its length in one of them is the panel's *depth*.
//!
//! - `plain` is the definition, and computes the smallest products.
//! - `tiles`, `rows` and `columns` each add up a panel, for the operands that suit them. `method` picks one.
//! - `registers` is the innermost loop of `tiles`.
//! - `sharing` cuts a product into parts for the threads.

mod columns;
mod method;
mod plain;
mod registers;
mod rows;
mod sharing;
mod subtrees;
#[cfg(test)]
pub(super) mod tests;
mod tiles;

use std::ops::Range;

use lanekeeper_lattice::Kernel;

pub(super) use self::sharing::add_products;
use super::{Matrix, Resources};
use crate::failure::Fault;

/// Up to this many multiplications, the plain loop is done before a fast one has set up.
const MAX_PLAIN_WORK: usize = 256;

/// The order in which the products of one element are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    /// Each block is added from +0.0, and then the blocks' totals are.
    Blocks,
    /// All are added from +0.0, left to right.
    Strict,
    /// Neighbours are added, level by level. There is no +0.0 to start from, so the sum can be -0.0.
    Tree,
}

impl Order {
    fn of(kernel: Kernel) -> Self {
        match kernel {
            Kernel::FoldFree | Kernel::FoldReplay => Self::Blocks,
            Kernel::FoldStrict => Self::Strict,
            Kernel::FoldTree => Self::Tree,
            Kernel::FoldInteger
            | Kernel::FoldRounded
            | Kernel::ScanFree
            | Kernel::ScanReplay
            | Kernel::ScanStrict
            | Kernel::KeyedFree
            | Kernel::KeyedReplay
            | Kernel::KeyedStrict
            | Kernel::KeyedRounded => unreachable!("a product has one of the kernels of `sum`"),
        }
    }
}

/// The operands of a product, or of a part of one.
#[derive(Clone, Copy)]
struct Factors<'a> {
    left: Matrix<'a>,
    right: Matrix<'a>,
    /// If the whole result is symmetric and its lower triangle will be copied from the upper one, this is the row
    /// and column where this part starts.
    symmetric_corner: Option<(usize, usize)>,
}

impl<'a> Factors<'a> {
    fn new(left: Matrix<'a>, right: Matrix<'a>) -> Self {
        Self { left, right, symmetric_corner: None }
    }

    /// Notes whether these are a matrix and its own transpose. Mirrored elements then add the same products in the
    /// same order.
    fn using_symmetry(self) -> Self {
        let Self { left, right, .. } = self;
        let is_symmetric = left.elements.as_ptr() == right.elements.as_ptr()
            && left.rows == right.width
            && left.row_stride == right.column_stride
            && left.column_stride == right.row_stride;
        Self { symmetric_corner: is_symmetric.then_some((0, 0)), ..self }
    }

    /// Whether all the elements from row `first_row` on and before column `end_column` will be copied from others.
    fn is_mirrored(self, first_row: usize, end_column: usize) -> bool {
        self.symmetric_corner.is_some_and(|(row, column)| column + end_column <= row + first_row)
    }

    fn rows(self) -> usize {
        self.left.rows
    }

    fn width(self) -> usize {
        self.right.width
    }

    fn depth(self) -> usize {
        self.left.width
    }

    /// Counts the elements of the result.
    fn elements(self) -> usize {
        self.rows() * self.width()
    }

    /// Counts the multiplications.
    fn work(self) -> usize {
        self.elements().saturating_mul(self.depth())
    }

    /// Returns the factors of some rows and columns of the result.
    fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            symmetric_corner: self
                .symmetric_corner
                .map(|(row, column)| (row + rows.start, column + columns.start)),
            left: self.left.row_range(rows.start, rows.len()),
            right: self.right.columns(columns.start, columns.len()),
        }
    }

    /// Returns a range of the inner dimension.
    fn panel(self, inner: Range<usize>) -> Self {
        Self {
            left: self.left.columns(inner.start, inner.len()),
            right: self.right.row_range(inner.start, inner.len()),
            ..self
        }
    }

    /// Returns the factors of the transposed result.
    fn transposed(self) -> Self {
        Self::new(transpose(self.right), transpose(self.left))
    }
}

fn transpose(matrix: Matrix) -> Matrix {
    Matrix {
        elements: matrix.elements,
        rows: matrix.width,
        width: matrix.rows,
        row_stride: matrix.column_stride,
        column_stride: matrix.row_stride,
    }
}

/// Cuts `0..length` into ranges of `size`. The last may be short.
fn ranges(length: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length.div_ceil(size)).map(move |index| nth_range(length, size, index))
}

fn nth_range(length: usize, size: usize, index: usize) -> Range<usize> {
    index * size..length.min((index + 1) * size)
}

/// Writes `left @ right` to `out`, row by row.
pub(super) fn multiply(
    kernel: Kernel,
    left: Matrix,
    right: Matrix,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let order = Order::of(kernel);
    let factors = Factors::new(left, right);
    if factors.work() <= MAX_PLAIN_WORK {
        plain::multiply(order, factors, out);
    } else if factors.rows() == 1 {
        // A row is stored as its transpose is, so the loops for a matrix times a column serve here too.
        sharing::multiply(order, factors.transposed(), out, resources);
    } else {
        sharing::multiply(order, factors, out, resources);
    }
    Ok(())
}
