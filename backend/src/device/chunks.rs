//! Cuts a pass into chunks, and says which rows of its sources each one reads.

use std::ops::Range;

use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::planner::{Pass, Plan};
use lanekeeper_plan::program::{Operation, ValueId};

use super::graph::BufferId;
use crate::kernels::{BLOCK, CompileOptions, CompiledPass};

/// A run looks at whether to stop between tasks only.
const LONGEST_GRANULE: u64 = 1 << 16;

/// The rows of a column that are tracked as one. Chunks are whole granules, so no two write the same one.
pub(super) fn granule(rows: u64, cores: u64) -> u64 {
    rows.div_ceil(cores).clamp(BLOCK as u64, LONGEST_GRANULE).next_power_of_two()
}

pub(super) struct Chunks {
    pub(super) code: CompiledPass,
    rows_each: u64,
    /// The rows that a free kernel adds up before it meets the others' totals.
    pub(super) free_rows: u64,
    pub(super) reads: Vec<(ValueId, Reach)>,
    /// A pass that neither reduces nor can fail has none, and no merge.
    pub(super) partials: Option<BufferId>,
}

/// What a chunk reads of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Its own rows, moved by this many.
    Rows(i64),
    Whole,
}

impl Chunks {
    pub(super) fn new(plan: &Plan, pass: &Pass, shape: CompileOptions) -> Self {
        let (code, program) = (CompiledPass::new(plan, pass, shape), &plan.program);
        let granule = granule(code.rows, shape.workers);
        let (mut rows_each, mut reads) = (granule, Vec::new());
        for &step in &pass.steps {
            let operation = program[step].operation;
            match operation {
                Operation::Reduce(Kernel::KeyedReplay) => rows_each = rows_each.max(code.grain),
                // A table is not worth having for fewer rows than it has groups.
                Operation::Reduce(kernel) if kernel.family() == Family::Keyed => {
                    rows_each = rows_each.max(program.length(step));
                }
                _ => {}
            }
            for (index, &operand) in program[step].operands.iter().enumerate() {
                let reach = match (operation, index) {
                    _ if pass.steps.binary_search(&operand).is_ok() => continue,
                    (Operation::Gather, 0) => Reach::Whole,
                    (Operation::Shift(by), 0) => Reach::Rows(by.value().expect("the inputs are open") as i64),
                    _ if program.length(operand) == code.rows => Reach::Rows(0),
                    _ => Reach::Whole,
                };
                reads.push((operand, reach));
            }
        }
        reads.sort_unstable();
        reads.dedup();
        let (rows_each, free_rows) = (rows_each.next_multiple_of(granule), code.rows.div_ceil(shape.workers));
        Self { code, rows_each, free_rows, reads, partials: None }
    }

    pub(super) fn count(&self) -> u64 {
        self.code.rows.div_ceil(self.rows_each)
    }

    pub(super) fn rows(&self, chunk: u32) -> Range<u64> {
        let start = u64::from(chunk) * self.rows_each;
        start..self.code.rows.min(start + self.rows_each)
    }

    /// Those that lie inside the column. There may be none.
    pub(super) fn moved_rows(&self, chunk: u32, by: i64) -> Range<u64> {
        let (rows, moved) = (self.rows(chunk), |row: u64| row.saturating_add_signed(by).min(self.code.rows));
        moved(rows.start)..moved(rows.end)
    }

    pub(super) fn needs_merge(&self) -> bool {
        self.code.has_reductions() || self.code.first_fallible.is_some()
    }

    pub(super) fn needs_bases(&self) -> bool {
        self.code.has_scans() && !self.code.is_serial
    }

    /// The chunks of a serial pass hand one partial along.
    pub(super) fn partial_of(&self, chunk: u32) -> u32 {
        if self.code.is_serial { 0 } else { chunk }
    }

    pub(super) fn partial_count(&self) -> u64 {
        if self.code.is_serial { 1 } else { self.count() }
    }

    /// The numbers that all the partials are charged for.
    pub(super) fn partial_numbers(&self, plan: &Plan, pass: &Pass) -> u64 {
        // An unrounded sum is two numbers and a link to any more.
        const TRUE_SUM: u64 = 3;
        let blocks = self.rows(0).end.div_ceil(BLOCK as u64);
        let numbers = |&step: &ValueId| match plan.program[step].operation {
            Operation::Reduce(
                Kernel::FoldReplay | Kernel::FoldTree | Kernel::ScanReplay | Kernel::ScanFree,
            ) => blocks,
            Operation::Reduce(Kernel::FoldRounded | Kernel::KeyedRounded) => {
                plan.program.length(step).saturating_mul(TRUE_SUM)
            }
            Operation::Reduce(kernel) if kernel.family() == Family::Keyed => plan.program.length(step),
            Operation::Reduce(_) | Operation::Extreme(_) => 2,
            _ => 0,
        };
        pass.steps.iter().map(numbers).fold(0, u64::saturating_add).saturating_mul(self.partial_count())
    }
}
