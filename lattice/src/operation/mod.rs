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
    Groups,
    /// A written class. It passes its operand through, and fails the check if that is too weak.
    Demand(Demand),
    /// The result of a call of an `ungrounded` function. It passes its operand through, and needs a blessing.
    Opaque,
    /// A carry of the loop with this index. After the loop, it stands for the last carry.
    Recurrence(u32),
    /// The tick of the loop with this index.
    Tick(u32),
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
        match self {
            Self::Unknown => None,
            Self::Reduce { kernel, .. } => Some(kernel.class()),
            Self::Constant(_)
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
            | Self::Groups
            | Self::Demand(_)
            | Self::Opaque
            | Self::Recurrence(_)
            | Self::Tick(_) => Some(Class::Exact),
        }
    }

    pub fn demand(self) -> Option<Demand> {
        if let Self::Demand(demand) = self { Some(demand) } else { None }
    }

    pub fn kernel(self) -> Option<Kernel> {
        if let Self::Reduce { kernel, .. } = self { Some(kernel) } else { None }
    }

    pub fn is_source(self) -> bool {
        matches!(self, Self::CountedSource | Self::FileSource(_))
    }

    /// Whether the value depends on the elements of its operands, and not only on their lengths.
    ///
    /// An operation measures either all of its operands or none.
    #[inline]
    pub fn reads_operands(self) -> bool {
        self.description().operands.first().is_none_or(|operand| operand.access != Access::Measured)
    }
}
