//! `lane verify`: runs a program under many schedules, or a Python script under several, and compares the bits.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_backend::Control;
use lanekeeper_backend::golden::{GoldenError, GoldenFile, GoldenValuesError};
use lanekeeper_backend::verify::{self, Conclusion};
use lanekeeper_ide::reports::{RunCommand, ScriptReport, VerifyReport};
use lanekeeper_ide::scripts::{self, GoldenRequest, Script, ScriptError};

use crate::console::Console;
use crate::report;
use crate::running::{ProgramOptions, Running, ScheduleOptions, stop_on_interrupt, with_progress};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    program: ProgramOptions,
    /// Also compare the outputs with those stored in this file
    #[arg(long, value_name = "FILE")]
    golden: Option<PathBuf>,
    /// Write the golden file, in place of comparing with it
    #[arg(long, requires = "golden")]
    update: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The Python that runs a .py script [default: the active environment's, the project's .venv, or python3]
    #[arg(long, value_name = "EXE")]
    python_path: Option<PathBuf>,
    /// The arguments of a .py script, after `--`
    // This is not `last`, since the program itself may stand after `--`.
    #[arg(value_name = "ARGS")]
    script_arguments: Vec<OsString>,
    #[command(flatten, next_help_heading = "The first schedule, which the others vary")]
    schedule: ScheduleOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// A table of the outputs, and how to reproduce each move
    #[default]
    Human,
    /// One object
    Json,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    if arguments.program.file.extension().is_some_and(|extension| extension == "py") {
        return run_script(arguments, console);
    }
    let Arguments { program, golden, update, format, python_path, script_arguments, schedule } = arguments;
    if python_path.is_some() || !script_arguments.is_empty() {
        return Err(console.error("`--python-path` and arguments after `--` are for a .py script"));
    }
    let Some(given) = schedule.local_target() else {
        return Err(console.error(
            "`verify` runs in one process; compare `lane run --target mpi --format json` with `lane run`",
        ));
    };
    let running = Running::new(&program, &schedule, &[], console)?;
    let golden_file = match golden {
        Some(path) => Some(open_golden(&path, update, &running, console)?),
        None => None,
    };
    let (verification, settled) = running.compute(console, |job, control| {
        let verification = verify::run(&job, given, control)?;
        let settled = golden_file.map(|file| file.settle(&job, &verification));
        Ok((verification, settled))
    })?;
    let golden = settled.transpose().map_err(|error| report_golden_error(error, &running, console))?;
    let command = RunCommand::new(&program.file, &program.entry, &running.request);
    let report = VerifyReport { verification: &verification, golden: golden.as_ref(), command };
    console.result(|out| match format {
        Format::Human => report.write_human(out),
        Format::Json => report.write_json(out),
    });
    Ok(status_of(report.conclusion()))
}

fn run_script(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let Arguments { program, golden, update, format, python_path, script_arguments, schedule } = arguments;
    if program.is_any_given() || schedule.is_any_given() {
        return Err(console.error(
            "a script takes only `--python-path`, `--golden`, `--update` and `--format`; its own arguments follow `--`",
        ));
    }
    let script = Script {
        path: program.file,
        python: python_path,
        arguments: script_arguments,
        working_folder: None,
        golden: golden.map(|path| GoldenRequest { path, update }),
    };
    let control = Arc::<Control>::default();
    stop_on_interrupt(control.clone());
    let verification = with_progress(&control, || scripts::verify(&script, &control))
        .map_err(|error| report_script_error(&error, console))?;
    let report = ScriptReport { verification: &verification };
    match format {
        Format::Human => {
            report::script::print(&report, console);
            console.result(|out| report.write_human(out));
        }
        Format::Json => console.result(|out| report.write_json(out)),
    }
    Ok(status_of(report.conclusion()))
}

fn report_script_error(error: &ScriptError, console: &mut Console) -> Status {
    match error {
        ScriptError::Stopped => {
            console.message(error);
            Status::Interrupted
        }
        ScriptError::NoPython { .. } => console.error(format_args!("{error}; name one with `--python-path`")),
        ScriptError::Golden(GoldenValuesError::File(GoldenError::Missing { .. })) => {
            console.error(format_args!("{error}; add `--update` to write it"))
        }
        ScriptError::Golden(_) | ScriptError::Unreadable { .. } | ScriptError::TemporaryFolder(_) => {
            console.error(error)
        }
    }
}

fn status_of(conclusion: Conclusion) -> Status {
    match conclusion {
        Conclusion::Verified => Status::Fine,
        Conclusion::Failed => Status::RunFailed,
        Conclusion::Differs => Status::Difference,
    }
}

fn open_golden(
    path: &Path,
    update: bool,
    running: &Running,
    console: &mut Console,
) -> CommandOutcome<GoldenFile> {
    if update {
        running.protected_files().check(path).map_err(|refusal| console.error(refusal))?;
    }
    GoldenFile::open(path, update, &running.entry, &running.request)
        .map_err(|error| report_golden_error(error, running, console))
}

fn report_golden_error(error: GoldenError, running: &Running, console: &mut Console) -> Status {
    match error {
        GoldenError::ChangedInput(changed) => running.report(&changed.into(), console),
        GoldenError::Missing { .. } => console.error(format_args!("{error}; add `--update` to write it")),
        GoldenError::ApproxOutput { .. }
        | GoldenError::Unreadable { .. }
        | GoldenError::Malformed { .. }
        | GoldenError::Unwritable { .. } => console.error(error),
    }
}
