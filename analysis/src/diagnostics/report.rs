//! Checks a file: gathers what is wrong, drops repeats, caps the list, and only then words it.

use std::cell::OnceCell;
use std::rc::Rc;

use lanekeeper_lattice::check::FailureKind;
use lanekeeper_syntax::TextRange;
use lanekeeper_syntax::ast::AstNode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::Blamer;
use super::pending::{PendingDiagnostic, PendingDiagnostics};
use super::{Diagnostic, MAX_PER_SEVERITY, Report, phrases, text};
use crate::body::lowered;
use crate::code::{Code, Severity, Verdict};
use crate::db::{Database, File, MAX_SOURCE_BYTES, Span};
use crate::names::import_graph::{imports_by_line, imports_first};
use crate::names::items::{Function, function_named};
use crate::root::limits::{ImportedExpansion, MAX_TOTAL_SIZE, own_expansion};
use crate::root::overlap::summarise_during;
use crate::root::roots_in;
use crate::root::summary::{FindingKind, summary};

/// Checks a file, with all that it imports.
pub fn check(db: &Database, file: File) -> Report {
    Checker::default().check(db, file)
}

/// Checks many files, and does not look again at an import that it has found free of errors.
///
/// No file that it has seen may change while it is in use.
#[derive(Default)]
pub struct Checker {
    /// Files that have no error, and import none that has.
    accepted: FxHashSet<File>,
    /// The text of all of `accepted`, which bounds what any file can import from among them.
    source_bytes: usize,
    /// The expanded size of all of `accepted`, which is a bound in the same way.
    expanded_size: u64,
}

impl Checker {
    pub fn check(&mut self, db: &Database, file: File) -> Report {
        let _span = tracing::debug_span!("check", path = %file.path(db).display()).entered();
        let is_new = |import: File| !self.accepted.contains(&import);
        let files: Vec<File> = imports_by_line(db, file, is_new).into_iter().map(|(file, _)| file).collect();
        let source_bytes: usize = files.iter().map(|file| file.parse(db).text().len()).sum();
        let expansion = (self.source_bytes + source_bytes <= MAX_SOURCE_BYTES)
            .then(|| ImportedExpansion::of(db, &imports_first(db, [file], is_new)));
        let fits = expansion.as_ref().is_some_and(|new| new.size <= MAX_TOTAL_SIZE - self.expanded_size);
        if !fits && !self.accepted.is_empty() {
            // The bounds may count files that this one does not import, so only an exact count can refuse it.
            tracing::debug!("the accepted files together pass a limit, so this one is checked afresh");
            *self = Self::default();
            return self.check(db, file);
        }
        let report = check_files(db, file, &files, expansion.as_ref());
        if report.verdict == Verdict::Accepted {
            for file in files {
                if self.accepted.insert(file) {
                    self.source_bytes += file.parse(db).text().len();
                    self.expanded_size += own_expansion(db, file).size;
                }
            }
        }
        report
    }
}

/// `files` are `file` and those of its imports that may hold errors. With too much text, there is no `expansion`.
fn check_files(db: &Database, file: File, files: &[File], expansion: Option<&ImportedExpansion>) -> Report {
    let mut found = PendingDiagnostics::default();
    let roots = find_diagnostics(db, file, files, expansion, &mut found);
    let mut found = found.into_vec();

    // A call can break a demand in any import, even one that has no error by itself.
    let concerns_imports = found.iter().any(|found| found.span.file != file);
    let file_order = FileOrder::new(db, file, concerns_imports);
    sort_and_drop_repeats(&mut found, &file_order);
    let verdict = found.iter().map(|found| found.code.verdict()).max().unwrap_or(Verdict::Accepted);

    let (errors, warnings): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|found| found.code.severity() == Severity::Error);
    let omitted_errors = errors.len().saturating_sub(MAX_PER_SEVERITY);
    let omitted_warnings = warnings.len().saturating_sub(MAX_PER_SEVERITY);
    let mut diagnostics = Vec::new();
    for pending in
        errors.into_iter().take(MAX_PER_SEVERITY).chain(warnings.into_iter().take(MAX_PER_SEVERITY))
    {
        let mut diagnostic = pending.word();
        if let Some(line) = file_order.import_line(diagnostic.anchor.file)
            && let Some(import) = file.parse(db).file().imports().nth(line)
        {
            diagnostic.anchor = Span { file, range: import.range() };
        }
        diagnostics.push(diagnostic);
    }

    let own_roots: Vec<_> = roots.into_iter().filter(|root| root.key(db).file == file).collect();
    let main = function_named(db, file, "main".into()).filter(|main| own_roots.contains(main));
    let healed = match main {
        Some(main) => summary(db, main).healed,
        None => own_roots.iter().map(|&root| summary(db, root).healed).sum(),
    };
    Report {
        verdict,
        is_expanded: !own_roots.is_empty(),
        result_class: main.and_then(|main| summary(db, main).result_class),
        diagnostics,
        omitted_errors,
        omitted_warnings,
        demands: own_roots.iter().map(|&root| lowered(db, root).written_classes).sum(),
        healed,
    }
}

/// Adds all that is wrong with `files` to `found`, and returns the functions that were checked as roots.
fn find_diagnostics<'db>(
    db: &'db Database,
    file: File,
    files: &[File],
    expansion: Option<&ImportedExpansion>,
    found: &mut PendingDiagnostics<'db>,
) -> Vec<Function<'db>> {
    let Some(expansion) = expansion else {
        let span = Span { file, range: TextRange::default() };
        found.add(Diagnostic::new(Code::LimitExceeded, span, text::TOO_MUCH_SOURCE));
        return Vec::new();
    };
    if !text::check_bytes(db, file, false, found) {
        return Vec::new();
    }
    let roots = if expansion.is_within_limits() { roots_in(db, files.iter().copied()) } else { Vec::new() };
    summarise_during(db, file, &roots, || {
        for &other in files {
            if other == file || text::check_bytes(db, other, true, found) {
                text::check_syntax(db, other, found);
                text::check_imports(db, other, found);
                text::check_functions(db, other, other == file, found);
            }
        }
        text::check_limits(db, file, expansion, found);
    });
    for &root in &roots {
        check_root(db, file, root, found);
    }
    roots
}

/// The order in which a report goes through a file and its imports.
struct FileOrder {
    /// Each file, with the index of the checked file's `import` line that leads to it.
    files: Vec<(File, Option<usize>)>,
    ranks: FxHashMap<File, usize>,
}

impl FileOrder {
    /// Walking the imports for each file of a long chain would be quadratic, so that is done only on request.
    fn new(db: &Database, file: File, with_imports: bool) -> Self {
        let files = imports_by_line(db, file, |_| with_imports);
        let ranks = files.iter().enumerate().map(|(rank, &(file, _))| (file, rank)).collect();
        Self { files, ranks }
    }

    fn rank(&self, file: File) -> usize {
        self.ranks[&file]
    }

    fn import_line(&self, file: File) -> Option<usize> {
        let (_, line) = self.files[self.rank(file)];
        line
    }
}

fn sort_and_drop_repeats(found: &mut Vec<PendingDiagnostic>, file_order: &FileOrder) {
    // The sort is stable, so that of the failures at one position the first root's is kept.
    found.sort_by_key(|found| {
        (
            found.code.severity(),
            file_order.rank(found.span.file),
            found.span.range.start(),
            found.code.verdict(),
        )
    });
    let mut seen = FxHashSet::default();
    found.retain(|found| {
        // A demand fails once, whichever way each of its calls fails.
        let is_failed_demand = found.code.verdict() == Verdict::Rejected;
        let kind = if is_failed_demand { Code::ClassViolation } else { found.code };
        seen.insert((found.span, kind))
    });
}

fn check_root<'db>(db: &'db Database, file: File, root: Function<'db>, found: &mut PendingDiagnostics<'db>) {
    let findings = &summary(db, root).findings;
    if findings.is_empty() {
        return;
    }
    let key = root.key(db);
    // One root's failures share its positions and its table of readers, which are made only if needed.
    let blamer = Rc::new(OnceCell::new());
    for finding in findings {
        let code = code_of(&finding.kind);
        // An import's own warnings show when it is checked itself.
        if code.severity() == Severity::Warning && key.file != file {
            continue;
        }
        // A caller may pin what this function leaves free.
        if code == Code::UnstableDecision && own_expansion(db, file).called.contains(key) {
            continue;
        }
        let span = finding.written_at.span(db);
        let blamer = blamer.clone();
        found.add_later(code, span, move || {
            // With no origin and no call to show, the root's graph is not needed.
            if finding.site.frame == 0
                && let Some(message) = phrases::without_chain(&finding.kind)
            {
                return Diagnostic::new(code, span, message);
            }
            blamer.get_or_init(|| Blamer::new(db, file, root)).diagnostic(code, finding)
        });
    }
}

fn code_of(kind: &FindingKind) -> Code {
    match kind {
        FindingKind::Failure(failure) => match failure.kind {
            FailureKind::Ungrounded => Code::UngroundedDemand,
            FailureKind::TooWeak => Code::ClassViolation,
        },
        FindingKind::BadBless(_) => Code::BadBless,
        FindingKind::Unstable(_) => Code::UnstableDecision,
        FindingKind::LengthMismatch(_) => Code::LengthMismatch,
        FindingKind::TypeMismatch(_) => Code::TypeMismatch,
        FindingKind::KeyMismatch(_) => Code::KeyMismatch,
        FindingKind::NotAKey(_) => Code::NotAKey,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn two_warnings_at_one_position_are_each_reported_once() {
        let text = "package p
            func f() Column[Float] { return scan([1, 2]) > [1, 2, 3] }
            func g() Column[Float] { return f() }
            func main() Column[Float] { return f() }";
        let mut db = Database::default();
        let file = db.add_file(Path::new("main.lane"));
        db.set_contents(file, Ok(text.into()));
        let codes: Vec<_> = check(&db, file).diagnostics.iter().map(|found| found.code).collect();
        assert_eq!(codes, [Code::LengthMismatch, Code::UnstableDecision]);
    }
}
