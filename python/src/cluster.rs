//! A cluster that `_cluster.py` reaches.

use std::{sync::Arc, time::Duration};

use pyo3::{prelude::*, types::PyBytes};
use simwatch::{
    Diagnostic,
    embed::{Cluster, Connect, Files, Pending},
};

use crate::error::diagnostic;

#[derive(Debug)]
struct Remote(Py<PyAny>);

fn in_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, Diagnostic> {
    Python::attach(|py| call(py).map_err(|error| diagnostic(py, error)))
}

pub(crate) fn connector(connect: Py<PyAny>) -> Connect {
    Arc::new(move |address| Ok(Arc::new(Remote(in_python(|py| connect.call1(py, (address,)))?))))
}

impl Cluster for Remote {
    fn slots(&self) -> usize {
        // A cluster that cannot say will fail the next task with its reason.
        in_python(|py| self.0.call_method0(py, "slots")?.extract(py)).unwrap_or(1)
    }

    fn submit(&self, task: &[u8], files: &Files) -> Result<Box<dyn Pending>, Diagnostic> {
        let places: Vec<_> =
            files.places.iter().map(|(path, place)| (path.as_os_str(), place)).collect();
        let pending = in_python(|py| {
            self.0.call_method1(
                py,
                "submit",
                (PyBytes::new(py, task), files.folder.as_os_str(), places),
            )
        });
        Ok(Box::new(Remote(pending?)))
    }
}

impl Pending for Remote {
    fn wait(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, Diagnostic> {
        in_python(|py| {
            let reply = self.0.bind(py).call_method1("wait", (patience.as_secs_f64(),))?;
            Ok(reply.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes().to_vec()))
        })
    }
}
