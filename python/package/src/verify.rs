//! `lane verify` for a loaded function.

use std::io;

use lanekeeper_backend::{Job, verify};
use lanekeeper_ide::reports::{RunCommand, VerifyReport};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::guard;
use crate::function::Function;
use crate::schedule::Schedule;
use crate::waiting::interruptibly;

/// Runs a function under a schedule and its variations. Gives the report as text, and as JSON.
#[pyfunction(name = "verify")]
fn verify_function(
    py: Python<'_>,
    function: &Function,
    schedule: &Schedule,
    arguments: &Bound<'_, PyTuple>,
) -> PyResult<(String, String)> {
    guard(|| {
        let request = function.request(schedule, arguments)?;
        let entry = &function.entry;
        let given = schedule.target;
        let verification = interruptibly(py, false, |control| {
            verify::run(&Job::new(entry.clone(), &request, control)?, given, control)
        })?
        .map_err(|failure| function.failed(py, &failure))?;
        let command = RunCommand::Python(entry.name().to_owned());
        let report = VerifyReport { verification: &verification, golden: None, command };
        Ok((written(|out| report.write_human(out))?, written(|out| report.write_json(out))?))
    })
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> PyResult<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(verify_function, module)?)
}
