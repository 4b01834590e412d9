//! Runs a job under many schedules and holds each output to its class: all schedules against the first that
//! ran, and `exact` outputs against the oracle too.

mod divergence;
mod human;
mod json;
mod schedules;
mod sensitivity;
mod spread;

use lanekeeper_lattice::Class;
use lanekeeper_plan::entry::Location;

use self::divergence::Binding;
use self::schedules::oracle_bytes_over;
pub use self::schedules::{RunCommand, Schedule};
use self::sensitivity::Immovable;
pub use self::spread::Spread;
use self::spread::{Disagreement, Tally};
use crate::control::Control;
use crate::failure::{Cause, Failure};
use crate::golden;
use crate::job::{Job, Output};

/// Computes a job's outputs under one schedule.
pub type Runner<'a> = &'a dyn Fn(&Job, Schedule) -> Result<Vec<Output>, Failure>;

pub struct Report {
    /// Those that gave a result, in the order that they ran.
    schedules: Vec<Schedule>,
    /// How many had no plan within the memory budget, and so were not tried.
    over_budget: usize,
    failed: Vec<FailedRun>,
    /// Whether the oracle ran, which it does for `exact` outputs only.
    oracle: bool,
    /// The bytes that the oracle would have stored, if it was left out because the budget has no room for them.
    oracle_over_budget: Option<u64>,
    pub findings: Vec<Finding>,
    immovable: Option<Immovable>,
    /// The caller adds this, if it was asked for.
    pub golden: Option<golden::Outcome>,
}

/// What the runs showed about one output.
pub struct Finding {
    /// With the elements that all other runs were compared with.
    pub(crate) output: Output,
    pub patterns: usize,
    pub spread: Spread,
    /// The first, if it moved.
    disagreement: Option<Disagreement>,
    first_diverged: Option<Binding>,
}

/// A run that failed although another succeeded.
struct FailedRun {
    schedule: Schedule,
    message: String,
    location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Verified,
    /// The run fails under some schedules only.
    Failed,
    /// A promise is broken, or the golden file has other bits.
    Differs,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Failed => "failed",
            Self::Differs => "differs",
        }
    }
}

impl Finding {
    fn breaks_its_promise(&self) -> bool {
        self.disagreement.is_some() && self.output.class != Class::Approx
    }
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        if self.findings.iter().any(Finding::breaks_its_promise)
            || self.golden.as_ref().is_some_and(golden::Outcome::differs)
        {
            Verdict::Differs
        } else if self.failed.is_empty() {
            Verdict::Verified
        } else {
            Verdict::Failed
        }
    }
}

/// Tries `given` and its variations. Fails if none gives a result.
pub fn run(job: &Job, given: Schedule, control: &Control) -> Result<Report, Failure> {
    run_with(job, given, control, &|job, schedule| schedule.run(job, control))
}

/// The same with another way to run a schedule. Tests give it one that breaks a promise.
pub fn run_with(job: &Job, given: Schedule, control: &Control, run: Runner) -> Result<Report, Failure> {
    if given == Schedule::Oracle {
        return Err(Failure::usage(
            "the oracle has no schedules to vary; `verify` already compares `exact` outputs with it",
        ));
    }
    let mut runs =
        Runs { run, tallies: job.program.outputs.iter().map(|_| None).collect(), failed: Vec::new() };
    let (mut schedules, mut over_budget) = (Vec::new(), 0);
    let every_output: Vec<usize> = (0..job.program.outputs.len()).collect();
    for schedule in given.with_variations() {
        control.advance(0)?;
        if !schedule.fits(job) {
            over_budget += 1;
        } else if runs.add(job, &every_output, schedule)? {
            schedules.push(schedule);
        }
    }
    if schedules.is_empty() {
        return Err(match runs.failed.into_iter().next() {
            Some((_, failure)) => failure,
            None => run(job, given).err().expect("it has no plan within the budget"),
        });
    }

    // The oracle computes the `exact` outputs alone: its order could give another one a bad key or index.
    let outputs = &job.program.outputs;
    let exact: Vec<usize> =
        every_output.into_iter().filter(|&index| outputs[index].class == Class::Exact).collect();
    let named: Vec<_> =
        exact.iter().map(|&index| (outputs[index].name.clone(), outputs[index].node)).collect();
    let mut oracle = false;
    let mut oracle_over_budget = None;
    if !exact.is_empty() {
        let exact_job = job.clone().computing(&named)?;
        oracle_over_budget = oracle_bytes_over(given.budget(), &exact_job);
        if oracle_over_budget.is_none() {
            oracle = runs.add(&exact_job, &exact, Schedule::Oracle)?;
        }
    }

    let mut findings = Vec::new();
    for (output, tally) in outputs.iter().zip(runs.tallies) {
        let tally = tally.expect("a schedule gave a result");
        let (patterns, spread, disagreement) = (tally.patterns(), tally.spread(), tally.disagreement);
        let elements = tally.into_first();
        let first_diverged = match disagreement {
            Some(Disagreement { schedules, .. }) => {
                if_possible(divergence::first_diverged(job, output, schedules, run))?
            }
            None => None,
        };
        let output = Output { name: output.name.clone(), class: output.class, elements };
        findings.push(Finding { output, patterns, spread, disagreement, first_diverged });
    }
    let all_agree = runs.failed.is_empty() && findings.iter().all(|finding| finding.patterns == 1);
    let immovable =
        if all_agree { if_possible(sensitivity::immovable(job, given.budget(), control))? } else { None };
    let failed = runs.failed.into_iter().map(|(schedule, failure)| FailedRun {
        schedule,
        message: failure.to_string(),
        location: failure.site().map(|site| job.entry.location(site)),
    });
    Ok(Report {
        schedules,
        over_budget,
        failed: failed.collect(),
        oracle,
        oracle_over_budget,
        findings,
        immovable,
        golden: None,
    })
}

/// An explanation may run out of memory where the job did not. The report then does without it.
fn if_possible<T>(explanation: Result<Option<T>, Failure>) -> Result<Option<T>, Failure> {
    explanation.or_else(|failure| if failure.cause() == Cause::Run { Ok(None) } else { Err(failure) })
}

struct Runs<'a> {
    run: Runner<'a>,
    /// For each output, once a run has given it.
    tallies: Vec<Option<Tally>>,
    failed: Vec<(Schedule, Failure)>,
}

impl Runs<'_> {
    /// Runs a job whose outputs have these places among the tallies, and says whether it gave a result.
    fn add(&mut self, job: &Job, places: &[usize], schedule: Schedule) -> Result<bool, Failure> {
        let outputs = match (self.run)(job, schedule) {
            Ok(outputs) => outputs,
            Err(failure) if failure.cause() == Cause::Run => {
                self.failed.push((schedule, failure));
                return Ok(false);
            }
            Err(failure) => return Err(failure),
        };
        for (&place, output) in places.iter().zip(outputs) {
            match &mut self.tallies[place] {
                Some(tally) => tally.add(schedule, &output.elements),
                empty => *empty = Some(Tally::new(schedule, output.elements)),
            }
        }
        Ok(true)
    }
}
