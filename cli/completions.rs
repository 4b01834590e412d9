//! `lane completions`: a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::console::Console;
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell to complete in
    shell: Shell,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    // The generator panics if a write fails, so it does not get standard output itself.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Arguments::command(), "lane", &mut script);
    console.result(|out| out.write_all(&script));
    Ok(Status::Fine)
}
