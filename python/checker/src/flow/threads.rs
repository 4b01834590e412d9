//! Tasks that run side by side, and so reach what they share in an arbitrary order.

use rustc_hash::FxHashMap;

use super::Flow;
use super::calls::Call;
use super::loops::{change_marks, has_marks};
use super::order::Members;
use super::stores::without_members;
use crate::catalogue;
use crate::ir::{Name, Site};
use crate::values::{Cell, Kind, Mark, Marks, Turn, Value};

const TASKS: &str = "python:tasks";

/// Whether a mark is that of the order in which tasks run.
pub(super) fn is_of_tasks(mark: &Mark) -> bool {
    mark.source.callee == TASKS
}

pub(super) fn without_tasks(walks: &Marks) -> Marks {
    walks.filter_map(|walk| (!is_of_tasks(walk)).then(|| walk.clone()))
}

/// What tells an object that several tasks are given from one that is a single task's own.
#[derive(Default)]
pub(super) struct Sharing {
    /// The first cell that the innermost loop has made.
    loop_start: Option<Cell>,
    /// The members and elements that the open loops have picked, which are others in each iteration.
    picked: Vec<Value>,
    /// The first call that gave each object to a task.
    given: FxHashMap<Cell, Site>,
    has_tasks: bool,
}

/// What a loop restores when it ends.
pub(super) struct OuterLoop {
    start: Option<Cell>,
    picked: usize,
}

impl Sharing {
    pub(super) fn enter_loop(&mut self, first_cell: Cell) -> OuterLoop {
        OuterLoop { start: self.loop_start.replace(first_cell), picked: self.picked.len() }
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.has_tasks
    }

    pub(super) fn leave_loop(&mut self, outer: OuterLoop) {
        self.loop_start = outer.start;
        self.picked.truncate(outer.picked);
    }
}

/// Whether tasks get their arguments themselves, as threads do, or copies, as processes do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handover {
    Shared,
    Copied,
}

impl Flow<'_> {
    pub(super) fn note_picked(&mut self, member: &Value) {
        let is_object = !member.cells.is_empty() || member.parts.is_some();
        if self.reach.is_thorough && is_object && self.sharing.loop_start.is_some() {
            self.sharing.picked.push(member.clone());
        }
    }

    /// Whether other tasks are given this very object: by other iterations of a loop, or by an earlier call.
    fn is_given_to_others(&mut self, argument: &Value, site: Site) -> bool {
        let Sharing { loop_start, picked, given, .. } = &mut self.sharing;
        let is_shared = |cell: &Cell| {
            let is_older = loop_start.is_some_and(|start| self.heap.predates(*cell, start));
            (*given.entry(*cell).or_insert(site) != site || is_older)
                && !picked.iter().any(|member| self.heap.reaches(member, *cell))
        };
        argument.turn == Turn::Shared && argument.owner.is_none() && argument.cells.iter().any(is_shared)
    }

    /// Runs the `run` of an object of the project whose `start` is that of a thread, if it is one.
    pub(super) fn start_thread(&mut self, thread: &Value, site: Site) -> Option<Value> {
        let Kind::Instance { class, frame, .. } = self.heap.read(thread).kind else { return None };
        self.lineage(class, frame).unseen_base().filter(|base| *base == "threading.Thread")?;
        if self.special_method(thread, "start", site).is_some() {
            return None;
        }
        let run = self.class_attribute(class, frame, &Name::new_static("run"));
        self.call_as_task(&run, &Call::new(site, [thread.clone()]), Handover::Shared);
        Some(Value::none())
    }

    /// Calls a function as one of several tasks. What they append or add to gets their order.
    pub(super) fn call_as_task(&mut self, function: &Value, call: &Call, handover: Handover) -> Value {
        if !self.reach.is_thorough {
            return self.call(function, call);
        }
        self.sharing.has_tasks = true;
        let order = self.arbitrary_order(catalogue::construct(TASKS), TASKS, call.site);
        let forget = |marks: &Marks| without_members(marks, &order);
        let is_shared: Vec<_> = call
            .values()
            .map(|it| handover == Handover::Shared && self.is_given_to_others(it, call.site))
            .collect();
        let is_repeated = self.sharing.loop_start.is_some();
        let mut result = Value::default();
        let tasks = Members { order: order.clone(), ..Members::default() };
        self.walk(tasks, call.site, true, &mut |flow, task| {
            let mut call = call.clone();
            let named = call.keywords.iter_mut().map(|(_, actual)| actual);
            let arguments = call.positional.iter_mut().chain(named).map(|actual| &mut actual.value);
            for (argument, _) in
                arguments.chain(&mut call.spread).zip(&is_shared).filter(|(_, is_shared)| !**is_shared)
            {
                argument.marks.extend(&task.marks);
                argument.turn = Turn::Distinct;
            }
            let start = flow.heap.checkpoint();
            result = flow.call(function, &call);
            // Each task is taken to store to a place of its own, so it does not matter which came last.
            // A global is no such place.
            for cell in flow.heap.written(start) {
                if has_marks(flow.heap.get(cell))
                    && !(is_repeated && flow.globals.values().any(|global| *global == cell))
                {
                    flow.heap.update(cell, |value| change_marks(value, &forget));
                }
            }
            true
        });
        change_marks(&mut result, &forget);
        Value { turn: Turn::Shared, ..result }
    }
}
