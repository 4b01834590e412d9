//! Divides a program into tasks, as fusion decided.

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::check::Adjacency;
use rustc_hash::FxHashSet;

use super::fusion::Fusion;
use super::rewrites::Tape;
use super::shapes::{Role, is_serial, role};
use super::{Block, CarryValues, Pass, Plan, SlotId, Storage, Task, Work};
use crate::program::{Length, Operation, Program, Value, ValueId};

/// Stands for a value's slot until buffers are assigned.
const SOME_SLOT: Storage = Storage::Slot(SlotId(u32::MAX));

/// Adds a copy wherever a carry's `next` is a column that its tick does not compute for it alone.
pub(super) fn with_own_nexts(mut program: Program) -> Program {
    let mut values = Vec::with_capacity(program.values.len());
    // Until all readers are redirected at once, a copy has an id past those of the old values.
    let (mut new_ids, mut copy_ids) = (Vec::with_capacity(program.values.len()), Vec::new());
    for value in &program.values {
        if let Operation::Loop(id) = value.operation {
            let mut claimed = FxHashSet::default();
            for carry in &mut program.loops[id.index()].carries {
                let next = program.values[carry.next.index()];
                let is_computed =
                    role(&next) != Role::Supplied || matches!(next.operation, Operation::Last(..));
                if next.length != Length::SCALAR
                    && !(is_computed && next.scope == Some(id) && claimed.insert(carry.next))
                {
                    let operands = std::iter::once(carry.next).collect();
                    carry.next = ValueId((program.values.len() + copy_ids.len()) as u32);
                    copy_ids.push(ValueId(values.len() as u32));
                    values.push(Value { operation: Operation::Copy, operands, scope: Some(id), ..next });
                }
            }
        }
        new_ids.push(ValueId(values.len() as u32));
        values.push(*value);
    }
    new_ids.extend(copy_ids);
    program.values = values;
    program.redirect(|value| new_ids[value.index()]);
    program
}

fn storage(program: &Program, fusion: &Fusion, value: ValueId) -> Storage {
    match program[value].operation {
        Operation::Loop(_) => Storage::Fused,
        _ if program[value].length == Length::SCALAR => Storage::Scalar,
        Operation::Input(_) | Operation::Column(_) => Storage::Given,
        _ if fusion.is_fused[value.index()] => Storage::Fused,
        _ => SOME_SLOT,
    }
}

fn carry_values(program: &Program) -> Vec<Vec<CarryValues>> {
    let unread = |carry: &crate::program::Carry| CarryValues {
        seed: carry.seed,
        current: None,
        next: carry.next,
        last: None,
    };
    let mut carries: Vec<Vec<_>> =
        program.loops.iter().map(|of_loop| of_loop.carries.iter().map(unread).collect()).collect();
    for value in program.ids() {
        match program[value].operation {
            Operation::Carry(id, field) => carries[id.index()][field as usize].current = Some(value),
            Operation::Last(id, field) => carries[id.index()][field as usize].last = Some(value),
            _ => {}
        }
    }
    carries
}

fn sorted(mut values: Vec<ValueId>) -> Vec<ValueId> {
    values.sort_unstable();
    values.dedup();
    values
}

/// A plan with tasks, and as yet no groups or slots.
pub(super) fn divide(mut program: Program, fusion: &Fusion, tape: Tape, poll: Poll) -> Plan {
    let storage: Vec<_> = program.ids().map(|value| storage(&program, fusion, value)).collect();
    let carries = carry_values(&program);
    let has_task =
        |value: &ValueId| role(&program[*value]) != Role::Supplied && !fusion.is_fused[value.index()];
    let members: Vec<_> =
        program.ids().filter(has_task).map(|value| (fusion.leaders[value.index()].0, value.0)).collect();
    let members = Adjacency::new(program.values.len(), &members);

    let mut tasks = Vec::new();
    let mut last_task_of = vec![None; program.values.len()];
    for leader in program.ids().filter(|leader| !members.row(leader.index()).is_empty()) {
        poll.at(tasks.len());
        let stored: Vec<_> = members.row(leader.index()).iter().map(|&value| ValueId(value)).collect();
        let (scope, mut steps, mut reads) = (program[leader].scope, stored.clone(), Vec::new());
        steps.iter().for_each(|step| last_task_of[step.index()] = Some(leader));
        let mut followed = 0;
        while let Some(&step) = steps.get(followed) {
            for &operand in program[step].operands.iter() {
                if last_task_of[operand.index()].replace(leader) != Some(leader) {
                    if storage[operand.index()] == Storage::Fused { &mut steps } else { &mut reads }
                        .push(operand);
                }
            }
            followed += 1;
        }
        let (work, writes) = match (program[leader].operation, role(&program[leader])) {
            (Operation::Loop(id), _) => {
                (Work::Loop(id), sorted(carries[id.index()].iter().filter_map(|carry| carry.last).collect()))
            }
            (_, Role::Scalar) => (Work::Scalars(steps), stored),
            _ => {
                let (rows, is_serial) = (program.rows_or_join(leader), is_serial(&program[leader]));
                (Work::Pass(Pass { rows, steps: sorted(steps), is_serial, overwrites: Vec::new() }), stored)
            }
        };
        tasks.push(Task { work, scope, reads: sorted(reads), writes, group: 0 });
    }
    add_loop_reads(&program, &mut tasks);
    let blocks = vec![Block::default(); program.loops.len() + 1];
    Plan { program, storage, tasks, blocks, slots: Vec::new(), carries, peak_bytes: 0, tape }
}

/// A loop's task reads what anything inside it reads from the block that holds the loop.
fn add_loop_reads(program: &Program, tasks: &mut [Task]) {
    let mut reads = vec![Vec::new(); program.loops.len()];
    for task in tasks.iter() {
        let own_loop = if let Work::Loop(id) = task.work { Some(id) } else { None };
        let of_loop = own_loop.into_iter().flat_map(|id| program.loop_reads(id));
        for (value, scope) in task.reads.iter().map(|&value| (value, task.scope)).chain(of_loop) {
            if let Some(reader) =
                program.loop_between(value, scope).or(own_loop.filter(|_| scope == task.scope))
            {
                reads[reader.index()].push(value);
            }
        }
    }
    for task in tasks {
        if let Work::Loop(id) = task.work {
            task.reads = sorted(std::mem::take(&mut reads[id.index()]));
        }
    }
}
