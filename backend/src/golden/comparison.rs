//! What differs between a golden file and today's run.

use std::collections::BTreeSet;

use lanekeeper_base::number::canonical_bits;

use super::format::{Golden, Invocation, Stored};
use crate::verify::{ElementPosition, Spread};

#[derive(Clone, Debug)]
pub struct Comparison {
    pub program_changed: bool,
    /// The inputs have the names that the file gives them, and the seed is called `world`.
    pub changed_inputs: Vec<String>,
    /// Each mismatch is paired with the name of its output.
    pub mismatches: Vec<(String, Mismatch)>,
    /// The entry and arguments that the file was written with, if they are not today's.
    pub other_invocation: Option<Invocation>,
    /// The outputs whose labels could not be compared, since the file holds none.
    pub labelled_only_now: Vec<String>,
    /// The outputs whose labels could not be compared, since the run gave none.
    pub labelled_only_in_file: Vec<String>,
}

/// The rows and the width of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutputShape {
    pub rows: u64,
    pub width: u64,
}

/// How an output differs from the stored one.
#[derive(Clone, Debug)]
pub enum Mismatch {
    Added,
    Removed,
    /// The rows or the widths differ, so the elements are not compared.
    Shape {
        stored: OutputShape,
        now: OutputShape,
    },
    /// `row` is the first stored row whose label differs.
    Label {
        row: u64,
        stored: Vec<String>,
        now: Vec<String>,
    },
    /// The hashes of the labels differ, but no stored label does.
    UnsampledLabel,
    /// The hashes differ, but no stored element does.
    Unsampled {
        is_matrix: bool,
    },
    /// `position` is that of the first stored element that differs. Unless all are stored, the spread may be wider.
    Bits {
        position: ElementPosition,
        stored: f64,
        now: f64,
        spread: Spread,
        all_rows: bool,
    },
}

impl Comparison {
    pub(super) fn new(stored: &Golden, now: &Golden) -> Self {
        let program_changed = stored.program != now.program;
        // An input that only one of the two reads is a change of the program.
        let has_changed =
            |name: &&String| now.inputs.get(*name).is_some_and(|hash| *hash != stored.inputs[*name]);
        let mut changed_inputs: Vec<String> = stored.inputs.keys().filter(has_changed).cloned().collect();
        if stored.world.zip(now.world).is_some_and(|(stored, now)| stored != now) {
            changed_inputs.push("world".to_owned());
        }
        let names: BTreeSet<&String> = stored.outputs.keys().chain(now.outputs.keys()).collect();
        let mut mismatches = Vec::new();
        for name in names {
            let found = match (stored.outputs.get(name), now.outputs.get(name)) {
                (Some(stored), Some(now)) => Mismatch::between(stored, now),
                (Some(_), None) => vec![Mismatch::Removed],
                (None, _) => vec![Mismatch::Added],
            };
            for mismatch in found {
                mismatches.push((name.clone(), mismatch));
            }
        }
        let other_invocation =
            if stored.invocation == now.invocation { None } else { stored.invocation.clone() };
        Self {
            program_changed,
            changed_inputs,
            mismatches,
            other_invocation,
            labelled_only_now: labelled_only_in(now, stored),
            labelled_only_in_file: labelled_only_in(stored, now),
        }
    }

    pub fn differs(&self) -> bool {
        !self.mismatches.is_empty()
    }
}

/// The outputs that both have, and that have labels in the first alone.
fn labelled_only_in(first: &Golden, second: &Golden) -> Vec<String> {
    let mut names = Vec::new();
    for (name, output) in &first.outputs {
        if output.labels_hash.is_some()
            && second.outputs.get(name).is_some_and(|other| other.labels_hash.is_none())
        {
            names.push(name.clone());
        }
    }
    names
}

impl Mismatch {
    fn between(stored: &Stored, now: &Stored) -> Vec<Self> {
        let shape = |output: &Stored| OutputShape { rows: output.length, width: output.width };
        if shape(stored) != shape(now) {
            return vec![Self::Shape { stored: shape(stored), now: shape(now) }];
        }
        [Self::in_bits(stored, now), Self::in_labels(stored, now)].into_iter().flatten().collect()
    }

    fn in_bits(stored: &Stored, now: &Stored) -> Option<Self> {
        let pairs = || stored.samples.iter().zip(&now.samples);
        let Some((old, new)) =
            pairs().find(|(old, new)| canonical_bits(old.value) != canonical_bits(new.value))
        else {
            return (stored.hash != now.hash).then_some(Self::Unsampled { is_matrix: now.width != 1 });
        };
        let spreads = pairs().map(|(old, new)| Spread::between(old.value, new.value));
        Some(Self::Bits {
            position: ElementPosition::new(new.index, now.width),
            stored: old.value,
            now: new.value,
            spread: spreads.fold(Spread::default(), Spread::widest),
            all_rows: now.samples.len() as u64 == now.length * now.width,
        })
    }

    fn in_labels(stored: &Stored, now: &Stored) -> Option<Self> {
        let hashes_differ = stored.labels_hash? != now.labels_hash?;
        match stored.samples.iter().zip(&now.samples).find(|(old, new)| old.label != new.label) {
            Some((old, new)) => Some(Self::Label {
                row: new.index / now.width,
                stored: old.label.clone(),
                now: new.label.clone(),
            }),
            None => hashes_differ.then_some(Self::UnsampledLabel),
        }
    }
}
