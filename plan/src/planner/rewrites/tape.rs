//! The record of every proposal: its round, colour, premises and outcome.

use lanekeeper_lattice::NodeId;
use rustc_hash::FxHashSet;

use super::{Change, Edit, Premise, Proposal};
use crate::program::{Program, ValueId};

#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub records: Vec<Record>,
    round: u32,
}

/// It names values by their nodes, since value ids change when the dead are swept out.
#[derive(Clone, Debug)]
pub struct Record {
    pub round: u32,
    pub colour: u32,
    pub proposal: Proposal<NodeId>,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied,
    /// Dropped, because this premise no longer held.
    Stale(Premise<NodeId>),
}

impl Tape {
    pub(super) fn record(
        &mut self,
        program: &Program,
        colour: u32,
        proposal: &Proposal,
        stale: Option<Premise>,
    ) {
        let node = |value: ValueId| program[value].node;
        let premise = |premise: &Premise| match *premise {
            Premise::Unchanged(value) => Premise::Unchanged(node(value)),
            Premise::NoOtherReader(value) => Premise::NoOtherReader(node(value)),
        };
        let edit = |edit: &Edit| {
            let change = match edit.change {
                Change::Replace(with) => Change::Replace(node(with)),
                Change::JoinTask(leader) => Change::JoinTask(node(leader)),
                Change::Constant(bits) => Change::Constant(bits),
                Change::Move(scope) => Change::Move(scope),
                Change::Drop => Change::Drop,
                Change::Fuse => Change::Fuse,
            };
            Edit { rule: edit.rule, value: node(edit.value), change }
        };
        self.records.push(Record {
            round: self.round,
            colour,
            proposal: Proposal {
                edits: proposal.edits.iter().map(edit).collect(),
                premises: proposal.premises.iter().map(premise).collect(),
            },
            outcome: stale.as_ref().map_or(Outcome::Applied, |stale| Outcome::Stale(premise(stale))),
        });
    }

    pub(super) fn end_round(&mut self) {
        self.round += 1;
    }

    /// For each record, whether the values of the finished `program` need it: it made one of them what it
    /// is, or made a value that such a record rests on.
    pub fn needed(&self, program: &Program) -> Vec<bool> {
        let mut needed: FxHashSet<_> = program.values.iter().map(|value| value.node).collect();
        let mut is_needed = vec![false; self.records.len()];
        for (index, Record { proposal, outcome, .. }) in self.records.iter().enumerate().rev() {
            let shapes_a_needed_value = |edit: &Edit<NodeId>| match edit.change {
                Change::Drop => false,
                Change::Replace(with) => needed.contains(&with),
                _ => needed.contains(&edit.value),
            };
            if *outcome == Outcome::Applied && proposal.edits.iter().any(shapes_a_needed_value) {
                is_needed[index] = true;
                needed.extend(
                    proposal
                        .premises
                        .iter()
                        .map(|&(Premise::Unchanged(node) | Premise::NoOtherReader(node))| node),
                );
            }
        }
        is_needed
    }
}
