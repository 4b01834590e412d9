//! The one interface to the targets that run in this process.

use lanekeeper_plan::planner;

use crate::control::Control;
use crate::failure::Failure;
use crate::job::{Job, Output};
use crate::{cpu, device, oracle};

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
        match self {
            Self::Oracle => oracle::run(job, control),
            Self::Cpu(schedule, options) => {
                Ok(cpu::run(job, &job.plan(options)?, schedule, control)?.outputs)
            }
            Self::Device(options) => Ok(device::run(job, &options, control)?.outputs),
        }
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
