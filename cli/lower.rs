//! `lane lower`: what an accepted program becomes.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use lanekeeper_analysis::Verdict;
use lanekeeper_backend::{Argument, Cause, Control, Failure, Request, c, device};
use lanekeeper_base::bytes;
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;

use crate::console::Console;
use crate::inputs::Inputs;
use crate::overwriting::{ProtectedFiles, check_header};
use crate::report::{CheckedFile, checked_entry, human};
use crate::running::FanIn;
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program; `-` is standard input
    file: PathBuf,
    /// The function to lower
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry: String,
    /// What to lower it for
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// What to show
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// The most that stored columns may hold at once, such as 512M
    #[arg(long, value_name = "SIZE", value_parser = bytes::parse)]
    memory: Option<u64>,
    /// Plan each value as a task of its own
    #[arg(long)]
    no_rewrites: bool,
    /// Write to this file, in place of printing
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The device's cores [default: 8]
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<usize>>,
    /// For the device, an argument whose length need not be assumed: a number, F.npy or F.csv:COLUMN
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    given: Vec<Argument>,
    #[command(flatten)]
    fan_in: FanIn,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Target {
    #[default]
    Cpu,
    /// The simulated device, whose kernels and plan come with its tasks, edges and buffers
    Device,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The kernel of each reduction
    #[default]
    Kernels,
    /// The fused loops, with their obligations, groups and slots
    Plan,
    /// The plan, for tools
    Json,
    /// Every rewrite that was proposed, then those that the plan needs
    Tape,
    /// C11; with -o X.c, also the header X.h
    C,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    let (entry, _) = checked_entry(inputs, file, &arguments.entry, Verdict::Accepted, console)?;
    let protected = ProtectedFiles::new(inputs, file, &entry, &arguments.given);
    check_destinations(&arguments, &protected).map_err(|failure| console.error(failure.to_string()))?;
    let options = Options { rewrite: !arguments.no_rewrites, memory: arguments.memory };
    let fail = |console: &mut Console, site: Option<Site>, message: &str| {
        console.message(human::failed_run(
            &CheckedFile::new(inputs, file),
            &entry,
            site.unwrap_or_default(),
            message,
        ));
        Status::RunFailed
    };
    match (arguments.target, arguments.emit) {
        (Target::Device, Emit::C) => return Err(console.error("`--emit c` is for `--target cpu`")),
        (Target::Device, Emit::Kernels | Emit::Plan) => {
            let request = Request { arguments: arguments.given.clone(), ..Request::default() };
            let options = arguments.fan_in.device_options(arguments.workers, options);
            return match device::lower(&entry, &request, &options, &Control::default()) {
                Ok(text) => deliver(&arguments, console, |out| out.write_all(text.as_bytes())),
                Err(failure) if failure.cause() == Cause::Usage => Err(console.error(failure)),
                Err(failure) => Err(fail(console, failure.site(), &failure.to_string())),
            };
        }
        _ if !arguments.given.is_empty() => {
            return Err(console.error("`--arg` is for the listing of `--target device`"));
        }
        _ => {}
    }
    if arguments.emit == Emit::Kernels {
        return deliver(&arguments, console, |out| kernels(&entry, out));
    }
    let plan = Plan::from_text(&entry, options)
        .map_err(|error| fail(console, Some(error.site()), &error.to_string()))?;
    if arguments.emit == Emit::C {
        return deliver_c(&arguments, console, c::emit(&entry, &plan));
    }
    let view = PlanView::new(&entry, &plan);
    deliver(&arguments, console, |out| match arguments.emit {
        Emit::Json => writeln!(out, "{}", view.json()),
        Emit::Tape => out.write_all(view.tape_text().as_bytes()),
        _ => out.write_all(view.text().as_bytes()),
    })
}

/// Where the header goes, if one is written.
fn header_path(arguments: &Arguments) -> Option<PathBuf> {
    let path = arguments.output.as_ref()?;
    let has_header = arguments.emit == Emit::C && path.extension().is_some_and(|ending| ending == "c");
    has_header.then(|| path.with_extension("h"))
}

/// Looks at both files before either is written, so that a refusal leaves no C without its header.
fn check_destinations(arguments: &Arguments, protected: &ProtectedFiles) -> Result<(), Failure> {
    let Some(path) = &arguments.output else { return Ok(()) };
    if path.extension().is_some_and(|ending| ending == "lane") {
        let path = path.display();
        return Err(Failure::usage(format!("{path} is a program's name; lowered code would replace it")));
    }
    protected.check(path)?;
    if let Some(header) = header_path(arguments) {
        protected.check(&header)?;
        check_header(&header)?;
    }
    Ok(())
}

fn kernels(entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
    entry.kernels().iter().try_for_each(|listed| writeln!(out, "{listed}"))
}

fn deliver_c(arguments: &Arguments, console: &mut Console, emitted: c::Emitted) -> CommandOutcome {
    if let Some(warning) = &emitted.unchecked_keys_warning {
        console.message(format_args!("note: {warning}"));
    }
    let status = deliver(arguments, console, |out| out.write_all(emitted.source.as_bytes()))?;
    if let Some(path) = header_path(arguments) {
        console.save(&path, |out| out.write_all(emitted.header.as_bytes()))?;
    }
    Ok(status)
}

fn deliver(
    arguments: &Arguments,
    console: &mut Console,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> CommandOutcome {
    match &arguments.output {
        None => console.result(write),
        Some(path) => console.save(path, write)?,
    }
    Ok(Status::Fine)
}
