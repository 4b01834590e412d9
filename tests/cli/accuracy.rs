//! What `lane verify` says of accuracy, and of the size of a difference.

use insta::assert_snapshot;
use lanekeeper_backend::target::Target;
use lanekeeper_backend::verify::{self, RoundedRun};
use lanekeeper_backend::{Control, Job, Request};
use serde_json::{Value, json};

use crate::harness::{Project, program};

/// A one-way analysis of variance, on data with the pattern of NIST's SmLs09.
const ANOVA: &str = "package anova
func main() exact Float {
    @bless data := table(file: \"data.csv\")
    means := mean(data.y, key: data.group)
    offsets := means - mean(data.y)
    between := sum(count(key: data.group) * offsets * offsets) / 8
    residuals := data.y - means[key(data.group)]
    within := sum(residuals * residuals) / (len(data.y) - 9)
    return between / within
}
";

fn anova(text: &str) -> Project {
    let mut data = "group,y\n".to_owned();
    for (group, centre) in [4, 3, 5, 3, 5, 3, 5, 3, 5].into_iter().enumerate() {
        for tenths in [centre].into_iter().chain([centre - 1, centre + 1].repeat(1000)) {
            data += &format!("{group},1000000000000.{tenths}\n");
        }
    }
    Project::new().with("a.lane", text).with("data.csv", data)
}

fn report(project: &Project) -> Value {
    project.lane("verify a.lane --workers 1 --format json").exits(0).json()
}

fn with_body(body: &str) -> Project {
    Project::new().with("a.lane", program(body))
}

#[test]
fn a_stable_but_wrong_result_is_verified_and_the_means_to_change_are_named() {
    let found = report(&anova(ANOVA));
    assert_eq!(found["verdict"], "verified");
    let inaccurate = &found["outputs"][0]["inaccurate"];
    let [written, rounded] = [0, 1].map(|index| inaccurate["values"][index].as_f64().unwrap());
    // Doubles of this size are 0.0001 apart, which moves the certified 2,001 in its fourth digit.
    assert!((written - 2001.0).abs() > 1000.0 && (rounded - 2001.0).abs() < 2.0, "{inaccurate}");
    let sums = inaccurate["sums"].as_array().unwrap();
    let sums: Value = sums.iter().map(|sum| json!([sum["place"]["line"], sum["use"]])).collect();
    assert_eq!(sums, json!([[4, "fmean"], [5, "fmean"]]));

    let mended = report(&anova(&ANOVA.replace("mean(", "fmean(")));
    assert_eq!(mended["rounded_once"]["status"], "compared");
    assert_eq!(mended["outputs"][0]["inaccurate"], Value::Null);
}

#[test]
fn each_kind_of_sum_gets_the_bits_of_its_spelling_that_rounds_once() {
    let start = "x := [1e16, 1, -1e16, 1, 0.1]\nm := beside(x, x * 3)\nk := [1, 1, 1, 1, 0]\nreturn";
    for (written, rounded_once) in [
        ("sum(x, order: tree)", "fsum(x)"),
        ("sum_by(x, key: k, groups: 2)", "fsum_by(x, key: k, groups: 2)"),
        ("mean(x, where: k)", "fmean(x, where: k)"),
        ("mean(m, where: x != 7, key: k, groups: 3)", "fmean(m, where: x != 7, key: k, groups: 3)"),
        ("mean(transpose(m), axis: 1)", "fmean(transpose(m), axis: 1)"),
        ("dot(x, k)", "fsum(x * k)"),
        // Dividing the rounded sum of these does not give 0.1 back.
        ("mean([0.1, 0.1, 0.1]) - 0.1", "fmean([0.1, 0.1, 0.1]) - 0.1"),
        ("variance([0.1, 0.1, 0.1], ddof: 1)", "0"),
        ("sum([1e308, 1e308, -1e308])", "1e308"),
        (
            "iterate(times: 3, from: x, with: (c, t) => c + k * (k < 0) + mean(c) * (x == 1))[1]",
            "iterate(times: 3, from: x, with: (c, t) => c + k * (k < 0) + fmean(c) * (x == 1))[1]",
        ),
    ] {
        let found = report(&with_body(&format!("{start} {written}")));
        let inaccurate = &found["outputs"][0]["inaccurate"];
        let run = with_body(&format!("{start} {rounded_once}")).lane("run a.lane --format json");
        let expected = &run.exits(0).json()["outputs"][0];
        let index = inaccurate["row"].as_u64().expect(written) * expected["width"].as_u64().unwrap_or(1)
            + inaccurate["column"].as_u64().unwrap_or(0);
        assert_eq!(inaccurate["bits"][1], expected["bits"][index as usize], "{written}");
    }
}

#[test]
fn random_programs_over_matrices_can_be_run_with_their_sums_rounded_once() {
    let control = Control::default();
    let mut compared = 0;
    for seed in 0..60 {
        let text = lanekeeper_testing::matrix_program(seed);
        let job = Job::new(lanekeeper_testing::entry(&text), &Request::default(), &control).unwrap();
        // Only the rounded runs are under test, so one result stands for all the schedules.
        let outputs = Target::default().run(&job, &control).unwrap();
        let stand_in = |job: &Job, _| {
            let is_wanted = |name: &str| job.program.outputs.iter().any(|wanted| wanted.name == name);
            Ok(outputs.iter().filter(|output| is_wanted(&output.name)).cloned().collect())
        };
        let found = verify::run_with(&job, Target::default(), &control, &stand_in).unwrap();
        match found.rounded {
            RoundedRun::Compared => compared += 1,
            RoundedRun::NotNeeded => {}
            other => panic!("{other:?}\n{text}"),
        }
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn scans_products_and_small_differences_are_not_reported() {
    let start = "x := indices(count: 999)\nsmall := sum([0.1, 0.2, 0.3]) * 1e-30\nreturn";
    for body in [
        "scan(x, order: blocks)[998] - scan(x, order: oracle)[998] + small",
        "matmul(transpose(x), x * 0 + 1, order: tree) - matmul(transpose(x), x * 0 + 1, order: oracle) + small",
        "sum([1e16, 1, -1e16, 1]) + [0, 1.1e9]",
        "sum([1, 2, 3] * nan)",
        "sum([1, 2, 3] * inf)",
    ] {
        let found = report(&with_body(&format!("{start} {body}")));
        assert_eq!(found["rounded_once"]["status"], "compared", "{body}");
        assert_eq!(found["outputs"][0]["inaccurate"], Value::Null, "{body}");
    }
    let just_over = report(&with_body("return sum([1e16, 1, -1e16, 1]) + [0, 0.9e9]"));
    assert_eq!(just_over["outputs"][0]["inaccurate"]["values"], json!([1.0, 2.0]));
}

#[test]
fn a_rounded_run_that_fails_or_does_not_stop_changes_no_verdict() {
    for (body, status) in [
        ("return gather([5, 6], at: sum([1e16, 1, -1e16, 1], order: oracle))", "no-result"),
        (
            "x := [1e16, 1, -1e16, 1]\nreturn iterate(times: 2000000000, from: 0, \
             with: (c, t) => sum(x + c * 0, order: oracle), until: (c, t) => c == 1)",
            "unfinished",
        ),
    ] {
        let found = report(&with_body(body));
        assert_eq!([&found["verdict"], &found["rounded_once"]["status"]], ["verified", status]);
        assert_eq!(found["failures"], json!([]));
    }
}

#[test]
fn the_report_gives_values_beside_ulps_and_says_what_to_write() {
    let project = with_body("x := [1e16, 1, -1e16, 1]\nreturn (sum(x) == 0) + sum(x, order: tree)");
    let output = &report(&project)["outputs"][0];
    assert_eq!([&output["values"], &output["relative"]], [&json!([0.0, 1.0]), &json!(1.0)]);
    let printed = project.lane("verify a.lane --workers 1").exits(0).stdout;
    for words in [
        "4607182418800017408 ulps (0 to 1, relative difference 1)",
        "`result` may be inaccurate: it is 0, but 2 with each sum rounded once.",
        "once:\n  a.lane:4:24: write `fsum` for `sum`, and leave out `order:`\n\n",
    ] {
        assert!(printed.contains(words), "{printed}");
    }
}

const TOTALS: &str = "@bless t := table(file: \"t.csv\")\nreturn fsum(t.amount, key: t.region)";

#[test]
fn a_golden_mismatch_names_the_columns_and_the_values_that_its_ulps_count() {
    let project = with_body(TOTALS).with("t.csv", "region,amount\na,1\nb,1\nc,1\n");
    project.lane("verify a.lane --golden g --update").exits(0);
    let project = project.with("t.csv", "region,amount\na,1.5\nb,4\nd,1\n");
    let printed = project.lane("verify a.lane --golden g").exits(5).stdout;
    assert!(
        printed.contains("the input (`amount` in t.csv and the labels of `region`) changed"),
        "{printed}"
    );
    assert!(printed.contains("was 1, and is 1.5; the furthest went from 1 to 4"), "{printed}");
    let found = project.lane("verify a.lane --golden g --format json").exits(5).json();
    assert_eq!(found["golden"]["changed_inputs"], json!(["file#0", "labels#0"]));
    assert_eq!(found["golden"]["mismatches"][0]["relative"], 0.75);
}

#[test]
fn a_table_that_is_shown_and_texts_that_are_added_are_told_their_cause() {
    let project = with_body(TOTALS)
        .with("f.lane", "package f\nfunc f(x Column) Float { return sum(x) }\n")
        .with("t.csv", "region,amount\na,1\n");
    let shown = project.lane("run a.lane --show t.amount").exits(3).stderr;
    assert_snapshot!(shown, @"error: `t` is a table, and only a binding of numbers can be shown; bind one of its columns, as in `x := t.amount`, and show `x`");
    project
        .lane("run f.lane --entry f --arg x=t.csv:region")
        .exits(4)
        .says("the function computes with this argument");
}
