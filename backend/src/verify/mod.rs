//! Runs a job under many schedules and holds each output to its class: all schedules against the first that
//! ran, and `exact` outputs against the oracle too. One more run, with each sum rounded once, tests accuracy.

mod accuracy;
mod divergence;
mod rounding;
mod schedules;
mod sensitivity;
mod spread;

use std::time::Instant;

use lanekeeper_base::control::Control;
use lanekeeper_lattice::Class;
use lanekeeper_plan::entry::Location;

pub use self::accuracy::{Inaccuracy, RoundedRun};
pub use self::divergence::DivergedBinding;
pub use self::rounding::{SumBuiltin, WrittenSum};
use self::schedules::{oracle_bytes_over, with_variations};
pub use self::sensitivity::Immovable;
use self::spread::Tally;
pub use self::spread::{Disagreement, ElementPosition, Spread};
use crate::failure::{Cause, Failure};
use crate::job::{Job, Output};
use crate::target::Target;

/// Computes a job's outputs under one schedule.
pub type Runner<'a> = &'a dyn Fn(&Job, Target) -> Result<Vec<Output>, Failure>;

/// What the runs of a job under many schedules showed.
pub struct Verification {
    /// The schedules that gave a result, in the order that they ran. The oracle is never among them.
    pub schedules: Vec<Target>,
    /// How many schedules had no plan within the memory budget, and so were not tried.
    pub over_budget: usize,
    pub failed: Vec<FailedRun>,
    pub oracle: OracleRun,
    pub rounded: RoundedRun,
    /// There is one finding for each of the program's outputs, in their order.
    pub findings: Vec<OutputFinding>,
    pub immovable: Option<Immovable>,
}

/// What became of the oracle's run, which is for the `exact` outputs only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OracleRun {
    NotNeeded,
    /// It was left out, since the budget has no room for the bytes that it would have stored.
    OverBudget {
        needed: u64,
    },
    /// Its failure is among the failed runs.
    Failed,
    Compared,
}

/// What the runs showed about one output.
pub struct OutputFinding {
    /// The output as the first run gave it, which all other runs were compared with.
    pub output: Output,
    /// How many different results the runs gave.
    pub patterns: usize,
    pub spread: Spread,
    /// The first two runs that disagreed, if any did.
    pub disagreement: Option<Disagreement>,
    pub first_diverged: Option<DivergedBinding>,
    pub inaccuracy: Option<Inaccuracy>,
}

/// A run that failed although another succeeded.
pub struct FailedRun {
    pub schedule: Target,
    pub failure: Failure,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Verified,
    /// The run fails under some schedules only.
    Failed,
    /// Results that were promised to have the same bits do not.
    Differs,
}

impl OutputFinding {
    /// The label of an element's row, if the output is per group.
    pub fn label_at(&self, position: ElementPosition) -> Option<Vec<String>> {
        Some(self.output.labels.as_ref()?.of_group(position.row as usize).map(str::to_owned).collect())
    }

    pub fn breaks_its_promise(&self) -> bool {
        self.disagreement.is_some() && self.output.class != Class::Approx
    }
}

impl Verification {
    pub fn conclusion(&self) -> Conclusion {
        if self.findings.iter().any(OutputFinding::breaks_its_promise) {
            Conclusion::Differs
        } else if self.failed.is_empty() {
            Conclusion::Verified
        } else {
            Conclusion::Failed
        }
    }
}

/// Tries `given` and its variations. Fails if none gives a result.
pub fn run(job: &Job, given: Target, control: &Control) -> Result<Verification, Failure> {
    run_with(job, given, control, &|job, schedule| schedule.run(job, control))
}

/// Does what [`run`] does, with another way to run a schedule. Tests give it one that breaks a promise.
pub fn run_with(job: &Job, given: Target, control: &Control, run: Runner) -> Result<Verification, Failure> {
    let _span = tracing::debug_span!("verify").entered();
    if given == Target::Oracle {
        return Err(Failure::OracleHasNoSchedules);
    }
    let started = Instant::now();
    let mut runs =
        Runs { run, tallies: job.program.outputs.iter().map(|_| None).collect(), failed: Vec::new() };
    let mut schedules = Vec::new();
    let mut over_budget = 0;
    let every_output: Vec<usize> = (0..job.program.outputs.len()).collect();
    for schedule in with_variations(given) {
        control.advance(0)?;
        if !schedule.fits(job) {
            over_budget += 1;
        } else if runs.add(job, &every_output, schedule)? {
            schedules.push(schedule);
        }
    }
    if schedules.is_empty() {
        return Err(match runs.failed.into_iter().next() {
            Some(failed) => failed.failure,
            None => run(job, given).err().expect("it has no plan within the budget"),
        });
    }

    let oracle = runs.add_oracle(job, given.budget())?;

    let mut findings = Vec::new();
    for (output, tally) in job.program.outputs.iter().zip(runs.tallies) {
        let tally = tally.expect("a schedule gave a result");
        let patterns = tally.patterns();
        let spread = tally.spread();
        let disagreement = tally.disagreement;
        let first_diverged = match disagreement {
            Some(Disagreement { schedules, .. }) => {
                if_possible(divergence::first_diverged(job, output, schedules, run))?
            }
            None => None,
        };
        let output = tally.into_first();
        findings.push(OutputFinding {
            output,
            patterns,
            spread,
            disagreement,
            first_diverged,
            inaccuracy: None,
        });
    }
    let rounded = accuracy::compare(job, schedules[0], &mut findings, started.elapsed(), control)?;
    let all_agree = runs.failed.is_empty() && findings.iter().all(|finding| finding.patterns == 1);
    let immovable =
        if all_agree { if_possible(sensitivity::immovable(job, given.budget(), control))? } else { None };
    Ok(Verification { schedules, over_budget, failed: runs.failed, oracle, rounded, findings, immovable })
}

/// An explanation may run out of memory where the job did not. The report then does without it.
fn if_possible<T>(explanation: Result<Option<T>, Failure>) -> Result<Option<T>, Failure> {
    match explanation {
        Err(failure) if failure.cause() == Cause::Run => {
            tracing::debug!(%failure, "an explanation is left out");
            Ok(None)
        }
        other => other,
    }
}

struct Runs<'a> {
    run: Runner<'a>,
    /// For each output, once a run has given it.
    tallies: Vec<Option<Tally>>,
    failed: Vec<FailedRun>,
}

impl Runs<'_> {
    /// Runs a job whose outputs have these indices among the tallies, and says whether it gave a result.
    fn add(&mut self, job: &Job, indices: &[usize], schedule: Target) -> Result<bool, Failure> {
        let _span = tracing::debug_span!("schedule", ?schedule).entered();
        let outputs = match (self.run)(job, schedule) {
            Ok(outputs) => outputs,
            Err(failure) if failure.cause() == Cause::Run => {
                let location = failure.site().map(|site| job.entry.location(site));
                self.failed.push(FailedRun { schedule, failure, location });
                return Ok(false);
            }
            Err(failure) => return Err(failure),
        };
        for (&index, output) in indices.iter().zip(outputs) {
            match &mut self.tallies[index] {
                Some(tally) => tally.add(schedule, &output.elements),
                empty => *empty = Some(Tally::new(schedule, output)),
            }
        }
        Ok(true)
    }

    /// The oracle computes the `exact` outputs alone: its order could give another one a bad key or index.
    fn add_oracle(&mut self, job: &Job, budget: Option<u64>) -> Result<OracleRun, Failure> {
        let mut indices = Vec::new();
        let mut exact_outputs = Vec::new();
        for (index, output) in job.program.outputs.iter().enumerate() {
            if output.class == Class::Exact {
                indices.push(index);
                exact_outputs.push((output.name.clone(), output.node));
            }
        }
        if indices.is_empty() {
            return Ok(OracleRun::NotNeeded);
        }
        let exact_job = job.clone().computing(&exact_outputs)?;
        if let Some(needed) = oracle_bytes_over(budget, &exact_job) {
            return Ok(OracleRun::OverBudget { needed });
        }
        let gave_a_result = self.add(&exact_job, &indices, Target::Oracle)?;
        Ok(if gave_a_result { OracleRun::Compared } else { OracleRun::Failed })
    }
}
