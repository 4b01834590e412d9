//! Divides a program into tasks, as fusion decided.

use lanekeeper_lattice::Poll;
use lanekeeper_lattice::check::Adjacency;
use tracing::debug_span;

use super::carries::carry_values;
use super::evaluation::{Evaluation, is_serial, rows_of_pass};
use super::fusion::Fusion;
use super::rewrites::Tape;
use super::{Block, Pass, Plan, SlotId, Storage, Task, Work};
use crate::program::{Length, Program, ScopedRead, ValueId};

/// Stands for a value's slot until buffers are assigned.
const UNASSIGNED_SLOT: Storage = Storage::Slot(SlotId(u32::MAX));

/// A plan with tasks, and as yet no groups or slots.
pub(super) fn divide(mut program: Program, fusion: &Fusion, tape: Tape, poll: Poll) -> Plan {
    let _span = debug_span!("tasks").entered();
    let storage: Vec<_> = program.ids().map(|value| storage(&program, fusion, value)).collect();
    let carries = carry_values(&program);
    let stored_by_leader = stored_by_leader(&program, fusion);

    let mut tasks = Vec::new();
    let mut seen_by = vec![None; program.values.len()];
    for leader in program.ids() {
        let stored: Vec<_> = stored_by_leader.row(leader.index()).iter().copied().map(ValueId).collect();
        if stored.is_empty() {
            continue;
        }
        poll.at(tasks.len());
        let Contents { steps, reads } = contents(&program, &storage, leader, &stored, &mut seen_by);
        let value = program[leader];
        let mut writes = stored;
        let work = if let Some(id) = value.operation.loop_run() {
            writes = sorted(
                carries[id.index()].iter().flat_map(|carry| [carry.last, carry.history]).flatten().collect(),
            );
            Work::Loop(id)
        } else if Evaluation::of(&value) == Evaluation::Scalar {
            Work::Scalars(steps)
        } else if Evaluation::of(&value) == Evaluation::Array {
            Work::Array(leader)
        } else {
            Work::Pass(Pass {
                rows: rows_of_pass(&mut program, leader),
                steps: sorted(steps),
                is_serial: is_serial(&value),
                overwrites: Vec::new(),
            })
        };
        tasks.push(Task { work, scope: value.scope, reads: sorted(reads), writes, group: 0 });
    }
    add_loop_reads(&program, &mut tasks);
    let blocks = vec![Block::default(); program.loops.len() + 1];
    Plan { program, storage, tasks, blocks, slots: Vec::new(), carries, peak_bytes: 0, budget: None, tape }
}

fn storage(program: &Program, fusion: &Fusion, id: ValueId) -> Storage {
    let value = &program[id];
    if Evaluation::of(value) == Evaluation::Loop {
        Storage::Fused
    } else if value.length == Length::SCALAR {
        Storage::Scalar
    } else if value.operation.is_given() {
        Storage::Given
    } else if fusion.is_fused[id.index()] {
        Storage::Fused
    } else {
        UNASSIGNED_SLOT
    }
}

/// For each value that stands for a task, the values that this task stores.
fn stored_by_leader(program: &Program, fusion: &Fusion) -> Adjacency {
    let mut pairs = Vec::new();
    for value in program.ids() {
        if Evaluation::of(&program[value]) != Evaluation::Supplied && !fusion.is_fused[value.index()] {
            pairs.push((fusion.leaders[value.index()].0, value.0));
        }
    }
    Adjacency::new(program.values.len(), &pairs)
}

/// What a task computes, and what it reads from outside.
struct Contents {
    steps: Vec<ValueId>,
    reads: Vec<ValueId>,
}

/// Follows the operands of a task's stored values through the fused ones. `seen_by` holds, for each value, the
/// leader of the last task that came to it, so that no task needs a set of its own.
fn contents(
    program: &Program,
    storage: &[Storage],
    leader: ValueId,
    stored: &[ValueId],
    seen_by: &mut [Option<ValueId>],
) -> Contents {
    let mut steps = stored.to_vec();
    let mut reads = Vec::new();
    for value in stored {
        seen_by[value.index()] = Some(leader);
    }
    let mut followed = 0;
    while let Some(&step) = steps.get(followed) {
        followed += 1;
        for &operand in program[step].operands.iter() {
            if seen_by[operand.index()] == Some(leader) {
                continue;
            }
            seen_by[operand.index()] = Some(leader);
            if storage[operand.index()] == Storage::Fused {
                steps.push(operand);
            } else {
                reads.push(operand);
            }
        }
    }
    Contents { steps, reads }
}

/// A loop's task reads what anything inside it reads from the block that holds the loop.
fn add_loop_reads(program: &Program, tasks: &mut [Task]) {
    let mut reads = vec![Vec::new(); program.loops.len()];
    for task in tasks.iter() {
        for &value in &task.reads {
            if let Some(holder) = program.loop_between(ScopedRead { value, reader_scope: task.scope }) {
                reads[holder.index()].push(value);
            }
        }
        let Work::Loop(id) = task.work else { continue };
        for read in program.loop_reads(id) {
            if let Some(holder) = program.loop_between(read) {
                reads[holder.index()].push(read.value);
            } else if read.reader_scope == task.scope {
                reads[id.index()].push(read.value);
            }
        }
    }
    for task in tasks {
        if let Work::Loop(id) = task.work {
            task.reads = sorted(std::mem::take(&mut reads[id.index()]));
        }
    }
}

/// The values in rising order, each once.
fn sorted(mut values: Vec<ValueId>) -> Vec<ValueId> {
    values.sort_unstable();
    values.dedup();
    values
}
