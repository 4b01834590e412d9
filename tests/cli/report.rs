//! The report for people, and the source lines that it draws.

use insta::assert_snapshot;

use crate::harness::{IMPORTER, LIBRARY, MIX, Project, program};

#[test]
fn a_chain_is_drawn_in_its_own_order() {
    assert_snapshot!(Project::new().with("mix.lane", MIX).transcript(&["check mix.lane"]));
}

#[test]
fn a_chain_crosses_files() {
    let project = Project::new().with("main.lane", IMPORTER).with("lib/stats.lane", LIBRARY);
    assert_snapshot!(project.transcript(&["check main.lane"]));
}

#[test]
fn a_warning_the_end_of_a_file_and_an_empty_file_are_drawn() {
    let project = Project::new()
        .with("spare.lane", program("\tspare := 1\n\treturn 2"))
        .with("cut.lane", "package app\nfunc main() Float {\n    return 1 +")
        .with("empty.lane", "");
    assert_snapshot!(project.transcript(&["check spare.lane", "check cut.lane", "check empty.lane"]));
}

#[test]
fn a_long_line_keeps_its_start_if_the_mark_is_there() {
    let text = program(&format!("return missing{}", " + 1".repeat(100)));
    assert_snapshot!(Project::new().with("a.lane", text).transcript(&["check a.lane"]));
}

/// Grey from the fixed palette cannot be read on a light background.
#[test]
fn only_marked_source_is_coloured() {
    const MAGENTA: &str = "\u{1b}[35m";
    let ran = Project::new().with("mix.lane", MIX).lane("check --color always mix.lane");
    assert!(!ran.stderr.contains("\u{1b}[38;5;"), "{:?}", ran.stderr);
    ran.says(&format!("partial := {MAGENTA}s"));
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
