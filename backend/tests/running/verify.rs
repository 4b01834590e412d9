//! What `verify` leaves out under a memory budget.

use std::cell::Cell;

use lanekeeper_backend::target::Target;
use lanekeeper_backend::verify::{self, Conclusion, Immovable, OracleRun, Verification};
use lanekeeper_backend::{Control, Job, cpu};
use lanekeeper_plan::planner::Options;

use crate::{job, program};

/// Verifies under a memory budget, and returns whether the oracle ran and what the runs showed.
fn verified_within(memory: u64) -> (bool, Verification) {
    let job = job(&program("return sum(range(count: 1024) * 3, order: oracle)")).unwrap();
    let control = Control::default();
    let oracle_ran = Cell::new(false);
    let run = |job: &Job, schedule: Target| {
        oracle_ran.set(oracle_ran.get() || schedule == Target::Oracle);
        schedule.run(job, &control)
    };
    let given = Target::Cpu(cpu::Schedule::default(), Options { rewrite: true, memory: Some(memory) });
    let verification = verify::run_with(&job, given, &control, &run).unwrap();
    assert_eq!(verification.conclusion(), Conclusion::Verified);
    (oracle_ran.get(), verification)
}

#[test]
fn the_oracle_runs_only_if_its_columns_fit_the_budget() {
    let two_columns = 2 * 1024 * 8;
    let (oracle_ran, verification) = verified_within(two_columns);
    assert!(oracle_ran);
    assert_eq!(verification.oracle, OracleRun::Compared);
    assert_eq!(verification.immovable, Some(Immovable::Data));

    let (oracle_ran, verification) = verified_within(two_columns - 1);
    assert!(!oracle_ran);
    assert_eq!(verification.oracle, OracleRun::OverBudget { needed: two_columns });
    // Only the oracle could have shown that nothing can move.
    assert_eq!(verification.immovable, None);
}
