//! Errors, both ways between the two languages.

use pyo3::{intern, prelude::*};
use simwatch::Diagnostic;

/// A result whose diagnostic becomes a `simwatch.Error`.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Diagnostic> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(raise)
    }
}

#[cold]
pub(crate) fn raise(error: Diagnostic) -> PyErr {
    Python::attach(|py| {
        let text = error.to_string();
        let parts = (
            text.trim_start_matches("error: "),
            error.message(),
            error.file(),
            error.line(),
            error.hints(),
        );
        let made =
            py.import("simwatch._errors").and_then(|errors| errors.call_method1("Error", parts));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// An exception as Python would print it.
pub(crate) fn traceback(py: Python<'_>, error: PyErr) -> String {
    let described = py.import("simwatch._errors").and_then(|errors| {
        errors.call_method1("describe", (error.clone_ref(py).into_value(py),))?.extract()
    });
    described.unwrap_or_else(|_| error.to_string())
}

/// An exception for Rust to pass on. One of ours keeps its message and hints.
pub(crate) fn diagnostic(py: Python<'_>, error: PyErr) -> Diagnostic {
    let value = error.value(py);
    let ours = || -> PyResult<Diagnostic> {
        let hints: Vec<String> = value.getattr(intern!(py, "hints"))?.extract()?;
        Ok(hints.into_iter().fold(Diagnostic::new(value.getattr("message")?), Diagnostic::hint))
    };
    ours().unwrap_or_else(|_| Diagnostic::new(traceback(py, error.clone_ref(py))))
}

/// A hint for an unknown name: the nearest of `known`, or else what there is to choose from.
#[pyfunction]
pub(crate) fn suggest(name: &str, known: Vec<String>) -> String {
    simwatch::embed::suggest(name, known)
}
