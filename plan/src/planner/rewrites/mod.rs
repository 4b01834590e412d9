//! Rewrites, in rounds. Rules propose against a snapshot, conflicting proposals get different colours,
//! and folding a proposal in checks its premises again.

mod draft;
mod rules;
mod tape;

pub use self::draft::Draft;
pub use self::tape::{Outcome, Record, Tape};
use lanekeeper_lattice::Poll;

use super::colouring::{Conflicts, Use, validate};
use super::fusion::{self, Fusion};
use crate::program::{LoopId, Program, ValueId};

/// A chain of rewrites is one proposal, so a program settles in about four.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    MergeTwins,
    FoldConstants,
    Identity,
    DropDead,
    Hoist,
    Fuse,
    SharePass,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::MergeTwins => "merge twins",
            Self::FoldConstants => "fold constants",
            Self::Identity => "identity",
            Self::DropDead => "drop the dead",
            Self::Hoist => "hoist",
            Self::Fuse => "fuse",
            Self::SharePass => "share a pass",
        }
    }
}

/// `V` names a value: by its id, or on the tape by its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit<V = ValueId> {
    pub rule: Rule,
    pub value: V,
    pub change: Change<V>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<V = ValueId> {
    /// Its readers read this one.
    Replace(V),
    Constant(u64),
    Drop,
    Move(Option<LoopId>),
    /// It is not stored: whoever reads it computes it.
    Fuse,
    /// It is computed by this value's task.
    JoinTask(V),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Premise<V = ValueId> {
    /// The value is still there, with the same operation and scope.
    Unchanged(V),
    /// It has no reader but those in the snapshot.
    NoOtherReader(V),
}

/// Edits that stand or fall together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal<V = ValueId> {
    pub edits: Vec<Edit<V>>,
    pub premises: Vec<Premise<V>>,
}

impl Proposal {
    /// The reason for a conflict is a premise: one proposal rests on it, and another may overturn it.
    fn uses(&self) -> impl Iterator<Item = (Premise, Use)> {
        let assumed = self.premises.iter().map(|&premise| match premise {
            Premise::Unchanged(_) => (premise, Use::Shared),
            // Whoever counts on an absence must have it to itself.
            Premise::NoOtherReader(_) => (premise, Use::Exclusive),
        });
        let written = self.edits.iter().flat_map(|edit| {
            let redefined = (Premise::Unchanged(edit.value), Use::Exclusive);
            match edit.change {
                Change::Replace(with) => [Some(redefined), Some((Premise::NoOtherReader(with), Use::Shared))],
                Change::Constant(_) | Change::Drop | Change::Move(_) => [Some(redefined), None],
                Change::Fuse | Change::JoinTask(_) => [None, None],
            }
        });
        assumed.chain(written.flatten())
    }
}

impl Draft {
    /// Colours proposals that were all made against the draft as it is now, and folds them in colour by colour.
    pub fn round(&mut self, proposals: Vec<Proposal>, tape: &mut Tape, poll: Poll) {
        let mut conflicts = Conflicts::default();
        proposals.iter().for_each(|proposal| conflicts.add((), proposal.uses()));
        let colours = conflicts.colour(&mut (), poll);
        validate(&conflicts, &colours, |_| true).expect("the colourer keeps conflicting proposals apart");

        let mut coloured: Vec<_> = colours.into_iter().zip(proposals).collect();
        coloured.sort_by_key(|&(colour, _)| colour);
        for (index, (colour, proposal)) in coloured.into_iter().enumerate() {
            poll.at(index);
            let stale = self.fold_in(&proposal).err();
            tape.record(&self.program, colour, &proposal, stale);
        }
        tape.end_round();
        self.settle();
    }
}

pub(super) fn simplify(program: Program, tape: &mut Tape, poll: Poll) -> Program {
    let mut draft = Draft::new(program);
    for _ in 0..MAX_ROUNDS {
        let mut proposals = rules::hoist(&draft);
        proposals.extend(rules::drop_dead(&draft, poll));
        proposals.extend(rules::simplify(&draft, poll));
        if proposals.is_empty() {
            break;
        }
        draft.round(proposals, tape, poll);
    }
    draft.program.without_dead(poll)
}

/// The last round, which changes no value.
pub(super) fn fuse(program: Program, share: bool, tape: &mut Tape, poll: Poll) -> (Program, Fusion) {
    let proposals = fusion::propose(&program, share, poll);
    let mut draft = Draft::new(program);
    draft.round(proposals, tape, poll);
    (draft.program, draft.fusion)
}
