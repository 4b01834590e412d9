//! Gets an entry ready to run on any target: its arguments, its open inputs and its lengths.

mod inputs;
mod request;

use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::control::Control;
use lanekeeper_data::hashing::Hasher;
use lanekeeper_data::labels::Labels;
use lanekeeper_data::{ALL_ROWS, Column, Rows, Warning};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::operation::{Op, Role, Statistic};
use lanekeeper_lattice::{Class, Family, NodeId, Poll};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan, PlanError};
use lanekeeper_plan::program::{self, Blessed, Input, Opened, Program, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use self::inputs::OpenInputs;
pub use self::request::{Argument, ArgumentValue, Request};
use self::request::{match_arguments, requested_outputs};
use crate::checksum;
use crate::failure::{ChecksumMismatch, Failure, Fault};

/// An accepted entry with all its inputs open and all its lengths known.
#[derive(Clone)]
pub struct Job {
    pub entry: Entry,
    pub program: Arc<Program>,
    pub inputs: FxHashMap<Input, Column>,
    pub world: u64,
    /// What is doubtful in the data files. Whoever shows the outputs must show these too.
    pub warnings: Vec<Warning>,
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
    /// The label of each row, if the output is per group.
    pub labels: Option<Arc<Labels>>,
}

impl Job {
    /// Opens the inputs and compares the checksums.
    pub fn new(entry: Entry, request: &Request, control: &Control) -> Result<Self, Failure> {
        let job = Self::unverified(entry, request)?;
        for blessed in &job.program.blessed {
            job.verify_checksum(blessed, control)?;
        }
        Ok(job)
    }

    /// Opens the inputs, and leaves the checksums to the caller.
    pub(crate) fn unverified(entry: Entry, request: &Request) -> Result<Self, Failure> {
        Self::with_rows(entry, request, ALL_ROWS)
    }

    /// Opens only some rows of each input, and leaves the checksums to the caller. The rows must
    /// include a scalar's one row.
    pub(crate) fn with_rows(entry: Entry, request: &Request, rows: Rows) -> Result<Self, Failure> {
        let _span = tracing::debug_span!("open_job", entry = %entry.name()).entered();
        let outputs = requested_outputs(&entry, &request.show)?;
        let arguments = match_arguments(&entry, &request.arguments)?;
        let OpenInputs { columns, opened, tables, warnings } =
            OpenInputs::open(&entry, &outputs, &arguments, rows)?;
        let program = Arc::new(Program::new(&entry.checked, &outputs, Some(&opened), Poll::NEVER)?);
        Ok(Self { entry, program, inputs: columns, world: request.world, warnings, tables, opened })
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
            outputs.push(Output { name: output.name.clone(), class: output.class, elements, labels: None });
        }
        outputs
    }

    /// The header and the texts of the key that an output has one total for each of, if there is one.
    pub fn key_of(&self, output: usize) -> Option<(&str, &Arc<[String]>)> {
        let checked = &*self.entry.checked;
        let output = &self.program.outputs[output];
        let mut pending = vec![output.node];
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            // The search passes only through operations that keep each row in its place.
            let node = &checked[id];
            match node.op {
                Op::Map(_) | Op::Demand(_) | Op::Opaque | Op::Recurrence(_) => {
                    pending.extend(checked.graph.inputs(id).iter());
                }
                Op::Reduce { kernel, .. } if kernel.family() == Family::Scan => {
                    pending.push(node.operand(Role::Data));
                }
                Op::Reduce { kernel, .. } if kernel.family() == Family::Keyed => {
                    if let Some(key) = self.key_source(node.operand(Role::Key), output) {
                        return Some(key);
                    }
                }
                Op::Statistic(statistic, selection)
                    if selection.keyed && statistic != Statistic::RunningSum =>
                {
                    if let Some(key) = self.key_source(node.operand(Role::Key), output) {
                        return Some(key);
                    }
                }
                Op::Reduce { .. }
                | Op::Unknown
                | Op::Constant(_)
                | Op::LiteralSize(_)
                | Op::Column(_)
                | Op::Parameter(_)
                | Op::CountedSource
                | Op::FileSource(_)
                | Op::Generate(_)
                | Op::Extreme(_)
                | Op::Gather
                | Op::Shift
                | Op::Len
                | Op::Groups
                | Op::Tick(_)
                | Op::CommonLen
                | Op::Labels(_)
                | Op::Width
                | Op::Arrange(_)
                | Op::Product { .. }
                | Op::Statistic(..)
                | Op::Sort
                | Op::ArgSort
                | Op::Solve
                | Op::History(_) => {}
            }
        }
        None
    }

    /// The header and the texts of `key`, if it is read from a file and has one text for each of the totals.
    fn key_source(&self, key: NodeId, totals: &program::Output) -> Option<(&str, &Arc<[String]>)> {
        let checked = &*self.entry.checked;
        let Op::FileSource(index) = checked[checked.graph.under_demands(key)].op else { return None };
        let texts = self.inputs.get(&Input::File(index))?.key_texts().filter(|texts| {
            totals.width.known().map(|width| width * texts.len() as u64)
                == Some(self.program.length(totals.value))
        })?;
        Some((checked.graph.files[index as usize].column.as_deref()?, texts))
    }
}
