//! Results as tables for people to read, on a terminal or in an editor.

use std::io::{self, Write};
use std::iter;
use std::sync::Arc;

use lanekeeper_base::number;
use lanekeeper_data::labels::{LabelPart, Labels};
use unicode_width::UnicodeWidthStr;

use super::label::shown_text;
use crate::job::Output;

const ROW_LIMIT: Limit = Limit { whole: 60, at_each_end: 20 };
const MATRIX_COLUMN_LIMIT: Limit = Limit { whole: 10, at_each_end: 4 };
const GAP: &str = "  ";
const LEFT_OUT: &str = "…";

/// Writes outputs with the same labels, or with no labels and one length, side by side.
///
/// A table that is wider than `line_width` is continued below, with its labels repeated.
pub fn table(outputs: &[Output], line_width: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", table_text(outputs, line_width))?;
    if with_same_rows(outputs).iter().any(|outputs| !shortening_notes(outputs).is_empty()) {
        writeln!(out, "\nTo see everything, give `lane run` `--output F.csv` or `--format text`.")?;
    }
    Ok(())
}

/// The same tables, without the advice that only suits the command line.
pub fn table_text(outputs: &[Output], line_width: Option<usize>) -> String {
    let mut blocks = Vec::new();
    for outputs in with_same_rows(outputs) {
        if outputs.iter().all(|output| is_scalar(output)) {
            blocks.push(scalar_lines(&outputs));
            continue;
        }
        blocks.extend(table_blocks(&outputs, line_width));
        blocks.last_mut().expect("a table has a block").extend(shortening_notes(&outputs));
    }
    let blocks: Vec<String> = blocks.iter().map(|lines| lines.join("\n")).collect();
    blocks.join("\n\n")
}

/// How many rows or columns are shown.
struct Limit {
    /// Up to this many, none is left out.
    whole: usize,
    at_each_end: usize,
}

impl Limit {
    /// The indices to show, with `None` in place of those that are left out.
    fn shown(&self, count: usize) -> Vec<Option<usize>> {
        if count <= self.whole {
            return (0..count).map(Some).collect();
        }
        let first = (0..self.at_each_end).map(Some);
        let last = (count - self.at_each_end..count).map(Some);
        first.chain([None]).chain(last).collect()
    }

    fn left_out(&self, count: usize) -> Option<usize> {
        (count > self.whole).then(|| count - 2 * self.at_each_end)
    }
}

fn row_count(output: &Output) -> usize {
    output.elements.len() / output.elements.width()
}

pub(super) fn is_scalar(output: &Output) -> bool {
    output.elements.len() == 1 && output.labels.is_none()
}

/// Sorts the outputs into tables. One without labels never stands beside labels, which would seem to be its own.
pub(super) fn with_same_rows(outputs: &[Output]) -> Vec<Vec<&Output>> {
    let mut tables: Vec<Vec<&Output>> = Vec::new();
    for output in outputs {
        let belongs_with = |first: &Output| match (&first.labels, &output.labels) {
            (Some(first), Some(labels)) => Arc::ptr_eq(first, labels) || first == labels,
            (None, None) => row_count(first) == row_count(output) && is_scalar(first) == is_scalar(output),
            (Some(_), None) | (None, Some(_)) => false,
        };
        match tables.iter_mut().find(|table| belongs_with(table[0])) {
            Some(table) => table.push(output),
            None => tables.push(vec![output]),
        }
    }
    tables
}

/// One line for each scalar: its name, its class and its value.
fn scalar_lines(outputs: &[&Output]) -> Vec<String> {
    let names = outputs.iter().map(|output| output.name.clone());
    let classes = outputs.iter().map(|output| output.class.to_string());
    let values = align_at_points(outputs.iter().map(|output| shortest(output.elements[0])).collect());
    let columns = [names.collect(), classes.collect(), values].map(|cells| Padded::new(cells, Side::Left));
    lines(columns.iter())
}

/// The columns of one table: those that name its rows, and those of its values.
pub(super) fn columns(outputs: &[&Output]) -> (Vec<Padded>, Vec<Padded>) {
    let rows = ROW_LIMIT.shown(row_count(outputs[0]));
    let row_names = match outputs[0].labels.as_deref() {
        Some(Labels { parts }) => parts.iter().map(|part| label_column(part, &rows)).collect(),
        None => vec![Padded::headed("row", "", cells(&rows, |row| row.to_string()), Side::Right)],
    };
    (row_names, outputs.iter().flat_map(|output| value_columns(output, &rows)).collect())
}

/// The lines of one table, in as many blocks as the line width calls for.
fn table_blocks(outputs: &[&Output], line_width: Option<usize>) -> Vec<Vec<String>> {
    let (row_names, values) = columns(outputs);
    let mut blocks = Vec::new();
    let mut rest = &values[..];
    while !rest.is_empty() {
        let fits = |count: &usize| {
            let columns = row_names.iter().chain(&rest[..*count]);
            let width = columns.map(|column| column.width + GAP.len()).sum::<usize>() - GAP.len();
            line_width.is_none_or(|line_width| width <= line_width)
        };
        let count = (2..=rest.len()).take_while(fits).last().unwrap_or(1);
        blocks.push(lines(row_names.iter().chain(&rest[..count])));
        rest = &rest[count..];
    }
    blocks
}

fn label_column(part: &LabelPart, rows: &[Option<usize>]) -> Padded {
    Padded::headed(&shown_text(&part.name), "", cells(rows, |row| shown_text(part.text(row))), Side::Left)
}

/// The columns of a matrix are named as they are in a CSV file.
fn value_columns(output: &Output, rows: &[Option<usize>]) -> Vec<Padded> {
    let width = output.elements.width();
    let mut columns = Vec::new();
    for column in MATRIX_COLUMN_LIMIT.shown(width) {
        let Some(column) = column else {
            columns.push(Padded::headed(LEFT_OUT, "", cells(rows, |_| LEFT_OUT.to_owned()), Side::Right));
            continue;
        };
        let name = lanekeeper_data::column_name(&output.name, width, column);
        let numbers = align_at_points(cells(rows, |row| shortest(output.elements[row * width + column])));
        columns.push(Padded::headed(&name, output.class.name(), numbers, Side::Right));
    }
    columns
}

pub(super) fn shortening_notes(outputs: &[&Output]) -> Vec<String> {
    let mut notes = Vec::new();
    let rows = row_count(outputs[0]);
    if let Some(left_out) = ROW_LIMIT.left_out(rows) {
        notes.push(format!("{left_out} of {rows} rows are left out."));
    }
    for output in outputs {
        let width = output.elements.width();
        if let Some(left_out) = MATRIX_COLUMN_LIMIT.left_out(width) {
            notes.push(format!("{left_out} of the {width} columns of `{}` are left out.", output.name));
        }
    }
    notes
}

fn cells(rows: &[Option<usize>], cell: impl Fn(usize) -> String) -> Vec<String> {
    rows.iter().map(|row| row.map_or_else(|| LEFT_OUT.to_owned(), &cell)).collect()
}

/// The fewest digits that read back to the same bits. NaN is spelt as a program spells it.
pub(super) fn shortest(value: f64) -> String {
    if value.is_nan() { "nan".to_owned() } else { number::show(value) }
}

/// Pads numbers to one width, with their units digits in line.
fn align_at_points(numbers: Vec<String>) -> Vec<String> {
    let split: Vec<(&str, &str)> = numbers
        .iter()
        .map(|number| number.split_at(number.find(['.', 'e']).unwrap_or(number.len())))
        .collect();
    let wholes = Padded::new(split.iter().map(|&(whole, _)| whole.to_owned()).collect(), Side::Right);
    let fractions = Padded::new(split.iter().map(|&(_, fraction)| fraction.to_owned()).collect(), Side::Left);
    iter::zip(wholes.cells, fractions.cells).map(|(whole, fraction)| whole + &fraction).collect()
}

/// The side of a column that its texts keep to.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

/// A column of cells that all take the same room on a terminal, where some characters are two cells wide.
pub(super) struct Padded {
    pub(super) cells: Vec<String>,
    width: usize,
}

impl Padded {
    /// The index of the rule in a column that has a heading.
    pub(super) const RULE: usize = 2;

    fn new(texts: Vec<String>, side: Side) -> Self {
        let width = texts.iter().map(|text| text.width()).max().unwrap_or(0);
        let pad = |text: String| {
            let blanks = " ".repeat(width - text.width());
            match side {
                Side::Left => text + &blanks,
                Side::Right => blanks + &text,
            }
        };
        Self { cells: texts.into_iter().map(pad).collect(), width }
    }

    /// Puts a name, a class and a rule above the texts.
    fn headed(name: &str, class: &str, texts: Vec<String>, side: Side) -> Self {
        let heading = [name.to_owned(), class.to_owned()];
        let mut column = Self::new(heading.into_iter().chain(texts).collect(), side);
        column.cells.insert(Self::RULE, "─".repeat(column.width));
        column
    }
}

/// Joins columns that have the same number of cells.
fn lines<'a>(columns: impl Iterator<Item = &'a Padded>) -> Vec<String> {
    let columns: Vec<&Padded> = columns.collect();
    let line = |index: usize| {
        let cells: Vec<&str> = columns.iter().map(|column| column.cells[index].as_str()).collect();
        cells.join(GAP).trim_end().to_owned()
    };
    (0..columns[0].cells.len()).map(line).collect()
}
