//! Matrices and histories on the CPU and on ranks, against worked values and against the oracle.

use lanekeeper_backend::cpu::{self, Schedule};
use lanekeeper_backend::{Control, Failure, Job, Output, oracle};
use lanekeeper_plan::planner::Options;

use crate::ranks::{clusters, on_ranks};
use crate::schedules::model;
use crate::{bits, job, on_cpu, schedules};

/// Values of very different sizes, so that any other order of additions shows in the bits.
const INPUTS: &str = "
    x := (random(count: 2100, stream: 1) - 0.5) / (random(count: 2100, stream: 2) + 1e-9)
    m := reshape(x, width: 7)
    narrow := reshape(x, width: 3)
    wide := reshape(x, width: 150)";

fn job_of(body: &str) -> Job {
    let text = format!("package p\nfunc main() Matrix {{\n{body}\n}}\n");
    job(&text).unwrap_or_else(|failure| panic!("{body}: {failure}"))
}

/// Returns the bits of the one output, or the words of the failure.
fn outcome(run: Result<Vec<Output>, Failure>) -> Result<Vec<u64>, String> {
    run.map(|outputs| bits(&outputs[0].elements)).map_err(|failure| failure.to_string())
}

fn assert_everywhere(job: &Job, expected: &Result<Vec<u64>, String>, body: &str) {
    for (schedule, rewrite) in schedules() {
        assert!(outcome(on_cpu(job, schedule, rewrite)) == *expected, "{body} on {schedule:?}");
    }
    for cluster in clusters() {
        assert!(outcome(on_ranks(job, cluster).map(|run| run.outputs)) == *expected, "{body} on {cluster:?}");
    }
}

fn assert_oracle_bits(expressions: &[&str]) {
    for expression in expressions {
        let job = job_of(&format!("{INPUTS}\nreturn {expression}"));
        let expected = outcome(oracle::run_adding(&job, &Control::default(), model));
        assert!(expected.is_ok(), "{expression}: {expected:?}");
        assert_everywhere(&job, &expected, expression);
    }
}

#[test]
fn small_programs_give_their_worked_values() {
    let cases: &[(&str, &[f64])] = &[
        ("transpose([[1, 2, 3], [4, 5, 6]])", &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]),
        ("[10, 20] + transpose([1, 2, 3])", &[11.0, 12.0, 13.0, 21.0, 22.0, 23.0]),
        ("windows([1, 2, 3], width: 2, fill: 0)", &[0.0, 1.0, 1.0, 2.0, 2.0, 3.0]),
        ("[[1, 2], [3, 4]] @ [5, 6]", &[17.0, 39.0]),
        ("transpose([1, 2]) @ [5, 6]", &[17.0]),
        ("accumulate([3, 1, 4, 1], from: 0, with: (s, p) => 2 * s + p)", &[3.0, 7.0, 18.0, 37.0]),
        (
            "accumulate([[1, 2], [3, 4], [5, 6]], from: 1, with: (s, p) => s * p)",
            &[1.0, 2.0, 3.0, 8.0, 15.0, 48.0],
        ),
        (
            "accumulate([1, 1, 1], from: {a: 5, b: 7}, with: (s, p) => {a: s.b, b: s.a + p}).a",
            &[7.0, 6.0, 8.0],
        ),
    ];
    for (expression, expected) in cases {
        assert_everywhere(&job_of(&format!("return {expression}")), &Ok(bits(expected)), expression);
    }
}

#[test]
fn broadcasts_transposes_and_windows_give_the_oracles_bits() {
    assert_oracle_bits(&[
        "m - max(m, axis: 1)",
        "wide / max(wide) * min(wide, axis: 1)",
        "transpose(m)",
        "transpose(wide) + reshape(x, width: 14)",
        "windows(x, width: 9) * 2",
        "iterate(times: 3, from: m, with: (c, t) => c * max(c) + transpose(reshape(c, width: 300)))",
    ]);
}

#[test]
fn array_tasks_give_the_oracles_bits() {
    assert_oracle_bits(&[
        "matmul(m, transpose(m[range(count: 11)]), order: blocks)",
        "matmul(transpose(m), m, order: blocks)",
        "matmul(windows(x, width: 3, fill: 0), [1, 2, 3], order: oracle)",
        "sum(m, axis: 1, order: blocks)",
        "sum(wide, order: tree)",
        "sum(windows(x, width: 20, fill: 0), axis: 1, order: blocks)",
        "median(m, axis: 1)",
        "max(m, axis: 1, where: m < 0)",
        "quantile(x, at: 0.3)",
        "beside(sort(x), argsort(x))",
        "solve(m[range(count: 7)], transpose(m))",
    ]);
}

#[test]
fn loops_of_short_and_long_rows_give_the_oracles_bits() {
    assert_oracle_bits(&[
        "accumulate(x, from: x[0], with: (s, p) => s + 0.06 * (p - s))",
        "accumulate(narrow, from: 0, with: (s, p) => s + 0.06 * (p - s))",
        "accumulate(wide, from: 0, with: (s, p) => s + 0.06 * (p - s))",
        "accumulate(narrow, from: narrow[0], with: (s, p) => p + s / sum(abs(s), axis: 1, order: blocks))",
        "accumulate(narrow, from: narrow[0], with: (s, p) => sin(matmul(s, narrow[[4, 5, 6]], order: blocks)) + p)",
        "accumulate(x, from: [[0, 0]], with: (s, p) => beside(p, min(s, axis: 1) + max(s, axis: 1) / 9))",
        "accumulate(x, from: {a: 1, b: 2}, with: (s, p) => {a: s.b + p, b: s.a - s.b / 2}).b",
        "accumulate(x, from: 0, with: (s, p) => p + median(beside(s, p, 1), axis: 1))",
        "iterate(times: 9000, from: 0, with: (c, t) => c / 2 + gather(x, at: 3 * t, fill: 1), until: (c, t) => t == 5000)",
        "iterate(times: 50, from: [1, 2, 3], with: (c, t) => shift(c, by: 1, fill: x[t]) + c[[2, 0, 1]] / 3)",
        "iterate(times: 4, from: x, with: (c, t) => accumulate(c, from: t, with: (s, p) => s / 2 + p))",
    ]);
}

#[test]
fn a_free_sum_has_the_same_bits_in_a_small_loop_as_outside_one() {
    let terms = "(x[range(count: 11)] + t)";
    let outside = job_of(&format!("{INPUTS}\nt := 1\nreturn sum({terms})"));
    let inside =
        job_of(&format!("{INPUTS}\nreturn iterate(times: 2, from: 0, with: (c, t) => 0 * c + sum({terms}))"));
    for (schedule, rewrite) in schedules() {
        assert_eq!(outcome(on_cpu(&inside, schedule, rewrite)), outcome(on_cpu(&outside, schedule, rewrite)));
    }
}

#[test]
fn every_schedule_and_every_rank_count_reports_the_oracles_fault() {
    for expression in [
        "solve([[1, 2], [2, 4]], transpose(reshape(x, width: 2)))",
        "m[range(count: 400)]",
        "quantile(m, at: 1 + abs(x[0]), axis: 1)",
        "iterate(times: 3000, from: 0, with: (c, t) => c + x[t])",
        "accumulate(x, from: 0, with: (s, p) => s + 1 + 0 * sum(narrow[s + 0 * p], axis: 1))",
        "iterate(times: 9, from: [0, 1], with: (c, t) => c[c] + [0, 1])",
    ] {
        let job = job_of(&format!("{INPUTS}\nreturn {expression}"));
        let expected = outcome(oracle::run(&job, &Control::default()));
        assert!(expected.is_err(), "{expression}");
        assert_everywhere(&job, &expected, expression);
    }
}

#[test]
fn a_small_loop_reports_its_progress_and_can_be_stopped() {
    let job = job_of("return iterate(times: 2147483647, from: 0, with: (c, t) => sin(c) + t)");
    let plan = job.plan(Options { rewrite: true, memory: None }).unwrap();
    let control = Control::default();
    std::thread::scope(|scope| {
        let run = scope.spawn(|| cpu::run(&job, &plan, Schedule::default(), &control));
        while control.progress() == 0.0 && !run.is_finished() {
            std::thread::yield_now();
        }
        control.stop();
        assert!(matches!(run.join().unwrap(), Err(Failure::Stopped)));
    });
}

#[test]
fn ranks_collect_a_matrix_once_for_a_loop_that_does_not_change_it() {
    let bytes = |ticks: u32| {
        let step = "(c, t) => max(max(matmul(m, c + t + range(count: 7), order: blocks)), 0) / 1e9";
        let job = job_of(&format!("{INPUTS}\nreturn iterate(times: {ticks}, from: 0, with: {step})"));
        on_ranks(&job, clusters()[0]).unwrap().traffic.bytes
    };
    let matrix_bytes = 2100 * 8;
    assert!(bytes(2) > matrix_bytes);
    assert!(bytes(12) - bytes(2) < matrix_bytes);
}

#[test]
fn every_target_names_the_same_fraction_in_an_isum() {
    for (call, place) in [
        ("isum([[1, 0.5], [0.25, 1]])", "row 0 (counting from 0) is 0.5"),
        ("isum([[9e15, 1], [9e15, 0.5]])", "row 1 (counting from 0) is 0.5"),
        ("isum([[1, 2, 0.5], [3, 1, 1]], axis: 1)", "column 2 (counting from 0) holds 0.5"),
    ] {
        let job = job_of(&format!("return {call}"));
        let expected =
            Err(format!("`isum` adds whole numbers, but {place}. `fsum` adds any numbers exactly."));
        assert_eq!(outcome(oracle::run_adding(&job, &Control::default(), model)), expected);
        assert_everywhere(&job, &expected, call);
    }
}
