//! Turns the summaries' findings into one report for a file.

mod hover;
mod wording;

use lanekeeper_analysis::{Code, Database, Diagnostic, File, Report, Span};
use lanekeeper_base::{TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::hover::{ValueFacts, value_at};
use crate::callers::leading_units;
use crate::catalogue::Row;
use crate::contracts::Contract;
use crate::flow::{Fault, Finding, Reach, summary};
use crate::source::{Db, has_comment, module, span};
use crate::values::{Aspect, Mark};

/// Through how many imports a demand is looked for, which this file's calls may then break.
const IMPORT_DEPTH: usize = 3;

/// Checks a Python file, with its calls into the project's other files.
pub fn check(db: &Database, file: File) -> Report {
    let _span = tracing::debug_span!("check_python").entered();
    let module = module(db, file);
    let mistakes = module
        .mistakes
        .iter()
        .map(|it| Diagnostic::new(it.code, Span { file, range: it.range }, &it.message));
    let diagnostics = mistakes.chain(blames(db, file).iter().map(|blame| wording::diagnostic(db, blame)));
    Report::new(diagnostics.collect(), module.contracts.iter().filter(|it| it.kind.is_demand()).count())
}

/// The well-formed contracts, in the order of the text.
pub fn contracts(db: &Database, file: File) -> &[Contract] {
    if has_comment(db, file) { &module(db, file).contracts } else { &[] }
}

/// The first line of the first statement with a demand.
pub fn first_demand(db: &Database, file: File) -> Option<Span> {
    let demand = contracts(db, file).iter().find(|contract| contract.kind.is_demand())?;
    Some(first_line(db, Span { file, range: demand.statement }))
}

/// An origin, with what a fix needs to know of it.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The whole expression. Under Numba it is the call of `prange`, or the `fastmath=` keyword.
    pub span: Span,
    pub row: &'static Row,
    /// The qualified name of what is called.
    pub callee: String,
    /// Whether all the operands are known to be NumPy's.
    pub is_numpy: bool,
    pub in_numba: bool,
    pub members_are_texts: bool,
    /// The expression that a set is walked through.
    pub walked: Option<Span>,
}

/// The origins that are to blame for a diagnostic of this revision, nearest first.
pub fn origins(db: &Database, diagnostic: &Diagnostic) -> Vec<Origin> {
    let is_its = |blame: &&Blame| {
        (blame.code, blame.span, blame.anchor) == (diagnostic.code, diagnostic.span, diagnostic.anchor)
    };
    let blamed =
        blames(db, diagnostic.anchor.file).iter().find(is_its).into_iter().flat_map(|blame| &blame.blamed);
    let origin = |mark: &Mark| {
        let (source, row) = (&mark.source, mark.source.row?);
        let parallel_loop =
            source.walked.filter(|_| source.in_numba && row.fixes.iter().any(|fix| fix == "range"));
        Some(Origin {
            span: span(db, parallel_loop.unwrap_or(source.site)),
            row,
            callee: source.callee.to_string(),
            is_numpy: source.is_numpy,
            in_numba: source.in_numba,
            members_are_texts: source.members_are_texts,
            walked: source.walked.filter(|_| !source.in_numba).map(|site| span(db, site)),
        })
    };
    blamed.filter_map(origin).collect()
}

/// A diagnostic before it is worded.
struct Blame {
    code: Code,
    finding: Finding,
    span: Span,
    anchor: Span,
    /// The marks that are at fault, one for each origin, nearest first. There is at least one.
    blamed: Vec<Mark>,
}

fn first_line(db: &Db, Span { file, range }: Span) -> Span {
    let text = &file.text(db)[range];
    let line = text.split(['\n', '\r']).next().unwrap_or_default().trim_end();
    Span { file, range: TextRange::at(range.start(), TextSize::of(line)) }
}

fn is_near_contracts(db: &Db, file: File) -> bool {
    let mut seen = FxHashSet::from_iter([file]);
    let mut level = vec![file];
    for depth in 0..=IMPORT_DEPTH {
        if level.iter().any(|file| has_comment(db, *file)) {
            return true;
        }
        let imports =
            level.iter().filter(|_| depth < IMPORT_DEPTH).flat_map(|file| file.modules(db).values());
        level = imports.copied().filter(|file| seen.insert(*file)).collect();
    }
    false
}

fn findings(db: &Db, file: File) -> impl Iterator<Item = &Finding> {
    let has_own = has_comment(db, file);
    let leading =
        if !has_own && is_near_contracts(db, file) { leading_units(db, file) } else { FxHashSet::default() };
    module(db, file).roots.iter().flat_map(move |id| {
        let reach = if has_own || leading.contains(id) { Reach::THOROUGH } else { Reach::ORDER };
        &summary(db, file, *id, reach).findings
    })
}

/// The marks that are at fault in a finding, nearest first, and the code that they give.
fn at_fault(finding: &Finding) -> Option<(Code, Vec<Mark>)> {
    let select = |test: &dyn Fn(&Mark) -> bool| {
        let mut marks: Vec<_> = finding.marks.iter().filter(|mark| test(mark)).cloned().collect();
        marks.sort_by_key(|mark| mark.distance);
        let mut seen = FxHashSet::default();
        marks.retain(|mark| seen.insert((mark.origin(), mark.source.walked)));
        Some(marks).filter(|marks| !marks.is_empty())
    };
    let code = match finding.fault {
        Fault::Demand(demand) => match select(&|mark| mark.causes.intersects(demand.forbidden())) {
            Some(marks) => return Some((Code::ClassViolation, marks)),
            None => return Some((Code::UncheckedDemand, select(&|mark| mark.aspect == Aspect::Unseen)?)),
        },
        Fault::OrderInSum | Fault::OrderInNumbering | Fault::OrderInRows => Code::UnstableOrder,
        Fault::Race => Code::DataRace,
        Fault::Decision => Code::UnstableDecision,
    };
    Some((code, select(&|_| true)?))
}

#[salsa::tracked(no_eq)]
fn blames(db: &dyn salsa::Database, file: File) -> Vec<Blame> {
    // A statement may be reached from several roots, and gives one finding of each sort.
    let mut merged: Vec<Finding> = Vec::new();
    let mut index = FxHashMap::default();
    for finding in findings(db, file) {
        let position = *index.entry((finding.fault, finding.statement)).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(earlier) => {
                if at_fault(earlier).map(|(code, _)| code) != Some(Code::ClassViolation)
                    && !earlier.calls.is_empty()
                {
                    earlier.calls.clone_from(&finding.calls);
                }
                earlier.marks.extend(&finding.marks);
            }
            None => merged.push(finding.clone()),
        }
    }
    let mut failing = FxHashSet::default();
    for finding in &merged {
        if let Some((Code::ClassViolation, marks)) = at_fault(finding) {
            failing.extend(marks.iter().map(Mark::origin));
        }
    }
    let mut seen = FxHashSet::default();
    let mut warned_elsewhere = FxHashSet::default();
    let blame = |finding: Finding| {
        let (code, mut blamed) = at_fault(&finding)?;
        let statement = first_line(db, span(db, finding.statement));
        let is_own = statement.file == file;
        if !matches!(finding.fault, Fault::Demand(_)) {
            blamed.retain(|mark| !failing.contains(&mark.origin()));
            // A warning that another file gives by itself is that file's.
            let is_theirs = || {
                findings(db, statement.file)
                    .any(|it| (it.fault, it.statement) == (finding.fault, finding.statement))
            };
            if blamed.is_empty()
                || code == Code::UnstableDecision && !has_comment(db, statement.file)
                || !is_own && is_theirs()
            {
                return None;
            }
            // An order that is handed to another file may reach many of its lines, and the first one says enough.
            if !is_own && !warned_elsewhere.insert((code, blamed[0].origin())) {
                return None;
            }
        }
        let call = finding.calls.iter().rev().find(|call| call.unit.file == file);
        let anchor = if is_own { statement } else { first_line(db, span(db, *call?)) };
        let line = statement.file.lines(db).line_column(statement.range.start()).line;
        seen.insert((code, statement.file, line)).then_some(Blame {
            code,
            finding,
            span: statement,
            anchor,
            blamed,
        })
    };
    merged.into_iter().filter_map(blame).collect()
}
