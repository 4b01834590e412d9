//! A checked program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanekeeper::LoadedProgram;
use lanekeeper_analysis::{Defect, Verdict, entry_named, functions};
use pyo3::exceptions::{PyAttributeError, PyOSError};
use pyo3::prelude::*;

use crate::errors::{ContractError, guard};
use crate::function::{Function, SharedProgram};

#[pyclass(frozen, module = "lanekeeper._native")]
pub(crate) struct Program {
    loaded: SharedProgram,
    /// The checker's warnings, as the command line draws them.
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Program {
    /// Reads and checks a program. A file that is among `texts` is not read from the disk.
    #[new]
    fn new(py: Python<'_>, path: PathBuf, texts: Vec<(PathBuf, String)>) -> PyResult<Self> {
        guard(|| {
            let loaded = LoadedProgram::new(&path, texts);
            if let Some(Defect::Unreadable(why)) = loaded.file().defect(loaded.db()) {
                return Err(PyOSError::new_err(format!("cannot read {}: {why}", path.display())));
            }
            let report = loaded.check();
            if report.verdict != Verdict::Accepted {
                let text = format!("{}\n{}", report.messages.join("\n"), report.summary);
                let diagnostics = py.import("json")?.call_method1("loads", (report.diagnostics_json,))?;
                return Err(ContractError::new_err((text, diagnostics.unbind())));
            }
            Ok(Self { loaded: Arc::new(Mutex::new(loaded)), warnings: report.messages })
        })
    }

    /// The program's real path.
    fn path(&self) -> OsString {
        let loaded = self.loaded();
        loaded.file().path(loaded.db()).clone().into()
    }

    /// The real path and the text of the program and of each import.
    fn texts(&self) -> PyResult<Vec<(OsString, String)>> {
        guard(|| Ok(self.loaded().texts().into_iter().map(|(path, text)| (path.into(), text)).collect()))
    }

    /// The name, the header and the comment of each function.
    fn functions(&self) -> PyResult<Vec<(String, String, String)>> {
        guard(|| {
            let loaded = self.loaded();
            let db = loaded.db();
            let described = functions(db, loaded.file()).iter().map(|&function| {
                let (header, comment) = lanekeeper_ide::header_and_comment(db, function);
                (function.key(db).name.to_string(), header, comment)
            });
            Ok(described.collect())
        })
    }

    fn function(&self, name: &str) -> PyResult<Function> {
        guard(|| {
            let loaded = self.loaded();
            let entry = entry_named(loaded.db(), loaded.file(), name)
                .map_err(|error| PyAttributeError::new_err(error.to_string()))?;
            Ok(Function::new(entry, self.loaded.clone()))
        })
    }
}

impl Program {
    fn loaded(&self) -> MutexGuard<'_, LoadedProgram> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
