//! Loops over records on every target, with and without rewrites, against the oracle.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use lanekeeper_backend::cpu::Schedule;
use lanekeeper_backend::{Control, Failure, Job, Output, device, mpi, oracle};
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_testing::{entry, record_loop_program};

use crate::ranks::on_ranks;
use crate::{bits, job, on_cpu, on_device, program, targets};

#[test]
fn loops_give_their_defined_values() {
    let cases: &[(&str, &[f64])] = &[
        // A dead field lends neither its class nor its failure to the test of a loop that is split.
        (
            "x := [1, 2] return iterate(times: 2, from: {p: sum(x), z: x}, with: (s, t) => {p: s.z, z: s.z}, until: (s, t) => t >= 1).z",
            &[1.0, 2.0],
        ),
        (
            "return iterate(times: 2, from: {p: isum(0.5), z: 1}, with: (s, t) => {p: 0, z: s.z + [1, 2]}, until: (s, t) => 0).z",
            &[3.0, 5.0],
        ),
        // A column literal that only a step reads.
        (
            "return iterate(times: 5, from: {a: 1, b: 1, c: 1}, with: (s, t) => {c: -s.a, b: s.c, a: fsum([1, 2])}).b",
            &[-3.0],
        ),
        // Tick 1 would fail, but never runs.
        (
            "return iterate(times: 3, from: 1, with: (c, t) => c + [1, 2, 3] + gather([5, 6], at: len(c)), until: (c, t) => 1)",
            &[8.0, 9.0, 10.0],
        ),
        (
            "return iterate(times: 3, from: 1, with: (c, t) => [1, 2] + iterate(times: 2, from: 0, with: (d, u) => d + isum(1 / len(c))), until: (c, t) => 1)",
            &[3.0, 4.0],
        ),
        (
            "return iterate(times: 3, from: 1, with: (c, t) => [1, 2, 3] + sum(c + [1, 2]), until: (c, t) => 1)",
            &[6.0, 7.0, 8.0],
        ),
        (
            "return iterate(times: 3, from: 1, with: (c, t) => [1, 2] + sum(range(count: 2 - len(c))), until: (c, t) => 1)",
            &[1.0, 2.0],
        ),
        // The length of a loop's result takes no tick.
        (
            "return len(iterate(times: 2147483647, from: isum(0.5), with: (c, t) => c + [1, 2], until: (c, t) => isum(0.5)))",
            &[2.0],
        ),
        // An inner loop that does not depend on the outer one, which is split.
        (
            "return iterate(times: 3, from: 0, with: (c, t) => c + [0, 1] + iterate(times: 4, from: 0, with: (d, u) => isum(d + 1)), until: (c, t) => 0)",
            &[12.0, 15.0],
        ),
    ];
    for (body, expected) in cases {
        let job = job(&program(body)).unwrap();
        for (name, run) in targets() {
            let outputs = run(&job).unwrap_or_else(|failure| panic!("{name}: {body}: {failure:?}"));
            assert_eq!(bits(&outputs[0].elements), bits(expected), "{name}: {body}");
        }
    }
}

#[test]
fn the_oracle_computes_what_is_invariant_once() {
    static SUMS: AtomicU32 = AtomicU32::new(0);
    let inner = "iterate(times: 4, from: 0, with: (d, u) => sum(d + [1, 2]))";
    let body = format!("return iterate(times: 9, from: 0, with: (c, t) => c + sum([3, 4]) + {inner})");
    let count = |_, _: &[f64], _: &[usize], _: &mut [f64]| {
        SUMS.fetch_add(1, Relaxed);
    };
    oracle::run_adding(&job(&program(&body)).unwrap(), &Control::default(), count).unwrap();
    assert_eq!(SUMS.load(Relaxed), 1 + 4);
}

#[test]
fn a_later_tick_that_does_run_fails() {
    for (term, cause) in [
        ("gather([5, 6], at: len(c))", "The index in row 0 (counting from 0) is 3"),
        ("sum(c + [1, 2])", "Columns of 3 and 2 elements meet here"),
    ] {
        let body = format!(
            "return iterate(times: 3, from: 1, with: (c, t) => [1, 2, 3] + {term}, until: (c, t) => t == 1)"
        );
        let job = job(&program(&body)).unwrap();
        for (name, run) in targets() {
            let failure = run(&job).err().unwrap_or_else(|| panic!("{name}: {term} ran"));
            assert!(failure.to_string().contains(cause), "{name}: {failure:?}");
        }
    }
}

#[test]
fn a_carry_must_keep_its_length_even_in_ticks_that_never_run() {
    for (next, cause) in [
        ("range(count: len(s.b) + 1)", "keep one length"),
        ("range(count: len(s.b) + 1) + s.b", "Columns of 3 and 2 elements"),
    ] {
        let body = format!(
            "return iterate(times: 3, from: {{a: 0, b: 0}}, with: (s, t) => {{a: sum(s.b), b: {next}}}, until: (s, t) => 1).a"
        );
        assert!(job(&program(&body)).err().unwrap().to_string().contains(cause));
    }
}

/// Returns each output's bits, or `None` for a failed run. Of several faults, targets may report different ones.
fn outcome(run: Result<Vec<Output>, Failure>) -> Option<Vec<Vec<u64>>> {
    match run {
        Ok(outputs) => Some(outputs.iter().map(|output| bits(&output.elements)).collect()),
        Err(failure) => {
            assert!(failure.site().is_some(), "no operation is to blame: {failure:?}");
            None
        }
    }
}

/// Runs the job on each target with and without rewrites, and returns whether it gives a result.
fn agrees_with_the_oracle(job: &Job, seed: u64) -> bool {
    let expected = outcome(oracle::run(job, &Control::default()));
    let workers = 1 + seed as usize % 3;
    let schedule = Schedule { workers, ..Schedule::default() };
    for rewrite in [true, false] {
        let device = device::Options { cores: workers, seed, rewrite, ..device::Options::default() };
        let ranks = mpi::Options {
            schedule: Schedule { workers: 1, ..schedule },
            plan: Options { rewrite, memory: None },
        };
        let runs = [
            ("cpu", on_cpu(job, schedule, rewrite)),
            ("device", on_device(job, device)),
            ("mpi", on_ranks(job, (2 + seed as usize % 2, ranks)).map(|run| run.outputs)),
        ];
        for (target, run) in runs {
            assert!(outcome(run) == expected, "{target} differs from the oracle with rewrite: {rewrite}");
        }
    }
    expected.is_some()
}

/// The editor and `lane lower` plan without the data, and so without knowing the length of `x`.
fn plans_from_the_text(seed: u64) {
    let entry = entry(&record_loop_program(seed, "source(file: \"x.npy\")", 100));
    let [with, without] =
        [true, false].map(|rewrite| Plan::from_text(&entry, Options { rewrite, memory: None }).is_ok());
    assert_eq!(with, without);
}

/// `LANE_LOOP_SEEDS` sets the number of programs for a longer search.
#[test]
fn random_loops_over_records_agree_with_the_oracle() {
    let seeds: u64 = std::env::var("LANE_LOOP_SEEDS").map_or(200, |count| count.parse().unwrap());
    let mut succeeded = 0;
    let mut failed = 0;
    let mut wrong_seeds = Vec::new();
    for seed in 0..seeds {
        let rows = [2, 3, 4, 70, 200][seed as usize % 5];
        let text = record_loop_program(seed, &format!("mod(range(count: {rows}) * 7 + 1, 11)"), rows);
        let trial = || {
            plans_from_the_text(seed);
            job(&text).ok().map(|job| agrees_with_the_oracle(&job, seed))
        };
        match catch_unwind(AssertUnwindSafe(trial)) {
            Ok(Some(true)) => succeeded += 1,
            Ok(Some(false)) => failed += 1,
            // Its lengths cannot agree, so no target gets it.
            Ok(None) => {}
            Err(_) => {
                eprintln!("seed {seed}\n{text}");
                wrong_seeds.push(seed);
            }
        }
    }
    eprintln!("of {seeds} programs, {succeeded} gave a result and {failed} failed on every target");
    assert_eq!(wrong_seeds, [0; 0]);
    assert!(succeeded >= seeds / 2 && failed >= seeds / 50);
}
