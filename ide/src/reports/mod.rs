//! The reports that the command line and the editor both show.

mod failure;
mod script;
mod verify;
mod verify_accuracy;
mod verify_command;
mod verify_golden;
mod verify_human;
mod verify_json;
mod verify_values;

pub(crate) use self::failure::is_about_options;
pub use self::failure::{command_to_accept, failure_message, message_from_rank};
pub use self::script::ScriptReport;
pub use self::verify::VerifyReport;
pub use self::verify_command::RunCommand;
pub use self::verify_golden::mismatch_sentences;
