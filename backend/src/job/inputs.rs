//! Opens the inputs that some outputs need: numbers, arrays in memory and files.

use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_data::labels::{Key, in_field_order, keys_from_numbers};
use lanekeeper_data::{Column, ReadContext, ReadError, Reading, Rows, Warning};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Input, Opened};
use rustc_hash::{FxHashMap, FxHashSet};

use super::needs::Need;
use super::request::{ArgumentValue, Parameter};
use super::uses::Uses;
use crate::failure::Failure;

#[derive(Default)]
pub(super) struct OpenInputs {
    /// A table field, or an argument that is a key, is here only if its elements are needed.
    pub(super) columns: FxHashMap<Input, Column>,
    pub(super) opened: FxHashMap<Input, Opened>,
    /// The labelled rows of each key, and of each table field that was read as labels.
    pub(super) keys: FxHashMap<NodeId, Key>,
    /// The inputs that come from tables.
    pub(super) tables: FxHashSet<Input>,
    pub(super) warnings: Vec<Warning>,
}

/// What a column is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It is the input's elements. If it has texts, the input is a key.
    Elements,
    /// It is the labels of a table field, which is no key: its elements are the numbers in its cells.
    Labels,
}

/// One column to read from a file.
struct ColumnRead {
    input: Input,
    node: NodeId,
    source: FileSource,
    purpose: Purpose,
}

pub(super) struct Opener<'a> {
    pub(super) entry: &'a Entry,
    pub(super) parameters: &'a [Parameter],
    pub(super) uses: &'a Uses,
    pub(super) rows: Rows<'a>,
    pub(super) context: ReadContext<'a>,
}

impl Opener<'_> {
    pub(super) fn open(&self) -> Result<OpenInputs, Failure> {
        let graph = &self.entry.checked.graph;
        let mut inputs = OpenInputs::default();
        // The files are read together, so that the columns of one table share a pass over it.
        let mut reads = Vec::new();
        for &node in &self.uses.nodes {
            let Some(input) = Input::read_by(graph, node) else { continue };
            let sources = match input {
                Input::File(index) => self.file_sources(node, &graph.files[index as usize]),
                Input::Parameter(index) => {
                    let parameter = &self.parameters[index as usize];
                    match &parameter.value {
                        ArgumentValue::File(source) => self.argument_sources(node, parameter, source),
                        ArgumentValue::Number(number) => {
                            self.add(&mut inputs, node, Purpose::Elements, vec![*number].into(), 1);
                            continue;
                        }
                        ArgumentValue::Array(array) => {
                            self.add_array(&mut inputs, node, parameter, array);
                            continue;
                        }
                        ArgumentValue::Cells { numbers, labels } => {
                            let length = numbers.len() as u64;
                            let rows = (self.rows)(length);
                            let labels = in_field_order(labels.clone()).part(rows.clone());
                            self.add(&mut inputs, node, Purpose::Labels, labels, length);
                            self.add(
                                &mut inputs,
                                node,
                                Purpose::Elements,
                                numbers.clone().part(rows),
                                length,
                            );
                            continue;
                        }
                    }
                }
                Input::Labelled(_) => continue,
            };
            reads.extend(sources.into_iter().map(|(source, purpose)| ColumnRead {
                input,
                node,
                source,
                purpose,
            }));
        }

        let reading = self.read(&mut reads)?;
        for (read, (column, length)) in reads.into_iter().zip(reading.columns) {
            if lanekeeper_data::is_table(&read.source) {
                inputs.tables.insert(read.input);
            }
            self.add(&mut inputs, read.node, read.purpose, column, length);
        }
        inputs.warnings = reading.warnings;
        Ok(inputs)
    }

    /// A field whose numbers are not needed is never parsed as numbers. Its labels give its length.
    fn file_sources(&self, node: NodeId, source: &FileSource) -> Vec<(FileSource, Purpose)> {
        let needs_numbers = !source.is_field() || self.uses.need(node) == Need::Elements;
        let mut sources = Vec::new();
        if needs_numbers {
            sources.push((source.clone(), Purpose::Elements));
        }
        if !needs_numbers || (source.is_field() && self.uses.of(node).for_labels) {
            sources.push((as_labels(source), Purpose::Labels));
        }
        sources
    }

    /// A column whose labels are read is a key, unless the program also takes its cells for numbers. It is then
    /// read as a table field is.
    fn argument_sources(
        &self,
        node: NodeId,
        parameter: &Parameter,
        source: &FileSource,
    ) -> Vec<(FileSource, Purpose)> {
        if source.column.is_none()
            && parameter.written == ValueType::Matrix
            && lanekeeper_data::is_table(source)
        {
            let whole = FileSource { read_as: ReadAs::Matrix(ColumnRange::default()), ..source.clone() };
            return vec![(whole, Purpose::Elements)];
        }
        let used = self.uses.of(node);
        if !used.for_labels || !may_hold_texts(source) {
            return self.file_sources(node, source);
        }
        if used.as_number || used.as_numbered_key || (used.as_index && source.is_field()) {
            return vec![(source.clone(), Purpose::Elements), (as_labels(source), Purpose::Labels)];
        }
        vec![(as_labels(source), Purpose::Elements)]
    }

    /// Reads all the columns. An argument that is used as a key, and turns out to hold texts, is read again as one.
    fn read(&self, reads: &mut Vec<ColumnRead>) -> Result<Reading, Failure> {
        loop {
            let sources: Vec<FileSource> = reads.iter().map(|read| read.source.clone()).collect();
            let error = match lanekeeper_data::read_rows(&sources, self.rows, self.context) {
                Ok(reading) => return Ok(reading),
                Err(error) => error,
            };
            let refused = &reads[error.source];
            if !self.is_key_of_texts(refused) {
                let is_argument = matches!(refused.input, Input::Parameter(_));
                return Err(
                    self.unreadable(refused.node, if is_argument { error.for_argument() } else { error })
                );
            }
            let node = refused.node;
            reads[error.source].source.read_as = ReadAs::FieldLabels;
            reads.retain(|read| read.node != node || read.purpose == Purpose::Elements);
        }
    }

    /// One cell that looks like a number is enough to say no, so that a slip among numbers is still reported.
    fn is_key_of_texts(&self, read: &ColumnRead) -> bool {
        let used = self.uses.of(read.node);
        let is_used_as_key = used.for_labels || used.as_numbered_key;
        if !matches!(read.input, Input::Parameter(_)) || !is_used_as_key || !may_hold_texts(&read.source) {
            return false;
        }
        let looks_like_number =
            |text: &String| text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
        lanekeeper_data::read(&[as_labels(&read.source)], self.context).is_ok_and(|reading| {
            reading.columns[0].0.key_texts().is_some_and(|texts| !texts.iter().any(looks_like_number))
        })
    }

    fn unreadable(&self, node: NodeId, error: ReadError) -> Failure {
        if self.context.control.is_stopped() {
            return Failure::Stopped;
        }
        let graph = &self.entry.checked.graph;
        let site = graph.field_site(node).unwrap_or(graph[node].site);
        Failure::Unreadable { site, error: Box::new(error) }
    }

    /// A record's field stands for a table's, so an array of numbers there has labels too.
    fn add_array(&self, inputs: &mut OpenInputs, node: NodeId, parameter: &Parameter, array: &Column) {
        let length = array.len() as u64;
        let rows = (self.rows)(length);
        let used = self.uses.of(node);
        let is_numeric_field = parameter.field.is_some() && array.key_texts().is_none() && array.width() == 1;
        if is_numeric_field && used.for_labels {
            let labels = keys_from_numbers(array).part(rows.clone());
            if !(used.as_number || used.as_numbered_key || used.as_index) {
                return self.add(inputs, node, Purpose::Elements, labels, length);
            }
            self.add(inputs, node, Purpose::Labels, labels, length);
        }
        self.add(inputs, node, Purpose::Elements, in_field_order(array.clone()).part(rows), length);
    }

    /// `elements` counts those of the whole input, of which `column` may hold only some.
    fn add(&self, inputs: &mut OpenInputs, node: NodeId, purpose: Purpose, column: Column, elements: u64) {
        let input = Input::read_by(&self.entry.checked.graph, node).expect("only inputs are opened");
        let width = column.width() as u64;
        let mut opened = Opened { length: elements / width, width, scalar: None, groups: None };
        let key = Key::of_column(self.name_of(input), column.clone()).filter(|_| width == 1);
        match purpose {
            Purpose::Labels => {
                inputs.opened.entry(input).or_insert(opened);
            }
            Purpose::Elements => {
                let is_scalar_argument = matches!(input, Input::Parameter(_)) && elements == 1;
                opened.scalar = is_scalar_argument.then(|| column[0]);
                opened.groups = key.as_ref().map(|key| key.labels.group_count() as u64);
                inputs.opened.insert(input, opened);
                // An argument that only gives labels is not held, so its last reader can overwrite it.
                let is_only_labels = key.is_some() && self.uses.need(node) < Need::Elements;
                if !(is_only_labels && matches!(input, Input::Parameter(_))) {
                    inputs.columns.insert(input, column);
                }
            }
        }
        inputs.keys.extend(key.map(|key| (node, key)));
    }

    /// The name that heads an input's labels in an output.
    fn name_of(&self, input: Input) -> &str {
        match input {
            Input::Parameter(index) => {
                let parameter = &self.parameters[index as usize];
                parameter.field.as_deref().unwrap_or(&parameter.name)
            }
            Input::File(index) => {
                self.entry.checked.graph.files[index as usize].column.as_deref().unwrap_or_default()
            }
            Input::Labelled(_) => unreachable!("it takes its names from its operands"),
        }
    }
}

/// Whether a source is one column of a table, which is so far taken for numbers.
fn may_hold_texts(source: &FileSource) -> bool {
    source.column.is_some()
        && matches!(source.read_as, ReadAs::Numbers | ReadAs::Field)
        && lanekeeper_data::is_table(source)
}

fn as_labels(source: &FileSource) -> FileSource {
    FileSource { read_as: ReadAs::FieldLabels, ..source.clone() }
}
