//! A plan for one target, and what running it gives.

use std::sync::Arc;

use lanekeeper_base::control::Control;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::Program;

use crate::cpu::Timed;
use crate::failure::{Failure, RequestError};
use crate::job::{Job, Output};
use crate::{cpu, device, oracle};

/// A plan holds no input, so keeping it keeps no borrowed array alive.
pub struct TargetPlan {
    /// The program before any rewrite. It has every length that the plan rests on.
    pub(super) program: Arc<Program>,
    pub(super) work: PlannedWork,
}

pub(super) enum PlannedWork {
    Oracle,
    Cpu(cpu::Compiled, Box<Plan>),
    /// The device's host submits its tasks anew in each run.
    Device(device::Options),
}

/// The outputs of a run, and what its target measured.
#[derive(Default)]
pub struct TargetRun {
    pub outputs: Vec<Output>,
    /// Only the CPU times its tasks. They are those of [`TargetPlan::cpu_plan`].
    pub timings: Vec<cpu::Timing>,
    /// Only the device has statistics.
    pub statistics: Option<device::Statistics>,
    /// The device records a timeline if its options ask for one.
    pub timeline: Option<device::Timeline>,
}

impl TargetPlan {
    /// Whether the job computes the same outputs from inputs of the same shapes as the job that was planned.
    /// The value of a scalar argument matters only where it decides a length.
    pub fn serves(&self, job: &Job) -> bool {
        Arc::ptr_eq(&self.program, &job.program) || self.program == job.program
    }

    /// Runs a job, which is refused unless the plan [serves](Self::serves) it.
    pub fn run(&self, job: &Job, control: &Control) -> Result<TargetRun, Failure> {
        self.run_with(job, Timed::Yes, control)
    }

    /// Runs a job as [`Self::run`] does, but reads no clock.
    pub fn outputs(&self, job: &Job, control: &Control) -> Result<Vec<Output>, Failure> {
        Ok(self.run_with(job, Timed::No, control)?.outputs)
    }

    /// Roughly how many additions of a vectorised loop take as long as a run. Only the CPU can tell.
    pub fn cost(&self) -> Option<u64> {
        match &self.work {
            PlannedWork::Cpu(compiled, plan) => Some(compiled.cost(plan)),
            PlannedWork::Oracle | PlannedWork::Device(_) => None,
        }
    }

    fn run_with(&self, job: &Job, timed: Timed, control: &Control) -> Result<TargetRun, Failure> {
        if !self.serves(job) {
            return Err(RequestError::OtherShapes { entry: job.entry.name().to_owned() }.into());
        }
        Ok(match &self.work {
            PlannedWork::Oracle => TargetRun { outputs: oracle::run(job, control)?, ..TargetRun::default() },
            PlannedWork::Cpu(compiled, plan) => {
                let cpu::Run { outputs, timings } = compiled.run(None, job, plan, timed, control)?;
                TargetRun { outputs, timings, ..TargetRun::default() }
            }
            PlannedWork::Device(options) => {
                let device::Run { outputs, statistics, timeline } = device::run(job, options, control)?;
                TargetRun { outputs, timings: Vec::new(), statistics: Some(statistics), timeline }
            }
        })
    }

    /// The tasks that the CPU runs, if that is the target.
    pub fn cpu_plan(&self) -> Option<&Plan> {
        match &self.work {
            PlannedWork::Cpu(_, plan) => Some(plan),
            PlannedWork::Oracle | PlannedWork::Device(_) => None,
        }
    }
}
