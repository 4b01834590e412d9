//! Maps input files into memory, in a process that can afford to.
//!
//! A map costs no copy and no private memory. But another program may rewrite the file in place, as
//! `numpy.save` does. Touching a page past the new end then raises `SIGBUS`, from which a thread cannot go on,
//! and the other pages change under the run. So files are read by default. A process that ends with its one
//! command calls [`enable`], and then [`check_unchanged`] before it trusts what it computed.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::{Mmap, MmapOptions};

use crate::files::shown;

/// The status that a fault in a map ends the process with. Nothing is mapped until it is set.
static EXIT_STATUS: OnceLock<u8> = OnceLock::new();

/// The maps form a list that only grows, so that a signal handler can walk it without a lock.
static FIRST: OnceLock<&'static Mapping> = OnceLock::new();

struct Mapping {
    map: Mmap,
    path: PathBuf,
    when_opened: Metadata,
    /// The line to print on a fault. It is made in advance, because a signal handler cannot allocate.
    fault_message: String,
    next: OnceLock<&'static Mapping>,
}

/// A mapped file was written to, so what was computed from it cannot be trusted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{} changed while it was being read; run the command again", shown(.0))]
pub struct ChangedFile(PathBuf);

/// Lets this process map files until it ends. If one is cut short meanwhile, the process says so and exits
/// with `exit_status`. A server, or a library in someone else's process, must not call this.
pub fn enable(exit_status: u8) {
    if system::handle_bus_errors() {
        EXIT_STATUS.get_or_init(|| exit_status);
    }
}

/// Fails if a mapped file has been written to since it was opened.
pub fn check_unchanged() -> Result<(), ChangedFile> {
    for mapping in mappings() {
        // Removing the file, or renaming another over it, leaves the mapped one whole.
        if let Ok(now) = mapping.path.metadata()
            && system::is_same_file(&mapping.when_opened, &now)
            && was_written(&mapping.when_opened, &now)
        {
            return Err(ChangedFile(mapping.path.clone()));
        }
    }
    Ok(())
}

pub(crate) fn was_written(before: &Metadata, after: &Metadata) -> bool {
    before.len() != after.len() || before.modified().ok() != after.modified().ok()
}

/// Maps `bytes` bytes from `offset` on, which the file held when it was opened. Gives `None` if mapping is
/// not enabled or the system refuses.
pub(crate) fn map(
    file: &File,
    path: &Path,
    when_opened: &Metadata,
    offset: u64,
    bytes: usize,
) -> Option<&'static [u8]> {
    EXIT_STATUS.get()?;
    // SAFETY: the map is read-only and lies within the file. No program can keep another from writing to the
    // file, so we deal with the outcome: any bits are valid numbers, a lost page ends the process in the
    // handler, and `check_unchanged` keeps a result that saw changed pages from being used.
    #[allow(unsafe_code)]
    let mapped = unsafe { MmapOptions::new().offset(offset).len(bytes).map(file) };
    let map = match mapped {
        Ok(map) => map,
        Err(error) => {
            tracing::debug!(?path, %error, "the file cannot be mapped, so it is read");
            return None;
        }
    };
    let name = shown(path).to_string().replace(char::is_control, "\u{fffd}");
    let mapping: &'static Mapping = Box::leak(Box::new(Mapping {
        map,
        path: path.to_owned(),
        when_opened: when_opened.clone(),
        fault_message: format!(
            "error: {name} changed while it was being read, or its disk failed; run the command again\n"
        ),
        next: OnceLock::new(),
    }));
    // The new map goes into the first empty link of the list.
    let mut link = &FIRST;
    while link.set(mapping).is_err() {
        link = &link.wait().next;
    }
    Some(&mapping.map[..])
}

fn mappings() -> impl Iterator<Item = &'static Mapping> {
    std::iter::successors(FIRST.get().copied(), |mapping| mapping.next.get().copied())
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod system {
    use std::ffi::{c_int, c_void};
    use std::fs::Metadata;
    use std::os::unix::fs::MetadataExt;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::{EXIT_STATUS, mappings};

    pub(super) fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
        first.dev() == second.dev() && first.ino() == second.ino()
    }

    /// Gives whether the handler is in place.
    pub(super) fn handle_bus_errors() -> bool {
        // SAFETY: all zeros are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut()) == 0
        }
    }

    extern "C" fn on_bus_error(signal: c_int, details: *mut libc::siginfo_t, _context: *mut c_void) {
        static IS_EXITING: AtomicBool = AtomicBool::new(false);
        // SAFETY: the system passes valid details, and each function that is called here is async-signal-safe.
        unsafe {
            let address = (*details).si_addr().cast::<u8>().cast_const();
            let mapping = mappings().find(|mapping| mapping.map.as_ptr_range().contains(&address));
            let (Some(mapping), Some(&status)) = (mapping, EXIT_STATUS.get()) else {
                // It is not a fault in one of our maps, so it ends the process in the usual way.
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
                return;
            };
            // Every worker faults at about the same time, and only the first one reports it.
            while IS_EXITING.swap(true, Ordering::Relaxed) {
                libc::pause();
            }
            let message = &mapping.fault_message;
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(status.into());
        }
    }
}

/// Other systems have no handler, so they map nothing.
#[cfg(not(unix))]
mod system {
    use std::fs::Metadata;

    pub(super) fn is_same_file(_first: &Metadata, _second: &Metadata) -> bool {
        true
    }

    pub(super) fn handle_bus_errors() -> bool {
        false
    }
}
