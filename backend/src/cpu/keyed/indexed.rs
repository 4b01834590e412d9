//! Sums by a key that a loop does not change, as a sparse matrix in compressed rows is multiplied.
//!
//! The first tick sorts the rows by group, along with each other column that the loop does not change. After that, a
//! group's terms are neighbours, and no tick reads the key.

use std::sync::{Arc, Mutex};

use lanekeeper_data::memory;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::{LoopId, ValueId};

use super::sorted_rows::SortedRows;
use super::sums::{GaveUp, Resources, Sums, TermScratch, Totals, cut_tables};
use crate::kernels::{CompiledPass, View};

/// Sorting takes about as long as this many ticks save.
const MIN_TICKS: usize = 8;

pub(super) struct Indexed {
    key: ValueId,
    /// The first of the pass's sums, which names its index.
    owner: ValueId,
    /// The outermost loop that the key stays the same in. The index lasts until that loop ends.
    holder: LoopId,
    /// The sources that are read row by row, and that stay the same in that loop.
    fixed_sources: Vec<usize>,
    /// The other sources that are read row by row.
    changing_sources: Vec<usize>,
}

struct KeyIndex {
    sorted: SortedRows,
    /// These are the fixed sources in the sorted order, if that is another order.
    sorted_sources: Vec<Vec<f64>>,
}

/// The indexes of the loops that are running.
#[derive(Default)]
pub(in crate::cpu) struct KeyIndexes(Mutex<Vec<HeldIndex>>);

struct HeldIndex {
    owner: ValueId,
    holder: LoopId,
    /// A failure is kept too, so that no later tick tries again.
    index: Result<Arc<KeyIndex>, GaveUp>,
}

impl KeyIndexes {
    pub(in crate::cpu) fn release(&self, ended: LoopId) {
        self.0.lock().expect("no thread panics").retain(|held| held.holder != ended);
    }

    fn get_or_build(
        &self,
        indexed: &Indexed,
        build: impl FnOnce() -> Result<KeyIndex, GaveUp>,
    ) -> Result<Arc<KeyIndex>, GaveUp> {
        let Indexed { owner, holder, .. } = *indexed;
        if let Some(held) = self.0.lock().expect("no thread panics").iter().find(|held| held.owner == owner) {
            return held.index.clone();
        }
        let index = build().map(Arc::new);
        self.0.lock().expect("no thread panics").push(HeldIndex { owner, holder, index: index.clone() });
        index
    }
}

#[derive(Default)]
struct Scratch {
    terms: TermScratch,
    /// These hold a span's rows of the changing sources, in the sorted order.
    picked: Vec<Vec<f64>>,
}

impl Indexed {
    /// Returns `None` unless enough ticks share the key, the terms do not depend on where their rows lie, and the
    /// sorted rows fit the memory budget.
    pub(super) fn new(plan: &Plan, terms: &CompiledPass, owner: ValueId, key: ValueId) -> Option<Self> {
        let program = &plan.program;
        let loops_around = program.enclosing(program[owner].scope);
        let loops: Vec<LoopId> = loops_around.take_while(|&id| Some(id) != program[key].scope).collect();
        let holder = *loops.last()?;
        let ticks = loops.iter().fold(1_usize, |ticks, &id| ticks.saturating_mul(program[id].ticks.len()));
        if ticks < MIN_TICKS {
            return None;
        }
        let is_fixed =
            |&source: &usize| program[terms.sources[source]].scope.is_none_or(|id| !loops.contains(&id));
        let by_row = terms.reorderable_sources()?;
        // At worst, the order, each source and the terms of one huge group each take a column.
        let most_bytes =
            (1 + by_row.len() + terms.destinations.len()) as u64 * terms.rows * size_of::<f64>() as u64;
        if plan.budget.is_some_and(|budget| plan.peak_bytes.saturating_add(most_bytes) > budget) {
            return None;
        }
        let (fixed_sources, changing_sources) = by_row.into_iter().partition(is_fixed);
        Some(Self { key, owner, holder, fixed_sources, changing_sources })
    }

    pub(super) fn run(
        &self,
        sums: &Sums,
        resources: &Resources,
        indexes: &KeyIndexes,
        sources: &[View],
        results: &mut [&mut [f64]],
    ) -> Result<(), GaveUp> {
        let index = indexes.get_or_build(self, || self.build_index(sums, resources, sources))?;
        let mut sources = sources.to_vec();
        for (&source, sorted) in self.fixed_sources.iter().zip(&index.sorted_sources) {
            sources[source] = View::whole(sorted);
        }
        let spans = cut_tables(results, index.sorted.span_ends.iter().copied());
        sums.share(resources.pool, spans, |span, scratch| {
            self.add_span(sums, resources, &index.sorted, &sources, span, scratch)
        })
    }

    fn build_index(&self, sums: &Sums, resources: &Resources, sources: &[View]) -> Result<KeyIndex, GaveUp> {
        let sorted = SortedRows::new(sums, resources.lanes, resources.store.read(self.key).elements())?;
        let mut sorted_sources = Vec::new();
        if let Some(order) = &sorted.order {
            sorted_sources.resize_with(self.fixed_sources.len(), Vec::new);
            let columns = self.fixed_sources.iter().zip(&mut sorted_sources);
            sums.share(resources.pool, columns, |(&source, column), (): &mut ()| {
                *column = memory::zeros(order.len() as u64)?;
                pick(sources[source].elements, order, column);
                Ok(())
            })?;
        }
        Ok(KeyIndex { sorted, sorted_sources })
    }

    fn add_span(
        &self,
        sums: &Sums,
        resources: &Resources,
        sorted: &SortedRows,
        sources: &[View],
        mut span: Totals,
        scratch: &mut Scratch,
    ) -> Result<(), GaveUp> {
        for totals in &mut span.of_sums {
            totals.fill(0.0);
        }
        for starts in sorted.starts_by_block(span.groups.clone()) {
            let places = starts[0] as usize..starts[starts.len() - 1] as usize;
            if places.is_empty() {
                continue;
            }
            let mut sources = smallvec::SmallVec::<[View; 8]>::from_slice(sources);
            if let Some(order) = &sorted.order {
                scratch.picked.resize_with(self.changing_sources.len(), Vec::new);
                for (&source, picked) in self.changing_sources.iter().zip(&mut scratch.picked) {
                    memory::grow(picked, places.len())?;
                    pick(sources[source].elements, &order[places.clone()], picked);
                    sources[source] = View { first: places.start as u64, elements: &picked[..places.len()] };
                }
            }
            let terms = sums.compute_terms(places, &sources, resources.control, &mut scratch.terms)?;
            for (totals, terms) in span.of_sums.iter_mut().zip(terms) {
                add_segments(terms, starts, totals);
            }
        }
        Ok(())
    }
}

fn pick(column: &[f64], rows: &[u32], out: &mut [f64]) {
    for (out, &row) in out.iter_mut().zip(rows) {
        *out = column[row as usize];
    }
}

/// Adds each group's terms from left to right, and then adds that sum to the group's total.
fn add_segments(mut terms: &[f64], starts: &[u32], totals: &mut [f64]) {
    for (total, bounds) in totals.iter_mut().zip(starts.windows(2)) {
        let own;
        (own, terms) = terms.split_at((bounds[1] - bounds[0]) as usize);
        *total += own.iter().fold(0.0, |sum, term| sum + term);
    }
}
