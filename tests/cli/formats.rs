//! The formats of `lane check` that programs read. The one for people is in `report`.

use serde_json::{Value, json};

use crate::harness::{MIX, Project, program};

#[test]
fn short_is_one_line_for_each_diagnostic() {
    let ran = Project::new().with("mix.lane", MIX).lane("check --format short mix.lane").exits(1);
    insta::assert_snapshot!(ran.stdout, @"mix.lane:8:5: error[class-violation]: `spread` demands replay, but is approx: it depends on the free `sum` in `partial` (line 5).");
}

#[test]
fn json_has_classes_kernels_and_the_chain() {
    let report = Project::new().with("mix.lane", MIX).lane("check --format json ./mix.lane").exits(1).json();
    insta::assert_snapshot!(format!("{report:#}"));
}

#[test]
fn sarif_is_one_log_with_the_chain_as_a_code_flow() {
    let log =
        Project::new().with("src/é#1.lane", MIX).lane("check --format sarif . gone.lane").exits(3).json();
    let run = &log["runs"][0];
    let result = &run["results"][0];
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
