//! Walks a value graph in build order and gives every node, dead ones too, a value with a length.
//!
//! A loop is walked once if its carries keep their lengths, and again for the later ticks if they do
//! not. Nested loops could make that exponential, so the walks have a budget.

use lanekeeper_lattice::graph::{Graph, Loop, Moment, Node};
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{NodeId, Operands, Poll};
use rustc_hash::FxHashMap;

use super::lengths::{Fact, FaultId, LengthSolver};
use super::value::is_held;
use super::{
    Carry, Input, Length, LengthFaultKind, LoopId, Opened, Operation, Size, TickLoop, Value, ValueId,
};

/// The budget of steps is this many for each node, and some spare ones.
const STEPS_PER_NODE: usize = 16;
const SPARE_STEPS_IN_A_RUN: usize = 4_000_000;
/// The editor walks every root, so it cannot be as patient as a run.
const SPARE_STEPS_FOR_THE_TEXT: usize = 4_000;

pub(super) struct Unfolded<'a> {
    graph: &'a Graph,
    pub(super) solver: LengthSolver<'a>,
    pub(super) values: Vec<Value>,
    /// The [`Fact::size`] of each value.
    sizes: Vec<Option<Size>>,
    pub(super) loops: Vec<TickLoop>,
    /// For each loop, the id of the first fault to be found after it started.
    pub(super) first_faults: Vec<FaultId>,
    /// These are in the order of their readers.
    pub(super) size_reads: Vec<SizeRead>,
    /// What each node stands for now.
    assignments: Vec<Assignment>,
    /// The walks that are under way, outermost first.
    walks: Vec<Walk>,
    /// For each loop of the graph, the index of the event that ends it.
    end_events: Vec<usize>,
    steps: usize,
    budget: usize,
}

/// An operand that its reader does not hold, because it needs it only as a size or for its length.
pub(super) struct SizeRead {
    pub(super) reader: ValueId,
    pub(super) operand: ValueId,
}

#[derive(Clone, Copy, Default)]
struct Assignment {
    value: ValueId,
    /// The step that made the assignment, or 0 if the node has not been visited.
    step: usize,
}

/// The next node to visit, and the next of the graph's loop events.
#[derive(Clone, Copy, Default)]
struct Cursor {
    node: u32,
    event: usize,
}

/// One walk over a loop's step and test.
#[derive(Clone, Copy)]
struct Walk {
    id: LoopId,
    /// The index of the event that starts the loop.
    start_event: usize,
}

/// What a walk over a loop starts from.
struct WalkStart {
    first_tick: u32,
    seeds: Vec<ValueId>,
    stopped: Option<ValueId>,
}

/// What one walk did to the length of a carry.
struct CarryLengths {
    carry: Carry,
    before: Result<Length, FaultId>,
    after: Result<Length, FaultId>,
}

impl CarryLengths {
    fn changes(&self, is_after_tick_0: bool) -> bool {
        match (self.before, self.after) {
            (Err(_), _) => false,
            (Ok(_), Err(_)) => true,
            // Lengths that only the inputs give are taken to have settled by now.
            (Ok(before), Ok(after)) if is_after_tick_0 => before.contradicts(after),
            (Ok(before), Ok(after)) => before != after,
        }
    }
}

/// The nodes that stand for a loop's carries.
fn recurrences(written: &Loop) -> impl Iterator<Item = NodeId> + use<> {
    written.recurrences.clone().map(NodeId)
}

/// The node that stands for the whole loop, and gives it a position.
fn first_node(written: &Loop) -> NodeId {
    NodeId(written.recurrences.start)
}

fn tick_node(written: &Loop) -> NodeId {
    NodeId(written.recurrences.end)
}

impl<'a> Unfolded<'a> {
    pub(super) fn new(graph: &'a Graph, opened: Option<&'a FxHashMap<Input, Opened>>, poll: Poll) -> Self {
        let spare_steps = if opened.is_some() { SPARE_STEPS_IN_A_RUN } else { SPARE_STEPS_FOR_THE_TEXT };
        let mut unfolded = Self {
            graph,
            solver: LengthSolver::new(graph, opened),
            values: Vec::with_capacity(graph.nodes.len()),
            sizes: Vec::with_capacity(graph.nodes.len()),
            loops: Vec::new(),
            first_faults: Vec::new(),
            size_reads: Vec::new(),
            assignments: vec![Assignment::default(); graph.nodes.len()],
            walks: Vec::new(),
            end_events: graph.end_events(),
            steps: 0,
            budget: STEPS_PER_NODE * graph.nodes.len() + spare_steps,
        };
        let mut cursor = Cursor::default();
        loop {
            unfolded.steps += 1;
            poll.at(unfolded.steps);
            if graph.loop_events.get(cursor.event).is_some_and(|event| event.nodes == cursor.node) {
                cursor = unfolded.handle_event(cursor.event);
            } else if (cursor.node as usize) < graph.nodes.len() {
                unfolded.visit(NodeId(cursor.node));
                cursor.node += 1;
            } else {
                return unfolded;
            }
        }
    }

    pub(super) fn value_of(&self, node: NodeId) -> ValueId {
        self.assignments[node.index()].value
    }

    pub(super) fn length_of(&self, node: NodeId) -> Result<Length, FaultId> {
        self.fact(self.value_of(node)).length()
    }

    fn assigned_at(&self, node: NodeId) -> usize {
        self.assignments[node.index()].step
    }

    fn assign(&mut self, node: NodeId, value: ValueId) {
        self.assignments[node.index()] = Assignment { value, step: self.steps };
    }

    fn fact(&self, value: ValueId) -> Fact {
        let Value { operation, length, .. } = self.values[value.index()];
        Fact { operation, length, size: self.sizes[value.index()] }
    }

    fn add(&mut self, node: NodeId, fact: Fact, operands: Operands<ValueId>) -> ValueId {
        // No loop computes an input or a column literal, wherever it is written.
        let scope = if fact.operation.is_given() { None } else { self.walks.last().map(|walk| walk.id) };
        let id = ValueId(self.values.len() as u32);
        self.values.push(Value { operation: fact.operation, operands, length: fact.length, scope, node });
        self.sizes.push(fact.size);
        id
    }

    /// Adds a scalar that has no operands and is not a size.
    fn add_scalar(&mut self, node: NodeId, operation: Operation) -> ValueId {
        self.add(node, Fact::new(operation, Length::SCALAR), Operands::default())
    }

    fn add_fault(&mut self, node: NodeId, fault: FaultId) -> ValueId {
        self.add_scalar(node, Operation::Fault(fault))
    }

    /// Adds the value that a carry has after its loop, or else the fault that keeps it from having a length.
    fn add_last(
        &mut self,
        node: NodeId,
        id: LoopId,
        field: usize,
        length: Result<Length, FaultId>,
    ) -> ValueId {
        match length {
            Ok(length) => {
                let operands = Operands::from_iter([self.loops[id.index()].value]);
                self.add(node, Fact::new(Operation::Last(id, field as u32), length), operands)
            }
            Err(fault) => self.add_fault(node, fault),
        }
    }

    fn visit(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let assigned = self.assigned_at(id);
        // On a later walk, what does not depend on the loop stays one value, computed once.
        if assigned > 0 && node.operands.iter().all(|&operand| self.assigned_at(operand) < assigned) {
            return;
        }
        let passes_through = matches!(node.op, Op::Demand(_) | Op::Opaque);
        let value =
            if passes_through { self.value_of(node.operand(Role::Data)) } else { self.add_node(id, node) };
        self.assign(id, value);
    }

    fn add_node(&mut self, id: NodeId, node: &Node) -> ValueId {
        // The array is only room on the stack: its first elements are overwritten, and the rest never read.
        let mut facts = [Fact::new(Operation::Copy, Length::SCALAR); 3];
        for (index, &operand) in node.operands.iter().enumerate() {
            facts[index] = self.fact(self.value_of(operand));
        }
        match self.solver.fact_of(node, &facts[..node.operands.len()]) {
            Ok(fact) => {
                let reader = ValueId(self.values.len() as u32);
                let mut held = Operands::default();
                for (described, operand) in node.described_operands() {
                    let operand = self.value_of(operand);
                    if is_held(described) {
                        held.push(operand);
                    } else {
                        self.size_reads.push(SizeRead { reader, operand });
                    }
                }
                self.add(id, fact, held)
            }
            Err(fault) => self.add_fault(id, fault),
        }
    }

    /// Handles the start of a loop, the end of its step or its end, and says where to go on from.
    fn handle_event(&mut self, index: usize) -> Cursor {
        let graph = self.graph;
        let event = graph.loop_events[index];
        let written = &graph.loops[event.of_loop as usize];
        match event.moment {
            Moment::Start => {
                let end_event = self.end_events[event.of_loop as usize];
                let end_node = graph.loop_events[end_event].nodes;
                if self.is_unchanged(written, end_node) {
                    return Cursor { node: end_node, event: end_event + 1 };
                }
                let seed = |node: NodeId| self.value_of(graph[node].operand(Role::Seed));
                let seeds = recurrences(written).map(seed).collect();
                return self.start_walk(written, index, WalkStart { first_tick: 0, seeds, stopped: None });
            }
            Moment::StepEnd => self.end_step(written),
            Moment::End => {
                let start_event = self.innermost_walk().start_event;
                if let Some(start) = self.end_walk(written) {
                    return self.start_walk(written, start_event, start);
                }
            }
        }
        Cursor { node: event.nodes, event: index + 1 }
    }

    fn innermost_walk(&self) -> Walk {
        *self.walks.last().expect("the loop has started")
    }

    /// Whether an earlier walk over an outer loop has walked this one, whose nodes stop before `end`, and
    /// nothing that it reads has changed since. Like any other node, it then stays one value.
    fn is_unchanged(&self, written: &Loop, end: u32) -> bool {
        let start = first_node(written).0;
        let walked = self.assigned_at(tick_node(written));
        let has_changed = |&input: &NodeId| input.0 < start && self.assigned_at(input) > walked;
        walked > 0 && !(start..end).any(|node| self.graph.inputs(NodeId(node)).iter().any(has_changed))
    }

    fn start_walk(&mut self, written: &Loop, start_event: usize, start: WalkStart) -> Cursor {
        let id = LoopId(self.loops.len() as u32);
        self.walks.push(Walk { id, start_event });
        for (field, node) in recurrences(written).enumerate() {
            let operation = Operation::Carry(id, field as u32);
            let carry = match self.fact(start.seeds[field]).length() {
                Ok(length) => self.add(node, Fact::new(operation, length), Operands::default()),
                Err(fault) => self.add_fault(node, fault),
            };
            self.assign(node, carry);
        }
        let tick = self.add_scalar(tick_node(written), Operation::Tick(id));
        self.assign(tick_node(written), tick);
        self.steps += start.seeds.len();
        // Each `next`, `until` and `value` is filled in when the walk comes to it.
        self.loops.push(TickLoop {
            ticks: start.first_tick..written.times,
            carries: start.seeds.iter().map(|&seed| Carry { seed, next: seed }).collect(),
            until: None,
            stopped: start.stopped,
            value: tick,
            fault: None,
        });
        self.first_faults.push(self.solver.faults.len() as FaultId);
        Cursor { node: tick_node(written).0 + 1, event: start_event + 1 }
    }

    fn end_step(&mut self, written: &Loop) {
        let id = self.innermost_walk().id;
        // All are looked up before any is assigned, since one field's result may be another field's carry.
        let nexts: Vec<_> = written.carried.iter().map(|&node| self.value_of(node)).collect();
        for (field, node) in recurrences(written).enumerate() {
            self.loops[id.index()].carries[field].next = nexts[field];
            // The test sees the new carry.
            self.assign(node, nexts[field]);
        }
    }

    /// Closes the innermost walk, and says how to start another if the loop needs one.
    fn end_walk(&mut self, written: &Loop) -> Option<WalkStart> {
        let node = first_node(written);
        let until = self.stopping_test(written);
        let id = self.walks.pop().expect("the loop has started").id;
        // If the loop is split, its test is carried out of tick 0, and that carry's seed has to stand before
        // the loop. Nothing reads it. It is a constant, because a field's seed would come alive with its class
        // and its failures even if nothing needs that field.
        let test_carry = until.map(|next| {
            let seed = self.add_scalar(node, Operation::Constant(0f64.to_bits()));
            Carry { seed, next }
        });
        let value = self.add_scalar(node, Operation::Loop(id));
        self.loops[id.index()].until = until;
        self.loops[id.index()].value = value;

        let lengths = self.carry_lengths(id);
        let is_after_tick_0 = self.loops[id.index()].ticks.start > 0;
        let has_one_tick = written.times == 1;
        if has_one_tick || !lengths.iter().any(|carry| carry.changes(is_after_tick_0)) {
            self.assign_lasts(written, id, &lengths, has_one_tick);
            None
        } else if self.steps > self.budget {
            self.give_up(written);
            None
        } else if is_after_tick_0 {
            Some(self.restart_with_faults(written, id, &lengths))
        } else {
            Some(self.split_after_tick_0(written, id, &lengths, test_carry))
        }
    }

    /// The value of the loop's `until:`, if it has one.
    fn stopping_test(&mut self, written: &Loop) -> Option<ValueId> {
        let (test, site) = written.until?;
        let value = self.value_of(test);
        match self.solver.check_scalar(site, self.fact(value), "until") {
            Ok(()) => Some(value),
            Err(fault) => Some(self.add_fault(test, fault)),
        }
    }

    fn carry_lengths(&self, id: LoopId) -> Vec<CarryLengths> {
        let lengths_of = |&carry: &Carry| CarryLengths {
            carry,
            before: self.fact(carry.seed).length(),
            after: self.fact(carry.next).length(),
        };
        self.loops[id.index()].carries.iter().map(lengths_of).collect()
    }

    /// Makes each recurrence stand for its last carry.
    fn assign_lasts(&mut self, written: &Loop, id: LoopId, lengths: &[CarryLengths], has_one_tick: bool) {
        for (field, node) in recurrences(written).enumerate() {
            let CarryLengths { before, after, .. } = lengths[field];
            // Over several ticks, a carry keeps the length of its seed, unless the step has a fault.
            let keeps_seed_length = !has_one_tick && (before.is_err() || after.is_ok());
            let length = if keeps_seed_length { before } else { after };
            let last = self.add_last(node, id, field, length);
            self.assign(node, last);
        }
    }

    /// Makes the whole loop a fault, because the budget has no room for another walk.
    fn give_up(&mut self, written: &Loop) {
        let site = self.graph[first_node(written)].site;
        let fault = self.solver.fault(site, LengthFaultKind::TooManyChangingLoops);
        let value = self.add_fault(first_node(written), fault);
        for node in recurrences(written) {
            self.assign(node, value);
        }
    }

    /// Lets the loop run tick 0 alone, and says how to start the loop that runs the rest.
    fn split_after_tick_0(
        &mut self,
        written: &Loop,
        id: LoopId,
        lengths: &[CarryLengths],
        test_carry: Option<Carry>,
    ) -> WalkStart {
        self.assign_lasts(written, id, lengths, true);
        let seeds = recurrences(written).map(|node| self.value_of(node)).collect();
        let first_loop = &mut self.loops[id.index()];
        first_loop.ticks = 0..1;
        first_loop.until = None;
        let mut stopped = None;
        if let Some(test) = test_carry {
            let field = first_loop.carries.len();
            first_loop.carries.push(test);
            stopped = Some(self.add_last(first_node(written), id, field, self.fact(test.next).length()));
        }
        WalkStart { first_tick: 1, seeds, stopped }
    }

    /// Says how to walk the later ticks again, with a fault for each carry that still changes its length. That
    /// walk passes the faults on to all that depends on them.
    fn restart_with_faults(&mut self, written: &Loop, id: LoopId, lengths: &[CarryLengths]) -> WalkStart {
        let node = first_node(written);
        let mut seeds = Vec::with_capacity(lengths.len());
        for lengths in lengths {
            let seed = if !lengths.changes(true) {
                lengths.carry.seed
            } else if let Ok(Length::Known(first)) = lengths.before
                && let Ok(Length::Known(second)) = lengths.after
            {
                let kind = LengthFaultKind::CarryChangesLength { first, second };
                let fault = self.solver.fault(self.graph[node].site, kind);
                self.add_fault(node, fault)
            } else {
                // The step's result is a fault already.
                lengths.carry.next
            };
            seeds.push(seed);
        }
        WalkStart { first_tick: 1, seeds, stopped: self.loops[id.index()].stopped }
    }
}
