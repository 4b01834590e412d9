//! The plan: how a program is run. It is a pure function of the program and the target's limits, and
//! nothing in it changes a pinned bit.
//!
//! The pipeline is [`Plan::new`]: rewrite the values, fuse them into tasks, put the tasks in groups,
//! and give the stored columns slots.

mod buffers;
mod classes;
pub mod colouring;
mod error;
mod fusion;
mod groups;
pub mod rewrites;
mod shapes;
mod tasks;
mod validator;

use std::ops::{Index, RangeInclusive};

use crate::entry::Entry;

pub use self::classes::weakened_output;
pub use self::error::{DoesNotFit, PlanError};
use lanekeeper_lattice::Poll;

use self::rewrites::Tape;
use crate::program::{Length, LoopId, Program, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Without rewrites nothing is merged, folded, hoisted or fused: each value is a task of its own.
    pub rewrite: bool,
    /// The most bytes that slots may hold at once.
    pub memory: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { rewrite: true, memory: None }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// After the rewrites. Its outputs are those that it came with, in the same order.
    pub program: Program,
    /// For each value.
    pub storage: Vec<Storage>,
    pub tasks: Vec<Task>,
    /// What runs once, then each loop's tick. See [`Plan::block`].
    pub(crate) blocks: Vec<Block>,
    pub slots: Vec<Slot>,
    /// For each loop.
    carries: Vec<Vec<CarryValues>>,
    /// The most that slots hold at once. Columns of unknown length count for nothing.
    pub peak_bytes: u64,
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
    /// Never whole: each pass that reads it computes it a tile at a time. Also the value that runs a loop.
    Fused,
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u32);

#[derive(Clone, Debug)]
pub struct Task {
    pub work: Work,
    pub scope: Option<LoopId>,
    /// The values from outside the task that it reads, in rising order. None is fused. For a loop, these
    /// are the seeds and all that its ticks read from the block that holds it.
    pub reads: Vec<ValueId>,
    /// The values that it leaves in cells and slots, in rising order. For a loop, its last carries.
    pub writes: Vec<ValueId>,
    /// Its place in its block.
    pub group: u32,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// Elementwise operations on scalars, in this order.
    Scalars(Vec<ValueId>),
    Pass(Pass),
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
    /// It may be 1.
    pub rows: Length,
    /// What is done for each row, operands first. An operand that is not among these is among the task's reads.
    ///
    /// A `Map`, `Copy`, `Generate`, `Gather` or `Shift` gives one element a row, and is stored unless it is
    /// fused. The column of a `Gather` or `Shift`, a fill and a stream are never steps of the same pass. A
    /// `Reduce` or `Extreme` is always stored, and no step of the same pass reads it.
    pub steps: Vec<ValueId>,
    /// Its reductions are all strict, so one worker runs it. No other pass has a strict one.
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
    /// They run in turn. The tasks of one group may run at the same time: none writes what another touches.
    pub groups: Vec<Vec<TaskId>>,
    /// A loop's slots are all held for as long as the loop runs. The others, only for their own groups.
    pub slots: Vec<SlotId>,
}

/// Memory for one column at a time.
#[derive(Clone, Debug)]
pub struct Slot {
    /// That of every value that it holds.
    pub length: Length,
    pub scope: Option<LoopId>,
    /// From its first write to its last read. That of an output reaches one past the last group.
    pub groups: RangeInclusive<u32>,
    /// In the order that they take it.
    pub values: Vec<ValueId>,
}

/// The values of one carry.
#[derive(Clone, Copy, Debug)]
pub struct CarryValues {
    pub seed: ValueId,
    /// `None` if no tick reads it.
    pub current: Option<ValueId>,
    pub next: ValueId,
    /// `None` if nothing after the loop reads it.
    pub last: Option<ValueId>,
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

fn block_index(scope: Option<LoopId>) -> usize {
    scope.map_or(0, |id| id.index() + 1)
}

impl Task {
    pub fn overwrites(&self) -> &[Overwrite] {
        if let Work::Pass(pass) = &self.work { &pass.overwrites } else { &[] }
    }
}

impl Plan {
    /// The plan from the text alone, with no input open. If there is none, the place and the reason.
    pub fn from_text(entry: &Entry, options: Options) -> Result<Self, PlanError> {
        let program = Program::new(&entry.checked, &entry.outputs(), None, Poll::NEVER)?;
        Self::new(&program, options, Poll::NEVER)
            .map_err(|cause| PlanError::DoesNotFit { site: entry.checked[cause.node].site, cause })
    }

    pub fn new(program: &Program, options: Options, poll: Poll) -> Result<Self, DoesNotFit> {
        // A shared pass stores all its columns at once, which a tight budget may not allow.
        Self::build(program.clone(), options, true, poll)
            .or_else(|_| Self::build(program.clone(), options, false, poll))
    }

    fn build(
        mut program: Program,
        options: Options,
        share_passes: bool,
        poll: Poll,
    ) -> Result<Self, DoesNotFit> {
        let mut tape = Tape::default();
        program.validate().expect("unfolding gives a valid program");
        if options.rewrite {
            program = rewrites::simplify(program, &mut tape, poll);
            program.validate().expect("rewrites keep a program valid");
        }
        program = tasks::with_own_nexts(program);
        program.validate().expect("copies keep a program valid");
        assert_eq!(weakened_output(&program), None, "no rewrite weakens a class");
        let mut fusion = fusion::Fusion::none(&program);
        if options.rewrite {
            (program, fusion) = rewrites::fuse(program, share_passes, &mut tape, poll);
        }
        let mut plan = tasks::divide(program, &fusion, tape, poll);

        let mut tasks_by_block = vec![Vec::new(); plan.blocks.len()];
        (0..)
            .zip(&plan.tasks)
            .for_each(|(id, task)| tasks_by_block[block_index(task.scope)].push(TaskId(id)));
        let mut grouper = groups::Grouper::new(&mut plan, options.memory);
        // A loop needs room for all that its block holds, so inner blocks come first.
        for (block, tasks) in tasks_by_block.iter().enumerate().rev() {
            let scope = block.checked_sub(1).map(|index| LoopId(index as u32));
            grouper.group(scope, tasks, poll)?;
            buffers::assign(
                grouper.plan,
                scope,
                &grouper.is_kept,
                options.memory.is_some() && scope.is_none(),
                poll,
            );
            grouper.footprints[block] = buffers::footprint(grouper.plan, scope, &grouper.footprints);
        }
        grouper.plan.peak_bytes = grouper.footprints[0];
        Ok(plan)
    }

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

    /// What a value takes of the budget: nothing unless it is in a slot and its length is known.
    fn bytes(&self, value: ValueId) -> u64 {
        self.slot_of(value)
            .and(self.program[value].length.known())
            .map_or(0, |length| length.saturating_mul(8))
    }

    fn total_bytes(&self, values: impl Iterator<Item = ValueId>) -> u64 {
        values.fold(0, |total, value| total.saturating_add(self.bytes(value)))
    }
}
