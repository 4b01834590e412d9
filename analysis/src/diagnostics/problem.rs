//! Mistakes found while lowering one function.

use lanekeeper_base::spelling::{closest, shorten};
use lanekeeper_plan::entry::{LocalKind, SourceMap};
use lanekeeper_syntax::{TextRange, TextSize};

use super::{Code, Diagnostic, Link, Remedy, Role};
use crate::catalogue::{BUILTINS, builtins_named};
use crate::db::{Database, File, Span};
use crate::import_graph::{Import, imports};
use crate::items::{function_named, functions};

/// Its ranges count from the start of its function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) code: Code,
    pub(crate) range: TextRange,
    wording: Wording,
    earlier: Option<TextRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Wording {
    Ready {
        message: String,
        meant: Option<String>,
    },
    /// Finding what was meant is slow, so it waits until the problem is sure to be reported.
    Unresolved(Unresolved),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unresolved {
    Value,
    /// Of this imported file, or else of the function's own.
    Function(Option<File>),
    Package,
}

impl Problem {
    pub(crate) fn new(code: Code, range: TextRange, message: impl Into<String>) -> Self {
        Self { code, range, wording: Wording::Ready { message: message.into(), meant: None }, earlier: None }
    }

    pub(crate) fn unresolved(what: Unresolved, range: TextRange) -> Self {
        Self { code: Code::UnknownName, range, wording: Wording::Unresolved(what), earlier: None }
    }

    /// Points also at the declaration that it clashes with.
    pub(crate) fn after(self, earlier: TextRange) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// Suggests a word in place of the range.
    pub(crate) fn meaning(mut self, word: Option<&str>) -> Self {
        if let Wording::Ready { meant, .. } = &mut self.wording {
            *meant = word.map(str::to_owned);
        }
        self
    }

    pub(super) fn diagnostic(
        &self,
        db: &Database,
        file: File,
        start: TextSize,
        map: &SourceMap,
    ) -> Diagnostic {
        let span_of = |range| Span { file, range: range + start };
        let span = span_of(self.range);
        let (mut message, meant) = match &self.wording {
            Wording::Ready { message, meant } => (message.clone(), meant.clone()),
            Wording::Unresolved(Unresolved::Value) => unknown_value(db, span, start, map),
            Wording::Unresolved(Unresolved::Function(imported)) => unknown_function(db, span, *imported),
            Wording::Unresolved(Unresolved::Package) => unknown_package(db, span),
        };
        if let Some(meant) = &meant {
            message += &format!(" Did you mean `{meant}`?");
        }
        let earlier = |range| Link {
            role: Role::Declaration,
            span: span_of(range),
            message: "declared here".to_owned(),
        };
        Diagnostic {
            chain: self.earlier.map(earlier).into_iter().collect(),
            remedy: meant.map_or(Remedy::None, Remedy::Replace),
            ..Diagnostic::new(self.code, span, message)
        }
    }
}

fn unknown_value(db: &Database, span: Span, start: TextSize, map: &SourceMap) -> (String, Option<String>) {
    let (name, at) = (span.text(db), span.range.start() - start);
    let shown = shorten(name);
    let message = match map.locals.iter().find(|local| *local.name == *name) {
        Some(local) if local.declaration.contains(at) => {
            format!("`{shown}` is read in its own binding. To repeat a step, use `iterate`.")
        }
        Some(local) => {
            let line = Span { file: span.file, range: local.range + start }.start(db).line;
            match local.kind {
                LocalKind::Binding => format!("`{shown}` is read before its binding on line {line}."),
                _ if local.scope.start() > at && local.kind == LocalKind::StepBinding => {
                    format!("`{shown}` is not bound until line {line}.")
                }
                _ => format!("`{shown}` belongs to the step on line {line}, and cannot be read outside it."),
            }
        }
        None if builtins_named(name).next().is_some()
            || function_named(db, span.file, name.into()).is_some() =>
        {
            format!("`{shown}` is a function, not a value. Call it: `{shown}(…)`.")
        }
        None => {
            let meant = closest(name, map.in_scope(at).map(|local| &*local.name));
            return (format!("There is no value `{shown}` here."), meant.map(str::to_owned));
        }
    };
    (message, None)
}

fn unknown_function(db: &Database, span: Span, imported: Option<File>) -> (String, Option<String>) {
    let name = span.text(db);
    let declared =
        functions(db, imported.unwrap_or(span.file)).iter().map(|function| &*function.key(db).name);
    let builtins = BUILTINS.iter().filter(|_| imported.is_none()).map(|builtin| builtin.name);
    let place = imported.map_or_else(String::new, |file| format!(" in {}", file.name(db)));
    (
        format!("There is no function `{}`{place}.", shorten(name)),
        closest(name, declared.chain(builtins)).map(str::to_owned),
    )
}

fn unknown_package(db: &Database, span: Span) -> (String, Option<String>) {
    let packages = imports(db, span.file).iter().filter_map(|import| match import {
        Import::Package(name, _) => Some(&**name),
        _ => None,
    });
    let name = span.text(db);
    (
        format!("No imported file has the package name `{}`.", shorten(name)),
        closest(name, packages).map(str::to_owned),
    )
}
