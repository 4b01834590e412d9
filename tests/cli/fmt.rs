//! `lane fmt`. The style itself is tested in the syntax crate.

use crate::harness::{MIX, Project};

const MESSY: &str = "package app\nfunc main( )Float{return unknown+1 // kept\n}";
const TIDY: &str = "package app\n\nfunc main() Float {\n    return unknown + 1 // kept\n}\n";
const BROKEN: &str = "package app\nfunc main( )Float{return 1+}";

#[test]
fn a_folder_is_formatted_in_place_even_where_names_are_unknown() {
    let project = Project::new().with("src/messy.lane", MESSY).with("src/tidy.lane", TIDY);
    let ran = project.lane("fmt src").exits(0).prints("").says("messy.lane");
    assert!(!ran.stderr.contains("tidy.lane"));
    assert_eq!([project.read("src/messy.lane"), project.read("src/tidy.lane")], [TIDY; 2]);
}

#[test]
fn check_lists_the_files_that_differ_and_writes_nothing() {
    let project = Project::new().with("messy.lane", MESSY).with("tidy.lane", TIDY);
    project.lane("fmt --check messy.lane tidy.lane").exits(5).prints("messy.lane\n");
    assert_eq!(project.read("messy.lane"), MESSY);
    project.lane("fmt --check tidy.lane").exits(0).prints("");
}

#[test]
fn standard_input_goes_to_standard_output() {
    let project = Project::new();
    for text in [MESSY, TIDY] {
        project.lane_reading("fmt -", text).exits(0).prints(TIDY);
    }
    project.lane_reading("fmt --check -", MESSY).exits(5).prints("<stdin>\n");
    project.lane_reading("fmt --check -", TIDY).exits(0).prints("");
    project.lane_reading("fmt -", BROKEN).exits(2).prints("").says("<stdin>:2:");
}

#[test]
fn a_malformed_file_is_left_alone_and_the_others_are_formatted() {
    let latin1 = [MESSY.as_bytes(), b" // caf\xe9"].concat();
    let project = Project::new().with("a.lane", BROKEN).with("b.lane", &latin1).with("c.lane", MESSY);
    project.lane("fmt a.lane b.lane c.lane").exits(2).says("left a.lane alone").says("left b.lane alone");
    assert_eq!([project.read("a.lane"), project.read("c.lane")], [BROKEN, TIDY]);
    assert_eq!(std::fs::read(project.path("b.lane")).unwrap(), latin1);
    project.lane("fmt a.lane missing.lane").exits(3).says("cannot read missing.lane");
}

#[test]
fn a_file_is_not_formatted_past_the_size_limit() {
    let padding = "x".repeat(16 * 1024 * 1024 - MESSY.len() - "//".len());
    let project = Project::new().with("full.lane", format!("{MESSY}//{padding}"));
    project.lane("fmt full.lane").exits(2).says("formatting would take it past 16 MiB");
    assert!(project.read("full.lane").starts_with(MESSY));
}

#[test]
fn folders_that_tools_fill_are_rewritten_only_when_named() {
    let foreign = ["node_modules/p/a.lane", "build/debug/b.lane", "env/lib/c.lane"];
    let untidy_mix = MIX.replace("    x := ", "x:=");
    for command in ["fmt", "fix"] {
        let mut project = Project::new().with("build/CACHEDIR.TAG", "").with("env/pyvenv.cfg", "");
        for name in foreign.into_iter().chain(["target/mine.lane"]) {
            project = project.with(name, &untidy_mix);
        }
        assert_eq!(project.lane("check --format short .").exits(1).stdout.lines().count(), 4);
        project.lane(&format!("{command} .")).exits(0);
        assert_ne!(project.read("target/mine.lane"), untidy_mix);
        assert_eq!(foreign.map(|name| project.read(name) == untidy_mix), [true; 3]);
        project.lane(&format!("{command} node_modules build env/lib/c.lane")).exits(0);
        assert_eq!(foreign.map(|name| project.read(name) == untidy_mix), [false; 3]);
    }
}
