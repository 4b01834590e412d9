//! Edits that mend a diagnostic. They are worked out on request only.

mod bless;
mod order;
mod qualifier;

use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::TextRange;

pub use self::bless::{SourceToBless, sources_to_bless};
pub use self::order::pin_all;
use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::Data;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::check::blame::Fault;

use crate::db::{Database, File, Span};
use crate::diagnostics::{Diagnostic, Remedy};
use crate::positions::Positioned;
use crate::root::{Finding, FindingKind, graph};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    /// They do not overlap, and may be in several files.
    pub edits: Vec<Edit>,
    pub preferred: bool,
    /// If set, the edits are not ready: take this data's checksum and call [`Fix::fill_in`].
    pub needs_checksum: Option<Data>,
}

/// Stands in an edit for a checksum that is not known yet. No program can hold it.
const CHECKSUM_GAP: &str = "\0";

impl Fix {
    fn new(title: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { title: title.into(), edits, preferred: false, needs_checksum: None }
    }

    pub fn fill_in(&mut self, checksum: Checksum) {
        self.needs_checksum = None;
        for edit in &mut self.edits {
            edit.text = edit.text.replace(CHECKSUM_GAP, &checksum.to_string());
        }
    }
}

impl Edit {
    fn replace(file: File, range: TextRange, text: impl Into<String>) -> Self {
        Self { span: Span { file, range }, text: text.into() }
    }

    fn insert(file: File, at: lanekeeper_syntax::TextSize, text: impl Into<String>) -> Self {
        Self::replace(file, TextRange::empty(at), text)
    }
}

/// The text of `file` after those of `edits` that are in it.
pub fn apply_edits(db: &Database, file: File, edits: &[Edit]) -> String {
    let text = file.parse(db).text();
    let mut edits: Vec<_> = edits.iter().filter(|edit| edit.span.file == file).collect();
    edits.sort_by_key(|edit| (edit.span.range.start(), edit.span.range.end()));
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        edited += &text[copied..edit.span.range.start().into()];
        edited += &edit.text;
        copied = edit.span.range.end().into();
    }
    edited + &text[copied..]
}

/// A failing demand or an unstable decision, with its origin found again.
struct Blamed<'a> {
    db: &'a Database,
    /// The file whose check reported it.
    file: File,
    root: Positioned,
    finding: &'a Finding,
    start: NodeId,
    fault: Fault,
    origin: NodeId,
}

impl Blamed<'_> {
    /// " in stats.lane" where the span is not in the reader's file.
    fn elsewhere(&self, span: Span) -> String {
        if span.file == self.file { String::new() } else { format!(" in {}", span.file.name(self.db)) }
    }
}

/// The fixes for a diagnostic of this revision, best first.
pub fn fixes(db: &Database, diagnostic: &Diagnostic) -> Vec<Fix> {
    let Span { file, range } = diagnostic.span;
    match &diagnostic.remedy {
        Remedy::None => Vec::new(),
        Remedy::Replace(text) => {
            let title = if text.is_empty() {
                format!("Remove `{}`", diagnostic.span.text(db))
            } else {
                format!("Change to `{text}`")
            };
            vec![Fix::new(title, vec![Edit::replace(file, range, text)])]
        }
        Remedy::MarkUnused => {
            vec![Fix::new(
                format!("Rename to `_{}`", shorten(diagnostic.span.text(db))),
                vec![Edit::insert(file, range.start(), "_")],
            )]
        }
        Remedy::Blamed { root, finding } => {
            blamed(db, diagnostic.anchor.file, root, finding).map_or_else(Vec::new, |blamed| {
                let mut fixes = match blamed.fault {
                    Fault::Ungrounded => bless::fixes(&blamed),
                    _ => order::pins(&blamed)
                        .into_iter()
                        .chain(qualifier::demand_at_producer(&blamed))
                        .chain(order::round_once(&blamed))
                        .collect(),
                };
                fixes.extend(match finding.kind {
                    FindingKind::Unstable(_) => qualifier::accept_instability(&blamed),
                    _ => qualifier::weaken(&blamed),
                });
                fixes
            })
        }
    }
}

fn blamed<'a>(
    db: &'a Database,
    file: File,
    root: &crate::FunctionKey,
    finding: &'a Finding,
) -> Option<Blamed<'a>> {
    let root = Positioned::new(db, graph(db, root.function(db)?));
    let (start, fault) = finding.fault(&root.entry.checked)?;
    let origin = *root.entry.checked.blame(start, fault).last()?;
    Some(Blamed { db, file, root, finding, start, fault, origin })
}
