//! Small pictures of the outputs that a table shows badly: long columns and matrices.
//!
//! A plot has a bounded size, however large its output is.

use std::ops::Range;

use lanekeeper_backend::{Output, printing};
use lanekeeper_lattice::Class;
use serde::Serialize;

/// A shorter column is read at a glance in its table.
const MIN_ROWS: usize = 20;
const MAX_PLOTS: usize = 12;
const MAX_BANDS: usize = 240;
const MAX_CELLS_A_SIDE: usize = 48;

#[derive(Debug, Serialize)]
pub struct Plots {
    shown: Vec<Plot>,
    /// How many more outputs would have a plot.
    omitted: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Plot {
    name: String,
    class: Class,
    rows: usize,
    width: usize,
    /// The labels of the first and the last row, or else their numbers.
    ends: [String; 2],
    /// How many elements are NaN or infinite. Those are not drawn.
    not_finite: usize,
    #[serde(flatten)]
    marks: Marks,
}

/// A mark is `None` where none of its elements is finite.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Marks {
    /// The least and the greatest element of each run of a column's rows, so that no spike is lost.
    Bands(Vec<Option<[f64; 2]>>),
    /// The mean of each block of a matrix, row by row.
    Cells(Vec<Vec<Option<f64>>>),
}

pub(super) fn plots(outputs: &[Output]) -> Plots {
    let has_plot = |output: &&Output| match output.elements.width() {
        1 => output.elements.len() >= MIN_ROWS,
        _ => !output.elements.is_empty(),
    };
    let mut plotted = outputs.iter().filter(has_plot);
    let shown = plotted.by_ref().take(MAX_PLOTS).map(plot).collect();
    Plots { shown, omitted: plotted.count() }
}

fn plot(output: &Output) -> Plot {
    let elements = &output.elements[..];
    let width = output.elements.width();
    let rows = elements.len() / width;
    let row_name = |row: usize| match &output.labels {
        Some(labels) => printing::quoted_label(&labels.of_group(row).map(str::to_owned).collect::<Vec<_>>()),
        None => format!("row {row}"),
    };
    Plot {
        name: output.name.clone(),
        class: output.class,
        rows,
        width,
        ends: [0, rows - 1].map(row_name),
        not_finite: elements.iter().filter(|element| !element.is_finite()).count(),
        marks: if width == 1 { bands(elements) } else { cells(elements, width) },
    }
}

fn bands(column: &[f64]) -> Marks {
    let band = |rows: Range<usize>| {
        let mut values = finite(&column[rows]);
        let first = values.next()?;
        Some(values.fold([first; 2], |[least, greatest], value| [least.min(value), greatest.max(value)]))
    };
    Marks::Bands(runs(column.len(), MAX_BANDS).map(band).collect())
}

fn cells(matrix: &[f64], width: usize) -> Marks {
    let mean = |rows: Range<usize>, columns: Range<usize>| {
        let block = rows.flat_map(|row| finite(&matrix[row * width..][columns.clone()]));
        let count = block.clone().count();
        // Dividing first keeps the sum of huge elements finite.
        (count > 0).then(|| block.map(|value| value / count as f64).sum())
    };
    let line = |rows: Range<usize>| {
        runs(width, MAX_CELLS_A_SIDE).map(|columns| mean(rows.clone(), columns)).collect()
    };
    Marks::Cells(runs(matrix.len() / width, MAX_CELLS_A_SIDE).map(line).collect())
}

fn finite(elements: &[f64]) -> impl Iterator<Item = f64> + Clone {
    elements.iter().copied().filter(|element| element.is_finite())
}

/// Cuts `0..length` into at most `limit` runs of nearly one size.
fn runs(length: usize, limit: usize) -> impl Iterator<Item = Range<usize>> {
    let count = length.min(limit);
    (0..count).map(move |run| run * length / count..(run + 1) * length / count)
}
