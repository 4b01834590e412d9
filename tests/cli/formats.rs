//! The four formats of `lane check`. The README's report is held against the real one in `docs`.

use serde_json::{Value, json};

use crate::harness::{MIX, Project, program};

fn places(items: &Value, keys: [&str; 3]) -> Value {
    items.as_array().unwrap().iter().map(|item| json!(keys.map(|key| &item[key]))).collect()
}

#[test]
fn short_is_one_line_for_each_diagnostic() {
    let ran = Project::new().with("mix.lane", MIX).lane("check --format short mix.lane").exits(1);
    assert!(ran.stdout.starts_with("mix.lane:8:5: error[class-violation]: `spread` demands replay"));
    assert_eq!(ran.stdout.lines().count(), 1);
}

#[test]
fn json_has_classes_kernels_and_the_chain() {
    let report = Project::new().with("mix.lane", MIX).lane("check --format json ./mix.lane").exits(1).json();
    assert_eq!(
        ["path", "verdict", "result_class"].map(|key| &report[key]),
        ["./mix.lane", "rejected", "approx"]
    );
    assert_eq!(
        report["values"][1],
        json!({"function": "main", "name": "partial", "line": 5, "column": 5, "class": "approx"})
    );
    assert_eq!(
        places(&report["kernels"], ["kernel", "line", "column"]),
        json!([["fold_free", 5, 16], ["fold_replay", 8, 22]])
    );
    let error = &report["diagnostics"][0];
    assert_eq!(["line", "column", "end_line", "end_column"].map(|key| &error[key]), [8, 5, 8, 11]);
    assert_eq!(["severity", "computed", "demanded"].map(|key| &error[key]), ["error", "approx", "replay"]);
    assert_eq!(
        places(&error["chain"], ["role", "line", "column"]),
        json!([
            ["step", 8, 22],
            ["step", 8, 34],
            ["step", 6, 18],
            ["step", 6, 28],
            ["origin", 5, 16],
            ["escape", 7, 23]
        ])
    );
}

#[test]
fn sarif_is_one_log_with_the_chain_as_a_code_flow() {
    let log =
        Project::new().with("src/é#1.lane", MIX).lane("check --format sarif . gone.lane").exits(3).json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "class-violation"
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "src/%C3%A9%231.lane"},
            "region": {"startLine": 8, "startColumn": 5, "endLine": 8, "endColumn": 11},
        })
    );
    let origin = &result["codeFlows"][0]["threadFlows"][0]["locations"][4];
    assert_eq!(origin["kinds"], json!(["origin"]));
    assert_eq!(origin["location"]["physicalLocation"]["region"]["startLine"], 5);
}

#[test]
fn sarif_has_what_code_scanning_needs() {
    let run_on = |body: &str| {
        Project::new().with("a.lane", program(body)).lane("check --format sarif a.lane").json()["runs"][0]
            .take()
    };
    let fingerprints = |run: &Value| -> Vec<Value> {
        let results = run["results"].as_array().unwrap();
        results
            .iter()
            .map(|result| result["partialFingerprints"]["primaryLocationLineHash"].clone())
            .collect()
    };
    let run = run_on("return gone + gone");
    let [first, second] = &fingerprints(&run)[..] else { panic!("{run}") };
    assert!(first.is_string() && first != second);
    assert_eq!(fingerprints(&run_on("// Moved down.\n    return gone + gone")), fingerprints(&run));
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        // GitHub takes at most 1,024 characters.
        assert!((20..=1024).contains(&rule["fullDescription"]["text"].as_str().unwrap().len()), "{rule}");
    }
    let unclosed = run_on("return {a: 1");
    let message = unclosed["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains("`}}`"), "{message}");
}

#[test]
fn diagnostics_past_the_cap_are_counted() {
    let typos: String = (0..203).map(|index| format!("_v{index} := missing\n")).collect();
    let project = Project::new().with("a.lane", program(&(typos + "return 1")));
    project
        .lane("check a.lane")
        .exits(2)
        .says("a.lane: 3 more errors not shown")
        .says("malformed: 203 errors");
    assert_eq!(project.lane("check --format json a.lane").json()["omitted_errors"], 3);
}

#[test]
fn a_huge_line_is_clipped_around_its_mark() {
    let terms = "1 + ".repeat(20_000);
    let text = program(&format!("return {terms}missing + {terms}1 // {}", "é".repeat(99)));
    let ran = Project::new().with("a.lane", text).lane("check a.lane").exits(2).says("a.lane:3:80008");
    let rows: Vec<_> = ran.stderr.lines().skip_while(|row| !row.starts_with(" 3 │ …")).collect();
    let column = |row: &str, text: &str| row[..row.find(text).unwrap()].chars().count();
    assert_eq!(column(rows[0], "missing"), column(rows[1], "───┬───"));
    assert!(rows[0].ends_with('…') && ran.stderr.len() < 1000, "{}", ran.stderr);
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let project = Project::new().with("a.lane", program("return missing // \u{1b}[2J\u{2028}\u{c}after"));
    assert!(!project.lane("check --color always a.lane").exits(2).stderr.contains("\u{1b}[2J"));
    project.lane("check a.lane").says("return missing // \u{fffd}[2J\u{fffd}\u{fffd}after");
}
