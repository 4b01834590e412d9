//! Finds the first binding in which two runs part, by running both again with bindings as outputs.

use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::Location;
use lanekeeper_plan::program::Output;

use super::Runner;
use super::spread::first_difference;
use crate::failure::Failure;
use crate::job::Job;
use crate::target::Target;

/// The most elements that one run stores for bindings, unless a single binding has more.
const MAX_BATCH_ELEMENTS: u64 = 1 << 22;

#[derive(Clone, Debug)]
pub struct DivergedBinding {
    pub name: String,
    /// Where the operation that gives the binding its value is written.
    pub location: Location,
}

/// Returns `None` if the difference arises in the `return` expression.
pub(super) fn first_diverged(
    job: &Job,
    output: &Output,
    schedules: [Target; 2],
    run: Runner,
) -> Result<Option<DivergedBinding>, Failure> {
    let _span = tracing::debug_span!("first_diverged", output = %output.name).entered();
    let suspects = suspects(job, output);
    let program = job.clone().computing(&suspects)?.program;
    let lengths: Vec<u64> = program.outputs.iter().map(|suspect| program.length(suspect.value)).collect();
    let mut start = 0;
    while start < suspects.len() {
        let end = start + batch_size(&lengths[start..]);
        let batch = &suspects[start..end];
        // The output stays, so that the bindings are fused as nearly as possible as they were.
        let mut outputs = batch.to_vec();
        outputs.push((output.name.clone(), output.node));
        let rerun = job.clone().computing(&outputs)?;
        let first = run(&rerun, schedules[0])?;
        let second = run(&rerun, schedules[1])?;
        for (index, (name, node)) in batch.iter().enumerate() {
            if first_difference(&first[index].elements, &second[index].elements).is_some() {
                let location = job.entry.location_of(job.entry.checked.graph.under_demands(*node));
                return Ok(Some(DivergedBinding { name: name.clone(), location }));
            }
        }
        start = end;
    }
    Ok(None)
}

/// How many of the bindings with these lengths, from the first, one run stores. It is at least one.
fn batch_size(lengths: &[u64]) -> usize {
    let mut elements: u64 = 0;
    for (index, &length) in lengths.iter().enumerate() {
        elements = elements.saturating_add(length);
        if elements > MAX_BATCH_ELEMENTS {
            return index.max(1);
        }
    }
    lengths.len()
}

/// The bindings that could have moved the output, in written order. One that it does not read might fail.
fn suspects(job: &Job, output: &Output) -> Vec<(String, NodeId)> {
    let checked = &*job.entry.checked;
    let mut is_read = vec![false; checked.graph.nodes.len()];
    let mut pending = vec![output.node];
    while let Some(node) = pending.pop() {
        if !is_read[node.index()] {
            is_read[node.index()] = true;
            // The operands of an operation on labels may have no numbers.
            if !matches!(checked[node].op, Op::Labels(_)) {
                pending.extend(checked.graph.reads(node).iter());
            }
        }
    }
    // Once a promise is broken, no class can be trusted.
    let could_move =
        |node: NodeId| output.class != Class::Approx || checked.class(node) == Some(Class::Approx);
    job.entry.bindings().into_iter().filter(|&(_, node)| is_read[node.index()] && could_move(node)).collect()
}
