//! The words for what the pure checker and the queries report as plain values.

use lanekeeper_base::spelling::counted;
use lanekeeper_lattice::graph::BadBlessing;
use lanekeeper_lattice::operation::DecisionKind;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_syntax::MAX_NESTING;

use crate::root::limits::{MAX_CALL_DEPTH, RootLimit};
use crate::root::summary::{DeclaredOn, FindingKind, Oversized, TypeMismatch};

/// The whole message of a finding that has no chain of its own.
pub(super) fn without_chain(kind: &FindingKind) -> Option<String> {
    match kind {
        FindingKind::Failure(_)
        | FindingKind::Unstable(_)
        | FindingKind::KeyMismatch(_)
        | FindingKind::NotAKey(_) => None,
        FindingKind::BadBless(reason) => Some(bad_blessing(*reason).to_owned()),
        FindingKind::LengthMismatch(mismatch) => Some(mismatch.to_string()),
        FindingKind::TypeMismatch(mismatch) => Some(type_mismatch(mismatch)),
    }
}

fn type_mismatch(TypeMismatch { function, declared_on, written, found }: &TypeMismatch) -> String {
    let claim = match declared_on {
        DeclaredOn::Result => "returns".to_owned(),
        DeclaredOn::ResultField(field) => format!("returns its field `{field}` as"),
        DeclaredOn::Parameter(name) => format!("takes `{name}` as"),
    };
    let (found, fitting) = match *found {
        Oversized::Column { rows } => (format!("a column of {rows} elements"), ValueType::Column),
        Oversized::Matrix { rows: None, width } => {
            (format!("a matrix of {width} columns"), ValueType::Matrix)
        }
        Oversized::Matrix { rows: Some(rows), width } => {
            (format!("a matrix of {} and {width} columns", counted(rows, "row")), ValueType::Matrix)
        }
    };
    format!(
        "`{function}` {claim} a `{}`, but it is {found} here. Write `{}`, or reduce it.",
        written.name(),
        fitting.name()
    )
}

pub(super) fn passed_limit(function: &str, limit: RootLimit) -> String {
    match limit {
        RootLimit::Nesting => format!(
            "`{function}` is nested too deeply, counting the constants that it reads: the limit on nesting is \
             {MAX_NESTING}."
        ),
        RootLimit::CallDepth => format!(
            "`{function}` makes calls more than {MAX_CALL_DEPTH} deep, which is the limit on depth of calls."
        ),
        RootLimit::Calls => {
            format!("`{function}` expands more than 200,000 calls, which is the limit on calls in one root.")
        }
        RootLimit::Size => format!(
            "`{function}` expands to more than 5 million names, literals, operators and calls, which is the \
             limit on the size of one root."
        ),
    }
}

fn bad_blessing(reason: BadBlessing) -> &'static str {
    match reason {
        BadBlessing::AlreadyBlessed => "This value is blessed already, under another name.",
        BadBlessing::ChecksumOnCall => {
            "Only a `source` or a `table` can have a checksum. Bless a call with a plain `@bless`."
        }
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
            "`@bless` goes on a `source`, a `table` or a call of an `ungrounded` function, but this value is computed."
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
        DecisionKind::Truth => "logical operation",
        DecisionKind::Ranking => "ranking",
        DecisionKind::Remainder => "remainder",
    }
}
