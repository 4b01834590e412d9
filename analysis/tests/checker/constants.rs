use insta::assert_snapshot;
use lanekeeper_analysis::{Code, check, entry_named, values};
use lanekeeper_testing::database;

use crate::imports::linked;
use crate::{diagnostics, only_message};

/// `c0` is 1, each of `count` more constants is `step` of the one before, and `main` returns the last.
fn tower(step: &str, count: usize) -> String {
    let mut text = "package p\nconst c0 := 1\n".to_owned();
    for index in 0..count {
        text += &format!("const c{} := {}\n", index + 1, step.replace('c', &format!("c{index}")));
    }
    text + &format!("func main() Float {{ return c{count} }}")
}

#[test]
fn constants_count_toward_nesting_and_size() {
    // The function's brace and its own read are two levels.
    assert_eq!(diagnostics(&tower("c + 1", 254)), []);
    assert_eq!(diagnostics(&tower("(c)", 127)), []);
    let messages = [tower("c + 1", 255), tower("(c)", 128), tower("c + 1", 20_000), tower("c + c", 200)]
        .map(|text| only_message(&text, Code::LimitExceeded));
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn reading_a_constant_is_not_a_call() {
    assert_eq!(diagnostics(&tower("c + c", 17)), []);
}

#[test]
fn a_constant_is_no_entry_and_no_value() {
    let (db, file) = database("package p const side := 3 func f() Float { a := side return a }");
    let error = entry_named(&db, file, "side").err().unwrap().to_string();
    assert!(error.ends_with("has no function `side`; the entry can be `f`"), "{error}");
    let names: Vec<_> = values(&db, file, &check(&db, file)).into_iter().map(|value| value.name).collect();
    assert_eq!(names, ["a".into()]);
}

#[test]
fn an_imported_constant_gives_way_only_to_a_local_record() {
    let messages = |body: &str| {
        let main = format!("package p import \"1.lane\" const own := 1 func main() Float {{ {body} }}");
        let units = "package units const foot := 0.3048 func inch() Float { return foot / 12 }";
        let (db, file) = linked(&[&main, units]);
        check(&db, file).diagnostics.into_iter().map(|found| found.message + "\n").collect::<String>()
    };
    assert_eq!(messages("return units.foot"), "");
    assert_eq!(messages("units := 2 return units * units.foot"), "");
    assert_eq!(messages("units := {yard: 2} return units.yard + units.inch()"), "");
    let mistakes = [
        "units := {yard: 2} return units.foot",
        "return units.fot",
        "return units.own",
        "return units.inch",
        "return units.foot()",
        "return foot",
        "return onw",
        "return own.foot",
        "a := 1 @bles b := source(count: 2) return a + b",
    ];
    assert_snapshot!(mistakes.map(messages).concat());
}
