//! What a rule proposes: edits, and the premises that they rest on.

use crate::planner::colouring::Use;
use crate::program::{LoopId, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    MergeCommonSubexpressions,
    FoldConstants,
    Identity,
    DropDead,
    Hoist,
    Fuse,
    SharePass,
}

impl Rule {
    /// The words for the rule on the tape.
    pub fn name(self) -> &'static str {
        match self {
            Self::MergeCommonSubexpressions => "merge twins",
            Self::FoldConstants => "fold constants",
            Self::Identity => "identity",
            Self::DropDead => "drop the dead",
            Self::Hoist => "hoist",
            Self::Fuse => "fuse",
            Self::SharePass => "share a pass",
        }
    }
}

/// One change to one value. `V` names a value: by its id, or on the tape by its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueEdit<V = ValueId> {
    pub rule: Rule,
    pub value: V,
    pub change: Change<V>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<V = ValueId> {
    /// The readers of the edited value read this one instead.
    Replace(V),
    /// The value becomes the number with these bits.
    Constant(u64),
    Drop,
    /// The value moves out to this scope.
    Move(Option<LoopId>),
    /// The value is not stored: whoever reads it computes it.
    Fuse,
    /// The edited value is computed by this one's task.
    JoinTask(V),
}

/// What a proposal assumes of the snapshot that it was made against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Premise<V = ValueId> {
    /// The value is still there, with the same operation and scope.
    Unchanged(V),
    /// The value has no reader but those in the snapshot.
    NoOtherReader(V),
}

/// Edits that stand or fall together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal<V = ValueId> {
    pub edits: Vec<ValueEdit<V>>,
    pub premises: Vec<Premise<V>>,
}

impl Proposal {
    /// The reason for a conflict is a premise: one proposal rests on it, and another may overturn it.
    pub(super) fn uses(&self) -> impl Iterator<Item = (Premise, Use)> {
        let assumed = self.premises.iter().map(|&premise| match premise {
            Premise::Unchanged(_) => (premise, Use::Shared),
            // Whoever counts on an absence must have it to itself.
            Premise::NoOtherReader(_) => (premise, Use::Exclusive),
        });
        let redefined = self.edits.iter().filter(|edit| edit.change.redefines_value());
        let redefined = redefined.map(|edit| (Premise::Unchanged(edit.value), Use::Exclusive));
        let given_readers = self.edits.iter().filter_map(|edit| edit.change.replacement());
        let given_readers = given_readers.map(|value| (Premise::NoOtherReader(value), Use::Shared));
        assumed.chain(redefined).chain(given_readers)
    }
}

impl Change {
    /// Whether it changes what the value is, and not only which task computes it.
    pub(super) fn redefines_value(self) -> bool {
        match self {
            Self::Replace(_) | Self::Constant(_) | Self::Drop | Self::Move(_) => true,
            Self::Fuse | Self::JoinTask(_) => false,
        }
    }

    fn replacement(self) -> Option<ValueId> {
        if let Self::Replace(with) = self { Some(with) } else { None }
    }
}
