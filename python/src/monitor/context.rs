use std::{
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed},
    },
};

use pyo3::{
    exceptions::PyRuntimeError,
    prelude::*,
    types::{PyDict, PyTuple},
};
use simwatch::{SystemTimer, Time};

use super::{Cx, payload::Kind};

/// A handler's view of the run. It can read and report, but has no way to change the run, and is
/// of use only until the handler returns.
#[pyclass(frozen, module = "simwatch")]
#[derive(Default)]
pub(crate) struct Context {
    /// The host's context while a handler runs. The GIL orders all that touch it.
    current: AtomicPtr<()>,
    may_report: AtomicBool,
    timers: Mutex<Vec<SystemTimer>>,
}

#[expect(unsafe_code, reason = "a Python object cannot have a lifetime")]
impl Context {
    pub(super) fn lend<T>(&self, cx: &mut Cx<'_>, handler: impl FnOnce() -> T) -> T {
        self.during(ptr::from_mut(cx).cast(), true, handler)
    }

    /// Lends it for reading only.
    pub(super) fn show<T>(&self, cx: &Cx<'_>, condition: impl FnOnce() -> T) -> T {
        self.during(ptr::from_ref(cx).cast_mut().cast(), false, condition)
    }

    fn during<T>(&self, cx: *mut (), may_report: bool, work: impl FnOnce() -> T) -> T {
        struct Forget<'a>(&'a AtomicPtr<()>);
        impl Drop for Forget<'_> {
            fn drop(&mut self) {
                self.0.store(ptr::null_mut(), Relaxed);
            }
        }
        let _afterwards = Forget(&self.current);
        self.current.store(cx, Relaxed);
        self.may_report.store(may_report, Relaxed);
        work()
    }

    /// `look` must not call into Python.
    fn read<T>(&self, look: impl FnOnce(&Cx<'_>) -> T) -> PyResult<T> {
        // SAFETY: the pointer is null unless `during` is under way, which cannot end while this
        // holds the GIL.
        let cx = unsafe { self.current.load(Relaxed).cast::<Cx<'_>>().as_ref() };
        cx.map(look).ok_or_else(|| PyRuntimeError::new_err("this context's handler has returned"))
    }

    /// `act` must not call into Python.
    fn write(&self, act: impl FnOnce(&mut Cx<'_>)) -> PyResult<()> {
        self.read(|_| ())?;
        if !self.may_report.load(Relaxed) {
            return Err(PyRuntimeError::new_err(
                "a condition may only read; report in its handler",
            ));
        }
        // SAFETY: as in `read`, and the pointer came from the exclusive reference of `lend`.
        act(unsafe { &mut *self.current.load(Relaxed).cast::<Cx<'_>>() });
        Ok(())
    }

    pub(super) fn add_timer(&self, timer: SystemTimer) {
        self.timers.lock().unwrap_or_else(PoisonError::into_inner).push(timer);
    }

    fn timer(&self, number: usize, key: u64) -> PyResult<SystemTimer> {
        let timer = self.timers.lock().unwrap_or_else(PoisonError::into_inner).get(number).copied();
        Ok(timer
            .ok_or_else(|| PyRuntimeError::new_err("this timer is another monitor's"))?
            .keyed(key))
    }
}

#[pymethods]
impl Context {
    /// The current time in seconds.
    #[getter]
    fn now(&self) -> PyResult<f64> {
        self.read(|cx| cx.now().as_secs_f64())
    }

    /// The latest value of a payload's instance, as in `cx.latest("door_closed", "Front", "Left")`.
    /// If none was sent, its fields are false, zero or their first variant.
    #[pyo3(signature = (payload, /, *key, **named))]
    fn latest<'py>(
        &self,
        payload: &str,
        key: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let kind = Kind::named(key.py(), payload)?;
        let instance = kind.instance(key, named)?;
        kind.to_python(
            key.py(),
            instance,
            &self.read(|cx| *cx.latest_words(kind.schema, instance))?,
        )
    }

    /// Puts the requirement to the test, and warns with `otherwise` if it does not hold.
    /// `holds` must be a bool, since a payload or a method would always be true.
    fn check(&self, holds: bool, otherwise: &Bound<'_, PyAny>) -> PyResult<()> {
        if holds { self.passed() } else { self.warning(otherwise) }
    }

    /// Counts a check that held, such as a deadline that was met.
    fn passed(&self) -> PyResult<()> {
        self.write(|cx| cx.pass())
    }

    /// Reports a violation. It counts as a check that failed.
    fn warning(&self, text: &Bound<'_, PyAny>) -> PyResult<()> {
        let text = text.str()?.to_string();
        self.write(|cx| cx.warning(text))
    }

    /// Notes something in the report without affecting the verdict.
    fn message(&self, text: &Bound<'_, PyAny>) -> PyResult<()> {
        let text = text.str()?.to_string();
        self.write(|cx| cx.message(text))
    }

    /// Starts a timer, or with no delay cancels it.
    fn _set_timer(&self, number: usize, key: u64, seconds: Option<f64>) -> PyResult<()> {
        let timer = self.timer(number, key)?;
        self.write(|cx| match seconds {
            Some(seconds) => timer.start(cx, Time::from_secs_f64(seconds)),
            None => timer.cancel(cx),
        })
    }

    fn _is_running(&self, number: usize, key: u64) -> PyResult<bool> {
        let timer = self.timer(number, key)?;
        self.read(|cx| timer.is_running(cx))
    }
}
