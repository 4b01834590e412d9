//! Matrices in a program.
//!
//! Every value of a program is flat: its length is its rows times its width. So an elementwise operation on
//! matrices of one shape is an ordinary step of a pass, and a transpose or a reshape makes no value at all.
//! Only the two kinds of operation here know of shapes, and each says how it sees its operands.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Arrangement, Description, Op, Role, Selection, Statistic};

use super::Length;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub rows: Length,
    pub width: Length,
}

impl Shape {
    pub const SCALAR: Self = Self::column(Length::SCALAR);

    pub const fn column(rows: Length) -> Self {
        Self { rows, width: Length::SCALAR }
    }

    pub(super) fn transposed(self) -> Self {
        Self { rows: self.width, width: self.rows }
    }
}

/// Where the element in row `r` and column `c` lies among a flat value's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StorageOrder {
    /// It lies at `r * width + c`. Inputs, outputs, carries and the results of array operations have this order.
    RowMajor,
    /// It lies at `c * rows + r`, as in the transpose of a row-major value.
    ColumnMajor,
    /// It lies at `r + c`, in a column that has been padded for `windows`.
    Overlapping,
}

/// A flat value, seen as a matrix. A reader with more rows or a greater width repeats an extent of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixView {
    pub shape: Shape,
    pub order: StorageOrder,
}

impl MatrixView {
    pub(super) fn row_major(shape: Shape) -> Self {
        Self { shape, order: StorageOrder::RowMajor }
    }

    pub(super) fn transposed(self) -> Self {
        let order = match self.order {
            StorageOrder::RowMajor => StorageOrder::ColumnMajor,
            StorageOrder::ColumnMajor => StorageOrder::RowMajor,
            StorageOrder::Overlapping => StorageOrder::Overlapping,
        };
        Self { shape: self.shape.transposed(), order }.normalised()
    }

    /// The elements of a single row or column lie in the same places in every order, so they get one view.
    pub(super) fn normalised(self) -> Self {
        let is_line = self.shape.rows == Length::SCALAR || self.shape.width == Length::SCALAR;
        if is_line { Self::row_major(self.shape) } else { self }
    }
}

/// A step of a pass that gives the elements of its operand row by row, as a matrix of the shape `to`. This is
/// how a transpose, a window or a broadcast row joins a fused loop. Like a `gather`, it reads its operand whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reindexing {
    pub from: MatrixView,
    pub to: Shape,
}

/// Work that reads its operands whole, writes its result whole, and so is a task of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayKind {
    Product(Kernel),
    /// A fold, a scan or a keyed sum of each column. A value that is known to have one column is reduced in a pass.
    Reduce(Kernel),
    Statistic(Statistic, Selection),
    Sort,
    ArgSort,
    Solve,
    Beside,
    /// Whole rows of a matrix, picked by a column of indices.
    Gather,
}

/// The shapes of one array operation. They agree with each other once the program's formulas and conditions hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShapes {
    /// How each of the value's operands is seen, in the same order.
    pub operands: Vec<(Role, MatrixView)>,
    /// For a reduction or a statistic, the shape that the data and the mask are broadcast to. The key is
    /// broadcast to its rows. For the other kinds, it is the result's shape.
    pub domain: Shape,
    /// A keyed result has one row for each group, except for a running sum.
    pub result: Shape,
    /// The number of groups, if there is a key.
    pub groups: Option<Length>,
}

impl ArrayKind {
    /// The description of the graph's operation that this one computes.
    pub fn description(self) -> Description {
        match self {
            Self::Product(kernel) => Op::Product { kernel, healable: false }.description(),
            Self::Reduce(kernel) => kernel.description(),
            Self::Statistic(statistic, selection) => statistic.description(selection),
            Self::Sort => Op::Sort.description(),
            Self::ArgSort => Op::ArgSort.description(),
            Self::Solve => Op::Solve.description(),
            Self::Beside => Arrangement::Beside.description(),
            Self::Gather => Op::Gather.description(),
        }
    }

    pub fn kernel(self) -> Option<Kernel> {
        match self {
            Self::Product(kernel) | Self::Reduce(kernel) => Some(kernel),
            Self::Statistic(statistic, selection) => statistic.kernel(selection),
            Self::Sort | Self::ArgSort | Self::Solve | Self::Beside | Self::Gather => None,
        }
    }
}
