//! Sums by a key whose rows come in the order of their groups.
//!
//! The rows are cut where a search of the key says that a group starts. That is only a guess, since nothing has shown
//! that the key ascends. But a thread gives up at any row that is not in its own groups.

use std::ops::Range;

use super::sums::{GaveUp, Resources, Sums, TermScratch, Totals, cut_tables};
use crate::failure::as_index;
use crate::kernels::View;

/// With this many parts each, the threads stay about equally busy, and a key in no order is seen at once.
const PARTS_PER_THREAD: usize = 16;

/// Some consecutive rows, and the group before which theirs should end.
struct Part {
    rows: Range<usize>,
    group_end: usize,
}

pub(super) fn run(
    sums: &Sums,
    resources: &Resources,
    keys: &[f64],
    sources: &[View],
    results: &mut [&mut [f64]],
) -> Result<(), GaveUp> {
    sums.block_by_block(results, |block, tables| {
        let parts = cut(sums, keys, block)?;
        let totals = cut_tables(tables, parts.iter().map(|part| part.group_end));
        sums.share(resources.pool, parts.iter().zip(totals), |(part, totals), scratch| {
            add_part(sums, resources, sources, part.rows.clone(), totals, scratch)
        })
    })
}

fn cut(sums: &Sums, keys: &[f64], block: Range<usize>) -> Result<Vec<Part>, GaveUp> {
    let mut parts: Vec<Part> = Vec::new();
    let mut start = block.start;
    for probed in block.clone().step_by(block.len().div_ceil(PARTS_PER_THREAD * sums.threads)) {
        let group_end = as_index(keys[probed], sums.groups).ok_or(GaveUp)?;
        if parts.last().is_some_and(|before| before.group_end > group_end) {
            return Err(GaveUp);
        }
        let end = start + keys[start..probed].partition_point(|&key| key < keys[probed]);
        parts.push(Part { rows: start..end, group_end });
        start = end;
    }
    parts.push(Part { rows: start..block.end, group_end: sums.groups });
    Ok(parts)
}

fn add_part(
    sums: &Sums,
    resources: &Resources,
    sources: &[View],
    rows: Range<usize>,
    mut totals: Totals,
    scratch: &mut TermScratch,
) -> Result<(), GaveUp> {
    for table in &mut totals.of_sums {
        table.fill(0.0);
    }
    let first_group = totals.groups.start as u64;
    sums.each_batch(rows, sources, resources, scratch, |sum, groups, elements| {
        let table = &mut *totals.of_sums[sum];
        for (&group, &element) in groups.iter().zip(elements) {
            // An earlier group wraps around to a large index, so one test refuses all that are not ours.
            let index = usize::try_from(group.wrapping_sub(first_group)).or(Err(GaveUp))?;
            *table.get_mut(index).ok_or(GaveUp)? += element;
        }
        Ok(())
    })
}
