//! Where the values of a run are: a cell for each scalar, and the plan's slots.
//!
//! The plan promises that no task writes what another of its group touches. The locks here never wait; they
//! turn a broken promise into a panic, where it would have been a race.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use lanekeeper_data::Column;
use lanekeeper_data::memory::Buffer;
use lanekeeper_plan::planner::{Plan, SlotId, Storage};
use lanekeeper_plan::program::{Operation, ValueId};
use rustc_hash::FxHashMap;

use super::peers::{Peers, own_rows};
use crate::failure::{Failure, Fault};
use crate::job::Job;

const KEPT_APART: &str = "the plan keeps a slot's writer apart from all else that touches it";

pub(super) struct Store<'a> {
    job: &'a Job,
    plan: &'a Plan,
    peers: Option<&'a dyn Peers>,
    /// The bits of each scalar, by the index of its value.
    cells: Vec<AtomicU64>,
    /// Each slot is empty until it is first written, and again once it is released.
    slots: Vec<RwLock<Buffer>>,
    /// For each slot, whether an output ends up in it.
    holds_output: Vec<bool>,
}

/// Lends a value's elements for reading.
pub(super) enum ReadGuard<'a> {
    Scalar([f64; 1]),
    Given(&'a [f64]),
    Slot(RwLockReadGuard<'a, Buffer>),
    /// The rows of all the ranks.
    Collected(Arc<Vec<f64>>),
}

impl ReadGuard<'_> {
    #[inline]
    pub(super) fn elements(&self) -> &[f64] {
        match self {
            Self::Scalar(scalar) => scalar,
            Self::Given(elements) => elements,
            Self::Slot(buffer) => buffer,
            Self::Collected(elements) => elements,
        }
    }
}

/// Lends a value's elements for writing.
pub(super) enum WriteGuard<'a> {
    /// The number is stored in the cell when the guard is dropped.
    Scalar([f64; 1], &'a AtomicU64),
    Slot(RwLockWriteGuard<'a, Buffer>),
}

impl WriteGuard<'_> {
    #[inline]
    pub(super) fn elements(&mut self) -> &mut [f64] {
        match self {
            Self::Scalar(scalar, _) => scalar,
            Self::Slot(buffer) => buffer,
        }
    }
}

impl Drop for WriteGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Self::Scalar([scalar], cell) = self {
            cell.store(scalar.to_bits(), Relaxed);
        }
    }
}

impl<'a> Store<'a> {
    pub(super) fn new(job: &'a Job, plan: &'a Plan, peers: Option<&'a dyn Peers>) -> Self {
        let cells = plan.program.values.iter().map(|_| AtomicU64::new(0)).collect();
        let slots = plan.slots.iter().map(|_| RwLock::default()).collect();
        let mut store = Self { job, plan, peers, cells, slots, holds_output: vec![false; plan.slots.len()] };
        for value in plan.program.ids().filter(|&value| plan.storage(value) == Storage::Scalar) {
            let operation = plan.program[value].operation;
            if let Operation::Constant(bits) = operation {
                store.set(value, f64::from_bits(bits));
            } else if operation.is_given() {
                store.set(value, store.given(value)[0]);
            }
        }
        for output in &plan.program.outputs {
            if let Storage::Slot(slot) = plan.storage(output.value) {
                store.holds_output[slot.0 as usize] = true;
            }
        }
        store
    }

    #[inline(always)]
    pub(super) fn get(&self, scalar: ValueId) -> f64 {
        f64::from_bits(self.cells[scalar.0 as usize].load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn set(&self, scalar: ValueId, number: f64) {
        self.cells[scalar.0 as usize].store(number.to_bits(), Relaxed);
    }

    /// Returns this rank's rows of an input or a column literal.
    fn given(&self, value: ValueId) -> &'a [f64] {
        match self.plan.program[value].operation {
            Operation::Input(input) => &self.job.inputs[&input],
            Operation::Column(index) => {
                let rows = own_rows(self.peers, self.plan.program.length(value));
                &self.plan.program.columns[index as usize][rows.start as usize..rows.end as usize]
            }
            Operation::Constant(_)
            | Operation::Size(_)
            | Operation::Generate(_)
            | Operation::Map(_)
            | Operation::Copy
            | Operation::Reduce(_)
            | Operation::Extreme(_)
            | Operation::Gather
            | Operation::Shift(_)
            | Operation::Reindex(_)
            | Operation::Array(..)
            | Operation::History(..)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Loop(_)
            | Operation::Last(..)
            | Operation::Fault(_) => unreachable!("{value:?} is not given"),
        }
    }

    #[inline]
    pub(super) fn read(&self, value: ValueId) -> ReadGuard<'_> {
        match self.plan.storage(value) {
            Storage::Scalar => ReadGuard::Scalar([self.get(value)]),
            Storage::Given => ReadGuard::Given(self.given(value)),
            Storage::Slot(slot) => ReadGuard::Slot(self.slots[slot.0 as usize].try_read().expect(KEPT_APART)),
            Storage::Fused => unreachable!("no task reads a fused value from outside"),
        }
    }

    /// Lends all of a value to `reader`, whichever ranks hold its rows. Every rank must ask.
    #[inline]
    pub(super) fn read_whole(&self, value: ValueId, reader: ValueId) -> Result<ReadGuard<'_>, Failure> {
        let own = self.read(value);
        match self.peers {
            Some(peers) if self.plan.storage(value) != Storage::Scalar => peers
                .collect(value, own.elements(), reader)
                .map(ReadGuard::Collected)
                .map_err(|fault| self.job.failure(self.plan.program[reader].node, fault)),
            Some(_) | None => Ok(own),
        }
    }

    /// A slot keeps what it held, which a step that overwrites a column relies on.
    #[inline]
    pub(super) fn write(&self, value: ValueId) -> Result<WriteGuard<'_>, Failure> {
        let Storage::Slot(slot) = self.plan.storage(value) else {
            return Ok(WriteGuard::Scalar([0.0], &self.cells[value.index()]));
        };
        let mut buffer = self.lock(slot);
        if buffer.is_empty() {
            *buffer = self.allocate(slot, value)?;
        }
        Ok(WriteGuard::Slot(buffer))
    }

    fn allocate(&self, slot: SlotId, value: ValueId) -> Result<Buffer, Failure> {
        // An output leaves as a plain vector, which could not start further in without being moved.
        let allocate = if self.holds_output[slot.0 as usize] { Buffer::unaligned } else { Buffer::aligned };
        let length = self.plan.program.length(value);
        let allocated = match self.peers {
            Some(peers) => peers.allocate(length, allocate),
            None => allocate(length).map_err(Fault::from),
        };
        allocated.map_err(|fault| self.job.failure(self.plan.program[value].node, fault))
    }

    #[inline]
    fn lock(&self, slot: SlotId) -> RwLockWriteGuard<'_, Buffer> {
        self.slots[slot.0 as usize].try_write().expect(KEPT_APART)
    }

    pub(super) fn copy(&self, from: ValueId, to: ValueId) -> Result<(), Failure> {
        let storage = self.plan.storage(from);
        let share_a_slot = storage != Storage::Scalar && storage == self.plan.storage(to);
        if !share_a_slot {
            self.write(to)?.elements().copy_from_slice(self.read(from).elements());
        }
        Ok(())
    }

    pub(super) fn exchange(&self, first: SlotId, second: SlotId) {
        if first != second {
            std::mem::swap(&mut *self.lock(first), &mut *self.lock(second));
        }
    }

    pub(super) fn release(&self, slot: SlotId) {
        *self.lock(slot) = Buffer::default();
    }

    /// Returns one column for each of the program's outputs.
    pub(super) fn take_outputs(&self) -> Vec<Column> {
        // Several outputs may be one value, and its slot can be emptied only once.
        let mut taken: FxHashMap<ValueId, Column> = FxHashMap::default();
        let mut columns = Vec::new();
        for output in &self.plan.program.outputs {
            let column = taken.entry(output.value).or_insert_with(|| self.take(output.value));
            columns.push(column.clone());
        }
        columns
    }

    fn take(&self, value: ValueId) -> Column {
        if let Storage::Slot(slot) = self.plan.storage(value) {
            std::mem::take(&mut *self.lock(slot)).into_vec().into()
        } else if let Operation::Input(input) = self.plan.program[value].operation {
            self.job.inputs[&input].clone()
        } else {
            self.read(value).elements().to_vec().into()
        }
    }
}
