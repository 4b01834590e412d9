//! Walks a value graph in build order and gives every node, dead ones too, a value with a length.

mod interned;
mod labels;
mod loops;
mod matrices;

use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{NodeId, Operands, Poll};
use rustc_hash::FxHashMap;

use self::interned::Interned;
use self::loops::Walk;
use self::matrices::MatrixLowering;
use super::lengths::{Fact, FaultId, LengthSolver};
use super::shapes::ShapeSolver;
use super::value::is_held;
use super::{
    ArrayShapes, Input, Length, MatrixView, Opened, Operation, Reindexing, Shape, Size, TickLoop, Value,
    ValueId,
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
                if node.op == Op::Gather
                    && let Some(fault) = self.lookup_fault(id)
                {
                    MatrixLowering::new(self, id).failed(fault)
                } else if node.operands.iter().all(|&operand| self.handle_of(operand).matrix.is_none()) {
                    self.add_column(id)
                } else {
                    MatrixLowering::new(self, id).lower()
                }
            }
            Op::Labels(op) => self.add_labelled(id, op),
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
        let fact = match self.solver.input(self.graph[id].site, input) {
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
}
