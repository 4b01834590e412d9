//! `lane verify`: runs a program under many schedules, and compares the bits.

use std::path::{Path, PathBuf};

use lanekeeper_backend::golden::{GoldenError, GoldenFile};
use lanekeeper_backend::verify::{self, Conclusion};
use lanekeeper_ide::reports::{RunCommand, VerifyReport};

use crate::console::Console;
use crate::running::{ProgramOptions, Running, ScheduleOptions};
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
    let Arguments { program, golden, update, format, schedule } = arguments;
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
    Ok(match report.conclusion() {
        Conclusion::Verified => Status::Fine,
        Conclusion::Failed => Status::RunFailed,
        Conclusion::Differs => Status::Difference,
    })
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
