//! `lane run`: checks a program, then computes it.

#[cfg(feature = "mpi")]
mod on_ranks;
mod timings;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use lanekeeper_backend::device::Timeline;
use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Control, Job, Output, printing};
use lanekeeper_data::{Destination, Named, atomic, mapping};

use self::timings::Timings;
use crate::console::Console;
use crate::running::{ProgramOptions, RunError, Running, ScheduleOptions, TargetName};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    program: ProgramOptions,
    #[command(flatten)]
    schedule: ScheduleOptions,
    /// Add a binding of the entry to the outputs; looking changes no kernel
    #[arg(long, value_name = "NAME")]
    show: Vec<String>,
    /// Write the result to F.npy, F.csv, F.parquet or a folder, in place of printing it
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Say where the time went, on standard error
    #[arg(long)]
    timings: bool,
    /// Write the device's timeline to this file, as a Chrome trace
    #[arg(long, value_name = "F.json")]
    trace: Option<PathBuf>,
    /// How to print the result [default: table on a terminal, and otherwise text]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One element a line, as C's %.17g
    Text,
    /// For people: labels and outputs side by side, with the middle of long ones left out
    Table,
    /// Each output's class, bits and labels
    Json,
}

impl Arguments {
    /// The format to print the result in, unless a file takes the place of printing.
    fn printed_format(&self) -> Option<Format> {
        // `mpirun` gives a rank a terminal even when its own output goes to a file or a pipe.
        let is_read_by_a_person = io::stdout().is_terminal() && self.schedule.target != TargetName::Mpi;
        match self.format {
            None | Some(Format::Text) if self.output.is_some() => None,
            None if is_read_by_a_person => Some(Format::Table),
            None => Some(Format::Text),
            given => given,
        }
    }
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    if let Some(path) = &arguments.trace {
        if arguments.schedule.target != TargetName::Device {
            return Err(console.error("`--trace` needs `--target device`"));
        }
        if path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("json")) {
            return Err(
                console.error(format_args!("a trace is JSON, so {} must end in .json", path.display()))
            );
        }
    }
    match arguments.schedule.local_target() {
        Some(target) => run_here(&arguments, target, console),
        #[cfg(feature = "mpi")]
        None => on_ranks::run(&arguments, console),
        #[cfg(not(feature = "mpi"))]
        None => Err(console.error(
            "this `lane` was built without MPI. Install an MPI library and libclang (on Debian: `apt install \
             libopenmpi-dev openmpi-bin libclang-dev`), build with `cargo build --release --features mpi`, and start \
             it with `mpirun -n N lane run FILE --target mpi`",
        )),
    }
}

fn run_here(arguments: &Arguments, target: Target, console: &mut Console) -> CommandOutcome {
    let mut timings = Timings::start();
    let running = Running::new(&arguments.program, &arguments.schedule, &arguments.show, console)?;
    timings.end_phase("check");
    let outputs = running.compute(console, |job, control| {
        timings.end_phase("open the inputs");
        check_destinations(arguments, &running, &job)?;
        compute(arguments, target, &job, control, &mut timings)
    })?;
    deliver(arguments, &outputs, timings, console)
}

/// Refuses, before the run, a file that cannot or must not be written.
fn check_destinations(arguments: &Arguments, running: &Running, job: &Job) -> Result<(), RunError> {
    let protected = running.protected_files();
    if let Some(path) = &arguments.trace {
        protected.check(path)?;
    }
    let Some(path) = &arguments.output else { return Ok(()) };
    let outputs = &job.program.outputs;
    match lanekeeper_data::destination(path, outputs.len())? {
        Destination::Csv | Destination::Parquet => protected.check(path)?,
        Destination::Array => protected.check_array(path)?,
        Destination::Folder => {
            for output in outputs {
                protected.check_array(&lanekeeper_data::array_path(path, &output.name))?;
            }
        }
    }
    Ok(())
}

fn compute(
    arguments: &Arguments,
    mut target: Target,
    job: &Job,
    control: &Control,
    timings: &mut Timings,
) -> Result<Vec<Output>, RunError> {
    if let Target::Device(options) = &mut target
        && arguments.trace.is_some()
    {
        options.timeline = Some(Timeline::MAX_TRACE_SPANS);
    }
    let plan = target.plan(job)?;
    if plan.cpu_plan().is_some() {
        timings.end_phase("plan");
    }
    let run = plan.run(job, control)?;
    timings.end_phase(&computing_phase(target));
    if arguments.timings
        && let Some(cpu_plan) = plan.cpu_plan()
    {
        timings.add_tasks(&job.entry, cpu_plan, run.timings);
    }
    timings.notes = run.statistics.map(|statistics| statistics.to_string());
    if let (Some(path), Some(timeline)) = (&arguments.trace, run.timeline) {
        atomic::replace(path, |out| timeline.write_chrome_trace(out))
            .map_err(|error| RunError::UnwritableTrace { path: path.clone(), error })?;
        timings.end_phase("write the trace");
    }
    Ok(run.outputs)
}

/// What `--timings` calls the run itself.
fn computing_phase(target: Target) -> String {
    match target {
        Target::Oracle => "compute, serial".to_owned(),
        Target::Cpu(schedule, _) => {
            format!("compute (--workers {} --simd {})", schedule.workers, schedule.simd)
        }
        Target::Device(options) => {
            format!("build and simulate (--workers {} --seed {})", options.cores, options.seed)
        }
    }
}

/// Writes or prints the outputs, and then the timings if they were asked for.
fn deliver(
    arguments: &Arguments,
    outputs: &[Output],
    mut timings: Timings,
    console: &mut Console,
) -> CommandOutcome {
    if let Some(path) = &arguments.output {
        let is_csv = matches!(lanekeeper_data::destination(path, outputs.len()), Ok(Destination::Csv));
        let named: Vec<_> = outputs
            .iter()
            .map(|output| Named {
                name: &output.name,
                elements: &output.elements,
                width: output.elements.width(),
                key: if is_csv { output.csv_labels.as_deref() } else { output.labels.as_deref() },
            })
            .collect();
        lanekeeper_data::write(path, &named).map_err(|error| console.error(error).max(Status::RunFailed))?;
    }
    if let Some(format) = arguments.printed_format() {
        console.result(|out| match format {
            Format::Text => printing::text(outputs, out),
            Format::Table => printing::table(outputs, terminal_width(), out),
            Format::Json => printing::json(outputs, out),
        });
        // An output may be a mapped input itself, which was then read as it was printed.
        mapping::check_unchanged().map_err(|changed| console.error(changed).max(Status::RunFailed))?;
    }
    timings.end_phase("write the result");
    if arguments.timings {
        console.message(timings);
    }
    Ok(Status::Fine)
}

/// The width of standard output, if it is a terminal.
fn terminal_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_rows, columns)| columns.into())
}
