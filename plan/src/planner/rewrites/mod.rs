//! Rewrites, in rounds. Rules propose against a snapshot, conflicting proposals get different colours,
//! and folding a proposal in checks its premises again.

mod draft;
mod proposal;
mod rules;
mod tape;

use lanekeeper_lattice::Poll;
use tracing::debug_span;

pub use self::draft::Draft;
pub use self::proposal::{Change, Premise, Proposal, Rule, ValueEdit};
pub use self::tape::{Outcome, Record, Tape};
use super::fusion::{self, Fusion, Passes};
use crate::program::{Program, live};

/// A chain of rewrites is one proposal, so a program settles in about four rounds.
const MAX_ROUNDS: usize = 8;

/// Runs the rules that change values, until they have nothing more to propose.
pub(super) fn simplify(program: Program, tape: &mut Tape, poll: Poll) -> Program {
    let _span = debug_span!("rewrite").entered();
    let mut draft = Draft::new(program);
    for _ in 0..MAX_ROUNDS {
        let mut proposals = rules::hoist(&draft);
        if let Some(proposal) = rules::drop_dead(&draft, poll) {
            proposals.push(proposal);
        }
        proposals.extend(rules::simplify(&draft, poll));
        if proposals.is_empty() {
            break;
        }
        draft.round(proposals, tape, poll);
    }
    live::without_dead(draft.program, poll)
}

/// Runs the last round, which changes no value.
pub(super) fn fuse(program: Program, passes: Passes, tape: &mut Tape, poll: Poll) -> (Program, Fusion) {
    let _span = debug_span!("fuse").entered();
    let proposals = fusion::propose(&program, passes, poll);
    let mut draft = Draft::new(program);
    draft.round(proposals, tape, poll);
    (draft.program, draft.fusion)
}
