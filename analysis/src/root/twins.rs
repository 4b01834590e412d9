//! Finds where a path of blame jumps to an identical expression elsewhere.
//!
//! Identical expressions are one node, which sits where the first of them is written. A reader may have come through a
//! later one: its *twin*.

use std::cell::OnceCell;

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::check::blame::Observer;
use lanekeeper_lattice::columnwise::Columnwise;
use lanekeeper_lattice::graph::Site;
use rustc_hash::{FxHashMap, FxHashSet};

use super::occurrences::Occurrences;
use super::positions::Positioned;

/// Finding twins expands the root again. In a graph with more nodes, only an origin that is written twice is worth that
/// delay after each edit.
const MAX_NODES_ALWAYS_SEARCHED: usize = 20_000;

/// The twin through which each node of a path is read, for those that have one.
pub(crate) type Twins = FxHashMap<NodeId, Site>;

/// Finds the twins of one root.
#[derive(Default)]
pub(crate) struct TwinFinder {
    occurrences: OnceCell<Occurrences>,
    repeated_reductions: OnceCell<FxHashSet<NodeId>>,
}

impl TwinFinder {
    /// The twins on a path that starts at a demand, or at the operand of a decision, which is written at `site`.
    pub(crate) fn behind(&self, checked: &Checked, site: Site, path: &[NodeId]) -> Twins {
        let Some(occurrences) = self.occurrences(checked, path) else { return Twins::default() };
        let first = occurrences.first_of(path[0]);
        if checked[path[0]].site == site {
            return along(checked, occurrences, first, path);
        }
        let deciders = occurrences.all.iter().filter(|occurrence| occurrence.site == site);
        let mut inputs = deciders.flat_map(|decider| decider.inputs());
        along(
            checked,
            occurrences,
            inputs.find(|&input| occurrences.all[input].node == path[0]).or(first),
            path,
        )
    }

    /// The twins on a path that starts at the value in a slot of the root.
    pub(crate) fn behind_slot(&self, checked: &Checked, slot: u32, path: &[NodeId]) -> Twins {
        let Some(occurrences) = self.occurrences(checked, path) else { return Twins::default() };
        let start = occurrences.slots(0, Slots { first: slot, count: 1 })[0];
        along(checked, occurrences, Some(start), path)
    }

    /// A node of `path` that the observer reads through a twin, with that twin.
    pub(crate) fn read_by(
        &self,
        checked: &Checked,
        observer: Observer,
        path: &[NodeId],
    ) -> Option<(NodeId, Site)> {
        let occurrences = self.occurrences(checked, path)?;
        let inputs = match observer {
            Observer::Node(reader) => occurrences.all[occurrences.first_of(reader)?].inputs().collect(),
            Observer::Result => occurrences.result.clone(),
        };
        let mut inputs = inputs.into_iter().map(|input| &occurrences.all[input]);
        let twin =
            inputs.find(|input| input.site != checked[input.node].site && path.contains(&input.node))?;
        Some((twin.node, twin.site))
    }

    /// The root's occurrences, if they are worth their cost for this path.
    fn occurrences(&self, checked: &Checked, path: &[NodeId]) -> Option<&Occurrences> {
        let repeated = || {
            let repeats = checked.graph.reductions.iter().filter(|it| it.site != checked[it.node].site);
            repeats.map(|written| written.node).collect()
        };
        let is_worth = checked.graph.nodes.len() <= MAX_NODES_ALWAYS_SEARCHED
            || self.repeated_reductions.get_or_init(repeated).contains(path.last()?);
        is_worth.then(|| self.occurrences.get_or_init(|| Occurrences::new(checked)))
    }
}

/// Follows `path` through the text, from the occurrence `start` of its first node.
fn along(checked: &Checked, occurrences: &Occurrences, start: Option<usize>, path: &[NodeId]) -> Twins {
    let mut twins = Twins::default();
    let mut reached = start;
    for (index, &node) in path.iter().enumerate() {
        let Some(occurrence) = reached.map(|reached| &occurrences.all[reached]) else { break };
        if occurrence.site != checked[node].site {
            twins.insert(node, occurrence.site);
        }
        reached = path.get(index + 1).and_then(|&next| {
            let mut inputs = occurrence.inputs();
            inputs.find(|&input| occurrences.all[input].node == next).or(occurrences.first_of(next))
        });
    }
    twins
}

/// The places to name for a twin and for the site that it repeats. Two calls of one function share its text, so there
/// it is the calls.
pub(crate) fn distinct_places(root: &Positioned, twin: Site, first: Site) -> [Site; 2] {
    let graph = &root.checked().graph;
    let mut pairs = graph.call_path(twin).zip(graph.call_path(first));
    pairs.find(|&(one, other)| root.span(one) != root.span(other)).unwrap_or((twin, first)).into()
}

/// Words for each of two [`distinct_places`], such as "the `sum` in `total`".
pub(crate) fn name_places(root: &Positioned, places: [Site; 2]) -> [String; 2] {
    let are_alike = root.entry.quoted(places[0]) == root.entry.quoted(places[1]);
    places.map(|site| {
        // A `mean` shares only its sum with a `sum`.
        let is_formula = matches!(
            root.checked().graph.instruction(site),
            Instruction::Columnwise(call)
                if matches!(call.function, Columnwise::Mean | Columnwise::Dot | Columnwise::Variance)
        );
        let part = if is_formula && !are_alike { "a part of " } else { "" };
        format!("{part}the {} in {}", root.entry.quoted(site), root.entry.holder(site))
    })
}
