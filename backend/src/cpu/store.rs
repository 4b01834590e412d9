//! Where the values of a run are: a cell for each scalar, and the plan's slots.
//!
//! The plan promises that no task writes what another of its group touches. The locks here never wait; they
//! turn a broken promise into a panic, where it would have been a race.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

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
    cells: Vec<AtomicU64>,
    /// Each is empty until it is first written, and again once it is released.
    slots: Vec<RwLock<Buffer>>,
    holds_output: Vec<bool>,
}

pub(super) enum Reading<'a> {
    Scalar([f64; 1]),
    Given(&'a [f64]),
    Slot(RwLockReadGuard<'a, Buffer>),
}

impl Reading<'_> {
    #[inline]
    pub(super) fn elements(&self) -> &[f64] {
        match self {
            Self::Scalar(scalar) => scalar,
            Self::Given(elements) => elements,
            Self::Slot(buffer) => buffer,
        }
    }
}

pub(super) enum Writing<'a> {
    /// The cell gets it when this is dropped.
    Scalar([f64; 1], &'a AtomicU64),
    Slot(RwLockWriteGuard<'a, Buffer>),
}

impl Writing<'_> {
    #[inline]
    pub(super) fn elements(&mut self) -> &mut [f64] {
        match self {
            Self::Scalar(scalar, _) => scalar,
            Self::Slot(buffer) => buffer,
        }
    }
}

impl Drop for Writing<'_> {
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
            match plan.program[value].operation {
                Operation::Constant(bits) => store.set(value, f64::from_bits(bits)),
                Operation::Input(_) | Operation::Column(_) => store.set(value, store.given(value)[0]),
                _ => {}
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

    fn given(&self, value: ValueId) -> &'a [f64] {
        match self.plan.program[value].operation {
            Operation::Input(input) => &self.job.inputs[&input],
            Operation::Column(index) => {
                let rows = own_rows(self.peers, self.plan.program.length(value));
                &self.plan.program.columns[index as usize][rows.start as usize..rows.end as usize]
            }
            other => unreachable!("{other:?} is not given"),
        }
    }

    #[inline]
    pub(super) fn read(&self, value: ValueId) -> Reading<'_> {
        match self.plan.storage(value) {
            Storage::Scalar => Reading::Scalar([self.get(value)]),
            Storage::Given => Reading::Given(self.given(value)),
            Storage::Slot(slot) => Reading::Slot(self.slots[slot.0 as usize].try_read().expect(KEPT_APART)),
            Storage::Fused => unreachable!("no task reads a fused value from outside"),
        }
    }

    /// A slot keeps what it held.
    #[inline]
    pub(super) fn write(&self, value: ValueId) -> Result<Writing<'_>, Failure> {
        let Storage::Slot(slot) = self.plan.storage(value) else {
            return Ok(Writing::Scalar([0.0], &self.cells[value.index()]));
        };
        let mut buffer = self.lock(slot);
        if buffer.is_empty() {
            // An output leaves as a plain vector, which could not start further in without being moved.
            let allocate =
                if self.holds_output[slot.0 as usize] { Buffer::unaligned } else { Buffer::aligned };
            let length = self.plan.program.length(value);
            *buffer = self
                .peers
                .map_or_else(
                    || allocate(length).map_err(Fault::from),
                    |peers| peers.allocate(length, allocate),
                )
                .map_err(|fault| self.job.failure(self.plan.program[value].node, fault))?;
        }
        Ok(Writing::Slot(buffer))
    }

    #[inline]
    fn lock(&self, slot: SlotId) -> RwLockWriteGuard<'_, Buffer> {
        self.slots[slot.0 as usize].try_write().expect(KEPT_APART)
    }

    pub(super) fn copy(&self, from: ValueId, to: ValueId) -> Result<(), Failure> {
        let storage = self.plan.storage(from);
        if storage == Storage::Scalar || storage != self.plan.storage(to) {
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

    /// One for each of the program's outputs.
    pub(super) fn take_outputs(&self) -> Vec<Column> {
        let take = |value: ValueId| match (self.plan.storage(value), self.plan.program[value].operation) {
            (Storage::Slot(slot), _) => std::mem::take(&mut *self.lock(slot)).into_vec().into(),
            (_, Operation::Input(input)) => self.job.inputs[&input].clone(),
            _ => self.read(value).elements().to_vec().into(),
        };
        let mut taken: FxHashMap<ValueId, Column> = FxHashMap::default();
        self.plan
            .program
            .outputs
            .iter()
            .map(|output| taken.entry(output.value).or_insert_with(|| take(output.value)).clone())
            .collect()
    }
}
