//! What a node of the value graph does.

mod description;

pub use self::description::{Access, Cost, DecisionKind, Description, Fails, Operand, Role, ShapeRule};
use crate::scalar::Elementwise;
use crate::{Class, Kernel, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unknown,
    /// With its bits.
    Constant(u64),
    /// A literal `count:`, `groups:` or `by:`. It is part of its reader, and so never shared with a value.
    LiteralSize(u64),
    Column(u32),
    /// A parameter of the root, or a field of one, by its slot.
    Parameter(u32),
    /// Its operand is the count.
    CountedSource,
    FileSource(u32),
    Generate(Generator),
    Map(Elementwise),
    /// `healable` is false where `order:` or the builtin fixes the kernel, or nothing is stronger.
    Reduce {
        kernel: Kernel,
        healable: bool,
    },
    Extreme(Extreme),
    Gather,
    Shift,
    Len,
    Groups,
    Demand(Demand),
    Opaque,
    /// Its operand is the seed. It stands for the carry inside its loop, and for the last carry after it.
    Recurrence(u32),
    Tick(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub class: Class,
    /// Else it comes from a parameter's or a result's class.
    pub on_binding: bool,
    /// For a field of a record, the first of that qualifier's demands. They stand side by side.
    pub record: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generator {
    Range,
    Integers,
    Indices,
    Random,
    /// What `source(count:)` gives.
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
    /// `None` for the unknown value.
    pub fn own_class(self) -> Option<Class> {
        match self {
            Self::Unknown => None,
            Self::Reduce { kernel, .. } => Some(kernel.class()),
            _ => Some(Class::Exact),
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
    pub fn reads_operands(self) -> bool {
        !matches!(self, Self::Len | Self::Groups)
    }
}
