//! Why a value has no length, and the words for it.

use std::fmt;

use lanekeeper_base::number::show;
use lanekeeper_lattice::columnwise::{ColumnwiseCall, Grouping};
use lanekeeper_lattice::graph::Site;

use super::{Length, Shape};

/// A value that has no length, and so cannot be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct LengthFault {
    pub site: Site,
    pub kind: LengthFaultKind,
}

/// A `label` is that of the argument at fault, such as `count`. Its value is stored as `bits`, so that NaN
/// equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LengthFaultKind {
    #[error("Columns of {left} and {right} elements meet here. Lengths must be equal, unless one is 1.")]
    Mismatch { left: u64, right: u64 },
    #[error("`{label}:` must be a scalar, but has {length} elements.")]
    NotScalar { label: &'static str, length: u64 },
    #[error(
        "`{label}:` must be known before the run starts: a scalar made of literals, scalar arguments, `len`, \
         `width` and `groups`."
    )]
    NotASize { label: &'static str },
    #[error("`{label}:` must be a whole number, but is {}.", show_bits(*.bits))]
    NotWhole { label: &'static str, bits: u64 },
    #[error("`{label}:` is {}, but a column has at least one element.", show_bits(*.bits))]
    CountTooSmall { label: &'static str, bits: u64 },
    #[error("`width:` is {}, but a row has at least one element.", show_bits(*.bits))]
    WidthTooSmall { bits: u64 },
    #[error("`{label}:` is {}, more elements than any memory holds.", show_bits(*.bits))]
    CountTooLarge { label: &'static str, bits: u64 },
    #[error(
        "Shapes of {left} and {right} meet here. The rows must be equal unless one is 1, and so must the widths."
    )]
    ShapeMismatch { left: KnownShape, right: KnownShape },
    #[error("This multiplies {left} by {right}. The width on the left must equal the rows on the right.")]
    ProductMismatch { left: KnownShape, right: KnownShape },
    #[error("`solve` needs a square matrix and a right side with as many rows, but has {left} and {right}.")]
    SolveMismatch { left: KnownShape, right: KnownShape },
    #[error(
        "Shapes of {left} and {right} cannot stand side by side. The rows must be equal, unless one is 1."
    )]
    BesideMismatch { left: KnownShape, right: KnownShape },
    #[error("`{label}:` must be a column, but is a matrix of {shape}.")]
    NotAColumn { label: &'static str, shape: KnownShape },
    #[error("`windows` takes a column, but this is a matrix of {shape}.")]
    WindowsOfMatrix { shape: KnownShape },
    #[error("`width:` is {width}, which does not divide the {elements} elements.")]
    WidthDoesNotDivide { width: u64, elements: u64 },
    #[error("A matrix of {shape} has more elements than any memory holds.")]
    TooManyElements { shape: KnownShape },
    #[error("The fields of the record in an `accumulate` must have equal rows, but have {left} and {right}.")]
    FieldsDiffer { left: u64, right: u64 },
    #[error("The carry of an `accumulate` must have one row, but is {shape}.")]
    CarryHasRows { shape: KnownShape },
    #[error("This loop would run {} ticks, but a loop runs from 1 to 2147483647.", show_bits(*.bits))]
    BadTimes { bits: u64 },
    #[error("This loop's carry is {first} after tick 0 but {second} after tick 1. It must keep one shape.")]
    CarryChangesShape { first: KnownShape, second: KnownShape },
    #[error(
        "The `key:` of a `lookup` must have the rows of its first operand, but has {key} where that has {data}."
    )]
    LookupRowsDiffer { data: u64, key: u64 },
    #[error(
        "`groups` needs a key: the result of `key`, a source that is read with `as: key`, or an argument of texts."
    )]
    GroupsWithoutKeys,
    #[error("This call needs `groups:`, since its `key:` is neither a table field nor a key.")]
    GroupsLeftOut,
    #[error(
        "This loop's carry has length {first} after tick 0 but {second} after tick 1. It must keep one length."
    )]
    CarryChangesLength { first: u64, second: u64 },
    #[error(
        "Too many nested loops change the length of their carry. Start each from a column of the final length."
    )]
    TooManyChangingLoops,
    #[error("This code is broken.")]
    BrokenCode,
    #[error("This input is not open.")]
    InputNotOpen,
}

/// What is known of a shape, for a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownShape {
    pub rows: Option<u64>,
    pub width: Option<u64>,
}

impl KnownShape {
    fn one_row(width: u64) -> Self {
        Self { rows: Some(1), width: Some(width) }
    }

    fn transposed(self) -> Self {
        Self { rows: self.width, width: self.rows }
    }
}

impl From<Shape> for KnownShape {
    fn from(shape: Shape) -> Self {
        Self { rows: shape.rows.known(), width: shape.width.known() }
    }
}

/// Shows the rows and then the width, as in `3 × 2`, with `?` for what only the inputs give.
impl fmt::Display for KnownShape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |extent: Option<u64>| extent.map_or_else(|| "?".to_owned(), |extent| extent.to_string());
        write!(formatter, "{} × {}", shown(self.rows), shown(self.width))
    }
}

impl LengthFaultKind {
    /// The fault of two shapes that cannot be broadcast together.
    pub(super) fn mismatch(left: Shape, right: Shape) -> Self {
        match column_lengths(left, right) {
            Some([left, right]) => Self::Mismatch { left, right },
            None => Self::ShapeMismatch { left: left.into(), right: right.into() },
        }
    }

    /// The fault of a carry that has these shapes after ticks 0 and 1.
    pub(super) fn changing_carry(first: Shape, second: Shape) -> Self {
        match column_lengths(first, second) {
            Some([first, second]) => Self::CarryChangesLength { first, second },
            None => Self::CarryChangesShape { first: first.into(), second: second.into() },
        }
    }

    /// Restates a fault inside the expansion of `call` in terms of what the user wrote, who sees neither the
    /// transposes of `axis: 1` nor the `groups` that stands in for a missing `groups:`.
    pub(super) fn as_written(self, call: ColumnwiseCall) -> Self {
        if call.along_rows {
            if let Self::Mismatch { left, right } = self {
                return Self::ShapeMismatch {
                    left: KnownShape::one_row(left),
                    right: KnownShape::one_row(right),
                };
            }
            if let Self::ShapeMismatch { left, right } = self {
                return Self::ShapeMismatch { left: left.transposed(), right: right.transposed() };
            }
        }
        if self == Self::GroupsWithoutKeys && call.grouping == Grouping::Key {
            return Self::GroupsLeftOut;
        }
        self
    }

    /// Whether the lengths are sure to be wrong. The other kinds only say that they could not be worked out.
    pub(super) fn is_certain(self) -> bool {
        !matches!(self, Self::TooManyChangingLoops | Self::BrokenCode | Self::InputNotOpen)
    }
}

/// The lengths of two shapes, if both are known columns.
fn column_lengths(left: Shape, right: Shape) -> Option<[u64; 2]> {
    let length = |shape: Shape| shape.rows.known().filter(|_| shape.width == Length::SCALAR);
    Some([length(left)?, length(right)?])
}

fn show_bits(bits: u64) -> String {
    show(f64::from_bits(bits))
}
