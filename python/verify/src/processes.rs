//! Waits for a run, and makes sure that none of its processes outlives it.

use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use lanekeeper_backend::Control;

use crate::error::ScriptError;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A process that ends the current run and removes the temporary folder if this one is killed.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn start(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        spawn_group(&mut command).map(Self)
    }

    /// Runs the command in a process group of its own, until it ends or is stopped.
    pub(crate) fn run(
        &mut self,
        command: &mut Command,
        control: &Control,
    ) -> Result<ExitStatus, ScriptError> {
        let mut child = spawn_group(command)
            .map_err(|error| ScriptError::NoPython { python: command.get_program().into(), error })?;
        self.watch(child.id());
        let ended = loop {
            match child.try_wait() {
                Ok(Some(status)) => break Ok(status),
                Ok(None) if control.is_stopped() => break Err(ScriptError::Stopped),
                Ok(None) => thread::sleep(POLL_INTERVAL),
                Err(error) => break Err(error.into()),
            }
        };
        end_group(&mut child);
        self.watch(0);
        ended
    }

    fn watch(&mut self, group: u32) {
        if let Some(input) = &mut self.0.stdin
            && let Err(error) = input.write_all(format!("{group}\n").as_bytes())
        {
            tracing::debug!(%error, "the watchdog is gone");
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn spawn_group(command: &mut Command) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command.spawn()
}

/// `multiprocessing` has a process that ignores SIGTERM while it frees shared memory, so that gets a moment.
#[cfg(unix)]
fn end_group(leader: &mut Child) {
    use nix::sys::signal::{Signal, killpg};
    const GRACE_POLLS: u32 = 40;

    let group = nix::unistd::Pid::from_raw(leader.id().cast_signed());
    let _ = killpg(group, Signal::SIGTERM);
    for _ in 0..GRACE_POLLS {
        if matches!(leader.try_wait(), Ok(Some(_))) && killpg(group, None).is_err() {
            return;
        }
        thread::sleep(POLL_INTERVAL);
    }
    let _ = killpg(group, Signal::SIGKILL);
    let _ = leader.wait();
}

#[cfg(not(unix))]
fn end_group(leader: &mut Child) {
    let _ = leader.kill();
    let _ = leader.wait();
}
