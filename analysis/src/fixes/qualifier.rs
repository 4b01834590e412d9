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
use crate::positions::enclosing;
use crate::root::{Place, ReachedFunctions, RootGraph, reached, roots};

pub(super) fn weaken(blamed: &Blamed) -> Option<Fix> {
    let class = if blamed.fault == Fault::Ungrounded {
        Class::Approx
    } else {
        blamed.root.entry.checked.class(blamed.start)?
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
    let (checked, class) = (&blamed.root.entry.checked, blamed.fault.needed_class());
    let mut edits = FxHashMap::default();
    let mut named = None;
    for &(_, site) in checked.graph.reductions.iter().filter(|&&(node, _)| node == blamed.origin) {
        let (site, binding) = nearest_binding(blamed, site)?;
        if binding.written_class.is_some_and(|written| written.satisfies(class)) {
            return None;
        }
        let enter = Place { instruction: binding.enter?, ..blamed.root.graph.place(site) };
        edits.insert(enter, qualify(blamed, site, class)?);
        named.get_or_insert((binding, blamed.root.span(site)));
    }
    let (binding, span) = named.filter(|_| helps(blamed, &edits, class))?;
    let cost = if class == Class::Exact { "serial" } else { "parallel" };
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
    blamed
        .root
        .entry
        .checked
        .graph.call_path(site)
        .find_map(|site| Some((site, blamed.root.entry.binding_around(site)?)))
}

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
fn helps(blamed: &Blamed, enters: &FxHashMap<Place, Edit>, class: Class) -> bool {
    let db = blamed.db;
    let complaints = |root: &RootGraph| -> FxHashSet<Place> {
        let checked = &root.checked;
        let failures = checked.failures.iter().map(|failure| checked[failure.demand].site);
        failures
            .chain(checked.graph.bad_blessings.iter().map(|&(site, _)| site))
            .map(|site| root.place(site))
            .collect()
    };
    let edited_functions: FxHashSet<_> = enters.keys().map(|enter| &enter.function).collect();
    roots(db, blamed.file).into_iter().all(|root| {
        let functions = reached(db, root);
        if !functions.keys.iter().any(|key| edited_functions.contains(key)) {
            return true;
        }
        let after = RootGraph::new(db, with_class(functions.clone(), enters, class));
        let failing = complaints(&after);
        let still_unstable = after
            .checked
            .unstable
            .decisions
            .iter()
            .any(|decision| after.place(decision.site) == blamed.finding.place);
        let is_own_root = *root.key(db) == blamed.root.graph.keys[0];
        let mended = !is_own_root || !(failing.contains(&blamed.finding.place) || still_unstable);
        mended && (failing.is_empty() || failing.is_subset(&complaints(&RootGraph::new(db, functions))))
    })
}

fn with_class(
    mut functions: ReachedFunctions,
    enters: &FxHashMap<Place, Edit>,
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
