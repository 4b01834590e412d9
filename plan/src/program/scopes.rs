//! Decides which loop computes each value.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::{LoopId, Operation, Program, ScopedRead, ValueId};

/// Moves each value that is shared with a reader outside its loop out to where both can see it.
pub(super) fn widen(program: &mut Program) {
    if program.loops.is_empty() {
        return;
    }
    for output in &program.outputs {
        program.values[output.value.index()].scope = None;
    }
    // Going backwards, a value's readers and the loops around them already have their final scopes.
    let mut reads = Vec::new();
    for id in program.ids().rev() {
        let reader = program[id];
        reads.extend(reader.operands.iter().map(|&value| ScopedRead { value, reader_scope: reader.scope }));
        if let Operation::Loop(loop_id) = reader.operation {
            reads.extend(program.loop_reads(loop_id));
        }
        for ScopedRead { value, reader_scope } in reads.drain(..) {
            program.values[value.index()].scope = program.common_scope(program[value].scope, reader_scope);
        }
    }
    // A loop writes all its last carries, so if one of them has moved it, the others follow.
    for id in program.ids() {
        if let Operation::Last(loop_id, _) | Operation::History(loop_id, _) = program[id].operation {
            program.values[id.index()].scope = program.outer(loop_id);
        }
    }
}

/// For each value, how far out it can be computed: in the innermost loop whose carry or tick it depends
/// on. A value that can fail also stays inside any loop that may run no tick.
pub(crate) fn outermost(program: &Program) -> Vec<Option<LoopId>> {
    let mut scopes: Vec<Option<LoopId>> = Vec::with_capacity(program.values.len());
    // For each loop, the loops around it that its contents depend on.
    let mut outer_dependencies = vec![BTreeSet::new(); program.loops.len()];
    for value in &program.values {
        let scope_of = |value: ValueId| scopes[value.index()];
        let mut depends_on: SmallVec<[LoopId; 3]> =
            value.operands.iter().copied().filter_map(scope_of).collect();
        let mut can_fail = value.can_fail();
        if let Operation::Carry(id, _) | Operation::Tick(id) = value.operation {
            depends_on.push(id);
        } else if let Operation::Loop(id) = value.operation {
            let read_scopes = program.loop_reads(id).filter_map(|read| scope_of(read.value));
            depends_on.extend(read_scopes.filter(|&scope| scope != id));
            depends_on.extend(std::mem::take(&mut outer_dependencies[id.index()]));
            can_fail |= program[id].fault.is_some();
        }
        if can_fail {
            depends_on.extend(program.enclosing(value.scope).filter(|&id| program[id].may_run_no_tick()));
        }
        // An inner loop has a higher id than the loops around it.
        let innermost = depends_on.iter().copied().max();
        if let Some(innermost) = innermost {
            let others = depends_on.into_iter().filter(|&id| id != innermost);
            outer_dependencies[innermost.index()].extend(others);
        }
        scopes.push(innermost);
    }
    scopes
}
