//! A monitor that is a Python object. `_monitor.py` collects its handlers.

mod bench;
mod context;
mod payload;

use std::{fmt, sync::Arc};

use pyo3::{
    call::PyCallArgs,
    ffi,
    prelude::*,
    types::{PyBool, PyFloat, PyInt},
};
use simwatch::{
    Handlers, Monitor, Registry, Requirement, Summary, SummaryValue, Time, model::AnyMonitor,
};

use self::payload::Kind;
pub(crate) use self::{
    bench::Bench,
    context::Context,
    payload::{bare_signal, for_ever, is_event},
};
use crate::error::traceback;

type Cx<'a> = simwatch::Context<'a, PythonMonitor>;
/// When a handler is called, its payload, the handler, and for `held` its seconds and condition.
type Registration<'py> = (String, Option<String>, Py<PyAny>, Option<(f64, Bound<'py, PyAny>)>);

pub(crate) struct PythonMonitor {
    requirement: Requirement,
    /// A `_monitor.Running` and its context, or the traceback of making them.
    running: Result<(Py<PyAny>, Py<Context>), String>,
    _thread: Option<KnownThread>,
}

/// Adds the monitor that a `_monitor.Recipe` makes.
pub(crate) fn register(registry: Registry, recipe: &Bound<'_, PyAny>) -> PyResult<Registry> {
    let (requirement, recipe) = (requirement(recipe)?, Arc::new(recipe.clone().unbind()));
    Ok(registry.monitor_made_by(requirement.clone(), move || {
        let _thread = Some(KnownThread::new());
        PythonMonitor {
            _thread,
            ..Python::attach(|py| PythonMonitor::new(requirement.clone(), recipe.bind(py)))
        }
    }))
}

fn requirement(recipe: &Bound<'_, PyAny>) -> PyResult<Requirement> {
    Ok(Requirement {
        id: recipe.getattr("id")?.extract()?,
        text: recipe.getattr("text")?.extract()?,
    })
}

/// Calls into Python, where an exception ends this monitor alone.
fn or_fail<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    let result = Python::attach(|py| call(py).map_err(|error| traceback(py, error)));
    result.unwrap_or_else(|traceback| AnyMonitor::raise(traceback))
}

impl PythonMonitor {
    fn new(requirement: Requirement, recipe: &Bound<'_, PyAny>) -> Self {
        let py = recipe.py();
        let begin =
            || Ok((recipe.call_method0("begin")?.unbind(), Py::new(py, Context::default())?));
        Self { requirement, running: begin().map_err(|error| traceback(py, error)), _thread: None }
    }

    fn parts(&self) -> &(Py<PyAny>, Py<Context>) {
        self.running.as_ref().unwrap_or_else(|traceback| AnyMonitor::raise(traceback.clone()))
    }

    /// Calls a handler with what `arguments` makes of the context.
    fn call<'py, A: PyCallArgs<'py>>(
        &self,
        (py, cx): (Python<'py>, &mut Cx<'_>),
        handler: &Py<PyAny>,
        arguments: impl FnOnce(Bound<'py, Context>) -> A,
    ) -> PyResult<()> {
        let context = self.parts().1.bind(py);
        context.get().lend(cx, || handler.bind(py).call1(arguments(context.clone())).map(drop))
    }

    fn add(
        &self,
        py: Python<'_>,
        on: &mut Handlers<Self>,
        registration: Registration<'_>,
    ) -> PyResult<()> {
        let (when, payload, handler, held) = registration;
        if let Some(kind) = payload.map(|name| Kind::named(py, &name)).transpose()? {
            kind.start_machine.into_iter().for_each(|start| start(on));
            match &*when {
                "uses" => {}
                "explain_with" => on.explain_with_schema(kind.schema),
                _ => on.words(kind.schema, when == "every_send", move |me, instance, words, cx| {
                    or_fail(|py| {
                        let payload = kind.to_python(py, instance, words)?;
                        me.call((py, cx), &handler, |cx| (payload, cx))
                    });
                }),
            }
            return Ok(());
        }
        if when == "timer" {
            self.parts().1.get().add_timer(on.timer(move |me, timer, cx| {
                or_fail(|py| me.call((py, cx), &handler, |cx| (timer.key(), cx)));
            }));
            return Ok(());
        }
        let plain = move |me: &mut Self, cx: &mut Cx<'_>| {
            or_fail(|py| me.call((py, cx), &handler, |cx| (cx,)))
        };
        match (&*when, held) {
            (_, Some((seconds, condition))) => {
                let condition = condition.unbind();
                let holds = move |me: &Self, cx: &Cx<'_>| {
                    let context = &me.parts().1;
                    or_fail(|py| {
                        context.get().show(cx, || condition.call1(py, (context,))?.extract(py))
                    })
                };
                on.held(Time::from_secs_f64(seconds), holds, plain);
            }
            ("settled", _) => on.settled(plain),
            ("start", _) => on.start(plain),
            _ => on.end(plain),
        }
        Ok(())
    }
}

impl Monitor for PythonMonitor {
    fn requirement(&self) -> Requirement {
        self.requirement.clone()
    }

    fn register(&self, on: &mut Handlers<Self>) {
        let running = &self.parts().0;
        or_fail(|py| {
            let all: Vec<Registration<'_>> =
                running.bind(py).getattr("registrations")?.extract()?;
            all.into_iter().try_for_each(|registration| self.add(py, on, registration))
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        let Ok((running, _)) = &self.running else { return };
        or_fail(|py| {
            let values: Vec<(String, Bound<'_, PyAny>)> =
                running.bind(py).call_method0("summary")?.extract()?;
            for (name, value) in values {
                summary.add(
                    name,
                    match &value {
                        none if none.is_none() => SummaryValue::None,
                        truth if truth.is_instance_of::<PyBool>() => truth.is_truthy()?.into(),
                        whole
                            if whole.is_instance_of::<PyInt>()
                                && let Ok(whole) = whole.extract::<i64>() =>
                        {
                            whole.into()
                        }
                        float if float.is_instance_of::<PyFloat>() => {
                            float.extract::<f64>()?.into()
                        }
                        other => other.to_string().into(),
                    },
                );
            }
            Ok(())
        });
    }
}

impl fmt::Debug for PythonMonitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok((running, _)) = &self.running else { return Ok(()) };
        Python::attach(|py| write!(f, "{}", running.bind(py)))
    }
}

/// Keeps Python's state for this thread, which it would otherwise make and free for every handler.
/// It is made and dropped without the GIL.
struct KnownThread(ffi::PyGILState_STATE, *mut ffi::PyThreadState);

#[expect(unsafe_code, reason = "PyO3 keeps a thread's state only for the length of a closure")]
impl KnownThread {
    fn new() -> Self {
        // SAFETY: Python is running. The first call takes the GIL, which the second needs.
        unsafe { Self(ffi::PyGILState_Ensure(), ffi::PyEval_SaveThread()) }
    }
}

#[expect(unsafe_code, reason = "it undoes `new`")]
impl Drop for KnownThread {
    fn drop(&mut self) {
        // SAFETY: the pointer keeps this on its thread, where the GIL is not held. Python counts
        // the calls of `Ensure`, so several of these may end in any order.
        unsafe {
            if ffi::Py_IsInitialized() != 0 {
                ffi::PyEval_RestoreThread(self.1);
                ffi::PyGILState_Release(self.0);
            }
        }
    }
}
