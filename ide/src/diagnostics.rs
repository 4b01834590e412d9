//! What is underlined in a file: its diagnostics, and a hint at the origin of each.

use std::cell::LazyCell;

use lanekeeper_analysis::{Code, Database, Diagnostic, File, LinkRole, Report, Severity, Span, Verdict};
use lanekeeper_base::spelling::counted;
use lanekeeper_python_checker::has_contracts;
use lanekeeper_syntax::TextRange;

use crate::languages::check;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditorSeverity {
    Error,
    Warning,
    /// This is the severity of the note that says how many diagnostics were left out.
    Note,
    Hint,
}

/// One underline in the editor: a diagnostic of the checker, a hint at an origin, or a count of omissions.
#[derive(Clone, Debug)]
pub struct EditorDiagnostic {
    /// The underlined text, which is always in the checked file.
    pub span: Span,
    pub severity: EditorSeverity,
    pub code: Option<Code>,
    /// The message, in plain text.
    pub message: String,
    pub related: Vec<(Span, String)>,
    /// The checker's diagnostics whose fixes are offered here: the one that this shows, or all that blame this
    /// origin.
    pub(crate) underlying: Vec<Diagnostic>,
}

pub fn diagnostics(db: &Database, file: File) -> Vec<EditorDiagnostic> {
    let mut report = check(db, file);
    if file.is_python(db) && report.verdict == Verdict::Malformed {
        leave_to_the_python_server(db, file, &mut report);
    }
    let mut shown: Vec<_> = report.diagnostics.iter().map(|diagnostic| for_editor(db, diagnostic)).collect();
    shown.extend(origin_hints(db, &report.diagnostics));
    if let Some(note) = omissions(file, &report) {
        shown.push(note);
    }
    shown
}

/// Drops syntax errors, which the user's Python server shows. A file without contracts has asked for nothing, so it
/// is not told that it passes a limit either.
fn leave_to_the_python_server(db: &Database, file: File, report: &mut Report) {
    // This parses the file again, which a syntax error in the middle of typing should not cost.
    let is_asked = LazyCell::new(|| has_contracts(file.text(db)));
    let count = report.diagnostics.len();
    report.diagnostics.retain(|diagnostic| {
        diagnostic.code != Code::SyntaxError && (diagnostic.code.verdict() != Verdict::Malformed || *is_asked)
    });
    if report.diagnostics.len() < count {
        report.omitted_errors = 0;
    }
}

fn for_editor(db: &Database, diagnostic: &Diagnostic) -> EditorDiagnostic {
    let mut message = diagnostic.message.clone();
    let mut related: Vec<_> = diagnostic.chain.iter().map(|link| (link.span, link.message.clone())).collect();
    if diagnostic.span.file != diagnostic.anchor.file {
        message = format!("On {}: {message}", diagnostic.span.line_seen_from(db, diagnostic.anchor.file));
        related.insert(0, (diagnostic.span, "the problem is here".to_owned()));
    }
    if let Some(help) = &diagnostic.help {
        message = format!("{message}\n{help}");
    }
    let severity = match diagnostic.severity() {
        Severity::Error => EditorSeverity::Error,
        Severity::Warning => EditorSeverity::Warning,
    };
    EditorDiagnostic {
        span: diagnostic.anchor,
        severity,
        code: Some(diagnostic.code),
        message,
        related,
        underlying: vec![diagnostic.clone()],
    }
}

/// One hint for each origin, however many diagnostics blame it. Some editors mark nothing at a
/// related place, and the origin is where the fix goes.
fn origin_hints(db: &Database, diagnostics: &[Diagnostic]) -> Vec<EditorDiagnostic> {
    let mut hints: Vec<EditorDiagnostic> = Vec::new();
    for diagnostic in diagnostics {
        let Some((span, cause)) = origin_in_file(db, diagnostic) else { continue };
        let index = match hints.iter().position(|hint| hint.span == span) {
            Some(index) => index,
            None => {
                hints.push(EditorDiagnostic {
                    span,
                    severity: EditorSeverity::Hint,
                    code: None,
                    message: cause,
                    related: Vec::new(),
                    underlying: Vec::new(),
                });
                hints.len() - 1
            }
        };
        hints[index].related.push((diagnostic.anchor, diagnostic.message.clone()));
        hints[index].underlying.push(diagnostic.clone());
    }
    for hint in &mut hints {
        let first = &hint.underlying[0];
        let noun = if first.severity() == Severity::Error { "error" } else { "warning" };
        let others = match hint.underlying.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let line = first.anchor.start(db).line;
        hint.message = format!("Origin of the {noun} on line {line}{others}: {}.", hint.message);
    }
    hints
}

/// The diagnostic's origin, and what is wrong there. An origin in an import is replaced by the call that leads to
/// it.
fn origin_in_file(db: &Database, diagnostic: &Diagnostic) -> Option<(Span, String)> {
    let origin = diagnostic.origin()?;
    let file = diagnostic.anchor.file;
    if origin.span.file == file {
        return Some((origin.span, origin.message.clone()));
    }
    let on_the_way = diagnostic.chain.iter().take_while(|link| link.role != LinkRole::Origin);
    let call = on_the_way.filter(|link| link.role == LinkRole::Call && link.span.file == file).last()?;
    let cause = format!("inside this call, on {}", origin.span.line_seen_from(db, file));
    (call.span != diagnostic.anchor).then_some((call.span, cause))
}

fn omissions(file: File, report: &Report) -> Option<EditorDiagnostic> {
    let mut omitted = Vec::new();
    if report.omitted_errors > 0 {
        omitted.push(counted(report.omitted_errors, "more error"));
    }
    if report.omitted_warnings > 0 {
        omitted.push(counted(report.omitted_warnings, "more warning"));
    }
    (!omitted.is_empty()).then(|| EditorDiagnostic {
        span: Span { file, range: TextRange::default() },
        severity: EditorSeverity::Note,
        code: None,
        message: format!("Not shown: {}.", omitted.join(" and ")),
        related: Vec::new(),
        underlying: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    /// Each diagnostic as its severity, its line, the text under it and the first line of its message.
    fn shown(Fixture { db, file, .. }: Fixture) -> Vec<String> {
        let show = |diagnostic: EditorDiagnostic| {
            let line = diagnostic.span.start(&db).line;
            let message = diagnostic.message.lines().next().unwrap();
            format!("{:?} {line} [{}] {message}", diagnostic.severity, diagnostic.span.text(&db))
        };
        diagnostics(&db, file).into_iter().map(show).collect()
    }

    #[test]
    fn an_origin_of_two_errors_has_one_hint() {
        let shown = shown(Fixture::new(&in_main(
            "s := sum(x)\nreplay a := s * 2\nreplay b := s * 3\nreturn s + a + b",
        )));
        insta::assert_snapshot!(shown.join("\n"));
    }

    #[test]
    fn an_origin_in_an_import_is_hinted_at_its_call() {
        let main = "package m\nimport \"lib.lane\"\nfunc main() Float {\ns := lib.total([1, 2])\nreplay a := s * 2\nreturn s + a }";
        let lib = "package lib\nfunc total(x Column[Float]) Float { return sum(x) }";
        assert_eq!(
            shown(Fixture::importing(main, &[("lib.lane", lib)]))[1],
            "Hint 4 [total] Origin of the error on line 5: inside this call, on line 2 of lib.lane."
        );
    }

    #[test]
    fn an_error_in_an_import_is_shown_at_the_import() {
        let lib = "package lib\nfunc one() Float { return missing }";
        let fixture = Fixture::importing("package m\nimport \"lib.lane\"", &[("lib.lane", lib)]);
        assert_eq!(diagnostics(&fixture.db, fixture.file)[0].related[0].0.text(&fixture.db), "missing");
        insta::assert_snapshot!(shown(fixture).join("\n"));
    }

    #[test]
    fn diagnostics_past_the_cap_are_counted() {
        let lines: String = (0..203).map(|line| format!("_v{line} := missing\n")).collect();
        let shown = shown(Fixture::new(&in_main(&(lines + "return x"))));
        assert_eq!(shown.iter().filter(|diagnostic| diagnostic.starts_with("Error")).count(), 200);
        assert_eq!(shown.last().unwrap(), "Note 1 [] Not shown: 3 more errors.");
    }
}
