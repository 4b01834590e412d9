//! The event loop: idle cores take ready tasks in a seeded order, and a task that retires wakes those that wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lanekeeper_base::control::Control;
use lanekeeper_data::Column;
use lanekeeper_plan::planner::Storage;
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::FxHashMap;

use super::graph::{Batch, DeviceTask, HostStep, TaskGraph};
use super::hazard::Hazard;
use super::memory::Memory;
use super::timeline::TimelineBuilder;
use super::{Options, Run, Statistics, costs, loops, work};
use crate::failure::Failure;
use crate::job::Job;
use crate::kernels::{Partials, Registers};

pub(super) struct Simulator<'a> {
    pub(super) job: &'a Job,
    pub(super) graph: &'a TaskGraph,
    pub(super) control: &'a Control,
    pub(super) memory: Memory<'a>,
    pub(super) random: fastrand::Rng,
    /// The simulated time, in nanoseconds.
    pub(super) now: u64,
    /// How many tasks have retired.
    pub(super) turn: u64,
    pub(super) statistics: Statistics,
    pub(super) timeline: Option<TimelineBuilder<'a>>,
    /// The host's copy of each output.
    pub(super) copied_out: FxHashMap<ValueId, Vec<f64>>,
    pub(super) registers: Registers,
    pub(super) totals: Partials,
    cores: usize,
    queues: Queues,
}

/// These are kept from batch to batch, so that a tick does not allocate them.
#[derive(Default)]
struct Queues {
    /// How many producers each task still waits for.
    fan_in: Vec<u32>,
    ready: Vec<u32>,
    idle_cores: Vec<u32>,
    running: BinaryHeap<Reverse<RunningTask>>,
}

/// These sort by the time at which they end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunningTask {
    end: u64,
    core: u32,
    index: u32,
}

impl<'a> Simulator<'a> {
    pub(super) fn new(
        job: &'a Job,
        graph: &'a TaskGraph,
        options: &Options,
        control: &'a Control,
    ) -> Result<Self, Failure> {
        let submitted = graph.submitted_counts();
        let recorded = graph.recorded_counts();
        let cores = options.cores.max(1);
        let mut simulator = Self {
            job,
            graph,
            control,
            memory: Memory::new(graph, options.memory),
            random: fastrand::Rng::with_seed(options.seed),
            now: 0,
            turn: 0,
            statistics: Statistics { submitted, recorded, ..Statistics::default() },
            timeline: options
                .timeline
                .map(|max_spans| TimelineBuilder::new(&job.entry, &graph.plan, cores, max_spans)),
            copied_out: FxHashMap::default(),
            registers: Registers::default(),
            totals: Partials::default(),
            cores,
            queues: Queues::default(),
        };
        // Scalars that the host knows travel with each launch, and need no copy.
        let plan = &graph.plan;
        for value in plan.program.ids().filter(|&value| plan.storage(value) == Storage::Scalar) {
            let operation = plan.program[value].operation;
            if let Operation::Constant(bits) = operation {
                simulator.memory.set(value, f64::from_bits(bits))?;
            } else if operation.is_given() {
                let number = work::given(&simulator, value)[0];
                simulator.memory.set(value, number)?;
            }
        }
        Ok(simulator)
    }

    pub(super) fn run(mut self) -> Result<Run, Failure> {
        let _span = tracing::debug_span!("simulate").entered();
        let graph = self.graph;
        self.control.expect(max_tasks_and_ticks(graph));
        self.run_steps(&graph.submitted)?;
        let columns: FxHashMap<ValueId, Column> =
            self.copied_out.into_iter().map(|(value, elements)| (value, elements.into())).collect();
        let outputs = graph.plan.program.outputs.iter().map(|output| columns[&output.value].clone());
        Ok(Run {
            outputs: self.job.outputs(outputs),
            statistics: Statistics {
                simulated_nanoseconds: self.now,
                peak_bytes: self.memory.peak,
                ..self.statistics
            },
            timeline: self.timeline.map(|timeline| timeline.finish(self.now)),
        })
    }

    pub(super) fn run_steps(&mut self, steps: &[HostStep]) -> Result<(), Failure> {
        for step in steps {
            match step {
                HostStep::Allocate(buffer) => self.memory.allocate(*buffer),
                HostStep::Batch(batch) => self.run_batch(batch)?,
                HostStep::Loop(id) => stacker::maybe_grow(128 << 10, 1 << 20, || loops::run_loop(self, *id))?,
            }
        }
        Ok(())
    }

    /// Of several failures, that of the first task to be submitted is reported, whichever came first.
    fn run_batch(&mut self, batch: &Batch) -> Result<(), Failure> {
        let mut queues = std::mem::take(&mut self.queues);
        let Queues { fan_in, ready, idle_cores, running } = &mut queues;
        let count = batch.tasks.len();
        fan_in.clear();
        fan_in.extend((0..count).map(|index| batch.producers.of(index).len() as u32));
        ready.extend((0..count as u32).filter(|&index| fan_in[index as usize] == 0));
        idle_cores.clear();
        idle_cores.extend((0..self.cores.min(count) as u32).rev());
        let mut dispatched_at = self.now;
        let mut failed: Option<(u32, Failure)> = None;
        loop {
            while !ready.is_empty()
                && let Some(core) = idle_cores.pop()
            {
                let index = ready.swap_remove(self.random.u32(..ready.len() as u32) as usize);
                dispatched_at = dispatched_at.max(self.now) + costs::DISPATCH;
                let end = self.start(batch, index as usize, core, dispatched_at)?;
                running.push(Reverse(RunningTask { end, core, index }));
            }
            let Some(Reverse(RunningTask { end, core, index })) = running.pop() else { break };
            self.now = end;
            idle_cores.push(core);
            self.control.advance(1)?;
            if failed.as_ref().is_some_and(|(first, _)| *first < index) {
                continue;
            }
            if let Err(failure) = self.retire(&batch.tasks[index as usize]) {
                failed = Some((index, failure));
                continue;
            }
            for &waiting in batch.wakes.of(index as usize) {
                fan_in[waiting as usize] -= 1;
                if fan_in[waiting as usize] == 0 {
                    ready.push(waiting);
                }
            }
        }
        if let Some((_, failure)) = failed {
            return Err(failure);
        }
        if let Some(index) = fan_in.iter().position(|&count| count > 0) {
            return Err(Hazard::NeverReady { task: batch.first_id + index as u32 }.into());
        }
        self.queues = queues;
        self.statistics.run += batch.counts(0..count);
        self.now += costs::BARRIER;
        Ok(())
    }

    /// Returns the time at which the task will retire.
    fn start(&mut self, batch: &Batch, index: usize, core: u32, time: u64) -> Result<u64, Hazard> {
        let task = &batch.tasks[index];
        self.check(task)?;
        let jitter = self.random.u64(..=task.nanoseconds / costs::JITTER);
        let duration = task.nanoseconds + jitter + costs::WAKE * batch.wakes.of(index).len() as u64;
        if let Some(timeline) = &mut self.timeline {
            let (kind, values) = self.graph.subject(&task.work);
            timeline.add(core, time, duration, kind, values);
        }
        Ok(time + duration)
    }

    fn check(&self, task: &DeviceTask) -> Result<(), Hazard> {
        for access in &task.accesses {
            self.memory.check(access)?;
        }
        Ok(())
    }

    /// What a task reads must be there from its start to its end. What it writes appears at its end.
    fn retire(&mut self, task: &DeviceTask) -> Result<(), Failure> {
        self.check(task)?;
        self.turn += 1;
        work::execute(self, task.work)?;
        for write in task.accesses.iter().filter(|access| access.is_write()) {
            self.memory.record(write)?;
        }
        for access in task.accesses.iter().filter(|access| access.is_counted) {
            self.memory.release(access.buffer);
        }
        Ok(())
    }
}

/// Returns how many tasks and ticks a run has if no loop stops early.
fn max_tasks_and_ticks(graph: &TaskGraph) -> u64 {
    let total = |steps: &[HostStep], loop_totals: &[u64]| {
        let of_step = |step: &HostStep| match step {
            HostStep::Allocate(_) => 0,
            HostStep::Batch(batch) => batch.tasks.len() as u64,
            HostStep::Loop(id) => loop_totals[id.index()],
        };
        steps.iter().map(of_step).fold(0, u64::saturating_add)
    };
    let mut loop_totals = vec![0; graph.bodies.len()];
    // A loop inside another has the higher id.
    for (index, (body, of_loop)) in graph.bodies.iter().zip(&graph.plan.program.loops).enumerate().rev() {
        loop_totals[index] =
            total(&body.steps, &loop_totals).saturating_add(1).saturating_mul(of_loop.ticks.len() as u64);
    }
    total(&graph.submitted, &loop_totals)
}
