//! Abstract values: a kind, what the value depends on, and what it contains.

mod kinds;
mod marks;

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::kinds::{Closure, Dtype, FrameId, Jit, Kind, NUMPY_ARRAY};
pub(crate) use self::marks::{Aspect, MAX_STEPS, Mark, Marks, Source, Step, StepKind};
use crate::ir::Name;

/// A place on the heap, for a variable or for a mutable object.
pub(crate) type Cell = u32;

/// A value is what its fields say, joined with the objects in `cells`. Aliases share those.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) dtype: Dtype,
    pub(crate) is_on_gpu: bool,
    /// Whether it may be an array that is known to have one axis.
    pub(crate) is_vector: bool,
    pub(crate) turn: Turn,
    /// The text of the literal that it is known to be.
    pub(crate) literal: Option<Name>,
    pub(crate) marks: Marks,
    pub(crate) parts: Option<Arc<Parts>>,
    pub(crate) cells: SmallVec<[Cell; 4]>,
    /// The object that it is an element or a view of, which a write to it changes too.
    pub(crate) owner: Option<Cell>,
}

/// What a value is to the enclosing loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Turn {
    #[default]
    Shared,
    /// It is the member or the key itself, and so another one in each iteration.
    Distinct,
    /// It is the variable of a parallel loop.
    Parallel,
    /// It was picked by one of those, so no other iteration has it.
    Own,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Parts {
    /// Any member that is not in `positions` or `fields`.
    pub(crate) item: Value,
    /// Any key of a dictionary.
    pub(crate) key: Value,
    /// All the members of a short sequence, or the keys of a table's groups.
    pub(crate) positions: Vec<Value>,
    /// An object's fields, a dictionary's entries under literal texts, or the dtypes of a table's columns.
    pub(crate) fields: Vec<(Name, Value)>,
}

impl Value {
    pub(crate) fn new(kind: Kind, dtype: Dtype) -> Self {
        Self { kind, dtype, ..Self::default() }
    }

    pub(crate) fn of(kind: Kind) -> Self {
        Self::new(kind, Dtype::Empty)
    }

    pub(crate) fn unknown() -> Self {
        Self::new(Kind::Unknown, Dtype::Unknown)
    }

    pub(crate) fn none() -> Self {
        Self { literal: Some(Name::new_static("None")), ..Self::of(Kind::None) }
    }

    pub(crate) fn int() -> Self {
        Self::new(Kind::Number, Dtype::Int)
    }

    pub(crate) fn text() -> Self {
        Self::new(Kind::Text, Dtype::Text)
    }

    pub(crate) fn boolean(truth: bool) -> Self {
        Self { literal: Some(Name::new_static(if truth { "True" } else { "False" })), ..Self::int() }
    }

    /// Another name for the object in this cell.
    pub(crate) fn alias(cell: Cell) -> Self {
        Self { cells: [cell].into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn marked(mut self, marks: &Marks) -> Self {
        self.marks.extend(marks);
        self
    }

    pub(crate) fn is_never(&self) -> bool {
        self.kind == Kind::Never && self.cells.is_empty()
    }

    /// Whether it is known to be true or false.
    pub(crate) fn truth(&self) -> Option<bool> {
        match (&self.kind, self.literal.as_deref()?) {
            (Kind::Number, "True") => Some(true),
            (Kind::Number, "False") | (Kind::None, _) => Some(false),
            _ => None,
        }
    }

    /// The text that it is known to be.
    pub(crate) fn known_text(&self) -> Option<&Name> {
        self.literal.as_ref().filter(|_| self.kind == Kind::Text)
    }

    pub(crate) fn parts_mut(&mut self) -> &mut Parts {
        Arc::make_mut(self.parts.get_or_insert_default())
    }

    pub(crate) fn key(&self) -> Self {
        self.parts.as_ref().map(|parts| parts.key.clone()).unwrap_or_default()
    }

    pub(crate) fn positions(&self) -> &[Self] {
        self.parts.as_ref().map_or(&[], |parts| &parts.positions)
    }

    pub(crate) fn fields(&self) -> &[(Name, Self)] {
        self.parts.as_ref().map_or(&[], |parts| &parts.fields)
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        self.fields().iter().find(|(field, _)| field == name).map(|(_, value)| value)
    }

    pub(crate) fn set_field(&mut self, name: &Name, value: Self) {
        let fields = &mut self.parts_mut().fields;
        match fields.iter_mut().find(|(field, _)| field == name) {
            Some((_, old)) => *old = value,
            None => fields.push((name.clone(), value)),
        }
    }

    /// Any member of a container, or any value of a dictionary.
    pub(crate) fn item(&self) -> Self {
        let Some(parts) = &self.parts else { return Self::default() };
        let mut item = parts.item.clone();
        if self.kind.is_container() {
            parts
                .positions
                .iter()
                .chain(parts.fields.iter().map(|(_, value)| value))
                .for_each(|it| item.join(it));
        }
        item
    }

    /// Adds a member, after which the positions are no longer known.
    pub(crate) fn add_item(&mut self, item: &Self) {
        let parts = self.parts_mut();
        std::mem::take(&mut parts.positions).iter().for_each(|position| parts.item.join(position));
        parts.item.join(item);
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.parts.iter().flat_map(|parts| {
            [&parts.item, &parts.key]
                .into_iter()
                .chain(&parts.positions)
                .chain(parts.fields.iter().map(|it| &it.1))
        })
    }

    pub(crate) fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.parts.iter_mut().flat_map(|parts| {
            let Parts { item, key, positions, fields } = Arc::make_mut(parts);
            [item, key].into_iter().chain(positions).chain(fields.iter_mut().map(|it| &mut it.1))
        })
    }

    /// Visits this value and its parts, but not the objects that they are aliases of.
    pub(crate) fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.children_mut().for_each(|child| child.visit_mut(visit));
    }

    /// Makes this a value that may be either.
    pub(crate) fn join(&mut self, other: &Self) {
        self.marks.extend(&other.marks);
        if other.is_never() {
            return;
        }
        if self.is_never() {
            *self = Self { marks: std::mem::take(&mut self.marks), ..other.clone() };
            return;
        }
        if self.turn != other.turn {
            self.turn = Turn::Shared;
        }
        self.owner = self.owner.or(other.owner);
        if self.cells != other.cells {
            self.cells.extend_from_slice(&other.cells);
            self.cells.sort_unstable();
            self.cells.dedup();
        }
        self.join_contents(other);
    }

    /// Joins all but the marks, and what says where the value is kept.
    pub(crate) fn join_contents(&mut self, other: &Self) {
        if self.kind == Kind::Never {
            self.literal.clone_from(&other.literal);
        } else if other.kind != Kind::Never && self.literal != other.literal {
            self.literal = None;
        }
        self.kind = self.kind.join(&other.kind);
        self.dtype = self.dtype.max(other.dtype);
        self.is_on_gpu |= other.is_on_gpu;
        self.is_vector |= other.is_vector;
        match (&mut self.parts, &other.parts) {
            (_, None) => {}
            (None, parts) => self.parts.clone_from(parts),
            (Some(own), Some(others)) if Arc::ptr_eq(own, others) => {}
            (Some(own), Some(others)) => Arc::make_mut(own).join(others),
        }
    }
}

impl Parts {
    fn join(&mut self, other: &Self) {
        self.item.join(&other.item);
        self.key.join(&other.key);
        if self.positions.len() == other.positions.len() {
            self.positions.iter_mut().zip(&other.positions).for_each(|(own, other)| own.join(other));
        } else {
            std::mem::take(&mut self.positions)
                .iter()
                .chain(&other.positions)
                .for_each(|it| self.item.join(it));
        }
        for (name, value) in &other.fields {
            match self.fields.iter_mut().find(|(field, _)| field == name) {
                Some((_, own)) => own.join(value),
                None => self.fields.push((name.clone(), value.clone())),
            }
        }
    }
}
