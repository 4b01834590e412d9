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
    /// In rows. It is rounded up to whole blocks of 64, and shrinks for a pass with very many live values.
    pub tile: usize,
}

impl Schedule {
    /// A few tiles of this size fit the first-level cache together.
    pub const TILE: usize = 512;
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
