use insta::assert_snapshot;
use lanekeeper_analysis::{Code, Verdict, check};
use lanekeeper_testing::database;

use crate::{diagnostics, in_main, only_message};

/// The message for the program that is `past` a limit. The one `within` it must have none.
fn limit_message(within: &str, past: &str) -> String {
    assert_eq!(diagnostics(within), []);
    only_message(past, Code::LimitExceeded)
}

/// `f0` returns `leaf`, and each later function makes the given number of calls of the one before.
fn tower(leaf: &str, calls: &[usize]) -> String {
    let mut text = format!("package p\nfunc f0(x Float) Float {{ return {leaf} }}\n");
    for (index, &count) in calls.iter().enumerate() {
        let sum = vec![format!("f{index}(x)"); count].join(" + ");
        text += &format!("func f{}(x Float) Float {{ return {sum} }}\n", index + 1);
    }
    text
}

#[test]
fn each_limit_on_expansion_is_named_when_passed() {
    let long = vec!["x"; 5000].join(" + ");
    let messages = [
        limit_message(&tower("x", &[1; 256]), &tower("x", &[1; 257])),
        limit_message(&tower("x", &[499, 400]), &tower("x", &[499, 400, 1])),
        limit_message(&tower("x", &[2; 10]), &tower("x", &[2; 200])),
        limit_message(&tower(&long, &[10]), &tower(&long, &[500])),
        limit_message(&tower(&long, &[10, 1, 1, 1, 1]), &tower(&long, &[490, 1, 1, 1, 1])),
        limit_message("package p", &format!("package p{}", " ".repeat(16 << 20))),
    ];
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn an_expansion_counts_once() {
    // A call of `f0` counts 5,002 with its operator: three names, a builtin and a `+` for each term.
    let terms = vec!["variance(x, ddof: x, where: x, axis: 1)"; 1000].join(" + ");
    limit_message(&tower(&terms, &[999]), &tower(&terms, &[1000]));
}

#[test]
fn a_file_reports_200_of_a_severity_and_counts_the_rest() {
    let lines: String =
        (0..250).map(|index| format!("replay a{index} := s + {index}\nb{index} := 1\n")).collect();
    let (db, file) = database(&in_main(&format!("s := sum(x)\n{lines}return s")));
    let report = check(&db, file);
    assert_eq!((report.diagnostics.len(), report.omitted_errors, report.omitted_warnings), (400, 50, 50));
}

#[test]
fn a_malformed_file_is_not_merely_rejected() {
    let (db, file) = database(&in_main("s := sum(x)\nreplay t := s\nu := missing\nreturn t + s"));
    assert_eq!(check(&db, file).verdict, Verdict::Malformed);
}

#[test]
fn deep_programs_fit_a_small_stack() {
    let chain: String = (0..30_000).map(|index| format!("v{} := v{index} + x\n", index + 1)).collect();
    let nest =
        format!("{}x{}", "iterate(times: 2, from: 0, with: (c, t) => c + x + ".repeat(250), ")".repeat(250));
    // Each of these carries grows after tick 0, so following their lengths exactly would take 2^250 steps.
    assert_eq!(
        diagnostics(&in_main(&format!("v0 := sum({nest})\n{chain}replay t := sum(v30000)\nreturn t"))),
        []
    );
}
