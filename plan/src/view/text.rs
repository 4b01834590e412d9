//! The plan as text for people.

use std::fmt::Write;

use lanekeeper_base::bytes;
use lanekeeper_base::spelling::counted;

use super::PlanView;
use crate::planner::{SlotId, TaskId, Work};
use crate::program::{Length, LoopId, Operation, ValueId};

/// What is still to be written. Loops nest too deeply to list them by recursion.
enum Pending {
    Line(String),
    Task(TaskId),
}

impl PlanView<'_> {
    /// As in "3 fused loops, 2 groups, 1 slot".
    pub fn size_in_words(&self) -> String {
        let passes = self.plan.tasks.iter().filter(|task| matches!(task.work, Work::Pass(_))).count();
        let groups: usize = self.plan.blocks.iter().map(|block| block.groups.len()).sum();
        format!(
            "{}, {}, {}",
            counted(passes, "fused loop"),
            counted(groups, "group"),
            counted(self.plan.slots.len(), "slot")
        )
    }

    pub fn text(&self) -> String {
        const DEEPEST_INDENT: usize = 32;
        let (plan, program) = (self.plan, &self.plan.program);
        let mut text = format!("// The plan for `{}`: {}.\n", self.entry.name(), self.size_in_words());
        if !plan.slots.is_empty() {
            let unknown = plan.slots.iter().any(|slot| slot.length.known().is_none());
            let rest =
                if unknown { ", and those whose length is unknown until the inputs are open" } else { "" };
            let _ = writeln!(text, "// Stored columns hold at most {}{rest}.", bytes::show(plan.peak_bytes));
        }
        text += "\n";
        for value in program.ids().filter(|&value| {
            matches!(
                program[value].operation,
                Operation::Input(_) | Operation::Column(_) | Operation::Size(_)
            )
        }) {
            let _ = writeln!(text, "given {}", commented(self.code(value), self.lines(&[value]), 6));
        }
        for (id, slot) in plan.slots.iter().enumerate() {
            let values: Vec<_> = slot.values.iter().map(|&value| self.name(value)).collect();
            let _ = writeln!(
                text,
                "slot {id}: {} elements, for {}",
                self.length(slot.length),
                values.join(", then ")
            );
        }
        if !text.ends_with("\n\n") {
            text += "\n";
        }

        let mut pending = Vec::new();
        self.push_block(None, 0, &mut pending);
        while let Some((depth, next)) = pending.pop() {
            let margin = "    ".repeat(depth.min(DEEPEST_INDENT));
            match next {
                Pending::Line(line) => _ = writeln!(text, "{margin}{line}"),
                Pending::Task(task) => {
                    self.task_lines(task, margin.len())
                        .iter()
                        .for_each(|line| _ = writeln!(text, "{margin}{line}"));
                    if let Work::Loop(id) = plan[task].work {
                        pending.extend(
                            self.loop_ending(id).into_iter().rev().map(|line| (depth, Pending::Line(line))),
                        );
                        self.push_block(Some(id), depth + 1, &mut pending);
                    }
                }
            }
        }
        text += "\n";
        for output in &program.outputs {
            let _ = writeln!(text, "return {} {}: {}", output.class, output.name, self.name(output.value));
        }
        text
    }

    fn push_block(&self, scope: Option<LoopId>, depth: usize, pending: &mut Vec<(usize, Pending)>) {
        for (number, group) in self.plan.block(scope).groups.iter().enumerate().rev() {
            pending.extend(group.iter().rev().map(|&task| (depth + 1, Pending::Task(task))));
            pending.push((depth, Pending::Line(format!("group {number}:"))));
        }
    }

    fn task_lines(&self, id: TaskId, margin: usize) -> Vec<String> {
        let (plan, program) = (self.plan, &self.plan.program);
        let step = |indent: &str, value: ValueId| {
            let kernel = program[value].operation.kernel().map(|kernel| kernel.name().to_owned());
            let slot = plan.slot_of(value).map(|SlotId(slot)| {
                let old = plan[id].overwrites().iter().take(64).find(|overwrite| overwrite.new == value);
                format!(
                    "slot {slot}{}",
                    old.map_or_else(String::new, |overwrite| format!(", over {}", self.name(overwrite.old)))
                )
            });
            let notes: Vec<_> = std::iter::once(self.lines(&[value])).chain(kernel).chain(slot).collect();
            commented(format!("{indent}{}", self.code(value)), notes.join(", "), margin)
        };
        match &plan[id].work {
            Work::Scalars(values) => values.iter().map(|&value| step("", value)).collect(),
            Work::Pass(pass) => {
                let manner = match (pass.is_serial, pass.rows) {
                    (true, _) => ", serial",
                    (_, Length::SCALAR) => "",
                    _ => ", parallel",
                };
                let head = format!("loop {}: for i in 0..{}{manner}", id.0, self.length(pass.rows));
                let head = [
                    commented(head, self.lines(&pass.steps), margin),
                    format!("    // obligation: {}", self.obligation(pass)),
                ];
                head.into_iter().chain(pass.steps.iter().map(|&value| step("    ", value))).collect()
            }
            Work::Loop(id) => {
                let of_loop = &program[*id];
                let seeds = plan.carry_values(*id).iter().filter_map(|carry| {
                    Some(format!("{} = {}", self.name(carry.current?), self.name(carry.seed)))
                });
                let unless =
                    of_loop.stopped.map_or_else(String::new, |test| format!(", unless {}", self.name(test)));
                let head =
                    format!("{}: for each tick in {:?}{unless}", self.name(of_loop.value), of_loop.ticks);
                let fault = of_loop.fault.as_ref().map(|fault| format!("    fail: {}", fault.cause.message));
                seeds.chain([commented(head, self.lines(&[of_loop.value]), margin)]).chain(fault).collect()
            }
        }
    }

    fn loop_ending(&self, id: LoopId) -> Vec<String> {
        let (of_loop, carries) = (&self.plan.program[id], self.plan.carry_values(id));
        let stop = of_loop.until.map(|test| format!("    stop if {}", self.name(test)));
        let moves = carries.iter().filter(|_| of_loop.ticks.len() > 1);
        let moves = moves.filter_map(|carry| {
            Some(format!("    next {} = {}", self.name(carry.current?), self.name(carry.next)))
        });
        let lasts = carries.iter().filter_map(|carry| {
            Some(format!("{} = the last {}", self.name(carry.last?), self.name(carry.next)))
        });
        stop.into_iter().chain(moves).chain(lasts).collect()
    }
}

/// Lines up the comment for code that will stand `margin` columns in.
fn commented(code: String, comment: String, margin: usize) -> String {
    const COMMENT_COLUMN: usize = 60;
    format!("{code:width$}  // {comment}", width = COMMENT_COLUMN.saturating_sub(margin))
}
