//! What differs between a golden file and today's run.

use std::collections::{BTreeMap, BTreeSet};

use super::format::{Golden, Invocation};
use super::labelled;
use super::mismatch::Mismatch;
use crate::job::Output;

#[derive(Clone, Debug)]
pub struct Comparison {
    /// A file of values says nothing of a program or an input, so neither is known to have changed.
    pub knows_program: bool,
    pub program_changed: bool,
    pub changed_inputs: Vec<ChangedInput>,
    /// Each mismatch is paired with the name of its output.
    pub mismatches: Vec<(String, Mismatch)>,
    /// The entry and arguments that the file was written with, if they are not today's.
    pub other_invocation: Option<Invocation>,
    /// The outputs whose labels could not be compared, since the file holds none.
    pub labelled_only_now: Vec<String>,
    /// The outputs whose labels could not be compared, since the run gave none.
    pub labelled_only_in_file: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ChangedInput {
    /// The name that the file gives it. The seed is called `world`.
    pub name: String,
    /// What it is in the program, if the name is only a number such as `file#0`.
    pub description: Option<String>,
}

impl Comparison {
    /// `now` is what would be stored of `outputs`.
    pub(super) fn new<'a>(stored: &Golden, now: &Golden, outputs: impl Iterator<Item = &'a Output>) -> Self {
        let knows_program = stored.program.is_some() && now.program.is_some();
        let program_changed = knows_program && stored.program != now.program;
        // An input that only one of the two reads is a change of the program.
        let has_changed =
            |name: &&String| now.inputs.get(*name).is_some_and(|hash| *hash != stored.inputs[*name]);
        let mut changed_inputs: Vec<String> = stored.inputs.keys().filter(has_changed).cloned().collect();
        if stored.world.zip(now.world).is_some_and(|(stored, now)| stored != now) {
            changed_inputs.push("world".to_owned());
        }
        let names: BTreeSet<&String> = stored.outputs.keys().chain(now.outputs.keys()).collect();
        let outputs: BTreeMap<_, _> = outputs.map(|output| (&output.name, output)).collect();
        let mut mismatches = Vec::new();
        for name in names {
            let found = match (stored.outputs.get(name), now.outputs.get(name)) {
                (Some(stored), Some(now)) if labelled::labels_differ(stored, now) => {
                    labelled::mismatches(stored, now, outputs[name])
                }
                (Some(stored), Some(now)) => {
                    Mismatch::by_position(stored, now, &outputs[name].elements).into_iter().collect()
                }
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
            knows_program,
            program_changed,
            changed_inputs: changed_inputs
                .into_iter()
                .map(|name| ChangedInput { name, description: None })
                .collect(),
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
