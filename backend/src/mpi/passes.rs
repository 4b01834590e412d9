//! One rank's share of a pass.
//!
//! Each rank first runs its own rows. The reductions that must merge in row order then hand their totals from
//! rank to rank, and the others join theirs up a tree. Rank 0 finishes them all, and tells every rank the results
//! or the fault.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use lanekeeper_data::memory::{self, Buffer};
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, ValueId};
use rustc_hash::FxHashMap;

use super::array_tasks;
use super::columns::{self, Halo};
use super::ranks::{ALWAYS_AVAILABLE, Ranks};
use super::share::Share;
use super::split::RowSplit;
use crate::arrays::Resources;
use crate::cpu::{Allocate, PassRun, Peers};
use crate::failure::Fault;
use crate::kernels::{CompiledPass, Partials, StepFault, View};

/// All the elements of each result of a pass.
type WholeResults = Vec<Vec<f64>>;

/// One rank, as its engine sees it during a run.
pub(super) struct Rank<'a> {
    ranks: &'a Ranks<'a>,
    plan: &'a Plan,
    /// The columns that a loop reads whole and does not change, so that they are collected once for that loop.
    invariants: Mutex<FxHashMap<ValueId, Arc<Vec<f64>>>>,
}

impl Peers for Rank<'_> {
    fn count(&self) -> usize {
        self.ranks.count
    }

    fn own_rows(&self, length: u64) -> Range<u64> {
        self.ranks.split(length).rows(self.ranks.rank)
    }

    fn allocate(&self, length: u64, allocate: Allocate) -> Result<Buffer, Fault> {
        let rows = self.own_rows(length);
        // Where a share is large enough to ask about, none is empty, so all ranks allocate at the same times.
        let typical_share = length.min(length / self.ranks.count as u64 + 1);
        self.ranks.agree_on_memory(typical_share, allocate(rows.end - rows.start).map_err(Fault::from))
    }

    fn run_pass(
        &self,
        run: PassRun,
        own_sources: &[&[f64]],
        results: &mut [&mut [f64]],
    ) -> Result<(), StepFault> {
        let code = run.code;
        let halos = self.exchange_halos(code, own_sources);
        let mut gathered = Vec::new();
        for (source, step) in code.gathers() {
            let whole = self.collect(code.sources[source], own_sources[source], step);
            gathered.push((source, whole.map_err(|fault| (step, fault))?));
        }

        let mut sources = Vec::new();
        for (&value, &elements) in code.sources.iter().zip(own_sources) {
            sources.push(View { first: self.own_rows(self.length(value)).start, elements });
        }
        for (source, whole) in &gathered {
            sources[*source] = View::whole(whole);
        }
        // A shift of a column that is here whole needs no halo, and reading both does no harm.
        for halo in &halos {
            sources.push(View { first: halo.first, elements: &halo.elements });
        }

        let whole_results = if code.rows == 1 {
            self.run_on_every_rank(run, &sources)?
        } else {
            self.run_split(run, &sources)?
        };
        for (result, whole) in results.iter_mut().zip(whole_results) {
            let first = self.own_rows(whole.len() as u64).start as usize;
            result.copy_from_slice(&whole[first..][..result.len()]);
        }
        Ok(())
    }

    fn collect(&self, column: ValueId, own: &[f64], reader: ValueId) -> Result<Arc<Vec<f64>>, Fault> {
        if self.length(column) == 1 {
            return Ok(Arc::new(own.to_vec()));
        }
        let mut invariants = self.invariants.lock().expect("no thread panics");
        if let Some(whole) = invariants.get(&column) {
            return Ok(whole.clone());
        }
        let whole = Arc::new(columns::collect_everywhere(self.ranks, own, self.length(column))?);
        let program = &self.plan.program;
        if program[column].scope.is_none() && program[reader].scope.is_some() {
            invariants.insert(column, whole.clone());
        }
        Ok(whole)
    }

    fn run_array(
        &self,
        kind: ArrayKind,
        shapes: &ArrayShapes,
        operands: &[&[f64]],
        own: &mut [f64],
        resources: Resources,
    ) -> Result<(), Fault> {
        array_tasks::run(self.ranks, kind, shapes, operands, own, resources)
    }

    fn leave_outermost_loop(&self) {
        self.invariants.lock().expect("no thread panics").clear();
    }
}

impl<'a> Rank<'a> {
    pub(super) fn new(ranks: &'a Ranks, plan: &'a Plan) -> Self {
        Self { ranks, plan, invariants: Mutex::default() }
    }

    fn length(&self, value: ValueId) -> u64 {
        self.plan.program.length(value)
    }

    /// Returns one halo for each `shift` of the pass.
    fn exchange_halos(&self, code: &CompiledPass, own_sources: &[&[f64]]) -> Vec<Halo> {
        let mut halos = Vec::new();
        for (source, by) in code.shifts() {
            if code.rows == 1 {
                halos.push(Halo::default());
            } else {
                halos.push(columns::exchange_halo(self.ranks, own_sources[source], code.rows, by));
            }
        }
        halos
    }

    /// Runs a pass of one row. Every rank holds that row, so each computes the results for itself.
    fn run_on_every_rank(&self, run: PassRun, sources: &[View]) -> Result<WholeResults, StepFault> {
        let code = run.code;
        let alone = Share { ranks: self.ranks, split: RowSplit::new(1, 1), holder: 0 };
        let results = self.finish(code, alone.run(run, sources));
        // Only the memory for a long table can fail on some ranks and not on others.
        let has_long_table = code.results.iter().any(|&result| self.length(result) > ALWAYS_AVAILABLE);
        if has_long_table { self.ranks.agree_on_fault(results) } else { results }
    }

    /// Runs a pass whose rows are split among the ranks.
    fn run_split(&self, run: PassRun, sources: &[View]) -> Result<WholeResults, StepFault> {
        let code = run.code;
        let split = self.ranks.split(code.rows);
        let own_totals = Share { ranks: self.ranks, split, holder: self.ranks.rank }.run(run, sources);
        if !code.has_reductions() && code.first_fallible.is_none() {
            return Ok(Vec::new());
        }
        let totals = self.ranks.combine(split.holders, own_totals, |left, mut right, first_right_rank| {
            code.join(left, &mut right, split.rows(first_right_rank).start);
        });
        self.ranks.broadcast(totals.map(|totals| self.finish(code, totals)))
    }

    fn finish(&self, code: &CompiledPass, mut totals: Partials) -> Result<WholeResults, StepFault> {
        if let Some(fault) = totals.fault {
            return Err(fault);
        }
        let mut results = Vec::new();
        for (index, &result) in code.results.iter().enumerate() {
            let mut whole = memory::zeros(self.length(result)).map_err(|refusal| (result, refusal.into()))?;
            code.finish(index, &mut totals, &mut whole)?;
            results.push(whole);
        }
        Ok(results)
    }
}
