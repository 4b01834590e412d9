//! What `verify` leaves out under a memory budget.

use std::cell::Cell;
use std::path::Path;

use lanekeeper_backend::verify::{self, RunCommand, Schedule, Verdict};
use lanekeeper_backend::{Control, Job, Request, cpu};
use lanekeeper_plan::planner::Options;

use crate::{job, program};

/// Verifies under a memory budget, and returns whether the oracle ran and the report for people.
fn verified_within(memory: u64) -> (bool, String) {
    let job = job(&program("return sum(range(count: 1024) * 3, order: oracle)")).unwrap();
    let control = Control::default();
    let oracle_ran = Cell::new(false);
    let run = |job: &Job, schedule: Schedule| {
        oracle_ran.set(oracle_ran.get() || schedule == Schedule::Oracle);
        schedule.run(job, &control)
    };
    let given = Schedule::Cpu(cpu::Schedule::default(), Options { rewrite: true, memory: Some(memory) });
    let report = verify::run_with(&job, given, &control, &run).unwrap();
    assert_eq!(report.verdict(), Verdict::Verified);
    let mut text = Vec::new();
    report
        .write_human(&RunCommand::new(Path::new("a.lane"), "main", &Request::default()), &mut text)
        .unwrap();
    (oracle_ran.get(), String::from_utf8(text).unwrap())
}

#[test]
fn the_oracle_runs_only_if_its_columns_fit_the_budget() {
    let two_columns = 2 * 1024 * 8;
    let (oracle_ran, report) = verified_within(two_columns);
    assert!(oracle_ran && !report.contains("left out"), "{report}");
    assert!(report.contains("Nothing could have moved"), "{report}");

    let (oracle_ran, report) = verified_within(two_columns - 1);
    assert!(!oracle_ran && report.contains("The oracle was left out: it needs 16"), "{report}");
    // Only the oracle could have shown this.
    assert!(!report.contains("Nothing could have moved"), "{report}");
}
