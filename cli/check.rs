//! `lane check`: the verdict on each file, in one of four formats.

use std::path::PathBuf;

use lanekeeper_analysis::{Severity, Verdict};
use lanekeeper_base::spelling::counted;
use lanekeeper_ide::Checker;

use crate::console::{Console, ERROR};
use crate::folders::{Purpose, PythonFiles};
use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human, json, sarif, short};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search for .lane files and .py files with a `# lane:` comment; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take every .py file in a folder, and read standard input as Python
    #[arg(long)]
    python: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with status 1 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// Source excerpts with the chain of blame
    #[default]
    Human,
    /// One line for each diagnostic
    Short,
    /// One object a line for each file, with classes and kernels
    Json,
    /// One SARIF 2.1.0 log for all files
    Sarif,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let python = PythonFiles::for_flag(arguments.python);
    let files = inputs.collect(&arguments.paths, Purpose::Read, python, console);
    let is_named = files.len() > 1 || arguments.paths.iter().any(|path| path.is_dir());
    let mut status = Status::Fine;
    let mut warnings = 0;
    let mut seen = Seen::default();
    let mut log = sarif::Log::default();
    let mut remaining = &files[..];
    while let Some(batch) = inputs.load_batch(&mut remaining) {
        let mut checker = Checker::prepared_for(&inputs.db, batch);
        for &file in batch {
            if inputs.require_text(file, console).is_err() {
                continue;
            }
            let checked = CheckedFile::with_checker(inputs, file, &mut checker);
            status = status.max(checked.report.verdict.into());
            warnings += checked.count(Severity::Warning);
            match arguments.format {
                Format::Human => human::print(&checked, &mut seen, console),
                Format::Short => short::print(&checked, &mut seen, console),
                Format::Json => console.result(|out| json::write(&checked, out)),
                Format::Sarif => log.add(&checked, &mut seen),
            }
            if matches!(arguments.format, Format::Human | Format::Short) {
                print_summary(&checked, is_named, console);
            }
        }
    }
    if arguments.format == Format::Sarif {
        let log = log.finish(console.errors());
        console.result(|out| writeln!(out, "{log:#}"));
    }
    if arguments.deny_warnings && warnings > 0 {
        console.message(format_args!(
            "{ERROR}error{ERROR:#}: {}, with --deny-warnings",
            counted(warnings, "warning")
        ));
        status = status.max(Status::Rejected);
    }
    Ok(status)
}

/// An acceptance is the command's result. Any other verdict goes to standard error, after its diagnostics.
fn print_summary(checked: &CheckedFile, is_named: bool, console: &mut Console) {
    let summary = checked.summary(is_named);
    if checked.report.verdict == Verdict::Accepted {
        console.result(|out| writeln!(out, "{summary}"));
    } else {
        console.message(summary);
    }
}
