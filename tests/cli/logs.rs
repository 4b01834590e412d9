//! Logs under `LANE_LOG`.

use crate::harness::{Project, Ran, program};

/// Runs a program that reads a file, so that two crates have something to log.
fn run_with_log(setting: &str) -> Ran {
    let text = program("return fsum(source(file: \"d.csv\", column: \"x\"))");
    let project = Project::new().with("a.lane", text).with("d.csv", "x\n1\n2\n");
    Ran::from(project.command("run a.lane").env("LANE_LOG", setting)).exits(0).prints("3\n")
}

#[test]
fn a_level_logs_each_span_with_its_time() {
    let ran = run_with_log("debug").says("check_file{path=\"a.lane\"}").says("read_file{");
    assert!(ran.stderr.contains("close time.busy="), "{}", ran.stderr);
}

#[test]
fn a_directive_picks_one_crate() {
    let ran = run_with_log("error, lanekeeper_data=debug").says("read_file{");
    assert!(!ran.stderr.contains("check_file"), "{}", ran.stderr);
}

#[test]
fn an_empty_setting_or_a_high_level_logs_nothing() {
    for setting in ["", "off", "error"] {
        assert_eq!(run_with_log(setting).stderr, "");
    }
}

#[test]
fn a_bad_setting_is_a_warning() {
    insta::assert_snapshot!(run_with_log("verbose").stderr, @"warning: LANE_LOG is `verbose`, so nothing is logged; give a level such as `debug`, or a list such as `warn,lanekeeper_data=debug`");
    run_with_log("lane=loud").says("warning: LANE_LOG is `lane=loud`");
}

#[test]
fn a_log_that_nobody_reads_changes_no_status() {
    let project = Project::new().with("a.lane", program("return 1"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::from(project.command("run a.lane").env("LANE_LOG", "debug").stderr(writer)).exits(0).prints("1\n");
}
