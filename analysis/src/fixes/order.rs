//! Fixes at the reduction: an `order:`, or rounding once.

use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::graph::WrittenReduction;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Parse, SyntaxKind, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blamed, Edit, Fix, apply_edits, product, renaming};
use crate::catalogue::{Builtin, ORDER_LABEL, builtins_named, is_serial_at, matrix_product, pinning_order};
use crate::db::{Database, File, Span};
use crate::names::items::{Function, function_named};
use crate::root::limits::expansion;
use crate::root::positions::enclosing;
use crate::root::summary::{FindingKind, summary};
use crate::root::{InstructionKey, RootGraph, graph, roots};

/// An `order:` to write on one reduction.
#[derive(Clone, Copy)]
struct Pin {
    reduction: Op,
    /// The class that the order must reach.
    class: Class,
}

impl Pin {
    fn word(self) -> &'static str {
        let (word, _) = pinning_order(self.reduction, self.class);
        word
    }

    fn is_serial(self) -> bool {
        is_serial_at(self.reduction, self.class)
    }

    /// Writes the order in the call whose name is at `reduction`.
    fn edit_call(self, db: &Database, reduction: Span) -> Option<Edit> {
        let word = self.word();
        let call = enclosing::<ast::Call>(db, reduction)?;
        if let Some(order) = call.labelled_arg(ORDER_LABEL) {
            return Some(Edit::replace(reduction.file, order.value()?.range(), word));
        }
        let end = call.args().last()?.range().end();
        Some(Edit::insert(reduction.file, end, format!(", {ORDER_LABEL}: {word}")))
    }

    /// `elsewhere` names the reduction's file, if that is not the reader's.
    fn title(self, is_operator: bool, elsewhere: &str) -> String {
        let (word, kernel) = pinning_order(self.reduction, self.class);
        let order = if kernel.is_serial() {
            "the serial order"
        } else if kernel == Kernel::FoldTree {
            "a fixed tree"
        } else {
            "fixed blocks"
        };
        let mut text = format!("{ORDER_LABEL}: {word}");
        if is_operator {
            text = format!("{}(…, {text})", matrix_product().name);
        }
        let cost = if self.is_serial() { "serial" } else { "parallel" };
        format!("Use {order}: `{text}`{elsewhere} ({}, {cost})", kernel.class())
    }
}

/// Whether the reduction at this span is written as `@`, and not as a call.
fn is_operator(db: &Database, reduction: Span) -> bool {
    builtins_named(reduction.text(db)).next().is_none()
}

#[derive(Default)]
struct Pins {
    by_reduction: FxHashMap<InstructionKey, Pin>,
}

impl Pins {
    /// Pins every place where one of `origins`, which must be sorted, is written.
    fn add(&mut self, root: &RootGraph, origins: &[NodeId], class: Class) {
        let graph = &root.checked.graph;
        for &WrittenReduction { node, site } in &graph.reductions {
            if origins.binary_search(&node).is_ok() {
                let reduction = graph[node].op;
                let pin = self.by_reduction.entry(root.written_at(site)).or_insert(Pin { reduction, class });
                pin.class = pin.class.min(class);
            }
        }
    }

    /// An `order:` holds for every caller, so it must not lower a reduction that one of them runs serially.
    fn respect_other_callers(&mut self, db: &Database, file: File) {
        for reduction in roots(db, file).into_iter().flat_map(|root| &summary(db, root).serial) {
            if let Some(pin) = self.by_reduction.get_mut(reduction) {
                pin.class = Class::Exact;
            }
        }
    }

    fn is_serial(&self) -> bool {
        self.by_reduction.values().any(|pin| pin.is_serial())
    }

    /// The edits for a reader of `file`.
    fn edits(&self, db: &Database, file: File) -> Vec<Edit> {
        let edits = self.edits_where(db, file, |_| true);
        // A flat chain of operators becomes nested calls, which may pass the limit on nesting.
        let spans = self.by_reduction.keys().map(|reduction| reduction.span(db));
        let mut too_deep: FxHashSet<File> =
            spans.filter(|&span| is_operator(db, span)).map(|span| span.file).collect();
        too_deep.retain(|&edited| {
            let after = Parse::new(apply_edits(db, edited, &edits));
            after.errors().count() > edited.parse(db).errors().count()
        });
        if too_deep.is_empty() {
            return edits;
        }
        self.edits_where(db, file, |edited| !too_deep.contains(&edited))
    }

    /// The edits, apart from those on the operators of a file for which `rewrites_operators` is false.
    fn edits_where(&self, db: &Database, file: File, rewrites_operators: impl Fn(File) -> bool) -> Vec<Edit> {
        // Where insertions meet, a product ends before anything follows it, so each kind has its own list.
        let mut closings = Vec::new();
        let mut others = Vec::new();
        let mut to_rename = None;
        for (reduction, pin) in &self.by_reduction {
            let span = reduction.span(db);
            if !is_operator(db, span) {
                if let Some(edit) = pin.edit_call(db, span) {
                    others.push(edit);
                }
                continue;
            }
            if !rewrites_operators(span.file) {
                continue;
            }
            let Some(call) = product::as_call(db, span, pin.word()) else { continue };
            if let Some(hiding) = product::hiding_function(db, span.file) {
                // Files that are not seen here may call a library's function, so it must keep its name.
                if span.file != file || function_named(db, file, "main".into()).is_none() {
                    continue;
                }
                to_rename = Some(hiding);
            }
            closings.push(call.close);
            others.push(call.open);
            others.extend(call.comma);
        }
        if let Some(function) = to_rename {
            others.extend(renaming::rename_hiding_function(db, function));
        }
        let mut edits = closings;
        edits.append(&mut others);
        edits.sort_by_key(|edit| (edit.span.file.path(db), edit.span.range.start(), edit.span.range.end()));
        join_touching(edits)
    }
}

/// Makes one edit of sorted edits that touch, so that no editor has to decide which of them goes first.
pub(super) fn join_touching(edits: Vec<Edit>) -> Vec<Edit> {
    let mut joined: Vec<Edit> = Vec::new();
    for edit in edits {
        match joined.last_mut() {
            Some(last)
                if last.span.file == edit.span.file && last.span.range.end() == edit.span.range.start() =>
            {
                last.span.range = last.span.range.cover(edit.span.range);
                last.text += &edit.text;
            }
            _ => joined.push(edit),
        }
    }
    joined
}

/// The preferred fix on the origin, and before it the same on every origin if there are others.
pub(super) fn pins(blamed: &Blamed) -> Vec<Fix> {
    let db = blamed.db;
    let root = &*blamed.root.graph;
    let checked = &*root.checked;
    let pins_for = |origins: &[NodeId]| {
        let mut pins = Pins::default();
        pins.add(root, origins, blamed.fault.needed_class());
        pins.respect_other_callers(db, blamed.file);
        pins
    };
    // One written demand fails once in each call of its function.
    let mut starts = vec![blamed.start];
    for failure in &checked.failures {
        if root.written_at(checked[failure.demand].site) == blamed.finding.written_at {
            starts.push(failure.demand);
        }
    }
    let one = pins_for(&[blamed.origin]);
    let all = pins_for(&checked.origins(starts, blamed.fault));

    let mut fixes = Vec::new();
    let count = all.by_reduction.len();
    if count > one.by_reduction.len() {
        let cost = if all.is_serial() { "serial" } else { "parallel" };
        fixes.push(Fix::new(
            format!("Pin every origin: `order:` on {count} reductions ({cost})"),
            all.edits(db, blamed.file),
        ));
    }
    let site = checked[blamed.origin].site;
    let span = blamed.root.span(site);
    let title =
        one.by_reduction[&root.written_at(site)].title(is_operator(db, span), &blamed.elsewhere(span));
    fixes.push(Fix::new(title, one.edits(db, blamed.file)));
    // Not every `@` can be rewritten as a call.
    fixes.retain(|fix| !fix.edits.is_empty());
    if let Some(best) = fixes.first_mut() {
        best.preferred = true;
    }
    fixes
}

/// Calls the builtin that rounds once in place of the origin, if there is one and no function hides it.
pub(super) fn round_once(blamed: &Blamed) -> Option<Fix> {
    let db = blamed.db;
    let mut spans: Vec<Span> = blamed.origin_sites().map(|site| blamed.root.span(site)).collect();
    let mut seen = FxHashSet::default();
    spans.retain(|&span| seen.insert(span));
    let mut edits = Vec::new();
    let mut first_rounded = None;
    for span in spans {
        let rounded = builtins_named(span.text(db)).find_map(Builtin::rounded_once)?.name;
        first_rounded.get_or_insert(rounded);
        if function_named(db, span.file, rounded.into()).is_some() {
            return None;
        }
        edits.push(Edit::replace(span.file, span.range, rounded));
        if let Some(order) = enclosing::<ast::Call>(db, span)?.labelled_arg(ORDER_LABEL) {
            edits.push(Edit::replace(span.file, with_its_comma(&order), ""));
        }
    }
    edits.sort_by_key(|edit| edit.span.range.start());
    let elsewhere = blamed.elsewhere(edits.first()?.span);
    let rounded = first_rounded?;
    Some(Fix::new(format!("Round once: `{rounded}`{elsewhere} (exact, parallel)"), edits))
}

/// The range of an argument, together with what separates it from its neighbour.
pub(super) fn with_its_comma(argument: &ast::Arg) -> TextRange {
    let range = argument.range();
    if let Some(before) = argument.syntax().prev_sibling()
        && before.kind() == SyntaxKind::Arg
    {
        TextRange::new(before.text_range().end(), range.end())
    } else if let Some(after) = argument.syntax().next_sibling() {
        TextRange::new(range.start(), after.text_range().start())
    } else {
        range
    }
}

/// One round of `lane fix` for a file that is not malformed: the preferred fix on every origin of every
/// failure, hidden ones too, in the files that are `editable`. Once no failure can be helped, the same for
/// unstable decisions. Apply the edits and ask again, until there are none.
pub fn pin_all(db: &Database, file: File, editable: impl Fn(File) -> bool) -> Vec<Edit> {
    let _span = tracing::debug_span!("pin_all", path = %file.path(db).display()).entered();
    let roots = roots(db, file);
    let edits_for = |mut pins: Pins| {
        pins.by_reduction.retain(|reduction, _| editable(reduction.function.file));
        pins.respect_other_callers(db, file);
        pins.edits(db, file)
    };
    let edits = edits_for(pins_for_failures(db, &roots));
    if edits.is_empty() { edits_for(pins_for_decisions(db, file, &roots)) } else { edits }
}

fn pins_for_failures<'db>(db: &'db Database, roots: &[Function<'db>]) -> Pins {
    let mut pins = Pins::default();
    for &root in roots {
        // The summary is asked first, so that only a root with a failure costs a graph.
        if !summary(db, root).findings.iter().any(|finding| matches!(finding.kind, FindingKind::Failure(_))) {
            continue;
        }
        let root = graph(db, root);
        let checked = &*root.checked;
        for class in [Class::Exact, Class::Replay] {
            let failing = checked.failures.iter().map(|failure| failure.demand);
            let demands = failing.filter(|&demand| checked.demanded(demand) == class);
            pins.add(&root, &checked.origins(demands, Fault::WeakerThan(class)), class);
        }
    }
    pins
}

/// As with the warning, this looks only at those functions of `file` that none of its others calls.
fn pins_for_decisions<'db>(db: &'db Database, file: File, roots: &[Function<'db>]) -> Pins {
    let mut pins = Pins::default();
    for &root in roots {
        let key = root.key(db);
        if key.file != file || expansion(db, file).called.contains(key) {
            continue;
        }
        if !summary(db, root).findings.iter().any(|finding| matches!(finding.kind, FindingKind::Unstable(_)))
        {
            continue;
        }
        let root = graph(db, root);
        // Pinning what one operand of a comparison reads leaves the other for the next round.
        let inputs = root.checked.unstable.decisions.iter().map(|decision| decision.input);
        pins.add(&root, &root.checked.origins(inputs, Fault::Unstable), Class::Replay);
    }
    pins
}
