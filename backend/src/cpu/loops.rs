//! Runs a loop: its seeds, its ticks, and the moving of its carries.

use lanekeeper_plan::planner::{CarryValues, Plan, SlotId, Storage};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};

use super::engine::{Engine, Group, Scratch, WORTH_WATCHING};
use crate::failure::Failure;

/// An inner loop keeps shorter slots from run to run, so that a tick of the outer one does not allocate them.
const LONGEST_KEPT_SLOT: u64 = 512;

#[derive(Default)]
pub(super) struct Loop {
    pub(super) groups: Vec<Group>,
    /// That of the tasks of one tick which do not report their own progress.
    pub(super) unwatched_cost: u64,
    /// The values that hold the tick's number.
    ticks: Vec<ValueId>,
    into_next_tick: Moves,
    out_of_loop: Moves,
    released: Vec<SlotId>,
}

/// From each `next` to where it goes.
#[derive(Default)]
struct Moves {
    scalars: Vec<(ValueId, ValueId)>,
    columns: Vec<(SlotId, SlotId)>,
}

impl Moves {
    fn new(plan: &Plan, id: LoopId, destination: impl Fn(&CarryValues) -> Option<ValueId>) -> Self {
        let mut moves = Self::default();
        for (from, to) in
            plan.carry_values(id).iter().filter_map(|carry| Some((carry.next, destination(carry)?)))
        {
            match (plan.storage(from), plan.storage(to)) {
                (Storage::Scalar, Storage::Scalar) => moves.scalars.push((from, to)),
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
}

impl Loop {
    /// Without their groups and costs.
    pub(super) fn all(plan: &Plan) -> Vec<Self> {
        let is_long =
            |&slot: &SlotId| plan[slot].length.known().is_some_and(|length| length > LONGEST_KEPT_SLOT);
        let new = |id: LoopId| Self {
            into_next_tick: Moves::new(plan, id, |carry| carry.current),
            out_of_loop: Moves::new(plan, id, |carry| carry.last),
            released: plan.block(Some(id)).slots.iter().copied().filter(is_long).collect(),
            ..Self::default()
        };
        let mut loops: Vec<_> = (0..plan.program.loops.len() as u32).map(LoopId).map(new).collect();
        for value in plan.program.ids() {
            if let Operation::Tick(id) = plan.program[value].operation {
                loops[id.index()].ticks.push(value);
            }
        }
        loops
    }
}

impl Engine<'_> {
    pub(super) fn run_loop(
        &self,
        id: LoopId,
        is_watched: bool,
        scratch: &mut Scratch,
    ) -> Result<(), Failure> {
        let (written, prepared) = (&self.plan.program[id], &self.loops[id.index()]);
        let holds = |test: Option<ValueId>| test.is_some_and(|test| self.store.get(test) != 0.0);
        let is_stopped = written.ticks.is_empty() || holds(written.stopped);
        for carry in self.plan.carry_values(id) {
            if let Some(to) = if is_stopped { carry.last } else { carry.current } {
                self.store.copy(carry.seed, to)?;
            }
        }
        if is_stopped {
            return Ok(());
        }
        if let Some(fault) = &written.fault {
            return Err(Failure::at(fault.cause.site, fault.cause.to_string()));
        }
        let mut unreported = 0;
        for tick in written.ticks.clone() {
            prepared.ticks.iter().for_each(|&value| self.store.set(value, tick.into()));
            for group in &prepared.groups {
                self.run_group(group, scratch)?;
            }
            unreported += prepared.unwatched_cost;
            if is_watched && unreported >= WORTH_WATCHING {
                self.control.advance(std::mem::take(&mut unreported))?;
            }
            if tick + 1 == written.ticks.end || holds(written.until) {
                break;
            }
            self.make_moves(&prepared.into_next_tick, scratch);
        }
        self.make_moves(&prepared.out_of_loop, scratch);
        prepared.released.iter().for_each(|&slot| self.store.release(slot));
        if let Some(peers) = self.peers
            && self.plan.program[written.value].scope.is_none()
        {
            peers.leave_outermost_loop();
        }
        Ok(())
    }

    #[inline(always)]
    fn make_moves(&self, moves: &Moves, scratch: &mut Scratch) {
        // One carry's next may be another carry, so all are read before any is written.
        scratch.scalars.clear();
        scratch.scalars.extend(moves.scalars.iter().map(|&(from, _)| self.store.get(from)));
        moves.scalars.iter().zip(&scratch.scalars).for_each(|(&(_, to), &number)| self.store.set(to, number));
        moves.columns.iter().for_each(|&(from, to)| self.store.exchange(from, to));
    }
}
