//! The plan's text, its JSON, its tape and its errors, as users see them.

use insta::assert_snapshot;
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;

const PROGRAM: &str = r#"package p
func main() Column[Float] {
    @bless x := source(file: "a.csv", column: "x")
    @bless k := source(file: "a.csv", column: "k")
    replay total := sum(x * 1) + sum(x)
    a := scan(x) / total + shift(x, by: -1, fill: 0)
    b := gather(sum_by(a, key: k, groups: 3), at: k, fill: 0)
    return iterate(times: 3, from: 0, with: (c, t) => c + b * (2 * 3), until: (c, t) => max(c))
}"#;

fn viewed(show: impl Fn(&PlanView) -> String) -> String {
    let entry = lanekeeper_testing::entry(PROGRAM);
    let plan = Plan::from_text(&entry, Options::default()).unwrap();
    show(&PlanView::new(&entry, &plan))
}

#[test]
fn text() {
    assert_snapshot!(viewed(|view| view.text()));
}

#[test]
fn tape() {
    assert_snapshot!(viewed(|view| view.tape_text()));
}

#[test]
fn json() {
    assert_snapshot!(viewed(|view| view.json().to_string().replace("},{", "},\n{")));
}

#[test]
fn length_faults() {
    let mut listing = String::new();
    for value in [
        "x + [1, 2]",
        "shift(x, by: 1, fill: y)",
        "range(count: sum(x))",
        "shift(x, by: 1 / 2, fill: 0)",
        "range(count: 1 - 1)",
        "range(count: 1e300 * 1)",
        "groups(x)",
    ] {
        let entry = crate::entry("Column[Float]", &format!("return {value}"));
        let error = Plan::from_text(&entry, Options::default()).unwrap_err();
        listing += &format!("{value}\n    {error}\n");
    }
    assert_snapshot!(listing);
}
