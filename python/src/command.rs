//! The command's subcommands, with the monitors, models and clusters that Python adds.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use pyo3::{prelude::*, types::PyBytes};
use simwatch::{
    Registry, Render, Verdict,
    embed::{self, Files},
};

use crate::{cluster, error::OrRaise, model::PythonModel, monitor, waiting::wait_for};

/// From the path that a file goes by, to where its bytes are.
pub(crate) type Places = BTreeMap<PathBuf, PathBuf>;

/// These files, in front of those on the disk.
pub(crate) fn overlay(places: Places) -> Files {
    let here = Files::here();
    let places = places.into_iter().map(|(path, place)| (here.folder.join(path), place)).collect();
    Files { places, ..here }
}

/// One use of the command. `program` is how a shell would start it with these monitors and models.
#[pyclass(frozen, module = "simwatch._native")]
pub(crate) struct Invocation {
    registry: Registry,
    arguments: Vec<OsString>,
    command_line: Option<String>,
    revision: u64,
    connect: Option<embed::Connect>,
}

impl Invocation {
    fn native(&self) -> embed::Invocation {
        embed::Invocation {
            registry: self.registry.clone(),
            arguments: self.arguments.clone(),
            command_line: self.command_line.clone(),
            revision: self.revision,
            connect: self.connect.clone(),
        }
    }
}

#[pymethods]
impl Invocation {
    #[new]
    fn new(
        arguments: Vec<OsString>,
        program: String,
        command_line: Option<String>,
        revision: u64,
        monitors: Vec<Bound<'_, PyAny>>,
        models: Vec<Bound<'_, PyAny>>,
        connect: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let mut registry = Registry::default().program(program);
        for model in &models {
            registry = registry.model(PythonModel::new(model)?);
        }
        let registry = monitors.iter().try_fold(registry, monitor::register)?;
        Ok(Self {
            registry,
            arguments,
            command_line,
            revision,
            connect: connect.map(cluster::connector),
        })
    }

    /// Runs it as the whole of this process, and gives the exit status.
    fn main(&self, py: Python<'_>) -> u8 {
        py.detach(|| self.native().main())
    }

    /// Runs it for its result.
    fn call(&self, py: Python<'_>, places: Places, plots: bool) -> PyResult<Rendered> {
        // A model that hangs is left behind with the flag, which therefore has to last.
        let (invocation, stop) = (self.native(), &*Box::leak(Box::new(AtomicBool::new(false))));
        let rendered = wait_for(py, Some(stop), move || {
            let (verdict, reply) = overlay(places).apply(|| invocation.call(plots, stop))?;
            Ok(Rendered::new(verdict, reply.text, &reply.json, reply.report))
        });
        rendered?.or_raise()
    }

    /// Does a cluster's task, reading no files but `places`.
    fn serve<'py>(
        &self,
        py: Python<'py>,
        task: &[u8],
        is_for_main: bool,
        folder: PathBuf,
        places: Places,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let files = Files { folder, places, are_all: true };
        Ok(PyBytes::new(
            py,
            &py.detach(|| files.apply(|| self.native().serve(task, is_for_main))).or_raise()?,
        ))
    }
}

/// A result in each of its forms.
#[pyclass(frozen, module = "simwatch._native")]
pub(crate) struct Rendered {
    #[pyo3(get)]
    verdict: String,
    #[pyo3(get)]
    text: String,
    #[pyo3(get)]
    json: String,
    report: Option<Arc<dyn Render + Send + Sync>>,
}

impl Rendered {
    pub(crate) fn new(
        verdict: Verdict,
        text: String,
        json: &serde_json::Value,
        report: Option<Box<dyn Render + Send + Sync>>,
    ) -> Self {
        Self {
            verdict: verdict.to_string(),
            text,
            json: json.to_string(),
            report: report.map(Arc::from),
        }
    }
}

#[pymethods]
impl Rendered {
    /// As `junit`, `html` or `svg`, if it has that form.
    fn form(&self, py: Python<'_>, name: &str) -> Option<String> {
        let report = self.report.as_ref()?;
        Some(py.detach(|| match name {
            "junit" => report.to_junit(),
            "html" => report.to_page().to_html(),
            _ => report.to_page().to_svg(),
        }))
    }
}
