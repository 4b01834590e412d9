//! Shares a pass of sums with many groups among threads by its groups, not by its rows.
//!
//! Such a sum has very long blocks, and a block's rows must be added in order, so few threads can share its rows.
//! But only the rows of one group need an order. Each method here gives each group to one thread, which adds its
//! rows in their own order, block by block.
//!
//! None reports a fault. It gives up, and the pass then runs by ranges, which find the fault that the oracle does.

mod ascending;
mod buckets;
mod indexed;
mod sorted_rows;
mod sums;

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::{Operation, ValueId};

use self::indexed::Indexed;
pub(super) use self::indexed::KeyIndexes;
pub(super) use self::sums::Resources;
use self::sums::{GaveUp, Sums};
use super::store::ReadGuard;
use crate::failure::Failure;
use crate::kernels::{CompiledPass, Keys, View, free_keyed_block_rows, keyed_block_rows};

/// With fewer groups than this, blocks are short enough to share out.
const MIN_GROUPS: usize = 1 << 13;
/// Dealing rows into buckets takes about as long as adding them to a table that fits the cache. So it pays only for
/// a table that does not, or for terms that cost this much.
const MIN_BUCKETED_GROUPS: usize = 1 << 20;
const MIN_BUCKETED_ROW_COST: u64 = 8;

/// How a pass runs by groups.
pub(super) struct KeyedPass {
    sums: Sums,
    method: Method,
}

enum Method {
    /// The key stays the same through a loop, so its rows are sorted by group once.
    Indexed(Indexed),
    /// Each run looks whether a stored key ascends. If not, it may deal the rows into buckets.
    Unindexed { stored_key: Option<ValueId>, uses_buckets: bool },
}

impl KeyedPass {
    /// Returns `None` if the pass does more than sum by one key, or runs as well by ranges.
    pub(super) fn new(plan: &Plan, code: &CompiledPass, workers: u64, threads: usize) -> Option<Self> {
        let program = &plan.program;
        let first = *code.results.first().filter(|_| code.destinations.is_empty())?;
        let key = program[first].optional_operand(Role::Key)?;
        let groups = program.length(first) as usize;
        let is_alike = |&sum: &ValueId| {
            program[sum].optional_operand(Role::Key) == Some(key) && program.length(sum) == groups as u64
        };
        let fits_32_bits = u32::try_from(code.rows.max(groups as u64)).is_ok();
        if groups < MIN_GROUPS
            || !fits_32_bits
            || program.length(key) != code.rows
            || !code.results.iter().all(is_alike)
        {
            return None;
        }
        let block = block_rows(plan, code, workers)?.min(code.rows) as usize;
        let sums = |terms| Sums {
            terms,
            sum_count: code.results.len(),
            rows: code.rows as usize,
            groups,
            block,
            threads,
        };

        let terms = code.terms(Keys::Unwritten);
        if let Some(indexed) = Indexed::new(plan, &terms, first, key) {
            return Some(Self { sums: sums(terms), method: Method::Indexed(indexed) });
        }
        let busy_threads = if code.is_serial { 1 } else { code.rows.div_ceil(code.grain) };
        let stored_key = code.sources.contains(&key).then_some(key);
        let uses_buckets = groups >= MIN_BUCKETED_GROUPS || code.row_cost >= MIN_BUCKETED_ROW_COST;
        if 2 * busy_threads > threads as u64 || (stored_key.is_none() && !uses_buckets) {
            return None;
        }
        Some(Self {
            sums: sums(code.terms(Keys::Written)),
            method: Method::Unindexed { stored_key, uses_buckets },
        })
    }

    pub(super) fn threads(&self) -> usize {
        self.sums.threads
    }

    /// Writes the results, and returns whether it did.
    pub(super) fn run(
        &self,
        resources: &Resources,
        indexes: &KeyIndexes,
        results: &mut [&mut [f64]],
    ) -> Result<bool, Failure> {
        let guards: Vec<ReadGuard> =
            self.sums.terms.sources.iter().map(|&value| resources.store.read(value)).collect();
        let sources: Vec<View> = guards.iter().map(|guard| View::whole(guard.elements())).collect();
        let outcome = match &self.method {
            Method::Indexed(indexed) => indexed.run(&self.sums, resources, indexes, &sources, results),
            &Method::Unindexed { stored_key, uses_buckets } => {
                let mut outcome = stored_key.ok_or(GaveUp).and_then(|key| {
                    ascending::run(
                        &self.sums,
                        resources,
                        resources.store.read(key).elements(),
                        &sources,
                        results,
                    )
                });
                if outcome.is_err() && uses_buckets {
                    outcome = buckets::run(&self.sums, resources, &sources, results);
                }
                outcome
            }
        };
        resources.control.advance(0)?;
        Ok(outcome.is_ok())
    }
}

/// Returns a length of block that suits all the results, if they are all sums that add in some order.
fn block_rows(plan: &Plan, code: &CompiledPass, workers: u64) -> Option<u64> {
    let groups = plan.program.length(code.results[0]) as usize;
    // A free sum may follow the blocks of a pinned one. A strict one shares its pass with neither.
    let mut block = free_keyed_block_rows(groups, code.rows.div_ceil(workers));
    for &sum in &code.results {
        let operation = plan.program[sum].operation;
        if operation == Operation::Reduce(Kernel::KeyedReplay) {
            block = keyed_block_rows(groups);
        } else if operation == Operation::Reduce(Kernel::KeyedStrict) {
            block = code.rows;
        } else if operation != Operation::Reduce(Kernel::KeyedFree) {
            return None;
        }
    }
    Some(block)
}
