//! Makes the values for a node that makes or reads a matrix.
//!
//! A transpose, a reshape and a window only change how a value is seen. Elements are moved, by a
//! [`Reindexing`], only for a reader that needs them in another order.

use lanekeeper_lattice::graph::Node;
use lanekeeper_lattice::operation::{
    Access, Arrangement, Generator, Op, Role, Selection, ShapeRule, Statistic,
};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Kernel, NodeId, Operands};
use smallvec::SmallVec;

use super::{Handle, Unfolded};
use crate::program::lengths::{Fact, FaultId};
use crate::program::shapes::{ShapeSolver, ShapedOperand, Shapes};
use crate::program::value::is_held;
use crate::program::{
    ArrayKind, ArrayShapes, Length, LengthCondition, LengthFaultKind, MatrixView, Operation, Reindexing,
    Shape, Size, StorageOrder, ValueId,
};

/// One node on its way to becoming values.
pub(super) struct MatrixLowering<'u, 'a> {
    unfolded: &'u mut Unfolded<'a>,
    id: NodeId,
    node: &'a Node,
}

impl<'u, 'a> MatrixLowering<'u, 'a> {
    pub(super) fn new(unfolded: &'u mut Unfolded<'a>, id: NodeId) -> Self {
        let node = &unfolded.graph[id];
        Self { unfolded, id, node }
    }

    fn solver(&mut self) -> ShapeSolver<'_, 'a> {
        ShapeSolver::new(&mut self.unfolded.solver, self.id, self.node)
    }

    fn handle(&self, role: Role) -> Handle {
        self.unfolded.handle_of(self.node.operand(role))
    }

    fn add(&mut self, operation: Operation, length: Length, operands: &[ValueId]) -> ValueId {
        self.unfolded.add(self.id, Fact::new(operation, length), operands.iter().copied().collect())
    }

    fn add_size(&mut self, size: Size) -> ValueId {
        self.unfolded.add(self.id, Fact::of_size(size), Operands::default())
    }

    pub(super) fn lower(mut self) -> Handle {
        let has_unknown_width =
            |&operand: &NodeId| self.unfolded.width_fault(self.unfolded.handle_of(operand));
        let width_fault = self.node.operands.iter().find_map(has_unknown_width);
        let lowered = match width_fault {
            Some(fault) if self.needs_widths() => Err(fault),
            _ => self.values(),
        };
        match (lowered, width_fault) {
            (Ok(handle), Some(fault)) if self.node.op != Op::Len => {
                self.unfolded.without_width(handle, fault)
            }
            (Ok(handle), _) => handle,
            (Err(fault), _) => self.failed(fault),
        }
    }

    /// Whether even the rows of the result depend on the width of an operand.
    fn needs_widths(&self) -> bool {
        match self.node.op.description().shape {
            ShapeRule::Transposed | ShapeRule::Reshaped | ShapeRule::Given => true,
            ShapeRule::Scalar => self.node.op == Op::Width,
            ShapeRule::Broadcast
            | ShapeRule::SameAs(_)
            | ShapeRule::Size(_)
            | ShapeRule::Windows
            | ShapeRule::Beside
            | ShapeRule::Product
            | ShapeRule::Solution => false,
        }
    }

    /// The value for a node that has no shape. The rows of a reduction are known all the same, so `len` can
    /// measure it, and only computing it fails.
    pub(super) fn failed(&mut self, fault: FaultId) -> Handle {
        let value = self.unfolded.add_fault(self.id, fault);
        let description = self.node.op.description();
        let reads_rows = description.operands.iter().any(|operand| operand.access == Access::ByRow);
        let rows = match self.node.optional_operand(Role::Groups) {
            Some(groups) if description.shape == ShapeRule::Size(Role::Groups) => {
                let size = self.unfolded.fact(self.unfolded.handle_of(groups).value).size;
                size.and_then(Size::known_count)
            }
            _ => (description.shape == ShapeRule::Scalar && reads_rows).then_some(Length::SCALAR),
        };
        let Some(rows) = rows else { return Handle::column(value) };
        let placeholder = self.add(Operation::Copy, rows, &[value]);
        self.unfolded.without_width(Handle::column(placeholder), fault)
    }

    fn values(&mut self) -> Result<Handle, FaultId> {
        let mut operands = SmallVec::<[ShapedOperand; 3]>::new();
        for (described, operand) in self.node.described_operands() {
            let handle = self.unfolded.handle_of(operand);
            let shape = self.unfolded.view(handle)?.shape;
            operands.push(ShapedOperand { described, fact: self.unfolded.fact(handle.value), shape });
        }
        let kind = match self.node.op {
            Op::Len => return Ok(self.measured(operands[0].shape.rows)),
            Op::Width => return Ok(self.measured(operands[0].shape.width)),
            Op::CommonLen => return self.common_rows(&operands),
            Op::History(index) => return self.history(index),
            Op::Map(op) => return self.elementwise(op, &operands),
            Op::Shift => return self.shift(),
            Op::Arrange(Arrangement::Transpose) => return self.transpose(),
            Op::Arrange(Arrangement::Reshape) => return self.reshape(&operands),
            Op::Arrange(Arrangement::Windows) => return self.windows(&operands),
            Op::Arrange(Arrangement::Beside) => ArrayKind::Beside,
            Op::Product { kernel, .. } => ArrayKind::Product(kernel),
            Op::Reduce { kernel, .. } => ArrayKind::Reduce(kernel),
            Op::Extreme(extreme) => ArrayKind::Statistic(Statistic::Extreme(extreme), Selection::default()),
            Op::Statistic(statistic, selection) => ArrayKind::Statistic(statistic, selection),
            Op::Gather => ArrayKind::Gather,
            Op::Sort => ArrayKind::Sort,
            Op::ArgSort => ArrayKind::ArgSort,
            Op::Solve => ArrayKind::Solve,
            Op::Unknown
            | Op::Constant(_)
            | Op::LiteralSize(_)
            | Op::Column(_)
            | Op::Parameter(_)
            | Op::CountedSource
            | Op::FileSource(_)
            | Op::Generate(_)
            | Op::Groups
            | Op::Labels(_)
            | Op::Demand(_)
            | Op::Opaque
            | Op::Recurrence(_)
            | Op::Tick(_) => unreachable!("these take no matrix, or pass it through"),
        };
        self.array(kind, &operands)
    }

    fn shapes(&mut self, operands: &[ShapedOperand]) -> Result<Shapes, FaultId> {
        let description = self.node.op.description();
        self.solver().apply(description, operands)
    }

    fn measured(&mut self, extent: Length) -> Handle {
        Handle::column(self.add_size(extent.as_size()))
    }

    fn common_rows(&mut self, operands: &[ShapedOperand]) -> Result<Handle, FaultId> {
        // A chain of these compares each further field with the number of rows that was found so far.
        let rows_of = |(operand, &node): (&ShapedOperand, &NodeId)| match operand.fact.size {
            Some(size) if self.unfolded.graph[node].op == Op::CommonLen => size.as_length(),
            _ => operand.shape.rows,
        };
        let rows: SmallVec<[Length; 2]> =
            operands.iter().zip(self.node.operands.iter()).map(rows_of).collect();
        let &[left, right] = &rows[..] else { unreachable!("two fields are compared at a time") };
        let fault = LengthFaultKind::FieldsDiffer {
            left: left.known().unwrap_or(0),
            right: right.known().unwrap_or(0),
        };
        self.solver().require_equal(left, right, fault)?;
        Ok(self.measured(left))
    }

    fn array(&mut self, kind: ArrayKind, operands: &[ShapedOperand]) -> Result<Handle, FaultId> {
        let Shapes { domain, result, groups } = self.shapes(operands)?;
        if kind == ArrayKind::Statistic(Statistic::Count, Selection { masked: true, keyed: false })
            && self.unfolded.view(self.handle(Role::Mask))?.shape == Shape::column(domain.rows)
        {
            return Ok(self.count_in_a_pass(domain.rows));
        }
        let mut shapes = ArrayShapes { operands: Vec::new(), domain, result, groups };
        let mut held = SmallVec::<[ValueId; 4]>::new();
        for (described, operand) in
            self.node.described_operands().filter(|&(described, _)| is_held(described))
        {
            let handle = self.unfolded.handle_of(operand);
            shapes.operands.push((described.role, self.unfolded.view(handle)?));
            held.push(handle.value);
        }
        let length = self.solver().elements(result)?;
        let index = self.unfolded.array_shapes.intern(shapes);
        let value = self.add(Operation::Array(kind, index), length, &held);
        Ok(self.unfolded.seen_as(value, MatrixView::row_major(result)))
    }

    /// Counts a column's mask as a sum of ones, which shares a pass with the masked sum and stores no mask.
    fn count_in_a_pass(&mut self, rows: Length) -> Handle {
        let mask = self.handle(Role::Mask).value;
        let zero = self.add_size(Size::known(0.0));
        let ones = self.add(Operation::Map(Elementwise::NotEqual), rows, &[mask, zero]);
        Handle::column(self.add(Operation::Reduce(Kernel::FoldInteger), Length::SCALAR, &[ones]))
    }

    /// Works in the order in which the full-sized operands are stored, so that `axis: 1` moves no element.
    fn elementwise(&mut self, op: Elementwise, operands: &[ShapedOperand]) -> Result<Handle, FaultId> {
        let shape = self.shapes(operands)?.result;
        let handles: SmallVec<[Handle; 3]> =
            self.node.operands.iter().map(|&operand| self.unfolded.handle_of(operand)).collect();
        let has = |order| {
            handles.iter().any(|&handle| self.unfolded.view(handle) == Ok(MatrixView { shape, order }))
        };
        let order = if has(StorageOrder::ColumnMajor) && !has(StorageOrder::RowMajor) {
            StorageOrder::ColumnMajor
        } else {
            StorageOrder::RowMajor
        };
        let view = MatrixView { shape, order };
        let length = self.solver().elements(shape)?;
        let mut values = SmallVec::<[ValueId; 3]>::new();
        for handle in handles {
            // A pass broadcasts a scalar by itself.
            let is_scalar = self.unfolded.view(handle)?.shape == Shape::SCALAR;
            values.push(if is_scalar { handle.value } else { self.stored_as(handle, view)? });
        }
        let value = self.add(Operation::Map(op), length, &values);
        Ok(self.unfolded.seen_as(value, view))
    }

    /// A flat value with the handle's elements, broadcast to the shape of `wanted` and in its order.
    fn stored_as(&mut self, handle: Handle, wanted: MatrixView) -> Result<ValueId, FaultId> {
        let view = self.unfolded.view(handle)?;
        if view == wanted {
            return Ok(handle.value);
        }
        let reindexing = if wanted.order == StorageOrder::ColumnMajor {
            Reindexing { from: view.transposed(), to: wanted.shape.transposed() }
        } else {
            Reindexing { from: view, to: wanted.shape }
        };
        let length = self.solver().elements(wanted.shape)?;
        let index = self.unfolded.reindexings.intern(reindexing);
        Ok(self.add(Operation::Reindex(index), length, &[handle.value]))
    }

    /// A flat value with the handle's elements row by row, as an output or a carry holds them.
    pub(super) fn row_major(&mut self, handle: Handle) -> Result<ValueId, FaultId> {
        let shape = self.unfolded.view(handle)?.shape;
        self.stored_as(handle, MatrixView::row_major(shape))
    }

    fn transpose(&mut self) -> Result<Handle, FaultId> {
        let data = self.handle(Role::Data);
        let view = self.unfolded.view(data)?.transposed();
        Ok(self.unfolded.seen_as(data.value, view))
    }

    fn reshape(&mut self, operands: &[ShapedOperand]) -> Result<Handle, FaultId> {
        let shape = self.shapes(operands)?.result;
        let value = self.row_major(self.handle(Role::Data))?;
        Ok(self.unfolded.seen_as(value, MatrixView::row_major(shape)))
    }

    /// To shift the rows of a row-major matrix is to shift its elements by that many widths.
    fn shift(&mut self) -> Result<Handle, FaultId> {
        let site = self.node.site;
        let offset = self.unfolded.fact(self.handle(Role::Offset).value);
        let fill = self.handle(Role::Fill).value;
        let rows = self.unfolded.solver.size(site, offset, Role::Offset)?;
        if let Size::Unknown(formula) = rows {
            self.unfolded.solver.assume(self.id, LengthCondition::Whole(formula));
        }
        self.unfolded.solver.check_scalar(site, self.unfolded.fact(fill), "fill")?;
        let shape = self.unfolded.view(self.handle(Role::Data))?.shape;
        let data = self.row_major(self.handle(Role::Data))?;
        let by = self
            .unfolded
            .solver
            .mapped(Elementwise::Multiply, Operands::from_iter([rows, shape.width.as_size()]));
        let length = self.solver().elements(shape)?;
        let value = self.add(Operation::Shift(by), length, &[data, fill]);
        Ok(self.unfolded.seen_as(value, MatrixView::row_major(shape)))
    }

    /// The windows are never stored. They overlap in one copy of the column, which has the fill before its start.
    fn windows(&mut self, operands: &[ShapedOperand]) -> Result<Handle, FaultId> {
        let shape = self.shapes(operands)?.result;
        let data = self.row_major(self.handle(Role::Data))?;
        let fill = match self.node.optional_operand(Role::Fill) {
            Some(fill) => self.unfolded.handle_of(fill).value,
            None => self.add_size(Size::known(f64::NAN)),
        };
        let width_and_one = Operands::from_iter([shape.width.as_size(), Size::known(1.0)]);
        let padding = self.unfolded.solver.mapped(Elementwise::Subtract, width_and_one);
        let length = self.solver().sum(shape.rows, padding)?;
        let padding = self.add_size(padding);
        let places = self.add(Operation::Generate(Generator::Range), length, &[]);
        let indices = self.add(Operation::Map(Elementwise::Subtract), length, &[places, padding]);
        let padded = self.add(Operation::Gather, length, &[data, indices, fill]);
        Ok(self.unfolded.seen_as(padded, MatrixView { shape, order: StorageOrder::Overlapping }))
    }

    fn history(&mut self, loop_index: u32) -> Result<Handle, FaultId> {
        let recurrence = self.node.operand(Role::Data);
        let last = self.unfolded.handle_of(recurrence);
        let seed = self.unfolded.handle_of(self.unfolded.graph[recurrence].operand(Role::Seed));
        let width = self.unfolded.view(last)?.shape.width;
        for handle in [seed, last] {
            let shape = self.unfolded.view(handle)?.shape;
            let fault = LengthFaultKind::CarryHasRows { shape: shape.into() };
            self.solver().require_equal(shape.rows, Length::SCALAR, fault)?;
        }
        let rows = self.unfolded.ticks(&self.unfolded.graph.loops[loop_index as usize])?;
        if rows == Length::SCALAR {
            return Ok(last);
        }
        let Operation::Last(id, field) = self.unfolded.values[last.value.index()].operation else {
            unreachable!("after its loop, a recurrence stands for its last carry")
        };
        let shape = Shape { rows, width };
        let length = self.solver().elements(shape)?;
        let value = self.add(Operation::History(id, field), length, &[self.unfolded.loops[id.index()].value]);
        Ok(self.unfolded.seen_as(value, MatrixView::row_major(shape)))
    }
}
