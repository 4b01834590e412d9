//! Gets an entry ready to run on any target: its arguments, its open inputs and its lengths.

mod request;

use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, Family, NodeId, Poll};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan};
use lanekeeper_plan::program::{Blessed, Input, Opened, Program, Source, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::request::{Argument, Request};
use lanekeeper_data::Column;
use lanekeeper_data::hashing::Hasher;

use self::request::{Given, match_arguments, requested_outputs};
use crate::control::Control;
use crate::failure::{Failure, Fault};

/// An accepted entry with all its inputs open and all its lengths known.
#[derive(Clone)]
pub struct Job {
    pub entry: Entry,
    pub program: Program,
    pub inputs: FxHashMap<Input, Column>,
    pub world: u64,
    /// What is doubtful in the data files. Whoever shows the outputs must show these too.
    pub warnings: Vec<lanekeeper_data::Warning>,
    /// The inputs that come from CSV files.
    pub(crate) tables: FxHashSet<Input>,
    opened: FxHashMap<Input, Opened>,
}

/// One result of a run.
#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub class: Class,
    pub elements: Column,
}

impl Job {
    /// Opens the inputs and compares the checksums.
    pub fn new(entry: Entry, request: &Request, control: &Control) -> Result<Self, Failure> {
        let job = Self::unverified(entry, request)?;
        job.program.blessed.iter().try_for_each(|blessed| job.verify_checksum(blessed, control))?;
        Ok(job)
    }

    /// Opens the inputs, and leaves the checksums to the caller.
    pub(crate) fn unverified(entry: Entry, request: &Request) -> Result<Self, Failure> {
        Self::with_rows(entry, request, lanekeeper_data::ALL_ROWS)
    }

    /// The same with only some rows of each input. They must include a scalar's one row.
    pub(crate) fn with_rows(
        entry: Entry,
        request: &Request,
        rows: lanekeeper_data::Rows,
    ) -> Result<Self, Failure> {
        let outputs = requested_outputs(&entry, &request.show)?;
        let arguments = match_arguments(&entry, &request.arguments)?;
        let (mut inputs, mut opened, mut files) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for (input, node) in
            lanekeeper_plan::program::needed_inputs(&entry.checked, outputs.iter().map(|output| output.1))
        {
            match input {
                Input::File(index) => {
                    files.push((input, node, entry.checked.graph.files[index as usize].clone()))
                }
                Input::Parameter(index) => match &arguments[index as usize].value {
                    Given::File(source) => files.push((input, node, source.clone())),
                    Given::Number(number) => {
                        inputs.insert(input, Column::from(vec![*number]));
                        opened.insert(input, Opened { length: 1, scalar: Some(*number), groups: None });
                    }
                },
            }
        }
        let sources: Vec<_> = files.iter().map(|(.., source)| source.clone()).collect();
        let tables =
            files.iter().filter(|file| lanekeeper_data::is_table(&file.2)).map(|file| file.0).collect();
        let lanekeeper_data::Reading { columns, warnings } = lanekeeper_data::read_rows(&sources, rows)
            .map_err(|error| Failure::at(entry.checked[files[error.source].1].site, error.message))?;
        for ((input, ..), (column, length)) in files.into_iter().zip(columns) {
            let scalar = matches!((input, length), (Input::Parameter(_), 1)).then(|| column[0]);
            opened.insert(
                input,
                Opened { length, scalar, groups: column.key_texts().map(|texts| texts.len() as u64) },
            );
            inputs.insert(input, column);
        }
        Self { entry, program: Program::default(), inputs, world: request.world, warnings, tables, opened }
            .computing(&outputs)
    }

    pub(crate) fn length_of(&self, input: Input) -> u64 {
        self.opened[&input].length
    }

    /// The same job for other outputs, which must need no other inputs.
    pub(crate) fn computing(self, outputs: &[(String, NodeId)]) -> Result<Self, Failure> {
        let program = Program::new(&self.entry.checked, outputs, Some(&self.opened), Poll::NEVER);
        Ok(Self { program: program.map_err(|fault| Failure::at(fault.site, fault.to_string()))?, ..self })
    }

    pub fn plan(&self, options: planner::Options) -> Result<Plan, Failure> {
        Plan::new(&self.program, options, Poll::NEVER)
            .map_err(|misfit| Failure::at(self.entry.checked[misfit.node].site, misfit.to_string()))
    }

    pub(crate) fn verify_checksum(&self, blessed: &Blessed, control: &Control) -> Result<(), Failure> {
        let found = match blessed.source {
            Source::Input(input) => {
                let column = &self.inputs[&input];
                Hasher::like(blessed.checksum, column.key_texts()).of_column(column)
            }
            Source::Counted(length) => {
                let count = length.known().expect("the inputs are open");
                crate::checksum::of_counted(Hasher::like(blessed.checksum, None), count, self.world, control)?
            }
        };
        self.compare_checksum(blessed, found)
    }

    pub(crate) fn compare_checksum(&self, blessed: &Blessed, found: Checksum) -> Result<(), Failure> {
        if found == blessed.checksum {
            return Ok(());
        }
        let location = self.entry.location(self.entry.checked.graph.blessings[&blessed.node].site);
        let message = format!(
            "The data of this source has changed since it was blessed.\n  blessed: {}\n  now:     {found}\n\
             If the new data is right, accept it with `{}`.",
            blessed.checksum,
            crate::checksum::command_to_accept(
                &lanekeeper_data::shown(&location.file.path).to_string(),
                self.world
            )
        );
        Err(Failure::at(self.entry.checked[blessed.node].site, message))
    }

    /// A fault of the operation that `node` stands for.
    pub(crate) fn failure(&self, node: NodeId, fault: Fault) -> Failure {
        Failure::Fault { site: self.entry.checked[node].site, fault }
    }

    /// Names the columns that a target computed, one for each of the program's outputs.
    pub(crate) fn outputs(&self, columns: impl IntoIterator<Item = Column>) -> Vec<Output> {
        let output = |(output, elements): (&lanekeeper_plan::program::Output, Column)| Output {
            name: output.name.clone(),
            class: output.class,
            elements,
        };
        self.program.outputs.iter().zip(columns).map(output).collect()
    }

    /// The header and the texts of the key that an output has one total for each of, if there is one.
    pub fn key_of(&self, output: usize) -> Option<(&str, &Arc<[String]>)> {
        let (checked, output) = (&*self.entry.checked, &self.program.outputs[output]);
        let (mut pending, mut seen) = (vec![output.node], FxHashSet::default());
        while let Some(node) = pending.pop() {
            match checked[node].op {
                _ if !seen.insert(node) => {}
                Op::Map(_) | Op::Demand(_) | Op::Opaque | Op::Recurrence(_) => {
                    pending.extend(checked.graph.inputs(node).iter())
                }
                Op::Reduce { kernel, .. } if kernel.family() == Family::Scan => {
                    pending.push(checked[node].operands[0])
                }
                Op::Reduce { kernel, .. } if kernel.family() == Family::Keyed => {
                    let key = self.key_source(checked[node].operands[1], output.value);
                    if key.is_some() {
                        return key;
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn key_source(&self, key: NodeId, totals: ValueId) -> Option<(&str, &Arc<[String]>)> {
        let checked = &*self.entry.checked;
        let Op::FileSource(index) = checked[checked.graph.under_demands(key)].op else { return None };
        let texts = self
            .inputs
            .get(&Input::File(index))?
            .key_texts()
            .filter(|texts| texts.len() as u64 == self.program.length(totals))?;
        Some((checked.graph.files[index as usize].column.as_deref()?, texts))
    }
}
