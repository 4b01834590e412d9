//! The state of `lk.ExactSum`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lanekeeper_backend::{ExactSum, ExactSumError};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;

use crate::arguments::Floats;
use crate::errors::{Error, guard};
use crate::schedule::Schedule;
use crate::waiting::interruptibly;

/// This many elements are added long before anyone would press Ctrl-C.
const MAX_BRIEF_ELEMENTS: usize = 1 << 22;

/// Its lock is only held together with the GIL, so a forked child never finds it taken.
#[pyclass(frozen, module = "lanekeeper._native")]
#[derive(Default)]
pub(crate) struct Accumulator(Mutex<ExactSum>);

#[pymethods]
impl Accumulator {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[staticmethod]
    fn from_bytes(stored: &[u8]) -> PyResult<Self> {
        guard(|| Ok(Self(Mutex::new(ExactSum::from_bytes(stored).map_err(raised)?))))
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        guard(|| Ok(self.sum().to_bytes()))
    }

    fn rounded(&self) -> PyResult<f64> {
        guard(|| Ok(self.sum().rounded()))
    }

    /// If this is interrupted, none of the elements is added.
    fn add(&self, py: Python<'_>, schedule: &Bound<'_, Schedule>, elements: Floats) -> PyResult<()> {
        guard(|| {
            let Floats(column) = elements;
            let schedule = schedule.get().cpu;
            let is_brief = column.len() <= MAX_BRIEF_ELEMENTS;
            let part = interruptibly(py, is_brief, |control| ExactSum::of(&column, schedule, control))?;
            self.include(&part.map_err(|failure| Error::new_err(failure.to_string()))?)
        })
    }

    fn merge(&self, other: &Bound<'_, Self>) -> PyResult<()> {
        guard(|| {
            // The other's lock is released first, since it may be this one.
            let part = other.get().sum().clone();
            self.include(&part)
        })
    }
}

impl Accumulator {
    fn sum(&self) -> MutexGuard<'_, ExactSum> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn include(&self, part: &ExactSum) -> PyResult<()> {
        let mut sum = self.sum();
        *sum = sum.merged(part).map_err(raised)?;
        Ok(())
    }
}

fn raised(error: ExactSumError) -> PyErr {
    match error {
        ExactSumError::Overflow => PyOverflowError::new_err(error.to_string()),
        ExactSumError::UnknownVersion(_) | ExactSumError::Damaged => PyValueError::new_err(error.to_string()),
    }
}
