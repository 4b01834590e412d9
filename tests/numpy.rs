//! What needs a real Python: `.npy` files both ways, our CSV and Parquet files in other readers, and `verify` on scripts.

use std::process::Command;

fn run_script(name: &str, arguments: &[&str]) {
    let python = std::env::var_os("LANE_PYTHON").expect("LANE_PYTHON names a Python that has NumPy");
    let folder = tempfile::tempdir().unwrap();
    let script = format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(python);
    let ran = command
        .args([&script, env!("CARGO_BIN_EXE_lane")])
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}

#[test]
fn every_dtype_comes_back_as_numpy_converts_it() {
    run_script("numpy_both_ways.py", &["round_trips"]);
}

#[test]
fn a_matrix_comes_back_from_either_storage_order() {
    run_script("numpy_both_ways.py", &["matrices"]);
}

#[test]
fn what_is_not_a_column_or_a_matrix_is_refused_by_name() {
    run_script("numpy_both_ways.py", &["refusals"]);
}

#[test]
fn both_sides_of_each_translation_from_numpy_give_one_value() {
    run_script("from_numpy.py", &[]);
}

#[test]
fn duckdb_pandas_and_polars_read_a_table_back_to_its_bits() {
    run_script("csv_round_trip.py", &[]);
}

#[test]
fn pyarrow_polars_pandas_and_duckdb_read_our_parquet_back_to_its_bits() {
    run_script("parquet_round_trip.py", &[]);
}

#[test]
fn parquet_from_pyarrow_polars_pandas_and_duckdb_gives_pyarrows_values() {
    run_script("parquet_writers.py", &[]);
}

#[test]
fn verify_follows_a_difference_through_fields_calls_mutation_control_and_long_loops() {
    run_script("verify_scripts.py", &["origins"]);
}

#[test]
fn verify_varies_the_workers_and_its_commands_reproduce_the_difference() {
    run_script("verify_scripts.py", &["workers_and_commands"]);
}

#[test]
fn verify_holds_demands_in_threads_and_spawned_workers() {
    run_script("verify_scripts.py", &["no_false_alarms"]);
}

#[test]
fn verify_fails_on_what_it_cannot_compare() {
    run_script("verify_scripts.py", &["failures"]);
}

#[test]
fn verify_stores_a_scripts_values_in_a_golden_file() {
    run_script("verify_scripts.py", &["golden_files"]);
}

#[test]
#[cfg(target_os = "linux")]
fn verify_leaves_nothing_behind_when_it_is_interrupted_or_killed() {
    run_script("verify_scripts.py", &["cleanup"]);
}

#[test]
fn a_digest_follows_the_bits_and_not_the_layout() {
    run_script("verify_scripts.py", &["digests"]);
}
