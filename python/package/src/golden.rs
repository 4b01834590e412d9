//! Stores values in a golden file, or compares them with one.

use std::path::{Path, PathBuf};

use lanekeeper_backend::golden::{
    ArrayType, GoldenAction, GoldenError, GoldenValuesError, NamedValue, Precision, settle_values,
};
use lanekeeper_ide::reports::mismatch_sentences;
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::prelude::*;

use crate::arguments::Floats;
use crate::errors::{Error, guard};
use crate::outputs::OutputParts;

/// Compares an array with a golden file, or writes it there. Gives a sentence for each difference.
#[pyfunction]
fn settle_golden_array(
    py: Python<'_>,
    path: PathBuf,
    update: bool,
    name: &str,
    elements: Floats,
    shape: Vec<u64>,
    is_single: bool,
) -> PyResult<Vec<String>> {
    guard(|| {
        let precision = if is_single { Precision::Single } else { Precision::Double };
        settle(py, &path, update, &[NamedValue::array(name, elements.0, ArrayType { precision, shape })])
    })
}

/// Compares the outputs of a call with a golden file, or writes them there. Gives a sentence for each difference.
#[pyfunction]
fn settle_golden_outputs(
    py: Python<'_>,
    path: PathBuf,
    update: bool,
    outputs: Vec<OutputParts<'_>>,
) -> PyResult<Vec<String>> {
    guard(|| {
        let mut values = Vec::new();
        for output in outputs {
            values.push(NamedValue::from(output.into_output()?));
        }
        settle(py, &path, update, &values)
    })
}

fn settle(py: Python<'_>, path: &Path, update: bool, values: &[NamedValue]) -> PyResult<Vec<String>> {
    match py.detach(|| settle_values(path, update, values)).map(|outcome| outcome.action) {
        Ok(GoldenAction::Compared(comparison)) => {
            let mut sentences = mismatch_sentences(&comparison);
            // The command only notes this, for the sake of version 1, which had no labels and held no values.
            sentences.extend(
                comparison
                    .labelled_only_in_file
                    .iter()
                    .map(|name| format!("`{name}` had labels, and has none")),
            );
            sentences.extend(
                comparison
                    .labelled_only_now
                    .iter()
                    .map(|name| format!("`{name}` had no labels, and has some")),
            );
            Ok(sentences)
        }
        Ok(GoldenAction::Written | GoldenAction::NotWritten) => Ok(Vec::new()),
        Err(GoldenValuesError::File(error @ GoldenError::Missing { .. })) => {
            Err(PyFileNotFoundError::new_err(error.to_string()))
        }
        Err(error) => Err(Error::new_err(error.to_string())),
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(settle_golden_array, module)?)?;
    module.add_function(wrap_pyfunction!(settle_golden_outputs, module)?)
}
