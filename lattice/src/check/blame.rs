//! Walks from a weak value back to the operations that made it so.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::decisions::undecided_reads;
use super::heal::is_barrier;
use super::{Adjacency, Checked};
use crate::graph::Graph;
use crate::operation::{Demand, Op};
use crate::{Class, NodeId, Operands};

/// What a walk is looking for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The reductions that make a value too weak for this class.
    WeakerThan(Class),
    /// The sources and opaque calls that lack a blessing.
    Ungrounded,
    /// The free reductions that reach a decision.
    Unstable,
}

impl Fault {
    /// The class that a fix must raise the origin to.
    pub fn needed_class(self) -> Class {
        if self == Self::WeakerThan(Class::Exact) { Class::Exact } else { Class::Replay }
    }

    /// Whether the node has this fault, by itself or through what it reads.
    fn affects(self, checked: &Checked, node: NodeId) -> bool {
        match self {
            Self::WeakerThan(demanded) => checked.class(node) > Some(demanded),
            Self::Ungrounded => checked.is_ungrounded(node),
            Self::Unstable => checked.unstable.exposed[node.index()],
        }
    }

    /// Whether the node would have this fault even if none of its inputs did.
    fn starts_at(self, checked: &Checked, node: NodeId) -> bool {
        match self {
            Self::WeakerThan(demanded) => checked[node].op.own_class() > Some(demanded),
            Self::Ungrounded => checked.graph.needs_blessing(node),
            Self::Unstable => checked[node].op.own_class() == Some(Class::Approx),
        }
    }

    /// The inputs through which this fault can reach the node.
    fn suspects(self, checked: &Checked, node: NodeId) -> Operands<NodeId> {
        match self {
            Self::WeakerThan(_) => checked.graph.reads(node),
            Self::Ungrounded => checked.graph.inputs(node),
            Self::Unstable => undecided_reads(&checked.graph, node),
        }
    }
}

/// Searches depth first, so that the leftmost origin is the one that is blamed.
pub(super) fn path_to_origin(checked: &Checked, start: NodeId, mut fault: Fault) -> Vec<NodeId> {
    // Of several classes that are too weak, the weakest is the one to explain.
    if matches!(fault, Fault::WeakerThan(_)) && checked.class(start) == Some(Class::Approx) {
        fault = Fault::WeakerThan(Class::Replay);
    }
    let mut visited = vec![false; checked.graph.nodes.len()];
    visited[start.index()] = true;
    let mut path = vec![start];
    while let Some(&node) = path.last() {
        let suspects = fault.suspects(checked, node);
        let next = suspects.iter().find(|&&next| !visited[next.index()] && fault.affects(checked, next));
        // A source inside an opaque call is blamed before the call, so grounding blames on the way out.
        if fault.starts_at(checked, node) && (fault != Fault::Ungrounded || next.is_none()) {
            break;
        }
        if let Some(&next) = next {
            visited[next.index()] = true;
            path.push(next);
        } else {
            path.pop();
        }
    }
    path
}

pub(super) fn origins(
    checked: &Checked,
    starts: impl IntoIterator<Item = NodeId>,
    fault: Fault,
) -> Vec<NodeId> {
    let mut visited = vec![false; checked.graph.nodes.len()];
    let mut pending: Vec<_> = starts.into_iter().collect();
    let mut origins = Vec::new();
    while let Some(node) = pending.pop() {
        if visited[node.index()] || !fault.affects(checked, node) {
            continue;
        }
        visited[node.index()] = true;
        if fault.starts_at(checked, node) {
            origins.push(node);
        }
        pending.extend(fault.suspects(checked, node).iter());
    }
    origins.sort_unstable();
    origins
}

/// A reader outside a demand that observes the demand's origin, and so keeps it from being healed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observer {
    Node(NodeId),
    /// The root's result holds the origin itself, or something else that the demand reads.
    Result,
}

/// All that lies behind a value with a fault.
pub struct Trail {
    fault: Fault,
    /// The nodes from that value to the origin that is blamed.
    path: Vec<NodeId>,
    /// The first node of each written origin, in build order.
    pub origins: Vec<NodeId>,
    /// Everything that the value reads, at any distance.
    behind: OnceCell<SearchTree>,
}

impl Trail {
    fn new(checked: &Checked, start: NodeId, fault: Fault) -> Self {
        let mut origins = checked.origins([start], fault);
        let mut written_at = FxHashSet::default();
        origins.retain(|&origin| {
            let site = checked[origin].site;
            written_at.insert((checked.graph.function_index(site), site.instruction))
        });
        Self { fault, path: checked.blame(start, fault), origins, behind: OnceCell::new() }
    }
}

/// Traces many faults of one graph.
///
/// One weak value often spoils many demands in a row. Each of them walks only as far as that value,
/// and they share the trail behind it.
pub struct Tracer {
    /// How many readers each node has, counted up to 255.
    reader_counts: Vec<u8>,
    /// A trail may be as large as the graph, so only one is kept.
    last_trail: RefCell<Option<Rc<Trail>>>,
    reads: OnceCell<Adjacency>,
    /// Everything that the root's result reads, at any distance.
    live: OnceCell<SearchTree>,
}

impl Tracer {
    pub fn new(checked: &Checked) -> Self {
        let mut reader_counts = vec![0u8; checked.graph.nodes.len()];
        for node in checked.graph.ids() {
            for input in checked.graph.inputs(node).iter() {
                reader_counts[input.index()] = reader_counts[input.index()].saturating_add(1);
            }
        }
        Self { reader_counts, last_trail: RefCell::default(), reads: OnceCell::new(), live: OnceCell::new() }
    }

    /// The path that [`Checked::blame`] gives, and the trail that it ends in, which has all origins of `start`.
    pub fn trace(&self, checked: &Checked, start: NodeId, fault: Fault) -> (Vec<NodeId>, Rc<Trail>) {
        // The trail starts where the path forks, or where the paths of other demands may join it.
        let mut path = Vec::new();
        let mut node = start;
        while (node == start || self.reader_counts[node.index()] < 2) && !fault.starts_at(checked, node) {
            let suspects = fault.suspects(checked, node);
            let mut faulty = suspects.iter().filter(|&&next| fault.affects(checked, next));
            let Some(&next) = faulty.next() else { break };
            if faulty.next().is_some() {
                break;
            }
            path.push(node);
            node = next;
        }
        let reusable = self.last_trail.take().filter(|trail| trail.path[0] == node && trail.fault == fault);
        let trail = reusable.unwrap_or_else(|| Rc::new(Trail::new(checked, node, fault)));
        self.last_trail.replace(Some(trail.clone()));
        path.extend(&trail.path);
        (path, trail)
    }

    /// The binding demand nearest the origin that stopped the healing on its way down `path`.
    pub fn barrier(checked: &Checked, path: &[NodeId]) -> Option<NodeId> {
        let class = checked.demanded(path[0]);
        path.iter().rev().copied().find(|&node| is_barrier(checked[node].op, class))
    }

    /// The reader outside `demand` through which the root's result sees the origin of its trail, if there is one.
    pub fn observer(&self, checked: &Checked, demand: NodeId, trail: &Trail) -> Option<Observer> {
        let graph = &checked.graph;
        let reads = self.reads.get_or_init(|| read_edges(graph));
        let search = |start, avoided| SearchTree::new(reads, graph.nodes.len() + 1, start, avoided);
        let demand = vertex(graph, demand);
        let result = result_vertex(graph);
        let origin = trail.path.last()?.0;

        // Find a way from the origin out to the result that does not pass through the demand.
        let mut way_out = self.live.get_or_init(|| search(result, None)).way_back_from(origin)?;
        if way_out.contains(&demand) {
            way_out = search(result, Some(demand)).way_back_from(origin)?;
        }

        // The observer is the first vertex on that way that the demand does not read.
        let behind = trail.behind.get_or_init(|| search(vertex(graph, trail.path[0]), None));
        let mut before_trail = FxHashSet::default();
        let mut pending = vec![demand];
        while let Some(node) = pending.pop() {
            if !behind.contains(node) && before_trail.insert(node) {
                pending.extend(reads.row(node as usize));
            }
        }
        let outside =
            way_out.into_iter().find(|&node| !behind.contains(node) && !before_trail.contains(&node))?;
        Some(if outside == result { Observer::Result } else { Observer::Node(NodeId(outside)) })
    }
}

/// A node's vertex in [`read_edges`]. The demands of one qualifier on a record count as one, the first of them.
fn vertex(graph: &Graph, node: NodeId) -> u32 {
    if let Op::Demand(Demand { record: Some(first), .. }) = graph[node].op { first.0 } else { node.0 }
}

/// The extra vertex, after those of all the nodes, that reads the root's result.
fn result_vertex(graph: &Graph) -> u32 {
    graph.nodes.len() as u32
}

/// For each vertex, the vertices that it reads. Leaves are left out, since none lies on a way to a reduction.
fn read_edges(graph: &Graph) -> Adjacency {
    let mut edges = Adjacency::with_capacity(graph.nodes.len() + 1, 2 * graph.nodes.len());
    let mut add = |reader: u32, reads: &[NodeId]| {
        for &read in reads.iter().filter(|&&read| !graph[read].operands.is_empty()) {
            edges.push(reader as usize, vertex(graph, read));
        }
    };
    // The demands on a record stand side by side, so the readers come in order.
    for node in graph.ids() {
        add(vertex(graph, node), &graph.reads(node));
    }
    add(result_vertex(graph), &graph.result);
    edges
}

/// The vertices that a breadth-first search meets.
struct SearchTree {
    start: u32,
    /// For each vertex that was met, the vertex that led to it.
    parents: Vec<Option<u32>>,
}

impl SearchTree {
    /// Searches from `start`, and never enters `avoided`.
    fn new(successors: &Adjacency, vertex_count: usize, start: u32, avoided: Option<u32>) -> Self {
        let mut parents = vec![None; vertex_count];
        parents[start as usize] = Some(start);
        let mut pending = VecDeque::from([start]);
        while let Some(vertex) = pending.pop_front() {
            for &next in successors.row(vertex as usize) {
                if Some(next) != avoided && parents[next as usize].is_none() {
                    parents[next as usize] = Some(vertex);
                    pending.push_back(next);
                }
            }
        }
        Self { start, parents }
    }

    fn contains(&self, vertex: u32) -> bool {
        self.parents[vertex as usize].is_some()
    }

    /// The vertices from `vertex` back to the start, if the search met it.
    fn way_back_from(&self, mut vertex: u32) -> Option<Vec<u32>> {
        let mut way = vec![vertex];
        while vertex != self.start {
            vertex = self.parents[vertex as usize]?;
            way.push(vertex);
        }
        Some(way)
    }
}
