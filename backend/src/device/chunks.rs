//! Cuts a pass into chunks, and says which rows of its sources each one reads.

use std::ops::Range;

use lanekeeper_lattice::operation::Access;
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::planner::{Pass, Plan};
use lanekeeper_plan::program::{Operation, Program, ValueId};

use super::graph::BufferId;
use crate::kernels::{BLOCK, CompileOptions, CompiledPass};

/// A run can be stopped only between tasks, so none may be long.
const MAX_GRANULE_ROWS: u64 = 1 << 16;
/// An unrounded sum is two numbers and a link to any more.
const TRUE_SUM_NUMBERS: u64 = 3;
/// This is the charge for a partial result that does not grow with the rows or the groups.
const SMALL_PARTIAL_NUMBERS: u64 = 2;

/// Returns how many rows of a column are tracked as one. Chunks are whole granules, so no two write the same one.
pub(super) fn granule(rows: u64, cores: u64) -> u64 {
    rows.div_ceil(cores).clamp(BLOCK as u64, MAX_GRANULE_ROWS).next_power_of_two()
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
    /// The chunk reads its own rows, moved by this many.
    Rows(i64),
    Whole,
}

impl Chunks {
    pub(super) fn new(plan: &Plan, pass: &Pass, options: CompileOptions) -> Self {
        let code = CompiledPass::new(plan, pass, options);
        let program = &plan.program;
        let granule = granule(code.rows, options.workers);
        let mut rows_each = granule;
        for &step in &pass.steps {
            let Operation::Reduce(kernel) = program[step].operation else { continue };
            if kernel == Kernel::KeyedReplay {
                rows_each = rows_each.max(code.grain);
            } else if kernel.family() == Family::Keyed {
                // A table is not worth having for fewer rows than it has groups.
                rows_each = rows_each.max(program.length(step));
            }
        }
        Self {
            rows_each: rows_each.next_multiple_of(granule),
            free_rows: code.rows.div_ceil(options.workers),
            reads: reads(program, pass, code.rows),
            partials: None,
            code,
        }
    }

    pub(super) fn count(&self) -> u64 {
        self.code.rows.div_ceil(self.rows_each)
    }

    pub(super) fn rows(&self, chunk: u32) -> Range<u64> {
        let start = u64::from(chunk) * self.rows_each;
        start..self.code.rows.min(start + self.rows_each)
    }

    /// Returns those of a chunk's rows that still lie inside the column once they are moved. There may be none.
    pub(super) fn moved_rows(&self, chunk: u32, by: i64) -> Range<u64> {
        let rows = self.rows(chunk);
        let moved = |row: u64| row.saturating_add_signed(by).min(self.code.rows);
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

    /// Returns how many numbers of memory all the partial results together are charged for.
    pub(super) fn partial_numbers(&self, plan: &Plan, pass: &Pass) -> u64 {
        let blocks = self.rows(0).end.div_ceil(BLOCK as u64);
        let mut per_chunk: u64 = 0;
        for &step in &pass.steps {
            let operation = plan.program[step].operation;
            if let Operation::Reduce(kernel) = operation {
                per_chunk =
                    per_chunk.saturating_add(numbers_per_chunk(kernel, blocks, plan.program.length(step)));
            } else if let Operation::Extreme(_) = operation {
                per_chunk = per_chunk.saturating_add(SMALL_PARTIAL_NUMBERS);
            }
        }
        per_chunk.saturating_mul(self.partial_count())
    }
}

/// Returns what a kernel's partial result is charged, for a chunk of `blocks` blocks.
fn numbers_per_chunk(kernel: Kernel, blocks: u64, result_length: u64) -> u64 {
    match kernel {
        Kernel::FoldReplay | Kernel::FoldTree | Kernel::ScanReplay | Kernel::ScanFree => blocks,
        Kernel::FoldRounded | Kernel::KeyedRounded => result_length.saturating_mul(TRUE_SUM_NUMBERS),
        Kernel::KeyedFree | Kernel::KeyedReplay | Kernel::KeyedStrict => result_length,
        Kernel::FoldFree | Kernel::FoldStrict | Kernel::FoldInteger | Kernel::ScanStrict => {
            SMALL_PARTIAL_NUMBERS
        }
    }
}

/// Returns each value from outside the pass that it reads, and how much of it one chunk does.
fn reads(program: &Program, pass: &Pass, rows: u64) -> Vec<(ValueId, Reach)> {
    let mut reads = Vec::new();
    for &step in &pass.steps {
        for (described, operand) in program[step].described_operands() {
            if pass.steps.binary_search(&operand).is_ok() {
                continue;
            }
            let is_read_anywhere = described.access == Access::Whole;
            let reach = if is_read_anywhere && let Operation::Shift(offset) = program[step].operation {
                Reach::Rows(offset.value().expect("the inputs are open") as i64)
            } else if !is_read_anywhere && program.length(operand) == rows {
                Reach::Rows(0)
            } else {
                Reach::Whole
            };
            reads.push((operand, reach));
        }
    }
    reads.sort_unstable();
    reads.dedup();
    reads
}
