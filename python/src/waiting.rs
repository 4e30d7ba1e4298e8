//! Long work, with the GIL released and Ctrl-C heeded.

use std::{
    panic::resume_unwind,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{RecvTimeoutError, channel},
    },
    time::{Duration, Instant},
};

use pyo3::prelude::*;

/// How often signals are looked at.
const TICK: Duration = Duration::from_millis(20);
/// How long work has to stop once it is told to.
const GRACE: Duration = Duration::from_secs(2);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Does `work` on another thread, since only the main one hears signals. If their handler raises,
/// `stop` is set and so does this; work that does not stop is left to end by itself.
pub(crate) fn wait_for<T: Send + 'static>(
    py: Python<'_>,
    stop: Option<&AtomicBool>,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    py.detach(|| {
        let (done, when_done) = channel::<()>();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _until_it_ends = done;
            work()
        })?;
        let is_running = || when_done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout);
        while is_running() {
            if let Err(interruption) = Python::attach(|py| py.check_signals()) {
                if let Some(stop) = stop {
                    stop.store(true, Ordering::Relaxed);
                    let told = Instant::now();
                    while told.elapsed() < GRACE && is_running() {}
                }
                return Err(interruption);
            }
        }
        Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
