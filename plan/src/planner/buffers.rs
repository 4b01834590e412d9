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
    first_group: u32,
    last_group: u32,
}

/// `is_kept` says which values must last to the end of their block. With `is_gapless`, a slot may not lie idle
/// between two columns, so that the block never holds more than its groups counted on.
pub(super) fn assign(plan: &mut Plan, scope: Option<LoopId>, is_kept: &[bool], is_gapless: bool, poll: Poll) {
    let lifetimes = lifetimes(plan, scope, is_kept);
    let mut conflicts = Conflicts::<&Lifetime, ()>::default();
    for lifetime in &lifetimes {
        conflicts.add(lifetime, []);
    }
    let colours = conflicts.colour(&mut Sweep { is_gapless, ..Sweep::default() }, poll);
    validate(&conflicts, &colours, take_turns).expect("the columns of one slot never overlap");

    let first_slot = plan.slots.len() as u32;
    for (lifetime, colour) in lifetimes.into_iter().zip(colours) {
        let id = SlotId(first_slot + colour);
        for value in &lifetime.values {
            plan.storage[value.index()] = Storage::Slot(id);
        }
        if let Some(slot) = plan.slots.get_mut(id.0 as usize) {
            slot.groups = *slot.groups.start()..=lifetime.last_group;
            slot.values.extend(lifetime.values);
        } else {
            let groups = lifetime.first_group..=lifetime.last_group;
            plan.slots.push(Slot { length: lifetime.length, scope, groups, values: lifetime.values });
            plan.blocks[block_index(scope)].slots.push(id);
        }
    }
}

/// Whether these lifetimes, in this order, can have one slot.
fn take_turns(lifetimes: &[&&Lifetime]) -> bool {
    lifetimes
        .windows(2)
        .all(|pair| pair[0].last_group < pair[1].first_group && pair[0].length == pair[1].length)
}

/// The lifetimes of a block's columns, in the order of their first writes.
fn lifetimes(plan: &Plan, scope: Option<LoopId>, is_kept: &[bool]) -> Vec<Lifetime> {
    let mut lifetimes = Lifetimes {
        plan,
        is_kept,
        end_of_block: plan.block(scope).groups.len() as u32,
        list: Vec::new(),
        index_of: FxHashMap::default(),
    };
    if let Some(id) = scope {
        for current in plan.carry_values(id).iter().filter_map(|carry| carry.current) {
            lifetimes.note_write(current, 0, None);
        }
    }
    for task in plan.tasks_in(scope) {
        let overwritten: FxHashMap<_, _> =
            task.overwrites().iter().map(|overwrite| (overwrite.new, overwrite.old)).collect();
        for &value in &task.writes {
            lifetimes.note_write(value, task.group, overwritten.get(&value).copied());
        }
    }
    for task in plan.tasks_in(scope) {
        for &value in &task.reads {
            lifetimes.note_read(value, task.group);
        }
    }
    lifetimes.list
}

/// The lifetimes of one block, while they are being gathered.
struct Lifetimes<'a> {
    plan: &'a Plan,
    is_kept: &'a [bool],
    /// The number one past the block's last group.
    end_of_block: u32,
    list: Vec<Lifetime>,
    index_of: FxHashMap<ValueId, usize>,
}

impl Lifetimes<'_> {
    /// Starts a lifetime, or goes on with that of the column which the value overwrites.
    fn note_write(&mut self, value: ValueId, group: u32, overwritten: Option<ValueId>) {
        if !self.plan.is_in_slot(value) {
            return;
        }
        let index = match overwritten {
            Some(old) => self.index_of[&old],
            None => {
                let length = self.plan.program[value].length;
                self.list.push(Lifetime {
                    values: Vec::new(),
                    length,
                    first_group: group,
                    last_group: group,
                });
                self.list.len() - 1
            }
        };
        let lifetime = &mut self.list[index];
        lifetime.values.push(value);
        lifetime.last_group = if self.is_kept[value.index()] { self.end_of_block } else { group };
        self.index_of.insert(value, index);
    }

    fn note_read(&mut self, value: ValueId, group: u32) {
        if let Some(&index) = self.index_of.get(&value) {
            let lifetime = &mut self.list[index];
            lifetime.last_group = lifetime.last_group.max(group);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BusySlot {
    last_group: u32,
    slot: u32,
}

/// The conflicts, swept in order of first write and never listed: all lifetimes might overlap.
#[derive(Default)]
struct Sweep {
    is_gapless: bool,
    /// The group that the sweep has come to.
    now: u32,
    /// The length of each slot.
    lengths: Vec<Length>,
    /// The slots in use, with the first to become free on top.
    busy: BinaryHeap<Reverse<BusySlot>>,
    free: FxHashMap<Length, BTreeSet<u32>>,
}

impl Sweep {
    /// Frees the slots whose columns end before `group`.
    fn advance_to(&mut self, group: u32) {
        if self.is_gapless && self.now != group {
            self.free = FxHashMap::default();
        }
        self.now = group;
        while let Some(&Reverse(BusySlot { last_group, slot })) = self.busy.peek()
            && last_group < group
        {
            self.busy.pop();
            if !self.is_gapless || last_group + 1 == group {
                self.free.entry(self.lengths[slot as usize]).or_default().insert(slot);
            }
        }
    }
}

impl Joint<&Lifetime> for Sweep {
    fn first_fit(&mut self, lifetime: &&Lifetime, least: u32) -> u32 {
        self.advance_to(lifetime.first_group);
        let free_slot = self.free.get(&lifetime.length).and_then(|slots| slots.range(least..).next());
        let new_slot = least.max(self.lengths.len() as u32);
        free_slot.copied().unwrap_or(new_slot)
    }

    fn join(&mut self, lifetime: &&Lifetime, slot: u32) {
        if slot as usize >= self.lengths.len() {
            self.lengths.push(lifetime.length);
        } else if let Some(free_slots) = self.free.get_mut(&lifetime.length) {
            free_slots.remove(&slot);
        }
        self.busy.push(Reverse(BusySlot { last_group: lifetime.last_group, slot }));
    }
}

/// The most bytes that a block holds at once, given the same for the blocks inside it.
pub(super) fn footprint(plan: &Plan, scope: Option<LoopId>, footprints: &[u64]) -> u64 {
    let block = plan.block(scope);
    let end_of_block = block.groups.len() as u32;
    // For each group, how many more bytes are held than in the group before it.
    let mut changes = vec![0i128; block.groups.len() + 2];
    let mut hold = |bytes: u64, first_group: u32, last_group: u32| {
        changes[first_group as usize] += i128::from(bytes);
        changes[last_group as usize + 1] -= i128::from(bytes);
    };
    for &id in &block.slots {
        let slot = &plan[id];
        if scope.is_some() {
            hold(slot.length.bytes(), 0, end_of_block);
        } else {
            hold(slot.length.bytes(), *slot.groups.start(), *slot.groups.end());
        }
    }
    for task in plan.tasks_in(scope) {
        if let Work::Loop(id) = task.work {
            hold(footprints[block_index(Some(id))], task.group, task.group);
        }
    }

    let mut held = 0;
    let mut peak = 0;
    for change in changes {
        held += change;
        peak = held.max(peak);
    }
    u64::try_from(peak).unwrap_or(u64::MAX)
}
