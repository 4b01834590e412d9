//! The lengths that the text alone gives, for hovers and warnings.

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::{NodeId, Poll};
use tracing::debug_span;

use super::unfold::Unfolded;
use super::{Length, LengthFault, PerGroup};

#[derive(Debug, Default)]
pub struct Lengths {
    /// The rows of each node, or 0 where the text does not give it. In a loop, it is that of the later ticks.
    known: Vec<u64>,
    /// The same for the width.
    widths: Vec<u64>,
    /// The faults that the program has whatever its inputs are.
    pub faults: Vec<LengthFault>,
    /// Which rows stand for the groups of a key.
    pub per_group: PerGroup,
}

impl Lengths {
    pub fn from_text(graph: &Graph, poll: Poll) -> Self {
        let _span = debug_span!("lengths").entered();
        let mut unfolded = Unfolded::new(graph, None, poll);
        let known_length = |node| unfolded.rows_of(node).ok().and_then(Length::known).unwrap_or(0);
        let known = graph.ids().map(known_length).collect();
        let known_width = |node| unfolded.width_of(node).ok().and_then(Length::known).unwrap_or(0);
        let widths = graph.ids().map(known_width).collect();
        let per_group = PerGroup::new(graph, &mut unfolded, None, poll);
        let mut faults = unfolded.solver.faults;
        faults.retain(|fault| fault.kind.is_certain());
        Self { known, widths, faults, per_group }
    }

    /// The width of a node, where the text gives it.
    pub fn width_of(&self, node: NodeId) -> Option<u64> {
        let width = self.widths[node.index()];
        (width > 0).then_some(width)
    }

    /// The rows of a node, where the text gives them.
    pub fn of(&self, node: NodeId) -> Option<u64> {
        let length = self.known[node.index()];
        (length > 0).then_some(length)
    }
}
