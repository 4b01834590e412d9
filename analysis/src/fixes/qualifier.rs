//! Fixes that write or change a class.

use std::sync::Arc;

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Class;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::Local;
use lanekeeper_syntax::ast::{self, AstNode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Blamed, Edit, Fix};
use crate::catalogue::is_serial_at;
use crate::root::positions::enclosing;
use crate::root::{InstructionKey, ReachedFunctions, RootGraph, reached, roots};

/// Writes the class that the value has in place of the one that is demanded.
pub(super) fn weaken(blamed: &Blamed) -> Option<Fix> {
    let class = if blamed.fault == Fault::Ungrounded {
        Class::Approx
    } else {
        blamed.root.checked().class(blamed.start)?
    };
    let span = blamed.root.span(blamed.finding.site);
    let title = format!("Weaken the demand to `{class}`{}", blamed.elsewhere(span));
    Some(Fix::new(title, vec![Edit { span, text: class.to_string() }]))
}

/// Writes `approx` on the binding that holds the decision.
pub(super) fn accept_instability(blamed: &Blamed) -> Option<Fix> {
    let (site, binding) = nearest_binding(blamed, blamed.finding.site)
        .filter(|(_, binding)| binding.written_class.is_none())?;
    let title = format!("Accept it: declare `{}` approx", shorten(&binding.name));
    Some(Fix::new(title, vec![qualify(blamed, site, Class::Approx)?]))
}

/// Writes the class on the bindings that name the origin, if the checker agrees that this helps.
pub(super) fn demand_at_producer(blamed: &Blamed) -> Option<Fix> {
    let class = blamed.fault.needed_class();
    let mut edits = FxHashMap::default();
    let mut first_binding = None;
    for site in blamed.origin_sites() {
        let (site, binding) = nearest_binding(blamed, site)?;
        if binding.written_class.is_some_and(|written| written.satisfies(class)) {
            return None;
        }
        let enter = InstructionKey { instruction: binding.enter?, ..blamed.root.graph.written_at(site) };
        edits.insert(enter, qualify(blamed, site, class)?);
        first_binding.get_or_insert((binding, blamed.root.span(site)));
    }
    let (binding, span) = first_binding?;
    if !helps(blamed, &edits, class) {
        return None;
    }
    let cost =
        if is_serial_at(blamed.root.checked()[blamed.origin].op, class) { "serial" } else { "parallel" };
    let title = format!(
        "Demand it at the producer: `{class} {}`{} ({cost})",
        shorten(&binding.name),
        blamed.elsewhere(span)
    );
    let mut edits: Vec<_> = edits.into_values().collect();
    edits.sort_by_key(|edit| edit.span.range.start());
    Some(Fix::new(title, edits))
}

/// The binding that holds the site, or else one that holds a call leading to it.
fn nearest_binding<'a>(blamed: &'a Blamed, site: Site) -> Option<(Site, &'a Local)> {
    let mut sites = blamed.root.checked().graph.call_path(site);
    sites.find_map(|site| Some((site, blamed.root.entry.binding_around(site)?)))
}

/// The edit that writes `class` on the binding around `site`.
fn qualify(blamed: &Blamed, site: Site, class: Class) -> Option<Edit> {
    let span = blamed.root.span(site);
    let binding = enclosing::<ast::Binding>(blamed.db, span).filter(|binding| !binding.is_broken())?;
    Some(match binding.class() {
        Some(written) => Edit::replace(span.file, written.text_range(), class.name()),
        None => Edit::insert(span.file, binding.name()?.text_range().start(), format!("{class} ")),
    })
}

/// Whether, with the class written at these `Enter` instructions, the finding is gone and nothing fails
/// that did not fail before. A failure that was only hidden counts as having failed.
fn helps(blamed: &Blamed, enters: &FxHashMap<InstructionKey, Edit>, class: Class) -> bool {
    let db = blamed.db;
    let edited_functions: FxHashSet<_> = enters.keys().map(|enter| &enter.function).collect();
    let target = &blamed.finding.written_at;
    for root in roots(db, blamed.file) {
        let functions = reached(db, root);
        if !functions.keys.iter().any(|key| edited_functions.contains(key)) {
            continue;
        }
        let after = RootGraph::new(db, with_class(functions.clone(), enters, class));
        let errors_after = errors(&after);
        if root.key(db) == blamed.root.graph.root() {
            let decisions = &after.checked.unstable.decisions;
            let is_still_unstable =
                decisions.iter().any(|decision| after.written_at(decision.site) == *target);
            if errors_after.contains(target) || is_still_unstable {
                return false;
            }
        }
        if !errors_after.is_empty() && !errors_after.is_subset(&errors(&RootGraph::new(db, functions))) {
            return false;
        }
    }
    true
}

/// Where the failing demands, hidden ones too, and the bad blessings of a root are written.
fn errors(root: &RootGraph) -> FxHashSet<InstructionKey> {
    let checked = &*root.checked;
    let failures = checked.failures.iter().map(|failure| checked[failure.demand].site);
    let bad_blessings = checked.graph.bad_blessings.iter().map(|&(site, _)| site);
    failures.chain(bad_blessings).map(|site| root.written_at(site)).collect()
}

/// The functions as they would be with the class written at these `Enter` instructions.
fn with_class(
    mut functions: ReachedFunctions,
    enters: &FxHashMap<InstructionKey, Edit>,
    class: Class,
) -> ReachedFunctions {
    for (key, function) in functions.keys.iter().zip(&mut functions.bodies) {
        for enter in enters.keys().filter(|enter| enter.function == *key) {
            Arc::make_mut(&mut function.body).code[enter.instruction as usize] =
                Instruction::Enter(Some(class));
        }
    }
    functions
}
