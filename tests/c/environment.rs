//! Calls from threads that have unusual floating-point modes or little stack.

use lanekeeper_testing::entry;

use crate::harness::{BUILDS, matches_the_engine_from};

/// The results are subnormal, inexact, infinite and NaN, so every mode would change one and every trap fire.
const SENSITIVE_PROGRAM: &str = "package p \
    func main() Record[a Column[Float], b Column[Float], c Column[Float], d Column[Float], e Float] { \
    x := random(count: 70000, stream: 1) k := floor(x * 3) tiny := x * 1e-310 \
    return {a: tiny * 3, b: scan(x / 3, order: blocks), c: sum_by(tiny / 7, key: k, groups: 3, order: blocks), \
    d: k / k + 1 / k + x * 1e308 * 2, e: sum(exp(x), order: tree) / 3} }";

#[test]
fn no_threads_modes_change_the_bits_or_are_changed() {
    let compared = matches_the_engine_from(include_str!("modes.c"), &entry(SENSITIVE_PROGRAM), &BUILDS, "");
    assert_eq!(compared, 5);
}

/// Returns a program that has `reductions` sums in one loop, and a chain of `steps` on a column and on a scalar.
fn large_program(reductions: usize, steps: usize) -> String {
    let mut text = "package p func main() Record[column Column[Float], scalar Float] {\n\
        x0 := random(count: 33000, stream: 1)\ns0 := fsum(x0)\n"
        .to_owned();
    for index in 1..=reductions {
        let order = ["tree", "blocks"][index % 2];
        text += &format!("s{index} := s{} + sum(x0 / {index}.5, order: {order})\n", index - 1);
    }
    text += &format!("y0 := s{reductions}\n");
    for index in 1..=steps {
        let last = index - 1;
        text += &format!("x{index} := x{last} * 0.75 + x{}\n", index / 8);
        text += &format!("y{index} := y{last} * 0.75 + y{}\n", index / 8);
    }
    text + &format!("return {{column: x{steps}, scalar: y{steps}}} }}")
}

#[test]
fn a_call_fits_a_stack_of_64_kib() {
    let driver = include_str!("small_stack.c");
    let unoptimised = ["gcc -O0 -fopenmp -pthread", "clang -O0 -fopenmp -pthread"];
    assert_eq!(matches_the_engine_from(driver, &entry(&large_program(600, 4500)), &unoptimised, "large"), 2);
    let optimised = ["gcc -O3 -march=native -fopenmp -pthread", "clang -O3 -march=native -fopenmp -pthread"];
    assert_eq!(matches_the_engine_from(driver, &entry(&large_program(40, 150)), &optimised, "moderate"), 2);
}
