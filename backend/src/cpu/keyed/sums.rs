//! What all the ways of summing by groups work with.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use lanekeeper_base::control::Control;
use lanekeeper_data::memory::{self, OutOfMemory};
use smallvec::SmallVec;

use crate::cpu::store::Store;
use crate::kernels::{CompiledPass, Lanes, Partials, Registers, View, as_indices};
use crate::threads::Threads;

/// Terms are computed this many at a time, so that they are still in cache when they are used.
const TERM_ROWS: usize = 1 << 11;

/// Some sums by one key.
pub(super) struct Sums {
    /// This writes the terms of each sum.
    pub(super) terms: CompiledPass,
    pub(super) sum_count: usize,
    pub(super) rows: usize,
    pub(super) groups: usize,
    /// Each group's rows within a block are added first, and then its blocks.
    pub(super) block: usize,
    pub(super) threads: usize,
}

/// What a run borrows from the engine.
pub(in crate::cpu) struct Resources<'a> {
    pub(in crate::cpu) store: &'a Store<'a>,
    pub(in crate::cpu) pool: &'a Threads,
    pub(in crate::cpu) lanes: Lanes,
    pub(in crate::cpu) control: &'a Control,
}

/// The method does not suit the keys, the data has a fault, memory is short, or the run is stopped.
#[derive(Clone, Copy)]
pub(super) struct GaveUp;

impl From<OutOfMemory> for GaveUp {
    fn from(_: OutOfMemory) -> Self {
        Self
    }
}

/// One thread's room for computing terms.
#[derive(Default)]
pub(super) struct TermScratch {
    registers: Registers,
    partials: Partials,
    columns: Vec<Vec<f64>>,
}

impl Sums {
    /// Returns these rows of each destination of the pass of terms.
    pub(super) fn compute_terms<'a>(
        &self,
        rows: Range<usize>,
        sources: &[View],
        control: &Control,
        scratch: &'a mut TermScratch,
    ) -> Result<SmallVec<[&'a mut [f64]; 4]>, GaveUp> {
        scratch.columns.resize_with(self.terms.destinations.len(), Vec::new);
        let mut columns = SmallVec::<[&mut [f64]; 4]>::new();
        for column in &mut scratch.columns {
            memory::grow(column, rows.len())?;
            columns.push(&mut column[..rows.len()]);
        }
        let range = rows.start as u64..rows.end as u64;
        self.terms.run(range, sources, &mut columns, &mut scratch.registers, &mut scratch.partials);
        let is_stopped = control.advance(rows.len() as u64 * self.terms.row_cost).is_err();
        if is_stopped || scratch.partials.fault.is_some() { Err(GaveUp) } else { Ok(columns) }
    }

    /// Calls `take` with the index of each sum, some keys as indices, and their terms, until all the rows are taken.
    /// The pass of terms must write the keys.
    pub(super) fn each_batch(
        &self,
        rows: Range<usize>,
        sources: &[View],
        resources: &Resources,
        scratch: &mut TermScratch,
        mut take: impl FnMut(usize, &[u64], &[f64]) -> Result<(), GaveUp>,
    ) -> Result<(), GaveUp> {
        let mut groups = [0; TERM_ROWS];
        for start in rows.clone().step_by(TERM_ROWS) {
            let columns = self.compute_terms(
                start..rows.end.min(start + TERM_ROWS),
                sources,
                resources.control,
                scratch,
            )?;
            let (keys, terms) = columns.split_last().expect("the keys follow the terms");
            as_indices(resources.lanes, keys, &mut groups);
            for (sum, elements) in terms.iter().enumerate() {
                take(sum, &groups[..keys.len()], elements)?;
            }
        }
        Ok(())
    }

    /// Has `add_block` fill the tables of each block's rows, and adds those up in order.
    pub(super) fn block_by_block(
        &self,
        results: &mut [&mut [f64]],
        mut add_block: impl FnMut(Range<usize>, &mut [&mut [f64]]) -> Result<(), GaveUp>,
    ) -> Result<(), GaveUp> {
        // The first block's table would only be added to zeros, so it is the result itself.
        add_block(0..self.block, results)?;
        let mut tables = Vec::new();
        for start in (self.block..self.rows).step_by(self.block) {
            while tables.len() < self.sum_count {
                tables.push(memory::zeros(self.groups as u64)?);
            }
            let mut of_block: Vec<&mut [f64]> = tables.iter_mut().map(Vec::as_mut_slice).collect();
            add_block(start..self.rows.min(start + self.block), &mut of_block)?;
            for (totals, table) in results.iter_mut().zip(&tables) {
                for (total, sum) in totals.iter_mut().zip(table) {
                    *total += sum;
                }
            }
        }
        Ok(())
    }

    /// Has the threads take the items in turn. Each thread brings a `Scratch` of its own.
    pub(super) fn share<Item, Scratch: Default>(
        &self,
        pool: &Threads,
        items: impl Iterator<Item = Item> + Send,
        work: impl Fn(Item, &mut Scratch) -> Result<(), GaveUp> + Sync,
    ) -> Result<(), GaveUp> {
        let items = Mutex::new(items);
        let gave_up = AtomicBool::new(false);
        pool.together(self.threads, &|| {
            let mut scratch = Scratch::default();
            while !gave_up.load(Relaxed) {
                let Some(item) = items.lock().expect("no thread panics").next() else { return };
                if work(item, &mut scratch).is_err() {
                    gave_up.store(true, Relaxed);
                }
            }
        });
        if gave_up.into_inner() { Err(GaveUp) } else { Ok(()) }
    }
}

/// Some consecutive groups of each sum.
pub(super) struct Totals<'a> {
    pub(super) groups: Range<usize>,
    pub(super) of_sums: SmallVec<[&'a mut [f64]; 4]>,
}

/// Cuts the tables of all the sums alike, so that each part ends at the next of `ends`.
pub(super) fn cut_tables<'a>(
    tables: &'a mut [&mut [f64]],
    ends: impl Iterator<Item = usize> + Send,
) -> impl Iterator<Item = Totals<'a>> + Send {
    let mut rest: Vec<&mut [f64]> = tables.iter_mut().map(|table| &mut **table).collect();
    let mut start = 0;
    ends.map(move |end| {
        let groups = start..end;
        start = end;
        let cut =
            |table: &mut &'a mut [f64]| table.split_off_mut(..groups.len()).expect("a table has every group");
        Totals { of_sums: rest.iter_mut().map(cut).collect(), groups }
    })
}
