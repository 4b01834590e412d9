//! Loops, which are followed until another pass would tell nothing new.

use super::Flow;
use super::heap::{Changes, Checkpoint};
use super::order::Members;
use crate::ir::{Expr, Site, Stmt};
use crate::values::{Aspect, Cell, Kind, Marks, StepKind, Turn, Value};

/// After this many passes, what still changes counts as unseen.
const MAX_PASSES: usize = 16;

/// The ways out of one pass over a loop's body.
pub(super) struct LoopExits {
    start: Checkpoint,
    paths: Vec<Changes>,
    /// The marks of the tests under which a `break` or a `continue` may have run.
    pub(super) left_under: Marks,
}

/// A loop in progress whose members come in an arbitrary order, or one for each worker.
pub(super) struct Walk {
    /// The marks of the order and of the split.
    pub(super) marks: Marks,
    /// What was made before this time outlives an iteration.
    pub(super) time: u32,
    /// The containers that it adds to.
    pub(super) grown: Vec<Cell>,
    /// The variables and objects in which it counts.
    pub(super) counters: Vec<Cell>,
    first_cell: Cell,
}

pub(super) fn change_marks(value: &mut Value, change: &dyn Fn(&Marks) -> Marks) {
    value.marks = change(&value.marks);
    value.children_mut().for_each(|child| change_marks(child, change));
}

pub(super) fn has_marks(value: &Value) -> bool {
    !value.marks.is_empty() || value.children().any(has_marks)
}

impl<'db> Flow<'db> {
    /// Runs a `while`. Like the other loops, it gives the marks of the tests under which it may be left early.
    pub(super) fn repeat(&mut self, site: Site, pass: &mut dyn FnMut(&mut Self) -> bool) -> Marks {
        let outer = self.sharing.enter_loop(self.heap.end());
        let left_under = self.repeat_and_settle(site, false, pass);
        self.sharing.leave_loop(outer);
        left_under
    }

    fn repeat_and_settle(
        &mut self,
        site: Site,
        is_walk: bool,
        pass: &mut dyn FnMut(&mut Self) -> bool,
    ) -> Marks {
        let first_cell = self.heap.end();
        let mut left_under = Marks::default();
        for passes in 1.. {
            self.db.unwind_if_revision_cancelled();
            let start = self.heap.checkpoint();
            self.now_mut().loops.push(LoopExits { start, paths: Vec::new(), left_under: left_under.clone() });
            let is_live = pass(self);
            let mut exits = self.now_mut().loops.pop().expect("pushed above");
            if is_live {
                exits.paths.push(self.heap.changes(start));
            }
            self.heap.undo(start);
            let written = exits.paths.iter().flatten().map(|(cell, _)| *cell);
            let mut carried: Vec<_> = written.filter(|cell| self.heap.predates(*cell, first_cell)).collect();
            carried.sort_unstable();
            carried.dedup();
            let before: Vec<_> = carried.iter().map(|cell| self.heap.outline(*cell)).collect();
            exits.paths.push(Vec::new());
            self.heap.merge(exits.paths);
            if is_walk {
                self.end_iteration(start, site);
            }
            let is_settled = left_under.covers(&exits.left_under)
                && carried.iter().zip(&before).all(|(cell, before)| before.covers(&self.heap.outline(*cell)));
            left_under = exits.left_under;
            if is_settled {
                break;
            }
            if passes >= if self.reach.is_thorough { MAX_PASSES } else { 2 } || self.is_over_budget() {
                let marks = self.beyond_limits(site);
                carried
                    .into_iter()
                    .for_each(|cell| self.heap.update(cell, |value| value.marks.extend(&marks)));
                break;
            }
        }
        left_under
    }

    /// Ends the current pass, for a `break` or a `continue`.
    pub(super) fn leave_pass(&mut self) {
        let Some(start) = self.now().loops.last().map(|exits| exits.start) else { return };
        let (changes, control) = (self.heap.changes(start), self.control());
        let exits = self.now_mut().loops.last_mut().expect("seen above");
        exits.paths.push(changes);
        exits.left_under.extend(&control);
    }

    pub(super) fn for_loop(
        &mut self,
        statement: &'db Stmt,
        target: &'db Expr,
        iterable: &'db Expr,
        body: &'db [Stmt],
        is_once: bool,
    ) -> Marks {
        let site = self.site(iterable.node);
        let value = self.under(statement.contract, |flow| flow.evaluate(iterable));
        let outer = self.parallel;
        let is_parallel =
            matches!(self.heap.read(&value).kind, Kind::Prange(call) if self.start_parallel(call));
        let mut members = self.members(&value, site);
        if is_parallel {
            members.item.turn = Turn::Parallel;
        }
        let left_under = self.walk(members, site, is_once, &mut |flow, member| {
            flow.arrive(statement.node);
            flow.assign(target, member);
            flow.block(body)
        });
        self.parallel = outer;
        left_under
    }

    /// Runs `pass` for the members of something. If `is_once`, no pass can affect the next.
    pub(super) fn walk(
        &mut self,
        members: Members,
        site: Site,
        is_once: bool,
        pass: &mut dyn FnMut(&mut Self, Value) -> bool,
    ) -> Marks {
        let Members { mut item, order, others } = members;
        let outer = self.now().control.clone();
        let shares = order.only(&[Aspect::Split]).turned(&[Aspect::Split], Aspect::Piece);
        self.now_mut().control.extend(&others.without(&[Aspect::Member]).shaping().and(&shares));
        item.marks.extend(
            &others.and(&shares).and(&order.only(&[Aspect::Order]).turned(&[Aspect::Order], Aspect::Member)),
        );
        let is_walk = !order.is_empty();
        let start = self.heap.checkpoint();
        if is_walk {
            if item.turn == Turn::Shared {
                item.turn = Turn::Distinct;
            }
            self.heap.time += 1;
            let (time, first_cell) = (self.heap.time, self.heap.end());
            self.walks.push(Walk { marks: order, time, grown: Vec::new(), counters: Vec::new(), first_cell });
        }
        let outer_loop = self.sharing.enter_loop(self.heap.end());
        self.note_picked(&item);
        let mut left_under = Marks::default();
        if is_once {
            pass(self, item);
            if is_walk {
                self.end_iteration(start, site);
            }
        } else {
            left_under = self.repeat_and_settle(site, is_walk, &mut |flow| pass(flow, item.clone()));
        }
        if is_walk {
            self.end_walk(start);
        }
        self.sharing.leave_loop(outer_loop);
        self.now_mut().control = outer;
        left_under
    }

    /// What an iteration leaves behind of its member depends on which member came last.
    fn end_iteration(&mut self, start: Checkpoint, site: Site) {
        let walk = self.walks.last().expect("a walk is open");
        let (order, first_cell) = (walk.marks.clone(), walk.first_cell);
        let is_own = |mark: &crate::values::Mark| {
            mark.aspect == Aspect::Member && order.has_from(Aspect::Order, mark.origin())
        };
        let (old, young): (Vec<_>, Vec<_>) =
            self.heap.written(start).into_iter().partition(|cell| self.heap.predates(*cell, first_cell));
        for cell in old {
            let held = self.heap.get(cell);
            let aliased = if held.cells.is_empty() { Marks::default() } else { self.heap.all_marks(held) };
            let aliased = aliased.filter_map(|mark| is_own(mark).then(|| mark.clone()));
            if aliased.is_empty() && !has_marks(held) {
                continue;
            }
            self.heap.update(cell, |value| {
                value.marks.extend(&aliased);
                change_marks(value, &|marks| {
                    marks.filter_map(|mark| {
                        Some(if is_own(mark) {
                            mark.turned(Aspect::Bits).stepped(StepKind::Positioned, site)
                        } else {
                            mark.clone()
                        })
                    })
                });
            });
        }
        for cell in young {
            if has_marks(self.heap.get(cell)) {
                self.heap.update(cell, |value| {
                    change_marks(value, &|marks| {
                        marks.filter_map(|mark| (!is_own(mark)).then(|| mark.clone()))
                    });
                });
            }
        }
    }

    /// A counter's last value is the same in any order. What was computed from it on the way is not.
    fn end_walk(&mut self, start: Checkpoint) {
        let walk = self.walks.pop().expect("a walk is open");
        for cell in self.heap.written(start) {
            if !has_marks(self.heap.get(cell)) {
                continue;
            }
            let is_counter = walk.counters.contains(&cell);
            self.heap.update(cell, |value| {
                change_marks(value, &|marks| {
                    marks.filter_map(|mark| {
                        if mark.aspect == Aspect::Position
                            && walk.marks.has_from(Aspect::Order, mark.origin())
                        {
                            (!is_counter).then(|| mark.turned(Aspect::Bits))
                        } else {
                            Some(mark.clone())
                        }
                    })
                });
            });
        }
    }

    /// A value that is returned from inside a loop depends on which member came first.
    pub(super) fn escape_walks(&self, value: Value) -> Value {
        let own = &self.walks[self.now().outer_walks..];
        if own.is_empty() {
            return value;
        }
        let escaping =
            self.heap.all_marks(&value).only(&[Aspect::Member, Aspect::Position]).filter_map(|mark| {
                let is_own = own.iter().any(|walk| walk.marks.has_from(Aspect::Order, mark.origin()));
                is_own.then(|| mark.turned(Aspect::Bits).stepped(StepKind::Positioned, self.now().statement))
            });
        value.marked(&escaping)
    }

    /// The marks of the open walks that something born at `birth` outlives an iteration of.
    pub(super) fn walks_over(&self, birth: u32) -> Marks {
        let younger = self.walks.iter().filter(|walk| walk.time > birth);
        younger.fold(Marks::default(), |all, walk| all.and(&walk.marks))
    }

    /// The same for an object. One that was picked by the member itself belongs to one iteration.
    pub(super) fn walks_sharing(&self, object: &Value) -> Marks {
        let walks = self.walks_over(self.heap.birth_of(object));
        if object.turn == Turn::Shared || walks.is_empty() {
            return walks;
        }
        let own = self.heap.read(object).marks;
        walks.filter_map(|mark| (!own.has_from(Aspect::Member, mark.origin())).then(|| mark.clone()))
    }
}
