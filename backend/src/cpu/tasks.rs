//! Prepares each task of a plan once: its code, its cost, and whether it gets a thread of its own.
//!
//! Costs are roughly in additions of a vectorised loop.

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::planner::{Plan, Task, TaskId, Work};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};

use super::array_tasks::PreparedArray;
use super::keyed::KeyedPass;
use super::loops::PreparedLoop;
use super::passes::PreparedPass;
use super::peers::{Peers, own_rows};
use crate::kernels::{CompileOptions, CompiledPass};

/// A task that costs at least this is *watched*: it is timed, reports its progress, and checks whether to stop.
/// A cheaper one leaves that to the loop around it.
pub(super) const MIN_WATCHED_COST: u64 = 1 << 14;
/// Below this, waking another thread takes longer than the work that it would take over.
pub(super) const MIN_PARALLEL_COST: u64 = 1 << 18;
const SCALAR_STEP_COST: u64 = 8;
/// The cost of starting a pass or an array operation, however few its rows.
const PASS_COST: u64 = 256;

pub(super) struct PreparedPlan {
    tasks: Vec<PreparedTask>,
    /// The groups of the block that runs once.
    pub(super) groups: Vec<PreparedGroup>,
    pub(super) loops: Vec<PreparedLoop>,
}

pub(super) struct PreparedTask {
    pub(super) work: PreparedWork,
    /// The cost of running it once.
    pub(super) cost: u64,
    pub(super) is_in_loop: bool,
}

pub(super) enum PreparedWork {
    Scalars(Vec<ScalarStep>),
    Pass(Box<PreparedPass>),
    Array(PreparedArray),
    Loop(LoopId),
}

pub(super) struct ScalarStep {
    pub(super) op: Elementwise,
    /// The last operand is repeated to make three, so that running a step needs no count.
    pub(super) operands: [ValueId; 3],
    pub(super) out: ValueId,
}

/// Tasks that do not depend on each other.
pub(super) struct PreparedGroup {
    /// The tasks that are too small to hand over, and those that keep all the threads busy by themselves.
    pub(super) in_turn: Vec<TaskId>,
    /// These tasks get a thread each.
    pub(super) side_by_side: Vec<TaskId>,
}

impl PreparedPlan {
    pub(super) fn new(
        plan: &Plan,
        options: CompileOptions,
        threads: usize,
        peers: Option<&dyn Peers>,
    ) -> Self {
        let tasks =
            plan.tasks.iter().map(|task| PreparedTask::new(plan, task, options, threads, peers)).collect();
        let mut prepared =
            Self { tasks, groups: Vec::new(), loops: PreparedLoop::all(plan, options.workers) };
        // Ranks must meet their exchanges in one order, so they run one task at a time.
        let may_overlap = threads > 1 && peers.is_none();

        let mut loop_tasks = Vec::new();
        for (index, task) in plan.tasks.iter().enumerate() {
            if let Work::Loop(id) = task.work {
                loop_tasks.push((id, index));
            }
        }
        // A loop's cost comes from the loops inside it, which have higher ids.
        loop_tasks.sort_unstable();
        for &(id, task) in loop_tasks.iter().rev() {
            let tick_cost = prepared.block_cost(plan, Some(id), |_| true);
            let is_flat = prepared.loops[id.index()].flat.is_some();
            let unwatched_cost = prepared.block_cost(plan, Some(id), |task| is_flat || !task.is_watched());
            prepared.tasks[task].cost = tick_cost.saturating_mul(plan.program[id].ticks.len() as u64);
            prepared.loops[id.index()].unwatched_cost = unwatched_cost;
            prepared.loops[id.index()].groups = prepared.groups_of(plan, Some(id), may_overlap);
        }
        prepared.groups = prepared.groups_of(plan, None, may_overlap);
        prepared
    }

    #[inline]
    pub(super) fn task(&self, id: TaskId) -> &PreparedTask {
        &self.tasks[id.0 as usize]
    }

    /// Returns the work that a whole run reports as progress.
    pub(super) fn watched_cost(&self, plan: &Plan) -> u64 {
        self.block_cost(plan, None, PreparedTask::is_watched)
    }

    /// Returns the cost of a whole run.
    pub(super) fn cost(&self, plan: &Plan) -> u64 {
        self.block_cost(plan, None, |_| true)
    }

    /// Returns the cost of one run of a block, counting only the tasks that pass the test.
    fn block_cost(&self, plan: &Plan, scope: Option<LoopId>, counts: impl Fn(&PreparedTask) -> bool) -> u64 {
        // Even an empty tick costs something, or an endless loop would never check whether to stop.
        let mut cost = SCALAR_STEP_COST;
        for &id in plan.block(scope).groups.iter().flatten() {
            let task = self.task(id);
            if counts(task) {
                cost = cost.saturating_add(task.cost);
            }
        }
        cost
    }

    fn groups_of(&self, plan: &Plan, scope: Option<LoopId>, may_overlap: bool) -> Vec<PreparedGroup> {
        plan.block(scope).groups.iter().map(|tasks| self.group(tasks, may_overlap)).collect()
    }

    fn group(&self, tasks: &[TaskId], may_overlap: bool) -> PreparedGroup {
        let mut group = PreparedGroup { in_turn: Vec::new(), side_by_side: Vec::new() };
        let mut total_cost = 0u64;
        let mut largest_cost = 0;
        for &id in tasks {
            let task = self.task(id);
            if task.is_watched() && task.threads() == 1 {
                group.side_by_side.push(id);
                total_cost = total_cost.saturating_add(task.cost);
                largest_cost = largest_cost.max(task.cost);
            } else {
                group.in_turn.push(id);
            }
        }
        // Overlapping can save no more than the tasks beside the largest cost.
        if may_overlap && total_cost - largest_cost >= MIN_PARALLEL_COST / 2 {
            group
        } else {
            PreparedGroup { in_turn: tasks.to_vec(), side_by_side: Vec::new() }
        }
    }
}

impl PreparedTask {
    /// A loop's cost is left at zero, since it comes from other tasks.
    fn new(
        plan: &Plan,
        task: &Task,
        options: CompileOptions,
        threads: usize,
        peers: Option<&dyn Peers>,
    ) -> Self {
        let (work, cost) = match &task.work {
            Work::Scalars(steps) => {
                let prepared = steps.iter().map(|&step| ScalarStep::new(plan, step)).collect();
                (PreparedWork::Scalars(prepared), steps.len() as u64 * SCALAR_STEP_COST)
            }
            Work::Loop(id) => (PreparedWork::Loop(*id), 0),
            Work::Pass(pass) => {
                let code = CompiledPass::new(plan, pass, options);
                let cost = code.rows.saturating_mul(code.row_cost).saturating_add(PASS_COST);
                let rows = own_rows(peers, code.rows);
                let own_workers = options.workers / peers.map_or(1, Peers::count) as u64;
                // A rank holds some of the rows of every group, so it cannot share the work by groups.
                let by_groups = if peers.is_none() && cost >= MIN_PARALLEL_COST {
                    KeyedPass::new(plan, &code, options.workers, threads)
                } else {
                    None
                };
                (
                    PreparedWork::Pass(Box::new(PreparedPass::new(
                        code,
                        by_groups,
                        rows,
                        own_workers,
                        threads,
                    ))),
                    cost,
                )
            }
            Work::Array(value) => {
                let array = PreparedArray::new(&plan.program, *value, threads);
                let cost = array.cost.saturating_add(PASS_COST);
                (PreparedWork::Array(array), cost)
            }
        };
        Self { work, cost, is_in_loop: task.scope.is_some() }
    }

    /// See [`MIN_WATCHED_COST`].
    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.cost >= MIN_WATCHED_COST
    }

    pub(super) fn threads(&self) -> usize {
        match &self.work {
            PreparedWork::Pass(pass) => pass.threads(),
            PreparedWork::Array(array) => array.threads,
            PreparedWork::Scalars(_) | PreparedWork::Loop(_) => 1,
        }
    }
}

impl ScalarStep {
    fn new(plan: &Plan, out: ValueId) -> Self {
        let value = plan.program[out];
        let Operation::Map(op) = value.operation else { unreachable!("a scalar step is elementwise") };
        let last = value.operands.len() - 1;
        Self { op, operands: std::array::from_fn(|index| value.operands[index.min(last)]), out }
    }
}
