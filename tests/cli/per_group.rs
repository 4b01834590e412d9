//! Which outputs of a run are per group, and so have labels.

use serde_json::{Value, json};

use crate::harness::Project;

const START: &str = "package app
func half(x Column) exact Column { return x / 2 }
func main() Matrix {
    @bless k := source(file: \"t.csv\", column: \"k\", as: key)
    @bless _same := source(file: \"t.csv\", column: \"same\", as: key)
    @bless _other := source(file: \"t.csv\", column: \"other\", as: key)
    @bless _one := source(file: \"t.csv\", column: \"one\", as: key)
    @bless x := source(file: \"t.csv\", column: \"x\")
    _totals := fsum(x, key: k)
";

fn returning(result: &str) -> Project {
    Project::new()
        .with("t.csv", "k,same,other,one,x\nb,a,b,z,1\na,b,c,z,2\nb,b,c,z,4\n")
        .with("p.lane", format!("{START}    return {result}\n}}\n"))
}

fn labels(result: &str) -> Value {
    returning(result).lane("run p.lane --format json").exits(0).json()["outputs"][0]["labels"].take()
}

#[test]
fn labels_follow_elementwise_work_on_one_key() {
    for result in [
        "half(_totals) / sum(x) + [1]",
        "fsum(x, key: k, groups: 2)",
        "median(beside(x, x), key: k) * [[1, 2]]",
        "_totals / count(key: key(k))",
        "lookup(count(key: _other), at: _totals, fill: 0)",
    ] {
        assert_eq!(labels(result), json!([["a"], ["b"]]), "{result}");
    }
    assert_eq!(labels("fsum(x, key: _one) * 2"), json!([["z"]]));
}

#[test]
fn anything_else_has_none() {
    for result in [
        "fsum(x, key: k, groups: 3)",
        "_totals * [1, 2]",
        "scan(x, key: k)",
        "sort(_totals)",
        "beside(_totals, _totals)",
        "_totals[[0, 1]]",
        "iterate(from: _totals, times: 1, with: (c, i) => c)",
        "_totals / count(key: _same)",
        "_totals / count(key: _one)",
        "fsum(x, key: _one) * x",
    ] {
        assert_eq!(labels(result), Value::Null, "{result}");
    }
}

#[test]
fn a_csv_file_keeps_the_texts_of_totals_that_stay_in_their_rows() {
    for (result, written) in [
        ("scan(_totals)", "k,result\na,2.0\nb,7.0\n"),
        ("_totals * [1, 2]", "k,result\na,2.0\nb,10.0\n"),
        ("iterate(from: _totals, times: 1, with: (c, i) => c + 1)", "k,result\na,3.0\nb,6.0\n"),
        ("fsum(x, key: _same) + _totals", "k,result\na,3.0\nb,11.0\n"),
        ("_totals * fsum(x, key: _one)", "k,result\na,14.0\nb,35.0\n"),
        ("fsum(x, key: _other) + _totals", "result\n3.0\n11.0\n"),
    ] {
        let project = returning(result);
        project.lane("run p.lane --output out.csv").exits(0);
        assert_eq!(project.read("out.csv"), written, "{result}");
    }
}
