//! Builds the graph of an entry whose inputs are not open. Tasks need lengths, so some are assumed.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Input, Opened, Program, needed_inputs};
use rustc_hash::FxHashMap;

use super::graph::TaskGraph;
use super::{Options, host};
use crate::control::Control;
use crate::failure::{Cause, Failure};
use crate::job::{Job, Request};

const NOMINAL_LENGTH: u64 = 4096;
const NOMINAL_GROUPS: u64 = 8;
const MAX_WRITTEN_LENGTHS: usize = 8;

pub(super) struct NominalGraph {
    pub(super) graph: TaskGraph,
    /// This has a phrase for each input about which something was assumed.
    pub(super) assumptions: Vec<String>,
}

pub(super) fn build(
    entry: &Entry,
    request: &Request,
    options: &Options,
    control: &Control,
) -> Result<NominalGraph, Failure> {
    let names = entry.parameter_names();
    let mut numbers = FxHashMap::default();
    for argument in &request.arguments {
        if let Some(index) = names.iter().position(|name| *name == argument.name)
            && let Some(number) = argument.number()
        {
            numbers.insert(Input::Parameter(index as u32), number);
        }
    }
    // A job opens the files that arguments name, and reports what is wrong with the others.
    if numbers.len() < request.arguments.len() {
        let job = Job::unverified(entry.clone(), request)?;
        let graph = host::build(entry, &job.program, request.world, options, control)?;
        return Ok(NominalGraph { graph, assumptions: Vec::new() });
    }

    let outputs = entry.outputs();
    let inputs = needed_inputs(&entry.checked, outputs.iter().map(|(_, node)| *node));
    let parameters = entry.checked.graph.signature().parameters.iter();
    let is_float: Vec<bool> = parameters
        .flat_map(|parameter| parameter.types.iter().map(|&written| written == ValueType::Float))
        .collect();
    let build_assuming = |length: u64| -> Result<NominalGraph, Failure> {
        let mut opened = FxHashMap::default();
        let mut assumptions = Vec::new();
        for &(input, _) in &inputs {
            if let Some(&number) = numbers.get(&input) {
                opened.insert(input, scalar(number));
                continue;
            }
            let (assumed, phrase) = match input {
                Input::Parameter(index) => {
                    assume_parameter(&names[index as usize], is_float[index as usize], length)
                }
                Input::File(index) => assume_file(entry, index, length),
            };
            opened.insert(input, assumed);
            assumptions.push(phrase);
        }
        let program = Program::new(&entry.checked, &outputs, Some(&opened), Poll::NEVER)?;
        let graph = host::build(entry, &program, request.world, options, control)?;
        Ok(NominalGraph { graph, assumptions })
    };

    let failure = match build_assuming(NOMINAL_LENGTH) {
        Ok(built) => return Ok(built),
        Err(failure) => failure,
    };
    let assumed_nothing = inputs.iter().all(|(input, _)| numbers.contains_key(input));
    if failure.cause() != Cause::Run || assumed_nothing {
        return Err(failure);
    }
    tracing::debug!(%failure, "the nominal length does not suit the program, so others are tried");
    let given_lengths = numbers.values().map(|&number| number as u64).filter(|&length| length > 1);
    for length in given_lengths.chain(other_lengths(entry)) {
        control.advance(0)?;
        if let Ok(built) = build_assuming(length) {
            return Ok(built);
        }
    }
    Err(Failure::WithAssumedLength { failure: Box::new(failure), length: NOMINAL_LENGTH })
}

fn scalar(number: f64) -> Opened {
    Opened { length: 1, width: 1, scalar: Some(number), groups: None }
}

/// Returns what opening the parameter is assumed to tell, and the same in words.
fn assume_parameter(name: &str, is_float: bool, length: u64) -> (Opened, String) {
    if is_float || length == 1 {
        // A scalar matters only as a size, and then most often is the columns' length.
        (scalar(length as f64), format!("`{name}` is {length}"))
    } else {
        (Opened { length, width: 1, scalar: None, groups: None }, format!("`{name}` has {length} rows"))
    }
}

/// Returns what opening the file source is assumed to tell, and the same in words.
fn assume_file(entry: &Entry, index: u32, length: u64) -> (Opened, String) {
    let source = &entry.checked.graph.files[index as usize];
    let mut name = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(column) = &source.column {
        name += &format!(":{column}");
    }
    let rows = if length == 1 { "row" } else { "rows" };
    let mut phrase = format!("{:?} has {length} {rows}", shorten(&name));
    let groups = source.as_key.then_some(NOMINAL_GROUPS.min(length));
    if let Some(groups) = groups {
        phrase += &format!(" in {groups} groups");
    }
    (Opened { length, width: 1, scalar: None, groups }, phrase)
}

/// Returns the lengths to try next: those that the text gives, since an input may have to agree with one; a short
/// one; and 1, which agrees with all.
fn other_lengths(entry: &Entry) -> Vec<u64> {
    let written = Program::new(&entry.checked, &entry.outputs(), None, Poll::NEVER).unwrap_or_default();
    let mut lengths: Vec<u64> =
        written.values.iter().filter_map(|value| value.length.known()).filter(|&length| length > 1).collect();
    lengths.sort_unstable_by(|left, right| right.cmp(left));
    lengths.dedup();
    lengths.truncate(MAX_WRITTEN_LENGTHS);
    lengths.extend([NOMINAL_GROUPS, 1]);
    lengths
}
