//! `sort` and `argsort` of each column. Both sort plain 64-bit integers, which is what sorts fastest.

use bytemuck::cast_slice_mut;
use lanekeeper_data::memory;

use super::sharing::{Nested, PART_ELEMENTS, SharedResult, Sharing};
use super::sort_keys::{from_sort_key, sort_key};
use super::{Matrix, Resources};
use crate::failure::Fault;

/// Sorting an element takes at least as long as adding this many.
const COST_OF_AN_ELEMENT: usize = 8;
/// No longer part is sorted in one call, so that a run that is stopped ends soon.
const MAX_PART: usize = 1 << 22;

/// Writes the result for one column, as the bits of its numbers.
type ColumnSorter = fn(Matrix, &mut [u64], Sharing) -> Result<(), Fault>;

pub(super) fn sort(data: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    each_column(sort_column, data, out, resources)
}

pub(super) fn argsort(data: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    each_column(argsort_column, data, out, resources)
}

fn each_column(
    sorter: ColumnSorter,
    data: Matrix,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let sharing = Sharing::new(resources, out.len().saturating_mul(COST_OF_AN_ELEMENT));
    if data.width == 1 {
        return sorter(data, cast_slice_mut(out), sharing);
    }
    let Nested { outer, inner } = sharing.nested(data.width >= sharing.threads);
    let columns_in_part = (PART_ELEMENTS / COST_OF_AN_ELEMENT).div_ceil(data.rows);
    let out = SharedResult::new(out, data.width);
    outer.for_each(&mut (0..data.width).step_by(columns_in_part), &|first| {
        let mut sorted = memory::zeros(data.rows as u64)?;
        for column in first..data.width.min(first + columns_in_part) {
            sorter(data.columns(column, 1), cast_slice_mut(&mut sorted), inner)?;
            for (row, &value) in sorted.iter().enumerate() {
                out.set(row, column, value);
            }
        }
        Ok(())
    })
}

/// Replaces each entry by what `update` makes of its index and itself.
fn update_each(
    entries: &mut [u64],
    sharing: Sharing,
    update: impl Fn(usize, u64) -> u64 + Sync,
) -> Result<(), Fault> {
    sharing.for_each_chunk(entries, PART_ELEMENTS, |first, entries| {
        for (index, entry) in (first..).zip(entries) {
            *entry = update(index, *entry);
        }
        Ok(())
    })
}

fn sort_column(column: Matrix, entries: &mut [u64], sharing: Sharing) -> Result<(), Fault> {
    update_each(entries, sharing, |row, _| sort_key(column.at(row, 0)))?;
    sort_entries(entries, sharing)?;
    update_each(entries, sharing, |_, key| from_sort_key(key).to_bits())
}

/// Splits the entries at medians until each thread has a part, and then sorts the parts.
fn sort_entries(entries: &mut [u64], sharing: Sharing) -> Result<(), Fault> {
    if sharing.threads == 1 && entries.len() <= MAX_PART {
        entries.sort_unstable();
        return Ok(());
    }
    // Splitting would scramble entries that are in order already.
    if entries.is_sorted_by(|a, b| a >= b) {
        entries.reverse();
    }
    if entries.is_sorted() {
        return Ok(());
    }
    let parts = sharing.threads.max(entries.len().div_ceil(MAX_PART));
    // Equal parts keep all the threads busy only if there are several each, or exactly one.
    let parts = if sharing.threads.is_power_of_two() { parts } else { 4 * parts }.next_power_of_two();
    let part_length = entries.len().div_ceil(parts);
    for level in (0..parts.ilog2()).rev() {
        let half = part_length << level;
        sharing.for_each_chunk(entries, 2 * half, |_, part| {
            if half < part.len() {
                part.select_nth_unstable(half);
            }
            Ok(())
        })?;
    }
    sharing.for_each_chunk(entries, part_length, |_, part| {
        part.sort_unstable();
        Ok(())
    })
}

/// An entry of `argsort` holds its row in the low bits, and as much of the row's sort key as fits above them.
/// Entries that tie in that much are sorted again by the next bits of their keys, and in the end by their rows.
#[derive(Clone, Copy)]
struct Packing<'a> {
    column: Matrix<'a>,
    row_bits: u32,
}

impl Packing<'_> {
    #[inline(always)]
    fn entry(&self, row: usize, skipped_bits: u32) -> u64 {
        let key = sort_key(self.column.at(row, 0)) << skipped_bits;
        key >> self.row_bits << self.row_bits | row as u64
    }

    #[inline(always)]
    fn row(&self, entry: u64) -> usize {
        (entry & ((1 << self.row_bits) - 1)) as usize
    }

    #[inline(always)]
    fn is_tie(&self, a: u64, b: u64) -> bool {
        (a ^ b) >> self.row_bits == 0
    }

    /// Completes the order of sorted entries, which were made with `skipped_bits`.
    fn break_ties(&self, entries: &mut [u64], skipped_bits: u32) {
        let skipped_bits = skipped_bits + (u64::BITS - self.row_bits);
        if skipped_bits >= u64::BITS {
            return;
        }
        for ties in entries.chunk_by_mut(|&a, &b| self.is_tie(a, b)) {
            if ties.len() > 1 {
                for entry in &mut *ties {
                    *entry = self.entry(self.row(*entry), skipped_bits);
                }
                ties.sort_unstable();
                self.break_ties(ties, skipped_bits);
            }
        }
    }
}

fn argsort_column(column: Matrix, entries: &mut [u64], sharing: Sharing) -> Result<(), Fault> {
    let packing = Packing { column, row_bits: column.rows.next_power_of_two().ilog2() };
    update_each(entries, sharing, |row, _| packing.entry(row, 0))?;
    sort_entries(entries, sharing)?;
    let mut rest = entries;
    let mut parts = std::iter::from_fn(|| {
        // A part ends only where a run of ties does.
        let mut end = rest.len().min(PART_ELEMENTS);
        let last = *rest[..end].last()?;
        end += rest[end..].partition_point(|&entry| packing.is_tie(last, entry));
        rest.split_off_mut(..end)
    });
    sharing.for_each(&mut parts, &|part| {
        packing.break_ties(part, 0);
        for entry in part {
            *entry = (packing.row(*entry) as f64).to_bits();
        }
        Ok(())
    })
}
