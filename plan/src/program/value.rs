//! The values of a program, and the operations that compute them.

use lanekeeper_lattice::operation::{Access, Description, Extreme, Fails, Generator, Op, Operand, Role};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Kernel, NodeId, Operands};

use super::{ArrayKind, Input, Length, LoopId, Size, SizeId, ValueId};

/// What computes a value. [`Operation::description`] says what its operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A number, stored as its bits so that NaN equals itself.
    Constant(u64),
    /// A column literal, as an index into the program's `columns`.
    Column(u32),
    Input(Input),
    /// The result of `len` or `groups`, where it is not a constant.
    Size(SizeId),
    /// A generated column. Its `count:` is the value's length.
    Generate(Generator),
    /// An elementwise operation. Operands of length 1 are broadcast.
    Map(Elementwise),
    /// Its operand again. Only the plan makes these, to give a carry a column of its own.
    Copy,
    /// A fold, a scan or a keyed sum. The `groups:` of a keyed sum is the value's length.
    Reduce(Kernel),
    Extreme(Extreme),
    Gather,
    /// A `shift` by this many rows.
    Shift(Size),
    /// Its operand in another order, by this entry of the program's `reindexings`.
    Reindex(u32),
    /// A task of its own, with this entry of the program's `array_shapes`.
    Array(ArrayKind, u32),
    /// What a tick starts from, for the carry with this index.
    Carry(LoopId, u32),
    Tick(LoopId),
    /// Runs the loop. It has no elements of its own.
    Loop(LoopId),
    /// The carry with this index after the loop, whose value is the operand.
    Last(LoopId, u32),
    /// The `next` of the carry with this index in each tick, one after another, for an `accumulate`. The loop's
    /// value is the operand, and the loop writes it as it runs. If the loop starts at tick 1, its seed is what
    /// tick 0 gave, and comes first.
    History(LoopId, u32),
    /// Stands for a value that has no length, while the program is being built. No finished program holds one.
    Fault(u32),
}

/// The description of a value that needs all of its one operand before it can start.
const READS_WHOLE: Description = Description {
    operands: &[Operand { role: Role::Data, access: Access::Whole, decision: None }],
    ..Description::GIVEN
};

impl Operation {
    /// The description of the graph's operation that this one computes.
    #[inline]
    pub fn description(self) -> Description {
        match self {
            Self::Generate(generator) => generator.description(),
            Self::Map(op) => op.description(),
            Self::Reduce(kernel) => kernel.description(),
            Self::Extreme(extreme) => extreme.description(),
            Self::Gather => Op::Gather.description(),
            Self::Shift(_) => Op::Shift.description(),
            Self::Copy => Description::COPY,
            Self::Reindex(_) | Self::Last(..) | Self::History(..) => READS_WHOLE,
            Self::Array(kind, _) => kind.description(),
            Self::Constant(_)
            | Self::Column(_)
            | Self::Input(_)
            | Self::Size(_)
            | Self::Carry(..)
            | Self::Tick(_)
            | Self::Loop(_)
            | Self::Fault(_) => Description::GIVEN,
        }
    }

    /// The operands that a value of this operation holds, in order.
    #[inline]
    pub(super) fn held_operands(self) -> impl Iterator<Item = Operand> {
        self.description().operands.iter().copied().filter(|&operand| is_held(operand))
    }

    pub(crate) fn kernel(self) -> Option<Kernel> {
        if let Self::Reduce(kernel) = self {
            Some(kernel)
        } else if let Self::Array(kind, _) = self {
            kind.kernel()
        } else {
            None
        }
    }

    /// The loop that this operation runs, if it runs one.
    pub(crate) fn loop_run(self) -> Option<LoopId> {
        if let Self::Loop(id) = self { Some(id) } else { None }
    }

    /// Whether its elements are there before the run starts.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Input(_) | Self::Column(_))
    }
}

/// Whether a value holds this operand of its node. One that only gives a size has become part of the
/// operation or of its length.
#[inline]
pub(super) fn is_held(operand: Operand) -> bool {
    match operand.access {
        Access::ByRow | Access::Whole | Access::Scalar => true,
        Access::Size | Access::Measured | Access::Labels => false,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub operation: Operation,
    pub operands: Operands<ValueId>,
    pub length: Length,
    /// The loop that computes it once a tick, or `None` if it is computed once.
    pub scope: Option<LoopId>,
    /// The node that it comes from, for its class and its position.
    pub node: NodeId,
}

impl Value {
    /// Each operand that the value computes with, and what it is to the operation. Sizes are not among them,
    /// since they have become part of the operation or of its length.
    #[inline]
    pub fn described_operands(&self) -> impl Iterator<Item = (Operand, ValueId)> {
        self.operation.held_operands().zip(self.operands.iter().copied())
    }

    /// The first operand with this role, if the call has one.
    #[inline]
    pub fn optional_operand(&self, role: Role) -> Option<ValueId> {
        self.described_operands().find(|(operand, _)| operand.role == role).map(|(_, value)| value)
    }

    /// The first operand with this role, which the operation must require.
    #[inline]
    pub fn operand(&self, role: Role) -> ValueId {
        self.optional_operand(role).expect("the operation requires this operand")
    }

    /// Whether some operands would make it fail the run, as a bad index, key, stream or term does.
    pub fn can_fail(&self) -> bool {
        match self.operation.description().fails {
            Fails::Never => matches!(self.operation, Operation::Fault(_)),
            Fails::OnBadValues => true,
            Fails::Without(role) => self.optional_operand(role).is_none(),
        }
    }
}
