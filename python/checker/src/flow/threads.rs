//! Tasks that run side by side, and so reach what they share in an arbitrary order.

use super::Flow;
use super::calls::Call;
use super::loops::{change_marks, has_marks};
use super::order::Members;
use super::stores::without_members;
use crate::catalogue;
use crate::values::{Mark, Marks, Turn, Value};

const TASKS: &str = "python:tasks";

/// Whether a mark is that of the order in which tasks run.
pub(super) fn is_of_tasks(mark: &Mark) -> bool {
    mark.source.callee == TASKS
}

pub(super) fn without_tasks(walks: &Marks) -> Marks {
    walks.filter_map(|walk| (!is_of_tasks(walk)).then(|| walk.clone()))
}

impl Flow<'_> {
    /// Calls a function as one of several tasks. What they append or add to gets their order.
    pub(super) fn call_as_task(&mut self, function: &Value, call: &Call) -> Value {
        if !self.reach.is_thorough {
            return self.call(function, call);
        }
        let order = self.arbitrary_order(catalogue::construct(TASKS), TASKS, call.site);
        let forget = |marks: &Marks| without_members(marks, &order);
        let mut result = Value::default();
        let tasks = Members { order: order.clone(), ..Members::default() };
        self.walk(tasks, call.site, true, &mut |flow, task| {
            let mut call = call.clone();
            let named = call.keywords.iter_mut().map(|(_, actual)| actual);
            let arguments = call.positional.iter_mut().chain(named).map(|actual| &mut actual.value);
            for argument in arguments.chain(&mut call.spread) {
                argument.marks.extend(&task.marks);
                argument.turn = Turn::Distinct;
            }
            let start = flow.heap.checkpoint();
            result = flow.call(function, &call);
            // Each task is taken to store to a place of its own, so it does not matter which came last.
            for cell in flow.heap.written(start) {
                if has_marks(flow.heap.get(cell)) {
                    flow.heap.update(cell, |value| change_marks(value, &forget));
                }
            }
            true
        });
        change_marks(&mut result, &forget);
        Value { turn: Turn::Shared, ..result }
    }
}
