//! Columns and times from Python's objects, and back. `_columns.py` deals with the unusual ones.

use std::borrow::Cow;

use numpy::{
    Element, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::{
    prelude::*,
    types::{PyBytes, PyFloat, PyInt, PyList},
};
use simwatch::{
    Time, Trace,
    signals::{Column, Presence, TimeBase, Values},
};

use crate::error::OrRaise;

/// Up to here, whole times keep every digit as floats.
const EXACT_TIMES: u64 = 1 << 50;
const PRESENCES: [Presence; 3] = [Presence::Sample, Presence::Held, Presence::Missing];

/// The parts of a `_columns.Plain`: values or codes, their labels, and each row's presence.
pub(crate) type Plain<'py> = (Bound<'py, PyAny>, Option<Vec<String>>, Option<Bound<'py, PyAny>>);

pub(crate) fn helpers(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("simwatch._columns")
}

/// Whether a trace is to look at this object each time that it is used.
pub(crate) fn is_array(object: &Bound<'_, PyAny>) -> bool {
    // Lists come first, so that they do not make NumPy load.
    !object.is_exact_instance_of::<PyList>() && object.is_instance_of::<PyUntypedArray>()
}

/// The data of a plain, contiguous array of `T`.
#[expect(unsafe_code, reason = "NumPy's memory is foreign")]
pub(crate) fn slice<'a, T: Element>(object: &'a Bound<'_, PyAny>) -> Option<&'a [T]> {
    let array = object.cast::<PyArray1<T>>().ok()?;
    object.is_exact_instance_of::<PyUntypedArray>().then_some(())?;
    // SAFETY: the reference keeps NumPy from moving the data. Another thread may write to it, as
    // it may during NumPy's own functions, but any bits are a value of the types used here.
    unsafe { array.as_slice() }.ok()
}

/// A column that needs no copy.
pub(crate) fn borrowed<'a>(object: &'a Bound<'_, PyAny>) -> Option<Column<'a>> {
    slice::<f64>(object).map(Column::from).or_else(|| slice::<i64>(object).map(Column::from))
}

/// A list of nothing but floats and small whole numbers, and whether all are whole.
fn numbers(object: &Bound<'_, PyAny>) -> Option<(Vec<f64>, bool)> {
    let list = object.cast_exact::<PyList>().ok()?;
    let (mut numbers, mut are_whole) = (Vec::with_capacity(list.len()), !list.is_empty());
    for item in list {
        if let Ok(float) = item.cast_exact::<PyFloat>() {
            are_whole = false;
            numbers.push(float.value());
        } else {
            let whole: i64 = item.cast_exact::<PyInt>().ok()?.extract().ok()?;
            numbers.push((whole.unsigned_abs() < EXACT_TIMES).then_some(whole as f64)?);
        }
    }
    Some((numbers, are_whole))
}

/// A copy of any column.
pub(crate) fn owned(name: &str, object: &Bound<'_, PyAny>) -> PyResult<Column<'static>> {
    match numbers(object) {
        Some((numbers, false)) => return Ok(numbers.into()),
        Some((whole, true)) => {
            return Ok(whole.into_iter().map(|it| it as i64).collect::<Vec<_>>().into());
        }
        None => {}
    }
    let plain = helpers(object.py())?.call_method1("plain", (name, object))?;
    let (values, labels, presence): Plain<'_> = plain.extract()?;
    let values = if let Some(labels) = labels {
        Values::Text { codes: copy(&values)?, labels: labels.into() }
    } else if values.is_instance_of::<PyArray1<f64>>() {
        Values::Float(copy(&values)?)
    } else if values.is_instance_of::<PyArray1<i64>>() {
        Values::Int(copy(&values)?)
    } else {
        Values::Bool(copy::<u8>(&values)?.iter().map(|byte| *byte != 0).collect())
    };
    let Some(presence) = presence else { return Ok(Column::dense(values)) };
    let presence =
        copy::<u8>(&presence)?.iter().map(|code| PRESENCES[usize::from(*code)]).collect::<Vec<_>>();
    Ok(Column::sparse(values, presence))
}

pub(crate) fn copy<T: Element + Clone>(array: &Bound<'_, PyAny>) -> PyResult<Cow<'static, [T]>> {
    Ok(array.cast::<PyArray1<T>>()?.to_vec()?.into())
}

pub(crate) fn to_plain<'py>(py: Python<'py>, column: &Column<'_>) -> Plain<'py> {
    let (values, labels) = match column.values() {
        Values::Float(values) => (PyArray1::from_slice(py, values).into_any(), None),
        Values::Int(values) => (PyArray1::from_slice(py, values).into_any(), None),
        Values::Bool(values) => (PyArray1::from_slice(py, values).into_any(), None),
        Values::Text { codes, labels } => {
            (PyArray1::from_slice(py, codes).into_any(), Some(labels.to_vec()))
        }
    };
    let codes = |rows: &[Presence]| PyArray1::from_iter(py, rows.iter().map(|row| *row as u8));
    (values, labels, column.presence().map(|rows| codes(rows).into_any()))
}

/// A trace with no signals, and whether its times are dates.
pub(crate) fn axis(
    times: &Bound<'_, PyAny>,
    unit: Option<Time>,
) -> PyResult<(Trace<'static>, bool)> {
    let with_unit =
        |trace: Trace<'static>| (unit.into_iter().fold(trace, Trace::with_time_unit), false);
    if let Some((times, _)) = numbers(times) {
        return Trace::new(times).map(with_unit).or_raise();
    }
    if let Some(times) = slice::<f64>(times) {
        return Trace::new(times).map(with_unit).or_raise();
    }
    let plain = helpers(times.py())?.call_method1("times", (times, EXACT_TIMES))?;
    let (times, kind): (Bound<'_, PyAny>, String) = plain.extract()?;
    match &*kind {
        "floats" => Trace::new(copy::<f64>(&times)?).map(with_unit),
        "counts" => Trace::from_ticks(TimeBase::unitless(0), copy(&times)?).map(with_unit),
        _ => {
            Trace::from_ticks(TimeBase::NANOSECONDS, copy(&times)?).map(|it| (it, kind == "dates"))
        }
    }
    .or_raise()
}

/// A number that changes with an array's contents, in a fraction of the time of converting them.
pub(crate) fn fingerprint(array: &Bound<'_, PyAny>) -> PyResult<u64> {
    if let Some(floats) = slice::<f64>(array) {
        return Ok(mix(floats, f64::to_bits));
    }
    if let Some(whole) = slice::<i64>(array) {
        return Ok(!mix(whole, i64::cast_unsigned));
    }
    let bytes = array.call_method0("tobytes")?;
    let (words, rest) = bytes.cast::<PyBytes>()?.as_bytes().as_chunks();
    let kind = array.cast::<PyUntypedArray>()?.dtype().num() as u64;
    Ok(mix(&[mix(words, u64::from_ne_bytes), mix(rest, u64::from), kind], |word| word))
}

/// Each step is one to one, so a change of a single item always shows.
fn mix<T: Copy>(items: &[T], bits: impl Fn(T) -> u64) -> u64 {
    let step =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let ((rounds, rest), mut lanes) = (items.as_chunks::<8>(), [1_u64; 8]);
    for round in rounds {
        lanes.iter_mut().zip(round).for_each(|(lane, item)| *lane = step(*lane, bits(*item)));
    }
    let lanes = lanes.into_iter().take(if rounds.is_empty() { 0 } else { 8 });
    lanes.chain(rest.iter().map(|item| bits(*item))).fold(items.len() as u64, step)
}
