//! The class of every named value, read from the summaries.

use crate::body::{Local, LocalKind, source_map};
use crate::class::Class;
use crate::db::{Database, File, Span};
use crate::items::{Function, Name};
use crate::limits::is_too_much_source;
use crate::root::{is_expandable, roots, summary};

/// A binding of a function's own body, with its class when that function is the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindingClass {
    pub function: Name,
    pub name: Name,
    pub span: Span,
    /// `None` if it reads broken code.
    pub class: Option<Class>,
}

pub fn values(db: &Database, file: File) -> Vec<BindingClass> {
    if is_too_much_source(db, file) {
        return Vec::new();
    }
    let mut values = Vec::new();
    for function in roots(db, file).into_iter().filter(|root| root.key(db).file == file) {
        let (start, locals) = (function.range(db).start(), &source_map(db, function).locals);
        for (local, class) in locals
            .iter()
            .zip(local_classes(db, function))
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

/// The class of each of [`crate::SourceMap::locals`], with the function as the root.
pub fn local_classes<'db>(db: &'db Database, function: Function<'db>) -> Vec<Option<Class>> {
    let classes = is_expandable(db, function).then(|| &summary(db, function).classes);
    let class = |local: &Local| {
        Class::join(classes?[local.slots.first as usize..][..local.slots.width as usize].iter().copied())
    };
    source_map(db, function).locals.iter().map(class).collect()
}
