//! What is underlined in a file: its diagnostics, and a hint at the origin of each.

use lanekeeper_analysis::{Code, Database, Diagnostic, File, Report, Role, Severity, Span, check};
use lanekeeper_base::spelling::counted;
use lanekeeper_syntax::TextRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditorSeverity {
    Error,
    Warning,
    /// How many diagnostics were left out.
    Note,
    Hint,
}

#[derive(Clone, Debug)]
pub struct EditorDiagnostic {
    /// Always in the checked file.
    pub span: Span,
    pub level: EditorSeverity,
    pub code: Option<Code>,
    /// Plain text.
    pub message: String,
    pub related: Vec<(Span, String)>,
    /// The diagnostics whose fixes are offered here: the mark's own, or all that blame this origin.
    pub(crate) causes: Vec<Diagnostic>,
}

pub fn diagnostics(db: &Database, file: File) -> Vec<EditorDiagnostic> {
    let report = check(db, file);
    let problems = report.diagnostics.iter().map(|diagnostic| problem(db, diagnostic));
    problems.chain(origin_hints(db, &report.diagnostics)).chain(omissions(file, &report)).collect()
}

fn problem(db: &Database, diagnostic: &Diagnostic) -> EditorDiagnostic {
    let mut message = diagnostic.message.clone();
    let mut related: Vec<_> = diagnostic.chain.iter().map(|link| (link.span, link.message.clone())).collect();
    if diagnostic.span.file != diagnostic.anchor.file {
        message = format!("On {}: {message}", diagnostic.span.line_seen_from(db, diagnostic.anchor.file));
        related.insert(0, (diagnostic.span, "the problem is here".to_owned()));
    }
    if let Some(help) = &diagnostic.help {
        message = format!("{message}\n{help}");
    }
    let level = match diagnostic.severity() {
        Severity::Error => EditorSeverity::Error,
        Severity::Warning => EditorSeverity::Warning,
    };
    let (span, code) = (diagnostic.anchor, Some(diagnostic.code));
    EditorDiagnostic { span, level, code, message, related, causes: vec![diagnostic.clone()] }
}

/// One hint for each origin, however many diagnostics blame it. Some editors mark nothing at a
/// related place, and the origin is where the fix goes.
fn origin_hints(db: &Database, diagnostics: &[Diagnostic]) -> Vec<EditorDiagnostic> {
    let mut hints: Vec<EditorDiagnostic> = Vec::new();
    for diagnostic in diagnostics {
        let Some((span, cause)) = origin_in_file(db, diagnostic) else { continue };
        let index = hints.iter().position(|hint| hint.span == span).unwrap_or_else(|| {
            let (related, causes) = Default::default();
            hints.push(EditorDiagnostic {
                span,
                level: EditorSeverity::Hint,
                code: None,
                message: cause,
                related,
                causes,
            });
            hints.len() - 1
        });
        hints[index].related.push((diagnostic.anchor, diagnostic.message.clone()));
        hints[index].causes.push(diagnostic.clone());
    }
    for hint in &mut hints {
        let first = &hint.causes[0];
        let noun = if first.severity() == Severity::Error { "error" } else { "warning" };
        let others = match hint.causes.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let line = first.anchor.start(db).line;
        hint.message = format!("Origin of the {noun} on line {line}{others}: {}.", hint.message);
    }
    hints
}

/// The origin with what is wrong there. For one in an import, the call that leads to it.
fn origin_in_file(db: &Database, diagnostic: &Diagnostic) -> Option<(Span, String)> {
    let (origin, file) = (diagnostic.origin()?, diagnostic.anchor.file);
    if origin.span.file == file {
        return Some((origin.span, origin.message.clone()));
    }
    let on_the_way = diagnostic.chain.iter().take_while(|link| link.role != Role::Origin);
    let call = on_the_way.filter(|link| link.role == Role::Call && link.span.file == file).last()?;
    let cause = format!("inside this call, on {}", origin.span.line_seen_from(db, file));
    (call.span != diagnostic.anchor).then_some((call.span, cause))
}

fn omissions(file: File, report: &Report) -> Option<EditorDiagnostic> {
    let counts = [(report.omitted_errors, "more error"), (report.omitted_warnings, "more warning")];
    let omitted: Vec<_> =
        counts.into_iter().filter(|&(count, _)| count > 0).map(|(n, noun)| counted(n, noun)).collect();
    (!omitted.is_empty()).then(|| EditorDiagnostic {
        span: Span { file, range: TextRange::default() },
        level: EditorSeverity::Note,
        code: None,
        message: format!("Not shown: {}.", omitted.join(" and ")),
        related: Vec::new(),
        causes: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    /// Each mark as its level, its line, the text under it and the first line of its message.
    fn shown(Fixture { db, file, .. }: Fixture) -> Vec<String> {
        let show = |mark: EditorDiagnostic| {
            let (line, message) = (mark.span.start(&db).line, mark.message.lines().next().unwrap());
            format!("{:?} {line} [{}] {message}", mark.level, mark.span.text(&db))
        };
        diagnostics(&db, file).into_iter().map(show).collect()
    }

    #[test]
    fn an_origin_of_two_errors_has_one_hint() {
        let shown = shown(Fixture::new(&in_main(
            "s := sum(x)\nreplay a := s * 2\nreplay b := s * 3\nreturn s + a + b",
        )));
        assert_eq!(shown.len(), 3);
        assert!(shown[0].starts_with("Error 5 [replay] `a` demands replay"), "{shown:#?}");
        assert!(
            shown[2].starts_with("Hint 4 [sum] Origin of the error on line 5 and 1 more: this `sum` is free")
        );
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
        let shown = shown(fixture);
        assert!(shown[0].starts_with("Error 2 [import \"lib.lane\"] On line 2 of lib.lane: "), "{shown:#?}");
    }

    #[test]
    fn diagnostics_past_the_cap_are_counted() {
        let lines: String = (0..203).map(|line| format!("_v{line} := missing\n")).collect();
        let shown = shown(Fixture::new(&in_main(&(lines + "return x"))));
        assert_eq!(shown.iter().filter(|mark| mark.starts_with("Error")).count(), 200);
        assert_eq!(shown.last().unwrap(), "Note 1 [] Not shown: 3 more errors.");
    }
}
