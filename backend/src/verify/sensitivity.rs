//! Whether agreement means anything: could another order of additions have changed a bit on this data?

use std::cell::Cell;

use lanekeeper_base::control::Control;
use lanekeeper_base::number::LARGEST_WHOLE;
use lanekeeper_lattice::operation::Statistic;
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::program::{ArrayKind, Operation, Value};

use super::schedules::oracle_bytes_over;
use crate::failure::Failure;
use crate::job::Job;
use crate::oracle;

/// Why nothing could have moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immovable {
    /// No result depends on an order of additions, whatever the data.
    Program,
    /// Every reduction gives the same in any order.
    Data,
}

/// Says why no schedule could have changed an output, or returns `None` if that is not certain.
pub(super) fn immovable(
    job: &Job,
    budget: Option<u64>,
    control: &Control,
) -> Result<Option<Immovable>, Failure> {
    let _span = tracing::debug_span!("immovable").entered();
    if job.program.values.iter().any(cannot_be_watched) {
        return Ok(None);
    }
    let has_an_order = |value: &&Value| {
        matches!(
            value.operation,
            Operation::Reduce(kernel) | Operation::Array(ArrayKind::Reduce(kernel) | ArrayKind::Product(kernel), _)
                if depends_on_order(kernel)
        )
    };
    let Some(first) = job.program.values.iter().find(has_an_order) else {
        return Ok(Some(Immovable::Program));
    };
    if oracle_bytes_over(budget, job).is_some() {
        return Ok(None);
    }
    // The oracle stores every column. On real data the first reduction settles it, which spares the rest.
    if first.scope.is_none()
        && order_may_matter(&job.clone().computing(&[(String::new(), first.node)])?, control)?
    {
        return Ok(None);
    }
    if order_may_matter(job, control)? { Ok(None) } else { Ok(Some(Immovable::Data)) }
}

/// Whether the oracle's additions leave open what another order would give. A free product may fuse, and so
/// add terms that the oracle never sees, and the running sums of groups are not added through the watcher.
fn cannot_be_watched(value: &Value) -> bool {
    matches!(
        value.operation,
        Operation::Array(
            ArrayKind::Product(Kernel::FoldFree) | ArrayKind::Statistic(Statistic::RunningSum, _),
            _
        )
    )
}

/// Whether there is any data on which another order of additions gives this kernel's sum other bits.
fn depends_on_order(kernel: Kernel) -> bool {
    match kernel {
        Kernel::FoldInteger | Kernel::FoldRounded | Kernel::KeyedRounded => false,
        Kernel::FoldStrict
        | Kernel::FoldReplay
        | Kernel::FoldFree
        | Kernel::FoldTree
        | Kernel::ScanStrict
        | Kernel::ScanReplay
        | Kernel::ScanFree
        | Kernel::KeyedStrict
        | Kernel::KeyedReplay
        | Kernel::KeyedFree => true,
    }
}

fn order_may_matter(job: &Job, control: &Control) -> Result<bool, Failure> {
    let may_matter = Cell::new(false);
    oracle::run_with(job, control, &|kernel, column, keys, out| {
        if !add_and_watch(kernel, column, keys, out) {
            may_matter.set(true);
        }
    })?;
    Ok(may_matter.get())
}

/// Adds in order, and says whether any other order would give the same.
fn add_and_watch(kernel: Kernel, column: &[f64], keys: &[usize], out: &mut [f64]) -> bool {
    let family = kernel.family();
    let mut sums = vec![WatchedSum::EMPTY; if family == Family::Keyed { out.len() } else { 1 }];
    for row in 0..column.len().max(keys.len()) {
        let group = if family == Family::Keyed { keys[row.min(keys.len() - 1)] } else { 0 };
        sums[group].add(column[row.min(column.len() - 1)]);
        out[if family == Family::Scan { row } else { group }] = sums[group].total;
    }
    sums.iter().all(WatchedSum::is_the_same_in_any_order)
}

#[derive(Clone, Copy)]
struct WatchedSum {
    total: f64,
    magnitudes: f64,
    /// The greatest power of two that every term is a multiple of.
    unit: f64,
    nonzero_terms: u64,
}

impl WatchedSum {
    const EMPTY: Self = Self { total: 0.0, magnitudes: 0.0, unit: f64::INFINITY, nonzero_terms: 0 };

    fn add(&mut self, term: f64) {
        self.total += term;
        if term != 0.0 {
            let magnitude = term.abs();
            let bits = magnitude.to_bits();
            let is_power_of_two = bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
            let without_lowest_bit = if is_power_of_two { 0.0 } else { f64::from_bits(bits & (bits - 1)) };
            self.unit = self.unit.min(magnitude - without_lowest_bit);
            self.magnitudes += magnitude;
            self.nonzero_terms += 1;
        }
    }

    /// Two terms commute. More are safe if every partial sum is below 2^53 units, since then none rounds.
    fn is_the_same_in_any_order(&self) -> bool {
        self.nonzero_terms <= 2 || self.magnitudes < self.unit * LARGEST_WHOLE
    }
}
