//! Runs an array operation, such as a product or a sort, as one task.

use lanekeeper_plan::program::{ArrayKind, Operation, Program, ValueId};
use smallvec::SmallVec;

use super::engine::Engine;
use super::store::ReadGuard;
use super::tasks::MIN_PARALLEL_COST;
use crate::arrays::{self, Resources};
use crate::failure::Failure;

pub(super) struct PreparedArray {
    value: ValueId,
    kind: ArrayKind,
    /// The index of its shapes in the program.
    shapes: usize,
    /// The cost of running it once, roughly in additions.
    pub(super) cost: u64,
    /// How many threads it may keep busy.
    pub(super) threads: usize,
}

impl PreparedArray {
    pub(super) fn new(program: &Program, value: ValueId, max_threads: usize) -> Self {
        let Operation::Array(kind, shapes) = program[value].operation else {
            unreachable!("an array task computes an array operation")
        };
        let shapes = shapes as usize;
        let cost = arrays::cost(kind, &program.array_shapes[shapes], program.length(value));
        Self { value, kind, shapes, cost, threads: if cost >= MIN_PARALLEL_COST { max_threads } else { 1 } }
    }
}

pub(super) fn run_array(engine: &Engine, array: &PreparedArray) -> Result<(), Failure> {
    let program = &engine.plan.program;
    let value = &program[array.value];
    let shapes = &program.array_shapes[array.shapes];
    let mut result = engine.store.write(array.value)?;
    let mut guards = SmallVec::<[ReadGuard; 4]>::new();
    for &operand in value.operands.iter() {
        guards.push(engine.store.read_whole(operand, array.value)?);
    }
    let operands: SmallVec<[&[f64]; 4]> = guards.iter().map(ReadGuard::elements).collect();

    let resources = Resources { lanes: engine.lanes, threads: &engine.threads, control: engine.control };
    let outcome = match engine.peers {
        Some(peers) => peers.run_array(array.kind, shapes, &operands, result.elements(), resources),
        None => arrays::run(array.kind, shapes, &operands, result.elements(), resources),
    };
    // Work that was stopped has left its result unfinished.
    if engine.control.is_stopped() {
        return Err(Failure::Stopped);
    }
    outcome.map_err(|fault| engine.job.failure(value.node, fault))
}
