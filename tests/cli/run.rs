//! `lane run`.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::{MIX, Project, Ran, program};

const STATS: &str = "package stats
func scaled(x Column[Float], by Float) Record[total Float, head Column[Float]] {
    part := sum(x * by)
    replay total := part
    return {total: total, head: gather(x, at: range(count: abs(by)))}
}
";

#[test]
fn a_value_prints_one_element_a_line_or_as_bits() {
    let project = Project::new().with(
        "a.lane",
        program("return [0.1, -0, 1e22, 1, 0] / [1, 1, 1, 0, 0]").replace("Float", "Column[Float]"),
    );
    project.lane("run a.lane --target oracle").exits(0).prints("0.10000000000000001\n-0\n1e+22\ninf\nnan\n");
    let bits = [
        "0x3fb999999999999a",
        "0x8000000000000000",
        "0x4480f0cf064dd592",
        "0x7ff0000000000000",
        "0x7ff8000000000000",
    ];
    let expected = json!({"outputs": [{"name": "result", "class": "exact", "length": 5, "bits": bits}]});
    assert_eq!(project.lane("run a.lane --format json").exits(0).json(), expected);
}

#[test]
fn an_entry_takes_numbers_and_columns_and_shows_bindings_as_healed() {
    let project =
        Project::new().with("stats.lane", STATS).with("d.csv", "id,net amount\n1,1.5\n2,2.5\n3,4\n");
    let mut command = project.command("run stats.lane --entry scaled --arg by=-2 --show part --show total");
    Ran::from(command.args(["--arg", "x=d.csv:net amount"]))
        .exits(0)
        .prints("# total (replay)\n-16\n# head (exact)\n1.5\n2.5\n# part (replay)\n-16\n");
}

#[test]
fn options_that_do_not_fit_the_program_are_usage_errors() {
    let project = Project::new().with("stats.lane", STATS);
    assert_snapshot!(project.transcript(&[
        "run stats.lane",
        "run stats.lane --entry scaled --arg x=1",
        "run stats.lane --entry scaled --arg x=1 --arg bye=1",
        "run stats.lane --entry scaled --arg x=1 --arg x=2",
        "run stats.lane --entry scaled --arg x=one",
        "run stats.lane --entry scaled --arg x=1 --arg by=1 --show parts",
        "run stats.lane --entry scaled --arg x=1 --arg by=1 --output both.npy",
    ]));
}

#[test]
fn the_world_seeds_a_counted_source() {
    let project =
        Project::new().with("a.lane", program("return isum(source(count: 10) != indices(count: 10))"));
    project.lane("run a.lane").exits(0).prints("0\n");
    project.lane("run a.lane --world 2").exits(0).prints("10\n");
}

#[test]
fn a_run_that_fails_or_is_rejected_prints_no_result() {
    let failing = "package app\nfunc pick(i Column[Float]) Float {\n    return sum(gather([7, 8], at: i))\n}\nfunc main() Float {\n    return pick([0, 1, 2, 3])\n}\n";
    let project = Project::new().with("a.lane", failing).with("mix.lane", MIX);
    assert_snapshot!(project.transcript(&["run a.lane --output out.npy"]));
    assert!(!project.path("out.npy").exists());
    project.lane("run mix.lane").exits(1).prints("").says("class-violation");
}

#[test]
fn totals_over_a_text_key_are_written_beside_its_texts() {
    let text = "package app
func main() Record[total Column[Float], average Column[Float]] {
    region := source(file: \"d.csv\", column: \"region\", as: key)
    total := fsum_by(source(file: \"d.csv\", column: \"amount\"), key: region, groups: groups(region))
    return {total: total, average: total / sum_by(1, key: region, groups: groups(region))}
}";
    let project =
        Project::new().with("a.lane", text).with("d.csv", "region,amount\nwest,1.5\neast,0.25\nwest,3\n");
    project.lane("run a.lane --output out.csv").exits(0).prints("");
    assert_eq!(
        project.read("out.csv").lines().collect::<Vec<_>>(),
        ["region,total,average", "east,0.25,0.25", "west,4.5,2.25"]
    );
}

#[test]
fn the_workers_move_a_free_sum_and_timings_mark_a_serial_one() {
    let body = "x := [1e16, 1, -1e16, 1] return sum(x) + 10 * sum(x, order: oracle)";
    let project = Project::new().with("a.lane", program(body));
    project.lane("run a.lane --workers 1 --simd scalar --tile 1").exits(0).prints("11\n");
    let timed = project.lane("run a.lane --workers 2 --no-rewrites --timings");
    timed.exits(0).prints("10\n").says("on 1 thread: fold_free\n").says("fold_strict (serial)");
    project.lane("run a.lane --workers 0").exits(3).says("--workers");
    project.lane("run a.lane --simd mmx").exits(3).says("`avx2`");
}

#[test]
fn a_fused_pipeline_needs_no_memory_for_columns() {
    let project = Project::new().with("a.lane", program("return sum(range(count: 1e6) * 2 + 1)"));
    project.lane("run a.lane --memory 1K").exits(0).prints("1000000000000\n");
    assert_snapshot!(project.transcript(&["run a.lane --memory 1K --no-rewrites"]));
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_without_mpi_says_how_to_get_it() {
    let project = Project::new().with("a.lane", program("return 1"));
    project.lane("run a.lane --target mpi").exits(3).prints("").says("--features mpi");
}

#[test]
fn a_table_spells_every_number_as_a_float() {
    let text =
        program("return [0, -0, 3, 1e20, 0, -1] / [1, 1, 1, 1, 0, 0]").replace("Float", "Column[Float]");
    let project = Project::new().with("a.lane", text);
    project.lane("run a.lane -o out.csv").exits(0);
    assert_eq!(project.read("out.csv"), "result\n0.0\n-0.0\n3.0\n1e20\nNaN\n-inf\n");
}

#[test]
fn no_label_is_a_formula_wherever_a_spreadsheet_splits_it() {
    let text = "package app
func main() Record[m Column[Float], n Column[Float]] {
    a := source(file: \"d.csv\", column: \"a\", as: key)
    b := source(file: \"d.csv\", column: \"b\", as: key)
    return {m: fsum_by(1, key: a, groups: groups(a)), n: fsum_by(1, key: b, groups: groups(b))}
}";
    for (label, first, second) in [
        ("a;=1+1", "\"a;=1+1\"", "\"a;'=1+1\""),
        ("a\t@b|+c", "\"a\t@b|+c\"", "\"a\t'@b|'+c\""),
        ("a\n=b", "\"a\n=b\"", "\"a\n'=b\""),
        ("=1;2", "\"'=1;2\"", "\"'=1;2\""),
        ("a; b", "\"a; b\"", "\"a; b\""),
        ("-5", "-5", "-5"),
    ] {
        let project =
            Project::new().with("a.lane", text).with("d.csv", format!("a,b\n\"{label}\",\"{label}\"\n"));
        project.lane("run a.lane -o out.csv").exits(0);
        assert_eq!(project.read("out.csv"), format!("a,b,m,n\n{first},{second},1.0,1.0\n"));
    }
}
