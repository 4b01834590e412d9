//! The plan of a root as a query, and where one value ends up in it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_plan::planner::{Options, Plan, SlotId, Storage, Task, TaskId, Work};
use lanekeeper_plan::program::{Program, ValueId};
use lanekeeper_syntax::TextSize;

use crate::body::source_map;
use crate::db::{Database, File, cancellation};
use crate::names::items::{Function, function_at};
use crate::root::positions::Positioned;
use crate::root::{graph, is_expandable};

const MAX_CONFLICTS: usize = 4;

#[salsa::tracked(returns(clone), no_eq, lru = 8)]
fn plan<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Option<Arc<Plan>> {
    let _span = tracing::debug_span!("plan", root = &*root.key(db).name).entered();
    let checked = graph(db, root).checked.clone();
    let cancellation = cancellation(db);
    let poll = Poll::new(&cancellation);
    if checked.graph.is_partial || !checked.failures.is_empty() {
        return None;
    }
    let program = Program::new(&checked, &checked.graph.outputs(), None, poll).ok()?;
    Plan::new(&program, Options::default(), poll).ok().map(Arc::new)
}

/// A function's plan from the text alone. There is none if it is broken or rejected, or its lengths cannot agree.
pub fn plan_of<'db>(db: &'db Database, root: Function<'db>) -> Option<Arc<Plan>> {
    if is_expandable(db, root) { plan(db, root) } else { None }
}

/// Where one value is computed and kept in a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The fused loops that compute it, each with its group. A cheap value may be repeated in several.
    pub loops: Vec<(TaskId, u32)>,
    /// The group that computes it, where no fused loop does.
    pub group: Option<u32>,
    pub storage: Storage,
    /// Whether it is computed again in each tick of a loop.
    pub each_tick: bool,
    /// What it conflicts with and why, each as the end of a sentence.
    pub conflicts: Vec<String>,
}

/// Where the value named at `offset` is in its function's plan, if there is a plan and it has the value.
pub fn placement_at(db: &Database, file: File, offset: TextSize) -> Option<Placement> {
    let function = function_at(db, file, offset)?;
    let map = source_map(db, function);
    let (local, _) = map.local_at(offset - function.range(db).start())?;
    let slots = map.locals[local].slots;
    let plan = plan_of(db, function)?;
    let entry = Positioned::new(db, graph(db, function)).entry;
    let &[node] = entry.checked.graph.slots(0, slots) else { return None };
    let node = entry.checked.graph.under_demands(node);
    let program = &plan.program;
    // A loop that is split has a value for tick 0 too; the later one tells more.
    let value = program.ids().rev().find(|&value| program[value].node == node)?;

    let tasks = || (0..).map(TaskId).zip(&plan.tasks);
    let in_loop = |work: &Work| matches!(work, Work::Pass(pass) if pass.steps.binary_search(&value).is_ok());
    let loops: Vec<_> =
        tasks().filter(|(_, task)| in_loop(&task.work)).map(|(id, task)| (id, task.group)).collect();
    let writer = tasks().find(|(_, task)| loops.is_empty() && task.writes.binary_search(&value).is_ok());
    let describe = |value: ValueId| {
        let site = entry.checked[program[value].node].site;
        // The file's name is left out, since a hover would have to escape it.
        let line = format!("line {}", entry.location(site).start().line);
        format!("`{}` in {} ({line})", shorten(entry.location(site).text()), entry.holder(site))
    };
    let mut conflicts = Vec::new();
    if let Some(slot) = plan.slot_of(value) {
        conflicts.extend(overwrite_conflicts(&plan, value, slot, &describe));
        conflicts.extend(lifetime_conflicts(&plan, value, slot, &describe));
    }
    Some(Placement {
        loops,
        group: writer.map(|(_, task)| task.group),
        storage: plan.storage(value),
        each_tick: program[value].scope.is_some(),
        conflicts,
    })
}

/// The tasks of the block that a slot belongs to, in the order of their groups.
fn tasks_around(plan: &Plan, slot: SlotId) -> impl Iterator<Item = &Task> {
    plan.block(plan[slot].scope).groups.iter().flatten().map(|&task| &plan[task])
}

/// Words the readers that must run before `value` overwrites one of its inputs.
fn overwrite_conflicts(
    plan: &Plan,
    value: ValueId,
    slot: SlotId,
    describe: &dyn Fn(ValueId) -> String,
) -> Vec<String> {
    let mut conflicts = Vec::new();
    for task in tasks_around(plan, slot) {
        for overwrite in task.overwrites().iter().filter(|overwrite| overwrite.new == value) {
            let readers = tasks_around(plan, slot).filter(|other| {
                other.group < task.group && other.reads.binary_search(&overwrite.old).is_ok()
            });
            for &reader in readers.filter_map(|reader| reader.writes.first()).take(MAX_CONFLICTS) {
                let reader = describe(reader);
                let old = describe(overwrite.old);
                conflicts.push(format!("{reader}, which must read {old} before this overwrites it"));
            }
        }
    }
    conflicts
}

/// Words the values in other slots that are alive at the same time as `value`.
fn lifetime_conflicts(
    plan: &Plan,
    value: ValueId,
    slot: SlotId,
    describe: &dyn Fn(ValueId) -> String,
) -> Vec<String> {
    let block = plan.block(plan[slot].scope);
    // A carry has no writer, and is there from the start. A result has no reader, and lasts to the end.
    let mut written_in = vec![0; plan.program.values.len()];
    let mut last_read_in = vec![block.groups.len() as u32; plan.program.values.len()];
    for task in tasks_around(plan, slot) {
        for written in &task.writes {
            written_in[written.index()] = task.group;
        }
        for read in &task.reads {
            last_read_in[read.index()] = task.group;
        }
    }
    let lifetime = |value: ValueId, slot: SlotId| -> RangeInclusive<u32> {
        let is_last_in_slot = plan[slot].values.last() == Some(&value);
        let end = if is_last_in_slot { *plan[slot].groups.end() } else { last_read_in[value.index()] };
        written_in[value.index()]..=end
    };

    let own = lifetime(value, slot);
    let mut conflicts = Vec::new();
    for &other_slot in block.slots.iter().filter(|&&other| other != slot) {
        for &other in &plan[other_slot].values {
            let theirs = lifetime(other, other_slot);
            if own.start().max(theirs.start()) <= own.end().min(theirs.end()) {
                conflicts.push(format!(
                    "{} in slot {}, which is alive at the same time",
                    describe(other),
                    other_slot.0
                ));
                if conflicts.len() == MAX_CONFLICTS {
                    return conflicts;
                }
            }
        }
    }
    conflicts
}
