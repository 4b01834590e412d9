//! Calls into the `parquet` crate, which panics on some damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parquet::errors::{ParquetError, Result};

use super::problem::Damage;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `call`, and reports its failure or its panic as `damage`. The crate's own words go to the log.
pub(super) fn guarded<T>(damage: Damage, call: impl FnOnce() -> Result<T>) -> Result<T, Damage> {
    silence_guarded_panics();
    IS_GUARDED.set(true);
    // Whatever the call leaves half done is dropped, since the read then fails.
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    match outcome {
        Ok(Ok(value)) => Ok(value),
        // The crate has no variant for this.
        Ok(Err(ParquetError::General(message))) if message.contains("CRC") => Err(Damage::Checksum),
        Ok(Err(error)) => {
            tracing::debug!(%error, "the Parquet decoder failed");
            Err(damage)
        }
        Err(_) => Err(damage),
    }
}

/// Every other panic still reaches the hook that was there before.
fn silence_guarded_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if IS_GUARDED.get() {
                tracing::debug!(%panic, "the Parquet decoder panicked");
            } else {
                previous(panic);
            }
        }));
    });
}
