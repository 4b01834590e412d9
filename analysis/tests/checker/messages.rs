//! The wording of what the checker reports as enums.

use insta::assert_snapshot;
use lanekeeper_analysis::{Code, entry_named};
use lanekeeper_testing::database;

use crate::{diagnostics, in_main, only_message};

/// For each of some bodies of `main`, its one message.
fn messages(code: Code, bodies: &[&str]) -> String {
    const FUNCTIONS: &str = "func outside() ungrounded Float { return 1 }
        func scalar(v Float) Float { return 1 }
        func pair(p Record[a Float, b Float]) Float { return 1 }";
    let mut listing = String::new();
    for body in bodies {
        let message = only_message(&(in_main(&format!("_x := x {body}")) + FUNCTIONS), code);
        listing += &format!("{body}\n    {message}\n");
    }
    listing
}

#[test]
fn each_decision_is_named() {
    assert_snapshot!(messages(
        Code::UnstableDecision,
        &[
            "return 0 < sum(x)",
            "return floor(sum(x))",
            "return choose(when: sum(x), then: 1, else: 2)",
            "return argmin(scan(x))",
            "return fsum_by(1, key: sum(x), groups: 1)",
            "return gather(x, at: sum(x))",
            "return random(count: 1, stream: sum(x))",
            "return iterate(times: 2, from: 0, with: (c, t) => c, until: (c, t) => sum(x))",
            "return not(sum(x))",
            "return mod(sum(x), 2)",
            "return fsum(argsort(scan(x)))",
            "return min(x, where: scan(x), key: 0, groups: 1)",
            "return min(x, where: x, key: scan(x), groups: 1)",
        ]
    ));
}

#[test]
fn each_bad_blessing_says_why() {
    let with_labels = format!("@bless(\"blake3+labels:{}\") y := source(count: 1) return y", "0".repeat(64));
    assert_snapshot!(messages(
        Code::BadBless,
        &[
            "@bless y := source(count: 1) @bless z := y return z",
            "@bless(1) y := outside() return y",
            &with_labels,
            "approx y := source(count: 1) @bless z := y return z",
            "@bless y := 1 + 2 return y",
            "return 1 } func f(v Float) Float { @bless y := v return y",
        ]
    ));
}

#[test]
fn a_column_where_a_scalar_is_written_is_named() {
    assert_snapshot!(messages(
        Code::TypeMismatch,
        &[
            "return x",
            "return scalar(x)",
            "return pair({a: 1, b: x})",
            "return 1 } func f() Record[a Float] { return {a: [1, 2]}",
            "return transpose(x)",
            "return 1 } func f() Column { return reshape(range(count: 6), width: 2)",
            "return 1 } func f(v Column) Column { return windows(v, width: 3)",
        ]
    ));
}

#[test]
fn arguments_that_do_not_go_together_are_told_why() {
    assert_snapshot!(messages(
        Code::BadCall,
        &[
            "return sum(x, groups: 2)",
            "return sum(x, key: x, groups: 2, axis: 1)",
            "return sum(x, axis: 2)",
            "return sum(x, axis: len(x))",
            "return sum(x, key: x, groups: 2, order: tree)",
            "return sum(x, tree)",
            "return scan(x, key: x, groups: 2, order: oracle)",
            "return isum(x, key: x, groups: 2)",
            "return sum_by(x, key: x, groups: 2, axis: 0)",
            "return fmean(x, order: tree)",
            "return count()",
            "return count(x, where: x)",
            "return variance(x)",
            "return quantile(x, 0.5)",
            "return beside(x)",
            "return beside(x, x, axis: 1)",
            "return iterate(times: 0, from: 0, with: (c, t) => c)",
            "return accumulate(x, from: 0, with: 1)",
            "return accumulate(x, from: 0, with: (c, r) => c, until: (c, r) => 1)",
            r#"return source(file: "t.csv", as: matrix, column: "a")"#,
            r#"return source(file: "t.csv", column: "a", to: "b")"#,
        ]
    ));
}

#[test]
fn a_value_that_does_not_fit_a_layout_says_how() {
    assert_snapshot!(messages(
        Code::RecordMismatch,
        &[
            "return {a: 1}",
            "return 1 + {a: 1}",
            "return pair(1)",
            "return pair({a: 1})",
            "return pair({c: 1, b: 1, a: 1})",
            "return iterate(times: 2, from: 0, with: (c, t) => {a: c})",
        ]
    ));
}

#[test]
fn the_help_offers_to_round_once_only_where_a_builtin_does() {
    let mut listing = String::new();
    for call in [
        "sum(x)",
        "sum_by(x, key: 0, groups: 1)",
        "mean(x)",
        "dot(x, x)",
        "scan(x)",
        "transpose(x) @ x",
        "matmul(transpose(x), x)",
        "sum(x, where: x, key: 0, groups: 1)",
    ] {
        let found = diagnostics(&in_main(&format!("s := {call} exact t := s return fsum(t + s)")));
        listing += &format!("{}\n", found[0].help.as_ref().unwrap());
    }
    assert_snapshot!(listing);
}

#[test]
fn a_missing_entry_is_told_what_the_file_has() {
    let refusal = |text: &str, name: &str| {
        let (db, file) = database(text);
        let Err(error) = entry_named(&db, file, name) else { panic!("`{name}` was found") };
        error.to_string()
    };
    let two = "package p func total() Float { return 1 } func spread() Float { return 2 }";
    assert_snapshot!([refusal("package p", "main"), refusal(two, "totl"), refusal(two, "main")].join("\n"));
}
