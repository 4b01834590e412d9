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

    /// Moves each value that is shared with a reader outside its loop out to where both can see it.
    pub(super) fn widen_scopes(&mut self) {
        if self.loops.is_empty() {
            return;
        }
        // A value is written before its readers, so a reader is outside the value's loop exactly
        // when it stands after the end of that loop.
        let mut last_read = vec![ValueId(0); self.values.len()];
        for output in &self.outputs {
            last_read[output.value.index()] = ValueId(u32::MAX);
        }
        for value in self.ids().rev() {
            // The loops around this value have their final places, since their values come later.
            let mut scope = self[value].scope;
            while let Some(id) = scope.filter(|&id| self[id].value <= last_read[value.index()]) {
                scope = self.outer(id);
            }
            self.values[value.index()].scope = scope;
            // To its operands, a value stands at the end of the loop that computes it.
            let end_of =
                |scope: Option<LoopId>| scope.map_or(ValueId(u32::MAX), |id| ValueId(self[id].value.0 - 1));
            let mut read = |operand: ValueId, at: ValueId| {
                last_read[operand.index()] = last_read[operand.index()].max(at)
            };
            self[value].operands.iter().for_each(|&operand| read(operand, end_of(scope)));
            if let Operation::Loop(id) = self[value].operation {
                self.loop_reads(id).for_each(|(operand, reader)| read(operand, end_of(reader)));
            }
        }
    }

    /// For each value, the innermost loop whose carry or tick it depends on. That is as far out as it
    /// can be computed.
    pub fn outermost_scopes(&self) -> Vec<Option<LoopId>> {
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
            let scope = reads.iter().copied().max();
            if let Some(scope) = scope {
                outer_reads[scope.index()].extend(reads.into_iter().filter(|&read| read != scope));
            }
            scopes.push(scope);
        }
        scopes
    }
}
