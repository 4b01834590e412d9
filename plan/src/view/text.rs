//! The plan as text for people.

use std::fmt::{self, Display, Formatter};

use lanekeeper_base::bytes;

use super::PlanView;
use crate::planner::{Overwrite, Pass, SlotId, TaskId, Work};
use crate::program::{Length, LoopId, Operation, ValueId};

/// Deeper levels are not indented further, so the text grows by a bounded factor however the loops nest.
const MAX_INDENT: usize = 32;
/// A step is looked for among only this many updates in place, which keeps a huge pass linear.
const MAX_NOTED_OVERWRITES: usize = 64;
const COMMENT_COLUMN: usize = 60;

pub(super) struct PlanText<'a>(pub(super) &'a PlanView<'a>);

impl Display for PlanText<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let view = self.0;
        write_heading(view, out)?;
        writeln!(out)?;
        let declarations = declarations(view);
        if !declarations.is_empty() {
            writeln!(out, "{}\n", declarations.join("\n"))?;
        }
        write_blocks(view, out)?;
        writeln!(out)?;
        for output in &view.plan.program.outputs {
            writeln!(out, "return {} {}: {}", output.class, output.name, view.name(output.value))?;
        }
        Ok(())
    }
}

fn write_heading(view: &PlanView, out: &mut Formatter<'_>) -> fmt::Result {
    let plan = view.plan;
    writeln!(out, "// The plan for `{}`: {}.", view.entry.name(), view.size_in_words())?;
    if plan.slots.is_empty() {
        return Ok(());
    }
    write!(out, "// Stored columns hold at most {}", bytes::show(plan.peak_bytes))?;
    if plan.slots.iter().any(|slot| slot.length.known().is_none()) {
        write!(out, ", and those whose length is unknown until the inputs are open")?;
    }
    writeln!(out, ".")
}

/// A line for each value that is given, and for each slot.
fn declarations(view: &PlanView) -> Vec<String> {
    let program = &view.plan.program;
    let mut lines = Vec::new();
    for value in program.ids() {
        let operation = program[value].operation;
        if operation.is_given() || matches!(operation, Operation::Size(_)) {
            lines.push(commented(&format!("given {}", view.code(value)), &view.lines(&[value]), 0));
        }
    }
    for (id, slot) in view.plan.slots.iter().enumerate() {
        let names: Vec<_> = slot.values.iter().map(|&value| view.name(value)).collect();
        lines.push(format!(
            "slot {id}: {} elements, for {}",
            view.length(slot.length),
            names.join(", then ")
        ));
    }
    lines
}

/// What is still to be written. Loops nest too deeply to list them by recursion.
enum Pending {
    GroupHeading(usize),
    Task(TaskId),
    LoopEnding(LoopId),
}

fn write_blocks(view: &PlanView, out: &mut Formatter<'_>) -> fmt::Result {
    let mut pending = Vec::new();
    push_block(view, None, 0, &mut pending);
    while let Some((depth, next)) = pending.pop() {
        let margin = "    ".repeat(depth.min(MAX_INDENT));
        let lines = match next {
            Pending::GroupHeading(number) => vec![format!("group {number}:")],
            Pending::LoopEnding(id) => loop_ending(view, id),
            Pending::Task(task) => match &view.plan[task].work {
                Work::Scalars(values) => scalar_lines(view, values, margin.len()),
                Work::Pass(pass) => pass_lines(view, task, pass, margin.len()),
                &Work::Loop(id) => {
                    pending.push((depth, Pending::LoopEnding(id)));
                    push_block(view, Some(id), depth + 1, &mut pending);
                    loop_heading(view, id, margin.len())
                }
                &Work::Array(value) => {
                    vec![commented(&view.code(value), &notes(view, &[], value), margin.len())]
                }
            },
        };
        for line in lines {
            writeln!(out, "{margin}{line}")?;
        }
    }
    Ok(())
}

/// Pushes the parts of a block, each with its depth, so that they are popped in order.
fn push_block(view: &PlanView, scope: Option<LoopId>, depth: usize, pending: &mut Vec<(usize, Pending)>) {
    for (number, group) in view.plan.block(scope).groups.iter().enumerate().rev() {
        for &task in group.iter().rev() {
            pending.push((depth + 1, Pending::Task(task)));
        }
        pending.push((depth, Pending::GroupHeading(number)));
    }
}

fn scalar_lines(view: &PlanView, values: &[ValueId], margin: usize) -> Vec<String> {
    values.iter().map(|&value| commented(&view.code(value), &view.lines(&[value]), margin)).collect()
}

fn pass_lines(view: &PlanView, task: TaskId, pass: &Pass, margin: usize) -> Vec<String> {
    let manner = if pass.is_serial {
        ", serial"
    } else if pass.rows == Length::SCALAR {
        ""
    } else {
        ", parallel"
    };
    let heading = format!("loop {}: for i in 0..{}{manner}", task.0, view.length(pass.rows));
    let mut lines = vec![
        commented(&heading, &view.lines(&pass.steps), margin),
        format!("    // obligation: {}", view.obligation(pass)),
    ];
    for &step in &pass.steps {
        lines.push(commented(
            &format!("    {}", view.code(step)),
            &notes(view, &pass.overwrites, step),
            margin,
        ));
    }
    lines
}

/// As in "line 4, scan_free, slot 1, over a".
fn notes(view: &PlanView, overwrites: &[Overwrite], step: ValueId) -> String {
    let mut notes = vec![view.lines(&[step])];
    if let Some(kernel) = view.plan.program[step].operation.kernel() {
        notes.push(kernel.name().to_owned());
    }
    if let Some(SlotId(slot)) = view.plan.slot_of(step) {
        notes.push(format!("slot {slot}"));
        let mut overwrites = overwrites.iter().take(MAX_NOTED_OVERWRITES);
        if let Some(overwrite) = overwrites.find(|overwrite| overwrite.new == step) {
            notes.push(format!("over {}", view.name(overwrite.old)));
        }
    }
    notes.join(", ")
}

fn loop_heading(view: &PlanView, id: LoopId, margin: usize) -> Vec<String> {
    let tick_loop = &view.plan.program[id];
    let mut lines = Vec::new();
    for carry in view.plan.carry_values(id) {
        if let Some(current) = carry.current {
            lines.push(format!("{} = {}", view.name(current), view.name(carry.seed)));
        }
    }
    let end = tick_loop.unknown_end.map_or(Length::Known(tick_loop.ticks.end.into()), Length::Unknown);
    let mut heading = format!(
        "{}: for each tick in {}..{}",
        view.name(tick_loop.value),
        tick_loop.ticks.start,
        view.length(end)
    );
    if let Some(test) = tick_loop.stopped {
        heading += &format!(", unless {}", view.name(test));
    }
    lines.push(commented(&heading, &view.lines(&[tick_loop.value]), margin));
    if let Some(fault) = &tick_loop.fault {
        lines.push(format!("    fail: {}", fault.cause));
    }
    lines
}

fn loop_ending(view: &PlanView, id: LoopId) -> Vec<String> {
    let tick_loop = &view.plan.program[id];
    let carries = view.plan.carry_values(id);
    let mut lines = Vec::new();
    if let Some(test) = tick_loop.until {
        lines.push(format!("    stop if {}", view.name(test)));
    }
    for carry in carries {
        if let Some(current) = carry.current
            && tick_loop.ticks.len() > 1
        {
            lines.push(format!("    next {} = {}", view.name(current), view.name(carry.next)));
        }
    }
    for carry in carries {
        if let Some(history) = carry.history {
            lines.push(format!("{} = each {}", view.name(history), view.name(carry.next)));
        }
        if let Some(last) = carry.last {
            lines.push(format!("{} = the last {}", view.name(last), view.name(carry.next)));
        }
    }
    lines
}

/// Lines up the comment for code that will stand `margin` columns in.
fn commented(code: &str, comment: &str, margin: usize) -> String {
    format!("{code:width$}  // {comment}", width = COMMENT_COLUMN.saturating_sub(margin))
}
