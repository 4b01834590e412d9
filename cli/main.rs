//! The `lane` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    lanekeeper::main(std::env::args_os()).into()
}
