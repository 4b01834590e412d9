//! Labels in each form of output, and the table for people. `tests/numpy.rs` opens our Parquet in other readers.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::Project;

const REPORT: &str = "package app
func main() Record[total Column, rows Column] {
    t := table(file: \"t.csv\")
    group := key(t.city, t.year)
    return {total: fsum(t.amount, key: group), rows: count(key: group)}
}
";
const CITIES: &str =
    "city,year,amount\nOslo,2026,0.1\n東京,2025,1200\nOslo,2026,0.2\nOslo,999,-7.25\n,2025,1e20\n";
/// Labels that would steer a terminal, break a line, reverse one, or pass for the empty label.
const AWKWARD: &str =
    "city,year,amount\n\u{1b}[2Jx,1,1\n\"a\nb\",1,2\nc\u{202e}d,1,3\n\u{9b}1m\u{7f},1,4\n\"\"\"\"\"\",1,5\n";

fn report(table: &str) -> Project {
    Project::new().with("a.lane", REPORT).with("t.csv", table)
}

fn table_of(types: &str, value: &str) -> String {
    let text = format!("package app\nfunc main() {types} {{\n    return {value}\n}}\n");
    Project::new().with("a.lane", text).lane("run a.lane --format table").exits(0).stdout
}

#[test]
fn a_table_has_labels_and_outputs_side_by_side() {
    assert_snapshot!(report(CITIES).lane("run a.lane --format table").exits(0).stdout);
}

#[test]
fn other_keys_and_other_lengths_are_other_tables() {
    let text = "package app
func main() Record[all Float, by_city Column, ranked Column, by_year Column, most Column, spread Float] {
    t := table(file: \"t.csv\")
    by_city := fsum(t.amount, key: t.city)
    return {all: len(t.amount), by_city, ranked: sort(by_city), by_year: count(key: t.year),
        most: max(t.amount, key: t.city), spread: sum([0.5, 100])}
}
";
    let project = report(CITIES).with("a.lane", text);
    assert_snapshot!(project.lane("run a.lane --format table").exits(0).stdout);
}

#[test]
fn numbers_have_their_shortest_digits_and_line_up() {
    let value =
        "[0.1, -0, 1e16, 5e-324, -123456.5, 1, 1.5e300] / [1, 1, 1, 1, 1, 0, 1] + [0, -0, 0, 0, 0, 0, 0]";
    assert_snapshot!(table_of("Record[x Column, y Float]", &format!("{{x: {value}, y: nan}}")));
}

#[test]
fn the_middle_of_a_long_and_wide_matrix_is_left_out() {
    assert_snapshot!(table_of("Matrix", "reshape(range(count: 6100), width: 100)"));
    let whole = table_of("Matrix", "reshape(range(count: 600), width: 10)");
    assert!(!whole.contains('…') && whole.ends_with(" 599\n"), "{whole}");
}

#[test]
fn no_label_steers_a_terminal() {
    let project = report(AWKWARD);
    assert_snapshot!(project.lane("run a.lane --format table").exits(0).stdout);
    let ran = project.lane("run a.lane --format json").exits(0);
    project.lane("verify a.lane --golden g --update").exits(0);
    for text in [&ran.stdout, &project.read("g")] {
        assert!(text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')), "{text:?}");
    }
    let labels = ["\u{1b}[2Jx", "\"\"", "a\nb", "c\u{202e}d", "\u{9b}1m\u{7f}"].map(|city| [city, "1"]);
    assert_eq!(ran.json()["outputs"][0]["labels"], json!(labels));
    project.lane("verify a.lane --golden g").exits(0);
}

#[test]
fn piped_text_has_no_labels_and_json_has_them_by_part() {
    let project = report(CITIES);
    let text = "# total (exact)\n1e+20\n-7.25\n0.30000000000000004\n1200\n# rows (exact)\n1\n1\n2\n1\n";
    project.lane("run a.lane").exits(0).prints(text);
    let outputs = project.lane("run a.lane --format json --show group").exits(0).json()["outputs"].take();
    let labels = json!([["", "2025"], ["Oslo", "999"], ["Oslo", "2026"], ["東京", "2025"]]);
    assert_eq!([&outputs[0]["labels"], &outputs[1]["labels"]], [&labels; 2]);
    assert_eq!((&outputs[2]["name"], outputs[2].get("labels")), (&json!("group"), None));
}

#[test]
fn a_csv_file_has_a_column_for_each_part() {
    let project = report("city,year,amount\n,=1+1,1\n\"a, \"\"b\"\"\",-5,2\n");
    project.lane("run a.lane -o out.csv").exits(0).prints("");
    assert_eq!(
        project.read("out.csv"),
        "city,year,total,rows\n\"\",'=1+1,1.0,1.0\n\"a, \"\"b\"\"\",-5,2.0,1.0\n"
    );
}

#[test]
fn written_labels_and_totals_read_back() {
    for table in [CITIES, AWKWARD] {
        let project = report(table);
        let totals = |program: &str| {
            project.lane(&format!("run {program} --format json")).exits(0).json()["outputs"][0].take()
        };
        for file in ["out.csv", "out.parquet"] {
            project.lane(&format!("run a.lane -o {file}")).exits(0).prints("");
            let again = REPORT.replace("t.csv", file).replace("t.amount", "t.total");
            std::fs::write(project.path("again.lane"), again).unwrap();
            assert_eq!(totals("again.lane"), totals("a.lane"), "{file}");
            project.lane(&format!("run again.lane -o {file}")).exits(3).says("it is an input of the program");
        }
    }
}

#[test]
fn verify_names_the_group_that_moved() {
    let table = "city,year,amount\nA,1,5\nB,2,1e16\nB,2,1\nB,2,-1e16\nB,2,1\n";
    let project = report(table).with("a.lane", REPORT.replace("fsum", "sum"));
    let human = project.lane("verify a.lane").exits(0).stdout;
    assert!(human.contains(" for (\"B\", \"2\") in row 1 (counting from 0):\n"), "{human}");
    let moved = project.lane("verify a.lane --format json").exits(0).json()["outputs"][0]["moved"].take();
    assert_eq!((&moved["row"], &moved["label"]), (&json!(1), &json!(["B", "2"])));
}

/// What `lane` shows on a terminal of this many columns, which util-linux's `script` provides.
#[cfg(target_os = "linux")]
fn on_a_terminal(project: &Project, columns: usize, words: &str) -> String {
    let mut script = std::process::Command::new("script");
    script.args([
        "-qec",
        &format!("stty cols {columns} rows 24; \"$LANE\" {words} 2>/dev/null"),
        "/dev/null",
    ]);
    script.env("LANE", env!("CARGO_BIN_EXE_lane")).env("SHELL", "/bin/sh").current_dir(project.path(""));
    crate::harness::Ran::from(&mut script).exits(0).stdout.replace("\r\n", "\n")
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_the_table_and_a_narrow_one_gets_it_in_blocks() {
    let project = report(CITIES);
    assert_eq!(on_a_terminal(&project, 80, "run a.lane"), project.lane("run a.lane --format table").stdout);
    assert_eq!(on_a_terminal(&project, 80, "run a.lane --format text"), project.lane("run a.lane").stdout);
    assert_eq!(on_a_terminal(&project, 80, "run a.lane -o out.csv"), "");
    assert_snapshot!(on_a_terminal(&project, 38, "run a.lane"));
}
