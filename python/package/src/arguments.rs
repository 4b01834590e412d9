//! Takes arguments that are in the form that the engine reads. Python brings all others to that form.

use lanekeeper_backend::ArgumentValue;
use lanekeeper_data::Column;
use lanekeeper_lattice::signature::ValueType;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::arrays;

/// A column with labels: a key, or the numbers of a field whose labels are not their spellings.
#[pyclass(frozen, module = "lanekeeper._native")]
pub(crate) struct Labelled(ArgumentValue);

#[pymethods]
impl Labelled {
    /// Row `i` has the label `texts[codes[i]]`. The texts may be in any order, repeat, or have no row.
    #[new]
    #[pyo3(signature = (codes, texts, numbers=None))]
    fn new(codes: Floats, texts: Vec<String>, numbers: Option<Floats>) -> Self {
        let labels = codes.0.with_key_texts(texts);
        Self(match numbers {
            Some(Floats(numbers)) => ArgumentValue::Cells { numbers, labels },
            None => ArgumentValue::Array(labels),
        })
    }
}

/// An array that can be borrowed.
pub(crate) struct Floats(pub(crate) Column);

impl FromPyObject<'_, '_> for Floats {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let refusal = || pyo3::exceptions::PyTypeError::new_err("this is no contiguous array of float64");
        arrays::borrowed(&value).map(Self).ok_or_else(refusal)
    }
}

/// The argument for a parameter or a field, unless the value needs converting or refusing.
pub(crate) fn ready(value: &Bound<'_, PyAny>, written: ValueType) -> Option<ArgumentValue> {
    let dimensions = match written {
        ValueType::Float => return Some(ArgumentValue::Number(value.cast::<PyFloat>().ok()?.value())),
        ValueType::Column => 1,
        ValueType::Matrix => 2,
    };
    let Ok(array) = value.cast::<PyUntypedArray>() else {
        return Some(value.cast::<Labelled>().ok()?.get().0.clone());
    };
    if array.ndim() != dimensions || array.is_empty() {
        return None;
    }
    arrays::borrowed(value).map(ArgumentValue::Array)
}
