//! Specifications of any language on a trace that is in memory.

use std::path::PathBuf;

use pyo3::prelude::*;
use simwatch::{Diagnostic, Render, Report, Setting, Spec, signals::SignalOptions};

use crate::{
    command::{Places, Rendered, overlay},
    error::OrRaise,
    trace::{PARTIAL, Reader, Trace},
};

/// A rough cost for a row.
const NANOS: usize = 200;

/// A formula or a file, with its bindings and constants.
#[pyclass(frozen, module = "simwatch._native")]
pub(crate) struct Specification(Spec);

/// A specification and the names that it reads, which take long to work out.
#[derive(Clone)]
struct Inputs(Spec, Option<Vec<String>>);

impl Inputs {
    fn of(spec: &Spec) -> Self {
        Self(spec.clone(), spec.signals().filter(|_| spec.bindings.is_empty()))
    }
}

impl Reader for Inputs {
    fn names(&self) -> Option<impl Iterator<Item = impl AsRef<str>>> {
        self.1.as_ref().map(|names| names.iter())
    }
}

#[pymethods]
impl Specification {
    #[new]
    fn new(
        formula: Option<&str>,
        file: Option<PathBuf>,
        places: Places,
        semantics: Option<&str>,
        bindings: Vec<String>,
        constants: Vec<String>,
    ) -> PyResult<Self> {
        let read = || -> Result<Spec, Diagnostic> {
            let mut spec = match file {
                Some(path) => Spec::read(path)?,
                None => Spec::formula(formula.unwrap_or_default())?,
            };
            spec.semantics = semantics.map(str::parse).transpose()?;
            spec.bindings = bindings.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
            let constants: Result<Vec<Setting>, _> =
                constants.iter().map(|it| it.parse()).collect();
            Spec::set_all(std::slice::from_mut(&mut spec), &constants?)?;
            Ok(spec)
        };
        overlay(places).apply(read).map(Self).or_raise()
    }

    fn check(
        &self,
        trace: &Bound<'_, Trace>,
        all_findings: bool,
        signal: bool,
        plots: bool,
    ) -> PyResult<Rendered> {
        let is_partial = trace.get().is_partial;
        let options = SignalOptions {
            semantics: self.0.semantics.unwrap_or_default(),
            keep_all_findings: all_findings,
            keep_robustness_signal: signal,
            keep_plots: plots,
            ..SignalOptions::default()
        };
        trace.get().read(trace.py(), (&Inputs::of(&self.0), NANOS), move |Inputs(spec, _), rows| {
            let mut monitors = spec.monitor().check_trace(rows, &options)?;
            for monitor in monitors.iter_mut().filter(|_| is_partial) {
                monitor.inconclusive.get_or_insert_with(|| PARTIAL.to_owned());
            }
            let report =
                Report { subject: "trace".into(), monitors, all_findings, ..Report::default() };
            let (verdict, text, json) = (report.verdict(), report.to_text(), report.to_json());
            Ok(Rendered::new(verdict, text, &json, Some(Box::new(report))))
        })
    }

    fn evaluate(&self, trace: &Bound<'_, Trace>) -> PyResult<Trace> {
        let rows = trace.get().read(
            trace.py(),
            (&Inputs::of(&self.0), NANOS),
            |Inputs(spec, _), rows| {
                let streams = spec.streams().ok_or_else(|| {
                    Diagnostic::new("only a Lola specification has streams to evaluate")
                        .hint("for a formula, use `Formula.robustness_trace`")
                })?;
                streams.evaluate(rows)
            },
        )?;
        Ok(trace.get().on_same_clock(rows))
    }
}
