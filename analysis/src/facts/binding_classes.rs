//! The class of every named value, read from the summaries.

use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::Name;
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::TextRange;

use crate::body::{lowered, source_map};
use crate::db::{Database, File, Span};
use crate::diagnostics::Report;
use crate::names::items::Function;
use crate::root::summary::{Summary, summary};
use crate::root::{is_expandable, roots_in};

/// A binding of a function's own body, with its class when that function is the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindingClass {
    pub function: Name,
    pub name: Name,
    pub span: Span,
    /// This is `None` if it reads broken code.
    pub class: Option<Class>,
}

/// The top-level bindings of the file that `report` is about. There are none if it passes a limit.
pub fn values(db: &Database, file: File, report: &Report) -> Vec<BindingClass> {
    if !report.is_expanded {
        return Vec::new();
    }
    let mut values = Vec::new();
    for function in roots_in(db, [file]) {
        let start = function.range(db).start();
        let summary = summary(db, function);
        for local in source_map(db, function).locals.iter().filter(|local| local.kind == LocalKind::Binding) {
            let class = class_of(local, summary);
            let span = Span { file, range: local.range + start };
            values.push(BindingClass {
                function: function.key(db).name.clone(),
                name: local.name.clone(),
                span,
                class,
            });
        }
    }
    values
}

/// The class of each of [`lanekeeper_plan::entry::SourceMap::locals`], with the function as the root.
pub fn local_classes<'db>(db: &'db Database, function: Function<'db>) -> Vec<Option<Class>> {
    let locals = &source_map(db, function).locals;
    if !is_expandable(db, function) {
        return vec![None; locals.len()];
    }
    let summary = summary(db, function);
    locals.iter().map(|local| class_of(local, summary)).collect()
}

/// The class of each field that is written in a function, with that as the root. The range of the field's name counts
/// from the start of the function.
pub fn field_classes<'db>(db: &'db Database, function: Function<'db>) -> Vec<(TextRange, Option<Class>)> {
    if !is_expandable(db, function) {
        return Vec::new();
    }
    let classes = &summary(db, function).classes;
    lowered(db, function).field_uses.iter().map(|field| (field.name, classes[field.slot as usize])).collect()
}

fn class_of(local: &Local, summary: &Summary) -> Option<Class> {
    let parts = &summary.classes[local.slots.first as usize..][..local.slots.count as usize];
    Class::join(parts.iter().copied())
}
