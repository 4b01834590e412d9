//! What differs between a golden file and today's run, and the words and JSON for that.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lanekeeper_analysis::scalar::canonical_bits;
use lanekeeper_syntax::spelling::{counted, list};
use serde_json::{Value, json};

use super::format::{Golden, Stored, sampled_rows};
use crate::printing::number;
use crate::verify::Spread;

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    program_changed: bool,
    /// Their names in the file, and `world`.
    changed_inputs: Vec<String>,
    mismatches: Vec<(String, Mismatch)>,
}

/// How an output differs from the stored one.
#[derive(Clone, Copy, Debug)]
enum Mismatch {
    Added,
    Removed,
    Length {
        stored: u64,
        now: u64,
    },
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
        let mismatches = names.into_iter().filter_map(|name| {
            let mismatch = match (stored.outputs.get(name), now.outputs.get(name)) {
                (Some(stored), Some(now)) => Mismatch::between(stored, now)?,
                (Some(_), None) => Mismatch::Removed,
                (None, _) => Mismatch::Added,
            };
            Some((name.clone(), mismatch))
        });
        Self { program_changed, changed_inputs, mismatches: mismatches.collect() }
    }

    pub(super) fn differs(&self) -> bool {
        !self.mismatches.is_empty()
    }

    pub(super) fn write_human(&self, path: &str, out: &mut dyn Write) -> io::Result<()> {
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
        })
    }
}

impl Mismatch {
    fn between(stored: &Stored, now: &Stored) -> Option<Self> {
        if stored.length != now.length {
            return Some(Self::Length { stored: stored.length, now: now.length });
        }
        let pairs = || stored.samples.iter().copied().zip(now.samples.iter().copied());
        let first =
            sampled_rows(now.length).zip(pairs()).find(|&(_, (a, b))| canonical_bits(a) != canonical_bits(b));
        let Some((row, values)) = first else { return (stored.hash != now.hash).then_some(Self::Unsampled) };
        let spread = pairs().map(|(a, b)| Spread::between(a, b)).fold(Spread::default(), Spread::widest);
        Some(Self::Bits {
            row,
            stored: values.0,
            now: values.1,
            spread,
            all_rows: now.samples.len() as u64 == now.length,
        })
    }

    fn words(self) -> String {
        match self {
            Self::Added => "is not in the file".to_owned(),
            Self::Removed => "is no longer an output".to_owned(),
            Self::Length { stored, now } => format!("had {}, and has {now}", counted(stored, "element")),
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

    fn json(self, name: &str) -> Value {
        let (kind, spread) = match self {
            Self::Added => ("added", None),
            Self::Removed => ("removed", None),
            Self::Length { .. } => ("length", None),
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
