//! Calls of the builtins that work on each column of a matrix, with their `where:`, `key:` and `axis:`.

use crate::operation::Extreme;
use crate::{Family, Kernel};

/// What a builtin does to each column of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columnwise {
    Sum,
    RoundedSum,
    IntegerSum,
    Dot,
    Mean,
    RoundedMean,
    Variance,
    Scan,
    /// It has no data. Its one unlabelled argument is the mask.
    Count,
    Extreme(Extreme),
    Quantile,
    Median,
    Sort,
    ArgSort,
    Gather,
    Shift,
}

impl Columnwise {
    /// The family of its reductions, if `order:`, the ambient class and healing pick their kernel.
    pub fn family(self, keyed: bool) -> Option<Family> {
        use Columnwise::*;
        match self {
            Sum | Dot | Mean | Variance => Some(if keyed { Family::Keyed } else { Family::Fold }),
            Scan => (!keyed).then_some(Family::Scan),
            RoundedSum | IntegerSum | RoundedMean | Count | Extreme(_) | Quantile | Median | Sort
            | ArgSort | Gather | Shift => None,
        }
    }

    /// Its kernel, if it has one that nothing can change.
    pub fn fixed_kernel(self, keyed: bool) -> Option<Kernel> {
        use Columnwise::*;
        match self {
            RoundedSum | RoundedMean => Some(if keyed { Kernel::KeyedRounded } else { Kernel::FoldRounded }),
            IntegerSum => Some(Kernel::FoldInteger),
            Scan => keyed.then_some(Kernel::ScanStrict),
            Sum | Dot | Mean | Variance | Count | Extreme(_) | Quantile | Median | Sort | ArgSort
            | Gather | Shift => None,
        }
    }
}

/// One call. Its operands are on the stack in the order of these fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnwiseCall {
    pub function: Columnwise,
    /// How many operands hold the columns to work on: two for `dot`, none for `count`, and otherwise one.
    pub data: u8,
    /// How many operands follow those and hold for every column alike, such as `at:`, `ddof:` and `fill:`.
    pub settings: u8,
    pub masked: bool,
    pub grouping: Grouping,
    /// Whether the call has `axis: 1`.
    pub along_rows: bool,
    /// The kernel that `order:` or the builtin itself fixes.
    pub written: Option<Kernel>,
}

/// Which of `key:` and `groups:` a call has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    None,
    /// The key's labels give the number of groups.
    Key,
    KeyAndGroups,
}

impl ColumnwiseCall {
    /// Whether the language defines the call by a formula that a reader can follow node by node, as it does
    /// `mean(x)` and `dot(a, b)`. Any other call is one step of a chain, however many nodes it builds.
    pub fn is_plain_formula(self) -> bool {
        matches!(self.function, Columnwise::Mean | Columnwise::Dot)
            && !self.masked
            && !self.along_rows
            && self.grouping == Grouping::None
    }
}
