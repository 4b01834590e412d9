//! What a finished plan holds: tasks in groups, and a place for each value.

use std::ops::{Index, RangeInclusive};

use super::rewrites::Tape;
use crate::program::{Length, LoopId, Program, ValueId};

/// How a program is run. [`Plan::new`] makes one.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The program after the rewrites. Its outputs are those that it came with, in the same order.
    pub program: Program,
    /// Where each value is.
    pub storage: Vec<Storage>,
    pub tasks: Vec<Task>,
    /// The block that runs once, and then one for each loop's tick. See [`Plan::block`].
    pub(crate) blocks: Vec<Block>,
    pub slots: Vec<Slot>,
    /// The carries of each loop.
    pub(super) carries: Vec<Vec<CarryValues>>,
    /// The most bytes that slots hold at once. Columns of unknown length count for nothing.
    pub peak_bytes: u64,
    /// The most bytes that it was allowed, if there is a limit.
    pub budget: Option<u64>,
    pub tape: Tape,
}

/// Where a value's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Every value of length 1 has a cell of its own. A constant's, a size's and an input's are filled
    /// before any task runs.
    Scalar,
    /// An input or a column literal, which is read where it lies.
    Given,
    /// The value is never whole: each pass that reads it computes it a tile at a time. The value that runs a
    /// loop, which has no elements, counts as fused too.
    Fused,
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u32);

/// The unit of work that a target schedules.
#[derive(Clone, Debug)]
pub struct Task {
    pub work: Work,
    pub scope: Option<LoopId>,
    /// The values from outside the task that it reads, in rising order. None is fused. For a loop, these
    /// are the seeds and all that its ticks read from the block that holds it.
    pub reads: Vec<ValueId>,
    /// The values that it leaves in cells and slots, in rising order. For a loop, its last carries.
    pub writes: Vec<ValueId>,
    /// The index of its group in its block.
    pub group: u32,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// Elementwise operations on scalars, in this order.
    Scalars(Vec<ValueId>),
    Pass(Pass),
    /// Computes this value, which is an [`Operation::Array`](crate::program::Operation::Array). No operand shares its slot.
    Array(ValueId),
    /// Copies each seed into its carry, then runs the loop's block once a tick. After a tick, each `next`
    /// moves into its carry if another tick follows, and else into its last carry. Scalars move all at once.
    /// Each `next` that is a column has a slot of the loop's block to itself, so it can move by exchanging
    /// the two slots' memory. A loop that is `stopped` copies its seeds into its last carries.
    /// See [`Plan::carry_values`].
    Loop(LoopId),
}

/// A fused loop over rows.
#[derive(Clone, Debug)]
pub struct Pass {
    /// How many rows the loop runs over, which may be 1.
    pub rows: Length,
    /// What is done for each row, operands first. An operand that is not among these is among the task's reads.
    ///
    /// A `Map`, `Copy`, `Generate`, `Gather` or `Shift` gives one element a row, and is stored unless it is
    /// fused. The column of a `Gather` or `Shift`, a fill and a stream are never steps of the same pass. A
    /// `Reduce` or `Extreme` is always stored, and no step of the same pass reads it.
    pub steps: Vec<ValueId>,
    /// Whether its reductions are all strict, so that one worker runs it. No other pass has a strict one.
    pub is_serial: bool,
    pub overwrites: Vec<Overwrite>,
}

/// A step that is stored over a column which the pass reads row by row, and which nothing needs afterwards.
/// The two share a slot, so every read of a row must come before its write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overwrite {
    pub old: ValueId,
    pub new: ValueId,
}

/// The tasks of one scope.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The groups run in turn. The tasks of one group may run at the same time: none writes what another touches.
    pub groups: Vec<Vec<TaskId>>,
    /// A loop's slots are all held for as long as the loop runs. Outside loops, a slot is held only for its
    /// own groups.
    pub slots: Vec<SlotId>,
}

/// Memory for one column at a time.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The length of every value that it holds.
    pub length: Length,
    pub scope: Option<LoopId>,
    /// The groups from its first write to its last read. For an output, they reach one past the last group.
    pub groups: RangeInclusive<u32>,
    /// The values that it holds, in the order that they take it.
    pub values: Vec<ValueId>,
}

/// The values of one carry.
#[derive(Clone, Copy, Debug)]
pub struct CarryValues {
    pub seed: ValueId,
    /// What a tick starts from, or `None` if no tick reads it.
    pub current: Option<ValueId>,
    pub next: ValueId,
    /// What the loop leaves, or `None` if nothing after the loop reads it.
    pub last: Option<ValueId>,
    /// The value that gets each tick's `next`, or `None` if nothing reads that. It is among the loop's writes.
    pub history: Option<ValueId>,
}

impl Index<TaskId> for Plan {
    type Output = Task;

    fn index(&self, task: TaskId) -> &Task {
        &self.tasks[task.0 as usize]
    }
}

impl Index<SlotId> for Plan {
    type Output = Slot;

    fn index(&self, slot: SlotId) -> &Slot {
        &self.slots[slot.0 as usize]
    }
}

/// Where a scope's block is among [`Plan::blocks`].
pub(super) fn block_index(scope: Option<LoopId>) -> usize {
    scope.map_or(0, |id| id.index() + 1)
}

impl Task {
    pub fn overwrites(&self) -> &[Overwrite] {
        match &self.work {
            Work::Pass(pass) => &pass.overwrites,
            Work::Scalars(_) | Work::Array(_) | Work::Loop(_) => &[],
        }
    }
}

impl Plan {
    pub fn block(&self, scope: Option<LoopId>) -> &Block {
        &self.blocks[block_index(scope)]
    }

    pub fn storage(&self, value: ValueId) -> Storage {
        self.storage[value.index()]
    }

    pub fn slot_of(&self, value: ValueId) -> Option<SlotId> {
        if let Storage::Slot(slot) = self.storage(value) { Some(slot) } else { None }
    }

    pub fn carry_values(&self, id: LoopId) -> &[CarryValues] {
        &self.carries[id.index()]
    }

    /// The tasks of a block, group by group.
    pub(super) fn tasks_in(&self, scope: Option<LoopId>) -> impl Iterator<Item = &Task> {
        self.block(scope).groups.iter().flatten().map(|&task| &self[task])
    }

    pub(super) fn is_in_slot(&self, value: ValueId) -> bool {
        self.slot_of(value).is_some()
    }

    /// What a value takes of the budget: nothing unless it is in a slot and its length is known.
    pub(super) fn bytes(&self, value: ValueId) -> u64 {
        if self.is_in_slot(value) { self.program[value].length.bytes() } else { 0 }
    }

    pub(super) fn total_bytes(&self, values: impl Iterator<Item = ValueId>) -> u64 {
        values.map(|value| self.bytes(value)).fold(0, u64::saturating_add)
    }
}
