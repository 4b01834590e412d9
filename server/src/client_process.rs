//! Notices that the editor has died, even if another process still holds the server's input open.

use std::time::Duration;

use tokio::task::JoinSet;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Adds a task to `exits` that finishes when the process has gone.
///
/// A process that cannot be seen now is not watched: the editor may run outside the server's container, or on
/// another machine.
pub(crate) fn watch(process_id: u32, exits: &mut JoinSet<()>) {
    if is_visible(process_id) {
        exits.spawn(async move {
            while is_visible(process_id) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        });
    } else {
        tracing::debug!(process_id, "the client's process is not visible, so it is not watched");
    }
}

#[cfg(unix)]
fn is_visible(process_id: u32) -> bool {
    use nix::errno::Errno;
    use nix::sys::signal::kill;
    use nix::unistd::Pid;

    // Zero and the negative numbers name groups of processes.
    let Ok(process_id @ 1..) = i32::try_from(process_id) else { return false };
    // Without a signal, `kill` only looks the process up.
    kill(Pid::from_raw(process_id), None) != Err(Errno::ESRCH)
}

/// Here only the end of input tells that the editor has gone.
#[cfg(not(unix))]
fn is_visible(_process_id: u32) -> bool {
    false
}
