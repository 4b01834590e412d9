//! Shows what checking found. Each format has a file, and all render the same [`CheckedFile`].

mod drawing;
mod excerpt;
pub(crate) mod human;
pub(crate) mod json;
pub(crate) mod sarif;
pub(crate) mod script;
pub(crate) mod short;

use std::collections::HashSet;

use lanekeeper_analysis::{Code, Database, Diagnostic, File, Report, Severity, Span, Verdict, entry_named};
use lanekeeper_base::lines::LineColumn;
use lanekeeper_base::spelling::counted;
use lanekeeper_ide::Checker;
use lanekeeper_plan::entry::Entry;

use crate::console::Console;
use crate::inputs::Inputs;
use crate::status::CommandOutcome;

/// A file with the checker's report on it.
pub(crate) struct CheckedFile<'a> {
    inputs: &'a Inputs,
    file: File,
    pub(crate) report: Report,
}

/// The diagnostics shown so far. One in a file that several others import is shown once.
#[derive(Default)]
pub(crate) struct Seen(HashSet<DiagnosticKey>);

/// What makes two diagnostics the same, whichever file was being checked.
#[derive(PartialEq, Eq, Hash)]
struct DiagnosticKey {
    code: Code,
    span: Span,
    origin: Option<Span>,
}

const SEVERITIES: [Severity; 2] = [Severity::Error, Severity::Warning];

impl<'a> CheckedFile<'a> {
    pub(crate) fn new(inputs: &'a Inputs, file: File) -> Self {
        Self::with_checker(inputs, file, &mut Checker::default())
    }

    pub(crate) fn with_checker(inputs: &'a Inputs, file: File, checker: &mut Checker) -> Self {
        let _span = tracing::debug_span!("check_file", path = ?inputs.path(file, file)).entered();
        Self { inputs, file, report: checker.check(&inputs.db, file) }
    }

    /// Counts the diagnostics of one severity, including those that are past the cap.
    pub(crate) fn count(&self, severity: Severity) -> usize {
        let listed = self.report.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == severity);
        listed.count() + self.omitted(severity)
    }

    /// The verdict in one line, after the file's path if it `is_named`.
    pub(crate) fn summary(&self, is_named: bool) -> String {
        let Report { verdict, demands, healed, result_class, .. } = self.report;
        let mut parts = Vec::new();
        if verdict == Verdict::Accepted && self.file.is_python(self.db()) {
            // In Python the checker searches for known causes, which proves nothing.
            parts.push(format!("no known cause in {}", counted(demands, "demand")));
            let warnings = self.count(Severity::Warning);
            if warnings > 0 {
                parts.push(counted(warnings, "warning"));
            }
        } else if verdict == Verdict::Accepted {
            parts.push(format!("{} checked", counted(demands, "declaration")));
            parts.push(format!("{} healed", counted(healed, "producer")));
            if let Some(class) = result_class {
                parts.push(format!("result lane {class}"));
            }
        } else {
            for severity in SEVERITIES {
                let count = self.count(severity);
                if count > 0 {
                    parts.push(counted(count, severity_name(severity)));
                }
            }
        }
        let path = if is_named { format!("{}: ", self.label(self.file)) } else { String::new() };
        let verdict = match verdict {
            Verdict::Accepted => "accepted",
            Verdict::Rejected => "rejected",
            Verdict::Malformed => "malformed",
        };
        format!("{path}{verdict}: {}", parts.join(", "))
    }

    fn db(&self) -> &'a Database {
        &self.inputs.db
    }

    /// The diagnostics that are not in `seen` yet. It adds them.
    fn unseen(&self, seen: &mut Seen) -> Vec<&Diagnostic> {
        let mut unseen = Vec::new();
        for diagnostic in &self.report.diagnostics {
            // A warning about a line of Python says the same, whichever caller's value reaches it.
            let is_repeated = diagnostic.severity() == Severity::Warning && self.file.is_python(self.db());
            let origin = diagnostic.origin().filter(|_| !is_repeated).map(|origin| origin.span);
            if seen.0.insert(DiagnosticKey { code: diagnostic.code, span: diagnostic.span, origin }) {
                unseen.push(diagnostic);
            }
        }
        unseen
    }

    fn omitted(&self, severity: Severity) -> usize {
        match severity {
            Severity::Error => self.report.omitted_errors,
            Severity::Warning => self.report.omitted_warnings,
        }
    }

    /// A line such as "mix.lane: 12 more errors not shown" for each severity that is past the cap.
    fn omissions(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for severity in SEVERITIES {
            let omitted = self.omitted(severity);
            if omitted > 0 {
                let more = counted(omitted, &format!("more {}", severity_name(severity)));
                lines.push(format!("{}: {more} not shown", self.label(self.file)));
            }
        }
        lines
    }

    fn label(&self, file: File) -> String {
        self.inputs.label(file, self.file)
    }

    /// Where a span starts, in the form `mix.lane:8:5`, which terminals and editors can follow.
    fn place(&self, span: Span) -> String {
        let LineColumn { line, column } = span.start(self.db());
        format!("{}:{line}:{column}", self.label(span.file))
    }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// Checks a file and shows its diagnostics. Gives the function `name`, unless the verdict is past `worst`.
pub(crate) fn checked_entry(
    inputs: &Inputs,
    file: File,
    name: &str,
    worst: Verdict,
    console: &mut Console,
) -> CommandOutcome<(Entry, Verdict)> {
    let checked = CheckedFile::new(inputs, file);
    let verdict = checked.report.verdict;
    human::print(&checked, &mut Seen::default(), console);
    if verdict != Verdict::Accepted {
        console.message(checked.summary(false));
    }
    if verdict > worst {
        return Err(verdict.into());
    }
    let entry = entry_named(&inputs.db, file, name).map_err(|error| console.error(error))?;
    Ok((entry, verdict))
}
