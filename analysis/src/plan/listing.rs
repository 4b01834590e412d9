//! The plan and its tape as text for people, and the plan as JSON for tools.

use std::fmt::Write;

use lanekeeper_syntax::spelling::counted;
use serde_json::{Value as Json, json};

use super::rewrites::{Change, Edit, Outcome, Premise};
use super::{PlanView, SlotId, Storage, Task, TaskId, Work};
use crate::bytes;
use crate::graph::{NodeId, Op};
use crate::program::{Length, LoopId, Operation, ValueId};
use crate::scalar::show;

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
            let kernel = if let Operation::Reduce(kernel) = program[value].operation {
                Some(kernel.name().to_owned())
            } else {
                None
            };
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
                seeds.chain([commented(head, self.lines(&[of_loop.value]), margin)]).collect()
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

    pub fn json(&self) -> Json {
        let (plan, program) = (self.plan, &self.plan.program);
        let ids = |values: &[ValueId]| values.iter().map(|value| value.0).collect::<Vec<_>>();
        let value = |id: ValueId| {
            let (location, value) = (self.location(id), program[id]);
            let storage = match plan.storage(id) {
                Storage::Scalar => "scalar",
                Storage::Given => "given",
                Storage::Fused => "fused",
                Storage::Slot(_) => "slot",
            };
            json!({
                "id": id.0, "node": value.node.0, "name": self.name(id), "code": self.code(id), "operands": ids(&value.operands),
                "class": self.entry.checked.class(value.node), "length": value.length.known(),
                "kernel": if let Operation::Reduce(kernel) = value.operation { Some(kernel.name()) } else { None },
                "storage": storage, "slot": plan.slot_of(id).map(|slot| slot.0),
                "path": location.path.to_string_lossy(), "line": location.start().line, "column": location.start().column,
            })
        };
        let task = |(id, task): (usize, &Task)| {
            let mut json = match &task.work {
                Work::Scalars(values) => json!({"kind": "scalars", "steps": ids(values)}),
                Work::Pass(pass) => json!({
                    "kind": "loop", "steps": ids(&pass.steps), "rows": pass.rows.known(), "serial": pass.is_serial,
                    "obligation": self.obligation(pass),
                    "overwrites": pass.overwrites.iter().map(|pair| json!({"old": pair.old.0, "new": pair.new.0})).collect::<Json>(),
                }),
                Work::Loop(id) => json!({
                    "kind": "iterate", "iterate": id.0, "ticks": [program[*id].ticks.start, program[*id].ticks.end],
                    "until": program[*id].until.map(|test| test.0),
                }),
            };
            (json["id"], json["group"], json["inside"]) =
                (id.into(), task.group.into(), task.scope.map(|id| id.0).into());
            (json["reads"], json["writes"]) = (ids(&task.reads).into(), ids(&task.writes).into());
            json
        };
        let slots = plan.slots.iter().enumerate().map(|(id, slot)| {
            json!({"id": id, "length": slot.length.known(), "inside": slot.scope.map(|id| id.0), "groups": [slot.groups.start(), slot.groups.end()], "values": ids(&slot.values)})
        });
        let outputs = program
            .outputs
            .iter()
            .map(|output| json!({"name": output.name, "class": output.class, "value": output.value.0}));
        let mut json = json!({"version": 1, "entry": self.entry.name(), "peak_bytes": plan.peak_bytes});
        (json["values"], json["tasks"]) =
            (program.ids().map(value).collect(), plan.tasks.iter().enumerate().map(task).collect());
        (json["slots"], json["outputs"]) = (slots.collect(), outputs.collect());
        json
    }

    /// Every proposal, then the pruned tape: those that the final plan needs.
    pub fn tape_text(&self) -> String {
        let (records, needed) = (&self.plan.tape.records, self.plan.tape.needed(&self.plan.program));
        let mut text = String::new();
        for (title, is_pruned) in [("full", false), ("pruned", true)] {
            let listed: Vec<_> =
                records.iter().enumerate().filter(|&(index, _)| needed[index] || !is_pruned).collect();
            let _ = writeln!(
                text,
                "{}// The {title} tape: {}.",
                if is_pruned { "\n" } else { "" },
                counted(listed.len(), "proposal")
            );
            for (index, record) in listed {
                let outcome = match record.outcome {
                    Outcome::Applied => "applied".to_owned(),
                    Outcome::Stale(premise) => {
                        format!("stale, dropped; it assumed that {}", self.premise(premise))
                    }
                };
                let _ = writeln!(
                    text,
                    "proposal {index}, round {}, colour {}: {outcome}",
                    record.round, record.colour
                );
                record
                    .proposal
                    .edits
                    .iter()
                    .for_each(|edit| _ = writeln!(text, "    {}: {}", edit.rule.name(), self.edit(edit)));
                let premises: Vec<_> =
                    record.proposal.premises.iter().map(|&premise| self.premise(premise)).collect();
                let _ = writeln!(text, "    assumes: {}", premises.join(", "));
            }
        }
        text
    }

    /// As in "n7 (`partial`, line 5)".
    fn node(&self, node: NodeId) -> String {
        let location = self.entry.location_of(node);
        let word = match (self.entry.checked[node].op, &self.written_names[node.index()]) {
            (Op::Constant(_), _) | (_, None) => location.text(),
            (_, Some(name)) => name,
        };
        format!(
            "n{} (`{}`, line {})",
            node.0,
            lanekeeper_syntax::spelling::shorten(word),
            location.start().line
        )
    }

    fn edit(&self, edit: &Edit<NodeId>) -> String {
        let change = match edit.change {
            Change::Replace(with) => format!("becomes {}", self.node(with)),
            Change::Constant(bits) => format!("becomes {}", show(f64::from_bits(bits))),
            Change::Drop => "is dropped".to_owned(),
            Change::Move(Some(id)) => format!("moves out to iterate {}", id.0),
            Change::Move(None) => "moves out, and is computed once".to_owned(),
            Change::Fuse => "is never stored".to_owned(),
            Change::JoinTask(leader) => format!("is computed with {}", self.node(leader)),
        };
        format!("{} {change}", self.node(edit.value))
    }

    fn premise(&self, premise: Premise<NodeId>) -> String {
        match premise {
            Premise::Unchanged(node) => format!("n{} is unchanged", node.0),
            Premise::NoOtherReader(node) => format!("n{} has no other reader", node.0),
        }
    }
}

/// Lines up the comment for code that will stand `margin` columns in.
fn commented(code: String, comment: String, margin: usize) -> String {
    const COMMENT_COLUMN: usize = 60;
    format!("{code:width$}  // {comment}", width = COMMENT_COLUMN.saturating_sub(margin))
}
