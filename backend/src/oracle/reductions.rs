//! The definitions of the sums and the statistics, for one column at a time.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use lanekeeper_base::number::{LARGEST_WHOLE, canonical_bits, is_whole};
use lanekeeper_lattice::operation::{Extreme, Role, Statistic};
use lanekeeper_lattice::{Family, Kernel, scalar};

use super::computed::Computation;
use super::shapes::selected_rows;
use crate::failure::{Fault, as_index};
use crate::true_sum::{LongSum, TrueSum};

/// Element `row`, where a scalar is broadcast over every row.
fn at(column: &[f64], row: usize) -> f64 {
    column[if column.len() == 1 { 0 } else { row }]
}

pub(super) fn reduce(of: &Computation, kernel: Kernel, column: usize, out: &mut [f64]) -> Result<(), Fault> {
    let data = of.grid(Role::Data);
    // Every target names the lowest row at fault, which may lie in a later column.
    if kernel == Kernel::FoldInteger && column == 0 {
        require_whole(data.elements, data.width)?;
    }
    let column = if data.width == 1 { Cow::from(data.elements) } else { data.column(column).into() };
    match kernel {
        Kernel::FoldInteger => out[0] = integer_sum(&column)?,
        Kernel::FoldRounded => out[0] = rounded_sum(column.iter().copied()),
        Kernel::FoldStrict
        | Kernel::FoldReplay
        | Kernel::FoldFree
        | Kernel::FoldTree
        | Kernel::ScanStrict
        | Kernel::ScanReplay
        | Kernel::ScanFree => (of.adding)(kernel, &column, &[], out),
        Kernel::KeyedStrict | Kernel::KeyedReplay | Kernel::KeyedFree => {
            (of.adding)(kernel, &column, &group_of_each_row(of)?, out)
        }
        Kernel::KeyedRounded => {
            let groups = group_of_each_row(of)?;
            let mut sums = TrueSum::table(out.len())?;
            for (row, &group) in groups.iter().enumerate() {
                sums[group].add(at(&column, row));
            }
            for (total, sum) in out.iter_mut().zip(sums) {
                *total = sum.rounded();
            }
        }
    }
    Ok(())
}

/// The key of each row as an index. Without a key, every row is in group 0.
fn group_of_each_row(of: &Computation) -> Result<Vec<usize>, Fault> {
    let rows = selected_rows(of) as usize;
    let Some(keys) = of.optional_operand(Role::Key) else { return Ok(vec![0; rows]) };
    let group_count = of.scalar(Role::Groups) as usize;
    let mut groups = Vec::new();
    for row in 0..rows {
        let key = at(keys.elements(), row);
        let Some(group) = as_index(key, group_count) else {
            return Err(Fault::BadKey { row: row as u64, key, groups: group_count as u64 });
        };
        groups.push(group);
    }
    Ok(groups)
}

pub(super) fn statistic(
    of: &Computation,
    statistic: Statistic,
    column: usize,
    out: &mut [f64],
) -> Result<(), Fault> {
    let fraction = of.optional_scalar(Role::Fraction).unwrap_or(0.0);
    if !(0.0..=1.0).contains(&fraction) {
        return Err(Fault::BadFraction(fraction));
    }
    let mask = of.optional_operand(Role::Mask).map(|mask| mask.grid());
    let mut rows_by_group = BTreeMap::<usize, Vec<usize>>::new();
    for (row, group) in group_of_each_row(of)?.into_iter().enumerate() {
        if mask.is_none_or(|mask| mask.at(row, column) != 0.0) {
            rows_by_group.entry(group).or_default().push(row);
        }
    }
    // This is the result for a group with no rows.
    out.fill(if statistic == Statistic::Count { 0.0 } else { f64::NAN });
    for (group, rows) in rows_by_group {
        let elements = || -> Vec<f64> {
            let data = of.grid(Role::Data);
            rows.iter().map(|&row| data.at(row, column)).collect()
        };
        match statistic {
            Statistic::Count => out[group] = rows.len() as f64,
            Statistic::RoundedMean => out[group] = rounded_mean(&elements()),
            Statistic::Quantile => out[group] = quantile(elements(), fraction),
            Statistic::Extreme(extreme @ (Extreme::Min | Extreme::Max)) => {
                out[group] = extreme_of(extreme, &elements())
            }
            Statistic::Extreme(extreme @ (Extreme::ArgMin | Extreme::ArgMax)) => {
                out[group] = rows[extreme_of(extreme, &elements()) as usize] as f64
            }
            Statistic::RunningSum => {
                let mut running = 0.0;
                for (&row, element) in rows.iter().zip(elements()) {
                    running += element;
                    out[row] = running;
                }
            }
        }
    }
    Ok(())
}

/// The order of `sort`: −0 comes before +0, and every NaN is equal and last.
pub(super) fn ascending(left: f64, right: f64) -> Ordering {
    f64::from_bits(canonical_bits(left)).total_cmp(&f64::from_bits(canonical_bits(right)))
}

fn quantile(mut elements: Vec<f64>, fraction: f64) -> f64 {
    if elements.iter().any(|element| element.is_nan()) {
        return f64::NAN;
    }
    elements.sort_by(|&left, &right| ascending(left, right));
    let place = (elements.len() - 1) as f64 * fraction;
    let share = place - place.floor();
    let below = elements[place as usize];
    if share == 0.0 {
        return below;
    }
    let above = elements[place as usize + 1];
    if below == above {
        below
    } else if share < 0.5 {
        below + (above - below) * share
    } else {
        above - (above - below) * (1.0 - share)
    }
}

fn rounded_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut sum = LongSum::default();
    for term in terms {
        sum.add(term);
    }
    sum.rounded()
}

/// Starts from an estimate, and steps to a neighbouring number for as long as the true mean is nearer to that.
fn rounded_mean(elements: &[f64]) -> f64 {
    const SCALE: f64 = (1u64 << 63) as f64;
    let count = elements.len() as f64;
    let sum = rounded_sum(elements.iter().copied());
    if sum == 0.0 || !elements.iter().all(|element| element.is_finite()) {
        return sum;
    }
    let mut mean = if sum.is_finite() {
        sum / count
    } else {
        let scaled = rounded_sum(elements.iter().map(|element| element / SCALE));
        (scaled / count * SCALE).clamp(f64::MIN, f64::MAX)
    };
    // The sign of this exact sum says on which side of the two numbers' midpoint the true mean lies.
    let is_nearer = |neighbour: f64, present: f64| {
        let excess =
            rounded_sum(elements.iter().flat_map(|&element| [element, element, -neighbour, -present]));
        if excess == 0.0 {
            neighbour.to_bits().is_multiple_of(2)
        } else {
            (excess > 0.0) == (neighbour > present)
        }
    };
    for step in [f64::next_up, f64::next_down] {
        while step(mean).is_finite() && is_nearer(step(mean), mean) {
            mean = step(mean);
        }
    }
    mean.copysign(sum)
}

/// Adds from left to right, whatever order the kernel has on other targets.
pub(super) fn in_order(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) {
    match kernel.family() {
        Family::Fold => {
            for element in column {
                out[0] += element;
            }
        }
        Family::Keyed => {
            for (row, &key) in keys.iter().enumerate() {
                out[key] += at(column, row);
            }
        }
        Family::Scan => {
            let mut running = 0.0;
            for (out, element) in out.iter_mut().zip(column) {
                running += element;
                *out = running;
            }
        }
    }
}

/// Fails at the first element that is not whole, of a matrix that is stored row by row.
fn require_whole(elements: &[f64], width: usize) -> Result<(), Fault> {
    match elements.iter().position(|&element| !is_whole(element)) {
        Some(index) => Err(Fault::NotWhole { row: (index / width) as u64, element: elements[index] }),
        None => Ok(()),
    }
}

/// The sum of a column of whole numbers.
fn integer_sum(column: &[f64]) -> Result<f64, Fault> {
    let mut sum = 0.0;
    let mut magnitudes = 0.0;
    for element in column {
        sum += element;
        magnitudes += element.abs();
    }
    // Below 2^53 no addition rounds, and from there on the magnitudes cannot come back down.
    if magnitudes < LARGEST_WHOLE { Ok(sum) } else { Err(Fault::IntegersTooLarge) }
}

pub(super) fn extreme_of(extreme: Extreme, column: &[f64]) -> f64 {
    let least = || column.iter().copied().fold(column[0], scalar::min);
    let greatest = || column.iter().copied().fold(column[0], scalar::max);
    match extreme {
        Extreme::Min => least(),
        Extreme::Max => greatest(),
        Extreme::ArgMin => first_row_of(least(), column),
        Extreme::ArgMax => first_row_of(greatest(), column),
    }
}

/// Bits are compared, so that a NaN is found and the two zeros are told apart.
fn first_row_of(wanted: f64, column: &[f64]) -> f64 {
    let row = column.iter().position(|&element| canonical_bits(element) == canonical_bits(wanted));
    row.expect("an extreme is one of the elements") as f64
}
