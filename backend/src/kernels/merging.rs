//! Merges what the ranges of a pass leave, and finishes its reductions.

use std::ops::Range;

use lanekeeper_plan::program::ValueId;

use super::code::CompiledPass;
use super::reduction::{Merging, Partial, Partials};
use crate::failure::Fault;

impl CompiledPass {
    /// Merges the partials of `rows` into `totals`, which are those of all the rows before.
    pub(crate) fn merge(&self, rows: Range<u64>, partials: &mut Partials, totals: &mut Partials) {
        if rows.start == 0 {
            totals.clear(self.reductions.len());
        }
        self.merge_where(|_| true, rows, partials, totals);
    }

    #[inline(always)]
    fn merge_where(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        rows: Range<u64>,
        partials: &mut Partials,
        totals: &mut Partials,
    ) {
        if let Some((step, fault)) = partials.fault {
            totals.record(step, fault);
        }
        for (index, reducing) in self.reductions.iter().enumerate() {
            if totals.fault.is_none()
                && is_wanted(index)
                && let Err(fault) =
                    reducing.kernel.merge(rows.clone(), &mut partials.each[index], &mut totals.each[index])
            {
                totals.record(reducing.step, fault);
            }
        }
    }

    /// Completes the scans among the `targets` of `rows`, from the partials that were merged without a fault.
    pub(crate) fn add_bases(&self, rows: Range<u64>, partials: &Partials, targets: &mut [&mut [f64]]) {
        for (reducing, bases) in self.reductions.iter().zip(&partials.each) {
            if let Some(target) = reducing.target {
                reducing.kernel.add_bases(self.shape.lanes, rows.clone(), bases, targets[target]);
            }
        }
    }

    /// Writes the one of [`CompiledPass::results`] that has this index, from the totals of all rows. They must have no fault.
    pub(crate) fn finish(
        &self,
        result: usize,
        totals: &mut Partials,
        out: &mut [f64],
    ) -> Result<(), (ValueId, Fault)> {
        let reducing = &self.reductions[result];
        reducing.kernel.finish(&mut totals.each[result], out).map_err(|fault| (reducing.step, fault))
    }
}

/// For a target that merges in several places at once.
impl CompiledPass {
    /// Those of no rows.
    pub(crate) fn no_totals(&self) -> Partials {
        Partials { each: vec![Partial::default(); self.reductions.len()], fault: None }
    }

    pub(crate) fn has_those(&self, merging: Merging) -> bool {
        self.reductions.iter().any(|reducing| reducing.kernel.merging() == merging)
    }

    /// [`CompiledPass::merge`] for some of the reductions. Those that merge anywhere may start from [`CompiledPass::no_totals`].
    pub(crate) fn merge_those(
        &self,
        merging: Merging,
        rows: Range<u64>,
        partials: &mut Partials,
        totals: &mut Partials,
    ) {
        self.merge_where(|index| self.reductions[index].kernel.merging() == merging, rows, partials, totals);
    }

    pub(crate) fn forget_those(&self, merging: Merging, partials: &mut Partials) {
        for (reducing, partial) in self.reductions.iter().zip(&mut partials.each) {
            if reducing.kernel.merging() == merging {
                *partial = Partial::default();
            }
        }
    }

    /// Extends `left` by `right`, whose rows start at `seam`, where those of `left` end. A reduction that merges in
    /// order has its total in `right`, if in either.
    pub(crate) fn join(&self, left: &mut Partials, right: &mut Partials, seam: u64) {
        if let Some((step, fault)) = right.fault {
            left.record(step, fault);
        }
        for (index, reducing) in self.reductions.iter().enumerate() {
            let (total, later) = (&mut left.each[index], &mut right.each[index]);
            match reducing.kernel.merging() {
                _ if left.fault.is_some() || later.is_empty() => {}
                Merging::InOrder => std::mem::swap(total, later),
                Merging::Anywhere => reducing.kernel.join(total, later, seam),
            }
        }
    }
}
