//! Sums with many groups, which threads share by groups, against the models.

use lanekeeper_backend::cpu::{self, Schedule};
use lanekeeper_backend::{Control, Job, oracle};
use lanekeeper_plan::planner::Options;

use crate::on_cpu;
use crate::schedules::{compare_on_cpu, outputs_of, reported};

const GROUPS: u32 = 9000;
/// A block has 72,000 rows, so these are one block, and more than two.
const ROWS: [u32; 2] = [70_001, 150_001];
/// Keys in order, in no order, and mostly in one group.
const KEYS: [&str; 3] = ["floor(n * 0.05)", "floor(u * 9000)", "floor(u * u * u * u * u * u * 9000)"];

fn data(rows: u32, key: &str) -> String {
    format!(
        "n := range(count: {rows})
        u := random(count: {rows}, stream: 1)
        a := indices(count: {rows}) * u
        j := floor(random(count: {rows}, stream: 2) * {GROUPS})
        k := {key}
        start := random(count: {GROUPS}, stream: 3)"
    )
}

fn schedules() -> [(Schedule, bool); 2] {
    [1, 5].map(|workers| (Schedule { workers, ..Schedule::default() }, true))
}

fn sum_by(terms: &str, order: &str) -> String {
    format!("sum_by({terms}, key: k, groups: {GROUPS}, order: {order})")
}

fn in_a_loop(step: &str) -> String {
    format!("iterate(times: 8, from: start, with: (c, t) => {step})")
}

#[test]
fn a_key_that_a_loop_keeps_is_sorted_without_moving_a_bit() {
    let product = "a * gather(c, at: j)";
    // The column of terms is stored for the scan, so the sum reads one that changes in each tick.
    let changing = format!("scan({product}, order: blocks) * u");
    let steps = [
        sum_by(product, "blocks"),
        sum_by(product, "oracle"),
        sum_by(&changing, "blocks"),
        format!("{} / (1 + {})", sum_by(product, "blocks"), sum_by("gather(c, at: j) > 0", "blocks")),
    ];
    for rows in ROWS {
        for key in KEYS {
            for step in &steps {
                let job = outputs_of(&data(rows, key), &[&in_a_loop(step)]);
                compare_on_cpu(&job, &schedules(), &format!("{rows} rows by {key}: {step}"));
            }
        }
    }
}

#[test]
fn rows_are_sorted_only_if_their_copies_fit_the_budget() {
    // These terms are too cheap for buckets, so only sorted rows give the sum a second thread.
    let job = outputs_of(&data(ROWS[0], KEYS[1]), &[&in_a_loop(&sum_by("a * t", "blocks"))]);
    let threads_in_a_tick = |memory| {
        let plan = job.plan(Options { memory, ..Options::default() }).unwrap();
        let run = cpu::run(&job, &plan, schedules()[1].0, &Control::default()).unwrap();
        run.timings.iter().find(|timing| timing.runs == 8).unwrap().threads
    };
    let column_bytes = u64::from(ROWS[0]) * 8;
    assert_eq!(threads_in_a_tick(Some(20 * column_bytes)), lanekeeper_data::machine::usable_cores().min(5));
    assert_eq!(threads_in_a_tick(Some(4 * column_bytes)), 1);
}

#[test]
fn a_key_that_an_outer_loop_changes_is_sorted_again() {
    let inner =
        format!("sum_by(a * gather(d, at: j), key: mod(k + t, {GROUPS}), groups: {GROUPS}, order: blocks)");
    let outer = in_a_loop(&format!("iterate(times: 8, from: c, with: (d, s) => {inner} * 1e-5)"));
    compare_on_cpu(&outputs_of(&data(ROWS[0], KEYS[1]), &[&outer]), &schedules()[1..], &outer);
}

/// Returns how many threads shared the last task.
fn threads_of_last_task(job: &Job) -> usize {
    let plan = job.plan(Options::default()).unwrap();
    let run = cpu::run(job, &plan, schedules()[1].0, &Control::default()).unwrap();
    run.timings.last().unwrap().threads
}

#[test]
fn one_long_block_is_dealt_to_all_threads_without_moving_a_bit() {
    let threads = lanekeeper_data::machine::usable_cores().min(5);
    for (rows, groups, order) in
        [(300_001, 40_000, "blocks"), (300_001, 9001, "oracle"), (150_001, 9001, "blocks")]
    {
        for key in ["floor(n * 0.03)", &format!("floor(u * {groups})")] {
            let sum = |terms| format!("sum_by({terms}, key: k, groups: {groups}, order: {order})");
            let job = outputs_of(&data(rows, key), &[&sum("a"), &sum("a * u - n")]);
            compare_on_cpu(&job, &schedules(), &format!("{rows} rows in {groups} groups by {key}"));
            assert_eq!(threads_of_last_task(&job), threads);
        }
    }
}

#[test]
fn a_stored_key_that_ascends_is_cut_between_groups_without_moving_a_bit() {
    // The second key only looks as if it ascends, and the third leaves the first and the last groups empty.
    let keys = ["floor(n * 0.03)", "floor(n * 0.03) * (n != 200001)", "floor(n * 0.001) + 4000"];
    for key in keys {
        for (rows, groups, order) in
            [(300_001, 40_000, "blocks"), (140_001, 9001, "blocks"), (300_001, 9001, "oracle")]
        {
            let sum = format!("sum_by(a, key: k, groups: {groups}, order: {order})");
            // A scan is always stored.
            let stored = format!("scan({key} - shift({key}, by: -1, fill: 0), order: blocks)");
            let job = outputs_of(&data(rows, &stored), &[&sum]);
            compare_on_cpu(&job, &schedules(), &format!("{sum} by {key}"));
            if key == keys[0] && groups == 40_000 {
                assert_eq!(threads_of_last_task(&job), lanekeeper_data::machine::usable_cores().min(5));
            }
        }
    }
}

#[test]
fn a_fault_is_reported_as_the_oracle_reports_it() {
    let bad_key = "floor(u * 9000) + 0.5 * (n == 40000) - 1e4 * (n == 50000)";
    let bad_index = "a * gather(c, at: j + 1e4 * (n >= 30000) * (t == 5))";
    for (key, terms) in [(bad_key, "a * gather(c, at: j)"), (KEYS[1], bad_index)] {
        let sum = sum_by(terms, "blocks");
        let without_a_loop = format!("{}\nc := start\nt := 5", data(ROWS[0], key));
        for job in
            [outputs_of(&data(ROWS[0], key), &[&in_a_loop(&sum)]), outputs_of(&without_a_loop, &[&sum])]
        {
            let expected = reported(oracle::run(&job, &Control::default()));
            for (schedule, rewrite) in schedules() {
                assert_eq!(reported(on_cpu(&job, schedule, rewrite)), expected);
            }
        }
    }
}
