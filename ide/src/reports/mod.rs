//! The reports that the command line and the editor both show.

mod verify;
mod verify_command;
mod verify_golden;
mod verify_human;
mod verify_json;

pub use self::verify::VerifyReport;
pub use self::verify_command::RunCommand;
