//! Finds the first binding in which two runs part, by running both again with bindings as outputs.

use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::Location;
use lanekeeper_plan::program::Output;

use super::spread::first_difference;
use super::{Runner, Schedule};
use crate::failure::Failure;
use crate::job::Job;

/// The most elements that one run stores for bindings, unless a single binding has more.
const BATCH: u64 = 1 << 22;

#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub(super) name: String,
    /// That of the operation which gives its value.
    pub(super) location: Location,
}

/// `None` if the difference arises in the `return` expression.
pub(super) fn first_diverged(
    job: &Job,
    output: &Output,
    schedules: [Schedule; 2],
    run: Runner,
) -> Result<Option<Binding>, Failure> {
    let suspects = suspects(job, output);
    let all = job.clone().computing(&suspects)?.program;
    let mut lengths = all.outputs.iter().map(|suspect| all.length(suspect.value)).peekable();
    let mut rest = &suspects[..];
    while let Some(mut elements) = lengths.next() {
        let mut count = 1;
        while let Some(length) = lengths.next_if(|&length| elements.saturating_add(length) <= BATCH) {
            (elements, count) = (elements + length, count + 1);
        }
        let batch = rest.split_off(..count).expect("each suspect has a length");
        // The output stays, so that the bindings are fused as nearly as possible as they were.
        let rerun = job.clone().computing(&[batch, &[(output.name.clone(), output.node)]].concat())?;
        let (a, b) = (run(&rerun, schedules[0])?, run(&rerun, schedules[1])?);
        if let Some(index) =
            (0..count).find(|&index| first_difference(&a[index].elements, &b[index].elements).is_some())
        {
            let (name, node) = batch[index].clone();
            return Ok(Some(Binding {
                name,
                location: job.entry.location_of(job.entry.checked.graph.under_demands(node)),
            }));
        }
    }
    Ok(None)
}

/// The bindings that could have moved the output, in written order. One that it does not read might fail.
fn suspects(job: &Job, output: &Output) -> Vec<(String, NodeId)> {
    let checked = &*job.entry.checked;
    let (mut is_read, mut pending) = (vec![false; checked.graph.nodes.len()], vec![output.node]);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_read[node.index()], true) {
            pending.extend(checked.graph.reads(node).iter());
        }
    }
    // Once a promise is broken, no class can be trusted.
    let could_move =
        |node: NodeId| output.class != Class::Approx || checked.class(node) == Some(Class::Approx);
    job.entry.bindings().into_iter().filter(|&(_, node)| is_read[node.index()] && could_move(node)).collect()
}
