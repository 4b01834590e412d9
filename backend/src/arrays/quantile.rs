//! The quantile of each column and group, found by selecting among sort keys.
//!
//! A long column is not even copied. As in Floyd and Rivest's method, a sample gives two bounds that almost surely
//! enclose the quantile, and one pass keeps only the few keys between them.

use bytemuck::cast_slice_mut;
use lanekeeper_data::memory;

use super::selected::Selected;
use super::sharing::{Nested, PART_ELEMENTS, SharedResult, Sharing};
use super::sort_keys::{NAN_KEY, from_sort_key, sort_key};
use crate::failure::Fault;
use crate::kernels::Lanes;
use crate::kernels::simd::vectorized;

/// This is the key of a row that the mask leaves out. It sorts after every other.
const LEFT_OUT: u64 = u64::MAX;
/// A shorter column is quicker to copy than to sample.
const MIN_ROWS_TO_SAMPLE: usize = 1 << 15;
/// The pass over a long column makes this many keys at a time.
const BATCH: usize = 512;

pub(super) fn each_column(
    selected: Selected,
    fraction: f64,
    out: &mut [f64],
    sharing: Sharing,
) -> Result<(), Fault> {
    if !(0.0..=1.0).contains(&fraction) {
        return Err(Fault::BadFraction(fraction));
    }
    let Nested { outer, inner } = sharing.nested(selected.width >= sharing.threads);
    let grouping = if selected.key.is_some() { Some(Grouping::new(&selected)?) } else { None };
    let columns_in_part = PART_ELEMENTS.div_ceil(selected.rows);
    let out = SharedResult::new(out, selected.width);
    outer.for_each(&mut (0..selected.width).step_by(columns_in_part), &|first| {
        let mut scratch = Vec::new();
        for index in first..selected.width.min(first + columns_in_part) {
            let column = selected.columns(index, 1);
            if grouping.is_none()
                && column.rows >= MIN_ROWS_TO_SAMPLE
                && let Some(quantile) = by_sampling(&column, fraction, inner)?
            {
                out.set(0, index, quantile);
                continue;
            }
            if scratch.is_empty() {
                scratch = memory::zeros(column.rows as u64)?;
            }
            let keys = cast_slice_mut(&mut scratch);
            if let Some(grouping) = &grouping {
                grouping.each_group(&column, keys, inner, &|group, keys| {
                    out.set(group, index, of_keys(keys, fraction));
                })?;
            } else {
                write_keys(sharing.lanes(), &column, 0, keys);
                out.set(0, index, of_keys(keys, fraction));
            }
        }
        Ok(())
    })
}

/// Where a quantile lies among the sorted rows.
#[derive(Clone, Copy)]
struct Rank {
    index: usize,
    /// How far it is from that row toward the next.
    weight: f64,
}

impl Rank {
    fn new(count: usize, fraction: f64) -> Self {
        let position = (count - 1) as f64 * fraction;
        let index = position as usize;
        Self { index, weight: position - index as f64 }
    }

    /// Computes the quantile from the key at the index, and from the next key if that matters.
    fn interpolate(self, key: u64, next_key: impl FnOnce() -> u64) -> f64 {
        let a = from_sort_key(key);
        if self.weight == 0.0 {
            return a;
        }
        let b = from_sort_key(next_key());
        if a == b {
            a
        } else if self.weight < 0.5 {
            a + (b - a) * self.weight
        } else {
            b - (b - a) * (1.0 - self.weight)
        }
    }
}

fn of_keys(keys: &mut [u64], fraction: f64) -> f64 {
    let count = keys.iter().filter(|&&key| key != LEFT_OUT).count();
    if count == 0 || keys.contains(&NAN_KEY) {
        return f64::NAN;
    }
    let rank = Rank::new(count, fraction);
    let (_, &mut key, above) = keys.select_nth_unstable(rank.index);
    rank.interpolate(key, || *above.iter().min().expect("a weight means that a row follows"))
}

#[inline(always)]
fn key_of_row(column: &Selected, row: usize) -> u64 {
    if column.takes_part(row, 0) { sort_key(column.data().at(row, 0)) } else { LEFT_OUT }
}

vectorized! {
    /// Writes the keys of consecutive rows of one column, from `first` on.
    fn write_keys<S>(_simd: S, column: &Selected, first: usize, keys: &mut [u64]) {
        let data = column.data();
        if data.row_stride == 1 {
            for (key, &element) in keys.iter_mut().zip(&data.elements[first..]) {
                *key = sort_key(element);
            }
        } else {
            for (row, key) in (first..).zip(&mut *keys) {
                *key = sort_key(data.at(row, 0));
            }
        }
        if let Some(mask) = column.mask {
            for (row, key) in (first..).zip(keys) {
                *key = if mask.at(row, 0) == 0.0 { LEFT_OUT } else { *key };
            }
        }
    }
}

/// An order of the rows in which each group lies in one piece.
struct Grouping {
    /// Each group ends here in that order, and the next one starts.
    ends: Vec<usize>,
    /// Each row goes here in that order.
    destinations: Vec<usize>,
}

impl Grouping {
    fn new(selected: &Selected) -> Result<Self, Fault> {
        let mut cursors: Vec<usize> = Vec::new();
        memory::grow(&mut cursors, selected.groups)?;
        for row in 0..selected.rows {
            cursors[selected.group(row)?] += 1;
        }
        let mut start = 0;
        for cursor in &mut cursors {
            let size = *cursor;
            *cursor = start;
            start += size;
        }
        let mut destinations = Vec::new();
        memory::grow(&mut destinations, selected.rows)?;
        for (row, destination) in destinations.iter_mut().enumerate() {
            let cursor = &mut cursors[selected.group(row)?];
            *destination = *cursor;
            *cursor += 1;
        }
        Ok(Self { ends: cursors, destinations })
    }

    fn start(&self, group: usize) -> usize {
        if group == 0 { 0 } else { self.ends[group - 1] }
    }

    /// Calls `work` with each group and the keys of its rows, for which `keys` is the memory.
    fn each_group(
        &self,
        column: &Selected,
        mut keys: &mut [u64],
        sharing: Sharing,
        work: &(dyn Fn(usize, &mut [u64]) + Sync),
    ) -> Result<(), Fault> {
        for (row, &destination) in self.destinations.iter().enumerate() {
            keys[destination] = key_of_row(column, row);
        }
        let mut next_group = 0;
        let mut parts = std::iter::from_fn(|| {
            let first = next_group;
            let start = self.start(first);
            let later_ends = self.ends.get(first + 1..)?;
            next_group += 1 + later_ends.partition_point(|&end| end - start <= PART_ELEMENTS);
            Some((first..next_group, keys.split_off_mut(..self.start(next_group) - start)?))
        });
        sharing.for_each(&mut parts, &|(groups, keys)| {
            let offset = self.start(groups.start);
            for group in groups {
                work(group, &mut keys[self.start(group) - offset..self.ends[group] - offset]);
            }
            Ok(())
        })
    }
}

/// Two keys that are expected to enclose the quantile.
#[derive(Clone, Copy)]
struct Bounds {
    low: u64,
    high: u64,
}

/// How many keys of some rows lie on each side of the bounds. Keys that equal a bound are only counted, so that
/// data with few distinct values keeps nothing.
#[derive(Clone, Copy, Default)]
struct Census {
    below_low: usize,
    up_to_low: usize,
    up_to_high: usize,
    numbers: usize,
    nans: usize,
}

impl Census {
    fn add(&mut self, other: Self) {
        self.below_low += other.below_low;
        self.up_to_low += other.up_to_low;
        self.up_to_high += other.up_to_high;
        self.numbers += other.numbers;
        self.nans += other.nans;
    }
}

vectorized! {
    fn take_census<S>(_simd: S, keys: &[u64], bounds: Bounds) -> Census {
        let mut census = Census::default();
        for &key in keys {
            census.below_low += usize::from(key < bounds.low);
            census.up_to_low += usize::from(key <= bounds.low);
            census.up_to_high += usize::from(key <= bounds.high);
            census.numbers += usize::from(key < NAN_KEY);
            census.nans += usize::from(key == NAN_KEY);
        }
        census
    }
}

/// What a pass over some rows has found.
#[derive(Clone, Default)]
struct Sifted {
    census: Census,
    /// These are the keys that lie strictly between the bounds.
    between: Vec<u64>,
}

impl Sifted {
    fn add(&mut self, census: Census, between: &[u64]) -> Result<(), Fault> {
        self.census.add(census);
        let kept = self.between.len();
        memory::grow(&mut self.between, kept + between.len())?;
        self.between[kept..].copy_from_slice(between);
        Ok(())
    }

    fn add_rows(
        &mut self,
        lanes: Lanes,
        column: &Selected,
        first: usize,
        bounds: Bounds,
    ) -> Result<(), Fault> {
        let end = column.rows.min(first + PART_ELEMENTS);
        let gap = (bounds.high - bounds.low).saturating_sub(1);
        let mut keys = [0; BATCH];
        let mut between = [0; BATCH];
        for start in (first..end).step_by(BATCH) {
            let keys = &mut keys[..BATCH.min(end - start)];
            write_keys(lanes, column, start, keys);
            // Every key is written, and only one that is between the bounds stays. That needs no branch.
            let mut kept = 0;
            for &key in &*keys {
                between[kept % BATCH] = key;
                kept += usize::from(key.wrapping_sub(bounds.low + 1) < gap);
            }
            self.add(take_census(lanes, keys, bounds), &between[..kept])?;
        }
        Ok(())
    }

    /// Returns the key at this index among all the sorted keys, unless it lies outside the bounds.
    fn key_at(&mut self, index: usize, bounds: Bounds) -> Option<u64> {
        if index < self.census.below_low || index >= self.census.up_to_high {
            return None;
        }
        let Some(offset) = index.checked_sub(self.census.up_to_low) else { return Some(bounds.low) };
        if offset >= self.between.len() {
            return Some(bounds.high);
        }
        Some(*self.between.select_nth_unstable(offset).1)
    }
}

/// Picks a random row from each stretch, so that periodic data does not bias the sample. No result depends on
/// the seed.
pub(super) fn sampled_rows(rows: usize) -> impl Iterator<Item = usize> {
    let stride = rows / (4 * rows.isqrt());
    let mut random = fastrand::Rng::with_seed(0);
    (0..rows / stride).map(move |stretch| stretch * stride + random.usize(..stride))
}

fn sample_bounds(column: &Selected, fraction: f64) -> Bounds {
    let keys = sampled_rows(column.rows).map(|row| key_of_row(column, row));
    let mut sample: Vec<u64> = keys.filter(|&key| key < NAN_KEY).collect();
    sample.sort_unstable();
    // The quantile's index in the sample is binomial, and this margin is at least four standard deviations.
    let margin = 2 * sample.len().isqrt() + 2;
    let expected = (sample.len() as f64 * fraction) as usize;
    Bounds {
        low: expected.checked_sub(margin).map_or(0, |index| sample[index]),
        high: sample.get(expected + margin).copied().unwrap_or(NAN_KEY),
    }
}

/// Returns the quantile of one column, or `None` if the sample was misleading.
fn by_sampling(column: &Selected, fraction: f64, sharing: Sharing) -> Result<Option<f64>, Fault> {
    let bounds = sample_bounds(column, fraction);
    let mut parts = vec![Sifted::default(); column.rows.div_ceil(PART_ELEMENTS)];
    sharing.for_each_chunk(&mut parts, 1, |index, part| {
        part[0].add_rows(sharing.lanes(), column, index * PART_ELEMENTS, bounds)
    })?;
    let mut all = Sifted::default();
    for part in parts {
        all.add(part.census, &part.between)?;
    }
    if all.census.numbers == 0 || all.census.nans > 0 || sharing.is_stopped() {
        return Ok(Some(f64::NAN));
    }
    let rank = Rank::new(all.census.numbers, fraction);
    let key = all.key_at(rank.index, bounds);
    let next_key = if rank.weight == 0.0 { key } else { all.key_at(rank.index + 1, bounds) };
    Ok(key.zip(next_key).map(|(key, next_key)| rank.interpolate(key, || next_key)))
}
