//! A scratch folder to run `lane` in, and the programs that several tests use.

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// Rejected: `spread` on line 8 depends on the free sum on line 5, which `report` keeps from healing.
pub(crate) const MIX: &str = include_str!("../../examples/mix.lane");

/// Rejected because of a sum in [`LIBRARY`], which it expects at `lib/stats.lane`.
pub(crate) const IMPORTER: &str = "package app
import \"lib/stats.lane\"
func main() Float {
    loose := stats.total(indices(count: 100))
    replay pinned := loose * 2
    return pinned + loose
}
";

pub(crate) const LIBRARY: &str = "package stats\nfunc total(x Column[Float]) Float {\n    return sum(x)\n}\n";

/// A program whose `main` has this body, which starts on line 3.
pub(crate) fn program(body: &str) -> String {
    format!("package app\nfunc main() Float {{\n{body}\n}}\n")
}

pub(crate) fn fixed_mix() -> String {
    MIX.replace("sum(x)", "sum(x, order: tree)")
}

/// The report pads some rows of its drawings with blanks, which editors would strip from a page or a snapshot.
pub(crate) fn without_trailing_blanks(text: &str) -> String {
    text.lines().map(|line| format!("{}\n", line.trim_end_matches(' '))).collect()
}

pub(crate) struct Project(tempfile::TempDir);

impl Project {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `words` are split at blanks. The caller's colour and log settings do not reach the command.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lane"));
        command.args(words.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        command
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("LANE_LOG");
        command
    }

    pub(crate) fn lane(&self, words: &str) -> Ran {
        Ran::from(&mut self.command(words))
    }

    /// Runs the `$ lane` lines of a transcript in turn. Each is followed by its standard error, then its standard
    /// output.
    pub(crate) fn replay(&self, transcript: &str) -> String {
        let mut replayed = String::new();
        for words in transcript.lines().filter_map(|line| line.strip_prefix("$ lane ")) {
            let ran = self.lane(words);
            replayed += &format!("$ lane {words}\n{}{}", ran.stderr, ran.stdout);
        }
        without_trailing_blanks(&replayed)
    }

    /// Runs each command in turn, and shows its output and its exit status for a snapshot.
    pub(crate) fn transcript(&self, commands: &[&str]) -> String {
        let mut transcript = String::new();
        for words in commands {
            let ran = self.lane(words);
            transcript += &format!("$ lane {words}\n");
            for (stream, text) in [("stderr", &ran.stderr), ("stdout", &ran.stdout)] {
                if !text.is_empty() {
                    transcript += &format!("[{stream}]\n{text}");
                }
            }
            transcript += &format!("[exit {}]\n\n", ran.status);
        }
        without_trailing_blanks(&transcript)
    }

    pub(crate) fn lane_reading(&self, words: &str, input: &str) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Ran::from(self.command(words).stdin(file))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        Self {
            status: status.code().expect("no signal ends `lane`"),
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Standard error holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} in:\n{}", self.stderr);
        self
    }

    /// Standard output is exactly `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert_eq!(self.stdout, text);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
