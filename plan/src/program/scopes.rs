//! Which loop computes each value.

use std::collections::BTreeSet;

use super::{LoopId, Operation, Program, ValueId};

impl Program {
    /// The loop around a loop.
    pub fn outer(&self, id: LoopId) -> Option<LoopId> {
        self[self[id].value].scope
    }

    /// What a loop reads apart from its values' operands, each with the scope that reads it.
    pub(crate) fn loop_reads(&self, id: LoopId) -> impl Iterator<Item = (ValueId, Option<LoopId>)> {
        let (of_loop, outer) = (&self[id], self.outer(id));
        let before = of_loop.carries.iter().map(|carry| carry.seed).chain(of_loop.stopped);
        let each_tick = of_loop.carries.iter().map(|carry| carry.next).chain(of_loop.until);
        before.map(move |value| (value, outer)).chain(each_tick.map(move |value| (value, Some(id))))
    }

    /// The loop that `scope` names, if any, and then each loop around it.
    pub(crate) fn enclosing(&self, scope: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(scope, |&id| self.outer(id))
    }

    /// The innermost scope that holds both.
    pub(super) fn common_scope(&self, mut left: Option<LoopId>, mut right: Option<LoopId>) -> Option<LoopId> {
        // An outer loop has a lower id, so the higher of two cannot hold the other.
        while left != right {
            let inner = if left > right { &mut left } else { &mut right };
            *inner = inner.and_then(|id| self.outer(id));
        }
        left
    }

    /// Moves each value that is shared with a reader outside its loop out to where both can see it.
    pub(super) fn widen_scopes(&mut self) {
        if self.loops.is_empty() {
            return;
        }
        for output in &self.outputs {
            self.values[output.value.index()].scope = None;
        }
        // Going backwards, a value's readers and the loops around them already have their final places.
        let mut reads = Vec::new();
        for id in self.ids().rev() {
            let value = self[id];
            reads.extend(value.operands.iter().map(|&operand| (operand, value.scope)));
            if let Operation::Loop(id) = value.operation {
                reads.extend(self.loop_reads(id));
            }
            for (read, reader) in reads.drain(..) {
                self.values[read.index()].scope = self.common_scope(self[read].scope, reader);
            }
        }
        // A loop writes all its last carries, so if one of them has moved it, the others follow.
        for value in self.ids() {
            if let Operation::Last(id, _) = self[value].operation {
                self.values[value.index()].scope = self.outer(id);
            }
        }
    }

    /// For each value, how far out it can be computed: in the innermost loop whose carry or tick it depends
    /// on. A value that can fail also stays inside any loop that may run no tick.
    pub(crate) fn outermost_scopes(&self) -> Vec<Option<LoopId>> {
        let mut scopes: Vec<Option<LoopId>> = Vec::with_capacity(self.values.len());
        // For each loop, the loops around it that its contents depend on.
        let mut outer_reads = vec![BTreeSet::new(); self.loops.len()];
        for value in &self.values {
            let scope_of = |value: &ValueId| scopes[value.index()];
            let mut reads: smallvec::SmallVec<[LoopId; 3]> =
                value.operands.iter().filter_map(scope_of).collect();
            match value.operation {
                Operation::Carry(id, _) | Operation::Tick(id) => reads.push(id),
                Operation::Loop(id) => {
                    let read_in = self.loop_reads(id).filter_map(|(operand, _)| scope_of(&operand));
                    reads.extend(read_in.filter(|&scope| scope != id));
                    reads.extend(std::mem::take(&mut outer_reads[id.index()]));
                }
                _ => {}
            }
            let is_faulty_loop = matches!(value.operation, Operation::Loop(id) if self[id].fault.is_some());
            if value.can_fail() || is_faulty_loop {
                reads.extend(self.enclosing(value.scope).filter(|&id| self[id].stopped.is_some()));
            }
            let scope = reads.iter().copied().max();
            if let Some(scope) = scope {
                outer_reads[scope.index()].extend(reads.into_iter().filter(|&read| read != scope));
            }
            scopes.push(scope);
        }
        scopes
    }
}
