//! Walks from a weak value back to the operations that made it so.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::decisions::undecided_reads;
use super::heal::{is_barrier, reads_table, vertex};
use super::{Checked, Failure, Adjacency};
use crate::{Class, NodeId, Operands};

/// What a walk is looking for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The reductions that make a value too weak for this class.
    WeakerThan(Class),
    Ungrounded,
    /// The free reductions that reach a decision.
    Unstable,
}

impl Checked {
    pub fn fault_of(&self, failure: Failure) -> Fault {
        if failure.ungrounded { Fault::Ungrounded } else { Fault::WeakerThan(self.demanded(failure.demand)) }
    }

    pub fn demanded(&self, demand: NodeId) -> Class {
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
            Fault::Ungrounded => self.graph.needs_blessing(node),
            Fault::Unstable => self[node].op.own_class() == Some(Class::Approx),
        }
    }

    fn suspects(&self, node: NodeId, fault: Fault) -> Operands<NodeId> {
        match fault {
            Fault::WeakerThan(_) => self.graph.reads(node),
            Fault::Ungrounded => self.graph.inputs(node),
            Fault::Unstable => undecided_reads(&self.graph, node),
        }
    }

    /// The nodes from `start` to the origin, demands included. `start` must have the fault.
    pub fn blame(&self, start: NodeId, fault: Fault) -> Vec<NodeId> {
        // Of several classes that are too weak, the weakest is the one to explain.
        let fault = match fault {
            Fault::WeakerThan(_) if self.class(start) == Some(Class::Approx) => {
                Fault::WeakerThan(Class::Replay)
            }
            fault => fault,
        };
        let mut entered = vec![false; self.graph.nodes.len()];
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
    pub fn origins(&self, starts: impl IntoIterator<Item = NodeId>, fault: Fault) -> Vec<NodeId> {
        let mut entered = vec![false; self.graph.nodes.len()];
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
pub enum Observer {
    Node(NodeId),
    Result,
}

/// All that lies behind a value with a fault.
pub struct Trail {
    fault: Fault,
    /// As [`Checked::blame`] gives it.
    path: Vec<NodeId>,
    /// The first node of each written origin, in build order.
    pub origins: Vec<NodeId>,
    /// [`Tracer::search`] from the start of the path.
    read: OnceCell<Vec<Option<u32>>>,
}

/// Traces many faults of one graph.
///
/// One weak value often spoils many demands in a row. Each of them walks only as far as that value,
/// and they share the trail behind it.
pub struct Tracer {
    /// Counted up to 255.
    readers: Vec<u8>,
    /// A trail may be as large as the graph, so only one is kept.
    last_trail: RefCell<Option<Rc<Trail>>>,
    reads: OnceCell<Adjacency>,
    /// [`Tracer::search`] from the result.
    live: OnceCell<Vec<Option<u32>>>,
}

impl Tracer {
    pub fn new(checked: &Checked) -> Self {
        let mut readers = vec![0u8; checked.graph.nodes.len()];
        for node in checked.graph.ids() {
            for input in checked.graph.inputs(node).iter() {
                readers[input.index()] = readers[input.index()].saturating_add(1);
            }
        }
        Self { readers, last_trail: RefCell::default(), reads: OnceCell::new(), live: OnceCell::new() }
    }

    /// The path that [`Checked::blame`] gives, and the trail that it ends in, which has all origins of `start`.
    pub fn trace(&self, checked: &Checked, start: NodeId, fault: Fault) -> (Vec<NodeId>, Rc<Trail>) {
        let (mut path, mut node) = (Vec::new(), start);
        while (node == start || self.readers[node.index()] < 2) && !checked.causes(node, fault) {
            let suspects = checked.suspects(node, fault);
            let mut faulty = suspects.iter().filter(|&&next| checked.has(next, fault));
            let (Some(&only), None) = (faulty.next(), faulty.next()) else { break };
            path.push(std::mem::replace(&mut node, only));
        }
        let last = self.last_trail.take().filter(|trail| (trail.path[0], trail.fault) == (node, fault));
        let trail = last.unwrap_or_else(|| {
            let (mut origins, mut seen) = (checked.origins([node], fault), FxHashSet::default());
            origins.retain(|&origin| {
                let site = checked[origin].site;
                seen.insert((checked.graph.function_index(site), site.instruction))
            });
            Rc::new(Trail { fault, path: checked.blame(node, fault), origins, read: OnceCell::new() })
        });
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
        let (demand, entry) = (vertex(&checked.graph, demand), checked.graph.nodes.len() as u32);
        let origin = trail.path.last()?.0;
        let way_from = |reached_from: &[Option<u32>]| {
            reached_from[origin as usize]?;
            let before = |&node: &u32| reached_from[node as usize].filter(|_| node != entry);
            Some(std::iter::successors(Some(origin), before).collect::<Vec<_>>())
        };
        let mut way_out = way_from(self.live.get_or_init(|| self.search(checked, entry, entry)))?;
        if way_out.contains(&demand) {
            way_out = way_from(&self.search(checked, entry, demand))?;
        }

        let behind = trail.read.get_or_init(|| self.search(checked, vertex(&checked.graph, trail.path[0]), entry));
        let (mut before, mut pending) = (FxHashSet::default(), vec![demand]);
        while let Some(node) = pending.pop() {
            if behind[node as usize].is_none() && before.insert(node) {
                pending.extend(self.reads(checked).row(node as usize));
            }
        }
        let outside =
            way_out.into_iter().find(|node| behind[*node as usize].is_none() && !before.contains(node))?;
        Some(if outside == entry { Observer::Result } else { Observer::Node(NodeId(outside)) })
    }

    fn reads(&self, checked: &Checked) -> &Adjacency {
        self.reads.get_or_init(|| reads_table(&checked.graph))
    }

    /// For each vertex that a breadth-first search meets without entering `wall`, the one before it.
    fn search(&self, checked: &Checked, start: u32, wall: u32) -> Vec<Option<u32>> {
        let (reads, mut reached_from) = (self.reads(checked), vec![None; checked.graph.nodes.len() + 1]);
        reached_from[start as usize] = Some(start);
        let mut pending = std::collections::VecDeque::from([start]);
        while let Some(node) = pending.pop_front() {
            for &read in reads.row(node as usize) {
                if read != wall && reached_from[read as usize].is_none() {
                    reached_from[read as usize] = Some(node);
                    pending.push_back(read);
                }
            }
        }
        reached_from
    }
}

impl Fault {
    /// The class that a fix must raise the origin to.
    pub fn needed_class(self) -> Class {
        if self == Self::WeakerThan(Class::Exact) { Class::Exact } else { Class::Replay }
    }
}
