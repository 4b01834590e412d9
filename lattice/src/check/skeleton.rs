//! The part of a value graph that healing depends on.
//!
//! Healing asks only which demands lie on the ways from the root's result to each healable reduction. A node from
//! which no way leads to such a reduction has no bearing on that, and one from which all ways go on through a single
//! vertex can be passed over. Most nodes are of these two kinds, and dominators are the dearest pass of the checker.

use super::Adjacency;
use crate::graph::Graph;
use crate::operation::{Demand, Op};
use crate::{NodeId, Operands, Poll};

/// The healable reductions of a graph, with the demands, forks and recurrences that may lead to them.
///
/// A way between two of these passes the same vertices here as it does in the graph.
pub(super) struct Skeleton {
    /// The node of each vertex, in build order. The demands of one qualifier on a record are one vertex.
    pub(super) nodes: Vec<NodeId>,
    /// For each vertex, the vertices that it reads. The last row is that of [`Skeleton::result`].
    pub(super) reads: Adjacency,
}

impl Skeleton {
    pub(super) fn new(graph: &Graph, poll: Poll) -> Self {
        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        // For each node, the first vertex on all its ways to a healable reduction, if it has such a way.
        let mut vertices: Vec<Option<u32>> = Vec::with_capacity(graph.nodes.len());
        for node in graph.ids() {
            poll.at(node.index());
            let op = graph[node].op;
            let mut add_vertex = || {
                nodes.push(node);
                nodes.len() as u32 - 1
            };
            // Carried edges point forward, so the edges of a recurrence have to wait for the end of the sweep.
            if matches!(op, Op::Recurrence(_)) {
                vertices.push(Some(add_vertex()));
                continue;
            }
            let reads = distinct_vertices(&graph.reads(node), &vertices);
            let own_vertex = if let Op::Demand(Demand { record: Some(first), .. }) = op {
                if first == node { Some(add_vertex()) } else { vertices[first.index()] }
            } else {
                let is_demand_on_vertex = op.demand().is_some() && !reads.is_empty();
                (op.is_healable() || is_demand_on_vertex || reads.len() > 1).then(add_vertex)
            };
            if let Some(reader) = own_vertex {
                edges.extend(reads.iter().map(|&read| (reader, read)));
            }
            vertices.push(own_vertex.or(reads.first().copied()));
        }

        let mut add_edges = |reader: u32, reads: &[NodeId]| {
            edges.extend(reads.iter().filter_map(|read| Some((reader, vertices[read.index()]?))));
        };
        for node in graph.loops.iter().flat_map(|each| each.recurrences.clone()).map(NodeId) {
            add_edges(vertices[node.index()].expect("a recurrence is a vertex"), &graph.reads(node));
        }
        add_edges(nodes.len() as u32, &graph.result);
        Self { reads: Adjacency::new(nodes.len() + 1, &edges), nodes }
    }

    /// The extra vertex, after those of the nodes, that reads the root's result.
    pub(super) fn result(&self) -> u32 {
        self.nodes.len() as u32
    }
}

#[inline]
fn distinct_vertices(reads: &[NodeId], vertices: &[Option<u32>]) -> Operands<u32> {
    let mut distinct = Operands::default();
    for vertex in reads.iter().filter_map(|read| vertices[read.index()]) {
        if !distinct.contains(&vertex) {
            distinct.push(vertex);
        }
    }
    distinct
}
