//! The words for what the pure checker reports as enums.

use lanekeeper_lattice::graph::BadBlessing;
use lanekeeper_lattice::operation::DecisionKind;

pub(super) fn bad_blessing(reason: BadBlessing) -> &'static str {
    match reason {
        BadBlessing::AlreadyBlessed => "This value is blessed already, under another name.",
        BadBlessing::ChecksumOnCall => "Only a `source` can have a checksum. Bless a call with a plain `@bless`.",
        BadBlessing::LabelsWithoutKey => {
            "Only a source that is read `as: key` has labels. Remove this checksum, and `lane bless` writes \
             the right one."
        }
        BadBlessing::BehindDemand => {
            "`@bless` cannot see through the class on an earlier binding. Bless the value where it is first \
             bound."
        }
        BadBlessing::OnParameter => "A parameter needs no blessing: its caller blesses the source.",
        BadBlessing::OnComputedValue => {
            "`@bless` goes on a `source` or on a call of an `ungrounded` function, but this value is computed."
        }
    }
}

/// What a message calls a decision, as in "this comparison".
pub(super) fn decision_noun(kind: DecisionKind) -> &'static str {
    match kind {
        DecisionKind::Comparison => "comparison",
        DecisionKind::Rounding => "rounding",
        DecisionKind::Mask => "mask",
        DecisionKind::IndexChoice => "choice of an index",
        DecisionKind::Key => "key",
        DecisionKind::Index => "index",
        DecisionKind::Stream => "stream",
        DecisionKind::StoppingTest => "stopping test",
    }
}
