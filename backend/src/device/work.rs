//! What each kind of task does to the device's memory.

use std::ops::Range;

use lanekeeper_data::memory::zeros;
use lanekeeper_plan::planner::Work;
use lanekeeper_plan::program::{Operation, ValueId};
use smallvec::SmallVec;

use super::atomics;
use super::chunks::Chunks;
use super::graph::DeviceWork;
use super::simulator::Simulator;
use crate::arrays::{self, Resources};
use crate::failure::{Failure, Fault};
use crate::kernels::{Simd, View};
use crate::threads::Threads;

pub(super) fn execute(simulator: &mut Simulator, work: DeviceWork) -> Result<(), Failure> {
    let graph = simulator.graph;
    let granule_rows = |value: ValueId, granule: u32| indices(&graph[graph.home(value)].rows(granule));
    match work {
        DeviceWork::CopyIn(value, granule) => {
            let rows = granule_rows(value, granule);
            let mut elements = take(simulator, value)?;
            simulator.statistics.bytes_copied_in += 8 * rows.len() as u64;
            elements[rows.clone()].copy_from_slice(&given(simulator, value)[rows]);
            *simulator.memory.elements_mut(value) = elements;
        }
        DeviceWork::CopyOut(value, granule) => {
            let rows = granule_rows(value, granule);
            let mut elements = match simulator.copied_out.remove(&value) {
                Some(elements) => elements,
                None => zero_column(simulator, value)?,
            };
            simulator.statistics.bytes_copied_out += 8 * rows.len() as u64;
            elements[rows.clone()].copy_from_slice(&simulator.memory.elements(value)[rows]);
            simulator.copied_out.insert(value, elements);
        }
        DeviceWork::Scalars(task) => {
            let Work::Scalars(steps) = &graph.plan[task].work else { unreachable!("the task has scalars") };
            for &step in steps {
                run_scalar(simulator, step);
            }
        }
        DeviceWork::Array(value) => run_array(simulator, value)?,
        DeviceWork::Chunk(task, chunk) => run_chunk(simulator, graph.pass(task), chunk)?,
        DeviceWork::Merge(task) => merge(simulator, graph.pass(task))?,
        DeviceWork::Bases(task, chunk) => add_bases(simulator, graph.pass(task), chunk)?,
        DeviceWork::Fence(_) => {}
    }
    Ok(())
}

/// Returns the elements of an input or a literal, which are in the host's memory.
pub(super) fn given<'a>(simulator: &Simulator<'a>, value: ValueId) -> &'a [f64] {
    let program = &simulator.graph.plan.program;
    let operation = program[value].operation;
    if let Operation::Input(input) = operation {
        &simulator.job.inputs[&input]
    } else if let Operation::Column(index) = operation {
        &program.columns[index as usize]
    } else {
        unreachable!("the host does not hold {operation:?}")
    }
}

fn failure(simulator: &Simulator, (step, fault): (ValueId, Fault)) -> Failure {
    simulator.job.failure(simulator.graph.plan.program[step].node, fault)
}

fn zero_column(simulator: &Simulator, value: ValueId) -> Result<Vec<f64>, Failure> {
    zeros(simulator.graph.plan.program.length(value))
        .map_err(|refusal| failure(simulator, (value, refusal.into())))
}

/// Takes the elements out of the value's buffer, to be put back once they are written.
pub(super) fn take(simulator: &mut Simulator, value: ValueId) -> Result<Vec<f64>, Failure> {
    let elements = std::mem::take(simulator.memory.elements_mut(value));
    if elements.is_empty() { zero_column(simulator, value) } else { Ok(elements) }
}

fn run_scalar(simulator: &mut Simulator, step: ValueId) {
    let value = &simulator.graph.plan.program[step];
    let mut operands = [0.0; 3];
    for (number, &operand) in operands.iter_mut().zip(value.operands.iter()) {
        *number = simulator.memory.elements(operand)[0];
    }
    simulator.memory.elements_mut(step)[0] =
        if let Operation::Map(op) = value.operation { op.apply(operands) } else { operands[0] };
}

fn run_array(simulator: &mut Simulator, value: ValueId) -> Result<(), Failure> {
    let graph = simulator.graph;
    let (kind, shapes) = graph.array(value);
    let mut out = take(simulator, value)?;
    let operands = graph.plan.program[value].operands.iter();
    let operands: Vec<&[f64]> = operands.map(|&operand| simulator.memory.elements(operand)).collect();
    // No bit of an array operation depends on the vectors' width, so the host's fastest will do.
    let lanes = Simd::best().lanes().expect("this machine has its own best instruction set");
    let resources = Resources { lanes, threads: &Threads::new(1), control: simulator.control };
    let outcome = arrays::run(kind, shapes, &operands, &mut out, resources);
    // Work that was stopped has left its result unfinished.
    if simulator.control.is_stopped() {
        return Err(Failure::Stopped);
    }
    outcome.map_err(|fault| failure(simulator, (value, fault)))?;
    *simulator.memory.elements_mut(value) = out;
    Ok(())
}

/// Lends `write` these rows of each target, and no rows for a target that is `None`.
fn with_targets(
    simulator: &mut Simulator,
    targets: impl Iterator<Item = Option<ValueId>>,
    rows: Range<u64>,
    write: impl FnOnce(&mut Simulator, &mut [&mut [f64]]),
) -> Result<(), Failure> {
    let mut columns = SmallVec::<[_; 4]>::new();
    for target in targets {
        let column = match target {
            Some(value) => take(simulator, value)?,
            None => Vec::new(),
        };
        columns.push((target, column));
    }
    let lent = columns.iter_mut().map(|(_, column)| column.get_mut(indices(&rows)).unwrap_or_default());
    write(simulator, &mut lent.collect::<SmallVec<[_; 4]>>());
    for (target, column) in columns {
        if let Some(value) = target {
            *simulator.memory.elements_mut(value) = column;
        }
    }
    Ok(())
}

fn run_chunk(simulator: &mut Simulator, chunks: &Chunks, chunk: u32) -> Result<(), Failure> {
    let code = &chunks.code;
    let own = chunks.partial_of(chunk) as usize;
    let mut completed = chunks
        .partials
        .map(|buffer| std::mem::take(&mut simulator.memory[buffer].partials[own]))
        .unwrap_or_default();
    let targets = code.destinations.iter().copied().map(Some);
    with_targets(simulator, targets, chunks.rows(chunk), |Simulator { memory, registers, .. }, targets| {
        let sources: SmallVec<[_; 8]> =
            code.sources.iter().map(|&value| View::whole(memory.elements(value))).collect();
        code.run(chunks.rows(chunk), &sources, targets, registers, &mut completed.partials);
    })?;
    completed.turn = simulator.turn;
    if let Some(buffer) = chunks.partials {
        simulator.memory[buffer].partials[own] = completed;
    }
    Ok(())
}

fn merge(simulator: &mut Simulator, chunks: &Chunks) -> Result<(), Failure> {
    let code = &chunks.code;
    let buffer = chunks.partials.expect("a pass that merges has partials");
    for (chunk, completed) in (0..).zip(&mut simulator.memory[buffer].partials) {
        let rows = if code.is_serial { 0..code.rows } else { chunks.rows(chunk) };
        code.merge(rows, &mut completed.partials, &mut simulator.totals);
    }
    if let Some(fault) = simulator.totals.fault {
        return Err(failure(simulator, fault));
    }
    for (result, &value) in code.results.iter().enumerate() {
        let mut out = take(simulator, value)?;
        if let Operation::Reduce(kernel) = simulator.graph.plan.program[value].operation
            && atomics::combines(kernel)
        {
            let completed = &simulator.memory[buffer].partials;
            atomics::combine(kernel, chunks, completed, result, &mut simulator.random, &mut out);
        } else {
            code.finish(result, &mut simulator.totals, &mut out)
                .map_err(|fault| failure(simulator, fault))?;
        }
        *simulator.memory.elements_mut(value) = out;
    }
    Ok(())
}

fn add_bases(simulator: &mut Simulator, chunks: &Chunks, chunk: u32) -> Result<(), Failure> {
    let buffer = chunks.partials.expect("a scan has partials");
    // The other targets may be freed or reused by now, so they are not lent.
    let is_scan =
        |value: ValueId| matches!(simulator.graph.plan.program[value].operation, Operation::Reduce(_));
    let scans: SmallVec<[_; 4]> =
        chunks.code.destinations.iter().map(|&value| is_scan(value).then_some(value)).collect();
    with_targets(simulator, scans.into_iter(), chunks.rows(chunk), |simulator, targets| {
        let bases = &simulator.memory[buffer].partials[chunk as usize].partials;
        chunks.code.add_bases(chunks.rows(chunk), bases, targets);
    })
}

fn indices(rows: &Range<u64>) -> Range<usize> {
    rows.start as usize..rows.end as usize
}
