//! Gets an entry ready to run on any target: its arguments, its open inputs and its lengths.

mod inputs;
mod labelling;
pub(crate) mod needs;
mod positional_labels;
mod request;
pub(crate) mod table_checksums;
mod template;
mod uses;

use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::control::Control;
use lanekeeper_data::hashing::Hasher;
use lanekeeper_data::labels::Labels;
use lanekeeper_data::{ALL_ROWS, Column, ReadContext, Rows, Warning, machine};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::{Class, NodeId, Poll};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan, PlanError};
use lanekeeper_plan::program::{Blessed, Input, LengthFaultKind, Opened, Program, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use self::inputs::{OpenInputs, Opener};
use self::labelling::Labelling;
pub use self::request::{Argument, ArgumentValue, Request};
use self::request::{match_arguments, requested_outputs};
pub use self::template::JobTemplate;
use self::uses::Uses;
pub use self::uses::{Use, parameter_uses};
use crate::checksum;
use crate::failure::{Cause, ChecksumMismatch, Failure, Fault};

/// An accepted entry with all its inputs open and all its lengths known.
#[derive(Clone)]
pub struct Job {
    pub entry: Entry,
    pub program: Arc<Program>,
    /// A table field, an argument that is a key, or an operation on labels is here only if its elements are needed.
    pub inputs: FxHashMap<Input, Column>,
    pub world: u64,
    /// What is doubtful in the data files. Whoever shows the outputs must show these too.
    pub warnings: Vec<Warning>,
    /// The inputs that come from tables.
    pub(crate) tables: FxHashSet<Input>,
    /// The labels of each [canonical key](lanekeeper_lattice::graph::Graph::canonical_key).
    pub(crate) labels: FxHashMap<NodeId, Arc<Labels>>,
    opened: FxHashMap<Input, Opened>,
}

/// One result of a run.
#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub class: Class,
    pub elements: Column,
    /// The label of each row, if the output is per group.
    pub labels: Option<Arc<Labels>>,
    /// The labels that a CSV file starts with. Some outputs that are not per group have these too.
    pub csv_labels: Option<Arc<Labels>>,
}

impl Job {
    /// Opens the inputs and compares the checksums.
    pub fn new(entry: Entry, request: &Request, control: &Control) -> Result<Self, Failure> {
        let opened = Self::unverified(entry.clone(), request, control);
        if opened.as_ref().err().is_none_or(|failure| failure.cause() == Cause::Run) {
            table_checksums::verify(&entry, request.world, control)?;
        }
        let job = opened?;
        for blessed in &job.program.blessed {
            job.verify_checksum(blessed, control)?;
        }
        Ok(job)
    }

    /// Opens the inputs, and leaves the checksums to the caller.
    pub(crate) fn unverified(entry: Entry, request: &Request, control: &Control) -> Result<Self, Failure> {
        Self::with_rows(entry, request, ALL_ROWS, control)
    }

    /// Opens only some rows of each input, and leaves the checksums to the caller. The rows must include a
    /// scalar's one row, and must be all if the entry has an operation on labels.
    pub(crate) fn with_rows(
        entry: Entry,
        request: &Request,
        rows: Rows,
        control: &Control,
    ) -> Result<Self, Failure> {
        let _span = tracing::debug_span!("open_job", entry = %entry.name()).entered();
        let outputs = requested_outputs(&entry, &request.show)?;
        let parameters = match_arguments(&entry, &request.arguments)?;
        let uses = Uses::new(&entry.checked.graph, &outputs);
        let context = ReadContext { control, threads: request.workers.clamp(1, machine::usable_cores()) };
        let mut inputs =
            Opener { entry: &entry, parameters: &parameters, uses: &uses, rows, context }.open()?;

        let mut labelling = Labelling::new(&entry, &uses, &mut inputs, context);
        labelling.add_keys_and_comparisons(&mut inputs)?;
        let program =
            Program::new(&entry.checked, &outputs, Some(&inputs.opened), Poll::NEVER).map_err(|fault| {
                let cause = labelling.first_fault().filter(|_| fault.kind == LengthFaultKind::InputNotOpen);
                cause.unwrap_or_else(|| fault.into())
            })?;
        let labels = labelling.add_lookups(&program, &mut inputs)?;

        let OpenInputs { columns, opened, tables, warnings, .. } = inputs;
        let program = Arc::new(program);
        Ok(Self { entry, program, inputs: columns, world: request.world, warnings, tables, labels, opened })
    }

    /// Frees all but some rows of each input, of which the job must hold all.
    pub(crate) fn keep_rows(&mut self, rows: Rows) {
        for column in self.inputs.values_mut() {
            *column = column.clone().part(rows(column.len() as u64));
        }
    }

    /// The shape of an input, which is known even if its elements are not needed.
    pub fn opened(&self, input: Input) -> Opened {
        self.opened[&input]
    }

    /// The number of elements in the whole input, even if the job holds only some of them.
    pub(crate) fn length_of(&self, input: Input) -> u64 {
        let opened = &self.opened[&input];
        opened.length * opened.width
    }

    /// The same job for other outputs, which must need no other inputs.
    pub(crate) fn computing(self, outputs: &[(String, NodeId)]) -> Result<Self, Failure> {
        let program = Program::new(&self.entry.checked, outputs, Some(&self.opened), Poll::NEVER)?;
        Ok(Self { program: Arc::new(program), ..self })
    }

    pub fn plan(&self, options: planner::Options) -> Result<Plan, Failure> {
        Plan::new(&self.program, options, Poll::NEVER).map_err(|cause| {
            PlanError::DoesNotFit { site: self.entry.checked[cause.node].site, cause }.into()
        })
    }

    pub(crate) fn verify_checksum(&self, blessed: &Blessed, control: &Control) -> Result<(), Failure> {
        let found = match blessed.source {
            Source::Input(input) => {
                let column = &self.inputs[&input];
                Hasher::like(blessed.checksum, column.key_texts()).of_matrix(column)
            }
            Source::Counted(length) => {
                let count = length.known().expect("the inputs are open");
                checksum::of_counted(Hasher::like(blessed.checksum, None), count, self.world, control)?
            }
        };
        self.compare_checksum(blessed, found)
    }

    pub(crate) fn compare_checksum(&self, blessed: &Blessed, found: Checksum) -> Result<(), Failure> {
        if found == blessed.checksum {
            return Ok(());
        }
        let location = self.entry.location(self.entry.checked.graph.blessings[&blessed.node].site);
        Err(Failure::ChecksumMismatch(Box::new(ChecksumMismatch {
            site: self.entry.checked[blessed.node].site,
            blessed: blessed.checksum,
            found,
            blessed_in: location.file.path.clone(),
            world: self.world,
        })))
    }

    /// A fault of the operation that `node` stands for.
    pub(crate) fn failure(&self, node: NodeId, mut fault: Fault) -> Failure {
        let site = self.entry.checked[node].site;
        if let Fault::NotWhole { row, element } = fault
            && let Instruction::Columnwise(call) = self.entry.checked.graph.instruction(site)
            && call.along_rows
        {
            fault = Fault::NotWholeInColumn { column: row, element };
        }
        Failure::Fault { site, fault }
    }

    /// Names the columns that a target computed, one for each of the program's outputs.
    pub(crate) fn outputs(&self, columns: impl IntoIterator<Item = Column>) -> Vec<Output> {
        let mut outputs = Vec::new();
        for (output, elements) in self.program.outputs.iter().zip(columns) {
            let width = output.width.known().expect("the inputs are open");
            let elements = elements.with_width(width as usize);
            let rows = (self.program.length(output.value) / width) as usize;
            let labels = self.labels_of(output.node);
            let csv_labels = labels.clone().or_else(|| positional_labels::of_output(self, output.node, rows));
            outputs.push(Output {
                name: output.name.clone(),
                class: output.class,
                elements,
                labels,
                csv_labels,
            });
        }
        outputs
    }

    /// The label of each row of an output, if it is per group.
    fn labels_of(&self, output: NodeId) -> Option<Arc<Labels>> {
        let key = self.entry.checked.graph.canonical_key(self.program.key_of(output)?);
        Some(self.labels[&key].clone())
    }
}
