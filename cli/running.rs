//! What `run` and `verify` share: their options, getting a job ready, progress, Ctrl-C and failures.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use lanekeeper_analysis::{Entry, File, Verdict, bytes, plan};
use lanekeeper_backend::cpu::{Schedule, Simd};
use lanekeeper_backend::{Argument, Cause, Control, Failure, Job, Request, device};

use crate::console::Console;
use crate::inputs::Inputs;
use crate::report::{CheckedFile, checked_entry, human};
use crate::status::{Outcome, Status};

/// What to compute.
#[derive(clap::Args)]
pub(crate) struct Program {
    /// The program; `-` is standard input
    pub(crate) file: PathBuf,
    /// The function to run
    #[arg(long, default_value = "main", value_name = "NAME")]
    pub(crate) entry: String,
    /// An argument for the entry: a number, F.npy or F.csv:COLUMN
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    pub(crate) arguments: Vec<Argument>,
    /// The seed of `source(count:)`
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub(crate) world: u64,
}

/// Where and how to compute it. None of this moves a pinned bit, though the oracle is no schedule.
#[derive(clap::Args)]
pub(crate) struct ScheduleOptions {
    /// Where to run it
    #[arg(long, value_enum, default_value_t)]
    pub(crate) target: Target,
    /// How many workers share the rows; it may be more than the machine has cores [default: all cores; 8 on the device; 1 for each MPI rank]
    #[arg(long, value_name = "N")]
    pub(crate) workers: Option<NonZero<usize>>,
    /// The vector instructions: auto, scalar, sse2, avx2, avx512 or neon [default: auto]
    #[arg(long, value_name = "SET")]
    pub(crate) simd: Option<Simd>,
    /// The rows that a fused loop takes at a time, rounded up to 64 for each SIMD lane [default: 256]
    #[arg(long, value_name = "ROWS")]
    pub(crate) tile: Option<NonZero<usize>>,
    /// The seed of a device's dispatch order; the CPU has no use for it [default: 0]
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
    /// The most that stored columns may take at once, such as 512M or 2GiB; on the device, its capacity
    #[arg(long, value_name = "SIZE", value_parser = bytes::parse)]
    pub(crate) memory: Option<u64>,
    /// Merge, fold, hoist and fuse nothing
    #[arg(long)]
    pub(crate) no_rewrites: bool,
    #[command(flatten)]
    fan_in: FanIn,
}

/// How the device drops edges that others imply.
#[derive(clap::Args)]
pub(crate) struct FanIn {
    /// On the device, keep every edge of the task graph
    #[arg(long)]
    no_fan_in_reduction: bool,
    /// On the device, how many tasks back a submitted task knows its ancestors [default: 64]
    #[arg(
        long,
        value_name = "TASKS",
        conflicts_with = "no_fan_in_reduction",
        value_parser = clap::value_parser!(u16).range(1..=device::Options::WIDEST_WINDOW as i64)
    )]
    window: Option<u16>,
}

impl FanIn {
    pub(crate) fn device_options(
        &self,
        workers: Option<NonZero<usize>>,
        plan: plan::Options,
    ) -> device::Options {
        let default = device::Options::default();
        device::Options {
            cores: workers.map_or(default.cores, NonZero::get),
            memory: plan.memory.unwrap_or(default.memory),
            reduce_fan_in: !self.no_fan_in_reduction,
            window: self.window.map_or(default.window, usize::from),
            rewrite: plan.rewrite,
            ..default
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Target {
    /// Fused loops, with SIMD and threads
    #[default]
    Cpu,
    /// The serial reference
    Oracle,
    /// A simulated accelerator, with its own memory and a seeded order of dispatch
    Device,
    /// The ranks that `mpirun` started, each with its own rows; for `run` only
    Mpi,
}

impl ScheduleOptions {
    pub(crate) fn schedule(&self) -> Schedule {
        let default = Schedule::default();
        Schedule {
            workers: self.workers.map_or(default.workers, NonZero::get),
            simd: self.simd.unwrap_or(default.simd),
            tile: self.tile.map_or(default.tile, NonZero::get),
        }
    }

    pub(crate) fn device_options(&self) -> device::Options {
        let options = self.fan_in.device_options(self.workers, self.plan_options());
        device::Options { seed: self.seed.unwrap_or(options.seed), ..options }
    }

    pub(crate) fn plan_options(&self) -> plan::Options {
        plan::Options { rewrite: !self.no_rewrites, memory: self.memory }
    }
}

/// An accepted program that is about to run.
pub(crate) struct Running {
    pub(crate) inputs: &'static Inputs,
    pub(crate) file: File,
    pub(crate) entry: Entry,
    pub(crate) request: Request,
    control: Arc<Control>,
}

impl Running {
    pub(crate) fn new(program: &Program, show: &[String], console: &mut Console) -> Outcome<Self> {
        let inputs = Inputs::new();
        let file = inputs.load_one(&program.file, console)?;
        let (entry, _) = checked_entry(inputs, file, &program.entry, Verdict::Accepted, console)?;
        let request =
            Request { arguments: program.arguments.clone(), show: show.to_vec(), world: program.world };
        Ok(Self { inputs, file, entry, request, control: Arc::default() })
    }

    /// Opens the inputs and does `work` with them. Meanwhile Ctrl-C stops it, and a terminal shows progress.
    pub(crate) fn compute<T>(
        &self,
        console: &mut Console,
        work: impl FnOnce(Job, &Control) -> Result<T, Failure>,
    ) -> Outcome<T> {
        let control = self.control.clone();
        // Without the handler, Ctrl-C still ends the process, only less tidily.
        let _ = ctrlc::set_handler(move || {
            control.stop();
            // Reading a data file, or writing to a full pipe, does not look at the flag.
            std::thread::sleep(Duration::from_secs(1));
            std::process::exit(Status::Interrupted as i32);
        });
        let control = &*self.control;
        let result = std::thread::scope(|scope| {
            let (_running, finished) = mpsc::channel::<()>();
            scope.spawn(move || show_progress(control, &finished));
            work(Job::new(self.entry.clone(), &self.request, control)?, control)
        });
        result.map_err(|failure| self.report(&failure, console))
    }

    pub(crate) fn report(&self, failure: &Failure, console: &mut Console) -> Status {
        match (failure.cause, failure.site) {
            (Cause::Usage, _) => return console.error(&failure.message),
            (Cause::Stopped, _) => {
                console.message("stopped");
                return Status::Interrupted;
            }
            (Cause::Run, None) => _ = console.error(&failure.message),
            (Cause::Run, Some(site)) => {
                let path: Vec<_> = self.entry.spans_out_from(site).collect();
                console.message(human::failed_run(
                    &CheckedFile::new(self.inputs, self.file),
                    &failure.message,
                    &path,
                ));
            }
        }
        Status::RunFailed
    }
}

/// Draws on a terminal only, and only once the run has taken long enough to wonder about.
fn show_progress(control: &Control, finished: &mpsc::Receiver<()>) {
    const STEPS: f64 = 1000.0;
    let is_running_after = |milliseconds| {
        finished.recv_timeout(Duration::from_millis(milliseconds)) == Err(mpsc::RecvTimeoutError::Timeout)
    };
    if !is_running_after(500) {
        return;
    }
    let style = ProgressStyle::with_template("running {wide_bar} {percent:>3}%  {elapsed}  (Ctrl-C stops)")
        .expect("the template is valid");
    let bar = ProgressBar::new(STEPS as u64).with_style(style);
    while is_running_after(100) {
        bar.set_position((control.progress() * STEPS) as u64);
    }
    bar.finish_and_clear();
}
