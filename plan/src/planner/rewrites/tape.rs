//! The record of every proposal: its round, colour, premises and outcome.

use lanekeeper_lattice::NodeId;
use rustc_hash::FxHashSet;

use super::{Change, Premise, Proposal, ValueEdit};
use crate::program::{Program, ValueId};

#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub records: Vec<Record>,
    round: u32,
}

/// One proposal and what became of it. It names values by their nodes, since value ids change when dead
/// values are removed.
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
    /// The proposal was dropped, because this premise no longer held.
    Stale(Premise<NodeId>),
}

impl Tape {
    /// `stale` is the premise that kept the proposal from being applied, if one did.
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
        let edit = |edit: &ValueEdit| {
            let change = match edit.change {
                Change::Replace(with) => Change::Replace(node(with)),
                Change::JoinTask(leader) => Change::JoinTask(node(leader)),
                Change::Constant(bits) => Change::Constant(bits),
                Change::Move(scope) => Change::Move(scope),
                Change::Drop => Change::Drop,
                Change::Fuse => Change::Fuse,
            };
            ValueEdit { rule: edit.rule, value: node(edit.value), change }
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
        for (index, record) in self.records.iter().enumerate().rev() {
            let made_a_needed_value = |edit: &ValueEdit<NodeId>| match edit.change {
                Change::Drop => false,
                Change::Replace(with) => needed.contains(&with),
                Change::Constant(_) | Change::Move(_) | Change::Fuse | Change::JoinTask(_) => {
                    needed.contains(&edit.value)
                }
            };
            if record.outcome != Outcome::Applied || !record.proposal.edits.iter().any(made_a_needed_value) {
                continue;
            }
            is_needed[index] = true;
            for &premise in &record.proposal.premises {
                let (Premise::Unchanged(node) | Premise::NoOtherReader(node)) = premise;
                needed.insert(node);
            }
        }
        is_needed
    }
}
