//! Edits that mend a diagnostic in Python source. They are worked out on request only.
//!
//! A row of the catalogue names its fixes. Each one finds its syntax again from the origin's range, and changes as
//! few characters as it can, so that the layout and the comments stay.

mod arguments;
mod imports;
mod named;
mod numba;
mod order;
mod settings;
mod source;
mod stand_in;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use lanekeeper_analysis::{Cause, Code, Database, Diagnostic, Edit, File, Fix, Span};
use ruff_text_size::{TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

use self::imports::Imports;
use self::named::{NamedFix, Subject};
use self::source::{Rewrite, Source, TextEdit};
use crate::{ContractKind, Origin, catalogue, check, contracts, origins, parse};

/// Walking a syntax tree recurses as deep as the tree is, and the parser bounds that.
const STACK_BYTES: usize = 16 << 20;

/// The fixes for a diagnostic of this revision, best first.
pub fn fixes(db: &Database, diagnostic: &Diagnostic) -> Vec<Fix> {
    let _span = tracing::debug_span!("python_fixes", code = diagnostic.code.name()).entered();
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, || {
        let mut requests: Vec<_> = origins(db, diagnostic).first().map(requests).unwrap_or_default();
        // A limit on threads leaves the other causes as they are.
        if !diagnostic.causes.contains(&Cause::Workers) {
            requests.retain(|request| request.fix != NamedFix::LimitThreads);
        }
        let mut fixes = Vec::new();
        for (request, rewrite) in requests.iter().zip(rewrites(db, &requests)) {
            let Some(mut rewrite) = rewrite else { continue };
            if request.file != diagnostic.anchor.file {
                rewrite.title += &format!(" in {}", request.file.name(db));
            }
            fixes.push(to_fix(request.file, rewrite));
        }
        fixes.extend(same_cpu(db, diagnostic));
        fixes
    })
}

/// One round of the preferred fixes for what `file` reports, sorted by file and offset.
///
/// A fix that touches another one's text is left to the next round. Rounds end, because each fix takes an origin
/// away and none is offered where it has been made already.
pub fn fix_all(db: &Database, file: File, may_edit: impl Fn(File) -> bool) -> Vec<Edit> {
    let _span = tracing::debug_span!("python_fix_all").entered();
    let report = check(db, file);
    let mut requests = Vec::new();
    // For each diagnostic, which of the requests belong to each of its origins.
    let mut diagnostics = Vec::new();
    let mut seen = FxHashMap::default();
    for diagnostic in &report.diagnostics {
        let mut by_origin = Vec::new();
        for origin in origins(db, diagnostic) {
            let key = (origin.span, origin.walked, std::ptr::from_ref(origin.row), origin.is_numpy);
            let indices = seen.entry(key).or_insert_with(|| {
                let first = requests.len();
                requests.extend(self::requests(&origin).into_iter().filter(|request| may_edit(request.file)));
                first..requests.len()
            });
            by_origin.push(indices.clone());
        }
        diagnostics.push(by_origin);
    }
    let rewrites = stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, || rewrites(db, &requests));

    let mut rounds: Vec<Round> = Vec::new();
    for by_origin in diagnostics {
        // Past an origin that stays, the demand fails whatever else is changed, and nothing else is offered.
        let preferred = by_origin.into_iter().map_while(|mut indices| {
            indices.find_map(|index| {
                Some((requests[index].file, rewrites[index].as_ref().filter(|it| it.preferred)?))
            })
        });
        for (file, rewrite) in preferred {
            let index = rounds.iter().position(|round| round.file == file).unwrap_or_else(|| {
                rounds.push(Round { file, extents: BTreeMap::new(), edits: Vec::new(), import: None });
                rounds.len() - 1
            });
            rounds[index].add(rewrite);
        }
    }
    rounds.into_iter().flat_map(|round| to_edits(round.file, round.import, round.edits)).collect()
}

/// The edits to one file that can be made at once.
struct Round {
    file: File,
    /// Where each rewrite ends, by where it starts.
    extents: BTreeMap<TextSize, TextSize>,
    edits: Vec<TextEdit>,
    import: Option<TextEdit>,
}

impl Round {
    fn add(&mut self, rewrite: &Rewrite) {
        let Some(extent) = rewrite.edits.iter().map(|edit| edit.range).reduce(TextRange::cover) else {
            return;
        };
        let nearest = self.extents.range(..=extent.end()).next_back();
        if nearest.is_some_and(|(_, &end)| end >= extent.start()) {
            return;
        }
        self.extents.insert(extent.start(), extent.end());
        self.edits.extend(rewrite.edits.iter().cloned());
        // Only the stand-ins are both preferred and imported, and they share one import.
        self.import = self.import.take().or_else(|| rewrite.import.clone());
    }
}

/// A fix to be tried at a place.
struct Request {
    file: File,
    fix: NamedFix<'static>,
    subject: Subject,
}

fn requests(origin: &Origin) -> Vec<Request> {
    let receiver = origin.callee.rsplit_once('.').map_or("", |(receiver, _)| receiver);
    // The names in a directory are all distinct texts.
    let is_listing = origin.row.result == "list";
    let named = origin.row.fixes.iter().filter_map(|name| NamedFix::parse(name));
    let request = |fix| {
        // A set stays a set, and is sorted where it is walked.
        let span = if fix == NamedFix::Sorted && !is_listing { origin.walked? } else { origin.span };
        let subject = Subject {
            range: TextRange::new(u32::from(span.range.start()).into(), u32::from(span.range.end()).into()),
            is_method: catalogue::is_array(receiver),
            // `math` gives Python's floats, and raises where a stand-in would give NaN.
            has_numpy_operands: origin.is_numpy && receiver != "math",
            is_compiled: origin.in_numba,
            is_set: !is_listing,
            is_totally_ordered: is_listing || origin.members_are_texts,
        };
        Some(Request { file: span.file, fix, subject })
    };
    named.filter_map(request).collect()
}

/// The answer to each request. Each file is parsed once.
fn rewrites(db: &Database, requests: &[Request]) -> Vec<Option<Rewrite>> {
    let mut rewrites: Vec<_> = requests.iter().map(|_| None).collect();
    let files: FxHashSet<File> = requests.iter().map(|request| request.file).collect();
    for file in files {
        let Ok(parsed) = parse(file.text(db)) else { continue };
        let source = Source::new(file.text(db), parsed.syntax(), parsed.tokens());
        let imports = Imports::new(&source);
        for (request, rewrite) in
            requests.iter().zip(&mut rewrites).filter(|(request, _)| request.file == file)
        {
            *rewrite = request.fix.rewrite(&source, &imports, request.subject);
        }
    }
    rewrites
}

/// Offers to weaken a demand that only the CPU breaks.
fn same_cpu(db: &Database, diagnostic: &Diagnostic) -> Option<Fix> {
    if diagnostic.code != Code::ClassViolation || diagnostic.causes != [Cause::Cpu] {
        return None;
    }
    let Span { file, range } = diagnostic.span;
    let demands = contracts(db, file).iter().filter(|contract| contract.kind == ContractKind::Replay);
    let enclosing = demands.filter(|contract| contract.statement.contains(range.start()));
    let comment = enclosing.min_by_key(|contract| contract.statement.len())?.comment;
    Some(to_fix(file, settings::same_cpu(file.text(db), u32::from(comment.start()).into())?))
}

fn to_fix(file: File, rewrite: Rewrite) -> Fix {
    Fix {
        preferred: rewrite.preferred,
        ..Fix::new(rewrite.title, to_edits(file, rewrite.import, rewrite.edits))
    }
}

fn to_edits(file: File, import: Option<TextEdit>, edits: Vec<TextEdit>) -> Vec<Edit> {
    let to_edit = |edit: TextEdit| {
        let [start, end] = [edit.range.start(), edit.range.end()].map(|offset| offset.to_u32().into());
        Edit::replace(file, lanekeeper_base::TextRange::new(start, end), edit.text)
    };
    source::in_order(import, edits).into_iter().map(to_edit).collect()
}
