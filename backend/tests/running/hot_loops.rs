//! Loops that run enough ticks to be compiled to machine code, against the oracle.

use lanekeeper_backend::cpu::Schedule;
use lanekeeper_backend::{Control, oracle};

use crate::on_cpu;
use crate::schedules::{compare_on_cpu, outputs_of, reported};

/// The first 65,536 ticks are interpreted. In those that follow, each pair of special values meets in `a` and `b`.
const DATA: &str = "
    n := range(count: 66000)
    special := [0, -0, 1, -1, 0.5, -2.5, 3.5, 1e308, -1e-310, 0.1, 1, -1, 0] / [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0]
    a := gather(special, at: mod(n, 13))
    b := gather(special, at: mod(floor(n / 13), 13))
    u := random(count: 66000, stream: 1)";

fn check(expressions: &[&str]) {
    compare_on_cpu(&outputs_of(DATA, expressions), &[(Schedule::default(), true)], &expressions.join("\n"));
}

#[test]
fn each_operation_keeps_its_bits_on_special_values() {
    let operators = ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "and", "or"];
    let mut steps = Vec::from(operators.map(|operator| format!("r.a {operator} r.b")));
    steps.extend(["min", "max", "mod", "pow"].map(|function| format!("{function}(r.a, r.b)")));
    let of_one = ["-", "not", "abs", "isnan", "sqrt", "floor", "ceil", "trunc", "round", "exp", "log", "erf"];
    steps.extend(of_one.map(|function| format!("{function}(r.a)")));
    steps.push("fma(r.a, r.b, 0.3)".to_owned());
    steps.push("choose(when: r.a, then: r.b, else: 7)".to_owned());
    steps.push("choose(when: r.a < r.b and not(r.a), then: r.b, else: r.a)".to_owned());
    steps.push("gather(special, at: r.a * 2, fill: r.b)".to_owned());
    for step in steps {
        check(&[&format!("accumulate({{a: a, b: b}}, from: 0, with: (c, r) => {step})")]);
    }
}

#[test]
fn carries_pass_from_the_interpreter_and_from_tick_to_tick() {
    let spring = "{p: s.p + 0.001 * s.v, v: s.v - 0.001 * s.p}";
    let swapping = "{p: s.v, v: (s.p - t) * 0.999}";
    for step in [spring, swapping] {
        let last = format!("iterate(times: 80000, from: {{p: 1, v: 0}}, with: (s, t) => {step})");
        check(&[&format!("{last}.p"), &format!("{last}.v")]);
    }
    check(&["accumulate(u, from: 0.5, with: (level, row) => (row - level) * 0.06 + level)"]);
    check(&[
        "iterate(times: 75000, from: [1, 2, 3], with: (c, t) => shift(c, by: 1, fill: sin(sum(c, order: blocks))))",
    ]);
    check(&[
        "iterate(times: 300, from: 0, with: (c, t) => iterate(times: 300, from: c, with: (d, k) => d * 0.9 + t * k))",
    ]);
}

#[test]
fn until_ends_the_loop_in_its_tick() {
    check(&["iterate(times: 1000000, from: 0, with: (c, t) => c + 0.1, until: (c, t) => c > 7000.5)"]);
}

#[test]
fn a_bad_index_is_reported_as_the_oracle_reports_it() {
    let step = "c + gather(u, at: mod(t * 7, 66000) + 0.5 * (t == 70000) + 1e6 * (t > 70000))";
    let job = outputs_of(DATA, &[&format!("iterate(times: 75000, from: 0, with: (c, t) => {step})")]);
    let expected = reported(oracle::run(&job, &Control::default()));
    assert_eq!(reported(on_cpu(&job, Schedule::default(), true)), expected);
}
