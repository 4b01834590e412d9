//! What to verify, and which Python runs it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Script {
    pub path: PathBuf,
    /// Without one, it is the active environment's, else that of the project's `.venv`, else `python3`.
    pub python: Option<PathBuf>,
    pub arguments: Vec<OsString>,
    /// Where the script runs, if not in this process's own working folder.
    pub working_folder: Option<PathBuf>,
    pub golden: Option<GoldenRequest>,
}

pub struct GoldenRequest {
    pub path: PathBuf,
    pub update: bool,
}

impl Script {
    pub(crate) fn find_python(&self, absolute_path: &Path) -> PathBuf {
        if let Some(python) = &self.python {
            return python.clone();
        }
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let projects = absolute_path.ancestors().skip(1).map(|folder| folder.join(".venv"));
        let names = ["bin/python", "Scripts/python.exe", "python.exe"];
        active
            .filter(|environment| environment.is_absolute())
            .chain(projects)
            .flat_map(|environment| names.map(|name| environment.join(name)))
            .find(|python| python.is_file())
            .unwrap_or_else(|| if cfg!(windows) { "python" } else { "python3" }.into())
    }
}
