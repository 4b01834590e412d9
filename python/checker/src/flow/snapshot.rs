//! Copies values, with the objects that they lead to, from one run's heap for another's.
//!
//! A copy numbers its cells from zero, and has placeholders for the origins that a callee only hands on. It is
//! therefore the same after an edit that has moved those origins, or has added others like them.

use lanekeeper_analysis::File;
use rustc_hash::FxHashMap;

use super::heap::Heap;
use crate::ir::{Name, UnitId, UnitKey};
use crate::values::{Aspect, Cell, Kind, Mark, Marks, Source, Value};

/// A copy in progress.
pub(super) struct Snapshot<'a> {
    heap: &'a Heap,
    /// The cells that have been met, in the order of their new numbers.
    pub(super) cells: Vec<Cell>,
    numbers: FxHashMap<Cell, Cell>,
    /// The marks of a closure, which cannot be copied without its frame.
    lost: Marks,
    pub(super) has_lost_closure: bool,
    /// Without these, marks are copied as they are.
    pub(super) placeholders: Option<Placeholders>,
}

fn has_frame(kind: &Kind) -> bool {
    match kind {
        Kind::Function(closure) => closure.frame.is_some(),
        Kind::Class(_, frame) | Kind::Instance { frame, .. } => frame.is_some(),
        _ => false,
    }
}

impl<'a> Snapshot<'a> {
    pub(super) fn new(heap: &'a Heap, lost: Marks, placeholders: Option<Placeholders>) -> Self {
        let (cells, numbers) = Default::default();
        Self { heap, cells, numbers, lost, has_lost_closure: false, placeholders }
    }

    pub(super) fn has_met(&self, cell: Cell) -> bool {
        self.numbers.contains_key(&cell)
    }

    pub(super) fn number(&mut self, cell: Cell) -> Cell {
        *self.numbers.entry(cell).or_insert_with(|| {
            self.cells.push(cell);
            self.cells.len() as Cell - 1
        })
    }

    pub(super) fn marks(&mut self, marks: &Marks) -> Marks {
        self.placeholders.as_mut().map_or_else(|| marks.clone(), |placeholders| placeholders.replace(marks))
    }

    pub(super) fn value(&mut self, value: &Value) -> Value {
        let mut copy = value.clone();
        copy.visit_mut(&mut |part| {
            part.cells.iter_mut().chain(&mut part.owner).for_each(|cell| *cell = self.number(*cell));
            part.marks = self.marks(&part.marks);
            if part.kind.may_be(has_frame) {
                self.has_lost_closure = true;
                let kept = part.kind.alternatives().iter().filter(|kind| !has_frame(kind));
                part.kind = kept.fold(Kind::Unknown, |all, kind| all.join(kind));
                part.marks.extend(&self.lost);
            }
        });
        copy
    }

    /// Copies the cells that `objects` lacks, and those that they lead to. Gives up past `limit` cells.
    pub(super) fn complete(&mut self, objects: &mut Vec<Value>, limit: usize) -> Option<()> {
        while let Some(&cell) = self.cells.get(objects.len()) {
            if self.cells.len() > limit {
                return None;
            }
            objects.push(self.value(self.heap.get(cell)));
        }
        Some(())
    }
}

/// Marks that each stand for several, which the analysis would treat alike.
pub(super) struct Placeholders {
    unit: UnitKey,
    /// Each placeholder, with the marks that it stands for. Its index is its origin's node.
    all: Vec<(Mark, Marks)>,
    indices: FxHashMap<Marks, usize>,
    /// The results so far, since many values share one set of marks.
    replaced: FxHashMap<Marks, Marks>,
    restored: FxHashMap<Marks, Marks>,
}

impl Placeholders {
    pub(super) fn new(file: File) -> Self {
        let (all, indices, replaced, restored) = Default::default();
        Self { unit: UnitKey { file, id: UnitId::CALLER }, all, indices, replaced, restored }
    }

    fn replace(&mut self, marks: &Marks) -> Marks {
        if marks.is_empty() {
            return Marks::default();
        }
        if let Some(known) = self.replaced.get(marks) {
            return known.clone();
        }
        // The other aspects are matched with each other by their origins, so they keep those.
        let aspects = [Aspect::Bits, Aspect::Unseen];
        let (mut replaced, mut rest) = (marks.without(&aspects), marks.only(&aspects));
        while let Some(first) = rest.iter().next().cloned() {
            let is_alike = |mark: &Mark| mark.is_alike(&first) && mark.source.row == first.source.row;
            let group = rest.filter(is_alike);
            rest = rest.filter(|mark| !is_alike(mark));
            let index = *self.indices.entry(group.clone()).or_insert(self.all.len());
            if index == self.all.len() {
                let source = Source::new(self.unit.site(index as u32), first.source.row, Name::empty());
                self.all.push((Mark { source: source.into(), distance: 0, trail: None, ..first }, group));
            }
            replaced.add(self.all[index].0.clone());
        }
        self.replaced.insert(marks.clone(), replaced.clone());
        replaced
    }

    /// Puts back the marks that placeholders stand for, each with the steps that its placeholder has taken.
    pub(super) fn restore(&mut self, marks: &Marks) -> Marks {
        if !marks.iter().any(|mark| mark.origin().unit == self.unit) {
            return marks.clone();
        }
        if let Some(known) = self.restored.get(marks) {
            return known.clone();
        }
        let mut restored = Marks::default();
        for mark in marks.iter() {
            if mark.origin().unit == self.unit {
                let (_, group) = &self.all[mark.origin().node as usize];
                group.iter().for_each(|original| restored.add_continued(original, mark));
            } else {
                restored.add(mark.clone());
            }
        }
        self.restored.insert(marks.clone(), restored.clone());
        restored
    }
}
