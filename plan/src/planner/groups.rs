//! Work groups: colours the tasks that are ready, emits the colours in turn, and goes on with the tasks
//! that this makes ready. It works on values, before any slot exists.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::check::Adjacency;
use rustc_hash::{FxHashMap, FxHashSet};

use super::colouring::{Capacity, Conflicts, Use, validate};
use super::shapes::{Role, role};
use super::{DoesNotFit, Overwrite, Plan, Storage, TaskId, Work, block_index};
use crate::program::{LoopId, ValueId};

/// How many ready tasks are coloured at once. A tight budget sends most of them back, so without a bound
/// the work would be quadratic.
const WINDOW: usize = 64;

/// Groups every block of a plan, inner ones first.
pub(super) struct Grouper<'a> {
    pub(super) plan: &'a mut Plan,
    budget: u64,
    /// For each value, whether it must last to the end of its block.
    pub(super) is_kept: Vec<bool>,
    /// For each value, the tasks of its own block that read it, and how many of those are still to run.
    readers: Adjacency,
    unread: Vec<u32>,
    /// For each task, how many of its reads are still to be written.
    waiting: Vec<u32>,
    /// For each block that is done, the bytes that it holds while it runs.
    pub(super) footprints: Vec<u64>,
    held: u64,
}

impl<'a> Grouper<'a> {
    pub(super) fn new(plan: &'a mut Plan, budget: Option<u64>) -> Self {
        let program = &plan.program;
        let mut is_kept = vec![false; program.values.len()];
        let carried =
            plan.carries.iter().flatten().flat_map(|carry| [Some(carry.next), carry.current]).flatten();
        for value in program.outputs.iter().map(|output| output.value).chain(carried) {
            is_kept[value.index()] = true;
        }
        let mut is_written = vec![false; program.values.len()];
        plan.tasks.iter().flat_map(|task| &task.writes).for_each(|value| is_written[value.index()] = true);
        let (mut reads, mut waiting) = (Vec::new(), vec![0; plan.tasks.len()]);
        for (id, task) in (0..).zip(&plan.tasks) {
            for value in task
                .reads
                .iter()
                .filter(|&&value| is_written[value.index()] && program[value].scope == task.scope)
            {
                reads.push((value.0, id));
                waiting[id as usize] += 1;
            }
        }
        let readers = Adjacency::new(program.values.len(), &reads);
        let unread = program.ids().map(|value| readers.row(value.index()).len() as u32).collect();
        let footprints = vec![0; plan.blocks.len()];
        Self {
            plan,
            budget: budget.unwrap_or(u64::MAX),
            is_kept,
            readers,
            unread,
            waiting,
            footprints,
            held: 0,
        }
    }

    pub(super) fn group(
        &mut self,
        scope: Option<LoopId>,
        tasks: &[TaskId],
        poll: Poll,
    ) -> Result<(), DoesNotFit> {
        self.held = 0;
        let mut ready: BinaryHeap<_> =
            tasks.iter().filter(|task| self.waiting[task.0 as usize] == 0).copied().map(Reverse).collect();
        let mut groups = Vec::new();
        while let Some(&Reverse(first)) = ready.peek() {
            poll.at(groups.len() * WINDOW);
            let (mut chosen, mut too_large) = (Vec::new(), Vec::new());
            while let Some(Reverse(task)) = (chosen.len() < WINDOW).then(|| ready.pop()).flatten() {
                if self.new_bytes(task) <= self.room() {
                    chosen.push(task)
                } else {
                    too_large.push(Reverse(task))
                }
            }
            if chosen.is_empty() {
                return Err(self.does_not_fit(first));
            }
            ready.extend(too_large);
            for colour in self.colours(chosen) {
                let group = self.start(colour, groups.len() as u32, &mut ready);
                self.finish(&group, &mut ready);
                groups.extend((!group.is_empty()).then_some(group));
            }
        }
        assert_eq!(groups.iter().map(Vec::len).sum::<usize>(), tasks.len(), "no task waits on itself");
        self.plan.blocks[block_index(scope)].groups = groups;
        Ok(())
    }

    fn room(&self) -> u64 {
        if self.budget == u64::MAX { u64::MAX } else { self.budget.saturating_sub(self.held) }
    }

    fn does_not_fit(&self, task: TaskId) -> DoesNotFit {
        let value = match self.plan[task].work {
            Work::Loop(id) => self.plan.program[id].value,
            _ => *self.plan[task]
                .writes
                .iter()
                .max_by_key(|&&value| self.plan.bytes(value))
                .expect("a task writes something"),
        };
        DoesNotFit {
            node: self.plan.program[value].node,
            needed: self.new_bytes(task),
            held: self.held,
            budget: self.budget,
        }
    }

    /// What a loop holds only while it runs.
    fn scratch(&self, task: TaskId) -> u64 {
        if let Work::Loop(id) = self.plan[task].work { self.footprints[block_index(Some(id))] } else { 0 }
    }

    /// What the task would add to the bytes held, if it started now.
    fn new_bytes(&self, task: TaskId) -> u64 {
        self.bytes_with(task, &self.overwrites(task, |old| self.unread[old.index()] == 1))
    }

    fn bytes_with(&self, task: TaskId, overwrites: &[Overwrite]) -> u64 {
        let written = self.plan.total_bytes(self.plan[task].writes.iter().copied());
        written
            .saturating_sub(self.plan.total_bytes(overwrites.iter().map(|overwrite| overwrite.new)))
            .saturating_add(self.scratch(task))
    }

    /// The updates that the task can make in place, of the columns that are `free` for it.
    fn overwrites(&self, task: TaskId, free: impl Fn(ValueId) -> bool) -> Vec<Overwrite> {
        let (plan, task) = (&*self.plan, &self.plan[task]);
        let Work::Pass(pass) = &task.work else { return Vec::new() };
        let in_slot = |value: ValueId| matches!(plan.storage(value), Storage::Slot(_));
        let mut news = task
            .writes
            .iter()
            .filter(|&&new| in_slot(new) && role(&plan.program[new]) == Role::Row)
            .peekable();
        let is_spent = |&&old: &&ValueId| {
            in_slot(old) && !self.is_kept[old.index()] && plan.program[old].scope == task.scope && free(old)
        };
        let mut olds = task.reads.iter().filter(is_spent).peekable();
        if news.peek().is_none() || olds.peek().is_none() {
            return Vec::new();
        }
        // A `shift` or a `gather` reads rows other than the one being written.
        let reads = pass.steps.iter().flat_map(|&step| plan.program.operand_reads(step));
        let read_whole: FxHashSet<_> =
            reads.filter(|&(_, by_row)| !by_row).map(|(operand, _)| operand).collect();
        olds.filter(|old| !read_whole.contains(old))
            .zip(news)
            .map(|(&old, &new)| Overwrite { old, new })
            .collect()
    }

    fn colours(&self, mut tasks: Vec<TaskId>) -> Vec<Vec<TaskId>> {
        if tasks.len() == 1 {
            return vec![tasks];
        }
        // A column that only these tasks still read can be overwritten by one of them, after the others.
        let mut readers_here = FxHashMap::<ValueId, u32>::default();
        tasks
            .iter()
            .flat_map(|&task| &self.plan[task].reads)
            .for_each(|&value| *readers_here.entry(value).or_default() += 1);
        let (mut overwritten_by, mut bytes) = (FxHashMap::default(), FxHashMap::default());
        for &task in tasks.iter().rev() {
            let overwrites = self.overwrites(task, |old| {
                readers_here[&old] == self.unread[old.index()] && !overwritten_by.contains_key(&old)
            });
            overwritten_by.extend(overwrites.iter().map(|overwrite| (overwrite.old, task)));
            bytes.insert(task, self.bytes_with(task, &overwrites));
        }
        let uses = |task: TaskId| {
            let contested =
                self.plan[task].reads.iter().filter_map(|&value| Some((value, *overwritten_by.get(&value)?)));
            contested.map(move |(value, writer)| {
                (value, if writer == task { Use::Exclusive } else { Use::Shared })
            })
        };
        tasks.sort_by_cached_key(|&task| {
            uses(task).any(|(value, how)| how == Use::Exclusive && readers_here[&value] > 1)
        });

        let mut conflicts = Conflicts::default();
        tasks.iter().for_each(|&task| conflicts.add(task, uses(task)));
        let colours =
            conflicts.colour(&mut Capacity::new(self.room(), |task: &TaskId| bytes[task]), Poll::NEVER);
        let fits = |group: &[&TaskId]| {
            group.iter().fold(0u64, |sum, task| sum.saturating_add(bytes[*task])) <= self.room()
        };
        validate(&conflicts, &colours, fits)
            .expect("the colourer keeps conflicting tasks apart and within the budget");
        let mut groups = vec![Vec::new(); colours.iter().max().map_or(0, |&last| last as usize + 1)];
        tasks.into_iter().zip(colours).for_each(|(task, colour)| groups[colour as usize].push(task));
        groups
    }

    /// Starts those tasks of a colour that still fit, now that the colours before it hold their results.
    fn start(
        &mut self,
        mut tasks: Vec<TaskId>,
        group: u32,
        ready: &mut BinaryHeap<Reverse<TaskId>>,
    ) -> Vec<TaskId> {
        tasks.retain(|&task| {
            // Colours are not an order, so an update is in place only if the other readers really have run.
            let overwrites = self.overwrites(task, |old| self.unread[old.index()] == 1);
            let bytes = self.bytes_with(task, &overwrites);
            if bytes > self.room() {
                ready.push(Reverse(task));
                return false;
            }
            self.held = self.held.saturating_add(bytes);
            let task = &mut self.plan.tasks[task.0 as usize];
            task.group = group;
            if let Work::Pass(pass) = &mut task.work {
                pass.overwrites = overwrites;
            }
            true
        });
        tasks
    }

    fn finish(&mut self, group: &[TaskId], ready: &mut BinaryHeap<Reverse<TaskId>>) {
        for &id in group {
            let task = &self.plan[id];
            let mut spent = Vec::new();
            for &value in task.reads.iter().filter(|&&value| self.plan.program[value].scope == task.scope) {
                let unread = &mut self.unread[value.index()];
                spent.extend((*unread == 1).then_some(value));
                *unread = unread.saturating_sub(1);
            }
            // A column that only its own pass reads has no later reader to free it.
            spent.extend(task.writes.iter().filter(|value| self.readers.row(value.index()).is_empty()));
            let freed = self.plan.total_bytes(spent.into_iter().filter(|value| !self.is_kept[value.index()]));
            let reused = self.plan.total_bytes(task.overwrites().iter().map(|overwrite| overwrite.old));
            self.held =
                self.held.saturating_sub(freed.saturating_sub(reused).saturating_add(self.scratch(id)));
            for &reader in task.writes.iter().flat_map(|value| self.readers.row(value.index())) {
                self.waiting[reader as usize] -= 1;
                ready.extend((self.waiting[reader as usize] == 0).then_some(Reverse(TaskId(reader))));
            }
        }
    }
}
