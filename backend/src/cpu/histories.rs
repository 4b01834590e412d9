//! Records what each tick of an `accumulate` leaves.

use lanekeeper_plan::program::{LoopId, ValueId};

use super::engine::Engine;
use super::peers::own_rows;
use super::store::{Store, WriteGuard};
use crate::failure::Failure;

/// The history of one carry, which is held for writing for as long as its loop runs.
pub(super) struct OpenHistory<'a> {
    value: ValueId,
    next: ValueId,
    /// The number of elements that each tick adds.
    width: u64,
    /// The index of the first element that this rank holds.
    pub(super) first: u64,
    guard: WriteGuard<'a>,
}

impl<'a> OpenHistory<'a> {
    /// Opens each history of a loop, in the order of the carries.
    pub(super) fn all(engine: &'a Engine, id: LoopId) -> Result<Vec<Self>, Failure> {
        let program = &engine.plan.program;
        let mut histories = Vec::new();
        for carry in engine.plan.carry_values(id) {
            let Some(value) = carry.history else { continue };
            let mut history = Self {
                value,
                next: carry.next,
                width: program.length(carry.next),
                first: own_rows(engine.peers, program.length(value)).start,
                guard: engine.store.write(value)?,
            };
            if program[id].ticks.start > 0 {
                history.record(&engine.store, carry.seed, 0)?;
            }
            histories.push(history);
        }
        Ok(histories)
    }

    pub(super) fn own_elements(&mut self) -> &mut [f64] {
        self.guard.elements()
    }

    /// Records the carry's `next`, after a tick.
    pub(super) fn record_next(&mut self, store: &Store, tick: u32) -> Result<(), Failure> {
        self.record(store, self.next, tick)
    }

    fn record(&mut self, store: &Store, row: ValueId, tick: u32) -> Result<(), Failure> {
        let row = store.read_whole(row, self.value)?;
        let row = row.elements();
        let own = self.guard.elements();
        let start = u64::from(tick) * self.width;
        let from = start.max(self.first);
        let to = (start + self.width).min(self.first + own.len() as u64);
        if from < to {
            let own = &mut own[(from - self.first) as usize..(to - self.first) as usize];
            match *row {
                // A carry may start as a scalar and widen later.
                [scalar] => own.fill(scalar),
                _ => own.copy_from_slice(&row[(from - start) as usize..][..own.len()]),
            }
        }
        Ok(())
    }
}
