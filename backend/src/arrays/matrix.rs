//! Borrowed elements, seen as a matrix.

use lanekeeper_plan::program::{MatrixView, StorageOrder};

use super::extent;

/// The element in row `r` and column `c` is `elements[r * row_stride + c * column_stride]`. A stride of 0 repeats.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<'a> {
    pub(crate) elements: &'a [f64],
    pub(crate) rows: usize,
    pub(crate) width: usize,
    pub(crate) row_stride: usize,
    pub(crate) column_stride: usize,
}

impl<'a> Matrix<'a> {
    pub(crate) fn new(elements: &'a [f64], view: MatrixView) -> Self {
        let rows = extent(view.shape.rows);
        let width = extent(view.shape.width);
        let (row_stride, column_stride) = match view.order {
            StorageOrder::RowMajor => (width, 1),
            StorageOrder::ColumnMajor => (1, rows),
            StorageOrder::Overlapping => (1, 1),
        };
        Self { elements, rows, width, row_stride, column_stride }
    }

    /// Repeats a single row or column up to this shape. Any other extent must be equal to it already.
    pub(crate) fn broadcast(self, rows: usize, width: usize) -> Self {
        Self {
            elements: self.elements,
            rows,
            width,
            row_stride: if self.rows == rows { self.row_stride } else { 0 },
            column_stride: if self.width == width { self.column_stride } else { 0 },
        }
    }

    /// Returns `count` of the columns, from `first` on.
    #[inline]
    pub(super) fn columns(self, first: usize, count: usize) -> Self {
        Self { elements: &self.elements[first * self.column_stride..], width: count, ..self }
    }

    /// Returns `count` of the rows, from `first` on.
    #[inline]
    pub(super) fn row_range(self, first: usize, count: usize) -> Self {
        Self { elements: &self.elements[first * self.row_stride..], rows: count, ..self }
    }

    #[inline(always)]
    pub(crate) fn at(&self, row: usize, column: usize) -> f64 {
        self.elements[row * self.row_stride + column * self.column_stride]
    }
}
