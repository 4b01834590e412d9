use lanekeeper_analysis::Code;

use crate::diagnostics;

fn warns(statement: &str) -> bool {
    let text = format!("package p\nfunc f(n Float, x Column[Float]) Float {{\n{statement}\nreturn total\n}}");
    diagnostics(&text).iter().any(|found| found.code == Code::CommentAsDivisor)
}

#[test]
fn a_comment_that_could_divide_the_operand_before_it_is_reported() {
    for statement in [
        "total := 7 // 2",
        "total := 7//2",
        "total := sum(x) // n",
        "total := (n + 1) // (n - 1) * 2",
        "total := n // len(x)",
        "total := n // -0.5 // rounded down",
        "total := n // 2  # rounded down",
        "total := range(\ncount: n // 2,\n)",
    ] {
        assert!(warns(statement), "{statement}");
    }
}

#[test]
fn an_ordinary_comment_is_not_reported() {
    for statement in [
        "total := 7 // days",
        "total := 7 // 2 of them are holidays",
        "total := sum(x) // total",
        "total := sum(x) / n // mean",
        "total := x // [1, 2]",
        "total := n // n > 0",
        "total := n // 2024-01-31",
        "total := n //",
        "total := n\n// 2",
        "total := n + // 2\n1",
        "total := max(n, // 2\n1)",
    ] {
        assert!(!warns(statement), "{statement}");
    }
}
