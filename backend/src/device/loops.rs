//! Replays a loop's body once a tick. Between ticks the host extends the histories, reads the test
//! and moves the carries.

use std::mem;

use lanekeeper_plan::planner::{CarryValues, Storage};
use lanekeeper_plan::program::{LoopId, ValueId};
use smallvec::SmallVec;

use super::graph::{AccessMode, TaskKind};
use super::hazard::Hazard;
use super::simulator::Simulator;
use super::{costs, work};
use crate::failure::Failure;

/// Where a carry's value goes, if anything reads it there.
type CarryDestination = fn(&CarryValues) -> Option<ValueId>;

const CURRENT: CarryDestination = |carry| carry.current;
const LAST: CarryDestination = |carry| carry.last;

/// A column on its way from one buffer to another.
struct ColumnMove {
    from: ValueId,
    to: ValueId,
    elements: Vec<f64>,
}

pub(super) fn run_loop(simulator: &mut Simulator, id: LoopId) -> Result<(), Failure> {
    let of_loop = &simulator.graph.plan.program[id];
    let body = &simulator.graph.bodies[id.index()];
    if of_loop.ticks.start > 0 {
        // The first tick came before the loop, and left the seeds.
        extend_histories(simulator, id, 0, |carry| carry.seed)?;
    }
    if of_loop.ticks.is_empty() || is_test_true(simulator, of_loop.stopped)? {
        copy_seeds(simulator, id, LAST)?;
    } else if let Some(fault) = &of_loop.fault {
        return Err(fault.cause.clone().into());
    } else {
        copy_seeds(simulator, id, CURRENT)?;
        for tick in of_loop.ticks.clone() {
            simulator.control.advance(1)?;
            if let Some(timeline) = &mut simulator.timeline {
                timeline.start_tick(id, tick, simulator.now);
            }
            for &value in &body.ticks {
                simulator.memory.set(value, tick.into())?;
            }
            simulator.run_steps(&body.steps)?;
            extend_histories(simulator, id, tick, |carry| carry.next)?;
            if tick + 1 == of_loop.ticks.end || is_test_true(simulator, of_loop.until)? {
                break;
            }
            move_nexts(simulator, id, CURRENT)?;
        }
        move_nexts(simulator, id, LAST)?;
        if let Some(timeline) = &mut simulator.timeline {
            timeline.end_loop(id, simulator.now);
        }
    }
    for &buffer in &body.held {
        simulator.memory.release(buffer);
    }
    Ok(())
}

/// Copies a loop's test to the host, if it has one, and reads it there.
fn is_test_true(simulator: &mut Simulator, test: Option<ValueId>) -> Result<bool, Hazard> {
    let Some(test) = test else { return Ok(false) };
    simulator.now += costs::copying(1);
    simulator.statistics.bytes_copied_out += 8;
    Ok(simulator.memory.read(test)?[0] != 0.0)
}

fn copy_seeds(simulator: &mut Simulator, id: LoopId, destination: CarryDestination) -> Result<(), Failure> {
    let graph = simulator.graph;
    let mut copied = 0;
    for carry in graph.plan.carry_values(id) {
        let Some(to) = destination(carry) else { continue };
        copied += simulator.memory.read(carry.seed)?.len() as u64;
        if graph.home(carry.seed) != graph.home(to) {
            let mut elements = work::take(simulator, to)?;
            elements.copy_from_slice(simulator.memory.elements(carry.seed));
            *simulator.memory.elements_mut(to) = elements;
        }
        simulator.memory.record_whole(to)?;
    }
    spend_on_copy(simulator, TaskKind::Seeds, graph.plan.program[id].value, copied);
    Ok(())
}

/// Writes the row of each history that belongs to `tick`. `source` picks the value that the tick left.
fn extend_histories(
    simulator: &mut Simulator,
    id: LoopId,
    tick: u32,
    source: fn(&CarryValues) -> ValueId,
) -> Result<(), Failure> {
    let graph = simulator.graph;
    for carry in graph.plan.carry_values(id) {
        let Some(history) = carry.history else { continue };
        let width = graph.plan.program.length(carry.next);
        let start = u64::from(tick) * width;
        let mut elements = work::take(simulator, history)?;
        let row = &mut elements[start as usize..][..width as usize];
        match simulator.memory.read(source(carry))? {
            // A carry may start as a scalar and widen later.
            &[scalar] => row.fill(scalar),
            left => row.copy_from_slice(left),
        }
        *simulator.memory.elements_mut(history) = elements;
        simulator.memory.record(&graph.access_rows(history, start..start + width, AccessMode::Write))?;
        spend_on_copy(simulator, TaskKind::History, history, width);
    }
    Ok(())
}

/// Lets the time pass that a copy within the device takes. It lies between barriers, so the first core is idle.
fn spend_on_copy(simulator: &mut Simulator, kind: TaskKind, value: ValueId, elements: u64) {
    let duration = costs::computing(elements);
    if let Some(timeline) = &mut simulator.timeline {
        timeline.add(0, simulator.now, duration, kind, &[value]);
    }
    simulator.now += duration;
}

/// A column moves by exchanging two buffers' memory, and so takes no time.
fn move_nexts(simulator: &mut Simulator, id: LoopId, destination: CarryDestination) -> Result<(), Hazard> {
    let graph = simulator.graph;
    // One carry's next may be another carry, so all are read before any is written.
    let mut scalars = SmallVec::<[(ValueId, f64); 8]>::new();
    let mut columns = SmallVec::<[ColumnMove; 4]>::new();
    for carry in graph.plan.carry_values(id) {
        let Some(to) = destination(carry) else { continue };
        let first = simulator.memory.read(carry.next)?[0];
        if graph.plan.storage(to) == Storage::Scalar {
            scalars.push((to, first));
        } else {
            let elements = mem::take(simulator.memory.elements_mut(carry.next));
            columns.push(ColumnMove { from: carry.next, to, elements });
        }
    }
    for &buffer in &graph.bodies[id.index()].written {
        simulator.memory.forget(buffer);
    }
    for column in &mut columns {
        mem::swap(simulator.memory.elements_mut(column.to), &mut column.elements);
        simulator.memory.record_whole(column.to)?;
    }
    // The memory that each destination gave up serves the next tick.
    for column in columns {
        if simulator.memory.elements(column.from).is_empty() {
            *simulator.memory.elements_mut(column.from) = column.elements;
        }
    }
    for (to, number) in scalars {
        simulator.memory.set(to, number)?;
    }
    Ok(())
}
