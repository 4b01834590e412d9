//! `lane run`: checks a program, then computes it.

#[cfg(feature = "mpi")]
mod on_ranks;
mod timings;

use std::path::{Path, PathBuf};

use lanekeeper_backend::device::{self, Timeline};
use lanekeeper_backend::{Control, Failure, Job, Output, cpu, oracle, printing};
use lanekeeper_data::{Destination, Named, atomic, mapping};

use self::timings::Timings;
use crate::console::{Console, cannot_write};
use crate::running::{Program, Running, ScheduleOptions, Target};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    schedule: ScheduleOptions,
    /// Add a binding of the entry to the outputs; looking changes no kernel
    #[arg(long, value_name = "NAME")]
    show: Vec<String>,
    /// Write the result to F.npy, F.csv or a folder, in place of printing it
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Say where the time went, on standard error
    #[arg(long)]
    timings: bool,
    /// Write the device's timeline to this file, as a Chrome trace
    #[arg(long, value_name = "F.json")]
    trace: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// One element a line, as C's %.17g
    #[default]
    Text,
    /// Each output's class and bits
    Json,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    if let Some(path) = &arguments.trace {
        if arguments.schedule.target != Target::Device {
            return Err(console.error("`--trace` needs `--target device`"));
        }
        if path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("json")) {
            return Err(
                console.error(format_args!("a trace is JSON, so {} must end in .json", path.display()))
            );
        }
    }
    match arguments.schedule.target {
        #[cfg(feature = "mpi")]
        Target::Mpi => on_ranks::run(&arguments, console),
        #[cfg(not(feature = "mpi"))]
        Target::Mpi => Err(console.error(
            "this `lane` was built without MPI. Install an MPI library and libclang (on Debian: `apt install \
             libopenmpi-dev openmpi-bin libclang-dev`), build with `cargo build --release --features mpi`, and start \
             it with `mpirun -n N lane run FILE --target mpi`",
        )),
        _ => run_here(&arguments, console),
    }
}

fn run_here(arguments: &Arguments, console: &mut Console) -> CommandOutcome {
    let mut timings = Timings::start();
    let running = Running::new(&arguments.program, &arguments.show, console)?;
    timings.end_phase("check");
    let (job, outputs) = running.compute(console, |job, control| {
        timings.end_phase("open the inputs");
        check_destinations(arguments, &running, &job)?;
        let outputs = compute(arguments, &job, control, &mut timings)?;
        Ok((job, outputs))
    })?;
    deliver(arguments, &job, &outputs, timings, console)
}

/// Refuses, before the run, a file that cannot or must not be written.
fn check_destinations(arguments: &Arguments, running: &Running, job: &Job) -> Result<(), Failure> {
    let protected = running.protected_files();
    if let Some(path) = &arguments.trace {
        protected.check(path)?;
    }
    let Some(path) = &arguments.output else { return Ok(()) };
    let outputs = &job.program.outputs;
    let destination = lanekeeper_data::destination(path, outputs.len());
    match destination.map_err(|error| Failure::usage(error.to_string()))? {
        Destination::Table => protected.check(path),
        Destination::Array => protected.check_array(path),
        Destination::Folder => outputs
            .iter()
            .try_for_each(|output| protected.check_array(&lanekeeper_data::array_path(path, &output.name))),
    }
}

fn compute(
    arguments: &Arguments,
    job: &Job,
    control: &Control,
    timings: &mut Timings,
) -> Result<Vec<Output>, Failure> {
    match arguments.schedule.target {
        Target::Mpi => unreachable!("ranks open their own inputs"),
        Target::Oracle => {
            let outputs = oracle::run(job, control)?;
            timings.end_phase("compute, serial");
            Ok(outputs)
        }
        Target::Cpu => {
            let plan = job.plan(arguments.schedule.plan_options())?;
            timings.end_phase("plan");
            let schedule = arguments.schedule.schedule();
            let run = cpu::run(job, &plan, schedule, control)?;
            timings.end_phase(&format!("compute (--workers {} --simd {})", schedule.workers, schedule.simd));
            if arguments.timings {
                timings.add_tasks(&job.entry, &plan, run.timings);
            }
            Ok(run.outputs)
        }
        Target::Device => {
            let timeline = arguments.trace.is_some().then_some(Timeline::MAX_TRACE_SPANS);
            let options = device::Options { timeline, ..arguments.schedule.device_options() };
            let run = device::run(job, &options, control)?;
            timings.end_phase(&format!(
                "build and simulate (--workers {} --seed {})",
                options.cores, options.seed
            ));
            timings.notes = Some(run.statistics.to_string());
            if let Some((path, timeline)) = arguments.trace.as_ref().zip(run.timeline) {
                write_trace(path, &timeline)?;
                timings.end_phase("write the trace");
            }
            Ok(run.outputs)
        }
    }
}

fn write_trace(path: &Path, timeline: &Timeline) -> Result<(), Failure> {
    atomic::replace(path, |out| timeline.write_chrome_trace(out))
        .map_err(|error| Failure::run(cannot_write(path.display(), &error)))
}

fn deliver(
    arguments: &Arguments,
    job: &Job,
    outputs: &[Output],
    mut timings: Timings,
    console: &mut Console,
) -> CommandOutcome {
    if let Some(path) = &arguments.output {
        let named: Vec<_> = (0..)
            .zip(outputs)
            .map(|(index, output)| Named {
                name: &output.name,
                elements: &output.elements,
                key: job.key_of(index).map(|(header, texts)| (header, &**texts)),
            })
            .collect();
        lanekeeper_data::write(path, &named)
            .map_err(|message| console.error(message).max(Status::RunFailed))?;
    }
    match arguments.format {
        Format::Json => console.result(|out| printing::json(outputs, out)),
        Format::Text if arguments.output.is_none() => console.result(|out| printing::text(outputs, out)),
        Format::Text => {}
    }
    if arguments.output.is_none() || arguments.format == Format::Json {
        // An output may be a mapped input itself, which was then read as it was printed.
        mapping::check_unchanged().map_err(|changed| console.error(changed).max(Status::RunFailed))?;
    }
    timings.end_phase("write the result");
    if arguments.timings {
        console.message(timings);
    }
    Ok(Status::Fine)
}
