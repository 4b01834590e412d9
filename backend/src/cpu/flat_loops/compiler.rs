//! Unrolls the tasks of a loop's tick into instructions on single elements.
//!
//! A step that only moves elements, such as a shift, a broadcast or `beside`, renames registers and costs nothing.
//! Each function here returns `None` if the loop must run as tasks instead.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Extreme, Role};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::planner::{Plan, Work};
use lanekeeper_plan::program::{
    ArrayKind, ArrayShapes, Length, LoopId, MatrixView, Operation, Shape, StorageOrder, ValueId,
};
use rustc_hash::FxHashMap;

use super::{
    Action, FlatLoop, GatheredColumn, HeldValue, Instruction, MAX_REGISTERS, Register, RowGather, TickRead,
};
use crate::arrays::Matrix;
use crate::kernels::BLOCK;

/// A tick that computes a longer value than this is faster in vectorised passes. `fold_free` adds so few elements
/// from left to right within each chunk.
const MAX_COMPUTED_LENGTH: usize = 15;
/// A value from outside may be longer, like the matrix of a product. A sum of one block is added from left to right.
const MAX_LOADED_LENGTH: usize = BLOCK;

/// Compiles a loop, if all that its ticks do is short. Free sums group by `workers`, as their passes would.
pub(in crate::cpu) fn compile(plan: &Plan, id: LoopId, workers: u64) -> Option<FlatLoop> {
    let mut compiler = Compiler {
        plan,
        id,
        workers,
        code: FlatLoop::default(),
        held: FxHashMap::default(),
        last_readers: vec![None; Register::RESERVED_COUNT],
    };
    compiler.load_carries()?;
    for &task in plan.block(Some(id)).groups.iter().flatten() {
        let steps = match &plan[task].work {
            Work::Scalars(steps) => steps,
            Work::Pass(pass) => &pass.steps,
            Work::Array(value) => std::slice::from_ref(value),
            Work::Loop(_) => return None,
        };
        for &step in steps {
            // Several passes may each compute a fused value.
            if !compiler.held.contains_key(&step) {
                let registers = compiler.step(step)?;
                compiler.held.insert(step, registers);
            }
        }
    }
    compiler.end_tick()?;
    specialise(&mut compiler.code.instructions);
    Some(compiler.code)
}

/// Gives the commonest operations their own actions.
fn specialise(instructions: &mut [Instruction]) {
    // The first instruction follows the last of the tick before, whose result lives on only as a carry.
    let mut last = instructions.last().map_or(Register::DISCARDED, |instruction| instruction.carry);
    for instruction in instructions {
        if let Action::Map(op) = instruction.action {
            let [a, b, _] = instruction.operands;
            let actions = [
                (Elementwise::Add, [Action::LastPlus, Action::LastPlus, Action::Add]),
                (Elementwise::Subtract, [Action::LastMinus, Action::MinusLast, Action::Subtract]),
                (Elementwise::Multiply, [Action::LastTimes, Action::LastTimes, Action::Multiply]),
            ];
            if let Some(&(_, [last_first, last_second, neither])) =
                actions.iter().find(|(other, _)| *other == op)
            {
                if a == last {
                    instruction.action = last_first;
                    instruction.operands[0] = b;
                } else if b == last {
                    instruction.action = last_second;
                } else {
                    instruction.action = neither;
                }
            }
        }
        last = instruction.out;
    }
}

struct Compiler<'a> {
    plan: &'a Plan,
    id: LoopId,
    workers: u64,
    code: FlatLoop,
    /// The registers of each value that has been computed or loaded.
    held: FxHashMap<ValueId, Vec<Register>>,
    /// For each register, the index of the last instruction that reads it.
    last_readers: Vec<Option<usize>>,
}

/// Returns a view's extents and strides. It has no elements, since those are in registers.
fn layout(view: MatrixView) -> Matrix<'static> {
    Matrix::new(&[], view)
}

fn column_view(rows: Length) -> MatrixView {
    MatrixView { shape: Shape::column(rows), order: StorageOrder::RowMajor }
}

/// Returns one column of a value that is held in `registers`.
fn column_of(registers: &[Register], layout: Matrix, column: usize) -> Vec<Register> {
    (0..layout.rows).map(|row| registers[row * layout.row_stride + column * layout.column_stride]).collect()
}

/// Returns one row of a value that is held in `registers`.
fn row_of(registers: &[Register], layout: Matrix, row: usize) -> Vec<Register> {
    (0..layout.width)
        .map(|column| registers[row * layout.row_stride + column * layout.column_stride])
        .collect()
}

impl Compiler<'_> {
    fn length(&self, value: ValueId) -> usize {
        self.plan.program.length(value) as usize
    }

    fn allocate(&mut self) -> Option<Register> {
        let index = self.last_readers.len();
        self.last_readers.push(None);
        (index < MAX_REGISTERS).then_some(Register(index as u16))
    }

    /// Gives a value from outside registers of its own, which are filled before the first tick.
    fn load(&mut self, value: ValueId) -> Option<Vec<Register>> {
        if self.length(value) > MAX_LOADED_LENGTH {
            return None;
        }
        let registers: Vec<_> = (0..self.length(value)).map(|_| self.allocate()).collect::<Option<_>>()?;
        self.code.loads.push(HeldValue { value, registers: registers.clone() });
        Some(registers)
    }

    fn registers(&mut self, value: ValueId) -> Option<Vec<Register>> {
        if self.plan.program[value].operation == Operation::Tick(self.id) {
            return Some(vec![Register::TICK]);
        }
        if !self.held.contains_key(&value) {
            let registers = self.load(value)?;
            self.held.insert(value, registers);
        }
        Some(self.held[&value].clone())
    }

    fn note_reads(&mut self, registers: &[Register]) {
        for register in registers {
            self.last_readers[usize::from(register.0)] = Some(self.code.instructions.len());
        }
    }

    fn emit(&mut self, action: Action, read: &[Register]) -> Option<Register> {
        let mut operands = [Register::ZERO; 3];
        operands[..read.len()].copy_from_slice(read);
        self.note_reads(read);
        let out = self.allocate()?;
        self.code.instructions.push(Instruction { action, operands, out, carry: Register::DISCARDED });
        Some(out)
    }

    fn load_carries(&mut self) -> Option<()> {
        for carry in self.plan.carry_values(self.id) {
            if self.length(carry.seed) != self.length(carry.next) {
                return None;
            }
            if let Some(current) = carry.current {
                let registers = self.load(carry.seed)?;
                self.held.insert(current, registers);
            }
        }
        Some(())
    }

    /// Compiles what follows a tick's steps: the histories, the test of `until:` and the moves of the carries.
    fn end_tick(&mut self) -> Option<()> {
        let carries = self.plan.carry_values(self.id);
        let currents = carries.iter().filter_map(|carry| carry.current);
        let carried: Vec<Register> = currents.flat_map(|current| self.held[&current].clone()).collect();
        if let Some(until) = self.plan.program[self.id].until {
            self.code.until = Some(self.apart_from(&carried, until)?[0]);
        }
        let mut moves = Vec::new();
        for carry in carries {
            let next = self.apart_from(&carried, carry.next)?;
            if let Some(current) = carry.current {
                moves.extend(next.iter().copied().zip(self.held[&current].iter().copied()));
            }
            if let Some(value) = carry.last {
                self.code.lasts.push(HeldValue { value, registers: next.clone() });
            }
            if carry.history.is_some() {
                self.code.recorded.push(next);
            }
        }
        for (next, carry) in moves {
            // The instruction that computes the element can write the carry too, if no later one reads that.
            let last_reader = self.last_readers[usize::from(carry.0)].unwrap_or(0);
            let mut late_enough = self.code.instructions.iter_mut().skip(last_reader);
            match late_enough.find(|writer| writer.out == next && writer.carry == Register::DISCARDED) {
                Some(writer) => writer.carry = carry,
                None => self.code.moves.push((next, carry)),
            }
        }
        Some(())
    }

    /// Returns a value's registers, after copying those that are `carried`, which the end of a tick overwrites.
    fn apart_from(&mut self, carried: &[Register], value: ValueId) -> Option<Vec<Register>> {
        let mut registers = self.registers(value)?;
        for register in &mut registers {
            if carried.contains(register) {
                *register = self.emit(Action::Copy, &[*register])?;
            }
        }
        Some(registers)
    }

    fn step(&mut self, step: ValueId) -> Option<Vec<Register>> {
        let program = &self.plan.program;
        let value = &program[step];
        let length = self.length(step);
        if length > MAX_COMPUTED_LENGTH {
            return None;
        }
        match value.operation {
            Operation::Map(op) => self.elementwise(Action::Map(op), &value.operands, length),
            Operation::Copy => {
                Some(self.registers(value.operands[0])?.into_iter().cycle().take(length).collect())
            }
            Operation::Gather => self.gather(step, column_view(program[value.operand(Role::Data)].length)),
            Operation::Shift(by) => {
                let data = self.registers(value.operand(Role::Data))?;
                let fill = self.registers(value.operand(Role::Fill))?[0];
                let by = by.value().expect("the inputs are open") as isize;
                let source = |row: usize| data.get(row.checked_add_signed(by)?).copied();
                Some((0..length).map(|row| source(row).unwrap_or(fill)).collect())
            }
            Operation::Reindex(index) => {
                let reindexing = program.reindexings[index as usize];
                let data = self.registers(value.operand(Role::Data))?;
                let to = layout(MatrixView { shape: reindexing.to, order: StorageOrder::RowMajor });
                let from = layout(reindexing.from).broadcast(to.rows, to.width);
                Some((0..to.rows).flat_map(|row| row_of(&data, from, row)).collect())
            }
            Operation::Reduce(kernel) => {
                let terms = self.registers(value.operand(Role::Data))?;
                Some(vec![self.fold(kernel, &terms)?])
            }
            Operation::Extreme(extreme) => {
                let op = match extreme {
                    Extreme::Min => Elementwise::Min,
                    Extreme::Max => Elementwise::Max,
                    Extreme::ArgMin | Extreme::ArgMax => return None,
                };
                let data = self.registers(value.operand(Role::Data))?;
                Some(vec![self.left_to_right(op, data[0], &data[1..])?])
            }
            Operation::Array(kind, shapes) => self.array(step, kind, &program.array_shapes[shapes as usize]),
            Operation::Generate(_) => None,
            Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Loop(_)
            | Operation::Last(..)
            | Operation::History(..)
            | Operation::Fault(_) => unreachable!("{:?} is no step of a task", value.operation),
        }
    }

    fn elementwise(&mut self, action: Action, operands: &[ValueId], length: usize) -> Option<Vec<Register>> {
        let operands: Vec<_> =
            operands.iter().map(|&operand| self.registers(operand)).collect::<Option<_>>()?;
        let mut result = Vec::new();
        for row in 0..length {
            // The remainder broadcasts a scalar.
            let read: Vec<_> = operands.iter().map(|operand| operand[row % operand.len()]).collect();
            result.push(self.emit(action, &read)?);
        }
        Some(result)
    }

    fn left_to_right(&mut self, op: Elementwise, start: Register, terms: &[Register]) -> Option<Register> {
        terms.iter().try_fold(start, |total, &term| self.emit(Action::Map(op), &[total, term]))
    }

    fn sum(&mut self, terms: &[Register]) -> Option<Register> {
        self.left_to_right(Elementwise::Add, Register::ZERO, terms)
    }

    /// Adds as a pass's kernel does.
    fn fold(&mut self, kernel: Kernel, terms: &[Register]) -> Option<Register> {
        if !adds_a_block_in_order(kernel) || terms.len() > MAX_COMPUTED_LENGTH {
            return None;
        }
        let chunk = (terms.len() as u64).div_ceil(self.workers) as usize;
        if kernel != Kernel::FoldFree || chunk == terms.len() {
            return self.sum(terms);
        }
        let totals: Vec<_> = terms.chunks(chunk).map(|chunk| self.sum(chunk)).collect::<Option<_>>()?;
        self.sum(&totals)
    }

    fn array(&mut self, step: ValueId, kind: ArrayKind, shapes: &ArrayShapes) -> Option<Vec<Register>> {
        let value = &self.plan.program[step];
        let view = |role: Role| {
            let (_, view) =
                shapes.operands.iter().find(|&&(other, _)| other == role).expect("it is required");
            *view
        };
        let result = layout(MatrixView { shape: shapes.result, order: StorageOrder::RowMajor });
        let mut registers = Vec::new();
        match kind {
            ArrayKind::Gather => return self.gather(step, view(Role::Data)),
            ArrayKind::Beside => {
                for row in 0..result.rows {
                    for role in [Role::Left, Role::Right] {
                        let part = layout(view(role));
                        let held = self.registers(value.operand(role))?;
                        registers.extend(row_of(&held, part.broadcast(result.rows, part.width), row));
                    }
                }
            }
            ArrayKind::Reduce(kernel) if adds_a_block_in_order(kernel) => {
                let data = self.registers(value.operand(Role::Data))?;
                for column in 0..result.width {
                    registers.push(self.sum(&column_of(&data, layout(view(Role::Data)), column))?);
                }
            }
            ArrayKind::Product(kernel) if adds_a_block_in_order(kernel) => {
                let left = self.registers(value.operand(Role::Left))?;
                let right = self.registers(value.operand(Role::Right))?;
                for row in 0..result.rows {
                    for column in 0..result.width {
                        let row = row_of(&left, layout(view(Role::Left)), row);
                        let column = column_of(&right, layout(view(Role::Right)), column);
                        registers.push(self.dot(&row, &column)?);
                    }
                }
            }
            ArrayKind::Reduce(_)
            | ArrayKind::Product(_)
            | ArrayKind::Statistic(..)
            | ArrayKind::Sort
            | ArrayKind::ArgSort
            | ArrayKind::Solve => return None,
        }
        Some(registers)
    }

    fn dot(&mut self, left: &[Register], right: &[Register]) -> Option<Register> {
        let mut products = Vec::new();
        for (&left, &right) in left.iter().zip(right) {
            products.push(self.emit(Action::Map(Elementwise::Multiply), &[left, right])?);
        }
        self.sum(&products)
    }

    /// Picks rows of the step's data, which is seen as `view`.
    fn gather(&mut self, step: ValueId, view: MatrixView) -> Option<Vec<Register>> {
        let value = &self.plan.program[step];
        let data = value.operand(Role::Data);
        let layout = layout(view);
        let fill = match value.optional_operand(Role::Fill) {
            Some(fill) => Some(self.registers(fill)?[0]),
            None => None,
        };
        let has_row_for_each_tick = self.plan.program[self.id].ticks.end as usize <= layout.rows;
        let mut result = Vec::new();
        for (result_row, index) in (0..).zip(self.registers(value.operand(Role::Index))?) {
            for column in 0..layout.width {
                let column = if self.plan.program[data].scope == Some(self.id) {
                    let column = column_of(&self.registers(data)?, layout, column);
                    self.note_reads(&column);
                    GatheredColumn::Registers(column)
                } else {
                    let table = self.table(data);
                    let row_stride = layout.row_stride;
                    let offset = column * layout.column_stride;
                    if index == Register::TICK && has_row_for_each_tick {
                        let out = self.allocate()?;
                        self.code.tick_reads.push(TickRead { table, row_stride, offset, out });
                        result.push(out);
                        continue;
                    }
                    GatheredColumn::Table { table, row_stride, offset }
                };
                let action = Action::Gather(self.code.gathers.len() as u16);
                let gather =
                    RowGather { step, result_row, rows: layout.rows, has_fill: fill.is_some(), column };
                self.code.gathers.push(gather);
                result.push(self.emit(action, &[index, fill.unwrap_or(Register::ZERO)])?);
            }
        }
        Some(result)
    }

    /// Returns the value's index among the tables, and adds it to them if it is new.
    fn table(&mut self, value: ValueId) -> usize {
        self.code.tables.iter().position(|&table| table == value).unwrap_or_else(|| {
            self.code.tables.push(value);
            self.code.tables.len() - 1
        })
    }
}

/// Whether the kernel is a fold that adds up to a block of terms from left to right, starting from +0.0.
fn adds_a_block_in_order(kernel: Kernel) -> bool {
    matches!(kernel, Kernel::FoldStrict | Kernel::FoldReplay | Kernel::FoldFree)
}
