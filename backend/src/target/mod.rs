//! The one interface to the targets that run in this process.
//!
//! Open a [`Job`] from files or from borrowed arrays, and give it to [`Target::run`]. For timings, or to run one
//! plan on many inputs, use [`Target::plan`], and a [`JobTemplate`](crate::JobTemplate) to open them cheaply.
//! [`lower`] shows what an entry becomes without running it.

mod lowering;
mod planned;

use lanekeeper_base::control::Control;
use lanekeeper_plan::planner;

pub use self::lowering::{LoweredForm, LoweredText, lower};
use self::planned::PlannedWork;
pub use self::planned::{TargetPlan, TargetRun};
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::{cpu, device};

/// Where a job runs, with all that may be chosen there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The serial reference, which `exact` outputs are compared with. `replay` promises nothing about it.
    Oracle,
    Cpu(cpu::Schedule, planner::Options),
    Device(device::Options),
}

impl Default for Target {
    fn default() -> Self {
        Self::Cpu(cpu::Schedule::default(), planner::Options::default())
    }
}

impl Target {
    /// Plans a job and runs it once.
    pub fn run(self, job: &Job, control: &Control) -> Result<Vec<Output>, Failure> {
        Ok(self.plan(job)?.run(job, control)?.outputs)
    }

    /// Makes a plan that serves this job, and any other of the same entry whose inputs have the same shapes.
    pub fn plan(self, job: &Job) -> Result<TargetPlan, Failure> {
        let _span = tracing::debug_span!("plan_for_target", entry = %job.entry.name()).entered();
        let work = match self {
            Self::Oracle => PlannedWork::Oracle,
            Self::Cpu(schedule, options) => {
                let plan = Box::new(job.plan(options)?);
                PlannedWork::Cpu(cpu::Compiled::new(None, &plan, schedule, job.world)?, plan)
            }
            Self::Device(options) => PlannedWork::Device(options),
        };
        Ok(TargetPlan { program: job.program.clone(), work })
    }

    /// The most bytes that it may store in columns.
    pub fn budget(self) -> Option<u64> {
        match self {
            Self::Oracle => None,
            Self::Cpu(_, options) => options.memory,
            Self::Device(options) => Some(options.memory),
        }
    }

    /// Whether it has a plan for the job within its memory budget.
    pub fn fits(self, job: &Job) -> bool {
        match self {
            Self::Oracle => true,
            Self::Cpu(_, options) => options.memory.is_none() || job.plan(options).is_ok(),
            Self::Device(options) => device::fits(job, &options),
        }
    }
}
