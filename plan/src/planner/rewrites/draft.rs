//! A program while it is being rewritten. Values keep their ids until the end.

use lanekeeper_lattice::{Operands, Poll};
use rustc_hash::FxHashSet;

use super::{Change, Premise, Proposal, Tape};
use crate::planner::colouring::{Conflicts, validate};
use crate::planner::fusion::Fusion;
use crate::program::{Operation, Program, ValueId};

pub struct Draft {
    pub program: Program,
    pub(super) fusion: Fusion,
    /// For each value, whether it has been dropped or replaced.
    is_gone: Vec<bool>,
    /// What each value's readers should read: usually itself.
    replacements: Vec<ValueId>,
    /// The premises that were true in this round's snapshot and are no longer.
    overturned: FxHashSet<Premise>,
}

impl Draft {
    pub fn new(program: Program) -> Self {
        Self {
            fusion: Fusion::none(&program),
            is_gone: vec![false; program.values.len()],
            replacements: program.ids().collect(),
            overturned: FxHashSet::default(),
            program,
        }
    }

    /// The values that have been neither dropped nor replaced.
    pub(super) fn present(&self) -> impl Iterator<Item = ValueId> {
        self.program.ids().filter(|value| !self.is_gone[value.index()])
    }

    /// Colours proposals that were all made against the draft as it is now, and folds them in colour by colour.
    pub fn round(&mut self, proposals: Vec<Proposal>, tape: &mut Tape, poll: Poll) {
        let mut conflicts = Conflicts::default();
        for proposal in &proposals {
            conflicts.add((), proposal.uses());
        }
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

    /// Applies all of a proposal, or else applies none of it and returns the premise that no longer holds.
    fn fold_in(&mut self, proposal: &Proposal) -> Result<(), Premise> {
        if let Some(&stale) = proposal.premises.iter().find(|premise| self.overturned.contains(premise)) {
            return Err(stale);
        }
        for edit in &proposal.edits {
            let index = edit.value.index();
            let value = &mut self.program.values[index];
            match edit.change {
                Change::Replace(with) => {
                    self.replacements[index] = with;
                    self.is_gone[index] = true;
                    self.overturned.insert(Premise::NoOtherReader(with));
                }
                Change::Constant(bits) => {
                    value.operation = Operation::Constant(bits);
                    value.operands = Operands::default();
                }
                Change::Drop => self.is_gone[index] = true,
                Change::Move(scope) => value.scope = scope,
                Change::Fuse => self.fusion.is_fused[index] = true,
                Change::JoinTask(leader) => self.fusion.leaders[index] = leader,
            }
            if edit.change.redefines_value() {
                self.overturned.insert(Premise::Unchanged(edit.value));
            }
        }
        Ok(())
    }

    /// Points every reader at the replacements, which makes the next snapshot.
    fn settle(&mut self) {
        self.overturned.clear();
        // A replacement comes before what it replaces, so it has been followed to its end already.
        for index in 0..self.replacements.len() {
            self.replacements[index] = self.replacements[self.replacements[index].index()];
        }
        self.program.redirect(|value| self.replacements[value.index()]);
    }
}
