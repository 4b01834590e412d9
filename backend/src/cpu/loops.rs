//! Runs a loop: its seeds, its ticks, and the moving of its carries.

use lanekeeper_plan::planner::{CarryValues, Plan, SlotId, Storage};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};

use super::engine::{Engine, Scratch};
use super::flat_loops::{self, FlatLoop};
use super::histories::OpenHistory;
use super::store::Store;
use super::tasks::{MIN_WATCHED_COST, PreparedGroup};
use crate::failure::Failure;

/// An inner loop keeps slots up to this length from run to run, so that a tick of the outer one does not
/// allocate them.
const MAX_KEPT_SLOT_LENGTH: u64 = 512;

pub(super) struct PreparedLoop {
    pub(super) groups: Vec<PreparedGroup>,
    /// If the loop has a flat program, that runs in place of its groups.
    pub(super) flat: Option<FlatLoop>,
    /// The cost of those tasks of one tick that do not report their own progress.
    pub(super) unwatched_cost: u64,
    /// The values that hold the tick's number.
    tick_values: Vec<ValueId>,
    into_next_tick: CarryMoves,
    out_of_loop: CarryMoves,
    /// The slots whose memory is freed when the loop ends.
    released_slots: Vec<SlotId>,
}

/// Each pair is a carry's `next`, and where it goes after a tick.
#[derive(Default)]
struct CarryMoves {
    scalars: Vec<(ValueId, ValueId)>,
    columns: Vec<(SlotId, SlotId)>,
}

impl CarryMoves {
    fn new(plan: &Plan, id: LoopId, destination: impl Fn(&CarryValues) -> Option<ValueId>) -> Self {
        let mut moves = Self::default();
        for carry in plan.carry_values(id) {
            let Some(to) = destination(carry) else { continue };
            match (plan.storage(carry.next), plan.storage(to)) {
                (Storage::Scalar, Storage::Scalar) => moves.scalars.push((carry.next, to)),
                (Storage::Slot(from), Storage::Slot(to)) => moves.columns.push((from, to)),
                // The carry changes its length, so the loop has one tick and this move is never made.
                _ => debug_assert!(
                    plan.program[id].ticks.len() == 1
                        && matches!(plan.program[to].operation, Operation::Carry(..))
                ),
            }
        }
        moves
    }

    #[inline(always)]
    fn make(&self, store: &Store, scratch: &mut Scratch) {
        // One carry's next may be another carry, so all are read before any is written.
        scratch.scalars.clear();
        scratch.scalars.extend(self.scalars.iter().map(|&(from, _)| store.get(from)));
        for (&(_, to), &number) in self.scalars.iter().zip(&scratch.scalars) {
            store.set(to, number);
        }
        for &(from, to) in &self.columns {
            store.exchange(from, to);
        }
    }
}

impl PreparedLoop {
    /// Prepares every loop of the plan, but leaves their groups and costs empty, since those depend on tasks.
    pub(super) fn all(plan: &Plan, workers: u64) -> Vec<Self> {
        let ids = (0..plan.program.loops.len() as u32).map(LoopId);
        let mut loops: Vec<_> = ids.map(|id| Self::new(plan, id, workers)).collect();
        for value in plan.program.ids() {
            if let Operation::Tick(id) = plan.program[value].operation {
                loops[id.index()].tick_values.push(value);
            }
        }
        loops
    }

    fn new(plan: &Plan, id: LoopId, workers: u64) -> Self {
        let is_long =
            |&slot: &SlotId| plan[slot].length.known().is_some_and(|length| length > MAX_KEPT_SLOT_LENGTH);
        Self {
            groups: Vec::new(),
            flat: flat_loops::compile(plan, id, workers),
            unwatched_cost: 0,
            tick_values: Vec::new(),
            into_next_tick: CarryMoves::new(plan, id, |carry| carry.current),
            out_of_loop: CarryMoves::new(plan, id, |carry| carry.last),
            released_slots: plan.block(Some(id)).slots.iter().copied().filter(is_long).collect(),
        }
    }
}

pub(super) fn run_loop(
    engine: &Engine,
    id: LoopId,
    is_watched: bool,
    scratch: &mut Scratch,
) -> Result<(), Failure> {
    let store = &engine.store;
    let planned = &engine.plan.program[id];
    let prepared = &engine.prepared.loops[id.index()];

    let mut histories = OpenHistory::all(engine, id)?;
    if planned.ticks.is_empty() || holds(store, planned.stopped) {
        return copy_seeds(engine, id, |carry| carry.last);
    }
    if let Some(fault) = &planned.fault {
        return Err(fault.cause.clone().into());
    }

    if let Some(flat) = &prepared.flat {
        let tick_cost = is_watched.then_some(prepared.unwatched_cost);
        flat.run(engine, id, &mut histories, tick_cost, scratch.register_file.get_or_insert_default())?;
    } else {
        run_as_tasks(engine, id, &mut histories, is_watched, scratch)?;
    }
    if let Some(peers) = engine.peers
        && engine.plan.program[planned.value].scope.is_none()
    {
        peers.leave_outermost_loop();
    }
    Ok(())
}

fn holds(store: &Store, test: Option<ValueId>) -> bool {
    test.is_some_and(|test| store.get(test) != 0.0)
}

fn copy_seeds(
    engine: &Engine,
    id: LoopId,
    destination: fn(&CarryValues) -> Option<ValueId>,
) -> Result<(), Failure> {
    for carry in engine.plan.carry_values(id) {
        if let Some(destination) = destination(carry) {
            engine.store.copy(carry.seed, destination)?;
        }
    }
    Ok(())
}

fn run_as_tasks(
    engine: &Engine,
    id: LoopId,
    histories: &mut [OpenHistory],
    is_watched: bool,
    scratch: &mut Scratch,
) -> Result<(), Failure> {
    let store = &engine.store;
    let planned = &engine.plan.program[id];
    let prepared = &engine.prepared.loops[id.index()];
    copy_seeds(engine, id, |carry| carry.current)?;

    let mut unreported_cost = 0;
    for tick in planned.ticks.clone() {
        for &value in &prepared.tick_values {
            store.set(value, tick.into());
        }
        for group in &prepared.groups {
            engine.run_group(group, scratch)?;
        }
        for history in &mut *histories {
            history.record_next(store, tick)?;
        }
        unreported_cost += prepared.unwatched_cost;
        if is_watched && unreported_cost >= MIN_WATCHED_COST {
            engine.control.advance(unreported_cost)?;
            unreported_cost = 0;
        }
        if tick + 1 == planned.ticks.end || holds(store, planned.until) {
            break;
        }
        prepared.into_next_tick.make(store, scratch);
    }

    prepared.out_of_loop.make(store, scratch);
    for &slot in &prepared.released_slots {
        store.release(slot);
    }
    engine.key_indexes.release(id);
    Ok(())
}
