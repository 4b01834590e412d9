//! Opens the inputs that some outputs need: numbers, arrays in memory and files.

use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_data::{Column, Rows, Warning};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Input, Opened, needed_inputs};
use rustc_hash::{FxHashMap, FxHashSet};

use super::request::{Argument, ArgumentValue};
use crate::failure::Failure;

#[derive(Default)]
pub(super) struct OpenInputs {
    pub(super) columns: FxHashMap<Input, Column>,
    pub(super) opened: FxHashMap<Input, Opened>,
    /// The inputs that come from CSV files.
    pub(super) tables: FxHashSet<Input>,
    pub(super) warnings: Vec<Warning>,
}

impl OpenInputs {
    /// `arguments` has one argument for each parameter, in order.
    pub(super) fn open(
        entry: &Entry,
        outputs: &[(String, NodeId)],
        arguments: &[&Argument],
        rows: Rows,
    ) -> Result<Self, Failure> {
        let mut inputs = Self::default();
        // The files are read together, so that the columns of one table share a pass over it.
        let mut sources = Vec::new();
        let mut readers = Vec::new();
        for (input, node) in needed_inputs(&entry.checked, outputs.iter().map(|(_, node)| *node)) {
            let source = match input {
                Input::File(index) => entry.checked.graph.files[index as usize].clone(),
                Input::Parameter(index) => match &arguments[index as usize].value {
                    ArgumentValue::File(source) => file_argument(entry, index, source),
                    ArgumentValue::Number(number) => {
                        inputs.add(input, Column::from(vec![*number]), 1);
                        continue;
                    }
                    ArgumentValue::Array(array) => {
                        let length = array.len() as u64;
                        inputs.add(input, array.clone().part(rows(length)), length);
                        continue;
                    }
                },
            };
            if lanekeeper_data::is_table(&source) {
                inputs.tables.insert(input);
            }
            sources.push(source);
            readers.push((input, node));
        }

        let reading = lanekeeper_data::read_rows(&sources, rows).map_err(|error| {
            let (_, node) = readers[error.source];
            Failure::Unreadable { site: entry.checked[node].site, error: Box::new(error) }
        })?;
        for ((input, _), (column, length)) in readers.into_iter().zip(reading.columns) {
            inputs.add(input, column, length);
        }
        inputs.warnings = reading.warnings;
        Ok(inputs)
    }

    /// `elements` counts those of the whole input, of which `column` may hold only some.
    fn add(&mut self, input: Input, column: Column, elements: u64) {
        let is_scalar_argument = matches!(input, Input::Parameter(_)) && elements == 1;
        let scalar = is_scalar_argument.then(|| column[0]);
        let groups = column.key_texts().map(|texts| texts.len() as u64);
        let width = column.width() as u64;
        self.opened.insert(input, Opened { length: elements / width, width, scalar, groups });
        self.columns.insert(input, column);
    }
}

/// What to read for a parameter. A table with no column named is read whole if the parameter is a `Matrix`.
fn file_argument(entry: &Entry, index: u32, source: &FileSource) -> FileSource {
    let parameters = &entry.checked.graph.signature().parameters;
    let declared = parameters.iter().flat_map(|parameter| parameter.types.iter()).nth(index as usize);
    let mut source = source.clone();
    if declared == Some(&ValueType::Matrix) && source.column.is_none() && lanekeeper_data::is_table(&source) {
        source.read_as = ReadAs::Matrix(ColumnRange::default());
    }
    source
}
