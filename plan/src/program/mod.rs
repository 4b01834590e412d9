//! What a checked root computes: its live values, each with one length, and its loops made explicit.
//!
//! In the value graph one node stands for a carry before, during and after its loop, and its length
//! may change after tick 0. Here those are separate values, and such a loop is two: tick 0, then the
//! rest. Demands are gone, since they compute nothing. The plan, and so every target but the oracle,
//! starts from this.

mod faults;
mod lengths;
mod live;

mod scopes;
mod unfold;
mod validator;

use std::ops::{Index, Range};
use std::sync::Arc;

use lanekeeper_lattice::operation::{Access, Description, Fails, Op, Operand, Role};

pub use self::lengths::Lengths;
pub use self::live::needed_inputs;
pub use self::validator::{Flaw, InvalidProgram};
use lanekeeper_base::checksum::Checksum;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{Extreme, Generator};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Class, Kernel, NodeId, Operands};

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(ValueId LoopId SizeId);

/// A column that comes from outside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A parameter of the entry, or a field of one, counted from 0.
    Parameter(u32),
    /// An index into the graph's `files`.
    File(u32),
}

/// What opening an input tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opened {
    pub length: u64,
    /// The value of a scalar argument.
    pub scalar: Option<f64>,
    /// The number of distinct texts, for a column read as keys.
    pub groups: Option<u64>,
}

/// No length is unknown once the inputs are open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Known(u64),
    Unknown(SizeId),
}

impl Length {
    pub const SCALAR: Self = Self::Known(1);

    pub fn known(self) -> Option<u64> {
        if let Self::Known(length) = self { Some(length) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// With its bits.
    Known(u64),
    Unknown(SizeId),
}

impl Default for Size {
    fn default() -> Self {
        Self::known(0.0)
    }
}

impl Size {
    pub fn known(value: f64) -> Self {
        Self::Known(value.to_bits())
    }

    pub fn value(self) -> Option<f64> {
        if let Self::Known(bits) = self { Some(f64::from_bits(bits)) } else { None }
    }
}

/// How to work out a size that the text does not give. It refers only to earlier formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    LengthOf(Input),
    GroupsOf(Input),
    /// The value of an argument, which must be a scalar.
    Argument(Input),
    Map(Elementwise, Operands<Size>),
    /// The same number, which must be whole and at least 1.
    Count(SizeId),
    /// The greater of two lengths, which must be equal unless one is 1.
    Join(SizeId, SizeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// With its bits.
    Constant(u64),
    /// An index into [`Program::columns`].
    Column(u32),
    Input(Input),
    /// The result of `len` or `groups`, where it is not a constant.
    Size(SizeId),
    /// The count is the value's length. `Random` has the stream as its operand.
    Generate(Generator),
    /// Operands of length 1 spread.
    Map(Elementwise),
    /// Its operand again. Only the plan makes these, to give a carry a column of its own.
    Copy,
    /// Of the column; a keyed one also reads the keys, and its length is the number of groups.
    Reduce(Kernel),
    Extreme(Extreme),
    /// Of the column, the indices and perhaps the fill.
    Gather,
    /// Of the column and the fill.
    Shift(Size),
    /// What a tick starts from, for the carry with this index.
    Carry(LoopId, u32),
    Tick(LoopId),
    /// Runs the loop. It has no elements of its own.
    Loop(LoopId),
    /// The carry with this index after the loop that is its operand.
    Last(LoopId, u32),
    /// Stands for a value that has no length. No [`Program`] holds one.
    Fault(u32),
}

impl Operation {
    /// That of the graph's operation that this one computes.
    pub fn description(self) -> Description {
        match self {
            Self::Generate(generator) => generator.description(),
            Self::Map(op) => op.description(),
            Self::Reduce(kernel) => kernel.description(),
            Self::Extreme(extreme) => extreme.description(),
            Self::Gather => Op::Gather.description(),
            Self::Shift(_) => Op::Shift.description(),
            Self::Copy => Description::COPY,
            Self::Constant(_)
            | Self::Column(_)
            | Self::Input(_)
            | Self::Size(_)
            | Self::Carry(..)
            | Self::Tick(_)
            | Self::Loop(_)
            | Self::Last(..)
            | Self::Fault(_) => Description::GIVEN,
        }
    }

    pub(crate) fn kernel(self) -> Option<Kernel> {
        if let Self::Reduce(kernel) = self { Some(kernel) } else { None }
    }

    /// Whether its elements are there before the run starts.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Input(_) | Self::Column(_))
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
        let described =
            self.operation.description().operands.iter().filter(|operand| operand.access != Access::Size);
        described.copied().zip(self.operands.iter().copied())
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub ticks: Range<u32>,
    pub carries: Vec<Carry>,
    /// A scalar. The loop stops after a tick in which it is not zero.
    pub until: Option<ValueId>,
    /// A scalar from before the loop. If it is not zero, no tick runs and each last carry is its seed.
    pub stopped: Option<ValueId>,
    /// The value that runs it. It comes after all that is in the loop.
    pub value: ValueId,
    /// The run fails with this unless the loop is `stopped`.
    pub fault: Option<TickFault>,
}

/// Lengths that cannot agree in ticks which `until:` may prevent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickFault {
    pub cause: LengthFault,
    /// For each loop of the graph around the fault, outermost first: its first recurrence, and the ticks that
    /// have these lengths.
    pub ticks: Vec<(NodeId, Range<u32>)>,
}

/// `next` has the seed's length, except in a loop of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carry {
    pub seed: ValueId,
    /// What a tick leaves for the one after it.
    pub next: ValueId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub name: String,
    pub class: Class,
    pub value: ValueId,
    pub node: NodeId,
}

/// A source whose checksum must match before anything runs, whether or not it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blessed {
    pub node: NodeId,
    pub source: Source,
    pub checksum: Checksum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Input(Input),
    Counted(Length),
}

/// Why a value has no length, and so cannot be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LengthFault {
    pub site: Site,
    pub(crate) message: String,
}

/// Operands come before their readers, and an outer loop has a lower id than a loop inside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub values: Vec<Value>,
    pub loops: Vec<Loop>,
    pub outputs: Vec<Output>,
    pub columns: Vec<Arc<[f64]>>,
    pub formulas: Vec<Formula>,
    pub blessed: Vec<Blessed>,
}

impl Index<ValueId> for Program {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value.index()]
    }
}

impl Index<LoopId> for Program {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}

impl Program {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.values.len() as u32).map(ValueId)
    }

    /// Replaces every mention of a value.
    pub(crate) fn redirect(&mut self, to: impl Fn(ValueId) -> ValueId) {
        let operands = self.values.iter_mut().flat_map(|value| value.operands.iter_mut());
        let of_loops = self.loops.iter_mut().flat_map(|of_loop| {
            let carried = of_loop.carries.iter_mut().flat_map(|carry| [&mut carry.seed, &mut carry.next]);
            carried.chain(&mut of_loop.until).chain(&mut of_loop.stopped).chain([&mut of_loop.value])
        });
        let outputs = self.outputs.iter_mut().map(|output| &mut output.value);
        operands.chain(of_loops).chain(outputs).for_each(|value| *value = to(*value));
    }

    /// The value's length. The program must have been made with its inputs open.
    pub fn length(&self, value: ValueId) -> u64 {
        self[value].length.known().expect("the inputs are open")
    }
}
