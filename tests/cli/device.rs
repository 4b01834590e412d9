//! `--target device` in `run`, `lower` and `verify`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::{Project, program};

fn centring() -> Project {
    let body = "x := indices(count: 4096)\nreturn sum(x * (x - sum(x, order: tree)), order: tree)";
    Project::new().with("a.lane", program(body))
}

#[test]
fn the_manuals_listing_is_what_lane_prints() {
    let blocks: Vec<_> = include_str!("../../docs/device.md").split("```").collect();
    let block = |start: &str| blocks.iter().find_map(|block| block.strip_prefix(start)).unwrap();
    let (words, listing) = block("text\n$ lane ").split_once('\n').unwrap();
    assert_eq!(Project::new().with("centre.lane", block("lane\n")).lane(words).exits(0).stdout, listing);
}

#[test]
fn a_trace_has_a_named_track_for_each_core() {
    let project = centring();
    let on_device =
        project.lane("run a.lane --target device --workers 4 --trace t.json --format json").exits(0).json();
    assert_eq!(on_device, project.lane("run a.lane --format json").exits(0).json());

    let trace: Value = serde_json::from_slice(&std::fs::read(project.path("t.json")).unwrap()).unwrap();
    let tracks = |is_wanted: &dyn Fn(&Value) -> bool| -> BTreeSet<u64> {
        let events = trace["traceEvents"].as_array().unwrap().iter();
        events.filter(|event| is_wanted(event)).map(|event| event["tid"].as_u64().unwrap()).collect()
    };
    let busy = tracks(&|event| event["ph"] == "X" && event["dur"].as_f64().unwrap() > 0.0);
    assert_eq!(busy.len(), 4);
    assert_eq!(busy, tracks(&|event| event["name"] == "thread_name"));
}

#[test]
fn options_that_cannot_be_met_are_refused() {
    let project = centring();
    insta::assert_snapshot!(project.transcript(&[
        "run a.lane --trace t.json",
        "run a.lane --target device --trace a.lane",
        "run a.lane --target device --window 5000",
        "lower a.lane --target device --emit c",
        "lower a.lane --target device --arg x=1",
    ]));
    for command in ["run", "lower"] {
        project
            .lane(&format!("{command} a.lane --target device --memory 100"))
            .exits(4)
            .says("The device needs");
    }
}

#[test]
fn fan_in_reduction_can_be_turned_off() {
    let project = centring();
    let run =
        |options: &str| project.lane(&format!("run a.lane --target device --timings {options}")).exits(0);
    run("").says("edges built 33, dropped 8");
    run("--no-fan-in-reduction").says("edges built 33, dropped 0");
}

#[test]
fn verify_gives_device_commands_that_show_a_move() {
    let body = "return sum(indices(count: 4096) * random(count: 4096, stream: 1))";
    let project = Project::new().with("a.lane", program(body));
    let report = project.lane("verify a.lane --target device --format json").exits(0).json();
    let moved = &report["outputs"][0]["moved"];
    for side in 0..2 {
        let command = moved["commands"][side].as_str().unwrap().strip_prefix("lane ").unwrap();
        assert!(command.contains("--target device --workers 8 --seed"), "{command}");
        let result = project.lane(&format!("{command} --format json")).exits(0).json();
        assert_eq!(result["outputs"][0]["bits"][0], moved["bits"][side]);
    }
}
