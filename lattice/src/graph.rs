//! The value graph of one root.
//!
//! The graph is a flat arena in build order, so operands come before their readers and only carried
//! edges point forward. It holds no position: a node knows the instruction and the call that built it.

use std::ops::{Index, Range};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;
use rustc_hash::FxHashMap;

use crate::body::{Body, Instruction, Slots};
use crate::operation::{Access, Op, Operand, Role};
use crate::signature::{Declared, Signature};
use crate::{Class, Kernel, NodeId, Operands};

/// An instruction in one expansion of its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub frame: u32,
    pub instruction: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Operands<NodeId>,
    /// The site that first built the node. Later sites may share it.
    pub site: Site,
    pub context: Context,
}

impl Node {
    /// Each operand, with what it is to the operation.
    #[inline]
    pub fn described_operands(&self) -> impl Iterator<Item = (Operand, NodeId)> {
        self.op.description().operands.iter().copied().zip(self.operands.iter().copied())
    }

    /// The first operand with this role, if the call has one.
    #[inline]
    pub fn optional_operand(&self, role: Role) -> Option<NodeId> {
        self.described_operands().find(|(operand, _)| operand.role == role).map(|(_, node)| node)
    }

    /// The first operand with this role, which the operation must require.
    #[inline]
    pub fn operand(&self, role: Role) -> NodeId {
        self.optional_operand(role).expect("the operation requires this operand")
    }
}

/// What two nodes must have in common to be shared, beside their operation and operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// The class of the innermost binding around the node that has one.
    pub ambient: Option<Class>,
    /// The frame of the innermost call whose function promises a class for its result.
    pub(crate) promise_scope: u32,
    /// Two bits for each operand that is a recurrence: whether its step, its test or what follows reads it.
    pub(crate) phases: u16,
}

/// One expansion of a function. Frame 0 is the root.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// An index into [`Graph::functions`].
    pub function: u32,
    pub called_at: Option<Site>,
    pub depth: u32,
    pub(crate) first_slot: u32,
}

/// A function that the root reaches. The root itself comes first.
#[derive(Clone, Debug)]
pub struct Reached {
    pub body: Arc<Body>,
    /// For each of the body's callees, this is its index in [`Graph::functions`], or `None` if it is recursive.
    pub callees: Vec<Option<u32>>,
}

/// One expansion of an `iterate` or an `accumulate`.
#[derive(Debug)]
pub struct Loop {
    /// The most ticks, if that is a literal. Otherwise each recurrence has an operand with the role `Times`.
    pub times: Option<u32>,
    /// The nodes of the carry, one for each field. The tick is the node after them.
    pub recurrences: Range<u32>,
    /// The step's result for each field.
    pub carried: Vec<NodeId>,
    /// The node of the stopping test, and the site where `until:` is written.
    pub until: Option<(NodeId, Site)>,
}

/// A point in the build order where a loop starts, ends its step, or ends.
#[derive(Clone, Copy, Debug)]
pub struct LoopEvent {
    /// How many nodes the graph had at this point.
    pub nodes: u32,
    /// An index into [`Graph::loops`].
    pub of_loop: u32,
    pub moment: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Start,
    StepEnd,
    End,
}

/// An `@bless` that vouches for a source, a table or a call of an `ungrounded` function.
#[derive(Clone, Copy, Debug)]
pub struct Blessing {
    pub site: Site,
    pub checksum: Option<Checksum>,
}

/// One expansion of a `table` call.
#[derive(Clone, Debug)]
pub struct Table {
    /// The file and its options, with no column.
    pub source: FileSource,
    pub site: Site,
    /// A checksum here is over the file's bytes. Each field has the blessing too, without the checksum.
    pub blessing: Option<Blessing>,
    /// The nodes of the fields, which stand side by side.
    pub fields: Range<u32>,
    /// An index into the [`Body::tables`](crate::body::Body::tables) of its function.
    pub(crate) written: u32,
}

impl Table {
    pub fn field_nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.fields.clone().map(NodeId)
    }
}

/// Why an `@bless` cannot stand where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadBlessing {
    AlreadyBlessed,
    /// It has a checksum, but blesses a call and not a source.
    ChecksumOnCall,
    /// Its checksum covers labels, but the source is not read `as: key`.
    LabelsWithoutKey,
    /// The class on an earlier binding stands between it and the value.
    BehindDemand,
    OnParameter,
    OnComputedValue,
}

/// What a recurrence reads from the tick before. These are the only edges that point forward.
#[derive(Clone, Copy, Debug)]
pub struct CarriedEdges {
    /// The step's result for the recurrence's field.
    pub step: NodeId,
    /// The loop's stopping test.
    pub test: Option<NodeId>,
}

/// A value that is passed or returned where `Float` or `Column` is written.
#[derive(Clone, Copy, Debug)]
pub struct TypeClaim {
    pub node: NodeId,
    /// The `Parameter` or `Return` instruction.
    pub site: Site,
    /// The index of the field, or 0 if the value is not a record.
    pub part: u32,
}

/// One place where a reduction is written. Several places may share a node.
#[derive(Clone, Copy, Debug)]
pub struct WrittenReduction {
    pub node: NodeId,
    pub site: Site,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The root's result: one node, or one for each field.
    pub result: Vec<NodeId>,
    pub loops: Vec<Loop>,
    pub files: Vec<FileSource>,
    /// These are in build order.
    pub tables: Vec<Table>,
    pub columns: Vec<Arc<[f64]>>,
    /// The texts that labels are compared with.
    pub texts: Vec<Arc<str>>,
    /// For each key that is equal to an earlier one without being the same node, the earliest.
    pub(crate) canonical_keys: FxHashMap<NodeId, NodeId>,
    pub blessings: FxHashMap<NodeId, Blessing>,
    /// Each place where a reduction is written, in build order.
    pub reductions: Vec<WrittenReduction>,
    pub functions: Vec<Reached>,
    pub frames: Vec<Frame>,
    /// The slots of all frames.
    pub(crate) slots: Vec<NodeId>,
    /// Where each loop starts, ends its step and ends, in build order.
    pub loop_events: Vec<LoopEvent>,
    pub type_claims: Vec<TypeClaim>,
    pub bad_blessings: Vec<(Site, BadBlessing)>,
    /// Whether broken code gave an unknown value somewhere.
    pub is_partial: bool,
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl Graph {
    /// The table that a node is a field of.
    pub fn table_of(&self, node: NodeId) -> Option<&Table> {
        let index = self.tables.partition_point(|table| table.fields.end <= node.0);
        self.tables.get(index).filter(|table| table.fields.contains(&node.0))
    }

    /// Where a table's field is first read. Its node sits at the `table` call.
    pub fn field_site(&self, node: NodeId) -> Option<Site> {
        let table = self.table_of(node)?;
        let written = &self.function_of(table.site).body.tables[table.written as usize];
        let field = &written.fields[(node.0 - table.fields.start) as usize];
        Some(Site { instruction: field.first_read, ..table.site })
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn signature(&self) -> &Signature {
        &self.functions[0].body.signature
    }

    /// For each loop, the index in [`Graph::loop_events`] of its end.
    pub fn end_events(&self) -> Vec<usize> {
        let mut ends = vec![0; self.loops.len()];
        for (index, event) in self.loop_events.iter().enumerate() {
            if event.moment == Moment::End {
                ends[event.of_loop as usize] = index;
            }
        }
        ends
    }

    /// The carried edges of a recurrence. Any other node has none.
    #[inline(always)]
    pub fn carried_edges(&self, node: NodeId) -> Option<CarriedEdges> {
        let Op::Recurrence(index) = self[node].op else { return None };
        let own_loop = &self.loops[index as usize];
        let field = node.0 - own_loop.recurrences.start;
        Some(CarriedEdges {
            step: own_loop.carried[field as usize],
            test: own_loop.until.map(|(test, _)| test),
        })
    }

    /// The node's operands in order, followed by its carried edges if it is a recurrence.
    #[inline(always)]
    pub fn inputs(&self, node: NodeId) -> Operands<NodeId> {
        let mut inputs = self[node].operands;
        if let Some(carried) = self.carried_edges(node) {
            inputs.push(carried.step);
            if let Some(test) = carried.test {
                inputs.push(test);
            }
        }
        inputs
    }

    /// The inputs whose elements the node depends on.
    #[inline(always)]
    pub fn reads(&self, node: NodeId) -> Operands<NodeId> {
        let described = self[node].op.description().operands;
        if described.iter().all(|operand| operand.access != Access::Measured) {
            return self.inputs(node);
        }
        // A recurrence measures nothing, so there is no carried edge here.
        let read = self[node].described_operands().filter(|(operand, _)| operand.access != Access::Measured);
        read.map(|(_, input)| input).collect()
    }

    /// A reduction's kernel before any healing.
    pub fn kernel_as_built(&self, node: NodeId) -> Option<Kernel> {
        let kernel = self[node].op.kernel()?;
        let healable = self[node].op.is_healable();
        Some(if healable { kernel.family().kernel_under(self[node].context.ambient) } else { kernel })
    }

    pub fn needs_blessing(&self, node: NodeId) -> bool {
        (self[node].op.is_source() || self[node].op == Op::Opaque) && !self.blessings.contains_key(&node)
    }

    pub fn function_of(&self, site: Site) -> &Reached {
        &self.functions[self.function_index(site)]
    }

    /// The name of the function that a site is written in.
    pub fn function_name(&self, site: Site) -> &str {
        &self.function_of(site).body.signature.result.name
    }

    /// Which of [`Graph::functions`] a site is written in.
    pub fn function_index(&self, site: Site) -> usize {
        self.frames[site.frame as usize].function as usize
    }

    /// The parameter or result that a `Parameter` or `Return` instruction stands for.
    pub fn declared_at(&self, site: Site) -> Option<&Declared> {
        let signature = &self.function_of(site).body.signature;
        let instruction = self.instruction(site);
        if let Instruction::Parameter { index, .. } = instruction {
            return Some(&signature.parameters[index as usize]);
        }
        (instruction == Instruction::Return).then_some(&signature.result)
    }

    pub fn instruction(&self, site: Site) -> Instruction {
        self.function_of(site).body.code[site.instruction as usize]
    }

    /// Gives `site`, then the call that led into its function, and so on out to the root.
    pub fn call_path(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.frames[site.frame as usize].called_at)
    }

    /// The nodes that these slots hold in one expansion of their function.
    pub fn slots(&self, frame: u32, slots: Slots) -> &[NodeId] {
        let first = self.frames[frame as usize].first_slot + slots.first;
        &self.slots[first as usize..][..slots.count as usize]
    }

    /// What a node passes through, under any demands.
    pub fn under_demands(&self, mut node: NodeId) -> NodeId {
        while self[node].op.demand().is_some() {
            node = self[node].operand(Role::Data);
        }
        node
    }

    /// What a node passes through, under any demands and opaque calls. Labels survive both.
    pub fn passed_through(&self, mut node: NodeId) -> NodeId {
        while matches!(self[node].op, Op::Demand(_) | Op::Opaque) {
            node = self[node].operand(Role::Data);
        }
        node
    }

    /// One node for all that are the same key or table field, whichever demands they are read through.
    pub fn canonical_key(&self, node: NodeId) -> NodeId {
        let node = self.passed_through(node);
        self.canonical_keys.get(&node).copied().unwrap_or(node)
    }

    /// The sources whose values have a checksum, in build order. That of a table is in [`Graph::tables`].
    pub fn checksummed(&self) -> Vec<(NodeId, Checksum)> {
        let mut sources: Vec<_> =
            self.blessings.iter().filter_map(|(&node, blessing)| Some((node, blessing.checksum?))).collect();
        sources.sort_unstable_by_key(|&(node, _)| node);
        sources
    }

    /// These nodes and the sources with a checksum, with all that they depend on, in build order.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut needed = vec![false; self.nodes.len()];
        let mut pending: Vec<_> =
            nodes.into_iter().chain(self.checksummed().into_iter().map(|(node, _)| node)).collect();
        while let Some(node) = pending.pop() {
            if !needed[node.index()] {
                needed[node.index()] = true;
                pending.extend(self.inputs(node).iter());
            }
        }
        self.ids().filter(|node| needed[node.index()]).collect()
    }

    /// The root's result: one output named `result`, or each field of a record under its own name.
    pub fn outputs(&self) -> Vec<(String, NodeId)> {
        let fields = self.signature().result.layout.fields();
        let name =
            |index: usize| fields.get(index).map_or_else(|| "result".to_owned(), |field| field.to_string());
        self.result.iter().enumerate().map(|(index, &node)| (name(index), node)).collect()
    }
}
