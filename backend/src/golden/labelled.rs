//! Compares an output group by group when its labels are not the stored ones, so that rows no longer line up.

use lanekeeper_data::labels::Labels;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::{Sample, Stored};
use super::mismatch::{Mismatch, Pair};
use crate::job::Output;

pub(super) fn label_of(labels: &Labels, row: u64) -> Vec<String> {
    labels.of_group(row as usize).map(str::to_owned).collect()
}

/// Whether both have labels, and not the same ones. The hash does not say how the texts divide into rows.
pub(super) fn labels_differ(stored: &Stored, now: &Stored) -> bool {
    let (Some(stored_hash), Some(hash)) = (stored.labels_hash, now.labels_hash) else { return false };
    let mut samples = stored.samples.iter().zip(&now.samples);
    stored_hash != hash || (stored.width == now.width && samples.any(|(old, new)| old.label != new.label))
}

/// `now` is what would be stored of `output`.
pub(super) fn mismatches(stored: &Stored, now: &Stored, output: &Output) -> Vec<Mismatch> {
    let labels = output.labels.as_deref().expect("labels differ only where there are some");
    let stored_labels: FxHashSet<&[String]> = stored.samples.iter().map(|sample| &*sample.label).collect();
    let all_rows = stored_labels.len() as u64 == stored.length;

    // The row that each stored label has now.
    let mut rows: FxHashMap<Vec<String>, u64> = FxHashMap::default();
    let mut gained = Vec::new();
    for row in 0..now.length {
        let label = label_of(labels, row);
        if stored_labels.contains(&*label) {
            rows.insert(label, row);
        } else if all_rows {
            gained.push(label);
        }
    }

    let mut lost = Vec::new();
    let mut kept: Vec<(&Sample, u64)> = Vec::new();
    for sample in &stored.samples {
        match rows.get(&sample.label) {
            Some(&row) => kept.push((sample, row)),
            None => lost.push(sample.label.clone()),
        }
    }
    // Each element of a matrix carries the label of its row.
    lost.dedup();

    let in_labels = if !lost.is_empty() || !gained.is_empty() {
        Mismatch::Groups { lost, gained, all_rows }
    } else if all_rows && let Some(moved) = first_moved(&kept, stored.width) {
        moved
    } else {
        Mismatch::UnsampledLabel
    };
    let in_bits = if stored.width == now.width { in_bits(stored, &kept, output) } else { None };
    [Mismatch::in_shape(stored, now), in_bits, Some(in_labels)].into_iter().flatten().collect()
}

/// `kept` has the stored elements whose group is still there, each with the row that the group has now.
fn first_moved(kept: &[(&Sample, u64)], width: u64) -> Option<Mismatch> {
    let &(sample, row) = kept.iter().find(|&&(sample, row)| sample.index / width != row)?;
    Some(Mismatch::Order { label: sample.label.clone(), stored_row: sample.index / width, row })
}

fn in_bits(stored: &Stored, kept: &[(&Sample, u64)], output: &Output) -> Option<Mismatch> {
    let mut pairs = Vec::new();
    for &(sample, row) in kept {
        let index = row * stored.width + sample.index % stored.width;
        pairs.push(Pair { stored: sample, index, now: output.elements[index as usize] });
    }
    Mismatch::in_bits(stored, &pairs)
}
