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
    assert_eq!(blessed, program(&format!("@bless(\"{checksum}\")\n{TOTAL}")));

    let project = project.with("t.csv", "id;X\r\n1;0,50\r\n2;2\r\n");
    project.lane("bless --update p.lane").exits(0).says("nothing to bless");
    project.lane("run p.lane").exits(0).prints("2.5\n");

    let project = project.with("t.csv", "x\n2\n0.5\n");
    let stale = project.lane("bless p.lane").exits(4).says("p.lane:4").says("lane bless --update p.lane");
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
    for command in ["run", "bless"] {
        project
            .lane(&format!("{command} p.lane --world 3"))
            .exits(4)
            .says("`lane bless --update --world 3 p.lane`");
    }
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

#[test]
fn a_formatted_file_stays_formatted() {
    let long = "x := source(file: \"t.csv\", column: \"x\")\n@bless y := source(file: \"t.csv\", column: \"x\")\n\
        replay total := sum(x + y) + sum(source(file: \"t.csv\", column: \"x\")) + sum(source(count: 1000)) + 1000000\nreturn total";
    let project = unblessed().with("p.lane", program(long));
    project.lane("fmt p.lane").exits(0);
    project.lane("bless p.lane").exits(0).says("blessed 4 sources");
    project.lane("fmt --check p.lane").exits(0);
}

#[test]
fn messages_give_paths_from_the_working_folder() {
    let project = Project::new().with("app/p.lane", program(&format!("@bless(1) {TOTAL}")));
    project.lane("run app/p.lane").exits(4).says("cannot read app/t.csv");
    let project = project.with("app/t.csv", "x\none\n");
    project.lane("run app/p.lane").exits(4).says(" app/t.csv, row 2");
    project
        .with("app/t.csv", "x\n1\n")
        .lane("run app/p.lane")
        .exits(4)
        .says("`lane bless --update app/p.lane`");
}

#[test]
fn one_checksum_is_not_put_on_a_record_of_sources() {
    let text = program(
        "r := {a: source(count: 2), b: source(count: 3)}\n@bless s := r\nreplay t := sum(s.a)\nreturn t",
    );
    let project = Project::new().with("p.lane", &text);
    project.lane("bless p.lane").exits(0).says("covers a whole record");
    assert_eq!(project.read("p.lane"), text);
}

#[test]
fn each_caller_that_blesses_a_source_gets_its_own_checksum() {
    let text = program("@bless(1) a := f(2)\n@bless(1) b := f(3)\nreplay t := sum(a) + sum(b)\nreturn t")
        + "func f(n Float) Column[Float] { return source(count: n) }\n";
    let project = Project::new().with("p.lane", text);
    project.lane("bless --update p.lane").exits(0).says("blessed 2 sources");
    project.lane("run p.lane").exits(0);
}

#[test]
fn a_source_inside_another_is_blessed_by_a_second_run() {
    let project = Project::new()
        .with("p.lane", program("replay t := sum(source(count: len(source(count: 3))))\nreturn t"));
    project.lane("bless p.lane").exits(1).says("run `lane bless` again");
    project.lane("bless p.lane").exits(0);
    project.lane("run p.lane").exits(0);
}

/// The first release blessed it, so its key has a checksum of the numbers alone.
const REGIONS: &str = include_str!("fixtures/regions.lane");
const REGIONS_TABLE: &str = include_str!("fixtures/regions.csv");
const GROUPS: &str = "k := source(file: \"t.csv\", column: \"k\", as: key)\nexact n := fsum(k)\nreturn n";

#[test]
fn a_keys_checksum_covers_its_labels() {
    let project = Project::new().with("p.lane", program(GROUPS)).with("t.csv", "k\nwest\nÅland\n west\n");
    project.lane("bless p.lane").exits(0);
    let numbers = [0.0_f64, 1.0, 0.0].map(f64::to_le_bytes).concat();
    let bytes =
        [&numbers[..], &4_u64.to_le_bytes(), b"west", &6_u64.to_le_bytes(), "Åland".as_bytes()].concat();
    let blessing = format!("@bless(\"blake3+labels:{}\")", blake3::hash(&bytes));
    assert_eq!(project.read("p.lane"), program(&format!("{blessing}\n{GROUPS}")));
    project.lane("run p.lane").exits(0).prints("1\n");

    let project = project.with("t.csv", "k\nnorth\nsouth\nnorth\n");
    project.lane("run p.lane").exits(4).says("has changed since it was blessed");
    project.lane("bless p.lane").exits(4).says("the data has changed");
    project.lane("bless --update p.lane").exits(0).says("blessed 1 source");
    project.lane("run p.lane").exits(0).prints("1\n");
}

#[test]
fn a_keys_older_checksum_keeps_its_meaning_until_update_upgrades_it() {
    let renamed = REGIONS_TABLE.replace("east", "north");
    let project = Project::new().with("p.lane", REGIONS).with("regions.csv", &renamed);
    project.lane("run p.lane").exits(0);
    project.lane("bless p.lane").exits(0).says("does not cover its labels").says("nothing to bless");
    assert_eq!(project.read("p.lane"), REGIONS);

    let project = project.with("regions.csv", REGIONS_TABLE);
    project.lane("bless --update p.lane").exits(0).says("blessed 1 source");
    assert_eq!(project.read("p.lane").matches("blake3+labels:").count(), 1);
    project.lane("bless --update p.lane").exits(0).says("nothing to bless");
    project.lane("run p.lane").exits(0);
    project.with("regions.csv", renamed).lane("run p.lane").exits(4);
}

#[test]
fn only_a_key_can_have_a_checksum_of_labels() {
    for source in ["source(count: 3)", "source(file: \"t.csv\", column: \"x\")"] {
        let body = format!("@bless(\"blake3+labels:{}\") x := {source}\nreturn sum(x)", "0".repeat(64));
        Project::new()
            .with("p.lane", program(&body))
            .lane("check p.lane")
            .exits(2)
            .says("bad-bless")
            .says("`as: key`");
    }
}

#[test]
fn emitted_c_keeps_its_signature_and_says_that_it_checks_no_labels() {
    let project = Project::new().with("p.lane", REGIONS).with("regions.csv", REGIONS_TABLE);
    assert_eq!(project.lane("lower p.lane --emit c -o p.c").exits(0).stderr, "");
    project.lane("bless --update p.lane").exits(0);
    let warning = "does not check the `blake3+labels` checksum of `in_region`";
    project.lane("lower p.lane --emit c -o p.c").exits(0).says(warning);
    let header = project.read("p.h");
    assert!(header.contains(warning), "{header}");
    let declaration = |header: &str| header.rsplit_once("\nint ").unwrap().1.to_owned();
    assert_eq!(declaration(&header), declaration(include_str!("fixtures/regions.h")));
}

#[test]
fn a_table_is_blessed_once_with_the_bytes_of_its_file() {
    let body = "t := table(file: \"t.csv\")\nexact total := fsum(t.x * t.y) + fsum(table(file: \"u.csv\").z)\nreturn total";
    let project =
        Project::new().with("p.lane", program(body)).with("t.csv", "x,y\n1,2\n").with("u.csv", "z\n3\n");
    project.lane("bless p.lane").exits(0).says("blessed 2 sources");
    let annotation = |bytes: &str| format!("@bless(\"blake3:{}\")\n", blake3::hash(bytes.as_bytes()));
    let blessed = format!(
        "{}t := table(file: \"t.csv\")\n{}data := table(file: \"u.csv\")\n\
         exact total := fsum(t.x * t.y) + fsum(data.z)\nreturn total",
        annotation("x,y\n1,2\n"),
        annotation("z\n3\n")
    );
    assert_eq!(project.read("p.lane"), program(&blessed));
    project.lane("run p.lane").exits(0).prints("5\n");

    let project = project.with("t.csv", "x,renamed\n1,2\n");
    project.lane("run p.lane").exits(4).says("has changed since it was blessed");

    // The numbers are the same, but the bytes are not.
    let project = project.with("t.csv", "x,y\n1.0,2\n");
    project.lane("run p.lane").exits(4).prints("").says("has changed since it was blessed");
    project.lane("bless p.lane").exits(4).says("the data has changed");
    project.lane("bless --update p.lane").exits(0).says("blessed 1 source");
    project.lane("run p.lane").exits(0).prints("5\n");
}

#[test]
fn the_checksum_of_a_table_is_compared_though_nothing_reads_it() {
    let body = format!("@bless(\"blake3:{}\")\nt := table(file: \"t.csv\")\nreturn 1", "0".repeat(64));
    let project = Project::new().with("p.lane", program(&body));
    for command in ["run p.lane", "bless --update p.lane"] {
        project.lane(command).exits(4).says("cannot read t.csv");
    }
    let project = project.with("t.csv", "x\n1\n");
    project.lane("run p.lane").exits(4).says("has changed since it was blessed");
    project.lane("bless --update p.lane").exits(0).says("blessed 1 source");
    project.lane("run p.lane").exits(0).prints("1\n");
}
