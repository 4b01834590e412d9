//! The real `lane` binary, run in scratch folders.

mod bless;
mod builtins_page;
mod check;
mod data;
mod device;
mod docs;
mod examples;
mod fix;
mod fmt;
mod formats;
mod golden;
mod harness;
mod inspect;
mod logs;
mod lower;
mod manuals;
mod matrix_inputs;
mod matrix_outputs;
mod overwriting;
mod report;
mod run;
mod streams;
mod tables;
mod text;
mod tutorial;
mod verify;
