//! Prepares the carries of each loop, so that a tick can hand them on without copying.

use lanekeeper_lattice::Operands;
use rustc_hash::FxHashSet;
use tracing::debug_span;

use super::CarryValues;
use super::evaluation::Evaluation;
use crate::program::{Carry, Length, LoopId, Operation, Program, Value, ValueId};

/// Adds a copy wherever a carry's `next` is a column that its tick does not compute for it alone.
pub(super) fn with_own_nexts(mut program: Program) -> Program {
    let _span = debug_span!("copy_carries").entered();
    let old_count = program.values.len();
    let mut values = Vec::with_capacity(old_count);
    // Until all readers are redirected at once, a copy has a temporary id past those of the old values.
    let mut new_ids = Vec::with_capacity(old_count);
    let mut new_ids_of_copies = Vec::new();
    for value in &program.values {
        if let Operation::Loop(id) = value.operation {
            let mut claimed = FxHashSet::default();
            for carry in &mut program.loops[id.index()].carries {
                let next = program.values[carry.next.index()];
                if next.length == Length::SCALAR {
                    continue;
                }
                if is_written_by_tick(&next, id) && !claimed.contains(&carry.next) {
                    claimed.insert(carry.next);
                    continue;
                }
                let operands = Operands::from_iter([carry.next]);
                carry.next = ValueId((old_count + new_ids_of_copies.len()) as u32);
                new_ids_of_copies.push(ValueId(values.len() as u32));
                values.push(Value { operation: Operation::Copy, operands, scope: Some(id), ..next });
            }
        }
        new_ids.push(ValueId(values.len() as u32));
        values.push(*value);
    }
    new_ids.extend(new_ids_of_copies);
    program.values = values;
    program.redirect(|value| new_ids[value.index()]);
    program
}

/// Whether a task of the loop's own block writes the value. An inner loop's task writes its last carries.
fn is_written_by_tick(value: &Value, id: LoopId) -> bool {
    let is_written = Evaluation::of(value) != Evaluation::Supplied
        || matches!(value.operation, Operation::Last(..) | Operation::History(..));
    is_written && value.scope == Some(id)
}

/// For each loop, the values of each of its carries.
pub(super) fn carry_values(program: &Program) -> Vec<Vec<CarryValues>> {
    let unread = |carry: &Carry| CarryValues {
        seed: carry.seed,
        current: None,
        next: carry.next,
        last: None,
        history: None,
    };
    let mut carries: Vec<Vec<_>> =
        program.loops.iter().map(|tick_loop| tick_loop.carries.iter().map(unread).collect()).collect();
    for value in program.ids() {
        if let Operation::Carry(id, field) = program[value].operation {
            carries[id.index()][field as usize].current = Some(value);
        } else if let Operation::Last(id, field) = program[value].operation {
            carries[id.index()][field as usize].last = Some(value);
        } else if let Operation::History(id, field) = program[value].operation {
            carries[id.index()][field as usize].history = Some(value);
        }
    }
    carries
}
