//! The MPI target: each rank runs the CPU's engine on its own rows of every column.
//!
//! All ranks run the same plan, so they meet the same exchanges in the same order. A failure is agreed on before any
//! rank acts on it, since a rank that left alone would keep the others waiting for ever.

mod array_tasks;
mod bottlenecks;
mod columns;
mod opening;
mod passes;
mod ranks;
mod share;
mod split;
#[cfg(feature = "mpi")]
mod world;

use lanekeeper_base::control::Control;
use lanekeeper_data::Column;
use lanekeeper_plan::planner::{self, Plan};

pub use self::bottlenecks::{Bottleneck, bottlenecks};
pub use self::opening::open;
use self::passes::Rank;
pub use self::ranks::{Ranks, Traffic, Transport};
#[cfg(feature = "mpi")]
pub use self::world::World;
use crate::cpu::{self, Schedule, Timing};
use crate::failure::Failure;
use crate::job::{Job, Output};

/// The workers and the memory budget are those of each rank.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub schedule: Schedule,
    pub plan: planner::Options,
}

/// A job as one rank holds it: its inputs have that rank's rows only.
pub struct RankPart {
    pub job: Job,
    pub plan: Plan,
    schedule: Schedule,
}

/// What a run gives. Only rank 0 has the outputs' elements and the traffic.
pub struct Run {
    pub outputs: Vec<Output>,
    /// The timings of this rank's own tasks.
    pub timings: Vec<Timing>,
    /// This counts the computing only, and not the opening of the inputs or the collecting of the outputs.
    pub traffic: Traffic,
}

/// Runs this rank's part. Every rank must call it, and either all succeed or all fail.
pub fn run(ranks: &Ranks, part: &RankPart) -> Result<Run, Failure> {
    let _span = tracing::debug_span!("mpi", rank = ranks.rank, ranks = ranks.count).entered();
    let RankPart { job, plan, schedule } = part;
    // A launcher stops its ranks with a signal. One that stopped by itself would leave the others waiting.
    let never_stopped = Control::default();
    let (run, traffic) = ranks.counting_traffic(|| {
        cpu::run_among(Some(&Rank::new(ranks, plan)), job, plan, *schedule, &never_stopped)
    });
    let cpu::Run { mut outputs, timings } = run?;
    for (output, planned) in outputs.iter_mut().zip(&plan.program.outputs) {
        let length = plan.program.length(planned.value);
        let whole = columns::collect(ranks, &output.elements, length)
            .map_err(|fault| job.failure(planned.node, fault))?;
        output.elements = Column::from(whole).with_width(output.elements.width());
    }
    Ok(Run { outputs, timings, traffic })
}
