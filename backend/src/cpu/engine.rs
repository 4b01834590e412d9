//! Prepares each task once, and runs a block's groups.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::planner::{self, Plan, TaskId, Work};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};

use super::loops::Loop;
use super::passes::Pass;
use super::peers::{Peers, own_rows};
use super::store::Store;
use super::threads::Threads;
use super::{Run, Timing};
use crate::control::Control;
use crate::failure::Failure;
use crate::job::Job;
use crate::kernels::{CompileOptions, CompiledPass, Partials, Registers};

/// Costs are roughly in additions of a vectorised loop. A task below this leaves it to the loop around it
/// to look at the clock and to report progress.
pub(super) const WORTH_WATCHING: u64 = 1 << 14;
/// Below this, waking another thread takes longer than the work that it would take over.
pub(super) const WORTH_A_THREAD: u64 = 1 << 18;
const SCALAR_STEP_COST: u64 = 8;
const PASS_COST: u64 = 256;

pub(super) struct Engine<'a> {
    pub(super) job: &'a Job,
    pub(super) plan: &'a Plan,
    pub(super) control: &'a Control,
    pub(super) store: Store<'a>,
    pub(super) threads: Threads,
    pub(super) peers: Option<&'a dyn Peers>,
    tasks: Vec<Task>,
    /// The groups of what runs once.
    groups: Vec<Group>,
    pub(super) loops: Vec<Loop>,
}

/// What a thread uses again from task to task, so that a tick allocates nothing.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) registers: Registers,
    pub(super) partials: Partials,
    pub(super) totals: Partials,
    pub(super) scalars: Vec<f64>,
}

struct Task {
    work: Prepared,
    /// Of one run.
    cost: u64,
    is_in_loop: bool,
    nanoseconds: AtomicU64,
    runs: AtomicU64,
}

enum Prepared {
    Scalars(Vec<ScalarStep>),
    Pass(Box<Pass>),
    Loop(LoopId),
}

struct ScalarStep {
    /// `None` copies.
    op: Option<Elementwise>,
    operands: [ValueId; 3],
    out: ValueId,
}

#[derive(Default)]
pub(super) struct Group {
    /// Those that are too small to hand over, and those that keep all the threads busy by themselves.
    in_turn: Vec<TaskId>,
    /// These get a thread each.
    side_by_side: Vec<TaskId>,
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        job: &'a Job,
        plan: &'a Plan,
        shape: CompileOptions,
        threads: Threads,
        peers: Option<&'a dyn Peers>,
        control: &'a Control,
    ) -> Self {
        let tasks =
            plan.tasks.iter().map(|task| Task::new(plan, task, shape, threads.count(), peers)).collect();
        let store = Store::new(job, plan, peers);
        let mut engine = Self {
            job,
            plan,
            control,
            store,
            threads,
            peers,
            tasks,
            groups: Vec::new(),
            loops: Loop::all(plan),
        };
        let mut loop_tasks = vec![None; engine.loops.len()];
        for (index, task) in plan.tasks.iter().enumerate() {
            if let Work::Loop(id) = task.work {
                loop_tasks[id.index()] = Some(index);
            }
        }
        // A loop's cost comes from those inside it, which have higher ids.
        for (index, task) in loop_tasks.into_iter().enumerate().rev() {
            let (id, Some(task)) = (LoopId(index as u32), task) else { continue };
            let tick_cost = engine.cost_of(Some(id), |_| true);
            engine.tasks[task].cost = tick_cost.saturating_mul(plan.program[id].ticks.len() as u64);
            engine.loops[index].unwatched_cost = engine.cost_of(Some(id), |cost| cost < WORTH_WATCHING);
            engine.loops[index].groups = engine.groups_of(Some(id));
        }
        engine.groups = engine.groups_of(None);
        engine
    }

    fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id.0 as usize]
    }

    /// Of one run of a block, counting the tasks whose cost passes the test.
    fn cost_of(&self, scope: Option<LoopId>, counts: impl Fn(u64) -> bool) -> u64 {
        let costs = self.plan.block(scope).groups.iter().flatten().map(|&id| self.task(id).cost);
        costs.filter(|&cost| counts(cost)).fold(SCALAR_STEP_COST, u64::saturating_add)
    }

    fn groups_of(&self, scope: Option<LoopId>) -> Vec<Group> {
        let group = |tasks: &Vec<TaskId>| {
            let wants_one_thread =
                |id: &TaskId| self.task(*id).cost >= WORTH_WATCHING && self.task(*id).threads() == 1;
            let (side_by_side, in_turn): (Vec<_>, _) = tasks.iter().copied().partition(wants_one_thread);
            let costs = side_by_side.iter().map(|&id| self.task(id).cost);
            let beside_the_largest = costs.clone().fold(0, u64::saturating_add) - costs.max().unwrap_or(0);
            // Ranks must meet their exchanges in one order.
            if self.threads.count() > 1 && self.peers.is_none() && beside_the_largest >= WORTH_A_THREAD / 2 {
                Group { in_turn, side_by_side }
            } else {
                Group { in_turn: tasks.clone(), ..Group::default() }
            }
        };
        self.plan.block(scope).groups.iter().map(group).collect()
    }

    pub(super) fn run(self) -> Result<Run, Failure> {
        self.control.expect(self.cost_of(None, |cost| cost >= WORTH_WATCHING));
        let mut last_used = vec![Vec::new(); self.groups.len()];
        for &slot in &self.plan.block(None).slots {
            if let Some(slots) = last_used.get_mut(*self.plan[slot].groups.end() as usize) {
                slots.push(slot);
            }
        }
        let scratch = &mut Scratch::default();
        for (group, slots) in self.groups.iter().zip(last_used) {
            self.control.advance(0)?;
            self.run_group(group, scratch)?;
            slots.into_iter().for_each(|slot| self.store.release(slot));
        }
        let timings = (0..).zip(&self.tasks).map(|(id, task)| Timing {
            task: TaskId(id),
            time: Duration::from_nanos(task.nanoseconds.load(Relaxed)),
            runs: task.runs.load(Relaxed),
            threads: task.threads(),
        });
        let timings = timings.filter(|timing| timing.runs > 0).collect();
        Ok(Run { outputs: self.job.outputs(self.store.take_outputs()), timings })
    }

    #[inline]
    pub(super) fn run_group(&self, group: &Group, scratch: &mut Scratch) -> Result<(), Failure> {
        for &id in &group.in_turn {
            self.run_task(id, scratch)?;
        }
        if group.side_by_side.is_empty() { Ok(()) } else { self.run_side_by_side(&group.side_by_side) }
    }

    /// Of several failures, that of the first task is reported, whichever came first.
    fn run_side_by_side(&self, tasks: &[TaskId]) -> Result<(), Failure> {
        let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        self.threads.together(tasks.len(), &|| {
            let scratch = &mut Scratch::default();
            while let Some(&id) = tasks.get(next.fetch_add(1, Relaxed)) {
                if let Err(failure) = self.run_task(id, scratch) {
                    next.store(tasks.len(), Relaxed);
                    failures.lock().expect("no thread panics").push((id, failure));
                }
            }
        });
        let failures = failures.into_inner().expect("no thread panics");
        failures.into_iter().min_by_key(|(id, _)| *id).map_or(Ok(()), |(_, failure)| Err(failure))
    }

    #[inline(always)]
    fn run_task(&self, id: TaskId, scratch: &mut Scratch) -> Result<(), Failure> {
        let task = self.task(id);
        let is_watched = task.cost >= WORTH_WATCHING;
        let started = (is_watched || !task.is_in_loop).then(Instant::now);
        match &task.work {
            Prepared::Scalars(steps) => {
                self.run_scalars(steps);
                if is_watched {
                    self.control.advance(task.cost)?;
                }
            }
            Prepared::Pass(pass) => self.run_pass(pass, is_watched, scratch)?,
            Prepared::Loop(id) => {
                stacker::maybe_grow(128 << 10, 1 << 20, || self.run_loop(*id, is_watched, scratch))?
            }
        }
        if let Some(started) = started {
            task.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
            task.runs.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn run_scalars(&self, steps: &[ScalarStep]) {
        for &ScalarStep { op, operands: [a, b, c], out } in steps {
            let operands = [self.store.get(a), self.store.get(b), self.store.get(c)];
            self.store.set(out, op.map_or(operands[0], |op| op.apply(operands)));
        }
    }
}

impl Task {
    /// A loop's cost is left for later.
    fn new(
        plan: &Plan,
        task: &planner::Task,
        shape: CompileOptions,
        threads: usize,
        peers: Option<&dyn Peers>,
    ) -> Self {
        let scalar_step = |&out: &ValueId| {
            let value = plan.program[out];
            let op = if let Operation::Map(op) = value.operation { Some(op) } else { None };
            ScalarStep {
                op,
                operands: std::array::from_fn(|index| value.operands[index.min(value.operands.len() - 1)]),
                out,
            }
        };
        let (work, cost) = match &task.work {
            Work::Scalars(steps) => (
                Prepared::Scalars(steps.iter().map(scalar_step).collect()),
                steps.len() as u64 * SCALAR_STEP_COST,
            ),
            Work::Loop(id) => (Prepared::Loop(*id), 0),
            Work::Pass(pass) => {
                let code = CompiledPass::new(plan, pass, shape);
                let cost = code.rows.saturating_mul(code.row_cost).saturating_add(PASS_COST);
                let (rows, workers) =
                    (own_rows(peers, code.rows), shape.workers / peers.map_or(1, Peers::count) as u64);
                (Prepared::Pass(Box::new(Pass::new(code, rows, workers, threads))), cost)
            }
        };
        Self {
            work,
            cost,
            is_in_loop: task.scope.is_some(),
            nanoseconds: AtomicU64::new(0),
            runs: AtomicU64::new(0),
        }
    }

    fn threads(&self) -> usize {
        if let Prepared::Pass(pass) = &self.work { pass.threads } else { 1 }
    }
}
