//! Matrices as results: printed, written to files, verified and kept in golden files.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::Project;

fn returning(value: &str) -> String {
    format!("package app\nfunc main() Matrix {{\n    return {value}\n}}\n")
}

fn stored(value: &str) -> Project {
    let project = Project::new().with("a.lane", returning(value));
    project.lane("verify a.lane --golden g --update").exits(0);
    project
}

/// The only mismatch between the golden file and a program that returns `value`.
#[track_caller]
fn mismatch(project: Project, value: &str) -> Value {
    let project = project.with("a.lane", returning(value));
    let mut report = project.lane("verify a.lane --golden g --format json").exits(5).json();
    assert_eq!(report["golden"]["mismatches"].as_array().unwrap().len(), 1);
    report["golden"]["mismatches"][0].take()
}

#[test]
fn a_matrix_is_printed_by_rows() {
    let project = Project::new().with("a.lane", returning("[[1, 2, 3], [4, 5, 0.5]]"));
    project.lane("run a.lane").exits(0).prints("1 2 3\n4 5 0.5\n");
    let output = project.lane("run a.lane --format json").exits(0).json()["outputs"][0].take();
    assert_eq!((&output["length"], &output["width"]), (&json!(2), &json!(3)));
    assert_eq!(output["bits"][1], "0x4000000000000000");
}

#[test]
fn a_npy_file_keeps_the_shape() {
    let project = Project::new().with("a.lane", returning("transpose([[1, 2, 3], [4, 5, 6]])"));
    project.lane("run a.lane -o m.npy").exits(0);
    project.lane("run a.lane -o folder/").exits(0);
    let bytes = std::fs::read(project.path("m.npy")).unwrap();
    let header = str::from_utf8(&bytes[10..128]).unwrap();
    assert_eq!(header.trim_end(), "{'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }");
    assert_eq!(bytes[128..], *[1.0, 4.0, 2.0, 5.0, 3.0, 6.0].map(f64::to_le_bytes).as_flattened());
    assert_eq!(bytes, std::fs::read(project.path("folder/result.npy")).unwrap());
}

const GROUPED: &str = "package app
func main() Record[totals Matrix, rows Column] {
    region := source(file: \"t.csv\", column: \"region\", as: key)
    amount := source(file: \"t.csv\", column: \"amount\")
    totals := fsum_by(beside(amount, amount * 10), key: region, groups: groups(region))
    return {totals, rows: range(count: 3)}
}
";

fn grouped() -> Project {
    Project::new().with("a.lane", GROUPED).with("t.csv", "region,amount\nwest,1\neast,2\nwest,4\n")
}

#[test]
fn a_csv_file_has_a_column_for_each_of_a_matrix() {
    let project = grouped();
    project.lane("run a.lane -o out.csv").exits(0);
    assert_eq!(
        project.read("out.csv"),
        "region,totals.0,totals.1,rows\neast,2.0,20.0,0.0\nwest,5.0,50.0,1.0\n,,,2.0\n"
    );
}

#[test]
fn each_element_in_a_golden_file_has_the_label_of_its_row() {
    let project = grouped();
    project.lane("verify a.lane --golden g --update").exits(0);
    let golden = project.read("g");
    let (_, totals) = golden.split_once("output totals exact 2x2 ").unwrap();
    assert_eq!(
        totals.lines().skip(1).collect::<Vec<_>>(),
        ["  0 2 [\"east\"]", "  1 20 [\"east\"]", "  2 5 [\"west\"]", "  3 50 [\"west\"]", "end"]
    );
    project.lane("verify a.lane --golden g").exits(0);
}

#[test]
fn a_golden_file_has_the_checksum_of_the_elements_and_the_width() {
    let mut hasher = blake3::Hasher::new();
    hasher.update([1.0, 2.0, 3.0, 4.0].map(f64::to_le_bytes).as_flattened());
    hasher.update(&2u64.to_le_bytes());
    let golden = stored("[[1, 2], [3, 4]]").read("g");
    let line = golden.lines().find(|line| line.starts_with("output")).unwrap();
    assert_eq!(line, format!("output result exact 2x2 blake3:{}", hasher.finalize()));
}

#[test]
fn the_same_elements_in_another_shape_are_a_mismatch() {
    let found = mismatch(stored("reshape(range(count: 6), width: 3)"), "reshape(range(count: 6), width: 2)");
    assert_eq!(found["kind"], "width");
    assert_snapshot!(found["message"].as_str().unwrap(), @"`result` had 2 rows of width 3, and has 3 rows of width 2");
    let found = mismatch(stored("[[1, 2]]"), "[[1, 2], [3, 4]]");
    assert_eq!(found["kind"], "length");
    assert_snapshot!(found["message"].as_str().unwrap(), @"`result` had 1 row of width 2, and has 2 rows of width 2");
}

#[test]
fn a_mismatch_names_its_row_and_column() {
    let found = mismatch(stored("[[1, 2, 3], [4, 5, 6]]"), "[[1, 2, 3], [4, 5, 6.000000000000001]]");
    assert_snapshot!(
        found["message"].as_str().unwrap(),
        @"`result` differs by 1 ulp: row 1, column 2 was 6, and is 6.0000000000000009"
    );
}

#[test]
fn an_output_that_moves_names_its_row_and_column() {
    let source = "package app
func main() Matrix {
    loose := sum([10000000000000000, 1, -10000000000000000, 1])
    return [[0, 0, 0], [0, 0, 1]] * loose
}
";
    let project = Project::new().with("a.lane", source);
    let output = project.lane("verify a.lane --format json").exits(0).json()["outputs"][0].take();
    assert_eq!((&output["length"], &output["width"]), (&json!(2), &json!(3)));
    assert_eq!((&output["moved"]["row"], &output["moved"]["column"]), (&json!(1), &json!(2)));
    let report = project.lane("verify a.lane").exits(0).stdout;
    let line = report.lines().find(|line| line.starts_with("These give")).unwrap();
    assert!(line.ends_with(" in row 1, column 2 (counting from 0):"), "{line}");
}

#[test]
fn the_sums_of_a_matrix_count_as_sums_that_could_move() {
    for (value, immovable) in [
        ("transpose([[0.1, 0.2]])", json!("program")),
        ("sum([[1, 2], [3, 4], [5, 6]])", json!("data")),
        ("sum([[1, 0.1], [3, 0.2], [5, 0.3]], order: oracle)", Value::Null),
        ("matmul([[0.1, 0.2, 0.3]], [[1, 1], [1, 1], [1, 1]], order: oracle)", Value::Null),
        // A free product may fuse, so even two terms could move.
        ("[[0.1, 0.2]] @ [[0.3, 0.3], [0.7, 0.7]]", Value::Null),
    ] {
        let project = Project::new().with("a.lane", returning(value));
        let report = project.lane("verify a.lane --format json").exits(0).json();
        assert_eq!(report["immovable"], immovable, "{value}");
    }
}

/// Stored files depend on these words, which docs/verify.md defines.
#[test]
fn the_fingerprint_lists_the_operations_on_matrices() {
    let two = "number 4000000000000000";
    let one = "number 3ff0000000000000";
    for (value, listing) in [
        ("transpose(sort(argsort(2)))", format!("transpose 1\nsort 2\nargsort 3\n{two}")),
        ("solve(2, beside(2, 2))", format!("solve 1 2\n{two}\nbeside 1 1")),
        ("matmul(2, 2, order: oracle)", format!("matmul fold_strict 1 1\n{two}")),
        ("fmean(2, where: 1)", format!("statistic fmean where 1 2\n{two}\n{one}")),
    ] {
        let hash = blake3::hash(format!("output result 0\n{listing}\n").as_bytes());
        assert_eq!(
            stored(value).read("g").lines().nth(1),
            Some(&*format!("program blake3:{hash}")),
            "{value}"
        );
    }
}

#[test]
fn each_form_of_loop_has_its_own_fingerprint() {
    let mut fingerprints = std::collections::BTreeSet::new();
    for value in [
        "iterate(from: 0, times: 3, with: (carry, tick) => carry + 1)",
        "iterate(from: 0, times: len([1, 2, 3]), with: (carry, tick) => carry + 1)",
        "iterate(from: 0, times: width([[1, 2, 3]]), with: (carry, tick) => carry + 1)",
        "accumulate([1, 2, 3], from: 0, with: (carry, row) => carry + 1)",
    ] {
        let golden = stored(value).read("g");
        assert!(fingerprints.insert(golden.lines().nth(1).unwrap().to_owned()), "{value}");
    }
}
