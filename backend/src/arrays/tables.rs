//! Reduces with a table that has one accumulator for each group and column. This takes any mask and any key.
//!
//! Each block of rows fills a table of its own, and the tables are merged in row order.

use std::ops::Range;

use lanekeeper_data::memory;

use super::Matrix;
use super::selected::Selected;
use super::sharing::{Nested, PART_ELEMENTS, SharedResult, Sharing};
use crate::failure::Fault;
use crate::kernels::Lanes;

/// A reduction of the elements of one group in one column.
pub(super) trait Aggregate: Sync {
    /// The default is the state of no rows.
    type State: Clone + Default + Send;

    fn add(&self, state: &mut Self::State, row: usize, element: f64);

    /// Adds the elements of consecutive rows, from `first_row` on.
    fn add_slice(&self, _lanes: Lanes, state: &mut Self::State, first_row: usize, elements: &[f64]) {
        for (row, &element) in (first_row..).zip(elements) {
            self.add(state, row, element);
        }
    }

    fn merge(&self, state: &mut Self::State, later: &Self::State);

    fn finish(&self, state: Self::State) -> f64;
}

/// Writes one row for each group. The rows of the data are cut into blocks of `block_rows`.
pub(super) fn each_column<A: Aggregate>(
    aggregate: &A,
    selected: Selected,
    block_rows: usize,
    out: &mut [f64],
    sharing: Sharing,
) -> Result<(), Fault> {
    let blocks = selected.rows.div_ceil(block_rows);
    let Nested { outer, inner } = sharing.nested(blocks < sharing.threads.min(selected.width));
    let strip_width = selected.strip_width(outer.threads);
    let out = SharedResult::new(out, selected.width);
    outer.for_each(&mut (0..selected.width).step_by(strip_width), &|first_column| {
        let strip = selected.columns(first_column, strip_width);
        let mut states = merged_table(aggregate, &strip, block_rows, inner)?.into_iter();
        for group in 0..strip.groups {
            for (column, state) in (first_column..first_column + strip.width).zip(&mut states) {
                out.set(group, column, aggregate.finish(state));
            }
        }
        Ok(())
    })
}

fn merged_table<A: Aggregate>(
    aggregate: &A,
    strip: &Selected,
    block_rows: usize,
    sharing: Sharing,
) -> Result<Vec<A::State>, Fault> {
    if strip.rows <= block_rows {
        return table_of_rows(aggregate, strip, 0..strip.rows, sharing);
    }
    let blocks = strip.rows.div_ceil(block_rows);
    // Blocks go in batches, so that only a few tables for each thread exist at once.
    let batch = if sharing.threads == 1 { 1 } else { 4 * sharing.threads };
    let mut total = Vec::new();
    for first_block in (0..blocks).step_by(batch) {
        let mut tables = vec![Vec::new(); batch.min(blocks - first_block)];
        sharing.for_each_chunk(&mut tables, 1, |index, table| {
            let first_row = (first_block + index) * block_rows;
            let rows = first_row..strip.rows.min(first_row + block_rows);
            table[0] = table_of_rows(aggregate, strip, rows, sharing)?;
            Ok(())
        })?;
        for table in tables {
            if total.is_empty() {
                total = table;
                continue;
            }
            for (state, later) in total.iter_mut().zip(&table) {
                aggregate.merge(state, later);
            }
        }
    }
    Ok(total)
}

fn table_of_rows<A: Aggregate>(
    aggregate: &A,
    strip: &Selected,
    rows: Range<usize>,
    sharing: Sharing,
) -> Result<Vec<A::State>, Fault> {
    let mut table = Vec::new();
    memory::grow(&mut table, strip.groups * strip.width)?;
    let data = strip.data();
    if strip.key.is_none() && strip.mask.is_none() && data.row_stride == 1 {
        for (column, state) in table.iter_mut().enumerate() {
            let elements = &data.columns(column, 1).elements[rows.clone()];
            aggregate.add_slice(sharing.lanes(), state, rows.start, elements);
        }
        return Ok(table);
    }
    for first in rows.clone().step_by(PART_ELEMENTS) {
        if sharing.is_stopped() {
            break;
        }
        add_rows(aggregate, *strip, data, first..rows.end.min(first + PART_ELEMENTS), &mut table)?;
    }
    Ok(table)
}

fn add_rows<A: Aggregate>(
    aggregate: &A,
    strip: Selected,
    data: Matrix,
    rows: Range<usize>,
    table: &mut [A::State],
) -> Result<(), Fault> {
    // A single column is the usual case with a key or a mask, and a loop over it would cost more than its work.
    if strip.width == 1 {
        for row in rows {
            let group = strip.group(row)?;
            if strip.takes_part(row, 0) {
                aggregate.add(&mut table[group], row, data.at(row, 0));
            }
        }
        return Ok(());
    }
    for row in rows {
        let states = &mut table[strip.group(row)? * strip.width..][..strip.width];
        if strip.mask.is_none() && data.column_stride == 1 {
            for (state, &element) in states.iter_mut().zip(&data.elements[row * data.row_stride..]) {
                aggregate.add(state, row, element);
            }
            continue;
        }
        for (column, state) in states.iter_mut().enumerate() {
            if strip.takes_part(row, column) {
                aggregate.add(state, row, data.at(row, column));
            }
        }
    }
    Ok(())
}
