//! `lane fmt`: rewrites files in the one style, or says which ones differ from it.

use std::path::PathBuf;

use lanekeeper_analysis::{File, MAX_SOURCE_BYTES};
use lanekeeper_syntax::format;

use crate::console::Console;
use crate::folders::{Purpose, PythonFiles};
use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human};
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search for .lane files; `-` reads standard input and prints the formatted text
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing; list the files that would change, and exit with status 5 if there are any
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let mut status = Status::Fine;
    let mut seen = Seen::default();
    let files = inputs.collect(&arguments.paths, Purpose::Rewrite, PythonFiles::None, console);
    let mut remaining = &files[..];
    while let Some(batch) = inputs.load_batch(&mut remaining) {
        for &file in batch {
            if inputs.require_text(file, console).is_ok() {
                status = status.max(format_file(inputs, file, arguments.check, &mut seen, console));
            }
        }
    }
    Ok(status)
}

fn format_file(
    inputs: &Inputs,
    file: File,
    only_check: bool,
    seen: &mut Seen,
    console: &mut Console,
) -> Status {
    let label = inputs.label(file, file);
    let original = inputs.text(file);
    // Bytes that are not text were mended on the way in, and writing the result would lose them.
    let formatted = if file.defect(&inputs.db).is_some() { None } else { format(file.parse(&inputs.db)) };
    let Some(formatted) = formatted else {
        human::print(&CheckedFile::new(inputs, file), seen, console);
        console.message(format_args!("left {label} alone: it is malformed"));
        return Status::Malformed;
    };
    if formatted.len() > MAX_SOURCE_BYTES {
        console.message(format_args!("left {label} alone: formatting would take it past 16 MiB"));
        return Status::Malformed;
    }
    let differs = formatted != original;
    if only_check && differs {
        console.result(|out| writeln!(out, "{label}"));
        return Status::Difference;
    }
    if !only_check && inputs.is_standard_input(file) {
        console.result(|out| out.write_all(formatted.as_bytes()));
    } else if differs {
        if let Err(status) = inputs.save(file, original, &formatted, console) {
            return status;
        }
        console.message(format_args!("formatted {label}"));
    }
    Status::Fine
}
