//! Work groups: colours the tasks that are ready, emits the colours in turn, and goes on with the tasks
//! that this makes ready. It works on values, before any slot exists.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::check::Adjacency;
use rustc_hash::{FxHashMap, FxHashSet};

use super::colouring::{Capacity, Conflicts, Use, validate};
use super::evaluation::{Evaluation, operand_reads};
use super::{DoesNotFit, Overwrite, Plan, TaskId, Work, block_index};
use crate::program::{LoopId, ValueId};

/// How many ready tasks are coloured at once. A tight budget sends most of them back, so without a bound
/// the work would be quadratic.
const WINDOW: usize = 64;

/// Groups every block of a plan, inner ones first.
pub(super) struct Grouper<'a> {
    pub(super) plan: &'a mut Plan,
    /// The most bytes that slots may hold at once, which is `u64::MAX` if there is no limit.
    budget: u64,
    /// For each value, whether it must last to the end of its block.
    pub(super) is_kept: Vec<bool>,
    /// For each value, the tasks of its own block that read it.
    readers: Adjacency,
    /// For each value, how many of its readers are still to run.
    pending_readers: Vec<u32>,
    /// For each task, how many of its reads are still to be written.
    pending_reads: Vec<u32>,
    /// For each block that is done, the bytes that it holds while it runs.
    pub(super) footprints: Vec<u64>,
    /// The tasks of the present block that can start, lowest id first.
    ready: BinaryHeap<Reverse<TaskId>>,
    /// The bytes that the present block holds after the groups so far.
    held: u64,
}

/// For each value, whether it is an output or is handed from tick to tick.
fn kept_values(plan: &Plan) -> Vec<bool> {
    let mut is_kept = vec![false; plan.program.values.len()];
    for output in &plan.program.outputs {
        is_kept[output.value.index()] = true;
    }
    for carry in plan.carries.iter().flatten() {
        is_kept[carry.next.index()] = true;
        if let Some(current) = carry.current {
            is_kept[current.index()] = true;
        }
    }
    is_kept
}

impl<'a> Grouper<'a> {
    pub(super) fn new(plan: &'a mut Plan, budget: Option<u64>) -> Self {
        let program = &plan.program;
        let mut is_written = vec![false; program.values.len()];
        for value in plan.tasks.iter().flat_map(|task| &task.writes) {
            is_written[value.index()] = true;
        }
        let mut values_and_readers = Vec::new();
        let mut pending_reads = vec![0; plan.tasks.len()];
        for (index, task) in plan.tasks.iter().enumerate() {
            for &value in &task.reads {
                if is_written[value.index()] && program[value].scope == task.scope {
                    values_and_readers.push((value.0, index as u32));
                    pending_reads[index] += 1;
                }
            }
        }
        let readers = Adjacency::new(program.values.len(), &values_and_readers);
        Self {
            budget: budget.unwrap_or(u64::MAX),
            is_kept: kept_values(plan),
            pending_readers: program.ids().map(|value| readers.row(value.index()).len() as u32).collect(),
            readers,
            pending_reads,
            footprints: vec![0; plan.blocks.len()],
            ready: BinaryHeap::new(),
            held: 0,
            plan,
        }
    }

    /// Puts the tasks of one block in groups.
    pub(super) fn group(
        &mut self,
        scope: Option<LoopId>,
        tasks: &[TaskId],
        poll: Poll,
    ) -> Result<(), DoesNotFit> {
        self.held = 0;
        let waiting_for_nothing = tasks.iter().filter(|task| self.pending_reads[task.0 as usize] == 0);
        self.ready = waiting_for_nothing.copied().map(Reverse).collect();
        let mut groups = Vec::new();
        while let Some(&Reverse(first)) = self.ready.peek() {
            poll.at(groups.len() * WINDOW);
            let window = self.take_window();
            if window.is_empty() {
                return Err(self.does_not_fit(first));
            }
            for colour in self.colour(window) {
                let group = self.start(colour, groups.len() as u32);
                for &task in &group {
                    self.finish(task);
                }
                if !group.is_empty() {
                    groups.push(group);
                }
            }
        }
        assert_eq!(groups.iter().map(Vec::len).sum::<usize>(), tasks.len(), "no task waits on itself");
        self.plan.blocks[block_index(scope)].groups = groups;
        Ok(())
    }

    /// Takes the first ready tasks that would each fit alone.
    fn take_window(&mut self) -> Vec<TaskId> {
        let mut window = Vec::new();
        let mut too_large = Vec::new();
        while window.len() < WINDOW
            && let Some(Reverse(task)) = self.ready.pop()
        {
            if self.bytes_to_start_now(task) <= self.room() {
                window.push(task);
            } else {
                too_large.push(Reverse(task));
            }
        }
        self.ready.extend(too_large);
        window
    }

    fn room(&self) -> u64 {
        if self.budget == u64::MAX { u64::MAX } else { self.budget.saturating_sub(self.held) }
    }

    fn does_not_fit(&self, id: TaskId) -> DoesNotFit {
        let task = &self.plan[id];
        let blamed = match task.work {
            Work::Loop(loop_id) => self.plan.program[loop_id].value,
            Work::Scalars(_) | Work::Array(_) | Work::Pass(_) => {
                let largest = task.writes.iter().copied().max_by_key(|&value| self.plan.bytes(value));
                largest.expect("a task writes something")
            }
        };
        DoesNotFit {
            node: self.plan.program[blamed].node,
            needed: self.bytes_to_start_now(id),
            held: self.held,
            budget: self.budget,
        }
    }

    /// What a loop holds only while it runs.
    fn scratch_bytes(&self, task: TaskId) -> u64 {
        match self.plan[task].work {
            Work::Loop(id) => self.footprints[block_index(Some(id))],
            Work::Scalars(_) | Work::Array(_) | Work::Pass(_) => 0,
        }
    }

    fn bytes_to_start_now(&self, task: TaskId) -> u64 {
        self.bytes_to_start(task, &self.overwrites_now(task))
    }

    /// What the task adds to the bytes held, if it makes these updates in place.
    fn bytes_to_start(&self, task: TaskId, overwrites: &[Overwrite]) -> u64 {
        let written = self.plan.total_bytes(self.plan[task].writes.iter().copied());
        let in_place = self.plan.total_bytes(overwrites.iter().map(|overwrite| overwrite.new));
        written.saturating_sub(in_place).saturating_add(self.scratch_bytes(task))
    }

    /// The updates that the task can make in place, of the columns whose other readers have all run.
    fn overwrites_now(&self, task: TaskId) -> Vec<Overwrite> {
        self.overwrites(task, |old| self.pending_readers[old.index()] == 1)
    }

    /// The updates that the task can make in place, of the columns that `is_free` allows it.
    fn overwrites(&self, task: TaskId, is_free: impl Fn(ValueId) -> bool) -> Vec<Overwrite> {
        let plan = &*self.plan;
        let task = &plan[task];
        let Work::Pass(pass) = &task.work else { return Vec::new() };
        let can_overwrite =
            |&new: &ValueId| plan.is_in_slot(new) && Evaluation::of(&plan.program[new]) == Evaluation::Row;
        let can_be_overwritten = |&old: &ValueId| {
            let is_local = plan.program[old].scope == task.scope;
            plan.is_in_slot(old) && !self.is_kept[old.index()] && is_local && is_free(old)
        };
        let mut news = task.writes.iter().copied().filter(can_overwrite).peekable();
        let mut olds = task.reads.iter().copied().filter(can_be_overwritten).peekable();
        if news.peek().is_none() || olds.peek().is_none() {
            return Vec::new();
        }
        // A `shift` or a `gather` reads rows other than the one being written.
        let reads = pass.steps.iter().flat_map(|&step| operand_reads(&plan.program, step));
        let read_whole: FxHashSet<_> =
            reads.filter(|read| !read.is_by_row).map(|read| read.operand).collect();
        let olds = olds.filter(|old| !read_whole.contains(old));
        olds.zip(news).map(|(old, new)| Overwrite { old, new }).collect()
    }

    /// Divides ready tasks into sets that can each run at once.
    fn colour(&self, mut tasks: Vec<TaskId>) -> Vec<Vec<TaskId>> {
        if tasks.len() == 1 {
            return vec![tasks];
        }
        let forecast = self.forecast(&tasks);
        let uses = |task: TaskId| forecast.uses(task, &self.plan[task].reads);
        // A task that overwrites what others here read goes after them.
        tasks.sort_by_cached_key(|&task| {
            uses(task).any(|(value, how)| how == Use::Exclusive && forecast.readers[&value] > 1)
        });

        let mut conflicts = Conflicts::default();
        for &task in &tasks {
            conflicts.add(task, uses(task));
        }
        let bytes = |task: &TaskId| forecast.bytes[task];
        let colours = conflicts.colour(&mut Capacity::new(self.room(), bytes), Poll::NEVER);
        let fits =
            |group: &[&TaskId]| group.iter().copied().map(bytes).fold(0, u64::saturating_add) <= self.room();
        validate(&conflicts, &colours, fits)
            .expect("the colourer keeps conflicting tasks apart and within the budget");

        let colour_count = colours.iter().max().map_or(0, |&last| last as usize + 1);
        let mut groups = vec![Vec::new(); colour_count];
        for (task, colour) in tasks.into_iter().zip(colours) {
            groups[colour as usize].push(task);
        }
        groups
    }

    /// A column that only these tasks still read can be overwritten by one of them, after the others.
    fn forecast(&self, tasks: &[TaskId]) -> Forecast {
        let mut forecast = Forecast::default();
        for &value in tasks.iter().flat_map(|&task| &self.plan[task].reads) {
            *forecast.readers.entry(value).or_default() += 1;
        }
        for &task in tasks.iter().rev() {
            let overwrites = self.overwrites(task, |old| {
                let is_read_only_here = forecast.readers[&old] == self.pending_readers[old.index()];
                is_read_only_here && !forecast.overwritten_by.contains_key(&old)
            });
            for overwrite in &overwrites {
                forecast.overwritten_by.insert(overwrite.old, task);
            }
            forecast.bytes.insert(task, self.bytes_to_start(task, &overwrites));
        }
        forecast
    }

    /// Starts those tasks of a colour that still fit, now that the colours before it hold their results, and
    /// returns them. The others are ready again.
    fn start(&mut self, tasks: Vec<TaskId>, group: u32) -> Vec<TaskId> {
        let mut started = Vec::with_capacity(tasks.len());
        for id in tasks {
            // Colours are not an order, so an update is in place only if the other readers really have run.
            let overwrites = self.overwrites_now(id);
            let bytes = self.bytes_to_start(id, &overwrites);
            if bytes > self.room() {
                self.ready.push(Reverse(id));
                continue;
            }
            self.held = self.held.saturating_add(bytes);
            let task = &mut self.plan.tasks[id.0 as usize];
            task.group = group;
            if let Work::Pass(pass) = &mut task.work {
                pass.overwrites = overwrites;
            }
            started.push(id);
        }
        started
    }

    /// Frees the columns that nothing needs after this task, and readies the tasks that waited only for it.
    fn finish(&mut self, id: TaskId) {
        let plan = &*self.plan;
        let task = &plan[id];
        let mut unneeded = Vec::new();
        for &value in &task.reads {
            if plan.program[value].scope != task.scope {
                continue;
            }
            let pending = &mut self.pending_readers[value.index()];
            if *pending == 1 {
                unneeded.push(value);
            }
            *pending = pending.saturating_sub(1);
        }
        for &value in &task.writes {
            let readers = self.readers.row(value.index());
            // A column that only its own pass reads has no later reader to free it.
            if readers.is_empty() {
                unneeded.push(value);
            }
            for &reader in readers {
                self.pending_reads[reader as usize] -= 1;
                if self.pending_reads[reader as usize] == 0 {
                    self.ready.push(Reverse(TaskId(reader)));
                }
            }
        }
        let freed = plan.total_bytes(unneeded.into_iter().filter(|value| !self.is_kept[value.index()]));
        let reused = plan.total_bytes(task.overwrites().iter().map(|overwrite| overwrite.old));
        let released = freed.saturating_sub(reused).saturating_add(self.scratch_bytes(id));
        self.held = self.held.saturating_sub(released);
    }
}

/// What some ready tasks would do, if each update in place came after the other readers of its column.
#[derive(Default)]
struct Forecast {
    /// How many of the tasks read each value.
    readers: FxHashMap<ValueId, u32>,
    overwritten_by: FxHashMap<ValueId, TaskId>,
    /// What each task would add to the bytes held.
    bytes: FxHashMap<TaskId, u64>,
}

impl Forecast {
    /// How a task uses those of its reads that some task overwrites. The others cause no conflict.
    fn uses(&self, task: TaskId, reads: &[ValueId]) -> impl Iterator<Item = (ValueId, Use)> {
        reads.iter().filter_map(move |&value| {
            let writer = *self.overwritten_by.get(&value)?;
            let how = if writer == task { Use::Exclusive } else { Use::Shared };
            Some((value, how))
        })
    }
}
