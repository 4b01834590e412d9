//! Keeps a slow command from replacing the file of one that was asked for after it.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustc_hash::FxHashMap;

/// For each file, the number of the turn that last wrote it.
type Writers = Mutex<FxHashMap<PathBuf, u64>>;

#[derive(Default)]
pub(super) struct Turns {
    taken: AtomicU64,
    /// Only the commands under way own this, so it is forgotten whenever there are none.
    writers: Mutex<Weak<Writers>>,
}

/// A command's place in the order of requests.
pub(super) struct Turn {
    pub(super) number: u64,
    writers: Arc<Writers>,
}

impl Turns {
    pub(super) fn take(&self) -> Turn {
        let mut shared = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        let writers = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&writers);
        Turn { number: self.taken.fetch_add(1, Relaxed), writers }
    }
}

impl Turn {
    /// Calls `write`, unless a later turn has written the file. No other turn writes meanwhile.
    pub(super) fn write_if_latest<T>(&self, file: &Path, write: impl FnOnce() -> T) -> Option<T> {
        let mut writers = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        if writers.get(file).is_some_and(|&writer| writer > self.number) {
            return None;
        }
        writers.insert(file.to_owned(), self.number);
        Some(write())
    }
}
