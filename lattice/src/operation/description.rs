//! The one description of each operation. A pass asks here, and never knows an operand by its position.

use super::{Arrangement, Extreme, Generator, LabelOp, Op, Selection, Statistic};
use crate::scalar::Elementwise;
use crate::{Family, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Description {
    /// These are in the order in which a node holds them. Only the last may be left out.
    pub operands: &'static [Operand],
    pub shape: ShapeRule,
    pub fails: Fails,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub role: Role,
    pub access: Access,
    /// This is set where a change in the operand's last bit can become another answer.
    pub decision: Option<DecisionKind>,
}

/// What an operand is to its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// What the operation works on. An elementwise operation may have several, and treats them alike.
    Data,
    Mask,
    Key,
    Index,
    Fill,
    Count,
    Groups,
    /// How far a `shift` moves its column.
    Offset,
    Stream,
    /// The first carry of a loop.
    Seed,
    /// The most ticks of a loop, where that is not a literal.
    Times,
    Width,
    /// The first of two matrices that play different parts.
    Left,
    Right,
    /// The `at:` of a quantile.
    Fraction,
    /// A table field, a key or a value per group, whose labels are read.
    Labelled,
    /// The `at:` of a `lookup`, whose labels are looked for.
    Sought,
}

/// How an operation reads an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Each row of the work reads the same row of the operand, or its only one.
    ByRow,
    /// Any row of the work may read any row of the operand.
    Whole,
    /// The operand has one element.
    Scalar,
    /// The operand is a number that is known before any kernel runs.
    Size,
    /// Only the operand's shape matters, so it need not be computed.
    Measured,
    /// Only the operand's labels matter. Its numbers need not be computed, but it passes on its class and its
    /// need of a blessing.
    Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecisionKind {
    Comparison,
    Rounding,
    Mask,
    /// Which row holds the least or the greatest element.
    IndexChoice,
    Key,
    Index,
    Stream,
    /// An operand of `and`, `or` or `not`.
    Truth,
    /// The order that `argsort` finds.
    Ranking,
    /// The first operand of `mod`.
    Remainder,
    /// The `until:` of a loop, which is a carried edge and not an operand.
    StoppingTest,
}

/// Where the length of an operation's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeRule {
    Scalar,
    /// The common length of the operands that are read by row, where 1 is broadcast.
    Broadcast,
    /// The length of the operand with this role.
    SameAs(Role),
    /// The value of the size operand with this role.
    Size(Role),
    /// A literal, an input or a loop gives it.
    Given,
    Transposed,
    /// The same elements, in rows of the size with the role `Width`.
    Reshaped,
    /// The rows of a column, each as wide as the size with the role `Width`.
    Windows,
    /// The common rows of two operands, and the sum of their widths.
    Beside,
    /// The rows of the left operand and the width of the right one, whose other two extents are equal.
    Product,
    /// The shape of the right operand, which has as many rows as the square left one.
    Solution,
}

/// Whether some values of its operands make an operation fail the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fails {
    Never,
    OnBadValues,
    /// It fails on bad values only if the operand with this role is left out.
    Without(Role),
}

/// The kind of work that an operation does for each row, from the cheapest to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// About one addition.
    Simple,
    /// A division or a square root.
    Division,
    /// A read or a write at an index that the data gives.
    RandomAccess,
    /// A pseudo-random number, or another generated one.
    Generator,
    /// A function such as `exp`, which takes dozens of instructions.
    Elementary,
}

/// How the partial results that a reduction leaves of neighbouring rows may be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// Each needs the total of all the rows before it.
    InOrder,
    /// Merging may start at any block, and neighbouring totals can be joined later.
    Anywhere,
}

impl Operand {
    const fn new(role: Role, access: Access) -> Self {
        Self { role, access, decision: None }
    }

    const fn deciding(self, kind: DecisionKind) -> Self {
        Self { decision: Some(kind), ..self }
    }
}

const DATA: Operand = Operand::new(Role::Data, Access::ByRow);
const WHOLE_DATA: Operand = Operand::new(Role::Data, Access::Whole);
const MEASURED: Operand = Operand::new(Role::Data, Access::Measured);
const COMPARED: Operand = DATA.deciding(DecisionKind::Comparison);
const ROUNDED: Operand = DATA.deciding(DecisionKind::Rounding);
const SEARCHED: Operand = DATA.deciding(DecisionKind::IndexChoice);
const MASK: Operand = Operand::new(Role::Mask, Access::ByRow).deciding(DecisionKind::Mask);
const KEY: Operand = Operand::new(Role::Key, Access::ByRow).deciding(DecisionKind::Key);
const INDEX: Operand = Operand::new(Role::Index, Access::ByRow).deciding(DecisionKind::Index);
const STREAM: Operand = Operand::new(Role::Stream, Access::Scalar).deciding(DecisionKind::Stream);
const FILL: Operand = Operand::new(Role::Fill, Access::Scalar);
const COUNT: Operand = Operand::new(Role::Count, Access::Size);
const GROUPS: Operand = Operand::new(Role::Groups, Access::Size);
const OFFSET: Operand = Operand::new(Role::Offset, Access::Size);
const SEED: Operand = Operand::new(Role::Seed, Access::Whole);
const TIMES: Operand = Operand::new(Role::Times, Access::Size);
const WIDTH: Operand = Operand::new(Role::Width, Access::Size);
const LEFT: Operand = Operand::new(Role::Left, Access::Whole);
const RIGHT: Operand = Operand::new(Role::Right, Access::Whole);
const FRACTION: Operand = Operand::new(Role::Fraction, Access::Scalar);
const LABELLED: Operand = Operand::new(Role::Labelled, Access::Labels);
const SOUGHT: Operand = Operand::new(Role::Sought, Access::Labels);
const TRUTH: Operand = DATA.deciding(DecisionKind::Truth);
const RANKED: Operand = WHOLE_DATA.deciding(DecisionKind::Ranking);
const DIVIDEND: Operand = DATA.deciding(DecisionKind::Remainder);

impl Description {
    /// A copy of one operand, which is also what a demand or an opaque call computes.
    pub const COPY: Self = Self::new(&[DATA], ShapeRule::Broadcast);
    /// A value that is there without being computed.
    pub const GIVEN: Self = Self::new(&[], ShapeRule::Given);

    const fn new(operands: &'static [Operand], shape: ShapeRule) -> Self {
        Self { operands, shape, fails: Fails::Never, cost: Cost::Simple }
    }

    const fn failing(self, fails: Fails) -> Self {
        Self { fails, ..self }
    }

    const fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }
}

impl Op {
    #[inline]
    pub fn description(self) -> Description {
        match self {
            Self::Unknown | Self::Column(_) | Self::Parameter(_) | Self::FileSource(_) => Description::GIVEN,
            Self::Constant(_) | Self::LiteralSize(_) | Self::Tick(_) => {
                Description::new(&[], ShapeRule::Scalar)
            }
            Self::CountedSource => Generator::World.description(),
            Self::Generate(generator) => generator.description(),
            Self::Map(op) => op.description(),
            Self::Reduce { kernel, .. } => kernel.description(),
            Self::Extreme(extreme) => extreme.description(),
            Self::Gather => Description::new(&[WHOLE_DATA, INDEX, FILL], ShapeRule::Broadcast)
                .failing(Fails::Without(Role::Fill))
                .costing(Cost::RandomAccess),
            Self::Shift => Description::new(&[WHOLE_DATA, OFFSET, FILL], ShapeRule::SameAs(Role::Data)),
            Self::Len | Self::Width | Self::Groups => Description::new(&[MEASURED], ShapeRule::Scalar),
            Self::CommonLen => Description::new(&[MEASURED, MEASURED], ShapeRule::Scalar),
            Self::Labels(op) => op.description(),
            Self::Arrange(arrangement) => arrangement.description(),
            Self::Product { .. } => Description::new(&[LEFT, RIGHT], ShapeRule::Product),
            Self::Statistic(statistic, selection) => statistic.description(selection),
            Self::Sort => Description::new(&[WHOLE_DATA], ShapeRule::SameAs(Role::Data)),
            Self::ArgSort => Description::new(&[RANKED], ShapeRule::SameAs(Role::Data)),
            Self::Solve => Description::new(&[LEFT, RIGHT], ShapeRule::Solution).failing(Fails::OnBadValues),
            Self::History(_) => Description::new(&[WHOLE_DATA], ShapeRule::Given),
            Self::Demand(_) | Self::Opaque => Description::COPY,
            Self::Recurrence(_) => Description::new(&[SEED, TIMES], ShapeRule::Given),
        }
    }
}

impl Generator {
    pub fn description(self) -> Description {
        let counted = Description::new(&[COUNT], ShapeRule::Size(Role::Count));
        match self {
            Self::Range => counted,
            Self::Integers | Self::Indices | Self::World => counted.costing(Cost::Generator),
            Self::Random => Description { operands: &[COUNT, STREAM], ..counted }
                .failing(Fails::OnBadValues)
                .costing(Cost::Generator),
        }
    }
}

impl LabelOp {
    pub fn description(self) -> Description {
        match self {
            Self::Key => Description::new(&[LABELLED, LABELLED], ShapeRule::SameAs(Role::Labelled)),
            Self::Equals(_) => Description::new(&[LABELLED], ShapeRule::SameAs(Role::Labelled)),
            Self::MatchingRows { .. } => {
                Description::new(&[LABELLED, SOUGHT], ShapeRule::SameAs(Role::Sought))
            }
        }
    }
}

impl Arrangement {
    pub fn description(self) -> Description {
        match self {
            Self::Transpose => Description::new(&[WHOLE_DATA], ShapeRule::Transposed),
            Self::Reshape => Description::new(&[WHOLE_DATA, WIDTH], ShapeRule::Reshaped),
            Self::Windows => Description::new(&[WHOLE_DATA, WIDTH, FILL], ShapeRule::Windows),
            Self::Beside => Description::new(&[LEFT, RIGHT], ShapeRule::Beside),
        }
    }
}

/// The given operands, followed by those of a selection.
macro_rules! with_selection {
    ($selection:expr, $($operand:expr),+) => {
        match $selection {
            Selection { masked: false, keyed: false } => &[$($operand),+][..],
            Selection { masked: true, keyed: false } => &[$($operand),+, MASK],
            Selection { masked: false, keyed: true } => &[$($operand),+, KEY, GROUPS],
            Selection { masked: true, keyed: true } => &[$($operand),+, MASK, KEY, GROUPS],
        }
    };
}

impl Statistic {
    pub fn description(self, selection: Selection) -> Description {
        let operands = match self {
            Self::Count => with_selection!(selection, MEASURED),
            Self::RoundedMean | Self::RunningSum | Self::Extreme(Extreme::Min | Extreme::Max) => {
                with_selection!(selection, DATA)
            }
            Self::Extreme(Extreme::ArgMin | Extreme::ArgMax) => with_selection!(selection, SEARCHED),
            Self::Quantile => with_selection!(selection, DATA, FRACTION),
        };
        let shape = if self == Self::RunningSum {
            ShapeRule::Broadcast
        } else if selection.keyed {
            ShapeRule::Size(Role::Groups)
        } else {
            ShapeRule::Scalar
        };
        let can_fail = selection.keyed || self == Self::Quantile;
        Description::new(operands, shape).failing(if can_fail { Fails::OnBadValues } else { Fails::Never })
    }
}

impl Elementwise {
    pub fn description(self) -> Description {
        use Elementwise::*;
        let (operands, cost): (&[Operand], Cost) = match self {
            Negate | Abs | IsNan => (&[DATA], Cost::Simple),
            Add | Subtract | Multiply | Min | Max => (&[DATA, DATA], Cost::Simple),
            Fma => (&[DATA, DATA, DATA], Cost::Simple),
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => {
                (&[COMPARED, COMPARED], Cost::Simple)
            }
            Floor | Ceil | Trunc | Round => (&[ROUNDED], Cost::Simple),
            Choose => (&[MASK, DATA, DATA], Cost::Simple),
            Sqrt => (&[DATA], Cost::Division),
            Divide => (&[DATA, DATA], Cost::Division),
            Exp | Log | Sin | Cos | Tanh | Expm1 | Log1p | Erf => (&[DATA], Cost::Elementary),
            Pow => (&[DATA, DATA], Cost::Elementary),
            Mod => (&[DIVIDEND, DATA], Cost::Elementary),
            And | Or => (&[TRUTH, TRUTH], Cost::Simple),
            Not => (&[TRUTH], Cost::Simple),
        };
        Description::new(operands, ShapeRule::Broadcast).costing(cost)
    }
}

impl Kernel {
    pub fn merging(self) -> Merging {
        match self {
            Self::FoldStrict | Self::FoldReplay | Self::KeyedStrict | Self::KeyedReplay => Merging::InOrder,
            // Even a free scan needs the sum of all that comes before a row.
            Self::ScanStrict | Self::ScanReplay | Self::ScanFree => Merging::InOrder,
            Self::FoldFree
            | Self::FoldTree
            | Self::FoldInteger
            | Self::FoldRounded
            | Self::KeyedFree
            | Self::KeyedRounded => Merging::Anywhere,
        }
    }

    pub fn description(self) -> Description {
        match self.family() {
            Family::Fold if self == Self::FoldInteger => {
                Description::new(&[DATA], ShapeRule::Scalar).failing(Fails::OnBadValues)
            }
            Family::Fold => Description::new(&[DATA], ShapeRule::Scalar),
            Family::Scan => Description::new(&[DATA], ShapeRule::Broadcast),
            Family::Keyed => Description::new(&[DATA, KEY, GROUPS], ShapeRule::Size(Role::Groups))
                .failing(Fails::OnBadValues)
                .costing(Cost::RandomAccess),
        }
    }
}

impl Extreme {
    pub fn merging(self) -> Merging {
        match self {
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => Merging::Anywhere,
        }
    }

    pub fn description(self) -> Description {
        match self {
            Self::Min | Self::Max => Description::new(&[DATA], ShapeRule::Scalar),
            Self::ArgMin | Self::ArgMax => Description::new(&[SEARCHED], ShapeRule::Scalar),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_elementwise_operation_has_one_operand_for_each_of_its_scalar_rule() {
        for &op in Elementwise::ALL {
            let operands = op.description().operands;
            assert_eq!(operands.len(), op.arity(), "{op:?}");
            assert!(operands.iter().all(|operand| operand.access == Access::ByRow), "{op:?}");
        }
    }
}
