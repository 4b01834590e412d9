//! A program while it is being rewritten. Values keep their ids until the end.

use lanekeeper_lattice::Operands;
use rustc_hash::FxHashSet;

use super::{Change, Premise, Proposal};
use crate::planner::fusion::Fusion;
use crate::program::{Operation, Program, ValueId};

pub struct Draft {
    pub program: Program,
    pub(super) fusion: Fusion,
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

    /// Applies all of a proposal, or none of it if a premise no longer holds.
    pub(super) fn fold_in(&mut self, proposal: &Proposal) -> Result<(), Premise> {
        if let Some(&stale) = proposal.premises.iter().find(|premise| self.overturned.contains(premise)) {
            return Err(stale);
        }
        for edit in &proposal.edits {
            let index = edit.value.index();
            let value = &mut self.program.values[index];
            match edit.change {
                Change::Replace(with) => {
                    (self.replacements[index], self.is_gone[index]) = (with, true);
                    self.overturned.insert(Premise::NoOtherReader(with));
                }
                Change::Constant(bits) => {
                    (value.operation, value.operands) = (Operation::Constant(bits), Operands::default())
                }
                Change::Drop => self.is_gone[index] = true,
                Change::Move(scope) => value.scope = scope,
                Change::Fuse => self.fusion.is_fused[index] = true,
                Change::JoinTask(leader) => self.fusion.leaders[index] = leader,
            }
            if !matches!(edit.change, Change::Fuse | Change::JoinTask(_)) {
                self.overturned.insert(Premise::Unchanged(edit.value));
            }
        }
        Ok(())
    }

    /// Points every reader at the replacements, which makes the next snapshot.
    pub(super) fn settle(&mut self) {
        self.overturned.clear();
        // A replacement comes before what it replaces, so it has been followed to its end already.
        for index in 0..self.replacements.len() {
            self.replacements[index] = self.replacements[self.replacements[index].index()];
        }
        self.program.redirect(|value| self.replacements[value.index()]);
    }
}
