//! Holds the examples in the documentation against the real binary.

use std::collections::HashMap;

use crate::harness::{MIX, Project};

const README: &str = include_str!("../../README.md");
const MANUAL: &str = include_str!("../../docs/language.md");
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
        let items = |key: &str| {
            report[key].as_array().unwrap().iter().map(|item| (item["line"].as_u64().unwrap(), item))
        };
        let comments =
            (1..).zip(example.lines()).filter_map(|(line, text)| Some((line, text.split_once("// ")?.1)));

        let is_diagnostic =
            |comment: &str| comment.starts_with("error: ") || comment.starts_with("warning: ");
        let expected = comments
            .clone()
            .filter(|(_, comment)| is_diagnostic(comment))
            .map(|(line, comment)| (line, comment.to_owned()));
        let found = items("diagnostics").map(|(line, found)| {
            (line, format!("{}: {}", found["severity"], found["code"]).replace('"', ""))
        });
        let mut found: Vec<_> = found.collect();
        found.sort();
        assert_eq!(found, expected.collect::<Vec<_>>(), "in:\n{example}\n{:#}", report["diagnostics"]);

        let classes: HashMap<_, _> = items("values").collect();
        for (line, class) in comments.filter_map(|(line, comment)| Some((line, comment.strip_prefix("is ")?)))
        {
            assert_eq!(classes[&line]["class"], class, "line {line} of:\n{example}");
        }
    }
}

/// The commands of one block run in turn in one folder.
#[test]
fn transcripts_show_what_lane_prints() {
    for transcript in [README, COMMANDS, PLAN].into_iter().flat_map(|page| blocks(page, "console")) {
        let project = Project::new().with("examples/mix.lane", MIX);
        assert_eq!(project.replay(transcript), transcript);
    }
}
