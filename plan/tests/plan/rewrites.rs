use lanekeeper_lattice::{Kernel, Poll};
use lanekeeper_plan::planner::rewrites::{Change, Draft, Outcome, Premise, Proposal, Rule, Tape, ValueEdit};
use lanekeeper_plan::planner::weakened_output;
use lanekeeper_plan::program::{Operation, Program, ValueId};

use crate::{entry, operations, passes, planned};

fn remaining(body: &str) -> Vec<&'static str> {
    let plan = planned(body);
    operations(&plan, plan.program.ids())
}

#[test]
fn only_identities_that_hold_for_every_number_are_applied() {
    assert_eq!(remaining("return (1 * (x * 1) - 0) / 1"), [""; 0]);
    assert_eq!(remaining("return x + 0"), ["+"]);
    assert_eq!(remaining("return x * 0"), ["*"]);
    assert_eq!(remaining("return x - x"), ["-"]);
    assert_eq!(remaining("return x - -0"), ["-"]);
    assert_eq!(remaining("return 0 - x + 1 / x"), ["-", "/", "+"]);
}

#[test]
fn constants_fold_but_no_loop_or_generator_runs() {
    assert_eq!(remaining("return x * (sqrt(4) - 1)"), [""; 0]);
    assert_eq!(
        remaining("return range(count: 1) + iterate(times: 2, from: 1, with: (c, t) => c * 2)"),
        ["range", "*", "+"]
    );
}

#[test]
fn a_chain_of_common_subexpressions_collapses_in_one_round() {
    let links: String =
        (0..500).map(|k| format!("a{0} := a{k} * 0.5 + {k}\nb{0} := b{k} * 0.5 + {k}\n", k + 1)).collect();
    let plan = planned(&format!("a0 := x\nb0 := x * 1\n{links}return a500 / b500"));
    assert_eq!(operations(&plan, plan.program.ids()).len(), 2 * 500 + 1);
    let merges = plan.tape.records.iter().filter(|record| {
        record.proposal.edits.iter().any(|edit| edit.rule == Rule::MergeCommonSubexpressions)
    });
    assert_eq!(merges.map(|record| record.round).collect::<Vec<_>>(), [0]);
}

#[test]
fn a_free_and_a_pinned_sum_share_a_pass_and_never_a_result() {
    let plan = planned("loose := sum(x * y)\nreplay pinned := sum(x * y)\nreturn loose - pinned");
    let [pass] = passes(&plan)[..] else { panic!("{:?}", plan.tasks) };
    assert_eq!(operations(&plan, pass.steps.clone()), ["*", "fold_free", "fold_replay"]);
    assert_eq!(plan.slots.len(), 0);
}

#[test]
fn a_strict_sum_has_a_pass_to_itself() {
    let plan = planned("return sum(x) + sum(x, order: oracle) + sum(x, order: tree)");
    let kinds: Vec<_> =
        passes(&plan).iter().map(|pass| (pass.is_serial, operations(&plan, pass.steps.clone()))).collect();
    assert_eq!(kinds, [(false, vec!["fold_free", "fold_tree"]), (true, vec!["fold_strict"])]);
}

#[test]
fn a_cheap_column_is_computed_again_and_a_dear_one_is_stored() {
    let variance = |column| planned(&format!("z := {column}\ngap := z - mean(z)\nreturn dot(gap, gap)"));
    assert_eq!(
        [variance("x * y + 2"), variance("exp(x)")].map(|plan| (passes(&plan).len(), plan.slots.len())),
        [(2, 0), (2, 1)]
    );
}

#[test]
fn what_does_not_depend_on_a_loop_leaves_it() {
    let plan = planned(
        "return iterate(times: 3, from: 0, with: (c, t) => iterate(times: 3, from: c, with: (d, u) => d + sum(x) * t))",
    );
    let in_depth = |depth| {
        let depth_of = |value: ValueId| {
            std::iter::successors(plan.program[value].scope, |&id| plan.program.outer(id)).count()
        };
        operations(&plan, plan.program.ids().filter(|&value| depth_of(value) == depth))
    };
    assert_eq!([0, 1, 2].map(in_depth), [["fold_free"], ["*"], ["+"]]);
}

#[test]
fn what_can_fail_stays_in_a_loop_that_may_run_no_tick() {
    let outside_loops = |until: &str| {
        let plan = planned(&format!(
            "return iterate(times: 3, from: 0, with: (c, t) => c + x + isum(len(c)) + fsum(len(c)){until})"
        ));
        operations(&plan, plan.program.ids().filter(|&value| plan.program[value].scope.is_none()))
    };
    // Each sum is there twice: for tick 0, and for the later ticks.
    assert_eq!(outside_loops(""), ["fold_integer", "fold_rounded", "fold_integer", "fold_rounded"]);
    assert_eq!(outside_loops(", until: (c, t) => max(c)"), ["fold_integer", "fold_rounded", "fold_rounded"]);
}

#[test]
fn an_invariant_loop_in_a_split_loop_runs_once() {
    let inner = "iterate(times: 3, from: 0, with: (d, u) => isum(d + u))";
    let plan = planned(&format!(
        "return iterate(times: 3, from: 0, with: (c, t) => c + x + {inner}, until: (c, t) => t)"
    ));
    let scopes: Vec<_> = plan.program.loops.iter().map(|of_loop| plan.program[of_loop.value].scope).collect();
    assert_eq!(scopes, [None; 3]);
}

#[test]
fn the_pruned_tape_keeps_what_made_the_plan_and_drops_the_rest() {
    // Folding `2 * 3` and moving it out of the loop are proposed against one snapshot, and conflict.
    let plan = planned("return iterate(times: 3, from: x, with: (c, t) => c * (2 * 3) + t)");
    let records = plan.tape.records.iter().zip(plan.tape.needed(&plan.program));
    let summary: Vec<_> = records
        .map(|(record, needed)| {
            (record.proposal.edits[0].rule, record.colour, record.outcome == Outcome::Applied, needed)
        })
        .collect();
    assert_eq!(
        summary,
        [
            (Rule::Hoist, 0, true, true),
            (Rule::FoldConstants, 1, false, false),
            (Rule::FoldConstants, 0, true, true),
            (Rule::DropDead, 0, true, false),
            (Rule::Fuse, 0, true, true)
        ]
    );
}

/// A draft of `x * 2 + y * 2`, with its two products.
fn products() -> (Draft, [ValueId; 2]) {
    let entry = entry("Column[Float]", "return x * 2 + y * 2");
    let program = Program::new(&entry.checked, &entry.outputs(), None, Poll::NEVER).unwrap();
    let sum = program[program.outputs[0].value].operands;
    (Draft::new(program), [sum[0], sum[1]])
}

fn proposal(value: ValueId, change: Change, premises: &[Premise]) -> Proposal {
    Proposal { edits: vec![ValueEdit { rule: Rule::Identity, value, change }], premises: premises.to_vec() }
}

/// Each proposal's colour and whether it was applied, in the order of folding in.
fn round(draft: &mut Draft, proposals: Vec<Proposal>) -> Vec<(u32, bool)> {
    let mut tape = Tape::default();
    draft.round(proposals, &mut tape, Poll::NEVER);
    tape.records.iter().map(|record| (record.colour, record.outcome == Outcome::Applied)).collect()
}

#[test]
fn independent_proposals_have_one_colour_even_if_they_read_one_value() {
    let (mut draft, [a, b]) = products();
    let two = Premise::Unchanged(draft.program[a].operands[1]);
    let fold = |value| proposal(value, Change::Constant(0), &[Premise::Unchanged(value), two]);
    assert_eq!(round(&mut draft, vec![fold(a), fold(b)]), [(0, true), (0, true)]);
}

#[test]
fn a_stale_proposal_is_dropped_though_its_value_is_still_there() {
    let (mut draft, [a, _]) = products();
    let fold = |bits| proposal(a, Change::Constant(bits), &[Premise::Unchanged(a)]);
    assert_eq!(round(&mut draft, vec![fold(1), fold(2)]), [(0, true), (1, false)]);
    assert_eq!(draft.program[a].operation, Operation::Constant(1));
}

#[test]
fn of_two_proposals_that_rest_on_one_absence_only_the_first_holds() {
    let (mut draft, [a, b]) = products();
    let x = draft.program[a].operands[0];
    let take_over = |value| proposal(value, Change::Replace(x), &[Premise::NoOtherReader(x)]);
    assert_eq!(round(&mut draft, vec![take_over(a), take_over(b)]), [(0, true), (1, false)]);
    assert_eq!(*draft.program[draft.program.outputs[0].value].operands, [x, b]);
}

#[test]
fn a_rewrite_that_weakened_a_class_would_be_caught() {
    let mut program =
        planned("replay r := iterate(times: 2, from: 0, with: (c, t) => c + sum(x))\nreturn r").program;
    assert_eq!(weakened_output(&program), None);
    let sum = program
        .values
        .iter_mut()
        .find(|value| value.operation == Operation::Reduce(Kernel::FoldReplay))
        .unwrap();
    sum.operation = Operation::Reduce(Kernel::FoldFree);
    assert_eq!(weakened_output(&program), Some("result"));
}
