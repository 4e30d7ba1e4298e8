//! STL on a whole trace.

use numpy::PyArray1;
use pyo3::{prelude::*, types::PyType};
use simwatch::{
    Diagnostic, Verdict,
    signals::{Semantics, SignalMonitor, SignalOptions},
    stl,
};

use crate::{
    error::OrRaise,
    trace::{PARTIAL, Reader, Rows, Trace},
};

/// A formula of signal temporal logic.
///
/// `semantics` says what lies between samples: `"discrete"`, `"held"` or `"dense"`. Its methods
/// take a `Trace`, or a table to make one of.
#[pyclass(frozen, module = "simwatch")]
pub(crate) struct Formula {
    pub(crate) formula: stl::Formula,
    /// A rough cost for a row.
    nanos: usize,
}

impl Reader for stl::Formula {
    fn names(&self) -> Option<impl Iterator<Item = impl AsRef<str>>> {
        Some(self.signals())
    }
}

impl Formula {
    #[inline]
    fn read<T: Send + 'static>(
        &self,
        trace: &Bound<'_, PyAny>,
        passes: usize,
        work: impl FnOnce(&stl::Formula, &Rows<'_>) -> Result<T, Diagnostic> + Send + 'static,
    ) -> PyResult<T> {
        Trace::from_any(trace)?.get().read(trace.py(), (&self.formula, self.nanos * passes), work)
    }
}

#[pymethods]
impl Formula {
    #[new]
    #[pyo3(signature = (text, semantics = None))]
    pub(crate) fn new(text: &str, semantics: Option<&str>) -> PyResult<Self> {
        let mut formula = stl::Formula::parse(text).or_raise()?;
        if let Some(name) = semantics {
            formula = formula.with_semantics(name.parse().or_raise()?);
        }
        let per_sign = if formula.semantics() == Semantics::Discrete { 1 } else { 10 };
        Ok(Self { nanos: per_sign * text.len().div_ceil(4), formula })
    }

    /// Reads a formula.
    #[staticmethod]
    #[pyo3(signature = (text, semantics = None))]
    fn parse(text: &str, semantics: Option<&str>) -> PyResult<Self> {
        Self::new(text, semantics)
    }

    /// The same formula in another time model.
    fn with_semantics(&self, semantics: &str) -> PyResult<Self> {
        Self::new(&self.__str__(), Some(semantics))
    }

    /// Its time model.
    #[getter]
    fn semantics(&self) -> &'static str {
        self.formula.semantics().name()
    }

    /// The names that it reads, in order of first use.
    #[getter]
    fn signals(&self) -> Vec<&str> {
        self.formula.signals().collect()
    }

    /// The robustness at the first sample. It is an error if that depends on a missing value.
    fn robustness(&self, trace: &Bound<'_, PyAny>) -> PyResult<f64> {
        self.read(trace, 1, stl::Formula::robustness)
    }

    /// The robustness at each row that samples one of its signals, and NaN where that depends on a
    /// missing value.
    fn robustness_signal<'py>(
        &self,
        trace: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let signal = self.read(trace, 1, stl::Formula::robustness_signal)?;
        // Handing the memory over takes one more object, which costs more than a short copy.
        Ok(match signal.len() {
            ..256 => PyArray1::from_slice(trace.py(), &signal),
            _ => PyArray1::from_vec(trace.py(), signal),
        })
    }

    /// The same with its times, as a trace of the signal `robustness`.
    fn robustness_trace(&self, trace: &Bound<'_, PyAny>) -> PyResult<Trace> {
        let trace = Trace::from_any(trace)?;
        let rows = self.read(&trace, 2, |formula, rows| {
            let (signal, base) = (formula.robustness_signal(rows)?, rows.time_base());
            let mut ticks = rows.times().to_vec();
            if signal.len() < rows.len() {
                let (semantics, keep_robustness_signal) = (formula.semantics(), true);
                let options =
                    SignalOptions { semantics, keep_robustness_signal, ..Default::default() };
                let reports =
                    stl::Specification::from(formula.clone()).check_trace(rows, &options)?;
                let sampled = reports.into_iter().filter_map(|it| it.robustness?.signal).flatten();
                let mut rest = ticks.into_iter();
                let row_of = |(time, _)| rest.find(|ticks| base.units(*ticks) >= time);
                ticks = sampled.filter_map(row_of).collect();
            }
            Rows::from_ticks(base, ticks)?.with_signal("robustness", signal)
        })?;
        Ok(trace.get().on_same_clock(rows))
    }

    /// The intervals in which it is false.
    fn violations(&self, trace: &Bound<'_, PyAny>) -> PyResult<Vec<Interval>> {
        Ok(self.read(trace, 4, stl::Formula::violations)?.into_iter().map(Interval::from).collect())
    }

    /// The verdict, with its reason or explanation. Unlike the sign of the robustness, it is right
    /// at a margin of zero, and where the trace ends too soon or lacks values.
    fn check(&self, trace: &Bound<'_, PyAny>) -> PyResult<Outcome> {
        let trace = Trace::from_any(trace)?;
        let stl::Outcome { mut verdict, robustness, mut reason, explanation, checks } =
            self.read(&trace, 4, stl::Formula::check)?;
        if trace.get().is_partial && verdict == Verdict::Satisfied {
            (verdict, reason) = (Verdict::Inconclusive, Some(PARTIAL.to_owned()));
        }
        Ok(Outcome {
            verdict: verdict.to_string(),
            robustness: robustness.value,
            violations: robustness.violations.into_iter().map(Interval::from).collect(),
            reason: reason.or(explanation.map(|explanation| explanation.to_string())),
            checks,
        })
    }

    fn __str__(&self) -> String {
        self.formula.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Formula{:?}", (self.__str__(), self.semantics()).into_pyobject(py)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String, &'static str)) {
        (py.get_type::<Self>(), (self.__str__(), self.semantics()))
    }
}

/// A stretch of time. In discrete time, its ends are its first and last samples.
#[pyclass(frozen, eq, get_all, from_py_object, module = "simwatch")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Interval {
    /// When it begins.
    start: f64,
    /// When it ends.
    end: f64,
}

impl From<stl::Interval> for Interval {
    fn from(stl::Interval { start, end }: stl::Interval) -> Self {
        Self { start, end }
    }
}

#[pymethods]
impl Interval {
    #[new]
    fn new(start: f64, end: f64) -> Self {
        Self { start, end }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyIterator>> {
        self.__getnewargs__().into_pyobject(py)?.try_iter()
    }

    fn __repr__(&self) -> String {
        format!("Interval(start={:?}, end={:?})", self.start, self.end)
    }

    fn __getnewargs__(&self) -> (f64, f64) {
        (self.start, self.end)
    }
}

/// All that `Formula.check` finds. It is true only if the verdict is satisfied.
#[pyclass(frozen, get_all, module = "simwatch")]
pub(crate) struct Outcome {
    /// `"satisfied"`, `"violated"` or `"inconclusive"`.
    verdict: String,
    /// At the first sample. It is NaN if it depends on a missing value.
    robustness: f64,
    /// Where the formula is false.
    violations: Vec<Interval>,
    /// What decides a violation, or what is missing for a verdict.
    reason: Option<String>,
    /// At how many samples it was put to the test. Zero means not exercised.
    checks: u64,
}

#[pymethods]
impl Outcome {
    #[new]
    fn new(
        verdict: String,
        robustness: f64,
        violations: Vec<Interval>,
        reason: Option<String>,
        checks: u64,
    ) -> Self {
        Self { verdict, robustness, violations, reason, checks }
    }

    fn __bool__(&self) -> bool {
        self.verdict == "satisfied"
    }

    fn __repr__(&self) -> String {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("<{} with robustness {}{reason}>", self.verdict, self.robustness)
    }

    fn __getnewargs__(&self) -> (&str, f64, Vec<Interval>, Option<&str>, u64) {
        (
            &self.verdict,
            self.robustness,
            self.violations.clone(),
            self.reason.as_deref(),
            self.checks,
        )
    }
}
