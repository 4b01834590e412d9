//! The pure checker: it expands a root, heals it, and finds its classes, its failures and their origins.

pub mod blame;
mod build;
mod classes;
mod decisions;
mod dominators;
mod heal;
mod adjacency;

use std::ops::Index;

use rustc_hash::FxHashMap;

pub use self::decisions::{Decision, Unstable};
pub use self::adjacency::Adjacency;
use crate::graph::{Graph, Node, Reached};
use crate::{Class, NodeId, Poll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub demand: NodeId,
    /// Else the class is too weak.
    pub ungrounded: bool,
    /// It lies downstream of another failure, and is not reported.
    pub hidden: bool,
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
    pub unstable: decisions::Unstable,
}

impl Index<NodeId> for Checked {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.graph[node]
    }
}

impl Checked {
    /// The pure checker. The expansion must be within the limits.
    pub fn new(functions: Vec<Reached>, poll: Poll) -> Self {
        let mut graph = build::build(functions, poll);
        let healed_by = heal::heal(&mut graph, poll);
        let (classes, ungrounded) = classes::solve(&graph, poll);
        let failures = classes::failures(&graph, &classes, &ungrounded);
        let unstable = decisions::find(&graph, &classes, poll);

        Self { graph, classes, ungrounded, healed_by, failures, unstable }
    }

    /// `None` if the node reads broken code.
    pub fn class(&self, node: NodeId) -> Option<Class> {
        self.classes[node.index()]
    }

    pub fn joined_class(&self, nodes: &[NodeId]) -> Option<Class> {
        Class::join(nodes.iter().map(|&node| self.class(node)))
    }

    pub fn is_ungrounded(&self, node: NodeId) -> bool {
        self.ungrounded[node.index()]
    }
}
