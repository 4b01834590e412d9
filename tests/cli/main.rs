//! The real `lane` binary, run in scratch folders.

mod check;
mod docs;
mod fix;
mod formats;
mod harness;
mod inspect;
mod streams;
mod text;
