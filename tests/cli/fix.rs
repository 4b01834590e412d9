//! `lane fix`.

use crate::harness::{IMPORTER, LIBRARY, MIX, Project, fixed_mix, program};

#[test]
fn it_pins_the_origin_and_then_has_nothing_to_do() {
    let project = Project::new().with("mix.lane", MIX);
    project.lane("fix mix.lane").exits(0).prints("").says("fixed mix.lane: 1 edit\n");
    assert_eq!(project.read("mix.lane"), fixed_mix());
    project.lane("fix mix.lane").exits(0).says("nothing to fix");
}

#[test]
fn every_other_byte_is_kept() {
    let saved_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\t// é\r\n"));
    let project = Project::new().with("mix.lane", saved_on_windows(MIX));
    project.lane("fix .").exits(0);
    assert_eq!(project.read("mix.lane"), saved_on_windows(&fixed_mix()));
}

#[test]
fn a_diff_writes_nothing() {
    let project = Project::new().with("mix.lane", MIX);
    let diff = project.lane("fix --diff mix.lane").exits(0).stdout;
    insta::assert_snapshot!(diff);
    assert_eq!(project.read("mix.lane"), MIX);
}

#[test]
fn standard_input_is_filtered() {
    for text in [MIX, &fixed_mix()] {
        Project::new().lane_reading("fix -", text).exits(0).prints(&fixed_mix());
    }
}

#[test]
fn an_import_is_edited_only_if_it_was_given() {
    let project = Project::new().with("main.lane", IMPORTER).with("lib/stats.lane", LIBRARY);
    project.lane("fix main.lane").exits(1).says("main.lane: rejected");
    project.lane_reading("fix -", IMPORTER).exits(1).says("`lane fix - lib/stats.lane`");
    assert_eq!(project.read("lib/stats.lane"), LIBRARY);
    project.lane("fix .").exits(0);
    assert_eq!(project.read("lib/stats.lane"), LIBRARY.replace("sum(x)", "sum(x, order: tree)"));
}

#[test]
fn pinning_an_import_for_one_file_does_not_break_another() {
    let serial = IMPORTER.replace("replay", "exact").replace("pinned + loose", "pinned");
    let project =
        Project::new().with("a.lane", serial).with("b.lane", IMPORTER).with("lib/stats.lane", LIBRARY);
    project.lane("check a.lane").exits(0);
    project.lane("fix .").exits(0);
    assert_eq!(project.read("lib/stats.lane"), LIBRARY.replace("sum(x)", "sum(x, order: oracle)"));
}

#[test]
fn it_neither_blesses_nor_touches_a_malformed_file() {
    let unblessed = program("x := source(count: 9)\nreplay total := sum(x)\nreturn total");
    for (text, status) in [(unblessed, 1), (format!("{MIX}func"), 2)] {
        let project = Project::new().with("a.lane", &text);
        project.lane("fix a.lane").exits(status).says("error[");
        assert_eq!(project.read("a.lane"), text);
    }
}

#[test]
fn a_file_that_cannot_be_written_is_reported() {
    let project = Project::new().with("mix.lane", MIX);
    let mut permissions = project.path("mix.lane").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(project.path("mix.lane"), permissions).unwrap();
    project.lane("fix mix.lane").exits(3).says("cannot write mix.lane: the file is read-only");
    assert_eq!(project.read("mix.lane"), MIX);
}

#[test]
fn a_fix_never_takes_a_file_past_the_size_limit() {
    let text = format!("{MIX}//{}", "-".repeat(lanekeeper_analysis::MAX_SOURCE_BYTES - MIX.len() - 2));
    let project = Project::new().with("mix.lane", &text);
    project.lane("fix mix.lane").exits(3).says("past 16 MiB");
    assert!(project.read("mix.lane") == text);
}

#[test]
fn an_import_that_needs_the_edit_is_named() {
    let project = Project::new()
        .with("lib.lane", "package lib\nfunc total(x Column[Float]) Float { return sum(x) }\n")
        .with("p.lane", "package p\nimport \"lib.lane\"\nfunc main() Float {\na := lib.total([1, 2])\nreplay b := a\nreturn a + b\n}\n");
    project.lane("fix p.lane").exits(1).says("run `lane fix p.lane lib.lane`");
    project.lane("fix p.lane lib.lane").exits(0);
}
