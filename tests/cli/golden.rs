//! Labels, entries and arguments in golden files, and the paths that cannot hold one.
//!
//! The `regions` fixtures were written by the first release, and are never updated.

use serde_json::{Value, json};

use crate::harness::{Project, Ran};

const REGIONS: &str = include_str!("fixtures/regions.lane");
const TABLE: &str = include_str!("fixtures/regions.csv");
const VERSION_1: &str = include_str!("fixtures/regions.golden");

const TOTALS: &str = "package app
func totals(scale Float, shift Float) Column[Float] {
    region := source(file: \"t.csv\", column: \"region\", as: key)
    amount := source(file: \"t.csv\", column: \"amount\")
    return fsum_by(amount * scale + shift, key: region, groups: groups(region))
}
";
const COMPARE: &str = "verify a.lane --entry totals --arg scale=2 --arg shift=0 --golden g";

fn stored(table: &str) -> Project {
    let project = Project::new().with("a.lane", TOTALS).with("t.csv", table);
    project.lane(&format!("{COMPARE} --update")).exits(0);
    project
}

/// The `golden` object of the report.
#[track_caller]
fn compared(project: &Project, command: &str, status: i32) -> Value {
    project.lane(&format!("{command} --format json")).exits(status).json()["golden"].take()
}

fn messages(golden: &Value) -> Vec<&str> {
    golden["mismatches"].as_array().unwrap().iter().map(|found| found["message"].as_str().unwrap()).collect()
}

#[test]
fn other_labels_are_a_mismatch() {
    let project =
        stored("region,amount\neast,1\nwest,2\n").with("t.csv", "region,amount\nnorth,1\nsouth,2\n");
    let golden = compared(&project, COMPARE, 5);
    assert_eq!(
        messages(&golden),
        [r#"`result` has other labels: it lost "east" and "west", and gained "north" and "south""#]
    );
    assert_eq!(golden["mismatches"][0]["kind"], "labels");
    assert_eq!(golden["changed_inputs"], json!(["file#0"]));
    assert_eq!(golden["program_changed"], false);
}

#[test]
fn a_label_that_is_not_written_out_is_covered_too() {
    let rows: String = (1000..2001).map(|row| format!("r{row},1\n")).collect();
    let table = format!("region,amount\n{rows}");
    let project = stored(&table).with("t.csv", table.replace("r1001", "r1001b"));
    let golden = compared(&project, COMPARE, 5);
    assert_eq!(messages(&golden), ["`result` has other labels, in rows that the file does not hold"]);
    let golden = compared(&project.with("t.csv", table.replace("r1000", "r1000b")), COMPARE, 5);
    assert_eq!(
        messages(&golden),
        [r#"`result` has other labels: of the rows that the file holds, it lost "r1000""#]
    );
}

#[test]
fn a_new_group_is_named_and_the_others_are_compared_by_label() {
    let rows: String = (100..200).map(|row| format!("r{row},{row}\n")).collect();
    let table = format!("region,amount\n{rows}");
    let project = stored(&table).with("t.csv", table.replace("r150,150", "r150,150.5\nnew,1"));
    let golden = compared(&project, COMPARE, 5);
    assert_eq!(
        messages(&golden),
        [
            "`result` had 100 elements, and has 101",
            r#"`result` differs by 17592186044416 ulps: "r150" in row 51 was 300, and is 301"#,
            r#"`result` has other labels: it gained "new""#,
        ]
    );
    assert_eq!(golden["mismatches"][1]["label"], json!(["r150"]));
    assert_eq!(
        [&golden["mismatches"][2]["lost"], &golden["mismatches"][2]["gained"]],
        [&json!([]), &json!([["new"]])]
    );
}

#[test]
fn labels_of_several_parts_are_stored_and_named() {
    let text = "package app\nfunc main() Column {\n    t := table(file: \"t.csv\")\n    return count(key: key(t.a, t.b))\n}\n";
    let mut project = Project::new().with("a.lane", text).with("t.csv", "a,b\nx,9\nx,10\ny,9\n");
    project.lane("verify a.lane --golden g --update").exits(0);
    assert!(
        project.read("g").ends_with("  0 1 [\"x\",\"9\"]\n  1 1 [\"x\",\"10\"]\n  2 1 [\"y\",\"9\"]\nend\n")
    );
    for (table, message) in [
        (
            "a,b\nx,9\nx,10\ny,10\n",
            r#"`result` has other labels: it lost ("y", "9"), and gained ("y", "10")"#,
        ),
        (
            "a,b\nx,9\nx,10\ny,9\ny,9\n",
            r#"`result` differs by 4503599627370496 ulps: ("y", "9") in row 2 was 1, and is 2"#,
        ),
    ] {
        project = project.with("t.csv", table);
        assert_eq!(messages(&compared(&project, "verify a.lane --golden g", 5)), [message]);
    }
}

#[test]
fn the_same_labels_in_another_order_are_a_mismatch() {
    let project = stored("region,amount\n9,1\n10,2\n");
    let as_field = TOTALS.replace("source(file: \"t.csv\", column: \"region\", as: key)", "key(t.region)");
    let project = project
        .with("a.lane", as_field.replace("    region :=", "    t := table(file: \"t.csv\")\n    region :="));
    assert_eq!(
        messages(&compared(&project, COMPARE, 5)),
        [r#"`result` has its labels in another order: "10" was row 0, and is row 1"#]
    );
}

#[test]
fn any_text_can_be_a_label_or_an_argument() {
    let table = "region,amount\n\"a  \"\"b\"\"\r\nend\",1\nÅ\\\u{2028}\u{1b}x,2\n";
    let project = stored(table).with("my  \"data\".csv", "unit price\n2\n");
    assert_eq!(compared(&project, COMPARE, 0)["notes"], json!([]));

    let verify = |more: &str| {
        let mut command =
            project.command(&format!("verify a.lane --entry totals --arg shift=0 --golden g {more}"));
        Ran::from(command.args(["--arg", "scale=my  \"data\".csv:unit price"])).exits(0)
    };
    verify("--update");
    assert_eq!(verify("--format json").json()["golden"]["notes"], json!([]));
    assert_eq!(
        compared(&project, COMPARE, 0)["notes"],
        json!([
            "The file was written with other options: --entry totals --arg 'scale=my  \"data\".csv:unit price' --arg 'shift=0'"
        ])
    );
}

#[test]
fn another_entry_or_spelling_is_a_note_and_another_order_is_nothing() {
    let project = stored("region,amount\neast,1\n");
    let note = "The file was written with other options: --entry totals --arg 'scale=2' --arg 'shift=0'";
    let respelt = project.lane(&COMPARE.replace("scale=2", "scale=2.0")).exits(0);
    assert!(respelt.stdout.contains(&format!("The outputs match g.\n{note}\n")), "{}", respelt.stdout);
    let reordered = "verify a.lane --entry totals --arg shift=0 --arg scale=2 --golden g";
    assert_eq!(compared(&project, reordered, 0)["notes"], json!([]));
    let renamed = project.with("a.lane", TOTALS.replace("totals", "sums"));
    assert_eq!(compared(&renamed, &COMPARE.replace("totals", "sums"), 0)["notes"], json!([note]));
}

#[test]
fn a_file_of_version_1_with_keys_matches_and_says_what_it_lacks() {
    let project = Project::new().with("a.lane", REGIONS).with("regions.csv", TABLE).with("g", VERSION_1);
    let golden = compared(&project, "verify a.lane --golden g", 0);
    assert_eq!(golden["changed_inputs"], json!([]));
    assert_eq!(golden["program_changed"], false);
    let note = "The file holds no labels for `result`, so none were compared; `--update` adds them.";
    assert_eq!(golden["notes"], json!([note]));
    assert_eq!(project.read("g"), VERSION_1);

    project.lane("verify a.lane --golden g --update").exits(0);
    assert_eq!(project.read("g"), include_str!("fixtures/regions_version_2.golden"));
    project.with("regions.csv", TABLE.replace("east", "north")).lane("verify a.lane --golden g").exits(5);
}

#[test]
fn an_edited_label_or_shape_is_noticed() {
    let project = stored("region,amount\neast,1\nwest,2\n");
    let good = project.read("g");
    let project = project.with("g", good.replace("[\"east\"]", "[\"east\", \"2026\"]"));
    assert_eq!(
        messages(&compared(&project, COMPARE, 5)),
        [r#"`result` has other labels: it lost ("east", "2026"), and gained "east""#]
    );
    let project = project.with("g", good.replace("result exact 2 ", "result exact 1x2 "));
    assert_eq!(
        messages(&compared(&project, COMPARE, 5)),
        ["`result` had 1 row of width 2, and has 2 rows of width 1"]
    );
    let project = project.with("g", good.replace(" [\"east\"]", ""));
    project.lane(COMPARE).exits(3).says("is damaged at line 11: expected a label");
}

#[cfg(unix)]
#[test]
fn a_pipe_with_no_writer_a_device_and_a_folder_are_refused_without_waiting() {
    let project =
        Project::new().with("a.lane", crate::harness::program("return 1")).with("folder/inside", "");
    assert!(std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success());
    for (path, cause) in
        [("pipe", "it is a pipe"), ("/dev/null", "or a device"), ("folder", "it is a folder")]
    {
        for update in ["", "--update"] {
            project.lane(&format!("verify a.lane --golden {path} {update}")).exits(3).says(cause);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_golden_file_can_be_piped_in() {
    use std::io::Write;

    let project = stored("region,amount\neast,1\n");
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(project.read("g").as_bytes()).unwrap();
    drop(writer);
    Ran::from(project.command(&COMPARE.replace("--golden g", "--golden /dev/stdin")).stdin(reader)).exits(0);
}
