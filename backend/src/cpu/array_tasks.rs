//! Runs an array operation, such as a product or a sort, as one task.

use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, Length, Operation, Program, ValueId};
use smallvec::SmallVec;

use super::engine::Engine;
use super::store::ReadGuard;
use super::tasks::MIN_PARALLEL_COST;
use crate::arrays::{self, Resources};
use crate::failure::Failure;

/// The cost of one element of a sort, which is compared and moved many times.
const SORT_COST: u64 = 64;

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
        let cost = cost(kind, &program.array_shapes[shapes], program.length(value));
        Self { value, kind, shapes, cost, threads: if cost >= MIN_PARALLEL_COST { max_threads } else { 1 } }
    }
}

fn cost(kind: ArrayKind, shapes: &ArrayShapes, result_length: u64) -> u64 {
    let extent = |length: Length| length.known().expect("the inputs are open");
    let elements = extent(shapes.domain.rows).saturating_mul(extent(shapes.domain.width));
    let left = shapes.operands.iter().find(|&&(role, _)| role == Role::Left);
    let inner = left.map_or(1, |(_, view)| extent(view.shape.width));
    match kind {
        ArrayKind::Product(_) => elements.saturating_mul(inner),
        ArrayKind::Solve => elements.saturating_add(inner.saturating_mul(inner) / 3).saturating_mul(inner),
        ArrayKind::Sort | ArrayKind::ArgSort => elements.saturating_mul(SORT_COST),
        ArrayKind::Reduce(_) | ArrayKind::Statistic(..) | ArrayKind::Beside | ArrayKind::Gather => {
            elements.saturating_add(result_length)
        }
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
