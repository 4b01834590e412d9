//! Emitted C must refuse the same lengths as a run, even in values that it never computes.

use lanekeeper_backend::{Control, Job, Request, oracle};
use lanekeeper_testing::entry;

use crate::harness::{BUILDS, caller, compile, execute, function};

const LANE_OK: i32 = 0;
const LANE_BAD_LENGTH: i32 = 4;

/// Checks that C returns `status` for these lengths of `x` and `y`, and that the oracle accepts or refuses them too.
fn assert_status(expression: &str, x_length: usize, y_length: usize, status: i32) {
    let x = vec![1.0; x_length];
    let y = vec![1.0; y_length];
    let context = format!("{expression}, with lengths {x_length} and {y_length}");

    let with_literals =
        format!("package p func main() Column[Float] {{ x := {x:?} y := {y:?} return {expression} }}");
    let control = Control::default();
    let outputs = Job::new(entry(&with_literals), &Request::default(), &control)
        .and_then(|job| oracle::run(&job, &control));
    assert_eq!(outputs.is_ok(), status == LANE_OK, "the oracle on {context}");

    let with_parameters =
        format!("package p func f(x Column[Float], y Column[Float]) Column[Float] {{ return {expression} }}");
    let folder = caller(&function(&with_parameters, "f"), &[(&x, 0), (&y, 0)]);
    compile(folder.path(), BUILDS[0]).unwrap();
    assert_eq!(execute(folder.path(), 1).status.code(), Some(status), "C on {context}");
}

#[test]
fn lengths_that_only_a_size_rests_on_are_compared() {
    // Each of these accepts an `x` of 3 elements with a scalar `y`, and refuses lengths of 2 and 4.
    for expression in [
        "len(x + [1, 2, 3])",
        "len(x + y + [1, 2, 3])",
        "range(count: len(scan(x + [1, 2, 3])) + 1)",
        "shift([1, 2], by: len(x + [1, 2, 3]), fill: 0)",
        "len([1, 2] + len(x + y))",
        "len([1, 2] + len(range(count: len(x) - 2)))",
        "len(shift([1, 2], by: 1, fill: y))",
        "len(shift([1, 2], by: 3 / len(x), fill: 0))",
        "len(gather(x, at: [0, 1], fill: y))",
        "len(random(count: 2, stream: y))",
        "len(iterate(times: 3, from: [1, 2, 3], with: (c, t) => c + x))",
        "len(iterate(times: 1, from: x + [1, 2, 3], with: (c, t) => c))",
    ] {
        assert_status(expression, 3, 1, LANE_OK);
        assert_status(expression, 2, 4, LANE_BAD_LENGTH);
    }
}

#[test]
fn lengths_that_nothing_rests_on_may_disagree() {
    for expression in [
        "len(sum(x + [1, 2, 3]))",
        "len(gather(x + y, at: [0, 1]))",
        "len(sum_by(x, key: y, groups: 2))",
        "len(sum_by(x, key: [0, 1, 0], groups: 2))",
    ] {
        assert_status(expression, 2, 4, LANE_OK);
    }
}
