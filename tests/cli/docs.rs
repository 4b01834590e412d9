//! Holds the examples in the documentation against the real binary.

use std::collections::HashMap;

use insta::assert_snapshot;
use serde_json::Value;

use crate::harness::{MIX, Project, without_trailing_blanks};

const README: &str = include_str!("../../README.md");
const AUDIT: &str = include_str!("../../examples/audit.lane");
const MANUAL: &str = include_str!("../../docs/language.md");
const FROM_NUMPY: &str = include_str!("../../docs/from-numpy.md");
const PLAN: &str = include_str!("../../docs/plan.md");
const COMMANDS: &str = include_str!("../../docs/commands.md");

/// The bodies of the fenced blocks in one language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let bodies: Vec<_> = fenced.filter(|(info, _)| *info == language).map(|(_, body)| body).collect();
    assert!(!bodies.is_empty(), "the page has no {language} example");
    bodies
}

/// An example is saved under its package name, so later ones can import it. A line that ends in `// error: CODE`
/// or `// warning: CODE` has that diagnostic, and no other line has any. One that ends in `// is CLASS` binds a
/// value of that class.
#[test]
fn the_manuals_examples_check_as_their_comments_say() {
    let mut project = Project::new();
    for example in blocks(MANUAL, "lane") {
        let package = example.lines().find_map(|line| line.strip_prefix("package ")).unwrap();
        project = project.with(&format!("{package}.lane"), example);
        let report = project.lane(&format!("check --format json {package}.lane")).json();
        let mut expected_diagnostics = Vec::new();
        let mut expected_classes = Vec::new();
        for (line, text) in (1..).zip(example.lines()) {
            let Some((_, comment)) = text.split_once("// ") else { continue };
            if comment.starts_with("error: ") || comment.starts_with("warning: ") {
                expected_diagnostics.push((line, comment.to_owned()));
            } else if let Some(class) = comment.strip_prefix("is ") {
                expected_classes.push((line, class));
            }
        }

        let mut diagnostics = Vec::new();
        for (line, diagnostic) in by_line(&report["diagnostics"]) {
            let severity = diagnostic["severity"].as_str().unwrap();
            let code = diagnostic["code"].as_str().unwrap();
            diagnostics.push((line, format!("{severity}: {code}")));
        }
        diagnostics.sort();
        assert_eq!(diagnostics, expected_diagnostics, "in:\n{example}\n{:#}", report["diagnostics"]);

        let values: HashMap<_, _> = by_line(&report["values"]).collect();
        for (line, class) in expected_classes {
            assert_eq!(values[&line]["class"], class, "line {line} of:\n{example}");
        }
    }
}

/// The objects in a JSON array, each with its line.
fn by_line(items: &Value) -> impl Iterator<Item = (u64, &Value)> {
    items.as_array().unwrap().iter().map(|item| (item["line"].as_u64().unwrap(), item))
}

/// The commands of one block run in turn in one folder.
#[test]
fn transcripts_show_what_lane_prints() {
    for transcript in [README, COMMANDS, PLAN].into_iter().flat_map(|page| blocks(page, "console")) {
        let project = Project::new()
            .with("examples/mix.lane", MIX)
            .with("examples/audit.lane", AUDIT)
            .with("examples/sales_by_region.lane", include_str!("../../examples/sales_by_region.lane"))
            .with("examples/data/sales.csv", include_str!("../../examples/data/sales.csv"))
            .with("examples/data/lineitem.csv", include_str!("../../examples/data/lineitem.csv"))
            .with("report.lane", blocks(README, "lane")[0]);
        assert_eq!(project.replay(transcript), without_trailing_blanks(transcript));
    }
}

/// This runs our side of each example. `tests/from_numpy.py` compares the values with Python's.
#[test]
fn each_translation_from_numpy_gives_its_value() {
    let lane_blocks = blocks(FROM_NUMPY, "lane");
    let (data, programs) = lane_blocks.split_first().unwrap();
    let values = |program: &str| {
        let project =
            Project::new().with("sales.csv", blocks(FROM_NUMPY, "csv")[0]).with("main.lane", program);
        project.lane("run main.lane --target oracle").exits(0).stdout.trim_end().replace('\n', "; ")
    };
    let mut listing = String::new();
    for row in FROM_NUMPY.lines() {
        let Some((_, ours)) = row.strip_suffix("` |").and_then(|row| row.split_once("` | `")) else {
            continue;
        };
        let program = format!("package p\nfunc main() Matrix {{\n{data}return {ours}\n}}\n");
        listing += &format!("{ours}\n    {}\n", values(&program));
    }
    for program in programs {
        listing += &format!("{}\n    {}\n", program.lines().next().unwrap(), values(program));
    }
    assert_snapshot!(listing);
}
