//! What differs between a golden file and today's run, and the words and JSON for that.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lanekeeper_base::number::canonical_bits;
use lanekeeper_base::spelling::{counted, list, shorten};
use serde_json::{Value, json};

use super::format::{Golden, Invocation, Stored};
use crate::printing::number;
use crate::verify::Spread;

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    program_changed: bool,
    /// Their names in the file, and `world`.
    changed_inputs: Vec<String>,
    mismatches: Vec<(String, Mismatch)>,
    /// Sentences on what differs without being a mismatch, or could not be compared.
    notes: Vec<String>,
}

/// How an output differs from the stored one.
#[derive(Clone, Debug)]
enum Mismatch {
    Added,
    Removed,
    Length {
        stored: u64,
        now: u64,
    },
    Width {
        stored: u64,
        now: u64,
    },
    /// `row` is the first stored row whose label differs.
    Label {
        row: u64,
        stored: Vec<String>,
        now: Vec<String>,
    },
    /// The hashes of the labels differ, but no stored label does.
    UnsampledLabel,
    /// The hashes differ, but no stored row does.
    Unsampled,
    /// `row` is the first stored row that differs. Unless all rows are stored, the spread may be wider.
    Bits {
        row: u64,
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
            mismatches.extend(found.into_iter().map(|mismatch| (name.clone(), mismatch)));
        }
        Self { program_changed, changed_inputs, mismatches, notes: notes(stored, now) }
    }

    pub(super) fn differs(&self) -> bool {
        !self.mismatches.is_empty()
    }

    pub(super) fn write_human(&self, path: &str, out: &mut dyn Write) -> io::Result<()> {
        self.write_verdict(path, out)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))
    }

    fn write_verdict(&self, path: &str, out: &mut dyn Write) -> io::Result<()> {
        let inputs = list(&self.changed_inputs, "and");
        let changes = match (self.program_changed, self.changed_inputs.is_empty()) {
            (true, true) => Some("the program changed, and the input did not".to_owned()),
            (true, false) => Some(format!("both the program and the input ({inputs}) changed")),
            (false, false) => Some(format!("the input ({inputs}) changed, and the program did not")),
            (false, true) => None,
        };
        match (&changes, self.mismatches.is_empty()) {
            (None, true) => return writeln!(out, "The outputs match {path}."),
            (Some(changes), true) => return writeln!(out, "The outputs match {path}, although {changes}."),
            (Some(changes), false) => writeln!(out, "The outputs differ from {path}: {changes}.")?,
            (None, false) => {
                writeln!(out, "The outputs differ from {path}: neither the program nor the input changed.")?
            }
        }
        self.mismatches
            .iter()
            .try_for_each(|(name, mismatch)| writeln!(out, "  `{name}` {}", mismatch.words()))?;
        match changes {
            Some(_) => writeln!(out, "If that was meant, store the new outputs with `--update`."),
            None => {
                writeln!(out, "Unless the file was edited, this is a fault in Lanekeeper or in a machine.")
            }
        }
    }

    pub(super) fn json(&self, path: &str) -> Value {
        json!({
            "path": path,
            "status": if self.differs() { "differs" } else { "matches" },
            "program_changed": self.program_changed,
            "changed_inputs": self.changed_inputs,
            "mismatches": self.mismatches.iter().map(|(name, mismatch)| mismatch.json(name)).collect::<Value>(),
            "notes": self.notes,
        })
    }
}

fn notes(stored: &Golden, now: &Golden) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(invocation) = &stored.invocation
        && stored.invocation != now.invocation
    {
        notes.push(format!("The file was written with other options: {}", options(invocation)));
    }
    let labelled = labelled_only_in(now, stored);
    if !labelled.is_empty() {
        let names = list(labelled, "or");
        notes.push(format!(
            "The file holds no labels for {names}, so none were compared; `--update` adds them."
        ));
    }
    let unlabelled = labelled_only_in(stored, now);
    if !unlabelled.is_empty() {
        notes.push(format!("The file holds labels for {}, but the run gave none.", list(unlabelled, "and")));
    }
    notes
}

/// The outputs that both have, and that have labels in the first alone.
fn labelled_only_in<'a>(first: &'a Golden, second: &Golden) -> Vec<&'a String> {
    let mut names = Vec::new();
    for (name, output) in &first.outputs {
        if output.labels_hash.is_some()
            && second.outputs.get(name).is_some_and(|other| other.labels_hash.is_none())
        {
            names.push(name);
        }
    }
    names
}

/// The options that repeat the run, quoted for a POSIX shell.
fn options(invocation: &Invocation) -> String {
    let mut words = vec!["--entry".to_owned(), invocation.entry.clone()];
    for argument in &invocation.arguments {
        // The text comes from a file, and must not steer the terminal.
        words.extend(["--arg".to_owned(), argument.replace(char::is_control, "\u{fffd}")]);
    }
    shlex::try_join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted")
}

fn shown_label(label: &[String]) -> String {
    label.iter().map(|part| format!("{:?}", shorten(part))).collect::<Vec<_>>().join(", ")
}

impl Mismatch {
    fn between(stored: &Stored, now: &Stored) -> Vec<Self> {
        if stored.width != now.width {
            return vec![Self::Width { stored: stored.width, now: now.width }];
        }
        if stored.length != now.length {
            return vec![Self::Length { stored: stored.length, now: now.length }];
        }
        [Self::in_bits(stored, now), Self::in_labels(stored, now)].into_iter().flatten().collect()
    }

    fn in_bits(stored: &Stored, now: &Stored) -> Option<Self> {
        let pairs = || stored.samples.iter().zip(&now.samples);
        let Some((old, new)) =
            pairs().find(|(old, new)| canonical_bits(old.value) != canonical_bits(new.value))
        else {
            return (stored.hash != now.hash).then_some(Self::Unsampled);
        };
        let spreads = pairs().map(|(old, new)| Spread::between(old.value, new.value));
        Some(Self::Bits {
            row: new.index / now.width,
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

    fn words(&self) -> String {
        match *self {
            Self::Added => "is not in the file".to_owned(),
            Self::Removed => "is no longer an output".to_owned(),
            Self::Length { stored, now } => format!("had {}, and has {now}", counted(stored, "element")),
            Self::Width { stored, now } => format!("had width {stored}, and has width {now}"),
            Self::Label { row, ref stored, ref now } => {
                format!(
                    "has other labels: row {row} was {}, and is {}",
                    shown_label(stored),
                    shown_label(now)
                )
            }
            Self::UnsampledLabel => "has other labels, in rows that the file does not hold".to_owned(),
            Self::Unsampled => {
                "differs in rows that the file does not hold, so by an unknown amount".to_owned()
            }
            Self::Bits { row, stored, now, spread, all_rows } => {
                let among = if all_rows { "" } else { " in the rows that the file holds" };
                format!(
                    "differs by {spread}{among}: row {row} was {}, and is {}",
                    number(stored),
                    number(now)
                )
            }
        }
    }

    fn json(&self, name: &str) -> Value {
        let (kind, spread) = match *self {
            Self::Added => ("added", None),
            Self::Removed => ("removed", None),
            Self::Length { .. } => ("length", None),
            Self::Width { .. } => ("width", None),
            Self::Label { .. } | Self::UnsampledLabel => ("labels", None),
            Self::Unsampled => ("unsampled", None),
            Self::Bits { spread, all_rows, .. } => {
                (if all_rows { "bits" } else { "sampled-bits" }, Some(spread))
            }
        };
        json!({
            "name": name,
            "kind": kind,
            "ulps": spread.map(|spread| spread.ulps),
            "nan": spread.map(|spread| spread.nan),
            "message": format!("`{name}` {}", self.words()),
        })
    }
}
