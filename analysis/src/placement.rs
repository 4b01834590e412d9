//! The plan of a root as a query, and where one value ends up in it.

use std::sync::Arc;

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_plan::planner::{Options, Plan, SlotId, Storage, TaskId, Work};
use lanekeeper_plan::program::{Program, ValueId};
use lanekeeper_syntax::TextSize;

use crate::body::source_map;
use crate::db::{Database, File, cancellation};
use crate::items::{Function, function_at};
use crate::positions::Positioned;
use crate::root::{graph, is_expandable};

const MAX_CONFLICTS: usize = 4;

#[salsa::tracked(returns(clone), no_eq, lru = 8)]
fn plan<'db>(db: &'db dyn salsa::Database, root: Function<'db>) -> Option<Arc<Plan>> {
    let checked = graph(db, root).checked.clone();
    let cancellation = cancellation(db);
    let poll = Poll::new(&cancellation);
    if checked.graph.is_partial || !checked.failures.is_empty() {
        return None;
    }
    let program = Program::new(&checked, &checked.graph.outputs(), None, poll).ok()?;
    Plan::new(&program, Options::default(), poll).ok().map(Arc::new)
}

/// A function's plan from the text alone. `None` if it is broken or rejected, or its lengths cannot agree.
pub fn plan_of<'db>(db: &'db Database, root: Function<'db>) -> Option<Arc<Plan>> {
    is_expandable(db, root).then(|| plan(db, root))?
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The fused loops that compute it, each with its group. A cheap value may be repeated in several.
    pub loops: Vec<(TaskId, u32)>,
    /// The group that computes it, where no fused loop does.
    pub group: Option<u32>,
    pub storage: Storage,
    pub each_tick: bool,
    /// What it conflicts with and why, each as the end of a sentence.
    pub conflicts: Vec<String>,
}

/// Where the value named at `offset` is in its function's plan. `None` if there is no plan, or it is not in it.
pub fn placement_at(db: &Database, file: File, offset: TextSize) -> Option<Placement> {
    let function = function_at(db, file, offset)?;
    let map = source_map(db, function);
    let slots = map.locals[map.local_at(offset - function.range(db).start())?.0].slots;
    let (plan, entry) = (plan_of(db, function)?, Positioned::new(db, graph(db, function)).entry);
    let &[node] = entry.checked.graph.slots(0, slots) else { return None };
    let (node, program) = (entry.checked.graph.under_demands(node), &plan.program);
    // A loop that is split has a value for tick 0 too; the later one tells more.
    let value = program.ids().rev().find(|&value| program[value].node == node)?;

    let tasks = || (0..).map(TaskId).zip(&plan.tasks);
    let in_loop = |work: &Work| matches!(work, Work::Pass(pass) if pass.steps.binary_search(&value).is_ok());
    let loops: Vec<_> =
        tasks().filter(|(_, task)| in_loop(&task.work)).map(|(id, task)| (id, task.group)).collect();
    let writer = tasks().find(|(_, task)| loops.is_empty() && task.writes.binary_search(&value).is_ok());
    let describe = |value: ValueId| {
        let site = entry.checked[program[value].node].site;
        // Without the file's name, which a hover would have to escape.
        let line = format!("line {}", entry.location(site).start().line);
        format!("`{}` in {} ({line})", shorten(entry.location(site).text()), entry.holder(site))
    };
    let conflicts = conflicts(&plan, value, &describe);
    Some(Placement {
        loops,
        group: writer.map(|(_, task)| task.group),
        storage: plan.storage(value),
        each_tick: program[value].scope.is_some(),
        conflicts,
    })
}

fn conflicts(plan: &Plan, value: ValueId, describe: &dyn Fn(ValueId) -> String) -> Vec<String> {
    let Some(slot) = plan.slot_of(value) else { return Vec::new() };
    let scope = plan[slot].scope;
    let tasks = || plan.block(scope).groups.iter().flatten().map(|&task| &plan[task]);
    let mut conflicts = Vec::new();
    for task in tasks() {
        for overwrite in task.overwrites().iter().filter(|overwrite| overwrite.new == value) {
            let readers = tasks().filter(|other| {
                other.group < task.group && other.reads.binary_search(&overwrite.old).is_ok()
            });
            let reason = |reader| {
                format!(
                    "{}, which must read {} before this overwrites it",
                    describe(reader),
                    describe(overwrite.old)
                )
            };
            conflicts.extend(
                readers
                    .filter_map(|reader| reader.writes.first())
                    .take(MAX_CONFLICTS)
                    .map(|&reader| reason(reader)),
            );
        }
    }

    // From its write to its last read. A carry is there from the start, and what nothing reads is a result.
    let end = plan.block(scope).groups.len() as u32;
    let mut lifetimes = vec![(0, None); plan.program.values.len()];
    for task in tasks() {
        task.writes.iter().for_each(|written| lifetimes[written.index()].0 = task.group);
        task.reads.iter().for_each(|read| lifetimes[read.index()].1 = Some(task.group));
    }
    let lifetime = |value: ValueId, slot: SlotId| match plan[slot].values.last() == Some(&value) {
        true => (lifetimes[value.index()].0, *plan[slot].groups.end()),
        false => (lifetimes[value.index()].0, lifetimes[value.index()].1.unwrap_or(end)),
    };
    let own = lifetime(value, slot);
    let others = plan
        .block(scope)
        .slots
        .iter()
        .filter(|&&other| other != slot)
        .flat_map(|&other| plan[other].values.iter().map(move |&value| (value, other)));
    let overlapping = others.filter_map(|(other, slot)| {
        let (first, last) = lifetime(other, slot);
        (first.max(own.0) <= last.min(own.1))
            .then(|| format!("{} in slot {}, which is alive at the same time", describe(other), slot.0))
    });
    conflicts.extend(overlapping.take(MAX_CONFLICTS));
    conflicts
}
