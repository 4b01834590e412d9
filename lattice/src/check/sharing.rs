//! Finds common subexpressions while the graph is built, by hash consing.

use std::hash::BuildHasher;

use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::FxBuildHasher;

use crate::graph::{Context, Node};
use crate::operation::Op;
use crate::{NodeId, Operands};

/// Adds nodes to a graph, and remembers those that may be shared.
#[derive(Default)]
pub(super) struct Interner {
    /// Each node is kept with its hash, which saves reading the node again when the table grows.
    table: HashTable<(NodeId, u32)>,
    /// For each node, the first shareable node that has it as its newest operand.
    first_reader: Vec<Option<NodeId>>,
}

impl Interner {
    /// Makes room for about this many nodes.
    pub(super) fn reserve(&mut self, nodes: usize) {
        self.first_reader.reserve(nodes);
        self.table.reserve(nodes / 4, |&(_, hash)| widen(hash));
    }

    /// Adds a node that is never shared.
    #[inline(always)]
    pub(super) fn add(&mut self, nodes: &mut Vec<Node>, node: Node) -> NodeId {
        let id = NodeId(nodes.len() as u32);
        nodes.push(node);
        self.first_reader.push(None);
        id
    }

    /// Returns an equal node that was interned before, or else adds this one.
    #[inline(always)]
    pub(super) fn intern(&mut self, nodes: &mut Vec<Node>, node: Node) -> NodeId {
        let id = NodeId(nodes.len() as u32);
        // Most nodes are the first to read their newest operand, and so can be found from it. That
        // keeps them out of the table, whose cache misses would make a large graph slower than linear.
        if let Some(newest) = node.operands.iter().max() {
            let Some(first_reader) = self.first_reader[newest.index()] else {
                self.first_reader[newest.index()] = Some(id);
                return self.add(nodes, node);
            };
            if identity(&nodes[first_reader.index()]) == identity(&node) {
                return first_reader;
            }
        }
        self.intern_by_hash(nodes, node)
    }

    fn intern_by_hash(&mut self, nodes: &mut Vec<Node>, node: Node) -> NodeId {
        let id = NodeId(nodes.len() as u32);
        let is_equal = |other: NodeId| identity(&nodes[other.index()]) == identity(&node);
        let hash = FxBuildHasher.hash_one(identity(&node)) as u32;
        let is_match = |&(other, other_hash): &(NodeId, u32)| other_hash == hash && is_equal(other);
        match self.table.entry(widen(hash), is_match, |&(_, hash)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => {
                entry.insert((id, hash));
                self.add(nodes, node)
            }
        }
    }
}

/// All that two nodes must have in common to be one. Their sites may differ.
fn identity(node: &Node) -> (Op, Operands<NodeId>, Context) {
    (node.op, node.operands, node.context)
}

/// Repeats a hash in both halves of a word, since the table reads both the top and the bottom bits.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
