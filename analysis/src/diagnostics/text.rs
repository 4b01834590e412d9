//! Diagnostics that need no value graph: a file's bytes, syntax, imports, names and limits.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_plan::entry::Local;
use lanekeeper_syntax::ast::AstNode;
use lanekeeper_syntax::{TextRange, TextSize};
use rustc_hash::FxHashSet;

use super::divisors::check_divisors;
use super::pending::PendingDiagnostics;
use super::{Diagnostic, Remedy, habits, phrases, problem};
use crate::body::{Lowered, body, callees, lowered, source_map};
use crate::code::Code;
use crate::db::{Database, Defect, File, Span};
use crate::names::import_graph::{Import, imports};
use crate::names::items::{Function, FunctionKey, declarations, functions};
use crate::root::limits::{ImportedExpansion, MAX_TOTAL_SIZE, recursive};

pub(super) const TOO_MUCH_SOURCE: &str =
    "This file, with all that it imports, is larger than 16 MiB, which is the limit on source text.";

/// Returns false if the file is not program text at all, so that nothing more should be said of it.
pub(super) fn check_bytes(
    db: &Database,
    file: File,
    is_imported: bool,
    found: &mut PendingDiagnostics,
) -> bool {
    // This is reported at the line that imports it.
    if is_imported && matches!(file.defect(db), Some(Defect::Unreadable(_))) {
        return false;
    }
    if let Some(diagnostic) = defect_diagnostic(db, file) {
        found.add(diagnostic);
        return false;
    }
    let is_empty = file.text(db).trim_start_matches('\u{feff}').trim().is_empty();
    if is_empty {
        let message = "This file is empty. A file starts with `package` and a name.";
        found.add(Diagnostic::new(Code::InvalidText, Span { file, range: TextRange::default() }, message));
    }
    !is_empty
}

/// Says why the bytes of a file are not source text, in any language.
pub fn defect_diagnostic(db: &Database, file: File) -> Option<Diagnostic> {
    let text = file.text(db);
    let character =
        |at: TextSize| TextRange::at(at, text[at.into()..].chars().next().map_or(0.into(), TextSize::of));
    let (code, range, message) = match file.defect(db).as_ref()? {
        Defect::Unreadable(reason) => {
            (Code::InvalidText, TextRange::default(), format!("This file cannot be read: {reason}."))
        }
        Defect::TooLarge => (Code::LimitExceeded, TextRange::default(), TOO_MUCH_SOURCE.to_owned()),
        Defect::NotUtf8(at) => {
            let mut message =
                "This is not UTF-8 text: the file may be saved as Latin-1 or UTF-16. Save it as UTF-8"
                    .to_owned();
            message += if file.is_python(db) { ", and drop any `coding:` line." } else { "." };
            (Code::InvalidText, character(*at), message)
        }
        Defect::Nul(at) => {
            let message =
                "This is a NUL byte: the file may be binary, or saved as UTF-16. Save it as UTF-8 text.";
            (Code::InvalidText, character(*at), message.to_owned())
        }
    };
    Some(Diagnostic::new(code, Span { file, range }, message))
}

pub(super) fn check_syntax<'db>(db: &'db Database, file: File, found: &mut PendingDiagnostics<'db>) {
    for error in file.parse(db).errors() {
        let span = Span { file, range: error.range };
        if error.past_limit {
            found.add(Diagnostic::new(Code::LimitExceeded, span, error.message));
            continue;
        }
        found.add_later(Code::SyntaxError, span, move || {
            habits::for_syntax_error(db, span).unwrap_or_else(|| Diagnostic {
                remedy: error
                    .repair
                    .map_or(Remedy::None, |repair| habits::remedy_for_repair(db, span, repair)),
                ..Diagnostic::new(Code::SyntaxError, span, error.message)
            })
        });
    }
}

pub(super) fn check_imports(db: &Database, file: File, found: &mut PendingDiagnostics) {
    for (outcome, line) in imports(db, file).iter().zip(file.parse(db).file().imports()) {
        if line.is_broken() {
            continue;
        }
        let Some(path) = line.path() else { continue };
        let Some(token) = line.string() else { continue };
        let shown = shorten(&path);
        let message = match outcome {
            _ if !path.ends_with(".lane") => format!(
                "An import names a `.lane` file, which `{shown}` is not. Data is read with `source(file: …)`."
            ),
            Import::Package(..) | Import::Broken => continue,
            Import::Unreadable(reason) => {
                format!("`{shown}` cannot be imported: {reason}. The path is relative to this file.")
            }
            Import::Cycle => {
                format!("Importing `{shown}` leads back to this file. Imports cannot form a cycle.")
            }
            Import::RepeatedPackage(name) => {
                format!("`{shown}` has the package name `{name}`, as an earlier import does.")
            }
        };
        found.add(Diagnostic::new(Code::BadImport, Span { file, range: token.text_range() }, message));
    }
}

/// Reports what lowering found, and recursion. With `warn`, it also reports the warnings that need no graph.
pub(super) fn check_functions<'db>(
    db: &'db Database,
    file: File,
    warn: bool,
    found: &mut PendingDiagnostics<'db>,
) {
    for &function in declarations(db, file) {
        let Lowered { map, problems, has_broken_statement, unused_bindings, .. } = lowered(db, function);
        for problem in problems {
            let start = function.range(db).start();
            let span = Span { file, range: problem.range + start };
            found.add_later(problem.code, span, move || problem::diagnostic(db, problem, file, start, map));
        }
        if warn {
            check_divisors(db, function, found);
            // The line that is being typed, or the misspelt name, may be the missing reader.
            if !has_broken_statement && problems.is_empty() {
                for &index in unused_bindings {
                    report_unused(db, function, &map.locals[index], found);
                }
            }
        }
    }
    check_recursion(db, file, found);
}

fn report_unused<'db>(
    db: &'db Database,
    function: Function<'db>,
    local: &'db Local,
    found: &mut PendingDiagnostics<'db>,
) {
    let span = Span { file: function.key(db).file, range: local.range + function.range(db).start() };
    found.add_later(Code::UnusedBinding, span, move || {
        let message = format!("Nothing reads `{0}`. Remove it, or name it `_{0}`.", shorten(&local.name));
        Diagnostic { remedy: Remedy::MarkUnused, ..Diagnostic::new(Code::UnusedBinding, span, message) }
    });
}

/// Reports each cycle once, at its first call.
fn check_recursion(db: &Database, file: File, found: &mut PendingDiagnostics) {
    let cycles = recursive(db, file);
    if cycles.is_empty() {
        return;
    }
    let mut reported = FxHashSet::default();
    for &function in functions(db, file) {
        let caller = function.key(db);
        let Some(cycle) = cycles.get(caller) else { continue };
        if !reported.insert(cycle) {
            continue;
        }
        let Some((callee, range)) = first_call(db, function, |callee| cycles.get(callee) == Some(cycle))
        else {
            continue;
        };
        let route =
            if callee == caller { String::new() } else { format!(" by way of `{}`", shorten(&callee.name)) };
        let message = format!(
            "`{}` calls itself{route}. There is no recursion; to repeat a step, use `iterate`.",
            shorten(&caller.name)
        );
        found.add(Diagnostic::new(Code::Recursion, Span { file, range }, message));
    }
}

/// The first callee of `function` that is wanted, with the range of that call in the file.
fn first_call<'db>(
    db: &'db Database,
    function: Function<'db>,
    is_wanted: impl Fn(&FunctionKey) -> bool,
) -> Option<(&'db FunctionKey, TextRange)> {
    for (instruction, &range) in body(db, function).code.iter().zip(&source_map(db, function).ranges) {
        if let Instruction::Call { callee, .. } = *instruction {
            let callee = callees(db, function)[callee as usize].function.key(db);
            if is_wanted(callee) {
                return Some((callee, range + function.range(db).start()));
            }
        }
    }
    None
}

pub(super) fn check_limits(
    db: &Database,
    file: File,
    expansion: &ImportedExpansion,
    found: &mut PendingDiagnostics,
) {
    let name_span = |function: Function| {
        let name = function.syntax(db).name().map(|name| name.text_range()).unwrap_or_default();
        Span { file: function.key(db).file, range: name + function.range(db).start() }
    };
    for (key, limit) in &expansion.culprits {
        let span = name_span(key.function(db).expect("the expansion is of this revision"));
        found.add(Diagnostic::new(
            Code::LimitExceeded,
            span,
            phrases::passed_limit(&shorten(&key.name), *limit),
        ));
    }
    if expansion.size > MAX_TOTAL_SIZE && expansion.culprits.is_empty() {
        let range = file.parse(db).file().package().map(|package| package.range()).unwrap_or_default();
        let message = "The functions of this file and its imports expand to more than 20 million names, literals, operators and calls, \
                       which is the limit on the size of all roots.";
        found.add(Diagnostic::new(Code::LimitExceeded, Span { file, range }, message));
    }
}
