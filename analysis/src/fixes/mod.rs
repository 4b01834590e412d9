//! Edits that mend a diagnostic. They are worked out on request only.

mod bindings;
mod bless;
mod lookup;
mod order;
mod product;
mod qualifier;
mod renaming;
mod sources;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::NeededChecksum;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::graph::Site;
use lanekeeper_syntax::{TextRange, TextSize};

pub use self::order::pin_all;
pub use self::sources::{CannotBless, SourceToBless, sources_to_bless};
use crate::db::{Database, File, Span};
use crate::diagnostics::{Diagnostic, Remedy};
use crate::names::items::FunctionKey;
use crate::root::graph;
use crate::root::positions::Positioned;
use crate::root::summary::Finding;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// The edits do not overlap, and may be in several files.
    pub edits: Vec<Edit>,
    pub preferred: bool,
    /// If there are any, the edits are not ready: take these checksums and call [`Fix::fill_in`].
    pub needs_checksums: Vec<NeededChecksum>,
}

/// Stands in an edit for a checksum that is not known yet. No program can hold it.
const CHECKSUM_GAP: &str = "\0";

impl Fix {
    pub fn new(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { title: title.into(), edits, preferred: false, needs_checksums: Vec::new() }
    }

    /// Takes one checksum for each of [`Fix::needs_checksums`], which are in the order of their gaps.
    pub fn fill_in(&mut self, checksums: &[Checksum]) {
        self.needs_checksums.clear();
        for checksum in checksums {
            let edit = self.edits.iter_mut().find(|edit| edit.text.contains(CHECKSUM_GAP));
            let edit = edit.expect("each needed checksum has a gap");
            edit.text = edit.text.replacen(CHECKSUM_GAP, &checksum.to_string(), 1);
        }
    }
}

impl Edit {
    pub fn replace(file: File, range: TextRange, text: impl Into<String>) -> Self {
        Self { span: Span { file, range }, text: text.into() }
    }

    pub fn insert(file: File, at: TextSize, text: impl Into<String>) -> Self {
        Self::replace(file, TextRange::empty(at), text)
    }
}

/// The text of `file` after those of `edits` that are in it.
pub fn apply_edits(db: &Database, file: File, edits: &[Edit]) -> String {
    let whole = Span { file, range: TextRange::up_to(TextSize::of(file.text(db))) };
    edited(db, whole, edits.iter().filter(|edit| edit.span.file == file))
}

/// The text of `span` after these edits, which must be inside it.
fn edited<'a>(db: &Database, span: Span, edits: impl Iterator<Item = &'a Edit>) -> String {
    let text = span.file.text(db);
    let mut edits: Vec<_> = edits.collect();
    edits.sort_by_key(|edit| (edit.span.range.start(), edit.span.range.end()));
    let mut edited = String::with_capacity(span.range.len().into());
    let mut copied = usize::from(span.range.start());
    for edit in edits {
        edited += &text[copied..edit.span.range.start().into()];
        edited += &edit.text;
        copied = edit.span.range.end().into();
    }
    edited + &text[copied..span.range.end().into()]
}

/// A failing demand or an unstable decision, with its origin found again.
struct Blamed<'a> {
    db: &'a Database,
    /// The file whose check reported it.
    file: File,
    root: Positioned,
    finding: &'a Finding,
    /// The demand, or the value that is decided on.
    start: NodeId,
    fault: Fault,
    origin: NodeId,
}

impl<'a> Blamed<'a> {
    fn new(db: &'a Database, file: File, root: &FunctionKey, finding: &'a Finding) -> Option<Self> {
        let root = Positioned::new(db, graph(db, root.function(db)?));
        let (start, fault) = finding.fault(root.checked())?;
        let origin = *root.checked().blame(start, fault).last()?;
        Some(Self { db, file, root, finding, start, fault, origin })
    }

    /// Each site where the origin is written, if it is a reduction. A shared one has several.
    fn origin_sites(&self) -> impl Iterator<Item = Site> {
        let reductions = self.root.checked().graph.reductions.iter();
        reductions.filter(|written| written.node == self.origin).map(|written| written.site)
    }

    /// Words for a title, such as " in stats.lane", if the span is not in the reader's file.
    fn elsewhere(&self, span: Span) -> String {
        if span.file == self.file { String::new() } else { format!(" in {}", span.file.name(self.db)) }
    }
}

/// The fixes for a diagnostic of this revision, best first.
pub fn fixes(db: &Database, diagnostic: &Diagnostic) -> Vec<Fix> {
    let _span = tracing::debug_span!("fixes", code = diagnostic.code.name()).entered();
    let Span { file, range } = diagnostic.span;
    match &diagnostic.remedy {
        Remedy::None => Vec::new(),
        Remedy::Replace(text) => vec![replacement(db, diagnostic.span, text)],
        Remedy::Rewrite { range, texts } => {
            texts.iter().map(|text| replacement(db, Span { file, range: *range }, text)).collect()
        }
        Remedy::MarkUnused => {
            vec![Fix::new(
                format!("Rename to `_{}`", shorten(diagnostic.span.text(db))),
                vec![Edit::insert(file, range.start(), "_")],
            )]
        }
        Remedy::Lookup { root, mismatch } => match root.function(db) {
            Some(root) => {
                lookup::fixes(db, diagnostic.anchor.file, &Positioned::new(db, graph(db, root)), *mismatch)
            }
            None => Vec::new(),
        },
        Remedy::Blamed { root, finding } => match Blamed::new(db, diagnostic.anchor.file, root, finding) {
            Some(blamed) => fixes_for_origin(&blamed),
            None => Vec::new(),
        },
    }
}

fn replacement(db: &Database, span: Span, text: &str) -> Fix {
    const MAX_TITLE_BYTES: usize = 120;
    let one_line = |text: &str| {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.len() <= MAX_TITLE_BYTES { line } else { shorten(&line).into_owned() }
    };
    let title = if text.trim().is_empty() {
        format!("Remove `{}`", one_line(span.text(db)))
    } else {
        format!("Change to `{}`", one_line(text))
    };
    Fix::new(title, vec![Edit::replace(span.file, span.range, text)])
}

fn fixes_for_origin(blamed: &Blamed) -> Vec<Fix> {
    let (mut fixes, alternatives) = match blamed.fault {
        Fault::Ungrounded => (bless::fixes(blamed), vec![qualifier::weaken(blamed)]),
        Fault::WeakerThan(_) => (
            order::pins(blamed),
            vec![qualifier::demand_at_producer(blamed), order::round_once(blamed), qualifier::weaken(blamed)],
        ),
        Fault::Unstable => (
            order::pins(blamed),
            vec![
                qualifier::demand_at_producer(blamed),
                order::round_once(blamed),
                qualifier::accept_instability(blamed),
            ],
        ),
    };
    fixes.extend(alternatives.into_iter().flatten());
    fixes
}
