//! The Language Server Protocol. This is the only crate that names its types.
//!
//! ```text
//! frames → incoming → transport → handlers → worker (owns documents) → snapshot → features → convert
//!                         └───────────────────────┴→ outbox → frames
//! ```
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

mod actions;
mod blessing;
mod capabilities;
mod client_process;
mod client_requests;
mod commands;
mod completion;
mod convert;
mod decorations;
mod documents;
mod folders;
mod frames;
mod handlers;
mod incoming;
mod markup;
mod moves;
mod navigation;
mod outbox;
mod positions;
mod ranges;
mod rename;
mod replica;
mod search;
mod settings;
mod snapshot;
mod transport;
mod uri;
mod worker;
mod workspace;

use std::io::{self, Read, Write};

use self::handlers::Handlers;
pub use self::transport::Ending;

/// Parsing and lowering recurse as deep as the language's nesting limit allows.
const STACK_BYTES: usize = 16 << 20;

/// Serves one client until it sends `exit` or goes away.
///
/// Threads that are blocked on `input` or still analysing are left behind, so end the process next.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    client_process_id: Option<u32>,
) -> io::Result<Ending> {
    // Handlers only pass messages, so one thread carries them all.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().thread_stack_size(STACK_BYTES).build()?;
    let ending = runtime.block_on(transport::run(input, output, client_process_id, Handlers::service));
    runtime.shutdown_background();
    Ok(ending)
}
