//! Runs the script once under the probe, and writes the command that does the same without it.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanekeeper_backend::Control;
use serde_json::json;
use tempfile::TempDir;

use crate::error::ScriptError;
use crate::observation::Observation;
use crate::processes::Watchdog;
use crate::script::Script;
use crate::variations::Variation;

macro_rules! embedded {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../probe/", $path)))),*] };
}

const PROBE: &[(&str, &str)] = embedded![
    "run_script.py",
    "sitecustomize.py",
    "watchdog.py",
    "lanekeeper_probe/__init__.py",
    "lanekeeper_probe/activations.py",
    "lanekeeper_probe/channel.py",
    "lanekeeper_probe/compiled.py",
    "lanekeeper_probe/contracts.py",
    "lanekeeper_probe/demands.py",
    "lanekeeper_probe/digests.py",
    "lanekeeper_probe/effects.py",
    "lanekeeper_probe/golden.py",
    "lanekeeper_probe/loading.py",
    "lanekeeper_probe/origins.py",
    "lanekeeper_probe/reference.py",
    "lanekeeper_probe/rewriting.py",
    "lanekeeper_probe/source.py",
    "lanekeeper_probe/tracer.py",
];

/// What the probe does in a run, beside reporting the demands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Probing<'a> {
    pub(crate) keeps_numbers: bool,
    pub(crate) is_traced: bool,
    pub(crate) traces_printing: bool,
    /// The traced run that this one is compared with as it goes.
    pub(crate) reference: Option<&'a Observation>,
}

pub(crate) struct Runner<'a> {
    script: &'a Script,
    control: &'a Control,
    python: PathBuf,
    pub(crate) working_folder: PathBuf,
    pub(crate) script_path: PathBuf,
    /// These are the packages that any run has used, and the features of NumPy in the first.
    pub(crate) used: BTreeSet<String>,
    numpy_features: Vec<String>,
    runs: usize,
    watchdog: Watchdog,
    folder: TempDir,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(script: &'a Script, control: &'a Control) -> Result<Self, ScriptError> {
        let unreadable = |error| ScriptError::Unreadable { path: script.path.clone(), error };
        let working_folder = script.working_folder.as_deref().unwrap_or(Path::new("."));
        let working_folder = dunce::canonicalize(working_folder).map_err(unreadable)?;
        let script_path = working_folder.join(&script.path);
        if !script_path.metadata().map_err(unreadable)?.is_file() {
            return Err(unreadable(io::ErrorKind::InvalidInput.into()));
        }
        File::open(&script_path).map_err(unreadable)?;
        let python = script.find_python(&script_path);

        let folder = private_folder()?;
        fs::create_dir(folder.path().join("lanekeeper_probe"))?;
        for (path, text) in PROBE {
            fs::write(folder.path().join(path), text)?;
        }
        let mut watching = python_command(&python, &working_folder);
        watching.args(["-I", "-S"]).arg(folder.path().join("watchdog.py"));
        let watchdog = Watchdog::start(watching)
            .map_err(|error| ScriptError::NoPython { python: python.clone(), error })?;
        Ok(Self {
            script,
            control,
            python,
            working_folder,
            script_path,
            used: BTreeSet::new(),
            numpy_features: Vec::new(),
            runs: 0,
            watchdog,
            folder,
        })
    }

    /// Runs never overlap: they may write the same files, and sharing the cores could hide a race.
    pub(crate) fn run(&mut self, variation: Variation, probing: Probing) -> Result<Observation, ScriptError> {
        let _span = tracing::debug_span!("script_run", ?variation, probing.is_traced).entered();
        self.runs += 1;
        let probe = self.folder.path();
        let folder = probe.join(format!("run-{:02}", self.runs));
        fs::create_dir(&folder)?;
        let settings = json!({
            "cpu_count": variation.threads,
            "keeps_numbers": probing.keeps_numbers,
            "is_traced": probing.is_traced,
            "traces_printing": probing.traces_printing,
            "reference": probing.reference.map(|reference| reference.folder.to_string_lossy()),
        });
        fs::write(folder.join("settings.json"), settings.to_string())?;
        for name in ["events", "evaluations"] {
            File::create(folder.join(name))?;
        }

        let mut search_path = vec![probe.to_owned()];
        if let Some(inherited) = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty()) {
            search_path.extend(env::split_paths(&inherited));
        }
        let mut command = python_command(&self.python, &self.working_folder);
        command.arg(probe.join("run_script.py")).arg(&self.script.path).args(&self.script.arguments);
        command.envs(variation.variables(&self.numpy_features).into_iter().map(|it| (it.name, it.value)));
        command.env("LANEKEEPER_PROBE", &folder);
        command.env("PYTHONPATH", env::join_paths(search_path).map_err(io::Error::other)?);
        // Numba would write its cache beside the script, and Matplotlib would wait for its window to be closed.
        command.env("NUMBA_CACHE_DIR", probe.join("numba-cache"));
        command.env("MPLBACKEND", env::var_os("MPLBACKEND").unwrap_or_else(|| "Agg".into()));
        command.stdin(Stdio::null());
        command.stdout(File::create(folder.join("stdout"))?).stderr(File::create(folder.join("stderr"))?);

        let status = self.watchdog.run(&mut command, self.control)?;
        let observation = Observation::read(&folder, status)?;
        self.used.extend(observation.used.iter().cloned());
        if self.runs == 1 {
            self.numpy_features.clone_from(&observation.numpy_features);
        }
        self.control.advance(1).map_err(|_| ScriptError::Stopped)?;
        Ok(observation)
    }

    /// The command leaves out the variables of libraries that the script does not use.
    pub(crate) fn shell_command(&self, variation: Variation) -> String {
        let mut words = Vec::new();
        if self.script.working_folder.is_some() {
            words.push(format!("cd {} &&", quoted(&self.working_folder.to_string_lossy())));
        }
        for variable in variation.variables(&self.numpy_features) {
            if variable.matters_to(&self.used) {
                words.push(format!("{}={}", variable.name, quoted(&variable.value)));
            }
        }
        words.push(quoted(&self.python.to_string_lossy()));
        if let Some(program) = self.core_count_program(variation.threads) {
            words.extend(["-c".to_owned(), quoted(&program)]);
        }
        let path = self.script.path.to_string_lossy();
        words.push(quoted(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() }));
        words.extend(self.script.arguments.iter().map(|argument| quoted(&argument.to_string_lossy())));
        words.join(" ")
    }

    /// If the script asks how many cores there are, this program gives it the answer and then runs it.
    fn core_count_program(&self, count: usize) -> Option<String> {
        let mut replacements = String::new();
        for function in self.used.iter().filter(|name| name.starts_with("os.")) {
            let answer = if function.ends_with("affinity") {
                format!("set(range({count}))")
            } else {
                count.to_string()
            };
            replacements += &format!("{function} = lambda *_: {answer}; ");
        }
        let start = "del sys.argv[0]; sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))";
        let run = r#"runpy.run_path(sys.argv[0], run_name="__main__")"#;
        (!replacements.is_empty()).then(|| format!("import os, runpy, sys; {replacements}{start}; {run}"))
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lane-verify-").tempdir()
}

/// A link is not followed, since a virtual environment's Python is one.
fn python_command(python: &Path, working_folder: &Path) -> Command {
    let is_bare_name = python.components().count() == 1;
    let mut command =
        Command::new(if is_bare_name { python.to_owned() } else { working_folder.join(python) });
    command.current_dir(working_folder);
    command
}

fn quoted(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("only a NUL cannot be quoted").into_owned()
}
