use std::collections::HashMap;

use lanekeeper_plan::planner::{Options, Plan, PlanError, Storage, Work};
use lanekeeper_plan::program::{LoopId, Operation, ValueId};
use lanekeeper_testing::{Style, runnable_program};

use crate::{entry, passes, planned};

const COLUMN: u64 = 800;

#[derive(Debug, PartialEq)]
enum Unsound {
    Missing(ValueId),
    RacingWrite(ValueId),
}

/// Simulates a block: every read must find its own value, and no group may race.
fn play(plan: &Plan, scope: Option<LoopId>) -> Result<(), Unsound> {
    let is_own = |value: &ValueId| plan.program[*value].scope == scope;
    let place = |value: ValueId| plan.slot_of(value).map_or((false, value.0), |slot| (true, slot.0));
    let is_supplied = |value: &ValueId| {
        use Operation::*;
        matches!(
            plan.program[*value].operation,
            Constant(_) | Column(_) | Input(_) | Size(_) | Carry(..) | Tick(_)
        )
    };
    let mut holds: HashMap<_, _> =
        plan.program.ids().filter(is_own).filter(is_supplied).map(|value| (place(value), value)).collect();
    let check = |holds: &HashMap<_, _>, value| {
        if holds.get(&place(value)) == Some(&value) { Ok(()) } else { Err(Unsound::Missing(value)) }
    };
    for group in &plan.block(scope).groups {
        for &id in group {
            let task = &plan[id];
            task.reads.iter().copied().filter(is_own).try_for_each(|value| check(&holds, value))?;
            for &written in &task.writes {
                let own_reads = task.reads.iter().filter(|&&read| {
                    !task.overwrites().iter().any(|pair| (pair.old, pair.new) == (read, written))
                });
                let others = group
                    .iter()
                    .filter(|&&other| other != id)
                    .flat_map(|&other| plan[other].reads.iter().chain(&plan[other].writes));
                if own_reads.chain(others).any(|&touched| place(touched) == place(written)) {
                    return Err(Unsound::RacingWrite(written));
                }
            }
            if let Work::Loop(inner) = task.work {
                play(plan, Some(inner))?;
            }
        }
        holds.extend(group.iter().flat_map(|&id| &plan[id].writes).map(|&value| (place(value), value)));
    }
    let results: Vec<_> = match scope {
        None => plan.program.outputs.iter().map(|output| output.value).collect(),
        Some(id) => {
            plan.carry_values(id).iter().map(|carry| carry.next).chain(plan.program[id].until).collect()
        }
    };
    results.into_iter().filter(is_own).try_for_each(|value| check(&holds, value))
}

#[test]
fn random_plans_are_sound_and_keep_their_budget() {
    let mut in_place = 0;
    let mut reused = 0;
    let mut squeezed = 0;
    for seed in 0..300 {
        let entry = lanekeeper_testing::entry(&runnable_program(seed, Style::default()));
        for rewrite in [true, false] {
            let free = Plan::from_text(&entry, Options { rewrite, memory: None }).unwrap();
            assert_eq!(play(&free, None), Ok(()), "seed {seed}");
            assert!(
                free.tasks
                    .iter()
                    .flat_map(|task| &task.reads)
                    .all(|&read| free.storage(read) != Storage::Fused)
            );
            in_place += passes(&free).iter().map(|pass| pass.overwrites.len()).sum::<usize>();
            reused += free.slots.iter().filter(|slot| slot.values.len() > 1).count();
            let budget = free.peak_bytes * 4 / 5;
            if let Ok(tight) = Plan::from_text(&entry, Options { rewrite, memory: Some(budget) }) {
                assert_eq!(play(&tight, None), Ok(()), "seed {seed}");
                assert!(tight.peak_bytes <= budget, "seed {seed}: {} of {budget}", tight.peak_bytes);
                squeezed += 1;
            }
        }
    }
    assert!(in_place > 100 && reused > 100 && squeezed > 50, "{in_place} {reused} {squeezed}");
}

#[test]
fn a_slot_reused_too_early_would_be_caught() {
    let mut plan = planned("a := scan(x)\nb := scan(a)\nreturn sum(a * b)");
    assert_eq!(play(&plan, None), Ok(()));
    let first = plan.slots[0].values[0];
    let second = plan.slots[1].values[0];
    plan.storage[second.index()] = plan.storage(first);
    assert!(play(&plan, None).is_err());
}

#[test]
fn tasks_that_fit_in_pairs_do_not_all_start_together() {
    let body = "return sum(scan(range(count: 100))) + sum(scan(integers(count: 100))) + sum(scan(indices(count: 100)))";
    let first_group = |memory| {
        let plan = Plan::from_text(&entry("Float", body), Options { rewrite: true, memory })?;
        Ok((plan.block(None).groups[0].len(), plan.peak_bytes))
    };
    assert_eq!(first_group(None), Ok((3, 3 * COLUMN)));
    assert_eq!(first_group(Some(COLUMN * 10 / 4)), Ok((2, 2 * COLUMN)));
    assert_eq!(first_group(Some(COLUMN)), Ok((1, COLUMN)));
    let refusal: Result<_, PlanError> = first_group(Some(COLUMN - 1));
    assert_eq!(refusal.unwrap_err().to_string(), "This needs 800 B, but the memory budget is 799 B.");
}

#[test]
fn an_update_in_place_waits_for_the_other_reader() {
    let result = "Record[updated Column[Float], total Float]";
    let plan = Plan::from_text(
        &entry(result, "a := scan(x)\nreturn {updated: a * 3, total: sum(a, order: oracle)}"),
        Options::default(),
    )
    .unwrap();
    let [updated, total] = [0, 1].map(|index| {
        plan.tasks.iter().find(|task| task.writes.contains(&plan.program.outputs[index].value)).unwrap()
    });
    assert_eq!((updated.overwrites().len(), total.group, updated.group, plan.slots.len()), (1, 1, 2, 1));
}

#[test]
fn a_shift_or_a_gather_never_overwrites_its_column() {
    for update in ["a + shift(a, by: 1, fill: 0)", "a + gather(a, at: x)"] {
        let plan = planned(&format!("a := scan(x)\nreturn {update}"));
        assert!(passes(&plan).iter().all(|pass| pass.overwrites.is_empty()));
        assert_eq!(plan.slots.len(), 2);
    }
}

#[test]
fn a_chain_of_stored_columns_takes_two_slots() {
    assert_eq!(planned("return scan(scan(scan(scan(scan(x)))))").slots.len(), 2);
}
