//! Fixes at the reduction: an `order:`, or rounding once.

use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::{Class, Family, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blamed, Edit, Fix};
use crate::db::{Database, File, Span};
use crate::items::function_named;
use crate::limits::expansion;
use crate::positions::enclosing;
use crate::root::{FindingKind, Place, RootGraph, graph, roots, summary};

/// The class to raise each written reduction to.
#[derive(Default)]
struct Pins(FxHashMap<Place, (Family, Class)>);

impl Pins {
    /// Adds every place where one of `origins` is written.
    fn add(&mut self, root: &RootGraph, origins: &[NodeId], class: Class) {
        let checked = &root.checked;
        for &(node, site) in checked.graph.reductions.iter().filter(|(node, _)| origins.binary_search(node).is_ok())
        {
            let family = checked[node].op.kernel().expect("a reduction has a kernel").family();
            let pin = self.0.entry(root.place(site)).or_insert((family, class));
            pin.1 = pin.1.min(class);
        }
    }

    /// An `order:` holds for every caller, so it must not lower a reduction that one of them runs serially.
    fn respect_other_callers(&mut self, db: &Database, file: File) {
        for place in roots(db, file).into_iter().flat_map(|root| &summary(db, root).serial) {
            if let Some(pin) = self.0.get_mut(place) {
                pin.1 = Class::Exact;
            }
        }
    }

    fn is_serial(&self) -> bool {
        self.0.values().any(|pin| pin.1 == Class::Exact)
    }

    fn edits(&self, db: &Database) -> Vec<Edit> {
        let edit = |(place, &(family, class)): (&Place, &(Family, Class))| {
            let (span, word) = (place.span(db), family.order_for(class));
            let call = enclosing::<ast::Call>(db, span)?;
            Some(match call.labelled_arg("order") {
                Some(order) => Edit::replace(span.file, order.value()?.range(), word),
                None => {
                    Edit::insert(span.file, call.args().last()?.range().end(), format!(", order: {word}"))
                }
            })
        };
        let mut edits: Vec<_> = self.0.iter().filter_map(edit).collect();
        edits.sort_by_key(|edit| (edit.span.file.path(db), edit.span.range.start()));
        edits
    }
}

/// The preferred fix on the origin, and before it the same on every origin if there are others.
pub(super) fn pins(blamed: &Blamed) -> Vec<Fix> {
    let (checked, db) = (&*blamed.root.entry.checked, blamed.db);
    let pinned = |origins: &[NodeId]| {
        let mut pins = Pins::default();
        pins.add(&blamed.root.graph, origins, blamed.fault.needed_class());
        pins.respect_other_callers(db, blamed.file);
        pins
    };
    // One written demand fails once in each call of its function.
    let demands = checked.failures.iter().map(|failure| failure.demand);
    let starts = demands
        .filter(|&demand| blamed.root.graph.place(checked[demand].site) == blamed.finding.place)
        .chain([blamed.start]);
    let (one, all) = (pinned(&[blamed.origin]), pinned(&checked.origins(starts, blamed.fault)));

    let site = checked[blamed.origin].site;
    let (family, class) = one.0[&blamed.root.graph.place(site)];
    let (word, place) = (family.order_for(class), blamed.elsewhere(blamed.root.span(site)));
    let title = match word {
        "oracle" => format!("Use the serial order: `order: oracle`{place} (exact, serial)"),
        "tree" => format!("Use a fixed tree: `order: tree`{place} (replay, parallel)"),
        _ => format!("Use fixed blocks: `order: {word}`{place} (replay, parallel)"),
    };
    let mut fixes = vec![Fix::new(title, one.edits(db))];
    if all.0.len() > one.0.len() {
        let cost = if all.is_serial() { "serial" } else { "parallel" };
        fixes.insert(
            0,
            Fix::new(
                format!("Pin every origin: `order:` on {} reductions ({cost})", all.0.len()),
                all.edits(db),
            ),
        );
    }
    fixes[0].preferred = true;
    fixes
}

pub(super) fn round_once(blamed: &Blamed) -> Option<Fix> {
    let (db, checked) = (blamed.db, &blamed.root.entry.checked);
    let sites = checked.graph.reductions.iter().filter(|&&(node, _)| node == blamed.origin);
    let spans: FxHashSet<Span> = sites.map(|&(_, site)| blamed.root.span(site)).collect();
    let (mut edits, mut rounded) = (Vec::new(), "");
    for span in spans {
        rounded = match span.text(db) {
            "sum" => "fsum",
            "sum_by" => "fsum_by",
            _ => return None,
        };
        if function_named(db, span.file, rounded.into()).is_some() {
            return None;
        }
        edits.push(Edit::replace(span.file, span.range, rounded));
        if let Some(order) = enclosing::<ast::Call>(db, span)?.labelled_arg("order") {
            edits.push(Edit::replace(span.file, with_its_comma(&order), ""));
        }
    }
    edits.sort_by_key(|edit| edit.span.range.start());
    let place = blamed.elsewhere(edits.first()?.span);
    Some(Fix::new(format!("Round once: `{rounded}`{place} (exact, parallel)"), edits))
}

/// An argument with what separates it from its neighbour.
fn with_its_comma(argument: &ast::Arg) -> TextRange {
    let (node, range) = (argument.syntax(), argument.range());
    match (node.prev_sibling(), node.next_sibling()) {
        (Some(before), _) if before.kind() == SyntaxKind::Arg => {
            TextRange::new(before.text_range().end(), range.end())
        }
        (_, Some(after)) => TextRange::new(range.start(), after.text_range().start()),
        _ => range,
    }
}

/// One round of `lane fix` for a file that is not malformed: the preferred fix on every origin of every
/// failure, hidden ones too, in the files that are `editable`. Once no failure can be helped, the same for
/// unstable decisions. Apply the edits and ask again, until there are none.
pub fn pin_all(db: &Database, file: File, editable: impl Fn(File) -> bool) -> Vec<Edit> {
    let roots = roots(db, file);
    let edits_for = |for_failures: bool| {
        let mut pins = Pins::default();
        for &root in &roots {
            let is_entry = root.key(db).file == file && !expansion(db, file).called.contains(root.key(db));
            let is_wanted = |kind: &FindingKind| match kind {
                FindingKind::Failure(_) => for_failures,
                FindingKind::Unstable(_) => !for_failures && is_entry,
                _ => false,
            };
            if summary(db, root).findings.iter().any(|finding| is_wanted(&finding.kind)) {
                let root = graph(db, root);
                if for_failures { pin_failures(&root, &mut pins) } else { pin_decisions(&root, &mut pins) }
            }
        }
        pins.0.retain(|place, _| editable(place.function.file));
        pins.respect_other_callers(db, file);
        pins.edits(db)
    };
    Some(edits_for(true)).filter(|edits| !edits.is_empty()).unwrap_or_else(|| edits_for(false))
}

fn pin_failures(root: &RootGraph, pins: &mut Pins) {
    let checked = &root.checked;
    for class in [Class::Exact, Class::Replay] {
        let demands = checked
            .failures
            .iter()
            .map(|failure| failure.demand)
            .filter(|&demand| checked.demanded(demand) == class);
        pins.add(root, &checked.origins(demands, Fault::WeakerThan(class)), class);
    }
}

fn pin_decisions(root: &RootGraph, pins: &mut Pins) {
    let checked = &root.checked;
    // Pinning what one operand of a comparison reads leaves the other for the next round.
    let inputs = checked.unstable.decisions.iter().map(|decision| decision.input);
    pins.add(root, &checked.origins(inputs, Fault::Unstable), Class::Replay);
}
