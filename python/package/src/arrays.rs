//! NumPy arrays as columns, and columns as NumPy arrays.

use std::ptr::NonNull;
use std::sync::Arc;

use lanekeeper_base::number::canonical_bits;
use lanekeeper_data::{Column, memory};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::out_of_memory;

/// The elements of an array, which holding the array keeps in place.
struct BorrowedArray {
    _array: Py<PyArrayDyn<f64>>,
    elements: NonNull<[f64]>,
}

// SAFETY: the elements are only read, and `Py` may be on any thread.
#[allow(unsafe_code)]
unsafe impl Send for BorrowedArray {}
// SAFETY: as for `Send`.
#[allow(unsafe_code)]
unsafe impl Sync for BorrowedArray {}

impl AsRef<[f64]> for BorrowedArray {
    fn as_ref(&self) -> &[f64] {
        // SAFETY: `borrowed` has checked the type and the layout, and NumPy neither frees nor resizes an array that
        // is referred to. As with NumPy's own functions, the caller must not write to it from another thread.
        #[allow(unsafe_code)]
        unsafe {
            self.elements.as_ref()
        }
    }
}

/// A column over a plain array of one or two dimensions that holds aligned native `float64` in C order. There is
/// none for any other value. That includes a subclass, which may have a mask.
pub(crate) fn borrowed(value: &Bound<'_, PyAny>) -> Option<Column> {
    let array = value.cast_exact::<PyArrayDyn<f64>>().ok()?;
    let width = match *array.shape() {
        [_] => 1,
        [_, width] => width.max(1),
        _ => return None,
    };
    if array.is_empty() {
        return Some(Column::from(Vec::new()).with_width(width));
    }
    let first = NonNull::new(array.data()).filter(|first| first.is_aligned() && array.is_c_contiguous())?;
    let elements = NonNull::slice_from_raw_parts(first, array.len());
    Some(
        Column::borrowed(Arc::new(BorrowedArray { _array: array.clone().unbind(), elements }))
            .with_width(width),
    )
}

/// Every NaN that leaves a program has the same bits, whichever CPU made it.
pub(crate) fn canonical(number: f64) -> f64 {
    f64::from_bits(canonical_bits(number))
}

/// A flat, writable array. It takes over the column's memory, unless an input or another column shares that.
pub(crate) fn to_numpy(py: Python<'_>, column: Column) -> PyResult<Bound<'_, PyArray1<f64>>> {
    let mut elements = match column.into_unshared() {
        Ok(elements) => elements,
        Err(shared) => {
            let mut copy = memory::zeros(shared.len() as u64).map_err(out_of_memory)?;
            copy.copy_from_slice(&shared);
            copy
        }
    };
    // The search has no early exit, so that it is vectorised, and it writes nothing.
    if elements.iter().fold(false, |found, element| found | element.is_nan()) {
        elements.iter_mut().for_each(|element| *element = canonical(*element));
    }
    Ok(PyArray1::from_vec(py, elements))
}
