//! `lane lower`: the plan and the tape.

use crate::harness::{Project, program};

const TWO_PASSES: &str = "x := exp(indices(count: 1000) / 1e7)\ngap := x * 1 - mean(x)\nreplay spread := dot(gap, gap)\nreturn spread";

#[test]
fn the_plan_as_json_ties_tasks_slots_and_values_together() {
    let plan = Project::new()
        .with("a.lane", program(TWO_PASSES))
        .lane("lower a.lane --target cpu --emit json")
        .exits(0)
        .json();
    let value = |id: &serde_json::Value| &plan["values"][id.as_u64().unwrap() as usize];
    assert_eq!(plan["version"], 1);
    assert_eq!(plan["peak_bytes"], 8000);
    let stored = value(&plan["slots"][0]["values"][0]);
    assert_eq!(stored["name"], "x");
    assert_eq!(stored["line"], 3);
    assert_eq!(stored["storage"], "slot");
    let last = plan["tasks"].as_array().unwrap().iter().max_by_key(|task| task["group"].as_u64()).unwrap();
    assert_eq!(value(&last["writes"][0])["kernel"], "fold_replay");
    assert_eq!(last["writes"][0], plan["outputs"][0]["value"]);
}

#[test]
fn the_tape_is_shown_in_full_and_pruned() {
    let project = Project::new().with("a.lane", program(TWO_PASSES));
    project.lane("lower a.lane --emit tape -o tape.txt").exits(0).prints("");
    let tape = project.read("tape.txt");
    let (full, pruned) = tape.split_once("// The pruned tape").unwrap();
    assert!(full.contains("identity: n") && full.contains("drop the dead: n"), "{tape}");
    assert!(pruned.contains("identity: n") && !pruned.contains("drop the dead"), "{tape}");
}

#[test]
fn a_plan_that_does_not_fit_says_what_needs_how_much() {
    let project = Project::new().with("a.lane", program(TWO_PASSES));
    insta::assert_snapshot!(project.transcript(&["lower a.lane --emit plan --memory 4K"]));
}

#[test]
fn lowering_opens_no_data_file() {
    let project = Project::new().with("a.lane", program("return sum(source(file: \"absent.npy\"))"));
    let ran = project.lane("lower a.lane --emit plan").exits(0);
    assert!(ran.stdout.contains("for i in 0..len(\"absent.npy\")"), "{}", ran.stdout);
}
