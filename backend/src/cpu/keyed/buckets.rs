//! Sums by any key, a wave of rows at a time.
//!
//! First each thread computes the terms of a stretch of the wave, and deals them into one bucket for each part of
//! the groups. Then each thread takes a part, and adds its buckets in the order of their stretches.

use std::ops::Range;

use super::sums::{GaveUp, Resources, Sums, TermScratch, cut_tables};
use crate::kernels::View;

/// A stretch is long enough that starting the threads twice a wave takes little of the time.
const STRETCH_ROWS: usize = 1 << 17;
/// With several parts each, the other threads can make up for one whose groups have more rows.
const PARTS_PER_THREAD: usize = 4;

#[derive(Clone, Copy)]
struct Term {
    /// This counts from the first group of the part.
    group: u32,
    element: f64,
}

/// The buckets of one stretch: for each sum, one for each part.
type Buckets = Vec<Vec<Vec<Term>>>;

/// Each part has `1 << bits` groups, except that the last may have fewer.
#[derive(Clone, Copy)]
struct Parts {
    bits: u32,
    count: usize,
}

pub(super) fn run(
    sums: &Sums,
    resources: &Resources,
    sources: &[View],
    results: &mut [&mut [f64]],
) -> Result<(), GaveUp> {
    let bits = sums.groups.div_ceil(sums.threads * PARTS_PER_THREAD).next_power_of_two().ilog2();
    let parts = Parts { bits, count: sums.groups.div_ceil(1 << bits) };
    let mut dealer = Dealer {
        sums,
        resources,
        sources,
        parts,
        stretches: vec![vec![vec![Vec::new(); parts.count]; sums.sum_count]; sums.threads],
    };
    sums.block_by_block(results, |block, tables| dealer.add_block(block, tables))
}

struct Dealer<'a> {
    sums: &'a Sums,
    resources: &'a Resources<'a>,
    sources: &'a [View<'a>],
    parts: Parts,
    stretches: Vec<Buckets>,
}

impl Dealer<'_> {
    /// Fills `tables` with the sums of these rows.
    fn add_block(&mut self, block: Range<usize>, tables: &mut [&mut [f64]]) -> Result<(), GaveUp> {
        let Self { sums, resources, sources, parts, .. } = *self;
        for wave_start in block.clone().step_by(STRETCH_ROWS * sums.threads) {
            let wave_end = block.end.min(wave_start + STRETCH_ROWS * sums.threads);
            let stretch_rows = (wave_end - wave_start).div_ceil(sums.threads);
            sums.share(
                resources.pool,
                self.stretches.iter_mut().enumerate(),
                |(index, buckets), scratch| {
                    let start = wave_start + index * stretch_rows;
                    let rows = start..wave_end.min(start + stretch_rows);
                    deal(sums, resources, sources, parts, rows, buckets, scratch)
                },
            )?;

            let ends = (1..=parts.count).map(|part| sums.groups.min(part << parts.bits));
            let stretches = &self.stretches;
            sums.share(
                resources.pool,
                cut_tables(tables, ends).enumerate(),
                |(part, totals), (): &mut ()| {
                    for (sum, table) in totals.of_sums.into_iter().enumerate() {
                        if wave_start == block.start {
                            table.fill(0.0);
                        }
                        for buckets in stretches {
                            for term in &buckets[sum][part] {
                                table[term.group as usize] += term.element;
                            }
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(())
    }
}

/// Fills the buckets with the terms of these rows.
fn deal(
    sums: &Sums,
    resources: &Resources,
    sources: &[View],
    parts: Parts,
    rows: Range<usize>,
    buckets: &mut Buckets,
    scratch: &mut TermScratch,
) -> Result<(), GaveUp> {
    for bucket in buckets.iter_mut().flatten() {
        bucket.clear();
        // Otherwise keys that drift through the groups would leave every bucket as long as a stretch.
        bucket.shrink_to(4 * STRETCH_ROWS / parts.count);
    }
    sums.each_batch(rows, sources, resources, scratch, |sum, groups, elements| {
        let buckets = &mut buckets[sum][..];
        for (&group, &element) in groups.iter().zip(elements) {
            if group >= sums.groups as u64 {
                return Err(GaveUp);
            }
            let part = group as usize >> parts.bits;
            buckets[part].push(Term { group: (group as usize - (part << parts.bits)) as u32, element });
        }
        Ok(())
    })
}
