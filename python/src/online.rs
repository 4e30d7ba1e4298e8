//! STL a sample at a time.

use std::{collections::HashSet, ffi::CString};

use numpy::PyArray1;
use pyo3::{
    exceptions::{PyIndexError, PyTypeError, PyUserWarning},
    prelude::*,
    types::{PyBool, PyDict, PyFloat, PyInt, PyString},
};
use simwatch::{signals::Value, stl};

use crate::{columns::helpers, error::OrRaise, formula::Formula, trace::Trace};

/// How many unread names are remembered, and so looked at for misspellings.
const OTHER_NAMES: usize = 10_000;

/// Checks a formula on samples as they come, in memory that its windows bound.
///
/// If samples can share a time, set `repeated_times`: a window that ends at a sample's time then
/// stays open until a later one.
#[pyclass(module = "simwatch")]
pub(crate) struct OnlineMonitor {
    formula: stl::Formula,
    monitor: stl::OnlineMonitor,
    keys: Vec<Py<PyString>>,
    /// The last value of each signal, while all are numbers and go the short way. Otherwise empty.
    row: Vec<f64>,
    next_row: Vec<f64>,
    /// The names that samples have had beside the formula's.
    others: HashSet<String>,
    /// The last two answers. A loop's variable still holds one of them during the next update.
    handed_out: [Option<Py<Answer>>; 2],
}

impl OnlineMonitor {
    /// Fills in the next row if the sample holds only numbers for it.
    #[inline]
    fn pack(&mut self, values: &Bound<'_, PyDict>) -> PyResult<bool> {
        if self.row.is_empty() {
            return Ok(false);
        }
        let mut left_out = 0;
        for ((key, last), next) in self.keys.iter().zip(&self.row).zip(&mut self.next_row) {
            *next = match values.get_item(key.bind(values.py()))? {
                None => {
                    left_out += 1;
                    *last
                }
                Some(value) => match value.cast_exact::<PyFloat>() {
                    Ok(float) => float.value(),
                    Err(_) => match value.extract() {
                        Ok(number) => number,
                        Err(_) => return Ok(false),
                    },
                },
            };
        }
        // What is left out may be there under a misspelt name.
        Ok(left_out == 0 || values.len() + left_out == self.keys.len())
    }

    /// Uses an object again once nothing else refers to it, as `zip` does with its tuple. Making and
    /// freeing one is a large part of an update.
    #[inline]
    #[expect(unsafe_code, reason = "PyO3 has no other way to a reference count")]
    fn hand_out(&mut self, py: Python<'_>, answer: stl::Answer) -> PyResult<Py<Answer>> {
        for object in self.handed_out.iter().flatten() {
            // SAFETY: the object is alive, and the GIL is held.
            if unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) } == 1 {
                object.try_borrow_mut(py)?.0 = answer;
                return Ok(object.clone_ref(py));
            }
        }
        let object = Py::new(py, Answer(answer))?;
        self.handed_out.swap(0, 1);
        self.handed_out[0] = Some(object.clone_ref(py));
        Ok(object)
    }

    #[cold]
    fn update_by_name(&mut self, time: f64, values: &Bound<'_, PyAny>) -> PyResult<stl::Answer> {
        let given = values.py().get_type::<PyDict>().call1((values,))?.cast_into::<PyDict>()?;
        let given: Vec<_> =
            given.iter().map(|(name, value)| Ok((name.str()?, value))).collect::<PyResult<_>>()?;
        let names: Vec<&str> = self.formula.signals().collect();
        let mut named: Vec<_> =
            names.iter().copied().zip(self.row.iter().map(|it| Value::Float(*it))).collect();
        for (name, value) in &given {
            let name = name.to_str()?;
            // Other names are passed on only for the suggestions, whatever they hold.
            named.push((
                name,
                if names.contains(&name) { to_value(name, value)? } else { Value::Bool(false) },
            ));
        }
        let answer = self.monitor.update_values(time, &named).or_raise()?;
        let given = &named[self.row.len()..];
        for (name, _) in given.iter().filter(|it| !names.contains(&it.0)) {
            if !self.others.contains(*name) && self.others.len() < OTHER_NAMES {
                self.others.insert(name.to_string());
                let left_out = names.iter().filter(|known| given.iter().all(|it| it.0 != **known));
                warn_if_misspelt(values.py(), name, left_out)?;
            }
        }
        let number = |name: &&str| named.iter().rfind(|given| given.0 == *name)?.1.as_f64();
        self.row = names.iter().map(number).collect::<Option<_>>().unwrap_or_default();
        Ok(answer)
    }
}

fn warn_if_misspelt(
    py: Python<'_>,
    name: &str,
    left_out: impl Iterator<Item: AsRef<str>>,
) -> PyResult<()> {
    let hint = simwatch::embed::suggest(name, left_out);
    if !hint.starts_with("did you mean") {
        return Ok(());
    }
    let text = CString::new(format!("the formula does not read `{name}`; {hint}"))?;
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &text, 1)
}

#[inline]
fn seconds(time: &Bound<'_, PyAny>) -> PyResult<f64> {
    match time.cast_exact::<PyFloat>() {
        Ok(float) => Ok(float.value()),
        Err(_) if time.is_instance_of::<PyInt>() || time.is_instance_of::<PyFloat>() => {
            time.extract()
        }
        Err(_) => helpers(time.py())?.call_method1("instant", (time,))?.extract(),
    }
}

fn to_value<'a>(name: &str, value: &'a Bound<'_, PyAny>) -> PyResult<Value<'a>> {
    if let Ok(text) = value.cast::<PyString>() {
        return text.to_str().map(Value::Text);
    }
    if value.is_none() {
        return Ok(Value::Float(f64::NAN));
    }
    if value.is_instance_of::<PyBool>() || value.extract::<bool>().is_ok() {
        return value.is_truthy().map(Value::Bool);
    }
    value.extract().map(Value::Float).map_err(|_| {
        PyTypeError::new_err(format!(
            "`{name}` is {value:?}, and should be a number, a truth value, a text or None"
        ))
    })
}

#[pymethods]
impl OnlineMonitor {
    #[new]
    #[pyo3(signature = (formula, *, repeated_times = false))]
    fn new(formula: &Bound<'_, PyAny>, repeated_times: bool) -> PyResult<Self> {
        let py = formula.py();
        let formula = match formula.cast::<Formula>() {
            Ok(parsed) => parsed.get().formula.clone(),
            Err(_) => Formula::new(formula.cast::<PyString>()?.to_str()?, None)?.formula,
        };
        let options = stl::OnlineOptions { repeated_times, ..stl::OnlineOptions::default() };
        let monitor = stl::OnlineMonitor::with_options(&formula, options).or_raise()?;
        let keys: Vec<_> =
            formula.signals().map(|name| PyString::intern(py, name).unbind()).collect();
        Ok(Self {
            next_row: vec![0.0; keys.len()],
            row: Vec::new(),
            others: HashSet::new(),
            handed_out: [None, None],
            keys,
            monitor,
            formula,
        })
    }

    /// The names that it reads.
    #[getter]
    fn signals(&self) -> Vec<&str> {
        self.formula.signals().collect()
    }

    /// Adds a sample. The first must name every signal; after that, one that is left out keeps its
    /// value. NaN and `None` are missing values.
    fn update(
        &mut self,
        time: &Bound<'_, PyAny>,
        values: &Bound<'_, PyAny>,
    ) -> PyResult<Py<Answer>> {
        let time = seconds(time)?;
        if let Ok(values) = values.cast::<PyDict>()
            && self.pack(values)?
        {
            let answer = self.monitor.update_packed(time, &self.next_row).or_raise()?;
            std::mem::swap(&mut self.row, &mut self.next_row);
            return self.hand_out(values.py(), answer);
        }
        let answer = self.update_by_name(time, values)?;
        self.hand_out(values.py(), answer)
    }

    /// Adds each row of a trace as `update` would, and gives all the answers. After an error, the
    /// monitor is as it was.
    fn run(&mut self, trace: &Bound<'_, PyAny>) -> PyResult<Answers> {
        let (py, trace, mut monitor) = (trace.py(), Trace::from_any(trace)?, self.monitor.clone());
        let (monitor, answers) = trace.get().read(py, (&self.formula, 25), move |_, rows| {
            let mut answers = Answers::with_capacity(rows.len());
            monitor.update_each(rows, |answer| answers.push(answer))?;
            Ok((monitor, answers))
        })?;
        self.monitor = monitor;
        if !answers.times.is_empty() {
            self.row.clear();
        }
        Ok(answers)
    }

    /// Says that there are no more samples up to and including `time`, so that deadlines expire.
    /// There is no answer before the first sample.
    fn advance_to(&mut self, time: &Bound<'_, PyAny>) -> PyResult<Option<Answer>> {
        Ok(self.monitor.advance_to(seconds(time)?).or_raise()?.map(Answer))
    }

    /// Takes the answer for each sample that has been settled, with its offline value. Only those
    /// of the last update and the 4,096 before are kept.
    fn drain(&mut self) -> Vec<Answer> {
        self.monitor.drain().into_iter().map(Answer).collect()
    }

    /// The tightest bounds on the oldest sample that is not settled.
    fn pending(&self) -> Option<Answer> {
        self.monitor.pending().map(Answer)
    }

    /// Ends the trace, and gives all that `drain` has not. The monitor then starts afresh.
    fn finish(&mut self) -> Vec<Answer> {
        let answers = self.monitor.clone().finish();
        self.reset();
        answers.into_iter().map(Answer).collect()
    }

    /// Forgets every sample.
    fn reset(&mut self) {
        self.monitor.reset();
        self.row.clear();
    }
}

/// What is known of a formula at one instant. It is true only if the formula is known to hold.
#[pyclass(module = "simwatch")]
pub(crate) struct Answer(stl::Answer);

#[pymethods]
impl Answer {
    #[new]
    fn new(time: f64, resolved: bool, satisfied: bool, value: f64, lower: f64, upper: f64) -> Self {
        Self(stl::Answer { time, resolved, satisfied, value, lower, upper })
    }

    /// The instant that it is about.
    #[getter]
    fn time(&self) -> f64 {
        self.0.time
    }

    /// Whether the Boolean answer is known. No later sample can change it.
    #[getter]
    fn resolved(&self) -> bool {
        self.0.resolved
    }

    /// Whether the formula is known to hold.
    #[getter]
    fn satisfied(&self) -> bool {
        self.0.satisfied
    }

    /// The robustness once that is settled, and until then the margin so far.
    #[getter]
    fn value(&self) -> f64 {
        self.0.value
    }

    /// The robustness is at least this, whatever is still to come.
    #[getter]
    fn lower(&self) -> f64 {
        self.0.lower
    }

    /// The robustness is at most this.
    #[getter]
    fn upper(&self) -> f64 {
        self.0.upper
    }

    /// `"satisfied"`, `"violated"` or `"inconclusive"`.
    #[getter]
    fn verdict(&self) -> String {
        self.0.verdict().to_string()
    }

    fn __bool__(&self) -> bool {
        self.0.satisfied
    }

    fn __repr__(&self) -> String {
        let stl::Answer { time, value, lower, upper, .. } = self.0;
        format!("<{} at {time}: {value}, from {lower} to {upper}>", self.verdict())
    }

    fn __getnewargs__(&self) -> (f64, bool, bool, f64, f64, f64) {
        let stl::Answer { time, resolved, satisfied, value, lower, upper } = self.0;
        (time, resolved, satisfied, value, lower, upper)
    }
}

/// A sequence of `Answer`s, whose fields also come as arrays.
#[pyclass(frozen, sequence, module = "simwatch")]
pub(crate) struct Answers {
    /// With each time, the value. On a long trace, writing the answers is a good part of the cost.
    times: Vec<(f64, f64)>,
    /// Whether each is resolved, is satisfied, and has bounds that differ from its value.
    flags: Vec<[bool; 3]>,
    /// Those bounds, with the row from which they stand.
    bounds: Vec<(usize, [u64; 2])>,
}

impl Answers {
    fn with_capacity(rows: usize) -> Self {
        Self {
            times: Vec::with_capacity(rows),
            flags: Vec::with_capacity(rows),
            bounds: Vec::new(),
        }
    }

    #[inline(always)]
    fn push(&mut self, answer: &stl::Answer) {
        let bounds = [answer.lower.to_bits(), answer.upper.to_bits()];
        let is_open = bounds != [answer.value.to_bits(); 2];
        if is_open && self.bounds.last().is_none_or(|last| last.1 != bounds) {
            self.bounds.push((self.times.len(), bounds));
        }
        self.times.push((answer.time, answer.value));
        self.flags.push([answer.resolved, answer.satisfied, is_open]);
    }

    fn get(&self, row: usize) -> stl::Answer {
        let ((time, value), [resolved, satisfied, is_open]) = (self.times[row], self.flags[row]);
        let open = || self.bounds[self.bounds.partition_point(|from| from.0 <= row) - 1].1;
        let [lower, upper] = if is_open { open().map(f64::from_bits) } else { [value; 2] };
        stl::Answer { time, resolved, satisfied, value, lower, upper }
    }

    fn column<'py, T: numpy::Element>(
        &self,
        py: Python<'py>,
        of: impl Fn(usize) -> T,
    ) -> Bound<'py, PyArray1<T>> {
        PyArray1::from_iter(py, (0..self.times.len()).map(of))
    }
}

#[pymethods]
impl Answers {
    fn __len__(&self) -> usize {
        self.times.len()
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("many answers are neither true nor false; look at `satisfied`"))
    }

    fn __getitem__(&self, index: isize) -> PyResult<Answer> {
        let row = if index < 0 {
            self.times.len().checked_add_signed(index)
        } else {
            Some(index as usize)
        };
        let row = row.filter(|row| *row < self.times.len());
        Ok(Answer(self.get(row.ok_or_else(|| PyIndexError::new_err("there is no such answer"))?)))
    }

    /// The instant that each is about.
    #[getter]
    fn time<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.column(py, |row| self.times[row].0)
    }

    /// Whether each is known.
    #[getter]
    fn resolved<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        self.column(py, |row| self.flags[row][0])
    }

    /// Whether each is known to hold.
    #[getter]
    fn satisfied<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        self.column(py, |row| self.flags[row][1])
    }

    /// Each robustness, or margin so far.
    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.column(py, |row| self.times[row].1)
    }

    /// Each lower bound.
    #[getter]
    fn lower<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.column(py, |row| self.get(row).lower)
    }

    /// Each upper bound.
    #[getter]
    fn upper<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.column(py, |row| self.get(row).upper)
    }
}
