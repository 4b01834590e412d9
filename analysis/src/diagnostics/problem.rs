//! Turns a problem that lowering found into a diagnostic, and works out what an unknown name meant.

use lanekeeper_base::spelling::{closest, shorten};
use lanekeeper_plan::entry::{LocalKind, SourceMap};
use lanekeeper_syntax::TextSize;

use super::{Diagnostic, Link, LinkRole, Remedy, habits};
use crate::body::{Problem, Unresolved, Wording};
use crate::catalogue::{BUILTINS, builtins_named};
use crate::db::{Database, File, Span};
use crate::names::constants::PREDEFINED_CONSTANTS;
use crate::names::import_graph::{Import, imports};
use crate::names::items::{constant_named, constants, function_named, functions};

/// `start` is where the problem's function starts in `file`, and `map` is that function's.
pub(super) fn diagnostic(
    db: &Database,
    problem: &Problem,
    file: File,
    start: TextSize,
    map: &SourceMap,
) -> Diagnostic {
    let span = Span { file, range: problem.range + start };
    if let Wording::Unresolved(what) = problem.wording
        && !is_own_name(db, span, what, map)
        && let Some(diagnostic) = habits::for_name(db, problem.code, span)
    {
        return diagnostic;
    }
    let (mut message, meant) = match &problem.wording {
        Wording::Ready { message, meant } => (message.clone(), meant.clone()),
        Wording::Unresolved(Unresolved::Value) => unknown_value(db, span, start, map),
        Wording::Unresolved(Unresolved::Function(imported)) => unknown_function(db, span, *imported),
        Wording::Unresolved(Unresolved::Constant(imported)) => unknown_constant(db, span, *imported),
        Wording::Unresolved(Unresolved::Package) => unknown_package(db, span),
        Wording::Unresolved(Unresolved::Field) => {
            (format!("This is not a record, so it has no field `{}`.", shorten(span.text(db))), None)
        }
        Wording::TextIndex => return habits::for_text_index(db, problem.code, span),
    };
    if let Some(meant) = &meant {
        message += &format!(" Did you mean `{meant}`?");
    }
    let mut diagnostic = Diagnostic::new(problem.code, span, message);
    diagnostic.remedy = meant.map_or(Remedy::None, Remedy::Replace);
    if let Some(earlier) = problem.earlier {
        let span = Span { file, range: earlier + start };
        diagnostic.chain.push(Link {
            role: LinkRole::Declaration,
            span,
            message: "declared here".to_owned(),
        });
    }
    diagnostic
}

/// Whether the program declares this name, though not so that it can be used here. Python's meaning is then no help.
fn is_own_name(db: &Database, span: Span, what: Unresolved, map: &SourceMap) -> bool {
    let name = span.text(db);
    match what {
        Unresolved::Value => map.locals.iter().any(|local| *local.name == *name),
        Unresolved::Function(None) => constant_named(db, span.file, name.into()).is_some(),
        Unresolved::Function(Some(_)) | Unresolved::Constant(_) => true,
        Unresolved::Package | Unresolved::Field => false,
    }
}

/// Gives the message, and the name that may have been meant. So do the functions below.
fn unknown_value(db: &Database, span: Span, start: TextSize, map: &SourceMap) -> (String, Option<String>) {
    let name = span.text(db);
    let at = span.range.start() - start;
    let shown = shorten(name);
    let message = match map.locals.iter().find(|local| *local.name == *name) {
        Some(local) if local.declaration.contains(at) => {
            format!("`{shown}` is read in its own binding. To repeat a step, use `iterate`.")
        }
        Some(local) => {
            let line = Span { file: span.file, range: local.range + start }.start(db).line;
            if local.kind == LocalKind::Binding {
                format!("`{shown}` is read before its binding on line {line}.")
            } else if local.kind == LocalKind::StepBinding && local.scope.start() > at {
                format!("`{shown}` is not bound until line {line}.")
            } else {
                format!("`{shown}` belongs to the step on line {line}, and cannot be read outside it.")
            }
        }
        None if is_misspelt_blessing(db, span) => {
            return (format!("There is no value `{shown}` to multiply by."), Some("bless".to_owned()));
        }
        None if constant_named(db, span.file, name.into()).is_some() => {
            format!("`{shown}` is not declared yet. A constant reads only the constants above it.")
        }
        None if builtins_named(name).next().is_some()
            || function_named(db, span.file, name.into()).is_some() =>
        {
            format!("`{shown}` is a function, not a value. Call it: `{shown}(…)`.")
        }
        None => {
            let locals = map.in_scope(at).map(|local| &*local.name);
            let predefined = PREDEFINED_CONSTANTS.iter().map(|constant| constant.name);
            let meant = closest(name, locals.chain(constant_names(db, span.file)).chain(predefined));
            return (format!("There is no value `{shown}` here."), meant.map(str::to_owned));
        }
    };
    (message, None)
}

/// After a binding, `@bles` reads as a product with a value named `bles`.
fn is_misspelt_blessing(db: &Database, span: Span) -> bool {
    let before = &span.file.parse(db).text()[..span.range.start().into()];
    before.ends_with('@') && closest(span.text(db), ["bless"]).is_some()
}

fn constant_names(db: &Database, file: File) -> impl Iterator<Item = &str> {
    constants(db, file).iter().map(move |constant| &*constant.key(db).name)
}

fn unknown_constant(db: &Database, span: Span, imported: File) -> (String, Option<String>) {
    let name = span.text(db);
    let shown = shorten(name);
    if function_named(db, imported, name.into()).is_some() {
        return (format!("`{shown}` is a function, not a value. Call it: `{shown}(…)`."), None);
    }
    (
        format!("There is no constant `{shown}` in {}.", imported.name(db)),
        closest(name, constant_names(db, imported)).map(str::to_owned),
    )
}

fn unknown_function(db: &Database, span: Span, imported: Option<File>) -> (String, Option<String>) {
    let name = span.text(db);
    if constant_named(db, imported.unwrap_or(span.file), name.into()).is_some() {
        return (format!("`{}` is a constant, not a function. Leave out the brackets.", shorten(name)), None);
    }
    let declared =
        functions(db, imported.unwrap_or(span.file)).iter().map(|function| &*function.key(db).name);
    let builtins = if imported.is_none() { BUILTINS } else { &[] };
    let builtins = builtins.iter().map(|builtin| builtin.name);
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
