//! The module `lanekeeper._native`, which only the package's own Python calls. `_native.pyi` declares its items.
//!
//! Each entry that does real work runs inside [`errors::guard`].

mod arguments;
mod arrays;
mod arrow;
mod cells;
mod errors;
mod exact_sum;
mod function;
mod golden;
mod outputs;
mod plans;
mod program;
mod schedule;
mod verify;
mod waiting;

use std::ffi::OsString;
use std::io::Write;
use std::panic::catch_unwind;

use pyo3::prelude::*;

/// Runs the `lane` command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    /// This is the status of any Rust program that panics.
    const PANICKED: u8 = 101;
    py.detach(|| {
        let status = catch_unwind(|| lanekeeper::main(words)).unwrap_or(PANICKED);
        // A binary does this as it ends, and likewise ignores a closed pipe.
        let _ = std::io::stdout().flush();
        status
    })
}

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_class::<arguments::Labelled>()?;
    module.add_class::<arrow::ArrowData>()?;
    module.add_class::<exact_sum::Accumulator>()?;
    module.add_class::<function::Function>()?;
    module.add_class::<program::Program>()?;
    module.add_class::<schedule::Schedule>()?;
    cells::register(module)?;
    golden::register(module)?;
    outputs::register(module)?;
    verify::register(module)?;
    Ok(())
}
