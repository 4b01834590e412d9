//! Greedy colouring of conflicts, with joint conditions.
//!
//! Items never have edges to each other. Each has an edge to every *reason* that it uses, and two items
//! conflict when they use one reason and either does so exclusively. So a clique costs its size, and not
//! its size squared. Colours are not an order.

use std::hash::Hash;

use lanekeeper_lattice::Poll;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

pub use super::validator::{Invalid, validate};

/// How an item uses a reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Shared,
    Exclusive,
}

#[derive(Debug)]
pub(super) enum Vertex<Item, Reason> {
    /// An item, with its index in the order that the items were added.
    Item(usize, Item),
    Reason(Reason),
}

/// The items to be coloured, and the reasons that they use.
#[derive(Debug)]
pub struct Conflicts<Item, Reason> {
    pub(super) graph: UnGraph<Vertex<Item, Reason>, Use>,
    item_count: usize,
    reasons: FxHashMap<Reason, NodeIndex>,
}

impl<Item, Reason> Default for Conflicts<Item, Reason> {
    fn default() -> Self {
        Self { graph: UnGraph::default(), item_count: 0, reasons: FxHashMap::default() }
    }
}

/// What all the items of one colour must meet together. Pairs are not enough: three allocations of 4
/// fit a budget of 10 two at a time.
pub trait Joint<Item> {
    /// The first colour from `least` on that the item may join. An unused colour takes any item.
    fn first_fit(&mut self, item: &Item, least: u32) -> u32;
    /// Records that the item has this colour.
    fn join(&mut self, item: &Item, colour: u32);
}

/// The unit type stands for no joint condition.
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
    /// The bytes of each colour so far.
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
        let mut colour = least;
        while self.used.get(colour as usize).is_some_and(|used| used.saturating_add(bytes) > self.room) {
            colour += 1;
        }
        colour
    }

    fn join(&mut self, item: &Item, colour: u32) {
        let colour = colour as usize;
        if colour >= self.used.len() {
            self.used.resize(colour + 1, 0);
        }
        self.used[colour] = self.used[colour].saturating_add((self.bytes)(item));
    }
}

impl<Item, Reason: Copy + Eq + Hash> Conflicts<Item, Reason> {
    /// Items are coloured in the order that they are added.
    pub fn add(&mut self, item: Item, uses: impl IntoIterator<Item = (Reason, Use)>) {
        let vertex = self.graph.add_node(Vertex::Item(self.item_count, item));
        self.item_count += 1;
        for (reason, how) in uses {
            let reason =
                *self.reasons.entry(reason).or_insert_with(|| self.graph.add_node(Vertex::Reason(reason)));
            self.graph.add_edge(vertex, reason, how);
        }
    }

    /// Gives each item the first colour that no neighbour has and that `joint` allows.
    pub fn colour(&self, joint: &mut impl Joint<Item>, poll: Poll) -> Vec<u32> {
        let mut taken = TakenColours {
            strongest: FxHashMap::default(),
            first_open: vec![[0; 2]; self.graph.node_count()],
        };
        let mut colours = Vec::with_capacity(self.item_count);
        for vertex in self.graph.node_indices() {
            let Vertex::Item(index, item) = &self.graph[vertex] else { continue };
            poll.at(*index);
            let uses = || self.graph.edges(vertex).map(|edge| (edge.target(), *edge.weight()));
            let least = uses().map(|(reason, how)| taken.first_open(reason, how)).max().unwrap_or(0);
            let mut colour = joint.first_fit(item, least);
            while uses().any(|(reason, how)| taken.bars(reason, how, colour)) {
                colour = joint.first_fit(item, colour + 1);
            }
            joint.join(item, colour);
            colours.push(colour);
            for (reason, how) in uses() {
                taken.add(reason, how, colour);
            }
        }
        colours
    }
}

/// How the items that have a colour so far use each reason.
struct TakenColours {
    /// The strongest use of each reason in each colour.
    strongest: FxHashMap<(NodeIndex, u32), Use>,
    /// For each reason and way to use it, a colour below which all are barred. It keeps a clique linear.
    first_open: Vec<[u32; 2]>,
}

impl TakenColours {
    fn first_open(&self, reason: NodeIndex, how: Use) -> u32 {
        self.first_open[reason.index()][how as usize]
    }

    /// Whether this use of the reason conflicts with an item that has the colour.
    fn bars(&self, reason: NodeIndex, how: Use, colour: u32) -> bool {
        let other = self.strongest.get(&(reason, colour));
        other.is_some_and(|&other| how == Use::Exclusive || other == Use::Exclusive)
    }

    fn add(&mut self, reason: NodeIndex, how: Use, colour: u32) {
        let strongest = self.strongest.entry((reason, colour)).or_insert(how);
        *strongest = how.max(*strongest);
        for later_use in [Use::Shared, Use::Exclusive] {
            while self.bars(reason, later_use, self.first_open(reason, later_use)) {
                self.first_open[reason.index()][later_use as usize] += 1;
            }
        }
    }
}
