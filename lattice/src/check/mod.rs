//! The pure checker: it expands a root, heals it, and finds its classes, its failures and their origins.

mod adjacency;
pub mod blame;
mod blessings;
mod build;
mod classes;
mod decisions;
mod dominators;
mod expansions;
mod heal;
mod labels;
mod sharing;
mod skeleton;

use std::ops::Index;

use rustc_hash::FxHashMap;
use tracing::debug_span;

pub use self::adjacency::Adjacency;
use self::blame::Fault;
pub use self::decisions::{Decision, Unstable};
use crate::graph::{Graph, Node, Reached, Site};
use crate::{Class, NodeId, Poll};

/// A demand that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub demand: NodeId,
    pub kind: FailureKind,
    /// Whether it lies downstream of another failure, and so is not reported.
    pub hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The value rests on data that nobody has blessed. Its class may be too weak as well.
    Ungrounded,
    /// The value's class is weaker than the demanded one.
    TooWeak,
}

/// A healed graph, with all that checking found out about it.
#[derive(Debug)]
pub struct Checked {
    pub graph: Graph,
    classes: Vec<Option<Class>>,
    ungrounded: Vec<bool>,
    /// The demand that raised each healed reduction to its kernel.
    pub healed_by: FxHashMap<NodeId, NodeId>,
    pub failures: Vec<Failure>,
    pub unstable: Unstable,
}

impl Index<NodeId> for Checked {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.graph[node]
    }
}

impl Checked {
    /// Expands and checks the root, which is the first of `functions`. The expansion must be within the limits.
    pub fn new(functions: Vec<Reached>, poll: Poll) -> Self {
        let mut graph = debug_span!("build").in_scope(|| build::build(functions, poll, None));
        let healed_by = debug_span!("heal").in_scope(|| heal::heal(&mut graph, poll));
        let (classes, ungrounded) = debug_span!("classes").in_scope(|| classes::solve(&graph, poll));
        let failures = debug_span!("failures").in_scope(|| classes::failures(&graph, &classes, &ungrounded));
        let unstable = debug_span!("decisions").in_scope(|| decisions::find(&graph, &classes, poll));

        Self { graph, classes, ungrounded, healed_by, failures, unstable }
    }

    /// Expands the root again, and tells `listener` of each instruction with the stack that it left. The graph
    /// itself knows only the first site of a shared node.
    pub fn retrace(&self, mut listener: impl FnMut(Site, &[NodeId])) {
        build::build(self.graph.functions.clone(), Poll::NEVER, Some(&mut listener));
    }

    /// The class of a node, or `None` if it reads broken code.
    pub fn class(&self, node: NodeId) -> Option<Class> {
        self.classes[node.index()]
    }

    /// The weakest class among some nodes, or `None` if one of them reads broken code.
    pub fn joined_class(&self, nodes: &[NodeId]) -> Option<Class> {
        Class::join(nodes.iter().map(|&node| self.class(node)))
    }

    pub fn is_ungrounded(&self, node: NodeId) -> bool {
        self.ungrounded[node.index()]
    }

    /// The class that a demand asks for.
    pub fn demanded(&self, demand: NodeId) -> Class {
        self[demand].op.demand().expect("the node is a demand").class
    }

    /// What to look for behind a failing demand.
    pub fn fault_of(&self, failure: Failure) -> Fault {
        match failure.kind {
            FailureKind::Ungrounded => Fault::Ungrounded,
            FailureKind::TooWeak => Fault::WeakerThan(self.demanded(failure.demand)),
        }
    }

    /// The nodes from `start` to the origin of its fault, demands included. `start` must have the fault.
    pub fn blame(&self, start: NodeId, fault: Fault) -> Vec<NodeId> {
        blame::path_to_origin(self, start, fault)
    }

    /// Every origin of the fault behind any of `starts`, in build order.
    pub fn origins(&self, starts: impl IntoIterator<Item = NodeId>, fault: Fault) -> Vec<NodeId> {
        blame::origins(self, starts, fault)
    }
}
