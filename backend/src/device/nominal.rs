//! Builds the graph of an entry whose inputs are not open. Tasks need lengths, so some are assumed.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Input, Opened, Program};
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::{Options, host};
use crate::control::Control;
use crate::failure::{Cause, Failure};
use crate::job::{Argument, Job, Request};

const NOMINAL_LENGTH: u64 = 4096;
const NOMINAL_GROUPS: u64 = 8;
const MAX_WRITTEN_LENGTHS: usize = 8;

/// With a phrase for each input about which something was assumed.
pub(super) fn build(
    entry: &Entry,
    request: &Request,
    options: &Options,
    control: &Control,
) -> Result<(Graph, Vec<String>), Failure> {
    let build = |program: &Program| host::build(entry, program, request.world, options, control);
    let names = entry.parameter_names();
    let number = |argument: &Argument| {
        let index = names.iter().position(|name| *name == argument.name)?;
        Some((Input::Parameter(index as u32), argument.number()?))
    };
    let numbers: FxHashMap<Input, f64> = request.arguments.iter().filter_map(number).collect();
    // A job opens the files that arguments name, and words what is wrong with the others.
    if numbers.len() < request.arguments.len() {
        return Ok((build(&Job::unverified(entry.clone(), request)?.program)?, Vec::new()));
    }

    let outputs = entry.outputs();
    let inputs =
        lanekeeper_plan::program::needed_inputs(&entry.checked, outputs.iter().map(|output| output.1));
    let parameters = entry.checked.graph.signature().parameters.iter();
    let is_float: Vec<bool> = parameters.flat_map(|parameter| parameter.scalars.iter().copied()).collect();
    let scalar = |number: f64| Opened { length: 1, scalar: Some(number), groups: None };
    let assuming = |length: u64| {
        let (mut opened, mut assumed) = (FxHashMap::default(), Vec::new());
        let rows = if length == 1 { "1 row".to_owned() } else { format!("{length} rows") };
        for &(input, _) in &inputs {
            let (facts, phrase) = match input {
                _ if numbers.contains_key(&input) => (scalar(numbers[&input]), None),
                // A scalar matters only as a size, and then most often is the columns' length.
                Input::Parameter(index) if is_float[index as usize] || length == 1 => {
                    (scalar(length as f64), Some(format!("`{}` is {length}", names[index as usize])))
                }
                Input::Parameter(index) => (
                    Opened { length, scalar: None, groups: None },
                    Some(format!("`{}` has {rows}", names[index as usize])),
                ),
                Input::File(index) => {
                    let source = &entry.checked.graph.files[index as usize];
                    let file = source.path.file_name().unwrap_or_default().to_string_lossy();
                    let name = source
                        .column
                        .as_ref()
                        .map_or_else(|| file.to_string(), |column| format!("{file}:{column}"));
                    let groups = source.as_key.then_some(NOMINAL_GROUPS.min(length));
                    let keys = groups.map_or_else(String::new, |groups| format!(" in {groups} groups"));
                    (
                        Opened { length, scalar: None, groups },
                        Some(format!("{:?} has {rows}{keys}", shorten(&name))),
                    )
                }
            };
            opened.insert(input, facts);
            assumed.extend(phrase);
        }
        let program = Program::new(&entry.checked, &outputs, Some(&opened), Poll::NEVER);
        Ok((build(&program?)?, assumed))
    };
    assuming(NOMINAL_LENGTH).or_else(|failure: Failure| {
        if failure.cause() != Cause::Run || inputs.iter().all(|input| numbers.contains_key(&input.0)) {
            return Err(failure);
        }
        let given = numbers.values().map(|&number| number as u64).filter(|&length| length > 1);
        for length in given.chain(other_lengths(entry)) {
            control.advance(0)?;
            if let Ok(built) = assuming(length) {
                return Ok(built);
            }
        }
        Err(Failure::WithAssumedLength { failure: Box::new(failure), length: NOMINAL_LENGTH })
    })
}

/// Those that the text gives, since an input may have to agree with one; a short one; and 1, which agrees with all.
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
