//! Turns a plan into a task graph: copies in, a task for each chunk, merges, copies out.
//!
//! The host counts a buffer as held until the barrier after its last consumer, and adds a barrier when it needs
//! the room. So whether a program fits never depends on the order of dispatch.

use std::ops::Range;

use lanekeeper_lattice::{NodeId, Poll};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan, Storage, TaskId};
use lanekeeper_plan::program::{LoopId, Operation, Program, ValueId};
use rustc_hash::FxHashMap;

use super::chunks::{self, Chunks, Reach};
use super::graph::{Access, Body, Buffer, BufferId, Graph, Role, Step, Task, Work};
use super::recorder::Recorder;
use super::{Options, costs};
use crate::control::Control;
use crate::cpu::Schedule;
use crate::failure::{DeviceFull, Failure};
use crate::kernels::{CompileOptions, Simd};

/// A recorded part has at most this many tasks, and a window that covers them all.
pub(super) const LONGEST_RECORDING: usize = 1024;
/// The host holds the whole graph, so its size needs a bound.
const MAX_TASKS: u64 = 1 << 22;

pub(super) fn build(
    entry: &Entry,
    program: &Program,
    world: u64,
    options: &Options,
    control: &Control,
) -> Result<Graph, Failure> {
    if options.window > Options::WIDEST_WINDOW {
        return Err(Failure::WindowTooWide { widest: Options::WIDEST_WINDOW });
    }
    // A free sum groups by the vectors' width, which must not be the host's.
    let lanes = Simd::Scalar.lanes().expect("every machine has scalars");
    let shape = CompileOptions { lanes, tile: Schedule::TILE, workers: options.cores.max(1) as u64, world };
    let within = |budget: u64| {
        let plan_options = planner::Options { rewrite: options.rewrite, memory: Some(budget) };
        let plan = Plan::new(program, plan_options, Poll::NEVER)
            .map_err(|misfit| no_room(entry, options, misfit.node, false, misfit.needed, misfit.held))?;
        Host::new(entry, plan, shape, options, control).build()
    };
    // A plan's budget leaves out the inputs, so a plan that fills it may have to give way to a leaner one.
    within(options.memory).or_else(|failure| {
        let is_given = |value: &ValueId| program[*value].operation.is_given();
        let given: u64 = program.ids().filter(is_given).map(|value| program.length(value) * 8).sum();
        control.advance(0)?;
        let leaner = options.memory.checked_sub(given).filter(|_| given > 0);
        leaner.and_then(|budget| within(budget).ok()).ok_or(failure)
    })
}

fn no_room(
    entry: &Entry,
    options: &Options,
    node: NodeId,
    for_partial_results: bool,
    needed: u64,
    held: u64,
) -> Failure {
    let site = entry.checked[node].site;
    DeviceFull { site, for_partial_results, needed, held, capacity: options.memory }.into()
}

struct Host<'a> {
    entry: &'a Entry,
    shape: CompileOptions,
    options: &'a Options,
    control: &'a Control,
    graph: Graph,
    is_allocated: Vec<bool>,
    /// The bytes of the buffers that are allocated and may get more consumers.
    held: u64,
    /// The bytes that are sure to be free after the next barrier.
    retiring: u64,
    next_id: u32,
    /// The loop that is being recorded.
    scope: Option<LoopId>,
    recorder: Recorder,
}

impl<'a> Host<'a> {
    fn new(
        entry: &'a Entry,
        plan: Plan,
        shape: CompileOptions,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        let mut bodies: Vec<Body> = plan.program.loops.iter().map(|_| Body::default()).collect();
        let (mut buffers, mut homes) = (Vec::new(), Vec::new());
        let mut add = |role: Role, value: ValueId| {
            let length = plan.program.length(value);
            let bytes = if role == Role::Scalar { 0 } else { length.saturating_mul(8) };
            let granule = chunks::granule(length, shape.workers);
            buffers.push(Buffer { role, value, length, granule, bytes, consumers: 0 });
            BufferId(buffers.len() as u32 - 1)
        };
        // These come first, so that a slot's buffer has the slot's number.
        plan.slots.iter().for_each(|slot| _ = add(Role::Column, slot.values[0]));
        for value in plan.program.ids() {
            homes.push(match plan.storage(value) {
                Storage::Slot(slot) => Some(BufferId(slot.0)),
                Storage::Given => Some(add(Role::Column, value)),
                Storage::Scalar => Some(add(Role::Scalar, value)),
                Storage::Fused => None,
            });
            if let Operation::Tick(id) = plan.program[value].operation {
                bodies[id.index()].ticks.push(value);
            }
        }
        let is_allocated = buffers.iter().map(|buffer| buffer.role == Role::Scalar).collect();
        let passes = plan.tasks.iter().map(|_| None).collect();
        let graph = Graph { plan, buffers, homes, passes, submitted: Vec::new(), bodies };
        let (held, retiring, next_id, scope) = Default::default();
        let recorder = Recorder::new(0);
        Self { entry, shape, options, control, graph, is_allocated, held, retiring, next_id, scope, recorder }
    }

    fn build(mut self) -> Result<Graph, Failure> {
        let tasks = self.graph.plan.block(None).groups.concat();
        let mut outputs: Vec<_> = self.graph.plan.program.outputs.iter().map(|output| output.value).collect();
        outputs.sort_unstable();
        outputs.dedup();
        let mut last_users = FxHashMap::default();
        for &task in &tasks {
            last_users.extend(self.touched(task).into_iter().map(|value| (self.graph.home(value), task)));
        }
        outputs.iter().for_each(|&value| _ = last_users.remove(&self.graph.home(value)));

        self.barrier();
        for task in tasks {
            let touched = self.touched(task);
            touched.iter().try_for_each(|&value| self.provide(value))?;
            self.submit_task(task)?;
            for value in touched {
                let home = self.graph.home(value);
                if last_users.get(&home) == Some(&task) {
                    last_users.remove(&home);
                    self.retire(home);
                }
            }
        }
        for value in outputs {
            self.provide(value)?;
            self.submit_copies(value, Work::CopyOut, false)?;
        }
        self.barrier();
        Ok(self.graph)
    }

    fn touched(&self, task: TaskId) -> Vec<ValueId> {
        [&self.graph.plan[task].reads[..], &self.graph.plan[task].writes].concat()
    }

    fn steps(&mut self) -> &mut Vec<Step> {
        match self.scope {
            None => &mut self.graph.submitted,
            Some(id) => &mut self.graph.bodies[id.index()].steps,
        }
    }

    /// Ends the part that is open, and opens one in `scope`.
    fn barrier_into(&mut self, scope: Option<LoopId>) {
        let window = match scope {
            _ if !self.options.reduce_fan_in => 0,
            None => self.options.window,
            Some(_) => LONGEST_RECORDING,
        };
        let recorder = std::mem::replace(&mut self.recorder, Recorder::new(window));
        if let tasks @ 1.. = recorder.len() as u32 {
            let part = recorder.finish(self.next_id - tasks);
            self.steps().push(Step::Part(part));
        }
        (self.scope, self.retiring) = (scope, 0);
    }

    fn barrier(&mut self) {
        self.barrier_into(self.scope);
    }

    /// Allocates the value's buffer if nothing has yet, and copies an input or a literal in.
    fn provide(&mut self, value: ValueId) -> Result<(), Failure> {
        let home = self.graph.home(value);
        if !std::mem::replace(&mut self.is_allocated[home.0 as usize], true) {
            self.allocate(home)?;
            if self.graph.plan.storage(value) == Storage::Given {
                self.submit_copies(value, Work::CopyIn, true)?;
            }
        }
        Ok(())
    }

    fn allocate(&mut self, id: BufferId) -> Result<(), Failure> {
        let buffer = self.graph[id];
        let room = self.options.memory - self.held;
        if buffer.bytes > room {
            let for_partial_results = buffer.role == Role::Partials;
            let node = self.graph.plan.program[buffer.value].node;
            return Err(no_room(
                self.entry,
                self.options,
                node,
                for_partial_results,
                buffer.bytes,
                self.held,
            ));
        }
        self.expect_tasks(buffer.value, buffer.length.div_ceil(buffer.granule))?;
        if buffer.bytes > room - self.retiring {
            self.barrier();
        }
        self.held += buffer.bytes;
        self.steps().push(Step::Allocate(id));
        Ok(())
    }

    /// The buffer's last consumer has been submitted.
    fn retire(&mut self, buffer: BufferId) {
        self.held -= self.graph[buffer].bytes;
        self.retiring += self.graph[buffer].bytes;
    }

    fn expect_tasks(&self, value: ValueId, more: u64) -> Result<(), Failure> {
        let total = more.saturating_add(self.next_id.into());
        if total <= MAX_TASKS {
            return Ok(());
        }
        let site = self.entry.checked[self.graph.plan.program[value].node].site;
        Err(Failure::TooManyDeviceTasks { site, total, limit: MAX_TASKS })
    }

    fn submit(&mut self, work: Work, accesses: Vec<Access>, nanoseconds: u64) -> Result<(), Failure> {
        self.control.advance(0)?;
        if self.scope.is_some() && self.recorder.len() == LONGEST_RECORDING {
            self.barrier();
        }
        for access in accesses.iter().filter(|access| access.is_counted) {
            self.graph.buffers[access.buffer.0 as usize].consumers += 1;
        }
        self.recorder.add(Task { work, accesses: accesses.into(), nanoseconds });
        self.next_id += 1;
        Ok(())
    }

    fn access(&self, buffer: BufferId, granules: Range<u32>, value: ValueId, is_write: bool) -> Access {
        let is_counted = match self.graph[buffer].role {
            Role::Scalar => false,
            Role::Column => self.scope.is_none(),
            Role::Partials => true,
        };
        Access { buffer, granules, value, is_write, is_counted }
    }

    fn rows(&self, value: ValueId, rows: Range<u64>, is_write: bool) -> Access {
        let home = self.graph.home(value);
        self.access(home, self.graph[home].granules_of(rows), value, is_write)
    }

    fn whole(&self, value: ValueId, is_write: bool) -> Access {
        self.rows(value, 0..self.graph.plan.program.length(value), is_write)
    }

    fn fenced(&self, value: ValueId, is_write: bool) -> Access {
        let home = self.graph.home(value);
        self.access(home, self.graph[home].fenced(), value, is_write)
    }

    fn partials(&self, buffer: BufferId, partials: Range<u32>, is_write: bool) -> Access {
        self.access(buffer, partials, self.graph[buffer].value, is_write)
    }

    fn submit_copies(
        &mut self,
        value: ValueId,
        work: fn(ValueId, u32) -> Work,
        is_write: bool,
    ) -> Result<(), Failure> {
        let buffer = self.graph[self.graph.home(value)];
        (0..buffer.granules()).try_for_each(|granule| {
            let rows = buffer.rows(granule);
            let cost = costs::copying(rows.end - rows.start);
            self.submit(work(value, granule), vec![self.rows(value, rows, is_write)], cost)
        })
    }

    fn submit_task(&mut self, id: TaskId) -> Result<(), Failure> {
        let (plan, task) = (&self.graph.plan, &self.graph.plan[id]);
        match &task.work {
            planner::Work::Scalars(steps) => {
                let reads = task.reads.iter().map(|&value| self.whole(value, false));
                let accesses =
                    reads.chain(task.writes.iter().map(|&value| self.whole(value, true))).collect();
                self.submit(Work::Scalars(id), accesses, costs::computing(8 * steps.len() as u64))
            }
            planner::Work::Pass(pass) => {
                let mut chunks = Chunks::new(plan, pass, self.shape);
                let value = *chunks.code.results.first().unwrap_or(&task.writes[0]);
                self.expect_tasks(value, chunks.count())?;
                if chunks.needs_merge() {
                    let (length, bytes) =
                        (chunks.partial_count(), chunks.partial_numbers(plan, pass).saturating_mul(8));
                    let partials = BufferId(self.graph.buffers.len() as u32);
                    self.graph.buffers.push(Buffer {
                        role: Role::Partials,
                        value,
                        length,
                        granule: 1,
                        bytes,
                        consumers: 0,
                    });
                    self.allocate(partials)?;
                    chunks.partials = Some(partials);
                }
                self.submit_chunks(id, &chunks)?;
                self.submit_merge(id, &chunks)?;
                self.graph.passes[id.0 as usize] = Some(chunks);
                Ok(())
            }
            &planner::Work::Loop(of_loop) => {
                stacker::maybe_grow(128 << 10, 1 << 20, || self.record_loop(id, of_loop))
            }
        }
    }

    fn submit_chunks(&mut self, id: TaskId, chunks: &Chunks) -> Result<(), Failure> {
        let is_fenced = |&&(value, reach): &&(ValueId, Reach)| {
            reach == Reach::Whole && chunks.count() > 1 && self.graph[self.graph.home(value)].granules() > 1
        };
        let fenced: Vec<_> = chunks.reads.iter().filter(is_fenced).map(|read| read.0).collect();
        self.submit_fences(&fenced)?;
        for chunk in 0..chunks.count() as u32 {
            let rows = chunks.rows(chunk);
            let read = |&(value, reach): &(ValueId, Reach)| match reach {
                Reach::Whole if fenced.contains(&value) => Some(self.fenced(value, false)),
                Reach::Whole => Some(self.whole(value, false)),
                Reach::Rows(by) => {
                    let rows = chunks.moved_rows(chunk, by);
                    (!rows.is_empty()).then(|| self.rows(value, rows, false))
                }
            };
            let mut accesses: Vec<_> = chunks.reads.iter().filter_map(read).collect();
            accesses
                .extend(chunks.code.destinations.iter().map(|&value| self.rows(value, rows.clone(), true)));
            if let Some(partials) = chunks.partials {
                let own = chunks.partial_of(chunk);
                accesses.extend((own != chunk).then(|| self.partials(partials, own..own + 1, false)));
                accesses.push(self.partials(partials, own..own + 1, true));
            }
            let cost = costs::computing((rows.end - rows.start).saturating_mul(chunks.code.row_cost));
            self.submit(Work::Chunk(id, chunk), accesses, cost)?;
        }
        self.submit_fences(&fenced)
    }

    fn submit_fences(&mut self, columns: &[ValueId]) -> Result<(), Failure> {
        columns.iter().try_for_each(|&value| {
            let accesses = vec![self.whole(value, false), self.fenced(value, true)];
            self.submit(Work::Fence(value), accesses, costs::computing(0))
        })
    }

    fn submit_merge(&mut self, id: TaskId, chunks: &Chunks) -> Result<(), Failure> {
        let Some(partials) = chunks.partials else { return Ok(()) };
        let all = 0..self.graph[partials].granules();
        let mut accesses = vec![self.partials(partials, all.clone(), false)];
        // Merging turns a scan's totals into its bases.
        accesses.extend(chunks.needs_bases().then(|| self.partials(partials, all.clone(), true)));
        accesses.extend(chunks.code.results.iter().map(|&value| self.whole(value, true)));
        self.submit(Work::Merge(id), accesses, costs::computing(self.graph[partials].bytes / 8))?;

        for chunk in all.filter(|_| chunks.needs_bases()) {
            let rows = chunks.rows(chunk);
            let mut accesses = vec![self.partials(partials, chunk..chunk + 1, false)];
            for &value in &chunks.code.destinations {
                if matches!(self.graph.plan.program[value].operation, Operation::Reduce(_)) {
                    accesses.extend([false, true].map(|is_write| self.rows(value, rows.clone(), is_write)));
                }
            }
            self.submit(Work::Bases(id, chunk), accesses, costs::computing(rows.end - rows.start))?;
        }
        self.retire(partials);
        Ok(())
    }

    fn record_loop(&mut self, task: TaskId, id: LoopId) -> Result<(), Failure> {
        let (outer, block) = (self.scope, self.graph.plan.block(Some(id)));
        let (own, tasks): (Vec<_>, _) =
            (block.slots.iter().map(|slot| BufferId(slot.0)).collect(), block.groups.concat());
        self.barrier();
        own.iter().try_for_each(|&buffer| self.allocate(buffer))?;
        self.steps().push(Step::Loop(id));

        self.barrier_into(Some(id));
        tasks.iter().try_for_each(|&task| self.submit_task(task))?;
        own.iter().for_each(|&buffer| self.retire(buffer));
        self.barrier_into(outer);

        let graph = &self.graph;
        let borrowed = self.touched(task).into_iter().map(|value| graph.home(value));
        let borrowed = borrowed.filter(|&buffer| outer.is_none() && graph[buffer].role == Role::Column);
        let held: Vec<_> = own.into_iter().chain(borrowed).collect();
        let written =
            tasks.iter().flat_map(|&task| &graph.plan[task].writes).map(|&value| graph.home(value)).collect();
        held.iter().for_each(|buffer| self.graph.buffers[buffer.0 as usize].consumers += 1);
        let body = &mut self.graph.bodies[id.index()];
        (body.held, body.written) = (held, written);
        Ok(())
    }
}
