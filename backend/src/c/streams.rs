//! Shares out the prefetching of a loop's columns. Memory would be idle while a kernel works on a tile that is
//! already in the cache, so such kernels prefetch the next one.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::Access;
use lanekeeper_plan::planner::Pass;
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::FxHashSet;

use super::emitter::Emitter;

/// The runtime's `lk_streams` has room for this many.
const MAX_COLUMNS: usize = 4;

pub(super) struct Streams {
    /// These point to the current tile of each column that no kernel has taken yet.
    columns: Vec<String>,
    /// Each kernel takes this many.
    share: usize,
}

impl Streams {
    /// Finds the columns that a loop reads row by row to compute `results`.
    pub(super) fn new(emitter: &Emitter, pass: &Pass, results: &[ValueId]) -> Self {
        let mut needed: FxHashSet<_> = results.iter().copied().collect();
        let mut columns = Vec::new();
        let mut block_sums = 0;
        for step in pass.steps.iter().rev() {
            if !needed.contains(step) {
                continue;
            }
            let value = &emitter.program[*step];
            block_sums += usize::from(value.operation == Operation::Reduce(Kernel::FoldReplay));
            for (described, operand) in value.described_operands() {
                if described.access == Access::ByRow
                    && needed.insert(operand)
                    && emitter.is_whole_column(pass, operand)
                {
                    columns.push(format!("&{}[first]", emitter.pointer(operand)));
                }
            }
        }
        Self { share: columns.len().div_ceil(block_sums.max(1)).min(MAX_COLUMNS), columns }
    }

    /// Returns a pointer to the `lk_streams` for one more kernel.
    pub(super) fn take(&mut self) -> String {
        let taken = self.columns.split_off(self.columns.len().saturating_sub(self.share));
        let pointers = if taken.is_empty() { "NULL".to_owned() } else { taken.join(", ") };
        format!("&(lk_streams){{{}, {{{pointers}}}}}", taken.len())
    }
}
