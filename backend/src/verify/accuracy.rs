//! Whether stable outputs are also right: runs the job with its sums rounded once, and compares the values.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use lanekeeper_base::control::{Control, Stopped};
use rustc_hash::FxHashSet;

use super::OutputFinding;
use super::rounding::{WrittenSum, rounding_once, written_sums};
use super::spread::{ElementPosition, Spread, relative_difference};
use crate::failure::Failure;
use crate::job::needs::{self, Need};
use crate::job::{Job, Output};
use crate::target::Target;

/// The share of an output's largest element by which it may differ without being reported.
const TOLERANCE: f64 = 1e-9;
/// The most runs that are spent on finding the sums that need no change.
const MAX_TRIALS: usize = 16;
/// The least time that the runs are given, where a loop may not stop.
const MIN_TIME_LIMIT: Duration = Duration::from_secs(2);

/// What became of the run with each sum rounded once. None of these changes a conclusion.
#[derive(Debug)]
pub enum RoundedRun {
    /// No output reads a sum that rounds more than once.
    NotNeeded,
    /// With other sums, a key or an index may be bad, or there may be no plan within the memory budget.
    Failed(Failure),
    /// It was stopped, since an `until:` test that holds with the written sums need never hold with these.
    Unfinished,
    Compared,
}

/// The element in which an output is furthest from what it is with each sum rounded once.
#[derive(Clone, Debug)]
pub struct Inaccuracy {
    pub position: ElementPosition,
    /// The element as the program gives it, and with each sum rounded once.
    pub values: [f64; 2],
    /// Their difference over the output's largest finite magnitude. It is infinite if either is not finite.
    pub relative: f64,
    /// The sums to round once. With these changed, the output is within the tolerance.
    pub sums: Vec<WrittenSum>,
}

impl Inaccuracy {
    pub fn spread(&self) -> Spread {
        Spread::between(self.values[0], self.values[1])
    }
}

/// Gives each finding its inaccuracy, if it has one. `schedule` gave the findings their outputs, so scans and
/// products add as they did then. `time_so_far` is what all the schedules took.
pub(super) fn compare(
    job: &Job,
    schedule: Target,
    findings: &mut [OutputFinding],
    time_so_far: Duration,
    control: &Control,
) -> Result<RoundedRun, Stopped> {
    let _span = tracing::debug_span!("rounded_once").entered();
    let sums = written_sums(job);
    if sums.is_empty() {
        return Ok(RoundedRun::NotNeeded);
    }
    let mut work = |control: &Control| Search { job, schedule, sums: &sums, control }.run(findings);
    let outcome = if job.entry.checked.graph.loops.iter().any(|of_loop| of_loop.until.is_some()) {
        within(MIN_TIME_LIMIT.max(2 * time_so_far), control, work)
    } else {
        work(control)
    };
    control.advance(0)?;
    Ok(match outcome {
        Ok(()) => RoundedRun::Compared,
        Err(Failure::Stopped) => RoundedRun::Unfinished,
        Err(failure) => RoundedRun::Failed(failure),
    })
}

/// Gives `work` a control that stops when `outer` does, or when the time is up.
fn within<T>(limit: Duration, outer: &Control, work: impl FnOnce(&Control) -> T) -> T {
    const POLL: Duration = Duration::from_millis(10);
    let started = Instant::now();
    let inner = &Control::default();
    thread::scope(|scope| {
        // Dropping the sender, at the end of this closure, ends the watcher.
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if outer.is_stopped() || started.elapsed() > limit {
                    inner.stop();
                }
            }
        });
        work(inner)
    })
}

struct Search<'a> {
    job: &'a Job,
    schedule: Target,
    sums: &'a [WrittenSum],
    control: &'a Control,
}

impl Search<'_> {
    fn run(&self, findings: &mut [OutputFinding]) -> Result<(), Failure> {
        let rounded = self.outputs_rounding(&vec![true; self.sums.len()])?;
        let inaccuracies: Vec<_> = findings
            .iter()
            .zip(&rounded)
            .map(|(finding, rounded)| furthest_element(&finding.output, rounded))
            .collect();
        if inaccuracies.iter().all(Option::is_none) {
            return Ok(());
        }
        let must_change = self.sums_that_must_change(&rounded);
        for ((finding, inaccuracy), output) in
            findings.iter_mut().zip(inaccuracies).zip(&self.job.program.outputs)
        {
            let Some(mut inaccuracy) = inaccuracy else { continue };
            let needs = needs::of_nodes(&self.job.entry.checked.graph, &[output.node]);
            for (sum, &must_change) in self.sums.iter().zip(&must_change) {
                if must_change && sum.nodes.iter().any(|node| needs[node.index()] == Need::Elements) {
                    inaccuracy.sums.push(sum.clone());
                }
            }
            // With no sum to blame, a free scan or product has moved because the plan is another.
            finding.inaccuracy = (!inaccuracy.sums.is_empty()).then_some(inaccuracy);
        }
        Ok(())
    }

    /// Puts back each sum in turn, and leaves it so if all outputs stay near `rounded`. A sum that is not tried, or
    /// whose trial fails, must change.
    fn sums_that_must_change(&self, rounded: &[Output]) -> Vec<bool> {
        let mut must_change = vec![true; self.sums.len()];
        for index in 0..self.sums.len().min(MAX_TRIALS) {
            must_change[index] = false;
            let stays_near = self.outputs_rounding(&must_change).is_ok_and(|outputs| {
                outputs
                    .iter()
                    .zip(rounded)
                    .all(|(output, rounded)| furthest_element(output, rounded).is_none())
            });
            must_change[index] = !stays_near;
        }
        must_change
    }

    /// Runs the job with the chosen sums rounded once. A node that several share is rounded only if all are chosen.
    fn outputs_rounding(&self, is_chosen: &[bool]) -> Result<Vec<Output>, Failure> {
        self.control.advance(0)?;
        let nodes_where = |chosen: bool| -> FxHashSet<_> {
            let sums = self.sums.iter().zip(is_chosen).filter(|&(_, &is_chosen)| is_chosen == chosen);
            sums.flat_map(|(sum, _)| sum.nodes.iter().copied()).collect()
        };
        let reductions = &nodes_where(true) - &nodes_where(false);
        self.schedule.run(&rounding_once(self.job, &reductions)?, self.control)
    }
}

/// The element in which two results differ most, if that is by more than the tolerance. It names no sums yet.
fn furthest_element(output: &Output, rounded: &Output) -> Option<Inaccuracy> {
    let elements = output.elements.iter().chain(rounded.elements.iter());
    let largest = elements.filter(|element| element.is_finite()).fold(0.0, |a: f64, b| a.max(b.abs()));
    let mut furthest = None;
    let mut greatest = TOLERANCE;
    for (index, (&a, &b)) in (0..).zip(output.elements.iter().zip(rounded.elements.iter())) {
        let relative = relative_difference(a, b, largest);
        if relative > greatest {
            greatest = relative;
            let position = ElementPosition::new(index, output.elements.width() as u64);
            furthest = Some(Inaccuracy { position, values: [a, b], relative, sums: Vec::new() });
        }
    }
    furthest
}
