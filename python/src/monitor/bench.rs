use pyo3::{
    prelude::*,
    types::{PyDict, PyTuple},
};
use simwatch::{Harness, Render, Report, Time};

use super::{PythonMonitor, payload::Kind, requirement};
use crate::command::Rendered;

/// What `simwatch.Harness` drives.
#[pyclass(unsendable, module = "simwatch._native")]
pub(crate) struct Bench(Harness<PythonMonitor>);

#[pymethods]
impl Bench {
    #[new]
    fn new(recipe: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(Harness::new(PythonMonitor::new(requirement(recipe)?, recipe))))
    }

    fn at(&mut self, seconds: f64) {
        self.0.at(Time::from_secs_f64(seconds));
    }

    fn send(
        &mut self,
        payload: &str,
        given: &Bound<'_, PyTuple>,
        named: &Bound<'_, PyDict>,
    ) -> PyResult<()> {
        let kind = Kind::named(given.py(), payload)?;
        let (instance, words) = kind.value(given, Some(named))?;
        self.0.send_words(kind.schema, instance, &words);
        Ok(())
    }

    fn end(&mut self) {
        self.0.end();
    }

    fn report(&mut self) -> Rendered {
        let report = Report {
            subject: "harness".into(),
            monitors: vec![self.0.report()],
            ..Report::default()
        };
        Rendered::new(report.verdict(), report.to_text(), &report.to_json(), Some(Box::new(report)))
    }
}
