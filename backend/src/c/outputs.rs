//! How results reach the caller: the room that they need, the memory that they are computed in, and their delivery.

use lanekeeper_plan::planner::{Plan, SlotId};
use lanekeeper_plan::program::{Operation, Value};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::expressions::length;
use super::rows::MAX_TILE_ROWS;
use super::sweep::{self, RowSweep, SweepSteps};

/// Every output's length is reported before a lack of room is, so that one call can ask for them all.
pub(super) fn write_room_checks(emitter: &mut Emitter) {
    let columns: Vec<_> = emitter.interface.results.iter().filter(|result| !result.is_scalar).collect();
    if columns.is_empty() {
        return;
    }
    let lacks_room = emitter.frame.field("int", "lacks_room");
    for column in &columns {
        let name = &column.name;
        let length = emitter.length_of(column.output.value);
        let is_too_small = format!("s->out_{name} == NULL || *s->room_{name} < {length}");
        emitter.prepare.statement(format!("{lacks_room} |= {is_too_small};"));
    }
    for column in &columns {
        let elements = emitter.length_of(column.output.value);
        emitter.prepare.statement(format!("*s->room_{} = {elements};", column.name));
        if column.is_matrix {
            let width = length(column.output.width);
            emitter.prepare.statement(format!("*s->outwidth_{} = {width};", column.name));
        }
    }
    emitter.prepare.fail_if(&lacks_room, "LANE_OUTPUT_TOO_SMALL");
}

/// Gives each slot its memory. Fresh memory costs more than most loops, so a slot that ends up with a result is the
/// caller's output itself, where the caller cannot tell.
pub(super) fn allocate_slots(emitter: &mut Emitter) {
    let result_slots = result_slots(emitter.plan);
    let span_count = if result_slots.is_empty() { 0 } else { write_spans(emitter) };
    for (id, slot) in (0..).zip(&emitter.plan.slots) {
        let pointer = emitter.frame.field("double *", &format!("slot{id}"));
        let mut fails = emitter.frame.failing_allocation(&pointer, &length(slot.length), "sizeof(double)");
        if let Some(&index) = result_slots.get(&SlotId(id)) {
            let is_apart = format!("lk_span_is_apart(s->spans, {span_count}, {index})");
            let name = &emitter.interface.results[index].name;
            emitter.prepare.statement(format!("if ({is_apart}) {pointer} = s->out_{name};"));
            fails = format!("{pointer} == NULL && {fails}");
        }
        emitter.prepare.fail_if(&fails, "LANE_OUT_OF_MEMORY");
    }
}

/// Returns the slots that may be an output's memory, each with that output's index.
fn result_slots(plan: &Plan) -> FxHashMap<SlotId, usize> {
    let program = &plan.program;
    // A call that fails must leave its outputs as they were.
    if program.values.iter().any(Value::can_fail)
        || program.loops.iter().any(|of_loop| of_loop.fault.is_some())
    {
        return FxHashMap::default();
    }
    // A loop hands over its last carry by exchanging two slots' memory.
    let is_exchanged = |slot: SlotId| {
        plan[slot].values.iter().any(|&value| matches!(program[value].operation, Operation::Last(..)))
    };
    let slots = program
        .outputs
        .iter()
        .enumerate()
        .filter_map(|(index, output)| Some((plan.slot_of(output.value)?, index)));
    slots.filter(|&(slot, _)| !is_exchanged(slot)).collect()
}

/// Lists the memory of each output and then of each input, since a caller may pass the same twice. Returns their number.
fn write_spans(emitter: &mut Emitter) -> usize {
    let mut spans = Vec::new();
    for (result, output) in emitter.interface.results.iter().zip(&emitter.program.outputs) {
        spans.push(format!("s->out_{}, {}", result.name, emitter.length_of(output.value)));
    }
    for input in emitter.interface.inputs.iter().filter(|input| !input.is_scalar) {
        let name = &input.name;
        let width = if input.is_matrix { format!(" * s->width_{name}") } else { String::new() };
        spans.push(format!("s->in_{name}, s->len_{name}{width}"));
    }
    let array = emitter.allocate("lk_span", "spans", &spans.len().to_string());
    for (index, span) in spans.iter().enumerate() {
        emitter.prepare.statement(format!("{array}[{index}] = (lk_span){{{span}}};"));
    }
    spans.len()
}

pub(super) fn write_deliveries(emitter: &mut Emitter) {
    for (result, output) in emitter.interface.results.iter().zip(&emitter.program.outputs) {
        let name = &result.name;
        let elements = emitter.pointer(output.value);
        let rows = emitter.program[output.value].length;
        if emitter.plan.slot_of(output.value).is_some() && sweep::may_share(rows) {
            let mut deliver = emitter.tile_function(&format!("output_{name}"));
            deliver.statement(format!("lk_deliver(&s->out_{name}[first], &{elements}[first], count);"));
            RowSweep::by_tiles(rows, MAX_TILE_ROWS).write(emitter, SweepSteps::new(deliver));
        } else {
            emitter.run.statement(format!("lk_deliver(s->out_{name}, {elements}, {});", length(rows)));
        }
    }
}
