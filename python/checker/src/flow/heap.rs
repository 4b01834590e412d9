//! Variables and mutable objects, with a log of writes. A branch is undone and merged at the cost of what it wrote.

use std::cell::Cell as Counter;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::values::{Aspect, Cell, Dtype, Kind, Marks, Value};

/// How many levels of a value's parts a copy keeps apart.
const COPY_DEPTH: u32 = 4;

/// A point in the log.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint(usize);

/// The cells that one path has written, with what they hold at its end.
pub(super) type Changes = Vec<(Cell, Value)>;

#[derive(Default)]
pub(super) struct Heap {
    cells: Vec<Value>,
    /// The time at which each object was made, or each variable last bound.
    births: Vec<u32>,
    /// Whether each cell has been written, on any path.
    is_written: Vec<bool>,
    /// The cells that have been there from the start, in rising order.
    preexisting: Vec<Cell>,
    /// Each write, with the value that it replaced.
    log: Vec<(Cell, Value)>,
    /// It advances when a loop starts.
    pub(super) time: u32,
    /// The work done so far, in steps of about one node.
    work: Counter<usize>,
}

impl Heap {
    pub(super) fn spend(&self, steps: usize) {
        self.work.set(self.work.get() + steps);
    }

    pub(super) fn work(&self) -> usize {
        self.work.get()
    }

    /// The next cell that will be made.
    pub(super) fn end(&self) -> Cell {
        self.cells.len() as Cell
    }

    /// Makes `count` empty cells, and gives the first.
    pub(super) fn reserve(&mut self, count: usize) -> Cell {
        let first = self.cells.len();
        self.cells.resize(first + count, Value::default());
        self.births.resize(first + count, self.time);
        self.is_written.resize(first + count, false);
        self.spend(count / 4);
        first as Cell
    }

    /// Makes a cell that has held `value` from the start, on every path.
    pub(super) fn preexisting(&mut self, value: Value) -> Cell {
        self.preexisting.push(self.end());
        self.cells.push(value);
        self.births.push(0);
        self.is_written.push(false);
        self.cells.len() as Cell - 1
    }

    /// Whether a cell was there before `first` was made. That of a global is made only when it is first named.
    pub(super) fn predates(&self, cell: Cell, first: Cell) -> bool {
        cell < first || self.preexisting.binary_search(&cell).is_ok()
    }

    pub(super) fn get(&self, cell: Cell) -> &Value {
        &self.cells[cell as usize]
    }

    pub(super) fn set(&mut self, cell: Cell, value: Value) {
        let old = std::mem::replace(&mut self.cells[cell as usize], value);
        self.log.push((cell, old));
        self.is_written[cell as usize] = true;
    }

    pub(super) fn was_written(&self, cell: Cell) -> bool {
        self.is_written[cell as usize]
    }

    pub(super) fn update(&mut self, cell: Cell, change: impl FnOnce(&mut Value)) {
        let mut value = self.get(cell).clone();
        self.spend(value.fields().len() / 4);
        change(&mut value);
        self.set(cell, value);
    }

    pub(super) fn birth(&self, cell: Cell) -> u32 {
        self.births[cell as usize]
    }

    pub(super) fn rebind(&mut self, cell: Cell) {
        self.births[cell as usize] = self.time;
    }

    /// When the oldest object that a write to this value would change was made.
    pub(super) fn birth_of(&self, value: &Value) -> u32 {
        value.cells.iter().chain(&value.owner).map(|cell| self.birth(*cell)).min().unwrap_or(self.time)
    }

    /// Moves a mutable value into a cell, so that copies of the result are aliases.
    pub(super) fn share(&mut self, value: Value) -> Value {
        if !value.kind.is_mutable() && value.parts.is_none() {
            return value;
        }
        let cell = self.reserve(1);
        let mut reference =
            Value { cells: value.cells.clone(), owner: value.owner, turn: value.turn, ..Value::default() };
        reference.cells.push(cell);
        self.set(cell, Value { cells: Default::default(), owner: None, ..value });
        reference
    }

    /// The value with what its cells hold now joined into it. It no longer is an alias.
    pub(super) fn read(&self, value: &Value) -> Value {
        let mut contents = Value { cells: Default::default(), owner: None, ..value.clone() };
        self.spend(value.cells.len());
        for cell in &value.cells {
            let object = self.get(*cell);
            contents.join_contents(object);
            contents.marks.extend(&object.marks);
        }
        contents
    }

    /// Visits everything that the parts of `contents` lead to.
    fn visit_parts(&self, contents: &Value, mut visit: impl FnMut(&Value)) {
        if contents.parts.is_none() {
            return;
        }
        let mut seen = FxHashSet::default();
        let mut pending: Vec<_> = contents.children().collect();
        while let Some(value) = pending.pop() {
            self.spend(1);
            visit(value);
            pending.extend(value.children().filter(|child| !child.is_never() || !child.marks.is_empty()));
            pending.extend(value.cells.iter().filter(|cell| seen.insert(**cell)).map(|cell| self.get(*cell)));
        }
    }

    /// Whether a value is, or holds, the object in this cell.
    pub(super) fn reaches(&self, value: &Value, cell: Cell) -> bool {
        let mut is_found = value.cells.contains(&cell);
        self.visit_parts(&self.read(value), |part| is_found |= part.cells.contains(&cell));
        is_found
    }

    /// The marks of all that `contents` holds. The order of a dictionary among that does not count.
    pub(super) fn inner_marks(&self, contents: &Value) -> Marks {
        let mut marks = Marks::default();
        self.visit_parts(contents, |value| {
            if !value.marks.is_empty() {
                marks.extend(&self.judged_marks(value));
            }
        });
        marks
    }

    fn judged_marks(&self, value: &Value) -> Marks {
        let is_keyed = value.marks.has(Aspect::Order) && self.read(value).kind.is_keyed();
        if is_keyed { value.marks.without(&[Aspect::Order]) } else { value.marks.clone() }
    }

    /// All that a value depends on, where a set or a dictionary is judged by its contents.
    pub(super) fn all_marks(&self, value: &Value) -> Marks {
        let contents = self.read(value);
        self.judged_marks(&contents).and(&self.inner_marks(&contents))
    }

    /// The dtype of a number, an array, or the members of a container.
    pub(super) fn dtype(&self, value: &Value) -> Dtype {
        let contents = self.read(value);
        let mut dtype = contents.dtype;
        if contents.kind.is_container() {
            self.visit_parts(&contents.item_holder(), |part| dtype = dtype.max(part.dtype));
        }
        dtype
    }

    /// A copy that needs no heap, with `change` applied to all its marks.
    pub(super) fn copy(&self, value: &Value, change: &dyn Fn(&Marks) -> Marks) -> Value {
        self.copy_to(value, change, COPY_DEPTH, &mut 400)
    }

    fn copy_to(
        &self,
        value: &Value,
        change: &dyn Fn(&Marks) -> Marks,
        depth: u32,
        room: &mut usize,
    ) -> Value {
        let mut copy = self.read(value);
        self.spend(1);
        if copy.parts.is_some() && (depth == 0 || *room == 0) {
            copy = Value::unknown().marked(&self.all_marks(&copy));
        }
        *room = room.saturating_sub(1);
        copy.marks = change(&copy.marks);
        for child in copy.children_mut() {
            *child = self.copy_to(child, change, depth - 1, room);
        }
        copy
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.log.len())
    }

    pub(super) fn written(&self, since: Checkpoint) -> Vec<Cell> {
        self.spend((self.log.len() - since.0) / 2);
        let mut cells: Vec<_> = self.log[since.0..].iter().map(|(cell, _)| *cell).collect();
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    pub(super) fn changes(&self, since: Checkpoint) -> Changes {
        self.written(since).into_iter().map(|cell| (cell, self.get(cell).clone())).collect()
    }

    /// What each cell that has been written since then held before.
    pub(super) fn replaced(&self, since: Checkpoint) -> FxHashMap<Cell, &Value> {
        self.log[since.0..].iter().rev().map(|(cell, old)| (*cell, old)).collect()
    }

    /// Everything that each cell has held since then, for a handler that may be entered at any point.
    pub(super) fn history(&self, since: Checkpoint) -> Changes {
        let mut changes = self.changes(since);
        for (cell, old) in &self.log[since.0..] {
            if let Ok(index) = changes.binary_search_by_key(cell, |(cell, _)| *cell) {
                changes[index].1.join(old);
            }
        }
        changes
    }

    pub(super) fn undo(&mut self, to: Checkpoint) {
        for (cell, old) in self.log.drain(to.0..).rev() {
            self.cells[cell as usize] = old;
        }
    }

    /// Continues from the end of any of these paths, which all start from the present state.
    pub(super) fn merge(&mut self, mut paths: Vec<Changes>) {
        if paths.len() == 1 {
            return paths.remove(0).into_iter().for_each(|(cell, value)| self.set(cell, value));
        }
        let count = paths.len();
        let mut joined: FxHashMap<Cell, (Value, usize)> = FxHashMap::default();
        for (cell, value) in paths.into_iter().flatten() {
            self.spend(1);
            joined
                .entry(cell)
                .and_modify(|(all, writers)| {
                    all.join(&value);
                    *writers += 1;
                })
                .or_insert((value, 1));
        }
        for (cell, (mut value, writers)) in joined {
            if writers < count {
                value.join(self.get(cell));
            }
            self.set(cell, value);
        }
    }

    /// What another pass over a loop could learn from a cell.
    pub(super) fn outline(&self, cell: Cell) -> Outline {
        let contents = self.read(self.get(cell));
        let marks = contents.marks.clone().and(&self.inner_marks(&contents));
        Outline { dtype: self.dtype(&contents), truth: contents.truth(), kind: contents.kind, marks }
    }
}

impl Value {
    /// A container of just its members, without a dictionary's keys.
    fn item_holder(&self) -> Self {
        let mut holder = self.clone();
        if holder.kind.may_be(|kind| *kind == Kind::Dict) {
            holder.parts_mut().key = Self::default();
        }
        holder
    }
}

pub(super) struct Outline {
    kind: Kind,
    dtype: Dtype,
    truth: Option<bool>,
    marks: Marks,
}

impl Outline {
    pub(super) fn covers(&self, later: &Self) -> bool {
        // Closures of different passes differ in their frames, which tells nothing new.
        let is_new = |kind: &Kind| !self.kind.covers(kind) && !matches!(kind, Kind::Function(_));
        self.marks.covers(&later.marks)
            && (self.kind == Kind::Never
                || self.dtype == later.dtype && self.truth == later.truth && !later.kind.may_be(is_new))
    }
}
