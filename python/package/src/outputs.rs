//! A run's outputs as Python values, and those values as outputs again.

use std::sync::Arc;

use lanekeeper_backend::{Output, printing};
use lanekeeper_data::Column;
use lanekeeper_data::labels::{LabelPart, Labels};
use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::ValueType;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList};

use crate::arguments::Floats;
use crate::arrays::{canonical, to_numpy};
use crate::errors::guard;

/// The written type's own form if that holds the elements, and otherwise the next one that does.
pub(crate) fn value(py: Python<'_>, elements: Column, written: ValueType) -> PyResult<Bound<'_, PyAny>> {
    let (length, width) = (elements.len(), elements.width());
    if written == ValueType::Float && length == 1 {
        return Ok(PyFloat::new(py, canonical(elements[0])).into_any());
    }
    let array = to_numpy(py, elements)?;
    if written == ValueType::Matrix || width > 1 {
        return Ok(array.reshape([length / width, width])?.into_any());
    }
    Ok(array.into_any())
}

/// The value, the class and the labels of each field of a record. Fields of one key share their labels.
pub(crate) fn fields<'py>(
    py: Python<'py>,
    outputs: Vec<Output>,
    types: &[ValueType],
) -> PyResult<Bound<'py, PyList>> {
    let mut known: Vec<(Arc<Labels>, Bound<'py, PyList>)> = Vec::new();
    let fields = PyList::empty(py);
    for (output, &written) in outputs.into_iter().zip(types) {
        let mut parts = None;
        if let Some(labels) = output.labels {
            let position = known.iter().position(|(other, _)| Arc::ptr_eq(other, &labels));
            if position.is_none() {
                known.push((labels.clone(), label_parts(py, &labels)?));
            }
            parts = Some(known[position.unwrap_or(known.len() - 1)].1.clone());
        }
        fields.append((output.name, output.class.name(), value(py, output.elements, written)?, parts))?;
    }
    Ok(fields)
}

fn label_parts<'py>(py: Python<'py>, labels: &Labels) -> PyResult<Bound<'py, PyList>> {
    let parts = labels.parts.iter();
    PyList::new(
        py,
        parts.map(|part| (&part.name, &part.texts[..], PyArray1::from_slice(py, &part.text_of_group))),
    )
}

/// A part of a key: its name, its distinct texts, and for each group the index of its text.
type PartOfKey<'py> = (String, Vec<String>, PyReadonlyArray1<'py, u32>);

/// One output as Python holds it: its name, its class, its rows and its labels.
#[derive(FromPyObject)]
pub(crate) struct OutputParts<'py>(String, String, Floats, Option<Vec<PartOfKey<'py>>>);

impl OutputParts<'_> {
    pub(crate) fn into_output(self) -> PyResult<Output> {
        let Self(name, class, Floats(elements), parts) = self;
        let class = [Class::Exact, Class::Replay, Class::Approx]
            .into_iter()
            .find(|known| known.name() == class)
            .ok_or_else(|| PyValueError::new_err(format!("{class:?} is no class")))?;
        let labels = parts.map(|parts| {
            let parts = parts.into_iter().map(|(name, texts, text_of_group)| LabelPart {
                name,
                texts: texts.into(),
                text_of_group: text_of_group.as_array().to_vec(),
            });
            Arc::new(Labels { parts: parts.collect() })
        });
        Ok(Output { name, class, elements, csv_labels: labels.clone(), labels })
    }
}

fn all_outputs(outputs: Vec<OutputParts<'_>>) -> PyResult<Vec<Output>> {
    outputs.into_iter().map(OutputParts::into_output).collect()
}

#[pyfunction]
fn text_tables(outputs: Vec<OutputParts<'_>>, line_width: usize) -> PyResult<String> {
    guard(|| Ok(printing::table_text(&all_outputs(outputs)?, Some(line_width))))
}

#[pyfunction]
fn html_tables(outputs: Vec<OutputParts<'_>>) -> PyResult<String> {
    guard(|| Ok(printing::html(&all_outputs(outputs)?)))
}

/// The names that the columns of an output have in a file.
#[pyfunction]
fn column_names(output: &str, width: usize) -> Vec<String> {
    (0..width).map(|column| lanekeeper_data::column_name(output, width, column)).collect()
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(text_tables, module)?)?;
    module.add_function(wrap_pyfunction!(html_tables, module)?)?;
    module.add_function(wrap_pyfunction!(column_names, module)?)
}
