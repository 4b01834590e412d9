//! Gives a block's stored columns their slots. A lifetime is an interval of group numbers, overlapping
//! lifetimes conflict, and a colour is a slot.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use lanekeeper_lattice::Poll;
use rustc_hash::FxHashMap;

use super::colouring::{Conflicts, Joint, validate};
use super::{Plan, Slot, SlotId, Storage, Work, block_index};
use crate::program::{Length, LoopId, ValueId};

/// A column, with those that overwrite it in turn.
#[derive(Debug)]
struct Lifetime {
    values: Vec<ValueId>,
    length: Length,
    first: u32,
    last: u32,
}

/// The conflicts, swept in order of first write and never listed: all lifetimes might overlap.
#[derive(Default)]
struct Sweep {
    /// A slot may not lie idle between two columns, so that it never holds more than the groups counted on.
    gapless: bool,
    now: u32,
    lengths: Vec<Length>,
    busy: BinaryHeap<Reverse<(u32, u32)>>,
    free: FxHashMap<Length, BTreeSet<u32>>,
}

impl Joint<&Lifetime> for Sweep {
    fn first_fit(&mut self, lifetime: &&Lifetime, least: u32) -> u32 {
        if self.gapless && self.now != lifetime.first {
            self.free = FxHashMap::default();
        }
        self.now = lifetime.first;
        while let Some(&Reverse((last, slot))) = self.busy.peek().filter(|earliest| earliest.0.0 < self.now) {
            self.busy.pop();
            if !self.gapless || last + 1 == self.now {
                self.free.entry(self.lengths[slot as usize]).or_default().insert(slot);
            }
        }
        let free = self.free.get(&lifetime.length).and_then(|slots| slots.range(least..).next());
        free.copied().unwrap_or(least.max(self.lengths.len() as u32))
    }

    fn join(&mut self, lifetime: &&Lifetime, slot: u32) {
        if !self.free.get_mut(&lifetime.length).is_some_and(|slots| slots.remove(&slot)) {
            self.lengths.push(lifetime.length);
        }
        self.busy.push(Reverse((lifetime.last, slot)));
    }
}

/// In order of first write.
fn lifetimes(plan: &Plan, scope: Option<LoopId>, is_kept: &[bool]) -> Vec<Lifetime> {
    let groups = &plan.block(scope).groups;
    let (mut lifetimes, mut places) = (Vec::<Lifetime>::new(), FxHashMap::<ValueId, usize>::default());
    let carries = scope.into_iter().flat_map(|id| plan.carry_values(id)).filter_map(|carry| carry.current);
    let mut born = |lifetimes: &mut Vec<Lifetime>, value: ValueId, group: u32, over: Option<ValueId>| {
        if matches!(plan.storage(value), Storage::Slot(_)) {
            let place = over.map_or(lifetimes.len(), |old| places[&old]);
            if place == lifetimes.len() {
                lifetimes.push(Lifetime {
                    values: Vec::new(),
                    length: plan.program[value].length,
                    first: group,
                    last: group,
                });
            }
            lifetimes[place].values.push(value);
            lifetimes[place].last = if is_kept[value.index()] { groups.len() as u32 } else { group };
            places.insert(value, place);
        }
    };
    carries.for_each(|carry| born(&mut lifetimes, carry, 0, None));
    for task in groups.iter().flatten().map(|&task| &plan[task]) {
        let olds: FxHashMap<_, _> =
            task.overwrites().iter().map(|overwrite| (overwrite.new, overwrite.old)).collect();
        task.writes
            .iter()
            .for_each(|&value| born(&mut lifetimes, value, task.group, olds.get(&value).copied()));
    }
    for task in groups.iter().flatten().map(|&task| &plan[task]) {
        for &place in task.reads.iter().filter_map(|value| places.get(value)) {
            lifetimes[place].last = lifetimes[place].last.max(task.group);
        }
    }
    lifetimes
}

/// `is_kept` says which values must last to the end of their block.
pub(super) fn assign(plan: &mut Plan, scope: Option<LoopId>, is_kept: &[bool], gapless: bool, poll: Poll) {
    let lifetimes = lifetimes(plan, scope, is_kept);
    let mut conflicts = Conflicts::<&Lifetime, ()>::default();
    lifetimes.iter().for_each(|lifetime| conflicts.add(lifetime, []));
    let colours = conflicts.colour(&mut Sweep { gapless, ..Sweep::default() }, poll);
    let take_turns = |slot: &[&&Lifetime]| {
        slot.windows(2).all(|pair| pair[0].last < pair[1].first && pair[0].length == pair[1].length)
    };
    validate(&conflicts, &colours, take_turns).expect("the columns of one slot never overlap");

    let first_slot = plan.slots.len() as u32;
    for (lifetime, colour) in lifetimes.into_iter().zip(colours) {
        let id = SlotId(first_slot + colour);
        if id.0 as usize == plan.slots.len() {
            plan.slots.push(Slot {
                length: lifetime.length,
                scope,
                groups: lifetime.first..=lifetime.last,
                values: Vec::new(),
            });
            plan.blocks[block_index(scope)].slots.push(id);
        }
        lifetime.values.iter().for_each(|value| plan.storage[value.index()] = Storage::Slot(id));
        let slot = &mut plan.slots[id.0 as usize];
        slot.groups = *slot.groups.start()..=lifetime.last;
        slot.values.extend(lifetime.values);
    }
}

/// The most bytes that a block holds at once, given the same for the blocks inside it.
pub(super) fn footprint(plan: &Plan, scope: Option<LoopId>, footprints: &[u64]) -> u64 {
    let block = plan.block(scope);
    let mut changes = vec![0i128; block.groups.len() + 2];
    for slot in block.slots.iter().map(|&slot| &plan[slot]) {
        let (first, last) = if scope.is_some() {
            (0, block.groups.len())
        } else {
            (*slot.groups.start() as usize, *slot.groups.end() as usize)
        };
        changes[first] += i128::from(plan.bytes(slot.values[0]));
        changes[last + 1] -= i128::from(plan.bytes(slot.values[0]));
    }
    for task in block.groups.iter().flatten().map(|&task| &plan[task]) {
        if let Work::Loop(id) = task.work {
            changes[task.group as usize] += i128::from(footprints[block_index(Some(id))]);
            changes[task.group as usize + 1] -= i128::from(footprints[block_index(Some(id))]);
        }
    }
    let (_, peak) =
        changes.into_iter().fold((0, 0), |(held, peak), change| (held + change, peak.max(held + change)));
    u64::try_from(peak).unwrap_or(u64::MAX)
}
