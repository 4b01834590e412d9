//! Fused loops against the oracle and the models, on every SIMD width.

use lanekeeper_backend::cpu::{Schedule, Simd};
use lanekeeper_backend::{Control, oracle};

use crate::schedules::{compare_on_cpu, outputs_of};
use crate::{bits, on_cpu};

/// These columns have several batches and a tail. Each pair of special values meets in some row of `a` and `b`.
const DATA: &str = "
    n := range(count: 2200)
    special := [0, -0, 1, -1, 0.5, -2.5, 3.5, 1e308, -1e-310, 0.1, 1, -1, 0] / [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0]
    a := gather(special, at: mod(n, 13))
    b := gather(special, at: mod(floor(n / 13), 13))
    u := random(count: 2200, stream: 1)
    x := indices(count: 2200) * u";

fn every_width() -> Vec<(Schedule, bool)> {
    let mut schedules = Vec::new();
    for simd in Simd::available() {
        schedules.push((Schedule { workers: 1, simd, tile: Schedule::TILE }, true));
        schedules.push((Schedule { workers: 3, simd, tile: 1 }, true));
    }
    schedules
}

fn check(expressions: &[String]) {
    let expressions: Vec<&str> = expressions.iter().map(String::as_str).collect();
    compare_on_cpu(&outputs_of(DATA, &expressions), &every_width(), &expressions.join("\n"));
}

#[test]
fn each_operation_takes_the_strip_a_column_or_a_scalar_in_each_place() {
    // Negating makes an operand the result of the step before, which the strip then holds.
    let operands = ["a", "-a", "b", "-b", "0.5"];
    let operators = ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "and", "or"];
    for left in operands {
        for right in operands {
            let mut expressions =
                Vec::from(operators.map(|operator| format!("({left}) {operator} ({right})")));
            expressions.extend(["min", "max"].map(|function| format!("{function}({left}, {right})")));
            expressions.push(format!("fma({left}, {right}, u)"));
            expressions.push(format!("choose(when: {left}, then: {right}, else: 7)"));
            expressions.push(format!("choose(when: u < 0.5, then: {left}, else: {right})"));
            for expression in expressions {
                check(&[expression]);
            }
        }
    }
    for function in ["not", "abs", "isnan", "sqrt", "floor", "ceil", "trunc", "round"] {
        check(&[format!("{function}(-a)")]);
    }
}

fn random_expression(random: &mut fastrand::Rng, depth: usize) -> String {
    if depth == 0 {
        let leaves = ["x", "u", "n", "0.3", "shift(x, by: 1, fill: 2)", "shift(u, by: -600, fill: 3)"];
        return random.choice(leaves).unwrap().to_owned();
    }
    let depths = [depth - 1, random.usize(..depth)];
    let [left, right] = depths.map(|depth| random_expression(random, depth));
    match random.u8(..8) {
        0 => format!("({left} + {right})"),
        1 => format!("({left} - {right})"),
        2 => format!("({right} - {left})"),
        3 => format!("({left} * {right})"),
        4 => format!("({right} / (1 + {left} * {left}))"),
        5 => format!("choose(when: {right} < 0.5, then: {left}, else: 0.25)"),
        // This is not fused, so values must pass between loops.
        6 => format!("(sin({left}) - {right})"),
        _ => format!("max({left}, -{right})"),
    }
}

#[test]
fn random_expressions_share_loops_with_stores_and_sums() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let [first, second] = [4, 3].map(|depth| format!("(u * {})", random_expression(&mut random, depth)));
        let mut expressions = vec![
            format!("sum({first}, order: blocks)"),
            format!("sum({first} - {second}, order: tree)"),
            format!("dot({second}, x, order: blocks)"),
            format!("scan({second}, order: blocks)"),
            format!("iterate(times: 3, from: x, with: (c, t) => {second} - c / (t + 2))"),
            second,
        ];
        random.shuffle(&mut expressions);
        check(&expressions[..random.usize(1..=expressions.len())]);
    }
}

/// Whole numbers add without rounding, so a free sum that lost or repeated a batch would show.
#[test]
fn a_fused_free_sum_adds_each_row_once() {
    for rows in [2048, 2561, 5000, 300_001] {
        let job = outputs_of(
            &format!("n := scan(range(count: {rows}) * 0 + 1, order: blocks)"),
            &["sum(2 * n - 7)"],
        );
        let expected = oracle::run(&job, &Control::default()).unwrap();
        for (schedule, rewrite) in every_width() {
            let outputs = on_cpu(&job, schedule, rewrite).unwrap();
            assert_eq!(
                bits(&outputs[0].elements),
                bits(&expected[0].elements),
                "{rows} rows under {schedule:?}"
            );
        }
    }
}
