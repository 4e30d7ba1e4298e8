//! A trace whose columns are its own, or NumPy's.

use std::{
    any::Any,
    sync::{Arc, Mutex, PoisonError},
};

use numpy::PyArray1;
use pyo3::{
    exceptions::PyKeyError,
    prelude::*,
    types::{PyDict, PyTuple, PyType},
};
use simwatch::{Diagnostic, Time, embed::suggest, logs::ReadOptions};

use crate::{
    columns::{self, Plain},
    error::{OrRaise, raise},
    waiting::wait_for,
};

pub(crate) type Rows<'a> = simwatch::Trace<'a>;

/// Work of fewer nanoseconds keeps the GIL, which could take longer to get back.
const BRIEF: usize = 50_000;
/// Work of more nanoseconds can be interrupted.
const LONG: usize = 100_000_000;

/// Named signals on one time axis.
///
/// `Trace(times, {"speed": values})` takes lists, NumPy arrays, and pandas, Polars or Arrow columns.
/// `Trace(table)` takes a table of any of those libraries, or a dict of columns, and `time` names
/// its time column if that is not plain. `time_unit`, such as `"ms"`, says what the times count.
///
/// NumPy arrays are borrowed: each use of the trace sees them as they are then. All else is copied.
/// NaN, `None`, nulls and masked entries are missing values.
#[pyclass(frozen, module = "simwatch")]
pub(crate) struct Trace {
    /// The times as they were given, and the signals that were copied.
    own: Arc<Rows<'static>>,
    lent: Option<Box<Lent>>,
    is_dated: bool,
    /// Whether its log had rows that could not be read.
    pub(crate) is_partial: bool,
}

/// Why nothing is satisfied on a partial trace.
pub(crate) const PARTIAL: &str = "part of the log could not be read";

struct Lent {
    /// All signals in order, each with its array if it has one.
    signals: Vec<(String, Option<Py<PyAny>>)>,
    clock: Option<Clock>,
}

/// An array of times, which are converted again whenever it has changed.
struct Clock {
    array: Py<PyAny>,
    unit: Option<Time>,
    seen: Mutex<(u64, Arc<Rows<'static>>)>,
}

impl Clock {
    fn now(&self, py: Python<'_>) -> PyResult<Arc<Rows<'static>>> {
        let (array, seen) =
            (self.array.bind(py), || self.seen.lock().unwrap_or_else(PoisonError::into_inner));
        let ((known, axis), fingerprint) = ({ seen().clone() }, columns::fingerprint(array)?);
        if known == fingerprint {
            return Ok(axis);
        }
        let axis = Arc::new(columns::axis(array, self.unit)?.0);
        *seen() = (fingerprint, axis.clone());
        Ok(axis)
    }
}

/// A trace as it is now, with whatever it borrows from.
struct View {
    /// It borrows from the other fields, so it comes first and is lent out only by `rows`.
    rows: Rows<'static>,
    _own: [Arc<dyn Any + Send + Sync>; 2],
    _arrays: Vec<Py<PyAny>>,
}

impl View {
    fn rows(&self) -> &Rows<'_> {
        &self.rows
    }
}

/// What is worked out from a trace.
pub(crate) trait Reader: Clone + Send + Sync + 'static {
    /// The names that it may read, if it can tell.
    fn names(&self) -> Option<impl Iterator<Item = impl AsRef<str>>>;
}

impl Reader for Vec<String> {
    fn names(&self) -> Option<impl Iterator<Item = impl AsRef<str>>> {
        Some(self.iter())
    }
}

impl Trace {
    pub(crate) fn of(rows: Rows<'static>) -> Self {
        Self { own: Arc::new(rows), lent: None, is_dated: false, is_partial: false }
    }

    /// Rows that were worked out from this trace, whose times are dates if its own are.
    pub(crate) fn on_same_clock(&self, rows: Rows<'static>) -> Self {
        Self { is_dated: self.is_dated, is_partial: self.is_partial, ..Self::of(rows) }
    }

    /// A trace, or a table to make one of.
    #[inline]
    pub(crate) fn from_any<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Self>> {
        match object.cast_exact::<Self>() {
            Ok(trace) => Ok(trace.clone()),
            Err(_) => Bound::new(object.py(), Self::new(object, None, None, None)?),
        }
    }

    /// Works something out at about `nanos` a row, letting other threads run if that is worth it.
    #[inline]
    pub(crate) fn read<R: Reader, T: Send + 'static>(
        &self,
        py: Python<'_>,
        (reader, nanos): (&R, usize),
        work: impl FnOnce(&R, &Rows<'_>) -> Result<T, Diagnostic> + Send + 'static,
    ) -> PyResult<T> {
        let cost = self.own.len().saturating_mul(nanos);
        if cost < BRIEF && self.lent.is_none() && !self.lacks_clock_for(reader) {
            return work(reader, &self.own).or_raise();
        }
        let view = self.view(py, reader)?;
        match cost {
            ..BRIEF => work(reader, view.rows()),
            BRIEF..LONG => py.detach(|| work(reader, view.rows())),
            LONG.. => {
                let reader = reader.clone();
                wait_for(py, None, move || work(&reader, view.rows()))?
            }
        }
        .or_raise()
    }

    /// Lends out the rows, with the GIL held.
    pub(crate) fn inspect<T>(
        &self,
        py: Python<'_>,
        reader: &impl Reader,
        look: impl FnOnce(&Rows<'_>) -> T,
    ) -> PyResult<T> {
        Ok(look(self.view(py, reader)?.rows()))
    }

    /// As in a log, `time` is a signal too.
    fn lacks_clock_for(&self, reader: &impl Reader) -> bool {
        let reads_it =
            |name: &str| reader.names().is_none_or(|mut all| all.any(|it| it.as_ref() == name));
        reads_it("time") && !self.__contains__("time")
    }

    #[expect(unsafe_code, reason = "a view holds NumPy's arrays together with slices of them")]
    fn view(&self, py: Python<'_>, reader: &impl Reader) -> PyResult<View> {
        let clock = self.lent.as_ref().and_then(|lent| lent.clock.as_ref());
        let axis = clock.map_or_else(|| Ok(self.own.clone()), |clock| clock.now(py))?;
        // An unknown name gets its suggestions from all signals.
        let is_known = |name: &str| name == "time" || self.__contains__(name);
        let needs_all = reader.names().is_none_or(|mut all| !all.all(|it| is_known(it.as_ref())));
        let is_read = |name: &str| {
            needs_all || reader.names().into_iter().flatten().any(|it| it.as_ref() == name)
        };
        let (mut rows, mut arrays) = (axis.without_signals(), Vec::new());
        for (name, array) in self.signals().filter(|signal| is_read(signal.0)) {
            let column = match array {
                Some(array) => {
                    arrays.push(array.clone_ref(py));
                    let array = array.bind(py);
                    columns::borrowed(array).map_or_else(|| columns::owned(name, array), Ok)?
                }
                None => self.own.signal(name).or_raise()?.slice(0..self.own.len()),
            };
            rows = rows.with_signal(name, column).or_raise()?;
        }
        if self.lacks_clock_for(reader) {
            rows = rows.with_signal("time", units(&axis)).or_raise()?;
        }
        // SAFETY: `rows` borrows only from `axis`, `self.own` and `arrays`. The view keeps all
        // three alive, and their data does not move with it.
        let rows = unsafe { std::mem::transmute::<Rows<'_>, Rows<'static>>(rows) };
        Ok(View { rows, _own: [axis, self.own.clone()], _arrays: arrays })
    }

    fn signals(&self) -> impl Iterator<Item = (&str, Option<&Py<PyAny>>)> {
        let lent = self.lent.iter().flat_map(|lent| &lent.signals);
        let own = self.own.names().iter().filter(|_| self.lent.is_none());
        lent.map(|(name, array)| (&**name, array.as_ref())).chain(own.map(|name| (&**name, None)))
    }

    fn of_columns(
        (mut own, is_dated): (Rows<'static>, bool),
        times: Option<(&Bound<'_, PyAny>, Option<Time>)>,
        given: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let mut arrays = Vec::new();
        for (index, (name, values)) in given.iter().enumerate() {
            let name = name.str()?.to_str()?.to_owned();
            if !columns::is_array(&values) {
                let column = columns::owned(&name, &values)?;
                own = own.with_signal(name, column).or_raise()?;
            } else {
                arrays.push((index, name, values.unbind()));
            }
        }
        let own = Arc::new(own);
        if arrays.is_empty() && times.is_none() {
            return Ok(Self { own, lent: None, is_dated, is_partial: false });
        }
        let mut signals: Vec<_> = own.names().iter().map(|name| (name.clone(), None)).collect();
        arrays
            .into_iter()
            .for_each(|(index, name, array)| signals.insert(index, (name, Some(array))));
        let clock = times.map(|(array, unit)| {
            let seen = Mutex::new((columns::fingerprint(array)?, own.clone()));
            PyResult::Ok(Clock { array: array.clone().unbind(), unit, seen })
        });
        let mut trace = Self {
            own,
            lent: Some(Box::new(Lent { signals, clock: None })),
            is_dated,
            is_partial: false,
        };
        trace.view(given.py(), &trace.names())?;
        trace.lent.iter_mut().zip(clock.transpose()?).for_each(|(lent, it)| lent.clock = Some(it));
        Ok(trace)
    }

    fn export<'py>(slf: &Bound<'py, Self>, to: &str, held: bool) -> PyResult<Bound<'py, PyAny>> {
        slf.py().import("simwatch._tables")?.call_method1("export_trace", (slf, to, held))
    }
}

fn units(rows: &Rows<'_>) -> Vec<f64> {
    let base = rows.time_base();
    rows.times().iter().map(|ticks| base.units(*ticks)).collect()
}

#[pymethods]
impl Trace {
    #[new]
    #[pyo3(signature = (times, signals = None, *, time = None, time_unit = None))]
    fn new(
        times: &Bound<'_, PyAny>,
        signals: Option<&Bound<'_, PyAny>>,
        time: Option<&str>,
        time_unit: Option<&str>,
    ) -> PyResult<Self> {
        let (py, mut options) = (times.py(), ReadOptions::default());
        time_unit.map_or(Ok(()), |unit| options.set("time-unit", unit)).or_raise()?;
        let (times, signals, unit) = match signals.map(Bound::cast::<PyDict>) {
            Some(Ok(signals)) if time.is_none() => (times.clone(), signals.clone(), None),
            _ => py
                .import("simwatch._tables")?
                .call_method1("split", (times, signals, time))?
                .extract()?,
        };
        let unit = options.time_unit.or(unit.map(Time::nanos));
        if unit == Some(Time::ZERO) {
            return Err(raise(
                Diagnostic::new("the time unit is zero").hint("write `ms` or `10ms`"),
            ));
        }
        let axis = columns::axis(&times, unit)?;
        Self::of_columns(axis, columns::is_array(&times).then_some((&times, unit)), &signals)
    }

    /// The names of its signals.
    #[getter]
    fn names(&self) -> Vec<String> {
        self.signals().map(|signal| signal.0.to_owned()).collect()
    }

    /// Each row's time: seconds if the unit is known, and since 1970 for dates.
    #[getter]
    fn times<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.inspect(py, &Vec::new(), units)?))
    }

    /// Whether the unit of its times is known, so that bounds can have units.
    #[getter]
    fn in_seconds(&self) -> bool {
        self.own.time_base().in_seconds()
    }

    fn __len__(&self) -> usize {
        self.own.len()
    }

    fn __contains__(&self, name: &str) -> bool {
        self.signals().any(|signal| signal.0 == name)
    }

    /// A copy of a signal's values. Missing floats are NaN, and others are masked.
    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        if !self.__contains__(name) {
            let hint = suggest(name, self.names());
            return Err(PyKeyError::new_err(format!("there is no signal `{name}`; {hint}")));
        }
        let plain = self.inspect(py, &vec![name.to_owned()], |rows| {
            rows.signal(name).map(|column| columns::to_plain(py, column))
        })?;
        columns::helpers(py)?.call_method1("to_numpy", plain.or_raise()?)
    }

    /// A pandas frame whose first column is `time`. In a row that does not sample a signal, its
    /// last value is repeated, or with `held=False` the cell is empty.
    #[pyo3(signature = (*, held = true))]
    fn to_pandas<'py>(slf: &Bound<'py, Self>, held: bool) -> PyResult<Bound<'py, PyAny>> {
        Self::export(slf, "pandas", held)
    }

    /// The same as a Polars frame.
    #[pyo3(signature = (*, held = true))]
    fn to_polars<'py>(slf: &Bound<'py, Self>, held: bool) -> PyResult<Bound<'py, PyAny>> {
        Self::export(slf, "polars", held)
    }

    /// The same as an Arrow table.
    #[pyo3(signature = (*, held = true))]
    fn to_arrow<'py>(slf: &Bound<'py, Self>, held: bool) -> PyResult<Bound<'py, PyAny>> {
        Self::export(slf, "arrow", held)
    }

    fn __repr__(&self) -> String {
        format!("<Trace of {} rows: {}>", self.own.len(), self.names().join(", "))
    }

    /// What `_restore` takes.
    fn _parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.inspect(py, &self.names(), |rows| {
            let base = serde_json::json!((rows.time_base(), self.is_partial)).to_string();
            let plain = rows.batch().columns().iter().map(|column| columns::to_plain(py, column));
            let signals: Vec<(&String, Plain<'_>)> = rows.names().iter().zip(plain).collect();
            (base, PyArray1::from_slice(py, rows.times()), self.is_dated, signals).into_pyobject(py)
        })?
    }

    #[classmethod]
    fn _restore(
        class: &Bound<'_, PyType>,
        base: &str,
        ticks: Bound<'_, PyAny>,
        is_dated: bool,
        signals: Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (base, is_partial) = serde_json::from_str(base).map_err(Diagnostic::new).or_raise()?;
        let restored = columns::helpers(class.py())?.call_method1("restored", (ticks, signals))?;
        let (ticks, signals): (Bound<'_, PyAny>, Bound<'_, PyDict>) = restored.extract()?;
        let axis = Rows::from_ticks(base, columns::copy(&ticks)?).or_raise()?;
        Ok(Self { is_partial, ..Self::of_columns((axis, is_dated), None, &signals)? })
    }

    fn __reduce__<'py>(
        slf: &Bound<'py, Self>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        Ok((slf.get_type().getattr("_restore")?, slf.get()._parts(slf.py())?))
    }
}
