//! Compiles a pass to instructions, and gives each fused value a register for as long as it is read.

use lanekeeper_lattice::operation::{Cost, Role};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Family, Kernel, Operands};
use lanekeeper_plan::planner::{Pass, Plan, Storage};
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extremes::ExtremeFold;
use super::folds::{FreeFold, IntegerFold, ReplayFold, StrictFold, TreeFold};
use super::instruction::{Opcode, ReductionStep, TileInstruction, TileOperand, WritableIndex};
use super::keyed::{self, BlockwiseKeyed, RoundedKeyed, StrictKeyed};
use super::pass::{CompileOptions, CompiledPass};
use super::reindex::Strides;
use super::rounded::RoundedFold;
use super::scans::{PiecewiseScan, StrictScan};
use super::{BLOCK, tiling};

pub(super) fn compile(plan: &Plan, pass: &Pass, options: CompileOptions) -> CompiledPass {
    let mut results = Vec::new();
    let mut destinations = Vec::new();
    for &step in &pass.steps {
        if is_result(plan.program[step].operation) {
            results.push(step);
        } else if plan.storage(step) != Storage::Fused {
            destinations.push(step);
        }
    }
    let code = CompiledPass {
        rows: pass.rows.known().expect("the inputs are open"),
        sources: Vec::new(),
        destinations,
        results,
        is_serial: pass.is_serial,
        grain: BLOCK as u64,
        row_cost: 0,
        first_fallible: None,
        options,
        tile_rows: options.tile,
        fused_tile_rows: options.tile,
        instructions: Vec::new(),
        fused_loops: Vec::new(),
        reductions: Vec::new(),
        prefetched_sources: Vec::new(),
        register_count: 0,
        generator_count: 0,
    };
    let mut code = Compiler::new(plan, pass, code).compile(pass);
    tiling::fit_to_processor(&mut code);
    code
}

/// Whether the operation's value is written once all rows are merged, and not row by row.
fn is_result(operation: Operation) -> bool {
    if let Operation::Reduce(kernel) = operation {
        return match kernel.family() {
            Family::Fold | Family::Keyed => true,
            Family::Scan => false,
        };
    }
    matches!(operation, Operation::Extreme(_))
}

/// Roughly how many vectorised additions take as long as one row of such work.
fn cost_in_additions(cost: Cost) -> u64 {
    match cost {
        Cost::Simple | Cost::Division => 1,
        Cost::RandomAccess => 4,
        Cost::Generator => 8,
        Cost::Elementary => 32,
    }
}

/// Finds the products of two columns that only `fold_replay` reads. That kernel multiplies as it goes, which
/// saves a dot product its register, and so lets it take long tiles.
fn summed_products(plan: &Plan, pass: &Pass) -> FxHashSet<ValueId> {
    let program = &plan.program;
    let is_product = |&step: &ValueId| {
        program[step].operation == Operation::Map(Elementwise::Multiply)
            && plan.storage(step) == Storage::Fused
            && program[step].operands.iter().all(|&operand| program[operand].length == pass.rows)
    };
    let mut products: FxHashSet<ValueId> = pass.steps.iter().copied().filter(is_product).collect();
    for &step in &pass.steps {
        if program[step].operation != Operation::Reduce(Kernel::FoldReplay) {
            for operand in program[step].operands.iter() {
                products.remove(operand);
            }
        }
    }
    products
}

struct Compiler<'a> {
    plan: &'a Plan,
    code: CompiledPass,
    /// Where each step that has been compiled, and each column that is overwritten, is read from.
    written: FxHashMap<ValueId, WritableIndex>,
    source_indices: FxHashMap<ValueId, usize>,
    destination_indices: FxHashMap<ValueId, WritableIndex>,
    /// The step after which a value's register is free.
    last_readers: FxHashMap<ValueId, ValueId>,
    /// These steps get no instruction of their own. See [`summed_products`].
    summed_products: FxHashSet<ValueId>,
    free_registers: Vec<WritableIndex>,
    /// The scans are kept apart until the end, since they follow all other reductions.
    scans: Vec<ReductionStep>,
    shift_count: usize,
}

impl<'a> Compiler<'a> {
    fn new(plan: &'a Plan, pass: &Pass, code: CompiledPass) -> Self {
        let mut compiler = Self {
            plan,
            written: FxHashMap::default(),
            source_indices: FxHashMap::default(),
            destination_indices: code.destinations.iter().copied().zip(0..).collect(),
            last_readers: FxHashMap::default(),
            summed_products: summed_products(plan, pass),
            free_registers: Vec::new(),
            scans: Vec::new(),
            shift_count: 0,
            code,
        };
        for &step in &pass.steps {
            for &operand in compiler.tile_operands(step).iter() {
                compiler.last_readers.insert(operand, step);
            }
        }
        compiler
    }

    fn compile(mut self, pass: &Pass) -> CompiledPass {
        // A step that overwrites a column stays in a register until the tile has no more use for the old rows.
        let mut written_directly = self.destination_indices.clone();
        for overwrite in &pass.overwrites {
            let destination =
                written_directly.remove(&overwrite.new).expect("a step that overwrites is stored");
            self.written.insert(overwrite.old, destination);
            self.last_readers.remove(&overwrite.new);
        }
        for &step in &pass.steps {
            if !self.summed_products.contains(&step) {
                self.count_cost_and_failure(step);
                self.compile_step(step, written_directly.get(&step).copied());
            }
        }
        for overwrite in &pass.overwrites {
            let register = TileOperand::Written(self.written[&overwrite.new]);
            let destination = self.destination_indices[&overwrite.new];
            self.emit(overwrite.new, Opcode::Copy, &[register], Some(destination));
        }
        self.code.reductions.extend(self.scans);
        self.code
    }

    /// Returns the values that the step's instruction takes, in the order that its [`Opcode`] documents. The
    /// column of a `gather`, a `shift` or a reindexing is not among them, since it is not read tile by tile.
    fn tile_operands(&self, step: ValueId) -> Operands<ValueId> {
        let value = &self.plan.program[step];
        let roles: &[Role] = match value.operation {
            Operation::Map(_) | Operation::Copy => return value.operands,
            Operation::Reduce(_) | Operation::Extreme(_) => {
                let data = value.operand(Role::Data);
                if self.summed_products.contains(&data) {
                    return self.plan.program[data].operands;
                }
                &[Role::Data, Role::Key]
            }
            Operation::Generate(_) => &[Role::Stream],
            Operation::Gather => &[Role::Index, Role::Fill],
            Operation::Shift(_) => &[Role::Fill],
            Operation::Reindex(_) => &[],
            Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Loop(_)
            | Operation::Last(..)
            | Operation::Array(..)
            | Operation::History(..)
            | Operation::Fault(_) => unreachable!("{:?} is no step of a pass", value.operation),
        };
        roles.iter().filter_map(|&role| value.optional_operand(role)).collect()
    }

    fn count_cost_and_failure(&mut self, step: ValueId) {
        let value = &self.plan.program[step];
        self.code.row_cost += cost_in_additions(value.operation.description().cost);
        if value.can_fail() && self.code.first_fallible.is_none_or(|first| step < first) {
            self.code.first_fallible = Some(step);
        }
    }

    fn compile_step(&mut self, step: ValueId, destination: Option<WritableIndex>) {
        let opcode = self.opcode(step);
        let read = self.tile_operands(step);
        let mut operands: Operands<TileOperand> = read.iter().map(|&value| self.operand(value)).collect();

        // Only the elementwise loops of one or two operands have a version that takes a scalar for a column.
        let needs_columns = matches!(opcode, Opcode::Reduce { .. } | Opcode::Copy) || operands.len() == 3;
        let mut broadcast_registers = Vec::new();
        for operand in operands.iter_mut() {
            if needs_columns && matches!(operand, TileOperand::Scalar(_)) {
                let register = self.allocate_register();
                self.emit(step, Opcode::Broadcast, &[*operand], Some(register));
                *operand = TileOperand::Written(register);
                broadcast_registers.push(register);
            }
        }

        if is_result(self.plan.program[step].operation) {
            self.emit(step, opcode, &operands, None);
        } else {
            let out = destination.unwrap_or_else(|| self.allocate_register());
            self.written.insert(step, out);
            self.emit(step, opcode, &operands, Some(out));
        }

        self.free_registers.extend(broadcast_registers);
        for &value in read.iter() {
            if self.last_readers.get(&value) == Some(&step) {
                self.free_register_of(value);
            }
        }
    }

    fn opcode(&mut self, step: ValueId) -> Opcode {
        let value = self.plan.program[step];
        match value.operation {
            Operation::Map(op) => Opcode::Map(op),
            Operation::Copy => Opcode::Copy,
            Operation::Generate(generator) => {
                let state = self.code.generator_count;
                self.code.generator_count += 1;
                Opcode::Generate { generator, state }
            }
            Operation::Gather => Opcode::Gather { source: self.source(value.operand(Role::Data)) },
            Operation::Reindex(index) => Opcode::Reindex {
                source: self.source(value.operand(Role::Data)),
                strides: Strides::new(self.plan.program.reindexings[index as usize]),
            },
            Operation::Shift(by) => {
                let rows = self.code.rows as f64;
                let by = by.value().expect("the inputs are open").clamp(-rows, rows) as i64;
                let halo = self.shift_count;
                self.shift_count += 1;
                Opcode::Shift { source: self.source(value.operand(Role::Data)), by, halo }
            }
            Operation::Extreme(extreme) => {
                self.add_reduction(ReductionStep::new(step, extreme.merging(), ExtremeFold(extreme)))
            }
            Operation::Reduce(kernel) => {
                if kernel.family() == Family::Keyed {
                    let groups = self.plan.program.length(step) as usize;
                    self.code.grain = self.code.grain.max(keyed::grain(groups));
                }
                self.add_reduction(self.reduction(step, kernel))
            }
            Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Loop(_)
            | Operation::Last(..)
            | Operation::Array(..)
            | Operation::History(..)
            | Operation::Fault(_) => unreachable!("{:?} is no step of a pass", value.operation),
        }
    }

    fn reduction(&self, step: ValueId, kernel: Kernel) -> ReductionStep {
        let rows = self.code.rows;
        let chunk = rows.div_ceil(self.code.options.workers);
        // The result of a keyed reduction has one element for each group.
        let groups = self.plan.program.length(step) as usize;
        let merging = kernel.merging();
        match kernel {
            Kernel::FoldFree => ReductionStep::new(step, merging, FreeFold { chunk }),
            Kernel::FoldReplay => ReductionStep::new(step, merging, ReplayFold),
            Kernel::FoldTree => ReductionStep::new(step, merging, TreeFold),
            Kernel::FoldStrict => ReductionStep::new(step, merging, StrictFold),
            Kernel::FoldInteger => ReductionStep::new(step, merging, IntegerFold),
            Kernel::FoldRounded => ReductionStep::new(step, merging, RoundedFold),
            Kernel::ScanFree => ReductionStep::new(step, merging, PiecewiseScan::free(chunk)),
            Kernel::ScanReplay => ReductionStep::new(step, merging, PiecewiseScan::REPLAY),
            Kernel::ScanStrict => ReductionStep::new(step, merging, StrictScan),
            Kernel::KeyedFree => ReductionStep::new(step, merging, BlockwiseKeyed::free(groups, rows, chunk)),
            Kernel::KeyedReplay => ReductionStep::new(step, merging, BlockwiseKeyed::replay(groups, rows)),
            Kernel::KeyedStrict => ReductionStep::new(step, merging, StrictKeyed { groups }),
            Kernel::KeyedRounded => ReductionStep::new(step, merging, RoundedKeyed { groups }),
        }
    }

    fn add_reduction(&mut self, mut reduction: ReductionStep) -> Opcode {
        reduction.destination = self.destination_indices.get(&reduction.step).copied();
        let is_scan = reduction.destination.is_some();
        let index;
        if is_scan {
            index = self.code.results.len() + self.scans.len();
            self.scans.push(reduction);
        } else {
            index = self.code.reductions.len();
            self.code.reductions.push(reduction);
        }
        Opcode::Reduce { reduction: index }
    }

    fn operand(&mut self, value: ValueId) -> TileOperand {
        if let Some(&index) = self.written.get(&value) {
            TileOperand::Written(index)
        } else if self.plan.program.length(value) == self.code.rows {
            TileOperand::Rows(self.source(value))
        } else {
            TileOperand::Scalar(self.source(value))
        }
    }

    /// Returns the value's index among the sources, and adds it to them if it is new.
    fn source(&mut self, value: ValueId) -> usize {
        *self.source_indices.entry(value).or_insert_with(|| {
            self.code.sources.push(value);
            self.code.sources.len() - 1
        })
    }

    fn allocate_register(&mut self) -> WritableIndex {
        if let Some(register) = self.free_registers.pop() {
            return register;
        }
        let register = self.code.destinations.len() + self.code.register_count;
        self.code.register_count += 1;
        register
    }

    fn free_register_of(&mut self, value: ValueId) {
        let Some(index) = self.written.remove(&value) else { return };
        let is_register = index >= self.code.destinations.len();
        if is_register {
            self.free_registers.push(index);
        }
    }

    fn emit(&mut self, step: ValueId, opcode: Opcode, operands: &[TileOperand], out: Option<WritableIndex>) {
        let operands = operands.iter().copied().collect();
        self.code.instructions.push(TileInstruction { step, opcode, operands, out, prefetched_lines: 0..0 });
    }
}
