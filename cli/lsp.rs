//! `lane lsp`: the language server, on standard input and output.

use lanekeeper_server::Ending;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Accepted because editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
    /// End when this process, the editor's, has ended
    #[arg(long = "clientProcessId", alias = "client-process-id", value_name = "PID")]
    client_process_id: Option<u32>,
}

/// The protocol sets the status: 0 after `shutdown`, else 1.
pub(crate) fn run(arguments: Arguments) -> u8 {
    match lanekeeper_server::serve(std::io::stdin(), std::io::stdout(), arguments.client_process_id) {
        Ok(Ending::AfterShutdown) => 0,
        Ok(Ending::WithoutShutdown) => 1,
        Err(error) => {
            eprintln!("error: the language server could not start: {error}");
            1
        }
    }
}
