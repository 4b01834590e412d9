//! The emitted function from start to end: its checks, its memory, its tasks and its results.

use std::collections::BTreeSet;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_plan::planner::Options;
use lanekeeper_plan::program::{Operation, Program, Source};
use lanekeeper_plan::view::PlanView;

use super::emitter::Emitter;
use super::equal_lengths::EqualLengths;
use super::expressions::length;
use super::frame::{CallFrame, entry_point};
use super::interface::Interface;
use super::routine::{Routine, RoutineKind};
use super::text::Text;
use super::{outputs, sizes, tasks};

/// Returns the definitions of the public function and of all that it needs, except the runtime.
pub(super) fn definitions(view: &PlanView, interface: &Interface, options: Options) -> String {
    let mut frame = CallFrame::new(interface);
    let equal_lengths = EqualLengths::new(view.plan, options);
    let mut functions = measure(Emitter::new(view, interface, &mut frame, ""), equal_lengths.as_ref());
    if let Some(EqualLengths { plan, .. }) = &equal_lengths {
        functions +=
            &prepare_and_run(Emitter::new(&PlanView::new(view.entry, plan), interface, &mut frame, ""));
        functions += "/* The same program again, for a call that broadcasts a column of one element. */\n\n";
        functions += &prepare_and_run(Emitter::new(view, interface, &mut frame, "broadcasting_"));
    } else {
        functions += &prepare_and_run(Emitter::new(view, interface, &mut frame, ""));
    }
    let entry_point = entry_point(interface, equal_lengths.is_some());
    [column_literals(&view.plan.program), frame.definition(), functions, entry_point].concat()
}

/// Returns the function that checks the lengths and the room, and chooses the plan.
fn measure(mut emitter: Emitter, equal_lengths: Option<&EqualLengths>) -> String {
    emitter.prepare = Routine::new("lk_measure".to_owned(), RoutineKind::Frame);
    sizes::write_sizes(&mut emitter);
    outputs::write_room_checks(&mut emitter);
    for &(left, right) in equal_lengths.iter().flat_map(|equal| &equal.pairs) {
        let broadcasts = emitter.frame.field("int", "broadcasts");
        emitter.prepare.statement(format!("{broadcasts} |= {} != {};", length(left), length(right)));
    }
    emitter.prepare.finish()
}

/// Returns the functions that allocate a plan's memory and run it.
fn prepare_and_run(mut emitter: Emitter) -> String {
    outputs::allocate_slots(&mut emitter);
    write_checksum_checks(&mut emitter);
    tasks::write_block(&mut emitter, None);
    outputs::write_deliveries(&mut emitter);
    allocate_work_areas(&mut emitter);
    emitter.allocate_scratch();
    [emitter.prepare.finish(), emitter.tile_functions, emitter.run.finish()].concat()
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

/// This comes last, since the size of a work area is known only once every loop is written.
fn allocate_work_areas(emitter: &mut Emitter) {
    if emitter.tile_functions.is_empty() {
        return;
    }
    let threads = if emitter.uses_threads { "lk_thread_limit()" } else { "1" };
    // A spare cache line lets the areas start at one, so that no SIMD register straddles two.
    let elements = emitter.work_elements;
    emitter.prepare.statement(format!("s->call.work_elements = {elements};"));
    emitter.allocate_into("s->call.work", threads, &format!("{elements} * sizeof(double) + 64"));
    emitter.prepare.statement("s->call.work += (0 - (uintptr_t)s->call.work) % 64 / sizeof(double);");
}
