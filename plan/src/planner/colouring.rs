//! Greedy colouring of conflicts, with joint conditions.
//!
//! Items never have edges to each other. Each has an edge to every *reason* that it uses, and two items
//! conflict when they use one reason and either does so exclusively. So a clique costs its size, and not
//! its size squared. Colours are not an order.

use std::hash::Hash;

use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

pub use super::validator::{Invalid, validate};
use lanekeeper_lattice::Poll;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Shared,
    Exclusive,
}

#[derive(Debug)]
pub(super) enum Vertex<Item, Reason> {
    /// With its place among the items.
    Item(usize, Item),
    Reason(Reason),
}

#[derive(Debug)]
pub struct Conflicts<Item, Reason> {
    pub(super) graph: UnGraph<Vertex<Item, Reason>, Use>,
    items: usize,
    reasons: FxHashMap<Reason, NodeIndex>,
}

impl<Item, Reason> Default for Conflicts<Item, Reason> {
    fn default() -> Self {
        Self { graph: UnGraph::default(), items: 0, reasons: FxHashMap::default() }
    }
}

/// What all the items of one colour must meet together. Pairs are not enough: three allocations of 4
/// fit a budget of 10 two at a time.
pub trait Joint<Item> {
    /// The first colour from `least` on that the item may join. An unused colour takes any item.
    fn first_fit(&mut self, item: &Item, least: u32) -> u32;
    fn join(&mut self, item: &Item, colour: u32);
}

/// No joint condition.
impl<Item> Joint<Item> for () {
    fn first_fit(&mut self, _: &Item, least: u32) -> u32 {
        least
    }

    fn join(&mut self, _: &Item, _: u32) {}
}

/// The bytes of each colour's items must fit in `room`.
pub struct Capacity<F> {
    room: u64,
    bytes: F,
    used: Vec<u64>,
}

impl<F> Capacity<F> {
    pub fn new(room: u64, bytes: F) -> Self {
        Self { room, bytes, used: Vec::new() }
    }
}

impl<Item, F: Fn(&Item) -> u64> Joint<Item> for Capacity<F> {
    fn first_fit(&mut self, item: &Item, least: u32) -> u32 {
        let bytes = (self.bytes)(item);
        let is_full = |used: &&u64| used.saturating_add(bytes) > self.room;
        least + self.used.iter().skip(least as usize).take_while(is_full).count() as u32
    }

    fn join(&mut self, item: &Item, colour: u32) {
        self.used.resize(self.used.len().max(colour as usize + 1), 0);
        self.used[colour as usize] = self.used[colour as usize].saturating_add((self.bytes)(item));
    }
}

impl<Item, Reason: Copy + Eq + Hash> Conflicts<Item, Reason> {
    /// Items are coloured in the order that they are added.
    pub fn add(&mut self, item: Item, uses: impl IntoIterator<Item = (Reason, Use)>) {
        let vertex = self.graph.add_node(Vertex::Item(self.items, item));
        self.items += 1;
        for (reason, how) in uses {
            let reason =
                *self.reasons.entry(reason).or_insert_with(|| self.graph.add_node(Vertex::Reason(reason)));
            self.graph.add_edge(vertex, reason, how);
        }
    }

    /// Gives each item the first colour that no neighbour has and that `joint` allows.
    pub fn colour(&self, joint: &mut impl Joint<Item>, poll: Poll) -> Vec<u32> {
        // The strongest use of each reason in each colour.
        let mut taken = FxHashMap::<(NodeIndex, u32), Use>::default();
        // For each reason and way to use it, a colour below which all are barred. It keeps a clique linear.
        let mut first_open = vec![[0u32; 2]; self.graph.node_count()];
        let mut colours = Vec::with_capacity(self.items);
        for vertex in self.graph.node_indices() {
            let Vertex::Item(index, item) = &self.graph[vertex] else { continue };
            poll.at(*index);
            let uses = || self.graph.edges(vertex).map(|edge| (edge.target(), *edge.weight()));
            let bars = |taken: &FxHashMap<_, Use>, reason, how: Use, colour| {
                taken.get(&(reason, colour)).is_some_and(|&other| how.max(other) == Use::Exclusive)
            };
            let least =
                uses().map(|(reason, how)| first_open[reason.index()][how as usize]).max().unwrap_or(0);
            let mut colour = joint.first_fit(item, least);
            while uses().any(|(reason, how)| bars(&taken, reason, how, colour)) {
                colour = joint.first_fit(item, colour + 1);
            }
            joint.join(item, colour);
            colours.push(colour);
            for (reason, how) in uses() {
                taken.entry((reason, colour)).and_modify(|other| *other = how.max(*other)).or_insert(how);
                for (open, how) in first_open[reason.index()].iter_mut().zip([Use::Shared, Use::Exclusive]) {
                    while bars(&taken, reason, how, *open) {
                        *open += 1;
                    }
                }
            }
        }
        colours
    }
}
