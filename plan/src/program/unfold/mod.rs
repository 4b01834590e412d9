//! Walks a value graph in build order and gives every node, dead ones too, a value with a length.
//!
//! A loop is walked once if its carries keep their lengths, and again for the later ticks if they do
//! not. Nested loops could make that exponential, so the walks have a budget.

mod matrices;

use std::hash::Hash;

use lanekeeper_lattice::graph::{Graph, Loop, Moment};
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{NodeId, Operands, Poll};
use rustc_hash::FxHashMap;

use self::matrices::MatrixLowering;
use super::lengths::{Fact, FaultId, LengthSolver};
use super::shapes::ShapeSolver;
use super::value::is_held;
use super::{
    ArrayShapes, Carry, Input, Length, LengthCondition, LengthFaultKind, LoopId, MatrixView, Opened,
    Operation, Reindexing, Shape, Size, TickLoop, Value, ValueId,
};

/// The budget of steps is this many for each node, and some spare ones.
const STEPS_PER_NODE: usize = 16;
const SPARE_STEPS_IN_A_RUN: usize = 4_000_000;
/// The editor walks every root, so it cannot be as patient as a run.
const SPARE_STEPS_FOR_THE_TEXT: usize = 4_000;

const MAX_TICKS: u32 = i32::MAX as u32;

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
    pub(super) reindexings: Interned<Reindexing>,
    pub(super) array_shapes: Interned<ArrayShapes>,
    /// What each [`Handle::matrix`] stands for.
    matrices: Vec<MatrixFacts>,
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

/// A list in which equal items share an index, so that equal operations compare equal.
pub(super) struct Interned<T> {
    pub(super) items: Vec<T>,
    indices: FxHashMap<T, u32>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn intern(&mut self, item: T) -> u32 {
        *self.indices.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

/// What a node stands for: a flat value, and how it is seen.
#[derive(Clone, Copy, Default)]
struct Handle {
    value: ValueId,
    /// An index into [`Unfolded::matrices`], or `None` for a plain column.
    matrix: Option<u32>,
}

impl Handle {
    fn column(value: ValueId) -> Self {
        Self { value, matrix: None }
    }
}

#[derive(Clone, Copy)]
struct MatrixFacts {
    view: MatrixView,
    /// Why the view's width is not to be trusted, though its rows are.
    width_fault: Option<FaultId>,
}

#[derive(Clone, Copy, Default)]
struct Assignment {
    handle: Handle,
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
struct Walk {
    /// The shape of each carry when a tick starts.
    before: Vec<Result<Shape, FaultId>>,
    /// The shape of each carry when a tick ends, once the step has been walked.
    after: Vec<Result<Shape, FaultId>>,
    /// The most ticks of the whole loop.
    ticks: Length,
    id: LoopId,
    /// The index of the event that starts the loop.
    start_event: usize,
}

/// What a walk over a loop starts from.
struct WalkStart {
    first_tick: u32,
    ticks: Length,
    /// These are row-major.
    seeds: Vec<Handle>,
    stopped: Option<ValueId>,
}

/// What one walk did to the shape of a carry.
struct CarryShapes {
    carry: Carry,
    before: Result<Shape, FaultId>,
    after: Result<Shape, FaultId>,
}

impl CarryShapes {
    fn changes(&self, is_after_tick_0: bool) -> bool {
        match (self.before, self.after) {
            (Err(_), _) => false,
            (Ok(_), Err(_)) => true,
            // Lengths that only the inputs give are taken to have settled by now.
            (Ok(before), Ok(after)) if is_after_tick_0 => {
                before.rows.contradicts(after.rows) || before.width.contradicts(after.width)
            }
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
            reindexings: Interned::default(),
            array_shapes: Interned::default(),
            matrices: Vec::new(),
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

    /// The value that holds a node's elements row by row.
    pub(super) fn row_major_value(&mut self, node: NodeId) -> ValueId {
        self.row_major(node).value
    }

    pub(super) fn rows_of(&self, node: NodeId) -> Result<Length, FaultId> {
        Ok(self.view(self.handle_of(node))?.shape.rows)
    }

    pub(super) fn width_of(&self, node: NodeId) -> Result<Length, FaultId> {
        let handle = self.handle_of(node);
        self.width_fault(handle).map_or(Ok(self.view(handle)?.shape.width), Err)
    }

    fn handle_of(&self, node: NodeId) -> Handle {
        self.assignments[node.index()].handle
    }

    fn view(&self, handle: Handle) -> Result<MatrixView, FaultId> {
        match handle.matrix {
            Some(index) => Ok(self.matrices[index as usize].view),
            None => Ok(MatrixView::row_major(Shape::column(self.fact(handle.value).length()?))),
        }
    }

    fn shape(&self, handle: Handle) -> Result<Shape, FaultId> {
        self.view(handle).map(|view| view.shape)
    }

    fn width_fault(&self, handle: Handle) -> Option<FaultId> {
        self.matrices[handle.matrix? as usize].width_fault
    }

    fn seen_as(&mut self, value: ValueId, view: MatrixView) -> Handle {
        if view.shape == Shape::column(self.values[value.index()].length) {
            return Handle::column(value);
        }
        self.with_facts(value, MatrixFacts { view: view.normalised(), width_fault: None })
    }

    /// The same handle, for a value whose width rests on an operand that has no shape.
    fn without_width(&mut self, handle: Handle, fault: FaultId) -> Handle {
        match self.view(handle) {
            Ok(view) => self.with_facts(handle.value, MatrixFacts { view, width_fault: Some(fault) }),
            Err(_) => handle,
        }
    }

    fn with_facts(&mut self, value: ValueId, facts: MatrixFacts) -> Handle {
        self.matrices.push(facts);
        Handle { value, matrix: Some(self.matrices.len() as u32 - 1) }
    }

    /// What a node stands for, with its elements moved if they are not row by row.
    fn row_major(&mut self, node: NodeId) -> Handle {
        let handle = self.handle_of(node);
        let Some(index) = handle.matrix else { return handle };
        let shape = self.matrices[index as usize].view.shape;
        match MatrixLowering::new(self, node).row_major(handle) {
            Ok(value) => self.seen_as(value, MatrixView::row_major(shape)),
            Err(fault) => Handle::column(self.add_fault(node, fault)),
        }
    }

    fn assigned_at(&self, node: NodeId) -> usize {
        self.assignments[node.index()].step
    }

    fn assign(&mut self, node: NodeId, handle: Handle) {
        self.assignments[node.index()] = Assignment { handle, step: self.steps };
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

    /// Adds a row-major value of some shape, or else the fault that keeps it from having one.
    fn add_shaped(
        &mut self,
        node: NodeId,
        operation: Operation,
        shape: Result<Shape, FaultId>,
        operands: Operands<ValueId>,
    ) -> Handle {
        let mut solver = ShapeSolver::new(&mut self.solver, node, &self.graph[node]);
        match shape.and_then(|shape| Ok((shape, solver.elements(shape)?))) {
            Ok((shape, length)) => {
                let value = self.add(node, Fact::new(operation, length), operands);
                self.seen_as(value, MatrixView::row_major(shape))
            }
            Err(fault) => Handle::column(self.add_fault(node, fault)),
        }
    }

    /// Adds the value that a carry has after its loop.
    fn add_last(&mut self, node: NodeId, id: LoopId, field: usize, shape: Result<Shape, FaultId>) -> Handle {
        let operands = Operands::from_iter([self.loops[id.index()].value]);
        self.add_shaped(node, Operation::Last(id, field as u32), shape, operands)
    }

    fn visit(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let assigned = self.assigned_at(id);
        // On a later walk, what does not depend on the loop stays one value, computed once.
        if assigned > 0 && node.operands.iter().all(|&operand| self.assigned_at(operand) < assigned) {
            return;
        }
        let handle = match node.op {
            Op::Demand(_) | Op::Opaque => self.handle_of(node.operand(Role::Data)),
            Op::Parameter(slot) => self.add_input(id, Input::Parameter(slot)),
            Op::FileSource(index) => self.add_input(id, Input::File(index)),
            Op::Unknown
            | Op::Constant(_)
            | Op::LiteralSize(_)
            | Op::Column(_)
            | Op::CountedSource
            | Op::Generate(_)
            | Op::Groups
            | Op::Recurrence(_)
            | Op::Tick(_) => self.add_column(id),
            Op::Map(_) | Op::Reduce { .. } | Op::Extreme(_) | Op::Gather | Op::Shift | Op::Len => {
                if node.operands.iter().all(|&operand| self.handle_of(operand).matrix.is_none()) {
                    self.add_column(id)
                } else {
                    MatrixLowering::new(self, id).lower()
                }
            }
            Op::CommonLen
            | Op::Width
            | Op::Arrange(_)
            | Op::Product { .. }
            | Op::Statistic(..)
            | Op::Sort
            | Op::ArgSort
            | Op::Solve
            | Op::History(_) => MatrixLowering::new(self, id).lower(),
        };
        self.assign(id, handle);
    }

    fn add_input(&mut self, id: NodeId, input: Input) -> Handle {
        let fact = match self.solver.fact_of(&self.graph[id], &[]) {
            Ok(fact) => fact,
            Err(fault) => return Handle::column(self.add_fault(id, fault)),
        };
        let width = self.solver.width_of(input);
        if width == Length::SCALAR {
            return Handle::column(self.add(id, fact, Operands::default()));
        }
        self.add_shaped(id, fact.operation, Ok(Shape { rows: fact.length, width }), Operands::default())
    }

    /// Adds the value of a node that makes a column of columns.
    fn add_column(&mut self, id: NodeId) -> Handle {
        let node = &self.graph[id];
        // The array is only room on the stack: its first elements are overwritten, and the rest never read.
        let mut facts = [Fact::new(Operation::Copy, Length::SCALAR); 3];
        for (index, &operand) in node.operands.iter().enumerate() {
            facts[index] = self.fact(self.handle_of(operand).value);
        }
        let facts = &facts[..node.operands.len()];
        let fact = match self.solver.fact_of(node, facts) {
            Ok(fact) => fact,
            Err(fault) => return MatrixLowering::new(self, id).failed(fault),
        };
        let reader = ValueId(self.values.len() as u32);
        let mut held = Operands::default();
        for (described, operand) in node.described_operands() {
            let operand = self.handle_of(operand).value;
            if is_held(described) {
                held.push(operand);
            } else {
                self.size_reads.push(SizeRead { reader, operand });
            }
        }
        let handle = Handle::column(self.add(id, fact, held));
        // A fold has one row even if its operand has no shape.
        match facts.first().map(|data| data.length()) {
            Some(Err(fault)) => self.without_width(handle, fault),
            _ => handle,
        }
    }

    /// The most ticks that a loop runs.
    fn ticks(&mut self, written: &Loop) -> Result<Length, FaultId> {
        if let Some(times) = written.times {
            return Ok(Length::Known(times.into()));
        }
        let node = &self.graph[first_node(written)];
        let times = self.fact(self.handle_of(node.operand(Role::Times)).value);
        if let Size::Known(bits) = self.solver.size(node.site, times, Role::Times)?
            && !(1.0..=f64::from(MAX_TICKS)).contains(&f64::from_bits(bits))
        {
            return Err(self.solver.fault(node.site, LengthFaultKind::BadTimes { bits }));
        }
        let ticks = self.solver.count(node.site, times, Role::Times)?;
        if let Length::Unknown(formula) = ticks {
            self.solver.assume(first_node(written), LengthCondition::Valid(formula));
        }
        Ok(ticks)
    }

    /// What the first walk over a loop starts from. If its ticks cannot be counted, every seed is that fault.
    fn first_start(&mut self, written: &Loop) -> WalkStart {
        let ticks = self.ticks(written);
        let mut seeds = Vec::new();
        for node in recurrences(written) {
            seeds.push(match ticks {
                Ok(_) => self.row_major(self.graph[node].operand(Role::Seed)),
                Err(fault) => Handle::column(self.add_fault(node, fault)),
            });
        }
        WalkStart {
            first_tick: 0,
            ticks: ticks.unwrap_or(Length::Known(MAX_TICKS.into())),
            seeds,
            stopped: None,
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
                let start = self.first_start(written);
                return self.start_walk(written, index, start);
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

    fn innermost_walk(&mut self) -> &mut Walk {
        self.walks.last_mut().expect("the loop has started")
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
        let before: Vec<_> = start.seeds.iter().map(|&seed| self.shape(seed)).collect();
        self.walks.push(Walk {
            id,
            start_event,
            before: before.clone(),
            after: Vec::new(),
            ticks: start.ticks,
        });
        for (field, node) in recurrences(written).enumerate() {
            let carry =
                self.add_shaped(node, Operation::Carry(id, field as u32), before[field], Operands::default());
            self.assign(node, carry);
        }
        let tick = self.add_scalar(tick_node(written), Operation::Tick(id));
        self.assign(tick_node(written), Handle::column(tick));
        self.steps += start.seeds.len();
        let (end, unknown_end) = match start.ticks {
            Length::Known(ticks) => (ticks as u32, None),
            Length::Unknown(formula) => (MAX_TICKS, Some(formula)),
        };
        // Each `next`, `until` and `value` is filled in when the walk comes to it.
        self.loops.push(TickLoop {
            ticks: start.first_tick..end,
            unknown_end,
            carries: start.seeds.iter().map(|seed| Carry { seed: seed.value, next: seed.value }).collect(),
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
        let nexts: Vec<_> = written.carried.iter().map(|&node| self.row_major(node)).collect();
        self.innermost_walk().after = nexts.iter().map(|&next| self.shape(next)).collect();
        for (field, node) in recurrences(written).enumerate() {
            self.loops[id.index()].carries[field].next = nexts[field].value;
            // The test sees the new carry.
            self.assign(node, nexts[field]);
        }
    }

    /// Closes the innermost walk, and says how to start another if the loop needs one.
    fn end_walk(&mut self, written: &Loop) -> Option<WalkStart> {
        let node = first_node(written);
        let until = self.stopping_test(written);
        let walk = self.walks.pop().expect("the loop has started");
        let id = walk.id;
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

        let carries = self.carry_shapes(&walk);
        let is_after_tick_0 = self.loops[id.index()].ticks.start > 0;
        let has_one_tick = walk.ticks == Length::SCALAR;
        if has_one_tick || !carries.iter().any(|carry| carry.changes(is_after_tick_0)) {
            self.assign_lasts(written, id, &carries, has_one_tick);
            None
        } else if self.steps > self.budget {
            self.give_up(written);
            None
        } else if is_after_tick_0 {
            Some(self.restart_with_faults(written, &walk, &carries))
        } else {
            Some(self.split_after_tick_0(written, &walk, &carries, test_carry))
        }
    }

    /// The value of the loop's `until:`, if it has one.
    fn stopping_test(&mut self, written: &Loop) -> Option<ValueId> {
        let (test, site) = written.until?;
        let value = self.row_major(test).value;
        match self.solver.check_scalar(site, self.fact(value), "until") {
            Ok(()) => Some(value),
            Err(fault) => Some(self.add_fault(test, fault)),
        }
    }

    fn carry_shapes(&self, walk: &Walk) -> Vec<CarryShapes> {
        let shapes_of = |(field, &carry): (usize, &Carry)| CarryShapes {
            carry,
            before: walk.before[field],
            after: walk.after[field],
        };
        self.loops[walk.id.index()].carries.iter().enumerate().map(shapes_of).collect()
    }

    /// Makes each recurrence stand for its last carry.
    fn assign_lasts(&mut self, written: &Loop, id: LoopId, carries: &[CarryShapes], has_one_tick: bool) {
        for (field, node) in recurrences(written).enumerate() {
            let CarryShapes { before, after, .. } = carries[field];
            // Over several ticks, a carry keeps the shape of its seed, unless the step has a fault.
            let keeps_seed_shape = !has_one_tick && (before.is_err() || after.is_ok());
            if keeps_seed_shape && let (Ok(before), Ok(after)) = (before, after) {
                self.solver.assume(node, LengthCondition::Equal(before.width, after.width));
            }
            let last = self.add_last(node, id, field, if keeps_seed_shape { before } else { after });
            self.assign(node, last);
        }
    }

    /// Makes the whole loop a fault, because the budget has no room for another walk.
    fn give_up(&mut self, written: &Loop) {
        let site = self.graph[first_node(written)].site;
        let fault = self.solver.fault(site, LengthFaultKind::TooManyChangingLoops);
        let value = self.add_fault(first_node(written), fault);
        for node in recurrences(written) {
            self.assign(node, Handle::column(value));
        }
    }

    /// Lets the loop run tick 0 alone, and says how to start the loop that runs the rest.
    fn split_after_tick_0(
        &mut self,
        written: &Loop,
        walk: &Walk,
        carries: &[CarryShapes],
        test_carry: Option<Carry>,
    ) -> WalkStart {
        let id = walk.id;
        self.assign_lasts(written, id, carries, true);
        let seeds = recurrences(written).map(|node| self.handle_of(node)).collect();
        let first_loop = &mut self.loops[id.index()];
        first_loop.ticks = 0..1;
        first_loop.unknown_end = None;
        first_loop.until = None;
        let mut stopped = None;
        if let Some(test) = test_carry {
            let field = first_loop.carries.len();
            first_loop.carries.push(test);
            let shape = self.shape(Handle::column(test.next));
            stopped = Some(self.add_last(first_node(written), id, field, shape).value);
        }
        WalkStart { first_tick: 1, ticks: walk.ticks, seeds, stopped }
    }

    /// Says how to walk the later ticks again, with a fault for each carry that still changes its length. That
    /// walk passes the faults on to all that depends on them.
    fn restart_with_faults(&mut self, written: &Loop, walk: &Walk, carries: &[CarryShapes]) -> WalkStart {
        let node = first_node(written);
        let mut seeds = Vec::with_capacity(carries.len());
        for shapes in carries {
            let seed = match (shapes.before, shapes.after) {
                (Err(_), _) => Handle::column(shapes.carry.seed),
                // The step's result is a fault already.
                (Ok(_), Err(_)) => Handle::column(shapes.carry.next),
                (Ok(first), Ok(second)) if shapes.changes(true) => {
                    let fault = self
                        .solver
                        .fault(self.graph[node].site, LengthFaultKind::changing_carry(first, second));
                    Handle::column(self.add_fault(node, fault))
                }
                (Ok(shape), Ok(_)) => self.seen_as(shapes.carry.seed, MatrixView::row_major(shape)),
            };
            seeds.push(seed);
        }
        WalkStart { first_tick: 1, ticks: walk.ticks, seeds, stopped: self.loops[walk.id.index()].stopped }
    }
}
