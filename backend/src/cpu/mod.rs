//! The CPU target: runs a plan's groups in turn, on tiles, with SIMD and a pool of threads.

mod engine;
mod loops;
mod passes;
mod store;
mod threads;

use std::time::Duration;

use lanekeeper_analysis::plan::{Plan, TaskId};

use self::engine::Engine;
use crate::control::Control;
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::kernels::Shape;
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
    pub const TILE: usize = 256;
}

impl Default for Schedule {
    fn default() -> Self {
        Self { workers: threads::cores(), simd: Simd::best(), tile: Self::TILE }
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
    let lanes = schedule.simd.lanes().map_err(|simd| Failure::usage(simd.refusal()))?;
    let shape =
        Shape { lanes, tile: schedule.tile, workers: schedule.workers.max(1) as u64, world: job.world };
    Engine::new(job, plan, shape, control).run()
}
