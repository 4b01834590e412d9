//! What a node of the value graph does.

mod description;

pub use self::description::{
    Access, Cost, DecisionKind, Description, Fails, Merging, Operand, Role, ShapeRule,
};
use crate::scalar::Elementwise;
use crate::{Class, Kernel, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The value of broken code. It has no class, and causes no further errors.
    Unknown,
    /// A number, stored as its bits so that NaN equals itself.
    Constant(u64),
    /// A literal `count:`, `groups:` or `by:`. It is part of its reader, and so never shared with a value.
    LiteralSize(u64),
    /// A column literal, by its index in [`Graph::columns`](crate::graph::Graph::columns).
    Column(u32),
    /// A parameter of the root, or a field of one, by its slot.
    Parameter(u32),
    /// A `source(count:)`, which stands in for outside data.
    CountedSource,
    /// A `source(file:)`, by its index in [`Graph::files`](crate::graph::Graph::files).
    FileSource(u32),
    Generate(Generator),
    Map(Elementwise),
    Reduce {
        kernel: Kernel,
        /// This is false where `order:` or the builtin fixes the kernel, or no kernel is stronger.
        healable: bool,
    },
    Extreme(Extreme),
    Gather,
    Shift,
    Len,
    /// The rows that two fields of the record in an `accumulate` both have. They must be equal.
    CommonLen,
    Width,
    Groups,
    /// An operation on the labels of table fields and keys.
    Labels(LabelOp),
    Arrange(Arrangement),
    /// A matrix product. Each element of it is a `dot` with this kernel, and it heals as a `sum` does.
    Product {
        kernel: Kernel,
        healable: bool,
    },
    /// A statistic of each column, over the rows that the selection picks.
    Statistic(Statistic, Selection),
    Sort,
    ArgSort,
    Solve,
    /// A written class. It passes its operand through, and fails the check if that is too weak.
    Demand(Demand),
    /// The result of a call of an `ungrounded` function. It passes its operand through, and needs a blessing.
    Opaque,
    /// A carry of the loop with this index. After the loop, it stands for the last carry.
    Recurrence(u32),
    /// The tick of the loop with this index.
    Tick(u32),
    /// The result of an `accumulate`: row *i* is the carry after step *i*. Its operand is that recurrence, of
    /// the loop with this index.
    History(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub class: Class,
    /// Whether the class is written on a binding, and not on a parameter or a result.
    pub on_binding: bool,
    /// A class on a record makes one demand for each field, side by side. This names the first of them.
    pub record: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generator {
    Range,
    Integers,
    Indices,
    Random,
    /// The generator behind `source(count:)`, which `--world` seeds.
    World,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Min,
    Max,
    ArgMin,
    ArgMax,
}

/// What is worked out from labels. Labels come from the inputs alone, so a job computes these as it opens, and
/// every target takes each of them as one more input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LabelOp {
    /// The key of one or two table fields or keys. A call with more is a chain of these.
    Key,
    /// Whether a row's label is the text with this index in [`Graph::texts`](crate::graph::Graph::texts).
    Equals(u32),
    /// The index at which a `lookup` gathers: for each row of `at:`, the row of the first operand that has its
    /// label. A label that is lacking gives -1 if the lookup has a `fill:`, and otherwise fails the run.
    MatchingRows {
        /// The lookup has no `key:`, so the first operand is its data, which must be per group.
        by_groups: bool,
        has_fill: bool,
    },
}

/// A way to place the same elements in other rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arrangement {
    Transpose,
    Reshape,
    Windows,
    /// Two values side by side. A call with more is a chain of these.
    Beside,
}

/// What is worked out for each column, where that is not a sum with a choice of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    /// How many rows take part. The data is only measured, for its rows.
    Count,
    /// The true mean, rounded once.
    RoundedMean,
    Extreme(Extreme),
    Quantile,
    /// For each row, the running sum of its own group. It always has a key, and never a mask.
    RunningSum,
}

/// Which of `where:` and `key:` a statistic has. A key comes with its number of groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    pub masked: bool,
    pub keyed: bool,
}

impl Statistic {
    /// The kernel that reports list for it, if it adds anything.
    pub fn kernel(self, selection: Selection) -> Option<Kernel> {
        match self {
            Self::RoundedMean if selection.keyed => Some(Kernel::KeyedRounded),
            Self::RoundedMean => Some(Kernel::FoldRounded),
            Self::RunningSum => Some(Kernel::ScanStrict),
            Self::Count | Self::Extreme(_) | Self::Quantile => None,
        }
    }
}

impl Generator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Integers => "integers",
            Self::Indices => "indices",
            Self::Random => "random",
            Self::World => "source",
        }
    }
}

impl Extreme {
    pub fn name(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }
}

impl Op {
    /// The class that the operation has if all its operands are `exact`. The unknown value has none.
    #[inline]
    pub fn own_class(self) -> Option<Class> {
        (self != Self::Unknown).then(|| self.kernel().map_or(Class::Exact, Kernel::class))
    }

    pub fn demand(self) -> Option<Demand> {
        if let Self::Demand(demand) = self { Some(demand) } else { None }
    }

    #[inline]
    pub fn kernel(self) -> Option<Kernel> {
        match self {
            Self::Reduce { kernel, .. } | Self::Product { kernel, .. } => Some(kernel),
            Self::Statistic(statistic, selection) => statistic.kernel(selection),
            Self::Unknown
            | Self::Constant(_)
            | Self::LiteralSize(_)
            | Self::Column(_)
            | Self::Parameter(_)
            | Self::CountedSource
            | Self::FileSource(_)
            | Self::Generate(_)
            | Self::Map(_)
            | Self::Extreme(_)
            | Self::Gather
            | Self::Shift
            | Self::Len
            | Self::CommonLen
            | Self::Width
            | Self::Groups
            | Self::Labels(_)
            | Self::Arrange(_)
            | Self::Sort
            | Self::ArgSort
            | Self::Solve
            | Self::Demand(_)
            | Self::Opaque
            | Self::Recurrence(_)
            | Self::Tick(_)
            | Self::History(_) => None,
        }
    }

    pub fn is_source(self) -> bool {
        matches!(self, Self::CountedSource | Self::FileSource(_))
    }

    /// Whether this is a reduction whose kernel a demand may raise.
    #[inline]
    pub fn is_healable(self) -> bool {
        matches!(self, Self::Reduce { healable: true, .. } | Self::Product { healable: true, .. })
    }
}
