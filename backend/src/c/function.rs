//! The emitted function from start to end: its checks, its memory, its tasks and its results.

use std::collections::BTreeSet;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_plan::program::{Operation, Program, Source};
use lanekeeper_plan::view::PlanView;

use super::emitter::Emitter;
use super::expressions::length;
use super::frame::entry_point;
use super::interface::Interface;
use super::text::Text;
use super::{sizes, tasks};

/// Returns the definitions of the public function and of all that it needs, except the runtime.
pub(super) fn definitions(view: &PlanView, interface: &Interface) -> String {
    let mut emitter = Emitter::new(view, interface);
    sizes::write_sizes(&mut emitter);
    write_room_checks(&mut emitter);
    for (id, slot) in view.plan.slots.iter().enumerate() {
        emitter.allocate("double", &format!("slot{id}"), &length(slot.length));
    }
    write_checksum_checks(&mut emitter);
    tasks::write_block(&mut emitter, None);
    write_results(&mut emitter);
    allocate_work_areas(&mut emitter);
    emitter.allocate_scratch();
    [
        column_literals(emitter.program),
        emitter.frame.definition(),
        emitter.prepare.finish(),
        emitter.tile_functions,
        emitter.run.finish(),
        entry_point(interface),
    ]
    .concat()
}

fn column_literals(program: &Program) -> String {
    let mut used = BTreeSet::new();
    for value in &program.values {
        if let Operation::Column(index) = value.operation {
            used.insert(index);
        }
    }
    let mut text = Text::default();
    for index in used {
        text.array(&format!("lk_literal{index}"), &program.columns[index as usize]);
        text.line("");
    }
    text.text
}

/// Every output's length is reported before a lack of room is, so that one call can ask for them all.
fn write_room_checks(emitter: &mut Emitter) {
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

fn write_checksum_checks(emitter: &mut Emitter) {
    for (index, blessed) in emitter.program.blessed.iter().enumerate() {
        let (data, count) = match blessed.source {
            Source::Input(input) if emitter.interface.input(input).is_matrix => {
                let name = &emitter.interface.input(input).name;
                let words = format!("s->len_{name} * s->width_{name} + 1");
                let copy = format!("(double *){}", emitter.reserve_scratch(&words, "sizeof(double)"));
                let count = format!("lk_with_width({copy}, s->in_{name}, s->len_{name}, s->width_{name})");
                (copy, count)
            }
            Source::Input(input) => {
                let name = &emitter.interface.input(input).name;
                (format!("s->in_{name}"), format!("s->len_{name}"))
            }
            Source::Counted(count) => {
                let count = length(count);
                let data = emitter.allocate("double", &format!("blessed{index}"), &count);
                emitter.run.statement(format!("lk_cancelling({data}, {count}, LANE_WORLD);"));
                (data, count)
            }
        };
        let differs = match blessed.checksum {
            Checksum::Fnv(hash) => format!("lk_fnv({data}, {count}) != UINT32_C({hash:#010x})"),
            Checksum::Blake3(hash) => {
                let (words, _) = hash.as_chunks();
                let words: Vec<_> =
                    words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
                format!("!lk_blake3_is({data}, {count}, (const uint32_t[]){{{}}})", words.join(", "))
            }
            // The function receives no labels, so it cannot check this form. Its header says so.
            Checksum::Blake3WithLabels(_) => continue,
        };
        emitter.run.fail_if(&differs, "LANE_BAD_CHECKSUM");
    }
}

fn write_results(emitter: &mut Emitter) {
    for result in &emitter.interface.results {
        let elements = emitter.pointer(result.output.value);
        let count = emitter.length_of(result.output.value);
        emitter.run.statement(format!("lk_deliver(s->out_{}, {elements}, {count});", result.name));
    }
}

/// This comes last, since the size of a work area is known only once every loop is written.
fn allocate_work_areas(emitter: &mut Emitter) {
    if emitter.tile_functions.is_empty() {
        return;
    }
    let threads = if emitter.uses_threads { "lk_thread_limit()" } else { "1" };
    // `malloc` may give no pointer for an empty block.
    let elements = emitter.work_elements.max(1);
    emitter.prepare.statement(format!("s->call.work_elements = {elements};"));
    emitter.allocate_into("s->call.work", threads, &format!("{elements} * sizeof(double)"));
}
