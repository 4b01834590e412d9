//! `try`, whose outcome depends on all that decides whether its body raises.

use super::Flow;
use crate::ir::Stmt;
use crate::values::{Aspect, Cell, Marks};

impl<'db> Flow<'db> {
    /// Notes that whether the enclosing `try` is left by an exception depends on these marks.
    pub(super) fn may_raise(&mut self, marks: &Marks) {
        if self.muted == 0
            && let Some(raised_under) = &mut self.raised_under
        {
            raised_under.extend(&marks.only(&[Aspect::Bits, Aspect::Count, Aspect::Unseen]).shaping());
        }
    }

    /// Runs the body of a `try`. Gives whether its end can be reached, the marks of what decides whether it raises,
    /// and the cells whose writes that may prevent.
    fn guarded(&mut self, body: &'db [Stmt]) -> (bool, Marks, Vec<Cell>) {
        if !self.reach.is_thorough {
            return (self.block(body), Marks::default(), Vec::new());
        }
        let (entered_under, outer) = (self.lasting_control(), self.raised_under.replace(Marks::default()));
        let mut certain_until = self.heap.checkpoint();
        let is_live = body.chunks(1).all(|statement| {
            let is_live = self.block(statement);
            if self.raised_under.as_ref().is_some_and(Marks::is_empty) {
                certain_until = self.heap.checkpoint();
            }
            is_live
        });
        let raised_under = std::mem::replace(&mut self.raised_under, outer).unwrap_or_default();
        // No handler may match.
        self.may_raise(&raised_under);
        let own = raised_under.iter().filter(|mark| !entered_under.has_from(mark.aspect, mark.origin()));
        (is_live, own.cloned().collect(), self.heap.written(certain_until))
    }

    pub(super) fn attempt(
        &mut self,
        body: &'db [Stmt],
        handlers: &'db [Vec<Stmt>],
        otherwise: &'db [Stmt],
    ) -> bool {
        let start = self.heap.checkpoint();
        let mut paths = Vec::new();
        if handlers.is_empty() {
            return self.block(body);
        }
        let (is_live, raised_under, uncertain) = self.guarded(body);
        let mut interrupted = self.heap.history(start);
        for (_, value) in interrupted.iter_mut().filter(|(cell, _)| uncertain.binary_search(cell).is_ok()) {
            value.marks.extend(&raised_under);
        }
        let outer = self.now().control.clone();
        self.now_mut().control.extend(&raised_under);
        if is_live && self.block(otherwise) {
            paths.push(self.heap.changes(start));
        }
        for handler in handlers {
            self.heap.undo(start);
            self.heap.merge(vec![interrupted.clone()]);
            if self.block(handler) {
                paths.push(self.heap.changes(start));
            }
        }
        self.rejoin(start, outer, paths)
    }
}
