//! The value graph of one root, and the pure passes that check it.
//!
//! The graph is a flat arena in build order, so operands come before their readers and only carried
//! edges point forward. It holds no position: a node knows the instruction and the call that built it.

pub(crate) mod blame;
mod build;
mod classes;
mod decisions;
mod dominators;
mod heal;
mod table;

use std::ops::{Deref, Index, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::decisions::Decision;
pub(crate) use self::table::Table;
use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;

use crate::body::{Body, Instruction, Slots};
use crate::class::{Class, Kernel};
use crate::db::Poll;
use crate::items::FunctionKey;
use crate::program::{Lengths, Operands};
use crate::scalar::Elementwise;
use crate::signatures::Signature;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Node 0 of every graph. It stands for all that broken code fails to give.
    pub(crate) const UNKNOWN: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unknown,
    /// With its bits.
    Constant(u64),
    /// A literal `count:`, `groups:` or `by:`. It is part of its reader, and so never shared with a value.
    LiteralSize(u64),
    Column(u32),
    /// A parameter of the root, or a field of one, by its slot.
    Parameter(u32),
    /// Its operand is the count.
    CountedSource,
    FileSource(u32),
    Generate(Generator),
    Map(Elementwise),
    /// `healable` is false where `order:` or the builtin fixes the kernel, or nothing is stronger.
    Reduce {
        kernel: Kernel,
        healable: bool,
    },
    Extreme(Extreme),
    Gather,
    Shift,
    Len,
    Groups,
    Demand(Demand),
    Opaque,
    /// Its operand is the seed. It stands for the carry inside its loop, and for the last carry after it.
    Recurrence(u32),
    Tick(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub class: Class,
    /// Else it comes from a parameter's or a result's class.
    pub on_binding: bool,
    /// For a field of a record, the first of that qualifier's demands. They stand side by side.
    pub record: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generator {
    Range,
    Integers,
    Indices,
    Random,
    /// What `source(count:)` gives.
    World,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Min,
    Max,
    ArgMin,
    ArgMax,
}

impl Generator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Integers => "integers",
            Self::Indices => "indices",
            Self::Random => "random",
            Self::World => "source",
        }
    }
}

impl Extreme {
    pub fn name(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }
}

impl Op {
    /// `None` for the unknown value.
    pub(crate) fn own_class(self) -> Option<Class> {
        match self {
            Self::Unknown => None,
            Self::Reduce { kernel, .. } => Some(kernel.class()),
            _ => Some(Class::Exact),
        }
    }

    pub fn demand(self) -> Option<Demand> {
        if let Self::Demand(demand) = self { Some(demand) } else { None }
    }

    pub fn kernel(self) -> Option<Kernel> {
        if let Self::Reduce { kernel, .. } = self { Some(kernel) } else { None }
    }

    pub(crate) fn is_source(self) -> bool {
        matches!(self, Self::CountedSource | Self::FileSource(_))
    }

    /// Whether the value depends on the elements of its operands, and not only on their lengths.
    pub(crate) fn reads_operands(self) -> bool {
        !matches!(self, Self::Len | Self::Groups)
    }
}

/// An instruction in one expansion of its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub(crate) frame: u32,
    pub(crate) instruction: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Operands<NodeId>,
    /// Where it was first built.
    pub site: Site,
    pub(crate) context: Context,
}

/// What two nodes must have in common to be shared, beside their operation and operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub(crate) ambient: Option<Class>,
    promise_scope: u32,
    /// Two bits for each operand that is a recurrence: whether its step, its test or what follows reads it.
    phases: u8,
}

/// One expansion of a function. Frame 0 is the root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) function: u32,
    pub(crate) called_at: Option<Site>,
    pub(crate) depth: u32,
    first_slot: u32,
}

/// A function that the root reaches. The root itself comes first.
#[derive(Clone, Debug)]
pub(crate) struct Reached {
    pub(crate) key: FunctionKey,
    pub(crate) body: Arc<Body>,
    /// For each of the body's callees, its place among the reached; `None` if it is recursive.
    pub(crate) callees: Vec<Option<u32>>,
}

#[derive(Debug)]
pub struct Loop {
    pub times: u32,
    /// One for each field. The tick is the node after them.
    pub recurrences: Range<u32>,
    /// The step's result for each field.
    pub carried: Vec<NodeId>,
    /// The test, and where `until:` is written.
    pub until: Option<(NodeId, Site)>,
}

/// A moment in building a loop, which came when the graph had `nodes` nodes.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub nodes: u32,
    pub of_loop: u32,
    pub moment: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Start,
    StepEnd,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Blessing {
    pub site: Site,
    pub checksum: Option<Checksum>,
}

/// A value that is passed or returned where `Float` is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarClaim {
    pub(crate) node: NodeId,
    /// The `Parameter` or `Return` instruction.
    pub(crate) site: Site,
    pub(crate) part: u32,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The root's result: one node, or one for each field.
    pub result: Vec<NodeId>,
    pub loops: Vec<Loop>,
    pub files: Vec<FileSource>,
    pub columns: Vec<Arc<[f64]>>,
    pub blessings: FxHashMap<NodeId, Blessing>,
    /// Each place where a reduction is written, in build order. A shared one has several.
    pub(crate) reductions: Vec<(NodeId, Site)>,
    pub(crate) functions: Vec<Reached>,
    pub(crate) frames: Vec<Frame>,
    /// The slots of all frames.
    slots: Vec<NodeId>,
    /// Where each loop starts, ends its step and ends, in build order.
    pub marks: Vec<Mark>,
    pub(crate) scalar_claims: Vec<ScalarClaim>,
    pub(crate) bad_blessings: Vec<(Site, &'static str)>,
    /// Broken code gave an unknown value somewhere.
    pub(crate) is_partial: bool,
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl Graph {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn signature(&self) -> &Signature {
        &self.functions[0].body.signature
    }

    /// For each loop, the index among the marks at which it ends.
    pub fn end_marks(&self) -> Vec<usize> {
        let mut ends = vec![0; self.loops.len()];
        for (index, mark) in self.marks.iter().enumerate() {
            if mark.moment == Moment::End {
                ends[mark.of_loop as usize] = index;
            }
        }
        ends
    }

    /// The operands in order. For a recurrence, then its carried edges: the step's result and the test.
    #[inline(always)]
    pub fn inputs(&self, node: NodeId) -> Operands<NodeId> {
        let mut inputs = self[node].operands;
        if let Op::Recurrence(index) = self[node].op {
            let of_loop = &self.loops[index as usize];
            inputs.push(of_loop.carried[(node.0 - of_loop.recurrences.start) as usize]);
            of_loop.until.into_iter().for_each(|(test, _)| inputs.push(test));
        }
        inputs
    }

    /// The inputs whose elements the node depends on.
    #[inline(always)]
    pub fn reads(&self, node: NodeId) -> Operands<NodeId> {
        if self[node].op.reads_operands() { self.inputs(node) } else { Operands::default() }
    }

    /// A reduction's kernel before any healing.
    pub fn kernel_as_built(&self, node: NodeId) -> Option<Kernel> {
        let Op::Reduce { kernel, healable } = self[node].op else { return None };
        Some(if healable { kernel.family().kernel_under(self[node].context.ambient) } else { kernel })
    }

    pub(crate) fn needs_blessing(&self, node: NodeId) -> bool {
        (self[node].op.is_source() || self[node].op == Op::Opaque) && !self.blessings.contains_key(&node)
    }

    pub(crate) fn function_of(&self, site: Site) -> &Reached {
        &self.functions[self.frames[site.frame as usize].function as usize]
    }

    pub(crate) fn instruction(&self, site: Site) -> Instruction {
        self.function_of(site).body.code[site.instruction as usize]
    }

    /// `site`, then the call that led into its function, and so on out to the root.
    pub(crate) fn call_path(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.frames[site.frame as usize].called_at)
    }

    pub(crate) fn slots(&self, frame: u32, slots: Slots) -> &[NodeId] {
        let first = self.frames[frame as usize].first_slot + slots.first;
        &self.slots[first as usize..][..slots.width as usize]
    }

    /// What a node passes through, under any demands.
    pub fn under_demands(&self, mut node: NodeId) -> NodeId {
        while self[node].op.demand().is_some() {
            node = self[node].operands[0];
        }
        node
    }
}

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
    graph: Graph,
    classes: Vec<Option<Class>>,
    ungrounded: Vec<bool>,
    /// The demand that raised each healed reduction to its kernel.
    pub healed_by: FxHashMap<NodeId, NodeId>,
    pub failures: Vec<Failure>,
    pub(crate) unstable: decisions::Unstable,
    pub(crate) lengths: Lengths,
}

impl Deref for Checked {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl Checked {
    /// The pure checker. The expansion must be within the limits.
    pub(crate) fn new(functions: Vec<Reached>, poll: Poll) -> Self {
        let mut graph = build::build(functions, poll);
        let healed_by = heal::heal(&mut graph, poll);
        let (classes, ungrounded) = classes::solve(&graph, poll);
        let failures = classes::failures(&graph, &classes, &ungrounded);
        let unstable = decisions::find(&graph, &classes, poll);
        let lengths = Lengths::from_text(&graph, poll);
        Self { graph, classes, ungrounded, healed_by, failures, unstable, lengths }
    }

    /// `None` if the node reads broken code.
    pub fn class(&self, node: NodeId) -> Option<Class> {
        self.classes[node.index()]
    }

    pub(crate) fn joined_class(&self, nodes: &[NodeId]) -> Option<Class> {
        Class::join(nodes.iter().map(|&node| self.class(node)))
    }

    pub fn is_ungrounded(&self, node: NodeId) -> bool {
        self.ungrounded[node.index()]
    }
}
