//! `lane explain`: a diagnostic's page, or the list of codes.

use std::io::{self, Write};

use lanekeeper_analysis::Code;
use lanekeeper_base::spelling::{closest, shorten};

use crate::console::Console;
use crate::status::{CommandOutcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Such as class-violation; without one, every code is listed
    code: Option<String>,
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let Some(name) = arguments.code else {
        console.result(list_codes);
        return Ok(Status::Fine);
    };
    let Some(code) = Code::named(&name) else {
        let hint = match closest(&name, Code::ALL.iter().map(|code| code.name())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "`lane explain` lists them".to_owned(),
        };
        return Err(console.error(format_args!("there is no diagnostic `{}`; {hint}", shorten(&name))));
    };
    console.result(|out| writeln!(out, "# {}\n\n{}", code.name(), code.page()));
    Ok(Status::Fine)
}

fn list_codes(out: &mut dyn Write) -> io::Result<()> {
    let width = Code::ALL.iter().map(|code| code.name().len()).max().unwrap_or_default();
    for code in Code::ALL {
        writeln!(out, "{:width$}  {}", code.name(), code.summary())?;
    }
    Ok(())
}
