//! The value graph as the text has it: a node that several sites share occurs once at each of them.
//!
//! This file follows the graph's builder with a stack of its own, which holds occurrences where that holds nodes.

use std::collections::BTreeSet;

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::{Graph, Site};
use lanekeeper_lattice::operation::{Op, Role};
use rustc_hash::FxHashMap;

/// Calls can repeat a few nodes millions of times. Past this many repeats, a node's first occurrence stands in.
const MAX_REPEATS: usize = 20_000;
/// The occurrence of the unknown node, which all broken code shares.
const UNKNOWN: usize = 0;

pub(crate) struct Occurrence {
    pub(crate) node: NodeId,
    pub(crate) site: Site,
    /// These are indices into [`Occurrences::all`], as are those in `carried`.
    pub(crate) operands: Vec<usize>,
    /// The step's result and the stopping test, if this is a recurrence.
    pub(crate) carried: Vec<usize>,
}

impl Occurrence {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().chain(&self.carried).copied()
    }
}

pub(crate) struct Occurrences {
    /// These are in build order.
    pub(crate) all: Vec<Occurrence>,
    pub(crate) result: Vec<usize>,
    /// For each node, its first occurrence.
    firsts: Vec<Option<usize>>,
    /// For each frame, what its slots hold.
    frames: Vec<Vec<usize>>,
}

impl Occurrences {
    pub(crate) fn new(checked: &Checked) -> Self {
        let graph = &checked.graph;
        let firsts = vec![None; graph.nodes.len()];
        let found = Self { all: Vec::new(), result: Vec::new(), firsts, frames: Vec::new() };
        let mut finder =
            Finder { graph, found, stack: Vec::new(), open_loops: Vec::new(), started_loops: 0, repeats: 0 };
        finder.add(NodeId::UNKNOWN, Site::default(), Vec::new());
        finder.open_frame();
        checked.retrace(|site, nodes| finder.follow(site, nodes));
        Self { result: finder.stack, ..finder.found }
    }

    pub(crate) fn first_of(&self, node: NodeId) -> Option<usize> {
        self.firsts[node.index()]
    }

    pub(crate) fn slots(&self, frame: u32, slots: Slots) -> &[usize] {
        &self.frames[frame as usize][slots.first as usize..][..slots.count as usize]
    }
}

struct OpenLoop {
    recurrences: Vec<usize>,
    tick: usize,
}

struct Finder<'a> {
    graph: &'a Graph,
    found: Occurrences,
    stack: Vec<usize>,
    open_loops: Vec<OpenLoop>,
    started_loops: usize,
    repeats: usize,
}

impl Finder<'_> {
    /// Does what the builder did at `site`, where it left `nodes` on its stack.
    fn follow(&mut self, site: Site, nodes: &[NodeId]) {
        let graph = self.graph;
        let function = graph.function_of(site);
        match graph.instruction(site) {
            Instruction::Parameter { index, first_slot } => {
                let count = function.body.signature.parameters[index as usize].layout.part_count() as u32;
                let slots = Slots { first: first_slot, count };
                self.stack.extend(self.found.slots(site.frame, slots));
                self.bind(site, slots);
            }
            Instruction::Load(slots) => self.stack.extend(self.found.slots(site.frame, slots)),
            Instruction::Bind { slots, .. } => self.bind(site, slots),
            Instruction::Table(index) => {
                for field in &function.body.tables[index as usize].fields {
                    self.stack.push(UNKNOWN);
                    self.bind(site, Slots { first: field.slot, count: 1 });
                }
            }
            Instruction::Select { count, field } => {
                let fields = self.pop(count as usize);
                self.stack.push(fields[field as usize]);
            }
            Instruction::Permute(index) => {
                let order = &function.body.permutations[index as usize];
                let fields = self.pop(order.len());
                self.stack.extend(order.iter().map(|&field| fields[field as usize]));
            }
            Instruction::Discard(_) | Instruction::Unknowns(_) => self.stack.resize(nodes.len(), UNKNOWN),
            Instruction::Call { callee, taken, .. } if function.callees[callee as usize].is_some() => {
                let frame = self.open_frame();
                let arguments = self.pop(taken as usize);
                self.store(frame, 0, &arguments);
            }
            Instruction::Call { taken, .. } => {
                self.pop(taken as usize);
                self.stack.resize(nodes.len(), UNKNOWN);
            }
            Instruction::Return => {
                self.wrap_top(site, nodes, function.body.signature.result.layout.part_count())
            }
            Instruction::LoopStart { carry, .. } => {
                self.start_loop(site, carry, nodes.len());
            }
            Instruction::AccumulateStart { carry, row } => {
                let fields = self.start_loop(site, carry, nodes.len());
                let tick = self.innermost_loop().tick;
                let elements = graph.slots(site.frame, row).iter().zip(fields);
                let elements: Vec<_> =
                    elements.map(|(&node, field)| self.add(node, site, vec![field, tick])).collect();
                self.store(site.frame, row.first, &elements);
            }
            Instruction::StepEnd => {
                let recurrences = self.innermost_loop().recurrences.clone();
                for (step, recurrence) in self.pop(recurrences.len()).into_iter().zip(recurrences) {
                    self.found.all[recurrence].carried.push(step);
                }
            }
            Instruction::Until { carry } => self.name_carry_and_tick(site, carry),
            Instruction::LoopEnd | Instruction::AccumulateEnd => self.end_loop(site, nodes),
            Instruction::Enter(_) | Instruction::Bless { .. } | Instruction::BlessTable { .. } => {}
            Instruction::Apply(..)
            | Instruction::Column(_)
            | Instruction::Columnwise(_)
            | Instruction::Product { .. }
            | Instruction::Beside(_)
            | Instruction::WindowsWithoutFill
            | Instruction::CountedSource
            | Instruction::FileSource(_)
            | Instruction::Key(_)
            | Instruction::Groups
            | Instruction::CompareText { .. }
            | Instruction::Lookup { .. } => {
                let arguments = self.pop(self.stack.len() + 1 - nodes.len());
                let result = self.expand(nodes[nodes.len() - 1], site, &arguments);
                self.stack.push(result);
            }
        }
    }

    fn node(&self, occurrence: usize) -> NodeId {
        self.found.all[occurrence].node
    }

    fn add(&mut self, node: NodeId, site: Site, operands: Vec<usize>) -> usize {
        let index = self.found.all.len();
        let first = *self.found.firsts[node.index()].get_or_insert(index);
        if first != index {
            if node == NodeId::UNKNOWN || self.repeats == MAX_REPEATS {
                return first;
            }
            self.repeats += 1;
        }
        self.found.all.push(Occurrence { node, site, operands, carried: Vec::new() });
        index
    }

    /// Adds the nodes that lie between `result` and the arguments. A builtin such as `mean` has several.
    fn expand(&mut self, result: NodeId, site: Site, arguments: &[usize]) -> usize {
        let graph = self.graph;
        if graph[result].operands.iter().copied().eq(arguments.iter().map(|&argument| self.node(argument))) {
            return self.add(result, site, arguments.to_vec());
        }
        let mut known = FxHashMap::<NodeId, Vec<usize>>::default();
        for &argument in arguments {
            known.entry(self.node(argument)).or_default().push(argument);
        }
        for &argument in arguments {
            known.entry(graph.passed_through(self.node(argument))).or_insert_with(|| vec![argument]);
        }
        let mut parts = BTreeSet::new();
        let mut pending = vec![result];
        while let Some(node) = pending.pop() {
            if known.contains_key(&node) {
                continue;
            }
            // A lookup reads the key behind its data, which is no argument and is written elsewhere.
            let is_elsewhere = node != result && !is_made_by_builtins(graph[node].op);
            if let Some(first) = self.found.first_of(node).filter(|_| is_elsewhere) {
                known.insert(node, vec![first]);
            } else if parts.insert(node) {
                pending.extend(graph[node].operands.iter());
            }
        }
        for node in parts {
            let operands = graph[node].operands.iter().flat_map(|operand| &known[operand]).copied().collect();
            known.insert(node, vec![self.add(node, site, operands)]);
        }
        known[&result][0]
    }

    /// The occurrence of `node`, which is `inner` itself, a source, or what a demand or a call makes of `inner`.
    fn wrap(&mut self, mut inner: usize, node: NodeId, mut site: Site) -> usize {
        if self.node(inner) == node {
            return inner;
        }
        let Some(&operand) = self.graph[node].operands.first() else {
            return self.add(node, site, Vec::new());
        };
        if self.graph[node].op == Op::Opaque {
            // It is built at the call, and never shared.
            site = self.graph[node].site;
        } else if self.graph[node].op.demand().is_some() {
            inner = self.wrap(inner, operand, site);
        }
        self.add(node, site, vec![inner])
    }

    fn wrap_top(&mut self, site: Site, nodes: &[NodeId], count: usize) {
        for (at, &node) in nodes.iter().enumerate().skip(nodes.len().saturating_sub(count)) {
            self.stack[at] = self.wrap(self.stack[at], node, site);
        }
    }

    /// Pops the values of these slots.
    fn bind(&mut self, site: Site, slots: Slots) {
        let values = self.pop(slots.count as usize).into_iter().zip(self.graph.slots(site.frame, slots));
        let values: Vec<_> = values.map(|(value, &node)| self.wrap(value, node, site)).collect();
        self.store(site.frame, slots.first, &values);
    }

    fn pop(&mut self, count: usize) -> Vec<usize> {
        self.stack.split_off(self.stack.len() - count)
    }

    fn store(&mut self, frame: u32, first: u32, values: &[usize]) {
        self.found.frames[frame as usize][first as usize..][..values.len()].copy_from_slice(values);
    }

    fn open_frame(&mut self) -> u32 {
        let frame = self.found.frames.len() as u32;
        let slots = self.graph.function_of(Site { frame, instruction: 0 }).body.slots;
        self.found.frames.push(vec![UNKNOWN; slots as usize]);
        frame
    }

    fn innermost_loop(&self) -> &OpenLoop {
        self.open_loops.last().expect("the loop has started")
    }

    /// Pops down to `depth`. It returns what lay under the seeds: the `times:`, or the fields of an `accumulate`.
    fn start_loop(&mut self, site: Site, carry: Slots, depth: usize) -> Vec<usize> {
        let nodes = self.graph.loops[self.started_loops].recurrences.clone();
        self.started_loops += 1;
        let seeds = self.pop(carry.count as usize);
        let counted = self.stack.split_off(depth);
        let times = self.graph[NodeId(nodes.start)].optional_operand(Role::Times);
        let times = times.map(|times| self.expand(times, site, &counted));
        let mut recurrences = Vec::new();
        for (node, seed) in nodes.clone().zip(seeds) {
            recurrences.push(self.add(NodeId(node), site, [seed].into_iter().chain(times).collect()));
        }
        let tick = self.add(NodeId(nodes.end), site, Vec::new());
        self.open_loops.push(OpenLoop { recurrences, tick });
        self.name_carry_and_tick(site, carry);
        counted
    }

    fn name_carry_and_tick(&mut self, site: Site, carry: Slots) {
        let OpenLoop { recurrences, tick } = self.innermost_loop();
        let values = [&recurrences[..], &[*tick]].concat();
        self.store(site.frame, carry.first, &values);
    }

    fn end_loop(&mut self, site: Site, nodes: &[NodeId]) {
        let OpenLoop { recurrences, .. } = self.open_loops.pop().expect("the loop has started");
        let test = self.stack.split_off(nodes.len() - recurrences.len());
        for &recurrence in &recurrences {
            self.found.all[recurrence].carried.extend(&test);
        }
        self.stack.extend(&recurrences);
        // An `accumulate` gives the history of each.
        self.wrap_top(site, nodes, recurrences.len());
    }
}

fn is_made_by_builtins(op: Op) -> bool {
    !op.is_source()
        && !matches!(op, Op::Parameter(_) | Op::Demand(_) | Op::Opaque | Op::Recurrence(_) | Op::History(_))
}
