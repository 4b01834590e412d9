//! The package's exceptions, which are defined in Python, and the guard that turns a panic into one.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanekeeper_base::bytes;
use lanekeeper_data::memory::OutOfMemory;
use pyo3::exceptions::PyMemoryError;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(lanekeeper, Error);
import_exception!(lanekeeper, ContractError);
import_exception!(lanekeeper, RunError);
import_exception!(lanekeeper._errors, RunMemoryError);
import_exception!(lanekeeper, InternalError);
import_exception!(lanekeeper, ProgramWarning);

/// PyO3's own exception for a panic is no `Exception`, so it would end most programs.
pub(crate) fn guard<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(InternalError::new_err(format!("this is a bug in Lanekeeper: {}", message_of(&*panic))))
    })
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no reason")
}

pub(crate) fn out_of_memory(OutOfMemory { elements }: OutOfMemory) -> PyErr {
    let size = bytes::show(elements.saturating_mul(8));
    PyMemoryError::new_err(format!("{elements} elements need {size}, which is more memory than is free"))
}
