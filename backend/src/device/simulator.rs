//! The event loop: idle cores take ready tasks in a seeded order, and a task that retires wakes those that wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lanekeeper_data::Column;
use lanekeeper_plan::planner::Storage;
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Part, Step, Task};
use super::hazard::Hazard;
use super::memory::Memory;
use super::timeline::Tracer;
use super::{Options, Run, Statistics, costs};
use crate::control::Control;
use crate::failure::Failure;
use crate::job::Job;
use crate::kernels::{Partials, Registers};

pub(super) struct Simulator<'a> {
    pub(super) job: &'a Job,
    pub(super) graph: &'a Graph,
    pub(super) control: &'a Control,
    pub(super) memory: Memory<'a>,
    pub(super) random: fastrand::Rng,
    /// In nanoseconds.
    pub(super) now: u64,
    /// How many tasks have retired.
    pub(super) turn: u64,
    pub(super) statistics: Statistics,
    pub(super) tracer: Option<Tracer<'a>>,
    /// The host's copy of each output.
    pub(super) copied_out: FxHashMap<ValueId, Vec<f64>>,
    pub(super) registers: Registers,
    pub(super) totals: Partials,
    cores: usize,
    queues: Queues,
}

/// Kept from part to part, so that a tick does not allocate them.
#[derive(Default)]
struct Queues {
    fan_in: Vec<u32>,
    ready: Vec<u32>,
    idle_cores: Vec<u32>,
    /// The time at which it ends, the core and the task.
    running: BinaryHeap<Reverse<(u64, u32, u32)>>,
}

impl<'a> Simulator<'a> {
    pub(super) fn new(
        job: &'a Job,
        graph: &'a Graph,
        options: &Options,
        control: &'a Control,
    ) -> Result<Self, Failure> {
        let ([submitted, recorded], cores) = (graph.counts(), options.cores.max(1));
        let mut simulator = Self {
            job,
            graph,
            control,
            memory: Memory::new(graph, options.memory),
            random: fastrand::Rng::with_seed(options.seed),
            now: 0,
            turn: 0,
            statistics: Statistics { submitted, recorded, ..Statistics::default() },
            tracer: options.timeline.map(|most| Tracer::new(&job.entry, &graph.plan, cores, most)),
            copied_out: FxHashMap::default(),
            registers: Registers::default(),
            totals: Partials::default(),
            cores,
            queues: Queues::default(),
        };
        // Scalars that the host knows travel with each launch, and need no copy.
        let plan = &graph.plan;
        for value in plan.program.ids().filter(|&value| plan.storage(value) == Storage::Scalar) {
            let number = match plan.program[value].operation {
                Operation::Constant(bits) => f64::from_bits(bits),
                Operation::Input(_) | Operation::Column(_) => simulator.given(value)[0],
                _ => continue,
            };
            simulator.memory.set(value, number)?;
        }
        Ok(simulator)
    }

    pub(super) fn run(mut self) -> Result<Run, Failure> {
        let graph = self.graph;
        self.control.expect(most_tasks_and_ticks(graph));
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
            timeline: self.tracer.map(Tracer::finish),
        })
    }

    pub(super) fn run_steps(&mut self, steps: &[Step]) -> Result<(), Failure> {
        for step in steps {
            match step {
                Step::Allocate(buffer) => self.memory.allocate(*buffer),
                Step::Part(part) => self.run_part(part)?,
                Step::Loop(id) => stacker::maybe_grow(128 << 10, 1 << 20, || self.run_loop(*id))?,
            }
        }
        Ok(())
    }

    /// Of several failures, that of the first task to be submitted is reported, whichever came first.
    fn run_part(&mut self, part: &Part) -> Result<(), Failure> {
        let mut queues = std::mem::take(&mut self.queues);
        let Queues { fan_in, ready, idle_cores, running } = &mut queues;
        let count = part.tasks.len();
        fan_in.clear();
        fan_in.extend((0..count).map(|place| part.producers.of(place).len() as u32));
        ready.extend((0..count as u32).filter(|&place| fan_in[place as usize] == 0));
        idle_cores.clear();
        idle_cores.extend((0..self.cores.min(count) as u32).rev());
        let (mut dispatched_at, mut failed) = (self.now, None::<(u32, Failure)>);
        loop {
            while !ready.is_empty()
                && let Some(core) = idle_cores.pop()
            {
                let place = ready.swap_remove(self.random.u32(..ready.len() as u32) as usize);
                dispatched_at = dispatched_at.max(self.now) + costs::DISPATCH;
                let end = self.start(part, place as usize, core, dispatched_at)?;
                running.push(Reverse((end, core, place)));
            }
            let Some(Reverse((end, core, place))) = running.pop() else { break };
            self.now = end;
            idle_cores.push(core);
            self.control.advance(1)?;
            if failed.as_ref().is_some_and(|(first, _)| *first < place) {
                continue;
            }
            if let Err(failure) = self.retire(&part.tasks[place as usize]) {
                failed = Some((place, failure));
                continue;
            }
            for &waiting in part.wakes.of(place as usize) {
                fan_in[waiting as usize] -= 1;
                ready.extend((fan_in[waiting as usize] == 0).then_some(waiting));
            }
        }
        if let Some((_, failure)) = failed {
            return Err(failure);
        }
        if let Some(place) = fan_in.iter().position(|&count| count > 0) {
            return Err(Hazard::NeverReady(part.first_id + place as u32).into());
        }
        self.queues = queues;
        self.statistics.run += part.counts(0..count);
        self.now += costs::BARRIER;
        Ok(())
    }

    /// Returns the time at which the task will retire.
    fn start(&mut self, part: &Part, place: usize, core: u32, time: u64) -> Result<u64, Hazard> {
        let task = &part.tasks[place];
        self.check(task)?;
        let jitter = self.random.u64(..=task.nanoseconds / costs::JITTER);
        let duration = task.nanoseconds + jitter + costs::WAKE * part.wakes.of(place).len() as u64;
        if let Some(tracer) = &mut self.tracer {
            let (kind, values) = self.graph.subject(&task.work);
            tracer.add(core, time, duration, kind, values);
        }
        Ok(time + duration)
    }

    fn check(&self, task: &Task) -> Result<(), Hazard> {
        task.accesses.iter().try_for_each(|access| self.memory.check(access))
    }

    /// What a task reads must be there from its start to its end. What it writes appears at its end.
    fn retire(&mut self, task: &Task) -> Result<(), Failure> {
        self.check(task)?;
        self.turn += 1;
        self.execute(task.work)?;
        for write in task.accesses.iter().filter(|access| access.is_write) {
            self.memory.record(write)?;
        }
        for access in task.accesses.iter().filter(|access| access.is_counted) {
            self.memory.release(access.buffer);
        }
        Ok(())
    }
}

/// If no loop stops early.
fn most_tasks_and_ticks(graph: &Graph) -> u64 {
    let total = |steps: &[Step], of_loops: &[u64]| {
        let of_step = |step: &Step| match step {
            Step::Allocate(_) => 0,
            Step::Part(part) => part.tasks.len() as u64,
            Step::Loop(id) => of_loops[id.index()],
        };
        steps.iter().map(of_step).fold(0, u64::saturating_add)
    };
    let mut of_loops = vec![0; graph.bodies.len()];
    // A loop inside another has the higher id.
    for (index, (body, written)) in graph.bodies.iter().zip(&graph.plan.program.loops).enumerate().rev() {
        of_loops[index] =
            total(&body.steps, &of_loops).saturating_add(1).saturating_mul(written.ticks.len() as u64);
    }
    total(&graph.submitted, &of_loops)
}
