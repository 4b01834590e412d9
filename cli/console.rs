//! Standard output and standard error. Commands print only through here, so a closed pipe is never a panic.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use lanekeeper_data::atomic;

use crate::status::{CommandOutcome, Status};

pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Colour {
    /// On a terminal, unless NO_COLOR is set
    #[default]
    Auto,
    Always,
    Never,
}

pub(crate) struct Console {
    /// Strips styles where they are not wanted, so callers always write them.
    messages: AutoStream<Box<dyn Write>>,
    results_are_closed: bool,
    /// The errors reported so far. They set the exit status, and a SARIF log lists them.
    errors: Vec<String>,
}

impl Console {
    pub(crate) fn new(colour: Colour) -> Self {
        let choice = match colour {
            Colour::Auto => AutoStream::choice(&io::stderr()),
            Colour::Always => ColorChoice::Always,
            Colour::Never => ColorChoice::Never,
        };
        Self {
            messages: AutoStream::new(Box::new(io::stderr()), choice),
            results_are_closed: false,
            errors: Vec::new(),
        }
    }

    /// A console that prints nothing, and still keeps its errors.
    #[cfg(feature = "mpi")]
    pub(crate) fn silent() -> Self {
        Self {
            messages: AutoStream::never(Box::new(io::sink())),
            results_are_closed: true,
            errors: Vec::new(),
        }
    }

    /// Writes to standard output, byte for byte.
    ///
    /// A reader that has seen enough, as `head` has, is no error: the command goes on to its usual status.
    pub(crate) fn result(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.results_are_closed {
            return;
        }
        let mut results = BufWriter::new(io::stdout().lock());
        if let Err(error) = write(&mut results).and_then(|()| results.flush()) {
            self.results_are_closed = true;
            if error.kind() == ErrorKind::BrokenPipe {
                tracing::debug!("standard output is closed, so the remaining results are dropped");
            } else {
                self.error(format_args!("cannot write to standard output: {}", reason(&error)));
            }
        }
    }

    /// Writes a result to a file, which is replaced whole or not at all.
    pub(crate) fn save(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> CommandOutcome<()> {
        atomic::replace(path, write).map_err(|error| self.error(cannot_write(path.display(), &error)))
    }

    /// Writes a line to standard error. If that fails there is nowhere left to say so.
    pub(crate) fn message(&mut self, message: impl Display) {
        let mut line = format!("{message}\n");
        // Stripping on the way out would make a system call of each piece between two styles.
        if self.messages.current_choice() == ColorChoice::Never {
            line = strip_str(&line).to_string();
        }
        let _ = self.messages.write_all(line.as_bytes());
    }

    /// Reports trouble that is not the program's fault. The process will end with at least the status returned.
    pub(crate) fn error(&mut self, message: impl Display) -> Status {
        let message = message.to_string();
        self.message(format_args!("{ERROR}error{ERROR:#}: {}", printable(&message)));
        self.errors.push(message);
        Status::Usage
    }

    pub(crate) fn warning(&mut self, message: impl Display) {
        self.message(format_args!("{WARNING}warning{WARNING:#}: {}", printable(&message.to_string())));
    }

    pub(crate) fn warn_of_data(&mut self, warnings: &[lanekeeper_data::Warning]) {
        for warning in warnings {
            self.warning(warning);
        }
    }

    pub(crate) fn errors(&self) -> &[String] {
        &self.errors
    }

    pub(crate) fn status(&self) -> Status {
        if self.errors.is_empty() { Status::Fine } else { Status::Usage }
    }
}

/// The system's words for an error, fit to end a sentence: no capital and no number.
pub(crate) fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    uncapitalised(text.split(" (os error").next().unwrap_or_default())
}

pub(crate) fn cannot_write(place: impl Display, error: &io::Error) -> String {
    format!("cannot write {place}: {}", reason(error))
}

pub(crate) fn uncapitalised(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => format!("{}{}", first.to_ascii_lowercase(), characters.as_str()),
        None => String::new(),
    }
}

/// Text from a file or a path, without the characters that would steer a terminal or break a line.
/// Each is replaced by one character, so columns stay as they are.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let steers = |character: char| {
        let is_separator_or_bidi_control =
            matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        is_separator_or_bidi_control || (character.is_control() && character != '\t')
    };
    if text.contains(steers) { text.replace(steers, "\u{fffd}").into() } else { text.into() }
}
