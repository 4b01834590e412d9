//! What `run` and `verify` share: getting a job ready, progress, Ctrl-C and failures.

mod argument;
mod error;
mod options;

use std::num::NonZero;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use lanekeeper_analysis::{File, Verdict};
use lanekeeper_backend::{Cause, Control, Failure, Job, Request};
use lanekeeper_data::mapping;
use lanekeeper_ide::reports::failure_message;
use lanekeeper_plan::entry::Entry;

pub(crate) use self::argument::parse_argument;
pub(crate) use self::error::RunError;
pub(crate) use self::options::{FanIn, ProgramOptions, ScheduleOptions, TargetName};
use crate::console::Console;
use crate::inputs::Inputs;
use crate::overwriting::ProtectedFiles;
use crate::report::{CheckedFile, checked_entry, human};
use crate::status::{CommandOutcome, Status};

/// An accepted program that is about to run.
pub(crate) struct Running {
    inputs: &'static Inputs,
    file: File,
    pub(crate) entry: Entry,
    pub(crate) request: Request,
}

impl Running {
    pub(crate) fn new(
        program: &ProgramOptions,
        schedule: &ScheduleOptions,
        show: &[String],
        console: &mut Console,
    ) -> CommandOutcome<Self> {
        let inputs = Inputs::new();
        let file = inputs.load_one(&program.file, console)?;
        let (entry, _) = checked_entry(inputs, file, &program.entry, Verdict::Accepted, console)?;
        let request = Request {
            arguments: program.arguments.clone(),
            show: show.to_vec(),
            world: program.world,
            workers: schedule.workers.map_or(usize::MAX, NonZero::get),
        };
        Ok(Self { inputs, file, entry, request })
    }

    pub(crate) fn protected_files(&self) -> ProtectedFiles {
        ProtectedFiles::new(self.inputs, self.file, &self.entry, &self.request.arguments)
    }

    /// Opens the inputs and does `work` with them. Meanwhile Ctrl-C stops it, and a terminal shows progress.
    pub(crate) fn compute<T>(
        &self,
        console: &mut Console,
        work: impl FnOnce(Job, &Control) -> Result<T, RunError>,
    ) -> CommandOutcome<T> {
        let control = Arc::<Control>::default();
        stop_on_interrupt(control.clone());
        let control = &*control;
        let mut warnings = Vec::new();
        let result = with_progress(control, || {
            let job = Job::new(self.entry.clone(), &self.request, control)?;
            warnings.clone_from(&job.warnings);
            work(job, control)
        });
        // The progress bar is gone by now, and cannot draw over them.
        console.warn_of_data(&warnings);
        // An input that changed meanwhile spoils a result, and is the likely cause of a failure.
        if let Err(changed) = mapping::check_unchanged() {
            return Err(self.report(&changed.into(), console));
        }
        result.map_err(|error| self.report_error(&error, console))
    }

    pub(crate) fn report_error(&self, error: &RunError, console: &mut Console) -> Status {
        match error {
            RunError::Failed(failure) => self.report(failure, console),
            RunError::Overwrite(_) | RunError::Destination(_) => console.error(error),
            RunError::UnwritableTrace { .. } => console.error(error).max(Status::RunFailed),
        }
    }

    pub(crate) fn report(&self, failure: &Failure, console: &mut Console) -> Status {
        let message = failure_message(failure);
        match (failure.cause(), failure.site()) {
            (Cause::Usage, _) => console.error(message),
            (Cause::Stopped, _) => {
                console.message("stopped");
                Status::Interrupted
            }
            (Cause::Run, None) => console.error(message).max(Status::RunFailed),
            (Cause::Run, Some(site)) => {
                let checked = CheckedFile::new(self.inputs, self.file);
                console.message(human::failed_run(&checked, &self.entry, site, &message));
                Status::RunFailed
            }
        }
    }
}

pub(crate) fn stop_on_interrupt(control: Arc<Control>) {
    let installed = ctrlc::set_handler(move || {
        control.stop();
        // Reading a `.npy` file, or writing to a full pipe, does not look at the flag.
        std::thread::sleep(Duration::from_secs(1));
        std::process::exit(Status::Interrupted as i32);
    });
    if let Err(error) = installed {
        tracing::debug!(%error, "Ctrl-C has no handler, so it ends the process less tidily");
    }
}

/// Does `work`, while a terminal shows the progress that `control` counts. Nothing else may print meanwhile.
pub(crate) fn with_progress<T>(control: &Control, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_running, finished) = mpsc::channel::<()>();
        scope.spawn(move || show_progress(control, &finished));
        work()
    })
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
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%  {elapsed}  (Ctrl-C stops)")
        .expect("the template is valid");
    let bar = ProgressBar::new(STEPS as u64).with_style(style);
    while is_running_after(100) {
        bar.set_message(if control.is_reading() { "reading" } else { "running" });
        bar.set_position((control.progress() * STEPS) as u64);
    }
    bar.finish_and_clear();
}
