//! The `lane` command. Each subcommand has a file; `console`, `inputs`, `logging`, `report` and `status` serve
//! them all, and `running` serves `run` and `verify`.
//!
//! It is a library so that the Python package can hold the command too. Its items may change in any release.

mod bless;
mod check;
mod completions;
mod console;
mod dot;
mod explain;
mod fix;
mod fmt;
mod folders;
mod inputs;
mod loaded;
mod logging;
mod lower;
mod lsp;
mod man;
mod overwriting;
mod report;
mod run;
mod running;
mod status;
mod verify;

use std::ffi::OsString;

use clap::Parser;
use lanekeeper_data::mapping;

use crate::console::{Colour, Console};
pub use crate::loaded::{CheckReport, LoadedProgram};
use crate::status::Status;

/// Checks which floating-point results keep their bits under every schedule
#[derive(Parser)]
#[command(name = "lane", version, after_help = status::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// When to colour diagnostics
    #[arg(long, global = true, value_enum, default_value_t, value_name = "WHEN", display_order = 100)]
    color: Colour,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check that every demand is met, and blame the operation where one is not
    Check(check::Arguments),
    /// Pin the reductions that break a demand; never weakens a demand, never blesses
    Fix(fix::Arguments),
    /// Write today's checksum on each source that a demand needs
    Bless(bless::Arguments),
    /// Lay files out in the one style; keeps comments, and leaves a file with syntax errors alone
    Fmt(fmt::Arguments),
    /// Check a program, then compute it
    Run(run::Arguments),
    /// Run a program under many schedules, and compare the bits with each other or with a golden file
    Verify(verify::Arguments),
    /// Show the kernels or the plan that a program becomes
    Lower(lower::Arguments),
    /// Print the value graph for Graphviz, coloured by class, with blame in bold
    Dot(dot::Arguments),
    /// Print a diagnostic's page
    Explain(explain::Arguments),
    /// Serve an editor on standard input and output
    Lsp(lsp::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    /// Write the manual pages to a folder
    Man(man::Arguments),
}

/// Runs a command line, whose first word is the command's name, and returns the exit status.
///
/// It installs signal handlers and may end the process, so a process calls it once and for nothing else.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            // clap's own status for a usage error is 2, which here means a malformed program.
            return if error.use_stderr() { Status::Usage } else { Status::Fine } as u8;
        }
    };
    // A mapped file that is cut short ends the process, which the server must survive.
    if !matches!(arguments.command, Command::Lsp(_)) {
        mapping::enable(Status::RunFailed as u8);
    }
    let console = &mut Console::new(arguments.color);
    logging::start(console);
    let outcome = match arguments.command {
        Command::Check(arguments) => check::run(arguments, console),
        Command::Bless(arguments) => bless::run(arguments, console),
        Command::Fix(arguments) => fix::run(arguments, console),
        Command::Run(arguments) => run::run(arguments, console),
        Command::Verify(arguments) => verify::run(arguments, console),
        Command::Fmt(arguments) => fmt::run(arguments, console),
        Command::Lower(arguments) => lower::run(arguments, console),
        Command::Dot(arguments) => dot::run(arguments, console),
        Command::Explain(arguments) => explain::run(arguments, console),
        Command::Completions(arguments) => completions::run(arguments, console),
        Command::Man(arguments) => man::run(arguments, console),
        Command::Lsp(arguments) => return lsp::run(arguments),
    };
    // A command that stopped early has already said why, so only its status is left to report.
    let (Ok(status) | Err(status)) = outcome;
    status.max(console.status()) as u8
}
