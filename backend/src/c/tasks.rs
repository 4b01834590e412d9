//! The plan's tasks in order, and the program's loops around them.

use lanekeeper_plan::planner::{CarryValues, TaskId, Work};
use lanekeeper_plan::program::{Length, LoopId, Operation, TickLoop, ValueId};

use super::emitter::Emitter;
use super::expressions::{elementwise, length};
use super::{arrays, passes};

/// Writes the tasks of one tick of a loop or, for `None`, those that run once.
pub(super) fn write_block(emitter: &mut Emitter, scope: Option<LoopId>) {
    for &task in emitter.plan.block(scope).groups.iter().flatten() {
        // This recurses as deeply as the program's loops are nested.
        stacker::maybe_grow(64 << 10, 1 << 20, || match &emitter.plan[task].work {
            Work::Scalars(steps) => write_scalars(emitter, task, steps),
            Work::Pass(pass) => passes::write_pass(emitter, task, pass),
            Work::Loop(id) => write_loop(emitter, *id),
            Work::Array(value) => arrays::write_array(emitter, task, *value),
        });
    }
}

fn write_scalars(emitter: &mut Emitter, task: TaskId, steps: &[ValueId]) {
    emitter.run.comment(emitter.source_lines(steps));
    for &id in &emitter.plan[task].writes {
        let value = &emitter.program[id];
        let Operation::Map(op) = value.operation else { unreachable!("a task of scalars is elementwise") };
        let operands: Vec<_> = value.operands.iter().map(|&operand| emitter.scalar(operand)).collect();
        emitter.declare(id);
        emitter.run.statement(format!("{} = {};", emitter.variable(id), elementwise(op, &operands)));
    }
}

fn write_loop(emitter: &mut Emitter, id: LoopId) {
    let of_loop = &emitter.program[id];
    let carries = emitter.plan.carry_values(id);
    let tick = emitter.frame.field("uint32_t", &format!("tick{}", id.0));
    emitter.run.comment(emitter.source_lines(&[of_loop.value]));
    seed_carries(emitter, carries);
    if of_loop.ticks.start > 0 {
        // The seeds are what tick 0 gave.
        record_histories(emitter, carries, "0", |carry| carry.seed);
    }

    let heading = format!("for ({tick} = {};; {tick}++) {{", of_loop.ticks.start);
    if let Some(runs_no_tick) = no_tick_condition(emitter, of_loop) {
        emitter.run.control(format!("if ({runs_no_tick}) {{"));
        for carry in carries {
            if let Some(last) = carry.last {
                copy(emitter, last, carry.seed);
            }
        }
        emitter.run.control(format!("}} else {heading}"));
    } else {
        emitter.run.control(heading);
    }
    if of_loop.fault.is_some() {
        emitter.run.fail_if(&format!("{tick} == {}", of_loop.ticks.start), "LANE_BAD_LENGTH");
    }
    write_block(emitter, Some(id));
    record_histories(emitter, carries, &tick, |carry| carry.next);

    let mut is_last_tick = match of_loop.unknown_end {
        Some(end) => format!("{tick} == {} - 1", length(Length::Unknown(end))),
        None => format!("{tick} == {}", of_loop.ticks.end - 1),
    };
    if let Some(test) = of_loop.until {
        is_last_tick += &format!(" || {} != 0.0", emitter.scalar(test));
    }
    emitter.run.control(format!("if ({is_last_tick}) {{"));
    move_tick_results(emitter, carries, |carry| carry.last);
    emitter.run.control("break;");
    emitter.run.control("}");

    if of_loop.ticks.len() > 1 {
        move_tick_results(emitter, carries, |carry| carry.current);
    } else {
        // With no later tick, what only feeds a carry is otherwise unused.
        for carry in carries.iter().filter(|carry| carry.last.is_none()) {
            mark_as_used(emitter, carry.next);
        }
    }
    emitter.run.control("}");
}

/// Returns the condition on which a loop runs no tick, if there is one.
fn no_tick_condition(emitter: &Emitter, of_loop: &TickLoop) -> Option<String> {
    let mut reasons = Vec::new();
    if let Some(stopped) = of_loop.stopped {
        reasons.push(format!("{} != 0.0", emitter.scalar(stopped)));
    }
    if let Some(end) = of_loop.unknown_end
        && of_loop.ticks.start > 0
    {
        reasons.push(format!("{} == {}", length(Length::Unknown(end)), of_loop.ticks.start));
    }
    (!reasons.is_empty()).then(|| reasons.join(" || "))
}

/// Copies a value of each carry that has a history to that history's `row`.
fn record_histories(
    emitter: &mut Emitter,
    carries: &[CarryValues],
    row: &str,
    recorded: fn(&CarryValues) -> ValueId,
) {
    for carry in carries {
        let Some(history) = carry.history else { continue };
        let width = emitter.length_of(carry.next);
        emitter.run.statement(format!(
            "memcpy(&{}[(size_t){row} * {width}], {}, {width} * sizeof(double));",
            emitter.pointer(history),
            emitter.pointer(recorded(carry))
        ));
    }
}

fn seed_carries(emitter: &mut Emitter, carries: &[CarryValues]) {
    for carry in carries {
        if let Some(current) = carry.current {
            emitter.declare(current);
            copy(emitter, current, carry.seed);
        } else {
            mark_as_used(emitter, carry.seed);
        }
        if let Some(last) = carry.last {
            emitter.declare(last);
        }
    }
}

/// Keeps a compiler from warning that the value is not used.
fn mark_as_used(emitter: &mut Emitter, value: ValueId) {
    emitter.run.statement(format!("(void){};", emitter.scalar(value)));
}

fn copy(emitter: &mut Emitter, to: ValueId, from: ValueId) {
    let statement = if emitter.is_scalar(to) {
        format!("{} = {};", emitter.variable(to), emitter.scalar(from))
    } else {
        let count = emitter.length_of(to);
        format!("memcpy({}, {}, {count} * sizeof(double));", emitter.pointer(to), emitter.pointer(from))
    };
    emitter.run.statement(statement);
}

/// Moves what a tick leaves for each carry to its `destination`, if it has one.
fn move_tick_results(
    emitter: &mut Emitter,
    carries: &[CarryValues],
    destination: fn(&CarryValues) -> Option<ValueId>,
) {
    // One carry may feed another, so every scalar is saved before any is assigned.
    let mut assignments = Vec::new();
    let mut exchanges = Vec::new();
    for carry in carries {
        let Some(to) = destination(carry) else { continue };
        let from = carry.next;
        if emitter.plan.slot_of(to).is_some() && emitter.plan.slot_of(from).is_some() {
            exchanges.push(format!("lk_exchange(&{}, &{});", emitter.pointer(to), emitter.pointer(from)));
        } else {
            let saved = emitter.frame.field("double", &format!("next{}", to.0));
            emitter.run.statement(format!("{saved} = {};", emitter.scalar(from)));
            assignments.push(format!("{} = {saved};", emitter.scalar(to)));
        }
    }
    for statement in assignments.into_iter().chain(exchanges) {
        emitter.run.statement(statement);
    }
}
