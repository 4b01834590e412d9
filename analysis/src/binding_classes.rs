//! The class of every named value, read from the summaries.

use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::Name;
use lanekeeper_plan::entry::{Local, LocalKind};

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::diagnostics::Report;
use crate::items::Function;
use crate::root::{Summary, is_expandable, roots_in, summary};

/// A binding of a function's own body, with its class when that function is the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindingClass {
    pub function: Name,
    pub name: Name,
    pub span: Span,
    /// `None` if it reads broken code.
    pub class: Option<Class>,
}

/// The top-level bindings of the file that `report` is about. There are none if it passes a limit.
pub fn values(db: &Database, file: File, report: &Report) -> Vec<BindingClass> {
    if !report.is_expanded {
        return Vec::new();
    }
    let mut values = Vec::new();
    for function in roots_in(db, [file]) {
        let (start, locals) = (function.range(db).start(), &source_map(db, function).locals);
        for (local, class) in locals
            .iter()
            .zip(classes_from(db, function, Some(summary(db, function))))
            .filter(|(local, _)| local.kind == LocalKind::Binding)
        {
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
    classes_from(db, function, is_expandable(db, function).then(|| summary(db, function)))
}

fn classes_from(db: &Database, function: Function, summary: Option<&Summary>) -> Vec<Option<Class>> {
    let class = |local: &Local| {
        Class::join(
            summary?.classes[local.slots.first as usize..][..local.slots.count as usize].iter().copied(),
        )
    };
    source_map(db, function).locals.iter().map(class).collect()
}
