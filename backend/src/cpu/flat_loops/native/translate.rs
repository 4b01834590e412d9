//! Writes a flat loop as one function in Cranelift's IR. It does what the interpreter does, in the same order.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{AbiParam, Block, BlockArg, Function, InstBuilder, MemFlagsData, Type, Value};
use lanekeeper_lattice::scalar::Elementwise;

use super::operations::{self, Number};
use crate::cpu::flat_loops::{Action, FlatLoop, GatheredColumn, MAX_REGISTERS, Register, RowGather};

/// Runs the ticks from `first` to before `end`, which must be at least one, and returns an [`Exit`].
pub(super) type TickFunction = unsafe extern "C" fn(
    registers: *mut f64,
    tables: *const *const f64,
    histories: *const *mut f64,
    first: u64,
    end: u64,
) -> u64;

/// Why the function returned. After a fault, it has written no register.
pub(super) enum Exit {
    LastTick,
    Until,
    Fault,
}

/// Numbers and pointers both have this many bytes.
const WORD: usize = 8;

pub(super) fn translate(flat: &FlatLoop, function: &mut Function) {
    function.signature.params.extend([AbiParam::new(I64); 5]);
    function.signature.returns.push(AbiParam::new(I64));
    let [entry, tick_block, after_ticks, without_fault, with_fault] =
        [(); 5].map(|()| function.dfg.make_block());
    let mut translator = Translator {
        code: FuncCursor::new(function),
        flat,
        held: vec![None; MAX_REGISTERS],
        tables: Vec::new(),
    };
    let carried = carried_registers(flat);

    let [register_file, tables, histories, first, end] = translator.start_block(entry, [I64; 5]);
    translator.load_registers(register_file);
    translator.tables = translator.load_pointers(tables, flat.tables.len());
    let histories = translator.load_pointers(histories, flat.recorded.len());
    let no = translator.code.ins().iconst(I8, 0);
    let arguments = translator.tick_arguments(first, no, &carried);
    translator.code.ins().jump(tick_block, &arguments);

    let [tick, mut has_fault] = translator.start_block(tick_block, [I64, I8]);
    for &register in &carried {
        let value = translator.code.func.dfg.append_block_param(tick_block, F64);
        translator.set(register, value.into());
    }
    translator.read_rows(tick);
    translator.compute(&mut has_fault);
    translator.record(tick, &histories);
    let until = flat.until.map_or(no, |until| translator.get(until).truth(&mut translator.code));
    for &(next, carry) in &flat.moves {
        translator.set(carry, translator.get(next));
    }
    let next_tick = translator.code.ins().iadd_imm_u(tick, 1);
    let mut is_over = translator.code.ins().icmp(IntCC::Equal, next_tick, end);
    if flat.until.is_some() {
        is_over = translator.code.ins().bor(is_over, until);
    }
    let arguments = translator.tick_arguments(next_tick, has_fault, &carried);
    translator.code.ins().brif(is_over, after_ticks, &[], tick_block, &arguments);

    translator.start_block(after_ticks, []);
    translator.code.ins().brif(has_fault, with_fault, &[], without_fault, &[]);

    translator.start_block(without_fault, []);
    for &register in carried.iter().chain(flat.lasts.iter().flat_map(|last| &last.registers)) {
        translator.store(register, register_file, usize::from(register.0));
    }
    let [at_until, at_last_tick] = [Exit::Until, Exit::LastTick].map(|exit| translator.exit(exit));
    let exit = translator.code.ins().select(until, at_until, at_last_tick);
    translator.code.ins().return_(&[exit]);

    translator.start_block(with_fault, []);
    let exit = translator.exit(Exit::Fault);
    translator.code.ins().return_(&[exit]);
}

/// Returns the registers that one tick writes and the next reads.
fn carried_registers(flat: &FlatLoop) -> Vec<Register> {
    let written_in_passing = flat.instructions.iter().map(|instruction| instruction.carry);
    let moved = flat.moves.iter().map(|&(_, carry)| carry);
    written_in_passing.chain(moved).filter(|&register| register != Register::DISCARDED).collect()
}

struct Translator<'a> {
    code: FuncCursor<'a>,
    flat: &'a FlatLoop,
    /// What each register holds at this point of the code.
    held: Vec<Option<Number>>,
    tables: Vec<Value>,
}

impl Translator<'_> {
    fn start_block<const N: usize>(&mut self, block: Block, parameters: [Type; N]) -> [Value; N] {
        self.code.insert_block(block);
        parameters.map(|parameter| self.code.func.dfg.append_block_param(block, parameter))
    }

    fn exit(&mut self, exit: Exit) -> Value {
        self.code.ins().iconst(I64, exit as i64)
    }

    fn get(&self, register: Register) -> Number {
        self.held[usize::from(register.0)].expect("a register is written before it is read")
    }

    fn set(&mut self, register: Register, number: Number) {
        self.held[usize::from(register.0)] = Some(number);
    }

    fn load(&mut self, kind: Type, start: Value, index: usize) -> Value {
        let address = self.code.ins().iadd_imm_u(start, (index * WORD) as i64);
        self.code.ins().load(kind, MemFlagsData::trusted(), address, 0)
    }

    fn store(&mut self, register: Register, start: Value, index: usize) {
        let value = self.get(register).value;
        self.code.ins().store(MemFlagsData::trusted(), value, start, (index * WORD) as i32);
    }

    /// Returns the address of a row, where rows are `row_stride` elements apart.
    fn row_address(&mut self, start: Value, row: Value, row_stride: usize) -> Value {
        let distance = self.code.ins().imul_imm_u(row, (row_stride * WORD) as i64);
        self.code.ins().iadd(start, distance)
    }

    fn load_pointers(&mut self, list: Value, count: usize) -> Vec<Value> {
        (0..count).map(|index| self.load(I64, list, index)).collect()
    }

    fn load_registers(&mut self, register_file: Value) {
        let zero = self.code.ins().f64const(0.0);
        self.set(Register::ZERO, zero.into());
        for &register in self.flat.loads.iter().flat_map(|load| &load.registers) {
            let value = self.load(F64, register_file, usize::from(register.0));
            self.set(register, value.into());
        }
    }

    fn tick_arguments(&self, tick: Value, has_fault: Value, carried: &[Register]) -> Vec<BlockArg> {
        let carries = carried.iter().map(|&register| self.get(register).value);
        [tick, has_fault].into_iter().chain(carries).map(BlockArg::Value).collect()
    }

    fn read_rows(&mut self, tick: Value) {
        let number = self.code.ins().fcvt_from_sint(F64, tick);
        self.set(Register::TICK, number.into());
        for read in &self.flat.tick_reads {
            let row = self.row_address(self.tables[read.table], tick, read.row_stride);
            let element = self.load(F64, row, read.offset);
            self.set(read.out, element.into());
        }
    }

    fn compute(&mut self, has_fault: &mut Value) {
        use Elementwise::{Add, Multiply, Subtract};
        let flat = self.flat;
        let mut last = flat.instructions.last().map_or(Register::DISCARDED, |instruction| instruction.carry);
        for instruction in &flat.instructions {
            let [a, b, c] = instruction.operands;
            let result = match instruction.action {
                Action::Add => self.apply(Add, [a, b, c]),
                Action::Subtract => self.apply(Subtract, [a, b, c]),
                Action::Multiply => self.apply(Multiply, [a, b, c]),
                Action::LastPlus => self.apply(Add, [last, a, c]),
                Action::LastMinus => self.apply(Subtract, [last, a, c]),
                Action::MinusLast => self.apply(Subtract, [a, last, c]),
                Action::LastTimes => self.apply(Multiply, [last, a, c]),
                Action::Map(op) => self.apply(op, [a, b, c]),
                Action::Copy => self.get(a),
                Action::Gather(index) => {
                    self.gather(&flat.gathers[usize::from(index)], a, b, has_fault).into()
                }
            };
            self.set(instruction.out, result);
            self.set(instruction.carry, result);
            last = instruction.out;
        }
    }

    fn apply(&mut self, op: Elementwise, operands: [Register; 3]) -> Number {
        let operands = operands.map(|register| self.get(register));
        operations::apply(&mut self.code, op, operands)
    }

    /// A bad index reads the first row instead, so that the ticks need no branch.
    fn gather(
        &mut self,
        gather: &RowGather,
        index: Register,
        fill: Register,
        has_fault: &mut Value,
    ) -> Value {
        let GatheredColumn::Table { table, row_stride, offset } = gather.column else {
            unreachable!("a loop that gathers from registers is not compiled")
        };
        let index = self.get(index).value;
        let row = self.code.ins().fcvt_to_sint_sat(I64, index);
        let converted_back = self.code.ins().fcvt_from_sint(F64, row);
        let is_fraction = self.code.ins().fcmp(FloatCC::NotEqual, converted_back, index);
        let is_outside =
            self.code.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, row, gather.rows as i64);
        let is_bad = self.code.ins().bor(is_fraction, is_outside);
        let first_row = self.code.ins().iconst(I64, 0);
        let row = self.code.ins().select(is_bad, first_row, row);
        let address = self.row_address(self.tables[table], row, row_stride);
        let element = self.load(F64, address, offset);
        if gather.has_fill {
            let fill = self.get(fill).value;
            return self.code.ins().select(is_bad, fill, element);
        }
        *has_fault = self.code.ins().bor(*has_fault, is_bad);
        element
    }

    fn record(&mut self, tick: Value, histories: &[Value]) {
        for (registers, &history) in self.flat.recorded.iter().zip(histories) {
            let row = self.row_address(history, tick, registers.len());
            for (column, &register) in registers.iter().enumerate() {
                self.store(register, row, column);
            }
        }
    }
}
