//! A call into another file is a query of its own, so an edit of the caller does not follow it again.
//!
//! The query's key is all that the callee can see: its parameters, the objects that they lead to, and the globals that
//! this run has changed. Its outcome is copied back into the caller's heap. Where that would lose something, the call
//! is followed in place.

use std::sync::Arc;

use lanekeeper_analysis::File;
use rustc_hash::FxHashMap;

use super::heap::{Checkpoint, Heap};
use super::snapshot::{Placeholders, Snapshot};
use super::{Finding, Flow, Reach};
use crate::ir::{Name, UnitId, UnitKey};
use crate::values::{Cell, Marks, Value};

/// A call that takes fewer steps than this is cheaper to follow in place than to copy.
const MIN_WORK: usize = 400;
/// The most work that one call gets, unless it is still in plain sight by then.
const MAX_WORK: usize = 25_000;
/// After meeting this much that cannot be seen, more work would still leave a demand unchecked.
const MANY_UNSEEN: usize = 20;
const MAX_OBJECTS: usize = 2_000;

/// Where a value is kept that any function can name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Global {
    Variable(File, Name),
    Field(UnitKey, Name),
}

type Modes = Vec<(&'static str, Option<Marks>)>;

/// The state in which a function's body starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Start {
    root: File,
    callee: UnitKey,
    reach: Reach,
    budget: usize,
    mode: Option<&'static str>,
    is_guarded: bool,
    is_muted: bool,
    inherited: Marks,
    modes: Modes,
    parameters: Vec<Value>,
    globals: Vec<(Global, Cell)>,
    objects: Vec<Value>,
}

/// Which of the caller's cells one of the callee's is.
#[derive(Debug, PartialEq)]
enum Home {
    /// One of the start's objects.
    Given(Cell),
    /// The variable or the object of a global that the callee found untouched, with what that held.
    Global {
        global: Global,
        initial: Value,
        has_object: bool,
        is_object: bool,
    },
    New {
        is_preexisting: bool,
    },
}

/// What a function's body gives and does.
#[derive(Debug, PartialEq)]
struct Outcome {
    result: Value,
    /// Each cell, with what it holds in the end if that is news to the caller.
    cells: Vec<(Home, Option<Value>)>,
    findings: Vec<Finding>,
    modes: Modes,
    raised_under: Marks,
    /// What all that follows the call depends on, as after an `exec`.
    upset_by: Marks,
    unfollowed: Marks,
    roundings: usize,
    work: usize,
}

/// There is none for a call that is to be followed in place. Salsa interns a key only if it has several parts.
#[salsa::tracked]
fn outcome(db: &dyn salsa::Database, start: Arc<Start>, _key: ()) -> Option<Outcome> {
    let _span = tracing::debug_span!("python_outcome").entered();
    let root = UnitKey { file: start.root, id: UnitId::CALLER };
    Flow { budget: start.budget, is_in_place: true, ..Flow::new(db, root, start.reach) }.run_from(&start)
}

impl Flow<'_> {
    /// Runs the body of the function that has just been called, or takes its outcome from an earlier run.
    pub(super) fn run_or_recall(&mut self, mode: Option<&'static str>) -> Value {
        let Some((start, cells, placeholders)) = self.start(mode) else { return self.run_body_in(mode) };
        if let Some(outcome) = outcome(self.db, Arc::new(start), ()) {
            return self.apply(outcome, &cells, placeholders);
        }
        // Asking again for each of its own calls would follow them once for each level.
        self.is_in_place = true;
        let result = self.run_body_in(mode);
        self.is_in_place = false;
        result
    }

    fn all_globals(&self) -> impl Iterator<Item = (Global, Cell)> {
        let variables =
            self.globals.iter().map(|((file, name), cell)| (Global::Variable(*file, name.clone()), *cell));
        let fields = self.class_fields.iter();
        variables.chain(fields.map(|((class, name), cell)| (Global::Field(*class, name.clone()), *cell)))
    }

    fn global_entry(&mut self, global: &Global, make: impl FnOnce(&mut Heap) -> Cell) -> Cell {
        let make = || make(&mut self.heap);
        match global {
            Global::Variable(file, name) => *self.globals.entry((*file, name.clone())).or_insert_with(make),
            Global::Field(class, name) => {
                *self.class_fields.entry((*class, name.clone())).or_insert_with(make)
            }
        }
    }

    fn sorted_modes(&self, mut copy: impl FnMut(&Marks) -> Marks) -> Modes {
        let mut modes: Vec<_> = self.modes.iter().collect();
        modes.sort_unstable_by_key(|(mode, _)| **mode);
        modes.into_iter().map(|(mode, setting)| (*mode, setting.as_ref().map(&mut copy))).collect()
    }

    /// The start of the current call, with the cells of its objects. There is none if it needs more of this run.
    fn start(&self, mode: Option<&'static str>) -> Option<(Start, Vec<Cell>, Placeholders)> {
        let frame = self.frame();
        // A top level holds all its globals itself, and a walk or a frame cannot be copied.
        if self.is_in_place
            || !self.reach.is_thorough
            || self.root.id == UnitId::MODULE
            || frame.key.file == self.root.file
            || frame.parent.is_some()
            || frame.jit.is_some()
            || !self.walks.is_empty()
        {
            return None;
        }
        let lost = self.beyond_limits(frame.key.site(0));
        let mut snapshot = Snapshot::new(&self.heap, lost, Some(Placeholders::new(self.root.file)));
        let parameters = frame.unit.parameters.iter();
        let parameters = parameters.map(|it| snapshot.value(self.heap.get(frame.base + it.slot))).collect();
        let mut objects = Vec::new();
        snapshot.complete(&mut objects, MAX_OBJECTS).filter(|()| !snapshot.has_lost_closure)?;

        let is_touched = |variable: Cell| {
            let mut cells = self.heap.get(variable).cells.iter().chain([&variable]);
            cells.any(|cell| self.heap.was_written(*cell) || snapshot.has_met(*cell))
        };
        let mut globals: Vec<_> = self.all_globals().filter(|(_, cell)| is_touched(*cell)).collect();
        globals.sort_unstable_by_key(|(_, cell)| *cell);
        globals.iter_mut().for_each(|(_, cell)| *cell = snapshot.number(*cell));
        snapshot.complete(&mut objects, MAX_OBJECTS)?;
        self.heap.spend(objects.len() / 4);

        let start = Start {
            root: self.root.file,
            callee: frame.key,
            reach: self.reach,
            budget: self.allowance.min(MAX_WORK),
            mode,
            is_guarded: self.raised_under.is_some(),
            is_muted: self.muted > 0,
            inherited: snapshot.marks(&self.now().inherited),
            modes: self.sorted_modes(|setting| snapshot.marks(setting)),
            parameters,
            globals,
            objects,
        };
        Some((start, snapshot.cells, snapshot.placeholders?))
    }

    fn run_from(&mut self, start: &Start) -> Option<Outcome> {
        self.heap.reserve(start.objects.len());
        (0..).zip(&start.objects).for_each(|(cell, object)| self.heap.set(cell, object.clone()));
        for (global, cell) in &start.globals {
            self.global_entry(global, |_| *cell);
        }
        self.modes.extend(start.modes.iter().cloned());
        self.raised_under = start.is_guarded.then(Marks::default);
        self.muted = start.is_muted.into();
        let unit = self.unit(start.callee)?;
        self.enter(start.callee, unit, None, None);
        self.now_mut().inherited = start.inherited.clone();
        for (parameter, value) in unit.parameters.iter().zip(&start.parameters) {
            self.heap.set(self.frame().base + parameter.slot, value.clone());
        }
        let entered = self.heap.checkpoint();
        let result = self.run_body_in(start.mode);

        let is_murky = self.unseen_count.get() >= MANY_UNSEEN;
        let may_get_further = self.is_over_budget() && !is_murky && start.budget == MAX_WORK;
        // Whether tasks share an object depends on the caller's loops and on its other calls.
        if self.heap.work() < MIN_WORK || may_get_further || self.sharing.has_tasks() {
            return None;
        }
        let mut snapshot = Snapshot::new(&self.heap, self.beyond_limits(start.callee.site(0)), None);
        let result = snapshot.value(&result);
        let cells = self.final_cells(&mut snapshot, start.objects.len() as Cell, entered);
        if snapshot.has_lost_closure && !is_murky {
            return None;
        }
        Some(Outcome {
            result,
            cells,
            findings: std::mem::take(&mut self.findings),
            modes: self.sorted_modes(Marks::clone),
            raised_under: self.raised_under.take().unwrap_or_default(),
            upset_by: std::mem::take(&mut self.upset_by),
            unfollowed: std::mem::take(&mut self.unfollowed),
            roundings: self.roundings,
            work: self.heap.work(),
        })
    }

    /// The cells that the caller can see and the callee has written, and all that they or the snapshot lead to.
    fn final_cells(
        &self,
        snapshot: &mut Snapshot,
        given: Cell,
        entered: Checkpoint,
    ) -> Vec<(Home, Option<Value>)> {
        let replaced = self.heap.replaced(entered);
        let initial = |cell: Cell| replaced.get(&cell).copied().unwrap_or_else(|| self.heap.get(cell));
        let mut loaded = FxHashMap::default();
        for (global, variable) in self.all_globals().filter(|(_, cell)| *cell >= given) {
            let object = initial(variable).cells.first().copied();
            for cell in object.into_iter().chain([variable]) {
                loaded.insert(cell, (global.clone(), variable, object));
            }
        }
        let is_shared = |cell: &Cell| *cell < given || loaded.contains_key(cell);
        for cell in self.heap.written(entered).into_iter().filter(is_shared) {
            snapshot.number(cell);
        }
        let mut cells = Vec::new();
        while let Some(&cell) = snapshot.cells.get(cells.len()) {
            let home = match loaded.get(&cell) {
                _ if cell < given => Home::Given(cell),
                Some((global, variable, object)) => Home::Global {
                    global: global.clone(),
                    initial: snapshot.value(initial(object.unwrap_or(*variable))),
                    has_object: object.is_some(),
                    is_object: cell != *variable,
                },
                None => Home::New { is_preexisting: self.heap.predates(cell, 0) },
            };
            let is_news = !is_shared(&cell) || replaced.contains_key(&cell);
            cells.push((home, is_news.then(|| snapshot.value(self.heap.get(cell)))));
        }
        cells
    }

    fn cell_at(&mut self, home: &Home, given: &[Cell], placeholders: &mut Placeholders) -> Cell {
        match home {
            Home::Given(number) => given[*number as usize],
            Home::New { is_preexisting: true } => self.heap.preexisting(Value::default()),
            Home::New { is_preexisting: false } => self.heap.reserve(1),
            Home::Global { global, initial, has_object, is_object } => {
                let variable = self.global_entry(global, |heap| {
                    let mut initial = initial.clone();
                    initial.visit_mut(&mut |part| part.marks = placeholders.restore(&part.marks));
                    let cell = heap.preexisting(initial);
                    if *has_object { heap.preexisting(Value::alias(cell)) } else { cell }
                });
                let object = self.heap.get(variable).cells.first().filter(|_| *is_object);
                object.copied().unwrap_or(variable)
            }
        }
    }

    /// Leaves this run as following the call would have, and gives the result.
    fn apply(&mut self, outcome: &Outcome, given: &[Cell], mut placeholders: Placeholders) -> Value {
        let homes = outcome.cells.iter().map(|(home, _)| self.cell_at(home, given, &mut placeholders));
        let cells: Vec<_> = homes.collect();
        let mut restore = |value: &Value| {
            let mut value = value.clone();
            value.visit_mut(&mut |part| {
                part.cells.iter_mut().chain(&mut part.owner).for_each(|cell| *cell = cells[*cell as usize]);
                part.marks = placeholders.restore(&part.marks);
            });
            value
        };
        for (cell, (_, value)) in cells.iter().zip(&outcome.cells) {
            value.iter().for_each(|value| self.heap.set(*cell, restore(value)));
        }
        let result = restore(&outcome.result);

        for Finding { fault, statement, marks, calls } in &outcome.findings {
            let calls = self.open_calls().chain(calls.iter().copied()).collect();
            self.record(Finding {
                fault: *fault,
                statement: *statement,
                marks: placeholders.restore(marks),
                calls,
            });
        }
        let modes = outcome.modes.iter();
        self.modes =
            modes.map(|(mode, on)| (*mode, on.as_ref().map(|it| placeholders.restore(it)))).collect();
        self.may_raise(&placeholders.restore(&outcome.raised_under));
        self.upset(&placeholders.restore(&outcome.upset_by));
        self.unfollowed.extend(&outcome.unfollowed);
        self.roundings += outcome.roundings;
        // The work counts as if it had been done here, so that no verdict depends on what is remembered.
        self.heap.spend(outcome.work);
        result
    }
}
