//! What a checked root computes: its live values, each with one length, and its loops made explicit.
//!
//! In the value graph one node stands for a carry before, during and after its loop, and its length
//! may change after tick 0. Here those are separate values, and such a loop is two: tick 0, then the
//! rest. Demands are gone, since they compute nothing. The plan, and so every target but the oracle,
//! starts from this.
//!
//! All reasoning about lengths is in three modules: `size` says what a length is and how two combine, `lengths`
//! applies each operation's rule to columns, and `shapes` to matrices. `conditions` lists what those rules took on trust.

mod arrays;
mod build;
mod conditions;
mod error;
mod faults;
mod ids;
mod interface;
mod lengths;
pub(crate) mod live;
mod loops;
mod per_group;
pub(crate) mod scopes;
mod shapes;
pub(crate) mod size;
mod text_lengths;
mod unfold;
mod validator;
mod value;

use std::ops::Index;
use std::sync::Arc;

use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::{NodeId, Poll};
use rustc_hash::FxHashMap;

pub use self::arrays::{ArrayKind, ArrayShapes, MatrixView, Reindexing, Shape, StorageOrder};
pub use self::conditions::LengthCondition;
pub use self::error::{KnownShape, LengthFault, LengthFaultKind};
pub use self::ids::{LoopId, SizeId, ValueId};
pub use self::interface::{Blessed, Input, Opened, Output, Source, given_key, needed_inputs};
pub use self::loops::{Carry, TickFault, TickLoop};
pub use self::per_group::{KeyFault, KeyMismatch, NotAKey, PerGroup};
pub use self::size::{Formula, Length, Size};
pub use self::text_lengths::Lengths;
pub use self::validator::{Flaw, InvalidProgram};
pub use self::value::{Operation, Value};

/// Operands come before their readers, and an outer loop has a lower id than a loop inside it.
///
/// A *scope* is an `Option<LoopId>`: the loop whose ticks compute a value, or `None` outside all loops.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub values: Vec<Value>,
    pub loops: Vec<TickLoop>,
    pub outputs: Vec<Output>,
    /// The elements of each column literal.
    pub columns: Vec<Arc<[f64]>>,
    /// What each [`SizeId`] stands for.
    pub formulas: Vec<Formula>,
    /// What the lengths that the text does not give must satisfy. There are none once the inputs are open.
    pub length_conditions: Vec<LengthCondition>,
    pub blessed: Vec<Blessed>,
    /// What each [`Operation::Reindex`] does. Equal ones share an index.
    pub reindexings: Vec<Reindexing>,
    /// The shapes of each [`Operation::Array`]. Equal ones share an index.
    pub array_shapes: Vec<ArrayShapes>,
    /// The answers of [`Program::key_of`].
    keys: FxHashMap<NodeId, NodeId>,
}

/// A value that is read, and the scope that reads it.
#[derive(Clone, Copy)]
pub(crate) struct ScopedRead {
    pub(crate) value: ValueId,
    pub(crate) reader_scope: Option<LoopId>,
}

impl Index<ValueId> for Program {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value.index()]
    }
}

impl Index<LoopId> for Program {
    type Output = TickLoop;

    fn index(&self, id: LoopId) -> &TickLoop {
        &self.loops[id.index()]
    }
}

impl Program {
    /// The key that a node is per group of, if the node is an output or an operand of a `lookup`. The key is a
    /// source with `as: key`, a parameter, or a [`LabelOp::Key`](lanekeeper_lattice::operation::LabelOp::Key).
    pub fn key_of(&self, node: NodeId) -> Option<NodeId> {
        self.keys.get(&node).copied()
    }

    /// The program that computes `outputs`. Without `opened`, lengths that the text does not give are
    /// unknown, and a parameter written `Float` is taken for a scalar.
    pub fn new(
        checked: &Checked,
        outputs: &[(String, NodeId)],
        opened: Option<&FxHashMap<Input, Opened>>,
        poll: Poll,
    ) -> Result<Self, LengthFault> {
        build::build(checked, outputs, opened, poll)
    }

    /// Checks the invariants that the plan and the targets rely on.
    pub fn validate(&self) -> Result<(), InvalidProgram> {
        validator::validate(self)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.values.len() as u32).map(ValueId)
    }

    pub(crate) fn loop_ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.loops.len() as u32).map(LoopId)
    }

    /// The value's length. The program must have been made with its inputs open.
    pub fn length(&self, value: ValueId) -> u64 {
        self[value].length.known().expect("the inputs are open")
    }

    /// The loop around a loop.
    pub fn outer(&self, id: LoopId) -> Option<LoopId> {
        self[self[id].value].scope
    }

    /// The loop that `scope` names, if any, and then each loop around it.
    pub fn enclosing(&self, scope: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(scope, |&id| self.outer(id))
    }

    /// The innermost scope that holds both.
    fn common_scope(&self, mut left: Option<LoopId>, mut right: Option<LoopId>) -> Option<LoopId> {
        // An outer loop has a lower id, so the higher of two cannot hold the other.
        while left != right {
            if left > right {
                left = left.and_then(|id| self.outer(id));
            } else {
                right = right.and_then(|id| self.outer(id));
            }
        }
        left
    }

    /// The loop that stands in the same scope as the value and holds its reader. It is `None` if the reader
    /// itself is in the value's scope.
    pub(crate) fn loop_between(&self, read: ScopedRead) -> Option<LoopId> {
        let home = self[read.value].scope;
        self.enclosing(read.reader_scope).take_while(|&id| Some(id) != home).last()
    }

    /// What a loop reads apart from its values' operands: its carries and its tests.
    pub(crate) fn loop_reads(&self, id: LoopId) -> impl Iterator<Item = ScopedRead> {
        let tick_loop = &self[id];
        let outer = self.outer(id);
        let seeds = tick_loop.carries.iter().map(|carry| carry.seed);
        let nexts = tick_loop.carries.iter().map(|carry| carry.next);
        let before_the_loop =
            seeds.chain(tick_loop.stopped).map(move |value| ScopedRead { value, reader_scope: outer });
        let in_each_tick =
            nexts.chain(tick_loop.until).map(move |value| ScopedRead { value, reader_scope: Some(id) });
        before_the_loop.chain(in_each_tick)
    }

    /// Replaces every mention of a value.
    pub(crate) fn redirect(&mut self, to: impl Fn(ValueId) -> ValueId) {
        for value in &mut self.values {
            for operand in value.operands.iter_mut() {
                *operand = to(*operand);
            }
        }
        for tick_loop in &mut self.loops {
            for carry in &mut tick_loop.carries {
                carry.seed = to(carry.seed);
                carry.next = to(carry.next);
            }
            tick_loop.until = tick_loop.until.map(&to);
            tick_loop.stopped = tick_loop.stopped.map(&to);
            tick_loop.value = to(tick_loop.value);
        }
        for output in &mut self.outputs {
            output.value = to(output.value);
        }
    }
}
