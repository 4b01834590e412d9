//! Which loop computes each value.

use std::collections::BTreeSet;

use super::{LoopId, Operation, Program, ValueId};

impl Program {
    /// The loop around a loop.
    pub fn outer(&self, id: LoopId) -> Option<LoopId> {
        self[self[id].value].scope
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
                self[id]
                    .carries
                    .iter()
                    .map(|carry| carry.seed)
                    .chain(self[id].stopped)
                    .for_each(|seed| read(seed, end_of(scope)));
                self[id]
                    .carries
                    .iter()
                    .map(|carry| carry.next)
                    .chain(self[id].until)
                    .for_each(|next| read(next, end_of(Some(id))));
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
                    let edges = self[id]
                        .carries
                        .iter()
                        .flat_map(|carry| [carry.seed, carry.next])
                        .chain(self[id].until)
                        .chain(self[id].stopped);
                    reads.extend(edges.filter_map(|edge| scope_of(&edge)).filter(|&scope| scope != id));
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
