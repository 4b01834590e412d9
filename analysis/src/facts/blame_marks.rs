//! Which occurrences a drawing marks as blame: those that the failing place itself reads.

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::check::blame::Fault;
use rustc_hash::FxHashSet;

use crate::root::occurrences::{Occurrence, Occurrences};

/// Each walk can cross the whole graph, and a drawing with more bold paths says nothing more.
const MAX_BLAME_PATHS: usize = 200;

/// Every number here is an index into [`Occurrences::all`].
#[derive(Default)]
pub(super) struct BlameMarks {
    pub(super) on_paths: FxHashSet<usize>,
    /// Each is an input, and then its reader.
    pub(super) edges: FxHashSet<(usize, usize)>,
    /// The ends of the paths.
    pub(super) blamed_origins: FxHashSet<usize>,
    /// Every origin behind the start of a path.
    pub(super) origins: FxHashSet<usize>,
}

impl BlameMarks {
    /// Marks each reported failure, and then each unstable decision.
    pub(super) fn new(checked: &Checked, occurrences: &Occurrences) -> Self {
        let all = &occurrences.all;
        let reported = checked.failures.iter().filter(|failure| !failure.hidden);
        let failures = reported
            .filter_map(|&failure| Some((occurrences.first_of(failure.demand)?, checked.fault_of(failure))));
        let decisions = checked.unstable.decisions.iter().filter_map(|decision| {
            let deciders = all.iter().filter(|occurrence| occurrence.site == decision.site);
            let input =
                deciders.flat_map(Occurrence::inputs).find(|&input| all[input].node == decision.input);
            Some((input.or(occurrences.first_of(decision.input))?, Fault::Unstable))
        });
        let mut marks = Self::default();
        for (start, fault) in failures.chain(decisions).take(MAX_BLAME_PATHS) {
            let node = all[start].node;
            marks.mark_path(all, start, &checked.blame(node, fault));
            marks.mark_origins(all, start, &checked.origins([node], fault));
        }
        marks
    }

    fn mark_path(&mut self, all: &[Occurrence], start: usize, path: &[NodeId]) {
        let mut reader = start;
        self.on_paths.insert(start);
        for &node in path.iter().skip(1) {
            let Some(input) = all[reader].inputs().find(|&input| all[input].node == node) else { continue };
            self.on_paths.insert(input);
            self.edges.insert((input, reader));
            reader = input;
        }
        self.blamed_origins.insert(reader);
    }

    /// `origins` is sorted.
    fn mark_origins(&mut self, all: &[Occurrence], start: usize, origins: &[NodeId]) {
        let mut visited = vec![false; all.len()];
        let mut pending = vec![start];
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut visited[index], true) {
                continue;
            }
            if origins.binary_search(&all[index].node).is_ok() {
                self.origins.insert(index);
            }
            pending.extend(all[index].inputs());
        }
    }
}
