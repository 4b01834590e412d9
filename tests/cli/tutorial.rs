//! Follows the tutorial as a reader would, and then guards its program as the page on automation says.

use std::path::Path;
use std::process::Command;

use crate::harness::{Project, Ran};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const AUTOMATION: &str = include_str!("../../docs/automation.md");

/// A `…` in a shown line stands for any text.
fn fits(shown: &str, printed: &str) -> bool {
    let line_fits = |(shown, printed): (&str, &str)| match shown.split_once('…') {
        Some((start, end)) => printed.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => shown.trim_end() == printed,
    };
    shown.lines().count() == printed.lines().count() && shown.lines().zip(printed.lines()).all(line_fits)
}

/// Replays each transcript. Any other block is saved under the last name of its kind in the text above it.
fn followed() -> Project {
    let parts: Vec<_> = TUTORIAL.split("```").collect();
    let mut project = Project::new();
    for [text, block] in parts.as_chunks().0 {
        let (kind, body) = block.split_once('\n').unwrap();
        if kind != "console" {
            let name = text.rsplit('`').find(|word| word.ends_with(&format!(".{kind}"))).unwrap();
            project = project.with(name, body);
            continue;
        }
        let printed = project.replay(body);
        assert!(fits(body, &printed), "the tutorial shows:\n{body}\nbut `lane` prints:\n{printed}");
    }
    project
}

#[test]
fn the_tutorial_shows_what_lane_prints() {
    assert!(followed().read("report.golden").contains("output variance replay 1"));
}

#[test]
#[cfg(unix)]
fn the_script_for_ci_fails_on_a_stale_golden_file_and_on_a_broken_demand() {
    let script = AUTOMATION.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
    let folder = Path::new(env!("CARGO_BIN_EXE_lane")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let check = |project: &Project| {
        let script = format!("git init -q . && git add .\n{script}");
        let mut shell = Command::new("sh");
        // No inherited variable may point Git at the repository that is being tested.
        Ran::from(shell.args(["-c", &script]).current_dir(project.path("")).env_clear().env("PATH", &path))
    };
    let project = followed();
    check(&project).exits(5);
    project.lane("verify report.lane --golden report.golden --update").exits(0);
    check(&project).exits(0);
    let unpinned = project.read("report.lane").replace(", order: tree", "");
    check(&project.with("report.lane", unpinned)).exits(1);
}
