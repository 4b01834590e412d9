//! A function of a checked program, and its calls.

use std::ffi::{CString, OsString};
use std::sync::{Arc, Mutex, PoisonError};

use lanekeeper::LoadedProgram;
use lanekeeper_backend::failure::{Fault, LabelFault};
use lanekeeper_backend::target::TargetPlan;
use lanekeeper_backend::{Argument, ArgumentValue, Cause, Failure, Job, Request, parameter_uses};
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::Entry;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::{InternalError, ProgramWarning, RunError, RunMemoryError, guard};
use crate::plans::Plans;
use crate::schedule::Schedule;
use crate::waiting::interruptibly;
use crate::{arguments, outputs};

/// A run of this cost takes some milliseconds. A cheaper one is not worth a thread to make it interruptible.
const MAX_BRIEF_COST: u64 = 1 << 25;
/// The labels of this many rows are numbered and matched within some milliseconds.
const MAX_BRIEF_ROWS: usize = 1 << 17;

/// Its lock is held only with the GIL, and never across Python code.
pub(crate) type SharedProgram = Arc<Mutex<LoadedProgram>>;

/// A parameter or a field, as Python's `Part` takes it: its parameter, its field, its written type, and whether it
/// is read for its labels, for its numbers, and as positions.
type PartDescription = (String, Option<String>, &'static str, bool, bool, bool);

#[pyclass(frozen, module = "lanekeeper._native")]
pub(crate) struct Function {
    pub(crate) entry: Entry,
    program: SharedProgram,
    /// The written type of each parameter and field, in order.
    types: Vec<ValueType>,
    plans: Plans,
}

#[pymethods]
impl Function {
    /// Each parameter, or each of its fields if it is a record.
    fn parts(&self) -> PyResult<Vec<PartDescription>> {
        guard(|| {
            let parameters = self.entry.checked.graph.signature().parameters.iter();
            let names = parameters.flat_map(|declared| {
                (0..declared.types.len()).map(|part| (&declared.name, declared.layout.fields().get(part)))
            });
            let parts = names.zip(&self.types).zip(parameter_uses(&self.entry));
            let described = parts.map(|(((name, field), written), used)| {
                let field = field.map(ToString::to_string);
                let as_positions = used.as_index || used.as_numbered_key;
                (name.to_string(), field, written.name(), used.for_labels, used.as_number, as_positions)
            });
            Ok(described.collect())
        })
    }

    /// Runs with one argument for each part. It gives a value, or for a record a list of its fields. It gives `None`,
    /// and runs nothing, unless each argument is a float, a `Labelled`, or an array that can be borrowed, as written.
    fn call<'py>(
        &self,
        schedule: &Schedule,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        guard(|| self.ready(arguments).map(|values| self.run(arguments.py(), schedule, &values)).transpose())
    }

    fn plan_count(&self, py: Python<'_>) -> usize {
        self.plans.count(py)
    }
}

impl Function {
    pub(crate) fn new(entry: Entry, program: SharedProgram) -> Self {
        let parameters = &entry.checked.graph.signature().parameters;
        let types = parameters.iter().flat_map(|declared| declared.types.iter().copied()).collect();
        Self { entry, program, types, plans: Plans::default() }
    }

    /// The request for arguments that Python has converted.
    pub(crate) fn request(&self, schedule: &Schedule, arguments: &Bound<'_, PyTuple>) -> PyResult<Request> {
        let values =
            self.ready(arguments).ok_or_else(|| PyTypeError::new_err("the arguments are not converted"))?;
        Ok(self.request_for(schedule, &values))
    }

    /// The exception for a failure of this function.
    pub(crate) fn failed(&self, _attached: Python<'_>, failure: &Failure) -> PyErr {
        if failure.cause() == Cause::Usage {
            return PyValueError::new_err(failure.to_string());
        }
        if let Failure::Bug(error) = failure {
            return InternalError::new_err(error.to_string());
        }
        let report =
            self.program.lock().unwrap_or_else(PoisonError::into_inner).failure_report(&self.entry, failure);
        let place = failure.site().map(|site| {
            let location = self.entry.location(site);
            (OsString::from(&location.file.path), location.start().line, location.start().column)
        });
        let fault = fault_of(failure);
        let arguments = (report, place, fault.map(fault_name));
        if matches!(fault, Some(Fault::OutOfMemory { .. })) {
            RunMemoryError::new_err(arguments)
        } else {
            RunError::new_err(arguments)
        }
    }

    fn ready(&self, arguments: &Bound<'_, PyTuple>) -> Option<Vec<ArgumentValue>> {
        if arguments.len() != self.types.len() {
            return None;
        }
        let values = arguments.iter_borrowed().zip(&self.types);
        values.map(|(value, &written)| arguments::ready(&value, written)).collect()
    }

    fn request_for(&self, schedule: &Schedule, values: &[ArgumentValue]) -> Request {
        let names = self.entry.parameter_names();
        let arguments =
            names.iter().zip(values).map(|(name, value)| Argument::from_value(name, value.clone()));
        Request { arguments: arguments.collect(), workers: schedule.workers, ..Request::default() }
    }

    /// The caller keeps `values` to the end, so that each borrowed array is let go of with the GIL held.
    fn run<'py>(
        &self,
        py: Python<'py>,
        schedule: &Schedule,
        values: &[ArgumentValue],
    ) -> PyResult<Bound<'py, PyAny>> {
        let (job, plan) = match self.plans.for_arguments(py, schedule.target, values) {
            Some(found) => found,
            None => self.open(py, schedule, values)?,
        };
        let is_brief = plan.cost().is_some_and(|cost| cost <= MAX_BRIEF_COST);
        // The job ends with the run, so an output that is also one of its columns is no longer shared.
        let mut computed = interruptibly(py, is_brief, move |control| plan.outputs(&job, control))?
            .map_err(|failure| self.failed(py, &failure))?;
        let result = &self.entry.checked.graph.signature().result;
        if result.layout.fields().is_empty() {
            outputs::value(py, computed.remove(0).elements, result.types[0])
        } else {
            Ok(outputs::fields(py, computed, &result.types)?.into_any())
        }
    }

    fn open(
        &self,
        py: Python<'_>,
        schedule: &Schedule,
        values: &[ArgumentValue],
    ) -> PyResult<(Job, Arc<TargetPlan>)> {
        let graph = &self.entry.checked.graph;
        let is_short = |value: &ArgumentValue| match value {
            ArgumentValue::Array(array) | ArgumentValue::Cells { numbers: array, .. } => {
                array.len() <= MAX_BRIEF_ROWS
            }
            ArgumentValue::Number(_) => true,
            ArgumentValue::File(_) => false,
        };
        let reads_only_arguments =
            graph.files.is_empty() && graph.tables.is_empty() && graph.checksummed().is_empty();
        let request = self.request_for(schedule, values);
        let is_brief = reads_only_arguments && values.iter().all(is_short);
        let job = interruptibly(py, is_brief, |control| Job::new(self.entry.clone(), &request, control))?
            .map_err(|failure| self.failed(py, &failure))?;
        for warning in &job.warnings {
            let message = CString::new(warning.to_string().replace('\0', "\u{fffd}"))?;
            // The second frame is that of whoever called the function.
            PyErr::warn(py, &py.get_type::<ProgramWarning>(), &message, 2)?;
        }
        let plan =
            self.plans.for_job(py, schedule.target, &job).map_err(|failure| self.failed(py, &failure))?;
        Ok((job, plan))
    }
}

fn fault_of(failure: &Failure) -> Option<Fault> {
    match failure {
        Failure::Fault { fault, .. } => Some(*fault),
        Failure::Labels { fault, .. } => {
            if let LabelFault::Memory(fault) = **fault {
                Some(fault)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Programs rely on these names.
fn fault_name(fault: Fault) -> &'static str {
    match fault {
        Fault::BadKey { .. } => "bad-key",
        Fault::BadIndex { .. } => "bad-index",
        Fault::NotWhole { .. } | Fault::NotWholeInColumn { .. } => "not-whole",
        Fault::IntegersTooLarge => "integers-too-large",
        Fault::BadStream(_) => "bad-stream",
        Fault::BadFraction(_) => "bad-fraction",
        Fault::Singular { .. } => "singular",
        Fault::OutOfMemory { .. } => "out-of-memory",
    }
}
