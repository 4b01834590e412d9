//! The CPU target: runs a plan's groups in turn, on tiles, with SIMD and a pool of threads.

mod array_tasks;
mod clocks;
mod engine;
mod flat_loops;
mod histories;
mod keyed;
mod loops;
mod parallel;
mod passes;
mod peers;
mod ranges;
mod store;
mod tasks;

use std::time::Duration;

use lanekeeper_base::control::Control;
use lanekeeper_data::machine::usable_cores;
use lanekeeper_plan::planner::{Plan, TaskId};

use self::clocks::Clocks;
use self::engine::Engine;
use self::keyed::KeyIndexes;
pub(crate) use self::peers::{Allocate, PassRun, Peers};
pub(crate) use self::ranges::RangeInFlight;
use self::store::Store;
use self::tasks::PreparedPlan;
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::kernels::CompileOptions;
pub use crate::kernels::{Simd, SimdError};
use crate::threads::Threads;

/// How the CPU shares out the work. One schedule always gives the same bits, from the free kernels too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Free kernels cut a column into this many chunks. No more threads start than the machine has cores.
    pub workers: usize,
    pub simd: Simd,
    /// The number of rows in a tile. It is rounded up to a block of 64 for each lane. It shrinks for a pass
    /// with very many live values, and grows for one with none.
    pub tile: usize,
}

impl Schedule {
    /// The default tile is short, since the work on a short one overlaps best with prefetching the next.
    pub const TILE: usize = 256;
}

impl Default for Schedule {
    fn default() -> Self {
        Self { workers: usable_cores(), simd: Simd::best(), tile: Self::TILE }
    }
}

pub struct Run {
    pub outputs: Vec<Output>,
    /// These are in the order of the tasks. The small tasks inside loops are left out.
    pub timings: Vec<Timing>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub task: TaskId,
    /// The time of all the task's runs together. A loop's time includes the tasks inside it.
    pub time: Duration,
    pub runs: u64,
    /// How many threads shared its rows.
    pub threads: usize,
}

pub fn run(job: &Job, plan: &Plan, schedule: Schedule, control: &Control) -> Result<Run, Failure> {
    run_among(None, job, plan, schedule, control)
}

/// Runs the plan alone or as one rank. With peers, the job's inputs and the outputs hold this rank's rows only.
pub(crate) fn run_among(
    peers: Option<&dyn Peers>,
    job: &Job,
    plan: &Plan,
    schedule: Schedule,
    control: &Control,
) -> Result<Run, Failure> {
    Compiled::new(peers, plan, schedule, job.world)?.run(peers, job, plan, Timed::Yes, control)
}

/// Whether a run reads the clock, which a very small one would notice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timed {
    Yes,
    No,
}

/// A plan's tasks, compiled for one schedule and one world. Any number of runs may use it at once.
pub(crate) struct Compiled {
    schedule: Schedule,
    options: CompileOptions,
    prepared: PreparedPlan,
}

impl Compiled {
    pub(crate) fn new(
        peers: Option<&dyn Peers>,
        plan: &Plan,
        schedule: Schedule,
        world: u64,
    ) -> Result<Self, Failure> {
        let _span = tracing::debug_span!("prepare", tasks = plan.tasks.len()).entered();
        let lanes = schedule.simd.lanes()?;
        let schedule = Schedule { workers: schedule.workers.max(1), ..schedule };
        // Free kernels group by the workers of all the ranks.
        let workers = schedule.workers.saturating_mul(peers.map_or(1, Peers::count)) as u64;
        let options = CompileOptions { lanes, tile: schedule.tile, workers, world };
        let prepared = PreparedPlan::new(plan, options, Threads::new(schedule.workers).count(), peers);
        Ok(Self { schedule, options, prepared })
    }

    /// Roughly how many additions of a vectorised loop take as long as a run.
    pub(crate) fn cost(&self, plan: &Plan) -> u64 {
        self.prepared.cost(plan)
    }

    /// `peers` and `plan` must be those that it was compiled for.
    pub(crate) fn run(
        &self,
        peers: Option<&dyn Peers>,
        job: &Job,
        plan: &Plan,
        timed: Timed,
        control: &Control,
    ) -> Result<Run, Failure> {
        if job.world != self.options.world {
            return Self::new(peers, plan, self.schedule, job.world)?.run(peers, job, plan, timed, control);
        }
        let _span = tracing::debug_span!("cpu", schedule = ?self.schedule).entered();
        let engine = Engine {
            job,
            plan,
            prepared: &self.prepared,
            control,
            store: Store::new(job, plan, peers),
            lanes: self.options.lanes,
            threads: Threads::new(self.schedule.workers),
            peers,
            key_indexes: KeyIndexes::default(),
            clocks: (timed == Timed::Yes).then(|| Clocks::new(plan)),
        };
        engine.run()
    }
}
