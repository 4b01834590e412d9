//! The CPU target: runs a plan's groups in turn, on tiles, with SIMD and a pool of threads.

mod engine;
mod loops;
mod passes;
mod peers;
mod store;
mod threads;

use std::time::Duration;

use lanekeeper_plan::planner::{Plan, TaskId};

use self::engine::Engine;
pub(crate) use self::passes::Targets;
pub(crate) use self::peers::{Allocate, PassRun, Peers};
use self::threads::Threads;
use crate::control::Control;
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::kernels::CompileOptions;
pub use crate::kernels::Simd;

/// One schedule always gives the same bits, from the free kernels too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Free kernels group by this many. No more threads start than the machine has cores.
    pub workers: usize,
    pub simd: Simd,
    /// In rows. It is rounded up to a block of 64 for each lane. It shrinks for a pass with very many live
    /// values, and grows for one with none.
    pub tile: usize,
}

impl Schedule {
    /// Short tiles overlap best with the fetching of the next.
    pub(crate) const TILE: usize = 256;
}

impl Default for Schedule {
    fn default() -> Self {
        Self { workers: lanekeeper_data::machine::usable_cores(), simd: Simd::best(), tile: Self::TILE }
    }
}

pub struct Run {
    pub outputs: Vec<Output>,
    /// In the order of the tasks. The small ones inside loops are left out.
    pub timings: Vec<Timing>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub task: TaskId,
    /// Over all its runs. That of a loop includes the tasks inside it.
    pub time: Duration,
    pub runs: u64,
    /// How many threads shared its rows.
    pub threads: usize,
}

pub fn run(job: &Job, plan: &Plan, schedule: Schedule, control: &Control) -> Result<Run, Failure> {
    run_among(None, job, plan, schedule, control)
}

/// With peers, the job's inputs and the outputs hold this rank's rows only.
pub(crate) fn run_among(
    peers: Option<&dyn Peers>,
    job: &Job,
    plan: &Plan,
    schedule: Schedule,
    control: &Control,
) -> Result<Run, Failure> {
    let lanes = schedule.simd.lanes().map_err(|simd| Failure::usage(simd.refusal()))?;
    let threads = Threads::new(schedule.workers.max(1) as u64);
    let workers = schedule.workers.max(1).saturating_mul(peers.map_or(1, Peers::count)) as u64;
    let shape = CompileOptions { lanes, tile: schedule.tile, workers, world: job.world };
    Engine::new(job, plan, shape, threads, peers, control).run()
}
