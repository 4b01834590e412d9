//! `lane bless`.

use crate::harness::{Project, program};

const TOTAL: &str = "x := source(file: \"t.csv\", column: \"x\")\nreplay total := sum(x)\nreturn total";

fn unblessed() -> Project {
    Project::new().with("p.lane", program(TOTAL)).with("t.csv", "x\n0.5\n2\n")
}

#[test]
fn a_blessing_is_of_the_values_and_only_update_replaces_it() {
    let project = unblessed();
    project.lane("check p.lane").exits(1);
    project.lane("bless p.lane").exits(0).says("blessed 1 source in p.lane");
    let blessed = project.read("p.lane");
    let checksum = blessed.split('"').nth(1).unwrap();
    assert_eq!(blessed, program(&format!("@bless(\"{checksum}\") {TOTAL}")));

    let project = project.with("t.csv", "id;X\r\n1;0,50\r\n2;2\r\n");
    project.lane("bless --update p.lane").exits(0).says("nothing to bless");
    project.lane("run p.lane").exits(0).prints("2.5\n");

    let project = project.with("t.csv", "x\n2\n0.5\n");
    let stale = project.lane("bless p.lane").exits(4).says("p.lane:3").says("lane bless --update p.lane");
    let failed = project.lane("run p.lane").exits(4).prints("");
    assert_eq!(project.read("p.lane"), blessed);
    project.lane("bless --update p.lane").exits(0);
    for ran in [stale, failed] {
        ran.says(checksum).says(project.read("p.lane").split('"').nth(1).unwrap());
    }
    project.lane("run p.lane").exits(0).prints("2.5\n");
}

#[test]
fn a_counted_source_is_blessed_for_one_world() {
    let body = "loose := source(count: 4)\nreplay total := sum(source(count: 8))\nreturn total + sum(loose)";
    let project = Project::new().with("p.lane", program(body));
    project.lane("bless p.lane --world 2").exits(0).says("blessed 1 source");
    project.lane("run p.lane --world 2").exits(0);
    project.lane("run p.lane").exits(4);
}

#[test]
fn unreadable_data_and_malformed_programs_change_nothing() {
    let project = unblessed().with("t.csv", "y\n1\n").with("bad.lane", program(&format!("{TOTAL} +")));
    project.lane("bless p.lane").exits(4).says("no column `x`");
    project.lane("bless bad.lane").exits(2);
    project.lane_reading("bless -", &program(TOTAL)).exits(3);
    assert_eq!(project.read("p.lane"), program(TOTAL));
}

#[test]
fn an_import_is_named_and_left_alone() {
    let library = program(TOTAL).replace("app", "lib").replace("main", "total");
    let importer = "package app\nimport \"lib.lane\"\nfunc main() Float {\nreturn lib.total()\n}\n";
    let project = unblessed().with("lib.lane", &library).with("p.lane", importer);
    project.lane("bless p.lane").exits(1).says("run `lane bless lib.lane`");
    assert_eq!(project.read("lib.lane"), library);
    project.lane("bless lib.lane").exits(0);
    project.lane("bless p.lane").exits(0).says("nothing to bless");
}

#[test]
fn a_source_that_can_have_no_checksum_is_explained() {
    let text = "package app\nfunc f(n Float) replay Float {\nx := source(count: n)\nreturn sum(x)\n}\n";
    Project::new()
        .with("p.lane", text)
        .lane("bless p.lane")
        .exits(1)
        .says("known only when the program runs");
}
