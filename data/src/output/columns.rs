//! Lays outputs out as the columns of one table, which is the same in CSV and in Parquet.

use crate::labels::{LabelPart, Labels};

/// One output to write.
pub struct Named<'a> {
    pub name: &'a str,
    /// A matrix has its elements row by row.
    pub elements: &'a [f64],
    pub width: usize,
    /// If the output has one row for each group of a key, these are that key's labels.
    pub key: Option<&'a Labels>,
}

impl Named<'_> {
    pub(super) fn element(&self, row: usize, column: usize) -> f64 {
        self.elements[row * self.width + column]
    }
}

/// A matrix `m` has the columns `m.0`, `m.1` and so on. No field starts with a digit, so no output has such a name.
pub fn column_name(output: &str, width: usize, column: usize) -> String {
    if width == 1 { output.to_owned() } else { format!("{output}.{column}") }
}

pub(super) struct OutputTable<'a> {
    /// The parts of each distinct key come first, and then the outputs.
    pub(super) columns: Vec<OutputColumn<'a>>,
    /// The length of the longest column.
    pub(super) rows: usize,
}

pub(super) struct OutputColumn<'a> {
    pub(super) name: String,
    pub(super) cells: Cells<'a>,
}

pub(super) enum Cells<'a> {
    Labels(&'a LabelPart),
    Numbers { output: &'a Named<'a>, column: usize },
}

impl<'a> OutputTable<'a> {
    pub(super) fn new(outputs: &'a [Named<'a>]) -> Self {
        let mut keys: Vec<&Labels> = Vec::new();
        for key in outputs.iter().filter_map(|output| output.key) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        let mut columns = Vec::new();
        for part in keys.iter().flat_map(|key| &key.parts) {
            columns.push(OutputColumn { name: part.name.clone(), cells: Cells::Labels(part) });
        }
        for output in outputs {
            for column in 0..output.width {
                let name = column_name(output.name, output.width, column);
                columns.push(OutputColumn { name, cells: Cells::Numbers { output, column } });
            }
        }
        let rows = columns.iter().map(|column| column.cells.len()).max().unwrap_or(0);
        Self { columns, rows }
    }
}

impl Cells<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Labels(part) => part.text_of_group.len(),
            Self::Numbers { output, .. } => output.elements.len() / output.width,
        }
    }
}
