//! The language's definitions as plain loops over one column. The fast kernels are tested against these.

use std::cmp::Ordering;

use lanekeeper_base::number::canonical_bits;
use lanekeeper_lattice::operation::{Extreme, Statistic};
use lanekeeper_lattice::{Kernel, scalar};

use crate::true_sum::TrueSum;

fn strict(elements: &[f64]) -> f64 {
    elements.iter().fold(0.0, |sum, element| sum + element)
}

fn tree(elements: &[f64]) -> f64 {
    let mut level = elements.to_vec();
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| if let [a, b] = pair { a + b } else { pair[0] }).collect();
    }
    level[0]
}

fn true_sum(elements: &[f64]) -> TrueSum {
    let mut sum = TrueSum::default();
    for &element in elements {
        sum.add(element);
    }
    sum
}

fn scan(elements: &[f64], block_rows: usize) -> Vec<f64> {
    let mut sums = Vec::new();
    let mut base = 0.0;
    for block in elements.chunks(block_rows) {
        let mut local = 0.0;
        for element in block {
            local += element;
            sums.push(base + local);
        }
        base += local;
    }
    sums
}

fn keyed(elements: &[f64], keys: &[usize], groups: usize, block_rows: usize) -> Vec<f64> {
    let mut totals = vec![0.0; groups];
    for (elements, keys) in elements.chunks(block_rows).zip(keys.chunks(block_rows)) {
        let mut table = vec![0.0; groups];
        for (element, &key) in elements.iter().zip(keys) {
            table[key] += element;
        }
        for (total, part) in totals.iter_mut().zip(table) {
            *total += part;
        }
    }
    totals
}

pub(super) fn reduce(kernel: Kernel, elements: &[f64], keys: &[usize], groups: usize) -> Vec<f64> {
    match kernel {
        Kernel::FoldStrict | Kernel::FoldInteger => vec![strict(elements)],
        Kernel::FoldFree | Kernel::FoldReplay => {
            vec![strict(&elements.chunks(64).map(strict).collect::<Vec<_>>())]
        }
        Kernel::FoldTree => vec![tree(elements)],
        Kernel::FoldRounded => vec![true_sum(elements).rounded()],
        Kernel::ScanFree | Kernel::ScanReplay => scan(elements, 64),
        Kernel::ScanStrict => scan(elements, elements.len()),
        Kernel::KeyedFree | Kernel::KeyedReplay => keyed(elements, keys, groups, 65536.max(8 * groups)),
        Kernel::KeyedStrict => keyed(elements, keys, groups, elements.len()),
        Kernel::KeyedRounded => {
            let mut sums = vec![TrueSum::default(); groups];
            for (&element, &key) in elements.iter().zip(keys) {
                sums[key].add(element);
            }
            sums.into_iter().map(TrueSum::rounded).collect()
        }
    }
}

fn order(a: f64, b: f64) -> Ordering {
    f64::from_bits(canonical_bits(a)).total_cmp(&f64::from_bits(canonical_bits(b)))
}

pub(super) fn argsort(elements: &[f64]) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..elements.len()).collect();
    rows.sort_by(|&a, &b| order(elements[a], elements[b]));
    rows
}

pub(super) fn quantile(elements: &[f64], fraction: f64) -> f64 {
    if elements.is_empty() || elements.iter().any(|element| element.is_nan()) {
        return f64::NAN;
    }
    let mut sorted = elements.to_vec();
    sorted.sort_by(f64::total_cmp);
    let h = (sorted.len() - 1) as f64 * fraction;
    let t = h - h.floor();
    let a = sorted[h as usize];
    if t == 0.0 || a == sorted[h as usize + 1] {
        return a;
    }
    let b = sorted[h as usize + 1];
    if t < 0.5 { a + (b - a) * t } else { b - (b - a) * (1.0 - t) }
}

fn extreme(extreme: Extreme, column: &[f64], rows: &[usize]) -> f64 {
    let pick = if matches!(extreme, Extreme::Min | Extreme::ArgMin) { scalar::min } else { scalar::max };
    let Some(best) = rows.iter().map(|&row| column[row]).reduce(pick) else { return f64::NAN };
    if matches!(extreme, Extreme::Min | Extreme::Max) {
        return best;
    }
    *rows.iter().find(|&&row| canonical_bits(column[row]) == canonical_bits(best)).unwrap() as f64
}

/// Computes a statistic of one column, given the rows that take part in each group.
pub(super) fn statistic(
    statistic: Statistic,
    column: &[f64],
    groups: &[Vec<usize>],
    fraction: f64,
) -> Vec<f64> {
    let mut results = Vec::new();
    for rows in groups {
        let elements: Vec<f64> = rows.iter().map(|&row| column[row]).collect();
        match statistic {
            Statistic::Count => results.push(rows.len() as f64),
            Statistic::RoundedMean => results.push(true_sum(&elements).rounded_quotient(rows.len() as u64)),
            Statistic::Extreme(which) => results.push(extreme(which, column, rows)),
            Statistic::Quantile => results.push(quantile(&elements, fraction)),
            Statistic::RunningSum => {
                results.resize(column.len(), 0.0);
                for (&row, sum) in rows.iter().zip(scan(&elements, column.len())) {
                    results[row] = sum;
                }
            }
        }
    }
    results
}
