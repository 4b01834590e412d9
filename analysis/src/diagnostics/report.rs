//! Checks a file: gathers what is wrong, drops repeats, caps the list, and only then words it.

use std::cell::OnceCell;
use std::rc::Rc;

use lanekeeper_syntax::TextRange;
use lanekeeper_syntax::ast::AstNode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::Blamer;
use super::{Code, Diagnostic, Report, Severity, Verdict, text};
use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::import_graph::{imports_by_line, imports_first};
use crate::items::{Function, function_named};
use crate::limits::{ImportedExpansion, SOURCE_BYTES, TOTAL_SIZE, own_expansion};
use crate::root::{FindingKind, roots_in, summary};
use crate::signatures::signature;

const MAX_OF_A_SEVERITY: usize = 200;

struct Candidate<'db> {
    code: Code,
    span: Span,
    word: Box<dyn FnOnce() -> Diagnostic + 'db>,
}

#[derive(Default)]
pub(super) struct Candidates<'db>(Vec<Candidate<'db>>);

impl<'db> Candidates<'db> {
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        self.add_later(diagnostic.code, diagnostic.span, || diagnostic);
    }

    /// `word` runs only if the diagnostic is reported.
    pub(super) fn add_later(&mut self, code: Code, span: Span, word: impl FnOnce() -> Diagnostic + 'db) {
        self.0.push(Candidate { code, span, word: Box::new(word) });
    }
}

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
    /// The same bound on their expanded size.
    expanded_size: u64,
}

impl Checker {
    pub fn check(&mut self, db: &Database, file: File) -> Report {
        let is_new = |import: File| !self.accepted.contains(&import);
        let files: Vec<File> = imports_by_line(db, file, is_new).into_iter().map(|(file, _)| file).collect();
        let source_bytes: usize = files.iter().map(|file| file.parse(db).text().len()).sum();
        let expansion = (self.source_bytes + source_bytes <= SOURCE_BYTES)
            .then(|| ImportedExpansion::of(db, &imports_first(db, [file], is_new)));
        let fits = expansion.as_ref().is_some_and(|new| new.size <= TOTAL_SIZE - self.expanded_size);
        if !fits && !self.accepted.is_empty() {
            // The bounds may count files that this one does not import, so only an exact count can refuse it.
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
    let mut found = Candidates::default();
    let mut checked_roots = Vec::new();
    match expansion {
        None => {
            let span = Span { file, range: TextRange::default() };
            found.add(Diagnostic::new(Code::LimitExceeded, span, text::TOO_MUCH_SOURCE));
        }
        Some(expansion) if text::check_bytes(db, file, false, &mut found) => {
            for &other in files {
                if other == file || text::check_bytes(db, other, true, &mut found) {
                    text::check_syntax(db, other, &mut found);
                    text::check_imports(db, other, &mut found);
                    text::check_functions(db, other, other == file, &mut found);
                }
            }
            text::check_limits(db, file, expansion, &mut found);
            if expansion.is_within_limits() {
                checked_roots = roots_in(db, files.iter().copied());
            }
            for &root in &checked_roots {
                check_root(db, file, root, &mut found);
            }
        }
        Some(_) => {}
    }

    let mut found = found.0;
    // A call can break a demand in any import, even one that has no error by itself.
    let concerns_imports = found.iter().any(|found| found.span.file != file);
    let by_line = imports_by_line(db, file, |_| concerns_imports);
    let order: FxHashMap<_, _> =
        by_line.into_iter().enumerate().map(|(rank, (file, line))| (file, (rank, line))).collect();
    // Stable, so that of failures at one position the first root's is kept.
    found.sort_by_key(|found| {
        (found.code.severity(), order[&found.span.file].0, found.span.range.start(), found.code.verdict())
    });
    // A demand fails once, whichever way each of its calls fails.
    let kind = |code: Code| Some(code).filter(|code| code.verdict() != Verdict::Rejected);
    let mut seen = FxHashSet::default();
    found.retain(|found| seen.insert((found.span, kind(found.code))));
    let verdict = found.iter().map(|found| found.code.verdict()).max().unwrap_or(Verdict::Accepted);
    let warnings = found.split_off(found.partition_point(|found| found.code.severity() == Severity::Error));
    let [omitted_errors, omitted_warnings] =
        [&found, &warnings].map(|all| all.len().saturating_sub(MAX_OF_A_SEVERITY));
    let reported = [found, warnings].into_iter().flat_map(|all| all.into_iter().take(MAX_OF_A_SEVERITY));
    let anchored = |mut diagnostic: Diagnostic| {
        let import =
            order[&diagnostic.anchor.file].1.and_then(|line| file.parse(db).file().imports().nth(line));
        diagnostic.anchor = import.map_or(diagnostic.anchor, |import| Span { file, range: import.range() });
        diagnostic
    };

    checked_roots.retain(|root| root.key(db).file == file);
    let main = function_named(db, file, "main".into()).filter(|main| checked_roots.contains(main));
    Report {
        verdict,
        is_expanded: !checked_roots.is_empty(),
        result_class: main.and_then(|main| summary(db, main).result_class),
        diagnostics: reported.map(|found| anchored((found.word)())).collect(),
        omitted_errors,
        omitted_warnings,
        demands: checked_roots.iter().map(|&root| written_classes(db, root)).sum(),
        healed: main
            .as_ref()
            .map_or(&checked_roots[..], std::slice::from_ref)
            .iter()
            .map(|&root| summary(db, root).healed)
            .sum(),
    }
}

fn written_classes(db: &Database, function: Function) -> usize {
    let on_locals =
        source_map(db, function).locals.iter().filter(|local| local.written_class.is_some()).count();
    on_locals + usize::from(signature(db, function).result.class.is_some())
}

fn check_root<'db>(db: &'db Database, file: File, root: Function<'db>, found: &mut Candidates<'db>) {
    let (findings, key) = (&summary(db, root).findings, root.key(db));
    if findings.is_empty() {
        return;
    }
    // One root's failures share its positions and its table of readers, which are made only if needed.
    let blamer = Rc::new(OnceCell::new());
    for finding in findings {
        let (code, message) = match &finding.kind {
            FindingKind::Failure(failure) if failure.kind == lanekeeper_lattice::check::FailureKind::Ungrounded => (Code::UngroundedDemand, None),
            FindingKind::Failure(_) => (Code::ClassViolation, None),
            FindingKind::BadBless(cause) => (Code::BadBless, Some(super::phrases::bad_blessing(*cause))),
            // An import's own warnings show when it is checked itself.
            _ if key.file != file => continue,
            // A caller may pin what this function leaves free.
            FindingKind::Unstable(_) if own_expansion(db, file).called.contains(key) => continue,
            FindingKind::Unstable(_) => (Code::UnstableDecision, None),
            FindingKind::LengthMismatch(message) => (Code::LengthMismatch, Some(&**message)),
            FindingKind::TypeMismatch(message) => (Code::TypeMismatch, Some(&**message)),
        };
        let (span, blamer) = (finding.place.span(db), blamer.clone());
        found.add_later(code, span, move || match message {
            Some(message) if finding.site.frame == 0 => Diagnostic::new(code, span, message),
            _ => blamer.get_or_init(|| Blamer::new(db, file, root)).diagnostic(code, finding, message),
        });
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
