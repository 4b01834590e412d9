//! `.npy` files between the real NumPy and the real `lane`, both ways, and our CSV and Parquet files in other readers.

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
