//! Runs work without the GIL, and stops it on Ctrl-C.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use lanekeeper_backend::Control;
use pyo3::prelude::*;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);
/// This is what a main thread usually has, and so what the command line runs on.
const STACK_SIZE: usize = 8 << 20;

/// Python handles signals only on the thread that calls us. So unless the work `is_brief` it gets a thread of its
/// own, while this one looks for them. If a handler raises, the work is stopped and that exception is returned.
pub(crate) fn interruptibly<T: Send>(
    py: Python<'_>,
    is_brief: bool,
    work: impl FnOnce(&Control) -> T + Send,
) -> PyResult<T> {
    let control = &Control::default();
    if is_brief {
        return Ok(py.detach(|| work(control)));
    }
    py.detach(|| {
        thread::scope(|scope| {
            let (running, finished) = mpsc::channel::<()>();
            let builder = thread::Builder::new().name("lane-call".to_owned()).stack_size(STACK_SIZE);
            let worker = builder.spawn_scoped(scope, move || {
                let _running = running;
                work(control)
            })?;
            let mut signals = Ok(());
            while signals.is_ok() && finished.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                // A daemon thread may get here while the interpreter is ending, and has no signals to handle.
                signals = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
            }
            if signals.is_err() {
                control.stop();
            }
            // The work borrows the caller's arrays, so it must end before the call does.
            let result = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
            signals.map(|()| result)
        })
    })
}
