//! Compiles a pass to instructions that each work on one tile.

use std::collections::BTreeMap;
use std::ops::Range;

use lanekeeper_lattice::operation::Generator;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Family, Kernel, Operands};
use lanekeeper_plan::planner::{Pass, Plan, Storage};
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::BLOCK;
use super::folds::{ExtremeFold, FreeFold, IntegerFold, ReplayFold, StrictFold, TreeFold};
use super::keyed::{self, BlockwiseKeyed, RoundedKeyed, StrictKeyed};
use super::reduction::Reduction;
use super::rounded::RoundedFold;
use super::scans::{PiecewiseScan, StrictScan};
use super::simd::{LINE, Lanes};

/// Tiles shrink until the registers of a pass hold no more elements than this.
const MAX_REGISTER_ELEMENTS: usize = 1 << 20;
/// A short pass with no registers takes this many tiles as one, and leaves the fetching to the machine.
const TILES_WITHOUT_REGISTERS: usize = 128;
const LONGEST_SHORT_PASS: usize = 4;
/// Shorter columns are likely to be in cache, and more columns than this would push each other out of it.
const SHORTEST_FETCHED: u64 = 1 << 17;
const MAX_STREAMED: usize = 6;

/// What the code of a pass depends on, beside the plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CompileOptions {
    pub(crate) lanes: Lanes,
    /// Rounded up to a block for each lane.
    pub(crate) tile: usize,
    /// How many chunks the free kernels group their additions by, whoever runs the ranges.
    pub(crate) workers: u64,
    pub(crate) world: u64,
}

/// A compiled pass.
pub(crate) struct CompiledPass {
    pub(crate) rows: u64,
    /// The values to give views of, scalars too.
    pub(crate) sources: Vec<ValueId>,
    /// The columns that are written row by row, scans too. One that overwrites another must hold that one's
    /// elements at the start, and the other is not among the sources.
    pub(crate) destinations: Vec<ValueId>,
    /// The reductions that [`CompiledPass::finish`] writes.
    pub(crate) results: Vec<ValueId>,
    pub(crate) is_serial: bool,
    /// Ranges run best if their lengths are multiples of this.
    pub(crate) grain: u64,
    /// The cost of a row, roughly in additions.
    pub(crate) row_cost: u64,
    pub(super) shape: CompileOptions,
    pub(super) instructions: Vec<Instruction>,
    /// Those of `results`, then the scans.
    pub(super) reductions: Vec<Reducing>,
    /// The sources that are fetched a tile ahead.
    pub(super) streamed: Vec<usize>,
    pub(super) registers: usize,
    pub(super) generators: usize,
    /// The earliest step that can find a fault in its data.
    pub(crate) first_fallible: Option<ValueId>,
}

pub(super) struct Reducing {
    pub(super) step: ValueId,
    pub(super) kernel: Box<dyn Reduction>,
    /// A scan's place among the targets.
    pub(super) target: Option<usize>,
}

pub(super) struct Instruction {
    pub(super) step: ValueId,
    pub(super) action: Action,
    pub(super) operands: Operands<Operand>,
    pub(super) out: Option<Place>,
    /// The cache lines of the next tile that it asks for, of each streamed column.
    pub(super) fetches: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Map(Elementwise),
    Copy,
    /// Fills a tile with a scalar.
    Spread,
    /// With the index of its state.
    Generate(Generator, usize),
    /// From this source.
    Gather(usize),
    Shift {
        source: usize,
        by: i64,
        /// How many shifts come before it.
        index: usize,
    },
    Reduce(usize),
}

/// The targets, followed by the registers.
pub(super) type Place = usize;

#[derive(Clone, Copy)]
pub(super) enum Operand {
    /// The tile's rows of this source.
    Rows(usize),
    Scalar(usize),
    Place(Place),
}

impl Default for Operand {
    fn default() -> Self {
        Self::Scalar(0)
    }
}

impl CompiledPass {
    pub(crate) fn new(plan: &Plan, pass: &Pass, shape: CompileOptions) -> Self {
        let rows = pass.rows.known().expect("the inputs are open");
        let program = &plan.program;
        let is_result = |step: &ValueId| match program[*step].operation {
            Operation::Reduce(kernel) => kernel.family() != Family::Scan,
            operation => matches!(operation, Operation::Extreme(_)),
        };
        let stored = pass.steps.iter().copied().filter(|&step| plan.storage(step) != Storage::Fused);
        let (results, targets) = stored.partition(is_result);
        let code = Self {
            rows,
            sources: Vec::new(),
            destinations: targets,
            results,
            is_serial: pass.is_serial,
            grain: BLOCK as u64,
            row_cost: 0,
            shape,
            instructions: Vec::new(),
            reductions: Vec::new(),
            streamed: Vec::new(),
            registers: 0,
            generators: 0,
            first_fallible: None,
        };
        Compiler::new(plan, pass, code).compile(pass)
    }

    /// The source of each `shift`, and how many rows further on it reads.
    pub(crate) fn shifts(&self) -> impl Iterator<Item = (usize, i64)> {
        self.instructions.iter().filter_map(|instruction| match instruction.action {
            Action::Shift { source, by, .. } => Some((source, by)),
            _ => None,
        })
    }

    /// Each source that is gathered from, and the first step that does.
    pub(crate) fn gathers(&self) -> BTreeMap<usize, ValueId> {
        let gather = |instruction: &Instruction| match instruction.action {
            Action::Gather(source) => Some((source, instruction.step)),
            _ => None,
        };
        self.instructions.iter().rev().filter_map(gather).collect()
    }

    pub(crate) fn has_reductions(&self) -> bool {
        !self.reductions.is_empty()
    }

    pub(crate) fn has_scans(&self) -> bool {
        self.reductions.len() > self.results.len()
    }
}

/// The products of two columns that only `fold_replay` reads. It multiplies as it goes, which saves a dot
/// product its register, and so lets it take long tiles.
fn summed_products(plan: &Plan, pass: &Pass) -> FxHashSet<ValueId> {
    let program = &plan.program;
    let is_product = |&step: &ValueId| {
        program[step].operation == Operation::Map(Elementwise::Multiply)
            && plan.storage(step) == Storage::Fused
            && program[step].operands.iter().all(|&operand| program[operand].length == pass.rows)
    };
    let mut products: FxHashSet<ValueId> = pass.steps.iter().copied().filter(is_product).collect();
    for &step in
        pass.steps.iter().filter(|&&step| program[step].operation != Operation::Reduce(Kernel::FoldReplay))
    {
        program[step].operands.iter().for_each(|operand| _ = products.remove(operand));
    }
    products
}

struct Compiler<'a> {
    plan: &'a Plan,
    code: CompiledPass,
    /// Where each step, and each column that is overwritten, is read from.
    places: FxHashMap<ValueId, Place>,
    source_indices: FxHashMap<ValueId, usize>,
    target_indices: FxHashMap<ValueId, Place>,
    /// The step after which a value's register is free.
    last_readers: FxHashMap<ValueId, ValueId>,
    /// See [`summed_products`].
    products: FxHashSet<ValueId>,
    free_registers: Vec<Place>,
    scans: Vec<Reducing>,
    shifts: usize,
}

impl<'a> Compiler<'a> {
    fn new(plan: &'a Plan, pass: &Pass, code: CompiledPass) -> Self {
        let mut compiler = Self {
            plan,
            places: FxHashMap::default(),
            source_indices: FxHashMap::default(),
            target_indices: code.destinations.iter().copied().zip(0..).collect(),
            last_readers: FxHashMap::default(),
            products: summed_products(plan, pass),
            free_registers: Vec::new(),
            scans: Vec::new(),
            shifts: 0,
            code,
        };
        for &step in &pass.steps {
            let read = compiler.operands_of(step);
            compiler.last_readers.extend(read.iter().map(|&operand| (operand, step)));
        }
        compiler
    }

    fn operands_of(&self, step: ValueId) -> Operands<ValueId> {
        let operands = self.plan.program[step].operands;
        match operands.first() {
            Some(product) if self.products.contains(product) => self.plan.program[*product].operands,
            _ => operands,
        }
    }

    fn compile(mut self, pass: &Pass) -> CompiledPass {
        // A step that overwrites a column stays in a register until the tile has no more use for the old rows.
        let mut deferred = Vec::new();
        let mut direct = self.target_indices.clone();
        for overwrite in &pass.overwrites {
            let target = direct.remove(&overwrite.new).expect("a step that overwrites is stored");
            self.places.insert(overwrite.old, target);
            self.last_readers.remove(&overwrite.new);
            deferred.push((overwrite.new, target));
        }
        for &step in &pass.steps {
            if !self.products.contains(&step) {
                self.step(step, direct.get(&step).copied());
            }
        }
        for (step, target) in deferred {
            self.emit(step, Action::Copy, [Operand::Place(self.places[&step])], Some(target));
        }
        let mut code = self.code;
        code.reductions.extend(self.scans);
        code.fit_to_the_cache();
        code
    }

    fn step(&mut self, step: ValueId, target: Option<Place>) {
        let (action, mut read) = (self.action(step), &self.operands_of(step)[..]);
        if matches!(action, Action::Gather(_) | Action::Shift { .. }) {
            read = &read[1..];
        }
        let mut operands: Operands<Operand> = read.iter().map(|&operand| self.operand(operand)).collect();
        let mut spread = Vec::new();
        if matches!(action, Action::Reduce(_) | Action::Copy) || operands.len() == 3 {
            for operand in operands.iter_mut().filter(|operand| matches!(operand, Operand::Scalar(_))) {
                let register = self.register();
                self.emit(step, Action::Spread, [*operand], Some(register));
                *operand = Operand::Place(register);
                spread.push(register);
            }
        }
        let is_result = matches!(action, Action::Reduce(index) if index < self.code.results.len());
        let out = (!is_result).then(|| target.unwrap_or_else(|| self.register()));
        self.places.extend(out.map(|out| (step, out)));
        self.emit(step, action, operands.iter().copied(), out);
        self.free_registers.extend(spread);
        for operand in read {
            if self.last_readers.get(operand) == Some(&step) {
                let register =
                    self.places.remove(operand).filter(|&place| place >= self.code.destinations.len());
                self.free_registers.extend(register);
            }
        }
    }

    fn action(&mut self, step: ValueId) -> Action {
        let value = self.plan.program[step];
        let (cost, can_fail) = match value.operation {
            Operation::Map(op) if op.is_elementary() || op == Elementwise::Mod => (32, false),
            Operation::Generate(Generator::Range) => (1, false),
            Operation::Generate(generator) => (8, generator == Generator::Random),
            Operation::Gather => (4, value.operands.len() < 3),
            Operation::Reduce(kernel) if kernel.family() == Family::Keyed => (4, true),
            Operation::Reduce(kernel) => (1, kernel == Kernel::FoldInteger),
            _ => (1, false),
        };
        self.code.row_cost += cost;
        if can_fail {
            self.code.first_fallible = Some(self.code.first_fallible.map_or(step, |first| first.min(step)));
        }
        match value.operation {
            Operation::Map(op) => Action::Map(op),
            Operation::Copy => Action::Copy,
            Operation::Generate(generator) => {
                self.code.generators += 1;
                Action::Generate(generator, self.code.generators - 1)
            }
            Operation::Gather => Action::Gather(self.source(value.operands[0])),
            Operation::Shift(by) => {
                let rows = self.code.rows as f64;
                let by = by.value().expect("the inputs are open").clamp(-rows, rows) as i64;
                self.shifts += 1;
                Action::Shift { source: self.source(value.operands[0]), by, index: self.shifts - 1 }
            }
            Operation::Extreme(extreme) => self.reduce(step, Box::new(ExtremeFold(extreme))),
            Operation::Reduce(kernel) => {
                let kernel = self.kernel(kernel, self.plan.program.length(step) as usize);
                self.reduce(step, kernel)
            }
            other => unreachable!("{other:?} is no step of a pass"),
        }
    }

    fn kernel(&mut self, kernel: Kernel, groups: usize) -> Box<dyn Reduction> {
        let rows = self.code.rows;
        let chunk = rows.div_ceil(self.code.shape.workers);
        if kernel.family() == Family::Keyed {
            // The least multiple of the keyed block that is also one of `BLOCK`.
            let block = keyed::block_rows(groups);
            let factor = (BLOCK as u64 >> block.trailing_zeros().min(BLOCK.ilog2())).max(1);
            self.code.grain = self.code.grain.max(block.saturating_mul(factor));
        }
        match kernel {
            Kernel::FoldFree => Box::new(FreeFold { chunk }),
            Kernel::FoldReplay => Box::new(ReplayFold),
            Kernel::FoldTree => Box::new(TreeFold),
            Kernel::FoldStrict => Box::new(StrictFold),
            Kernel::FoldInteger => Box::new(IntegerFold),
            Kernel::FoldRounded => Box::new(RoundedFold),
            Kernel::ScanFree => Box::new(PiecewiseScan::free(chunk)),
            Kernel::ScanReplay => Box::new(PiecewiseScan::REPLAY),
            Kernel::ScanStrict => Box::new(StrictScan),
            Kernel::KeyedFree => Box::new(BlockwiseKeyed::free(groups, rows, chunk)),
            Kernel::KeyedReplay => Box::new(BlockwiseKeyed::replay(groups, rows)),
            Kernel::KeyedStrict => Box::new(StrictKeyed { groups }),
            Kernel::KeyedRounded => Box::new(RoundedKeyed { groups }),
        }
    }

    fn reduce(&mut self, step: ValueId, kernel: Box<dyn Reduction>) -> Action {
        let target = self.target_indices.get(&step).copied();
        let (before, list) = if target.is_some() {
            (self.code.results.len(), &mut self.scans)
        } else {
            (0, &mut self.code.reductions)
        };
        list.push(Reducing { step, kernel, target });
        Action::Reduce(before + list.len() - 1)
    }

    fn operand(&mut self, value: ValueId) -> Operand {
        match self.places.get(&value) {
            Some(&place) => Operand::Place(place),
            None if self.plan.program.length(value) == self.code.rows => Operand::Rows(self.source(value)),
            None => Operand::Scalar(self.source(value)),
        }
    }

    fn source(&mut self, value: ValueId) -> usize {
        *self.source_indices.entry(value).or_insert_with(|| {
            self.code.sources.push(value);
            self.code.sources.len() - 1
        })
    }

    fn register(&mut self) -> Place {
        self.free_registers.pop().unwrap_or_else(|| {
            self.code.registers += 1;
            self.code.destinations.len() + self.code.registers - 1
        })
    }

    fn emit(
        &mut self,
        step: ValueId,
        action: Action,
        operands: impl IntoIterator<Item = Operand>,
        out: Option<Place>,
    ) {
        self.code.instructions.push(Instruction {
            step,
            action,
            operands: operands.into_iter().collect(),
            out,
            fetches: 0..0,
        });
    }
}

impl CompiledPass {
    /// Settles the tile. While one is worked on, each instruction asks for its share of the next, so that
    /// memory is never idle.
    fn fit_to_the_cache(&mut self) {
        let is_direct = self.registers == 0 && self.instructions.len() <= LONGEST_SHORT_PASS;
        let wanted = self.shape.tile.saturating_mul(if is_direct { TILES_WITHOUT_REGISTERS } else { 1 });
        let most =
            (MAX_REGISTER_ELEMENTS / self.registers.max(1)).min(self.rows.try_into().unwrap_or(usize::MAX));
        let filling_lanes = wanted.clamp(1, most.max(1)).next_multiple_of(BLOCK * self.shape.lanes.count());
        self.shape.tile = filling_lanes.min(most.max(1).next_multiple_of(BLOCK));

        let operands = self.instructions.iter().flat_map(|instruction| instruction.operands.iter());
        let source =
            |operand: &Operand| if let Operand::Rows(source) = *operand { Some(source) } else { None };
        let mut streamed: Vec<_> = operands.filter_map(source).collect();
        streamed.sort_unstable();
        streamed.dedup();
        if is_direct || self.rows < SHORTEST_FETCHED || streamed.len() > MAX_STREAMED {
            return;
        }
        self.streamed = streamed;
        let (lines, count) = (self.shape.tile / LINE, self.instructions.len());
        for (index, instruction) in self.instructions.iter_mut().enumerate() {
            instruction.fetches = index * lines / count..(index + 1) * lines / count;
        }
    }
}
