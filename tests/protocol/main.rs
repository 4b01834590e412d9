//! The language server as an editor meets it: the real binary, over its standard streams.

mod actions;
mod arrays;
mod blessing;
mod buffer;
mod capabilities;
mod client;
mod commands;
mod completion;
mod decorations;
mod diagnostics;
mod documents;
mod endurance;
mod folder;
mod formatting;
mod imports;
mod lifecycle;
mod malformed;
mod moves;
mod navigation;
mod python;
mod rename;
mod requests;
mod settings;
