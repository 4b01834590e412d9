//! The local or the field that a name stands for.

use lanekeeper_lattice::Class;
use lanekeeper_lattice::body::Slots;
use lanekeeper_lattice::signature::{Layout, Name};
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::{TextRange, TextSize};

use crate::body::lowered;
use crate::db::{Database, Span};
use crate::names::items::Function;

pub(super) struct NamedValue {
    pub(super) name: Name,
    /// The name that was asked about.
    pub(super) span: Span,
    /// The range in that file of the whole binding, parameter or field.
    pub(super) declaration: TextRange,
    pub(super) layout: Layout,
    pub(super) slots: Slots,
    /// A field has the kind and the written class of the local that holds it, if any does.
    pub(super) kind: Option<LocalKind>,
    pub(super) written_class: Option<Class>,
}

impl NamedValue {
    /// The value whose name is written at this offset of the function's file.
    pub(super) fn at<'db>(db: &'db Database, function: Function<'db>, offset: TextSize) -> Option<Self> {
        let lowered = lowered(db, function);
        let start = function.range(db).start();
        let span_of = |name: TextRange| Span { file: function.key(db).file, range: name + start };
        if let Some((index, name)) = lowered.map.local_at(offset - start) {
            let local = &lowered.map.locals[index];
            return Some(Self {
                name: local.name.clone(),
                span: span_of(name),
                declaration: local.declaration + start,
                layout: local.layout.clone(),
                slots: local.slots,
                kind: Some(local.kind),
                written_class: local.written_class,
            });
        }

        let field = lowered.field_uses.iter().find(|field| field.name.contains_inclusive(offset - start))?;
        let holds_field = |local: &&Local| {
            matches!(local.layout, Layout::Record(_))
                && (local.slots.first..local.slots.first + local.slots.count).contains(&field.slot)
        };
        let record = lowered.map.locals.iter().find(holds_field);
        let span = span_of(field.name);
        Some(Self {
            name: span.text(db).into(),
            span,
            declaration: field.declaration + start,
            layout: Layout::Value,
            slots: Slots { first: field.slot, count: 1 },
            kind: record.map(|record| record.kind),
            written_class: record.and_then(|record| record.written_class),
        })
    }
}
