//! Builds the graph of an entry whose inputs are not open. Tasks need shapes, so some are assumed.

use std::fmt;

use lanekeeper_base::control::Control;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_lattice::operation::{LabelOp, Op};
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Formula, Input, Opened, Program, needed_inputs};
use rustc_hash::FxHashMap;

use super::graph::TaskGraph;
use super::{Options, host};
use crate::failure::{Cause, Failure};
use crate::job::{Job, Request};

const NOMINAL_LENGTH: u64 = 4096;
const NOMINAL_GROUPS: u64 = 8;
const NOMINAL_WIDTH: u64 = 8;
/// A square matrix can be multiplied from either side, and solved.
const NOMINAL_SIDE: u64 = 64;
const MAX_WRITTEN_LENGTHS: usize = 8;

pub(super) struct NominalGraph {
    pub(super) graph: TaskGraph,
    /// This has a phrase for each input about which something was assumed.
    pub(super) assumptions: Vec<String>,
}

/// The rows of every input, and the width of those that may be matrices.
#[derive(Clone, Copy)]
struct AssumedShape {
    rows: u64,
    width: u64,
}

impl AssumedShape {
    const FIRST: Self = Self { rows: NOMINAL_LENGTH, width: NOMINAL_WIDTH };

    fn opened(self) -> Opened {
        Opened { length: self.rows, width: self.width, scalar: None, groups: None }
    }
}

impl fmt::Display for AssumedShape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.rows, if self.rows == 1 { "row" } else { "rows" })?;
        if self.width > 1 {
            write!(formatter, " and {} columns", self.width)?;
        }
        Ok(())
    }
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
        let job = Job::unverified(entry.clone(), request, control)?;
        let graph = host::build(entry, &job.program, request.world, options, control)?;
        return Ok(NominalGraph { graph, assumptions: Vec::new() });
    }

    let outputs = entry.outputs();
    let inputs = needed_inputs(&entry.checked, outputs.iter().map(|(_, node)| *node));
    let parameters = entry.checked.graph.signature().parameters.iter();
    let is_float: Vec<bool> = parameters
        .flat_map(|parameter| parameter.types.iter().map(|&written| written == ValueType::Float))
        .collect();
    let unopened = Program::new(&entry.checked, &outputs, None, Poll::NEVER).unwrap_or_default();
    let may_be_matrix = |input: Input| unopened.formulas.contains(&Formula::WidthOf(input));
    let is_key = |input: Input| match input {
        Input::Parameter(_) => unopened.formulas.contains(&Formula::GroupsOf(input)),
        Input::File(index) => entry.checked.graph.files[index as usize].is_key(),
        Input::Labelled(node) => entry.checked[node].op == Op::Labels(LabelOp::Key),
    };
    let build_assuming = |shape: AssumedShape| -> Result<NominalGraph, Failure> {
        let mut opened = FxHashMap::default();
        let mut assumptions = Vec::new();
        for &(input, _) in &inputs {
            if let Some(&number) = numbers.get(&input) {
                opened.insert(input, scalar(number));
                continue;
            }
            let shape = if may_be_matrix(input) { shape } else { AssumedShape { width: 1, ..shape } };
            let (mut assumed, mut phrase) = match input {
                Input::Parameter(index) => {
                    assume_parameter(&names[index as usize], is_float[index as usize], shape)
                }
                Input::File(index) => assume_file(entry, index, shape),
                Input::Labelled(node) if entry.checked[node].op != Op::Labels(LabelOp::Key) => {
                    opened.insert(input, shape.opened());
                    continue;
                }
                Input::Labelled(_) if opened.contains_key(&input) => continue,
                Input::Labelled(node) => {
                    let line = entry.location_of(node).start().line;
                    (shape.opened(), format!("the key on line {line} has {shape}"))
                }
            };
            if is_key(input) {
                let groups = NOMINAL_GROUPS.min(shape.rows);
                assumed.groups = Some(groups);
                phrase += &format!(" in {groups} groups");
            }
            opened.insert(input, assumed);
            assumptions.push(phrase);
        }
        let program = Program::new(&entry.checked, &outputs, Some(&opened), Poll::NEVER)?;
        let graph = host::build(entry, &program, request.world, options, control)?;
        Ok(NominalGraph { graph, assumptions })
    };

    let failure = match build_assuming(AssumedShape::FIRST) {
        Ok(built) => return Ok(built),
        Err(failure) => failure,
    };
    let assumed_nothing = inputs.iter().all(|(input, _)| numbers.contains_key(input));
    if failure.cause() != Cause::Run || assumed_nothing {
        return Err(failure);
    }
    tracing::debug!(%failure, "the nominal length does not suit the program, so others are tried");
    let given_lengths = numbers.values().map(|&number| number as u64).filter(|&length| length > 1);
    let lengths = given_lengths.chain(other_lengths(&unopened));
    let has_matrix_input = inputs.iter().any(|&(input, _)| may_be_matrix(input));
    for shape in other_shapes(lengths, has_matrix_input) {
        control.advance(0)?;
        if let Ok(built) = build_assuming(shape) {
            return Ok(built);
        }
    }
    Err(Failure::WithAssumedLength { failure: Box::new(failure), length: NOMINAL_LENGTH })
}

fn scalar(number: f64) -> Opened {
    Opened { length: 1, width: 1, scalar: Some(number), groups: None }
}

/// Returns what opening the parameter is assumed to tell, and the same in words.
fn assume_parameter(name: &str, is_float: bool, shape: AssumedShape) -> (Opened, String) {
    if is_float || (shape.rows == 1 && shape.width == 1) {
        // A scalar matters only as a size, and then most often is the columns' length.
        (scalar(shape.rows as f64), format!("`{name}` is {}", shape.rows))
    } else {
        (shape.opened(), format!("`{name}` has {shape}"))
    }
}

/// Returns what opening the file source is assumed to tell, and the same in words.
fn assume_file(entry: &Entry, index: u32, shape: AssumedShape) -> (Opened, String) {
    let source = &entry.checked.graph.files[index as usize];
    let mut name = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(column) = &source.column {
        name += &format!(":{column}");
    }
    (shape.opened(), format!("{:?} has {shape}", shorten(&name)))
}

/// Returns the shapes to try next. A matrix may need each length as its width, as its rows, or as both.
fn other_shapes(lengths: impl Iterator<Item = u64>, has_matrix_input: bool) -> Vec<AssumedShape> {
    if !has_matrix_input {
        return lengths.map(|rows| AssumedShape { rows, width: 1 }).collect();
    }
    let mut shapes = vec![AssumedShape { rows: NOMINAL_SIDE, width: NOMINAL_SIDE }];
    for length in lengths {
        shapes.push(AssumedShape { rows: NOMINAL_LENGTH, width: length });
        shapes.push(AssumedShape { rows: length, width: NOMINAL_WIDTH });
        shapes.push(AssumedShape { rows: length, width: length });
    }
    shapes
}

/// Returns the lengths to try next: those that the text gives, since an input may have to agree with one; a short
/// one; and 1, which agrees with all.
fn other_lengths(unopened: &Program) -> Vec<u64> {
    let mut written: Vec<_> = unopened.values.iter().map(|value| value.length).collect();
    let array_operands = unopened.array_shapes.iter().flat_map(|shapes| &shapes.operands);
    let reindexed = unopened.reindexings.iter().map(|reindexing| reindexing.from);
    for view in array_operands.map(|&(_, view)| view).chain(reindexed) {
        written.extend([view.shape.rows, view.shape.width]);
    }
    let mut lengths: Vec<u64> =
        written.iter().filter_map(|length| length.known()).filter(|&length| length > 1).collect();
    lengths.sort_unstable_by(|left, right| right.cmp(left));
    lengths.dedup();
    lengths.truncate(MAX_WRITTEN_LENGTHS);
    lengths.extend([NOMINAL_GROUPS, 1]);
    lengths
}
