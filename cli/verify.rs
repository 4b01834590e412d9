//! `lane verify`: runs a program under many schedules, and compares the bits.

use std::path::{Path, PathBuf};

use lanekeeper_backend::Failure;
use lanekeeper_backend::golden::GoldenFile;
use lanekeeper_backend::verify::{self, RunCommand, Schedule, Verdict};

use crate::console::Console;
use crate::running::{Program, Running, ScheduleOptions, Target};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    program: Program,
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
    let given =
        match schedule.target {
            Target::Cpu => Schedule::Cpu(schedule.schedule(), schedule.plan_options()),
            Target::Device => Schedule::Device(schedule.device_options()),
            Target::Oracle => Schedule::Oracle,
            Target::Mpi => return Err(console.error(
                "`verify` runs in one process; compare `lane run --target mpi --format json` with `lane run`",
            )),
        };
    let running = Running::new(&program, &[], console)?;
    let golden = golden.map(|path| open_golden(&path, update, &running)).transpose();
    let golden = golden.map_err(|failure| running.report(&failure, console))?;
    let report = running.compute(console, |job, control| {
        let mut report = verify::run(&job, given, control)?;
        report.golden = golden.map(|golden| golden.settle(&job, &report)).transpose()?;
        Ok(report)
    })?;
    let command = RunCommand::new(&program.file, &program.entry, &running.request);
    console.result(|out| match format {
        Format::Human => report.write_human(&command, out),
        Format::Json => report.write_json(&command, out),
    });
    Ok(match report.verdict() {
        Verdict::Verified => Status::Fine,
        Verdict::Failed => Status::RunFailed,
        Verdict::Differs => Status::Difference,
    })
}

fn open_golden(path: &Path, update: bool, running: &Running) -> Result<GoldenFile, Failure> {
    if update {
        running.protected_files().check(path)?;
    }
    GoldenFile::open(path, update, &running.entry, &running.request)
}
