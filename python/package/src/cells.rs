//! Lends Python the rules by which the cells of a file become numbers and labels.

use lanekeeper_base::{date, ratio};
use lanekeeper_data::memory::{self, OutOfMemory};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::{guard, out_of_memory};

/// Raises `MemoryError` unless this many numbers fit in the memory that is free.
#[pyfunction]
fn require_memory(elements: u64) -> PyResult<()> {
    let fits = guard(|| Ok(memory::fits(elements.saturating_mul(8))))?;
    if fits { Ok(()) } else { Err(out_of_memory(OutOfMemory { elements })) }
}

/// Times since 1970 as days, each rounded once.
#[pyfunction]
fn days<'py>(times: PyReadonlyArray1<'py, i64>, units_per_day: u128) -> PyResult<Bound<'py, PyArray1<f64>>> {
    guard(|| {
        let days = times.as_slice()?.iter().map(|&time| ratio::rounded(time.into(), units_per_day));
        Ok(PyArray1::from_iter(times.py(), days))
    })
}

/// The label of each time, or `None` for one that is too distant to have any.
#[pyfunction]
fn time_labels(times: Vec<i64>, units_per_day: u128) -> PyResult<Vec<Option<String>>> {
    guard(|| {
        let nanoseconds = (date::NANOSECONDS_PER_DAY / units_per_day) as i128;
        Ok(times.into_iter().map(|time| date::spelling(i128::from(time) * nanoseconds)).collect())
    })
}

#[pyfunction]
fn number_labels(numbers: Vec<f64>) -> PyResult<Vec<String>> {
    guard(|| Ok(numbers.into_iter().map(lanekeeper_data::labels::number_label).collect()))
}

/// The position of each field among a table's columns.
#[pyfunction]
fn column_positions(names: Vec<String>, fields: Vec<String>) -> PyResult<Vec<usize>> {
    guard(|| {
        lanekeeper_data::column_positions(&names, &fields)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    })
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(require_memory, module)?)?;
    module.add_function(wrap_pyfunction!(days, module)?)?;
    module.add_function(wrap_pyfunction!(time_labels, module)?)?;
    module.add_function(wrap_pyfunction!(number_labels, module)?)?;
    module.add_function(wrap_pyfunction!(column_positions, module)?)
}
