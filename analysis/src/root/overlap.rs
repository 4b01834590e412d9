//! Checks the largest root of a file on a second thread.
//!
//! After an edit in a large file, about half of the work is to build again the root that reaches everything. The other
//! half, which is mostly to confirm that each other function is as it was, does not depend on that.

use std::thread;

use super::limits::own_expansion;
use super::summary::summary;
use crate::db::{Database, File};
use crate::names::items::Function;

/// A root of this expanded size takes some milliseconds, beside which starting a thread costs nothing.
const MIN_SIZE: u64 = 100_000;

/// Runs `work`. If one of `roots` is a large root of `file`, it also brings all their summaries up to date, with that
/// one on a second thread. This only fills the cache, so no result depends on it.
pub(crate) fn summarise_during(db: &Database, file: File, roots: &[Function], work: impl FnOnce()) {
    let largest = own_expansion(db, file).largest.as_ref().filter(|&&(_, size)| size >= MIN_SIZE);
    let Some((largest, _)) = largest.filter(|_| !roots.is_empty()) else { return work() };
    let snapshot = db.clone();
    let span = tracing::Span::current();
    let summarise_largest = move || {
        let _span = span.enter();
        // A write that interrupts this snapshot interrupts `db` too, so there is nothing to pass on.
        let _ = snapshot.attempt(|db| {
            summary(db, largest.function(db).expect("the expansion is of this revision"));
        });
    };
    thread::scope(|scope| {
        // If the system has no room for a thread, the summary is made when it is asked for.
        let _ = thread::Builder::new().spawn_scoped(scope, summarise_largest);
        work();
        for &root in roots.iter().filter(|root| root.key(db) != largest) {
            summary(db, root);
        }
    });
}
