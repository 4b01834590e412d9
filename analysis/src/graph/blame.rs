//! Walks from a weak value back to the operations that made it so.

use super::decisions::undecided_reads;
use super::heal::{is_barrier, reads_table, vertex};
use super::{Checked, Failure, NodeId, Table};
use crate::class::Class;
use crate::program::Operands;

/// What a walk is looking for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The reductions that make a value too weak for this class.
    WeakerThan(Class),
    Ungrounded,
    /// The free reductions that reach a decision.
    Unstable,
}

impl Checked {
    pub(crate) fn fault_of(&self, failure: Failure) -> Fault {
        if failure.ungrounded { Fault::Ungrounded } else { Fault::WeakerThan(self.demanded(failure.demand)) }
    }

    pub(crate) fn demanded(&self, demand: NodeId) -> Class {
        self[demand].op.demand().expect("the node is a demand").class
    }

    fn has(&self, node: NodeId, fault: Fault) -> bool {
        match fault {
            Fault::WeakerThan(demanded) => self.class(node) > Some(demanded),
            Fault::Ungrounded => self.is_ungrounded(node),
            Fault::Unstable => self.unstable.exposed[node.index()],
        }
    }

    fn causes(&self, node: NodeId, fault: Fault) -> bool {
        match fault {
            Fault::WeakerThan(demanded) => self[node].op.own_class() > Some(demanded),
            Fault::Ungrounded => self.needs_blessing(node),
            Fault::Unstable => self[node].op.own_class() == Some(Class::Approx),
        }
    }

    fn suspects(&self, node: NodeId, fault: Fault) -> Operands<NodeId> {
        match fault {
            Fault::WeakerThan(_) => self.reads(node),
            Fault::Ungrounded => self.inputs(node),
            Fault::Unstable => undecided_reads(self, node),
        }
    }

    /// The nodes from `start` to the origin, demands included. `start` must have the fault.
    pub(crate) fn blame(&self, start: NodeId, fault: Fault) -> Vec<NodeId> {
        // Of several classes that are too weak, the weakest is the one to explain.
        let fault = match fault {
            Fault::WeakerThan(_) if self.class(start) == Some(Class::Approx) => {
                Fault::WeakerThan(Class::Replay)
            }
            fault => fault,
        };
        let mut entered = vec![false; self.nodes.len()];
        entered[start.index()] = true;
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            let suspects = self.suspects(node, fault);
            let next = suspects.iter().find(|&&next| !entered[next.index()] && self.has(next, fault));
            // A source inside an opaque call is blamed before the call, so grounding blames on the way out.
            if self.causes(node, fault) && (fault != Fault::Ungrounded || next.is_none()) {
                break;
            }
            match next {
                Some(&next) => {
                    entered[next.index()] = true;
                    path.push(next);
                }
                None => _ = path.pop(),
            }
        }
        path
    }

    /// Every cause of the fault behind any of `starts`, in build order.
    pub(crate) fn origins(&self, starts: impl IntoIterator<Item = NodeId>, fault: Fault) -> Vec<NodeId> {
        let mut entered = vec![false; self.nodes.len()];
        let mut pending: Vec<_> = starts.into_iter().collect();
        let mut origins = Vec::new();
        while let Some(node) = pending.pop() {
            if self.has(node, fault) && !std::mem::replace(&mut entered[node.index()], true) {
                origins.extend(self.causes(node, fault).then_some(node));
                pending.extend(self.suspects(node, fault).iter());
            }
        }
        origins.sort_unstable();
        origins
    }
}

/// Who else observes an origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Observer {
    Node(NodeId),
    Result,
}

/// Explains why demands of one graph did not heal their origins.
pub(crate) struct Obstacles {
    reads: Table,
    vertices: usize,
}

impl Obstacles {
    pub(crate) fn new(checked: &Checked) -> Self {
        Self { reads: reads_table(checked), vertices: checked.nodes.len() + 1 }
    }

    /// The binding demand nearest the origin that stopped the healing on its way down `path`.
    pub(crate) fn barrier(checked: &Checked, path: &[NodeId]) -> Option<NodeId> {
        let class = checked.demanded(path[0]);
        path.iter().rev().copied().find(|&node| is_barrier(checked[node].op, class))
    }

    /// The reader outside `demand` through which the root's result sees `origin`, if there is one.
    pub(crate) fn observer(&self, checked: &Checked, demand: NodeId, origin: NodeId) -> Option<Observer> {
        let (demand, entry) = (vertex(checked, demand), checked.nodes.len() as u32);
        let reached_from = self.search(entry, demand, origin.0);
        reached_from[origin.index()]?;
        let inside = self.search(demand, entry, entry);
        let mut way_out = std::iter::successors(Some(origin.0), |&node| {
            reached_from[node as usize].filter(|_| node != entry)
        });
        let outside = way_out.find(|&node| inside[node as usize].is_none())?;
        Some(if outside == entry { Observer::Result } else { Observer::Node(NodeId(outside)) })
    }

    /// For each vertex that a breadth-first search meets before `goal`, without entering `wall`, the one before it.
    fn search(&self, start: u32, wall: u32, goal: u32) -> Vec<Option<u32>> {
        let mut reached_from = vec![None; self.vertices];
        reached_from[start as usize] = Some(start);
        let mut pending = std::collections::VecDeque::from([start]);
        while let Some(node) = pending.pop_front().filter(|&node| node != goal) {
            for &read in self.reads.row(node as usize) {
                if read != wall && reached_from[read as usize].is_none() {
                    reached_from[read as usize] = Some(node);
                    pending.push_back(read);
                }
            }
        }
        reached_from
    }
}
