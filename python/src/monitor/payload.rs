//! Payloads by name, as Python's named tuples.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyDict, PyTuple},
};
use simwatch::{
    Diagnostic, Event, Handlers, Registry, Time,
    elevator::{
        CarArrives, CarDeparts, DoorState, DoorsClosed, DoorsClosing, DoorsOpened, DoorsOpening,
        NearestFloor, PendingCall,
    },
    embed::suggest,
    model::{Field, FieldKind, Schema, Words},
    vehicle::SetPoint,
};

use super::PythonMonitor;
use crate::error::raise;

type StartMachine = fn(&mut Handlers<PythonMonitor>);
type Known = (&'static Schema, Option<StartMachine>);

/// Every payload of the built-in models, and every event of their state machines.
static KNOWN: LazyLock<BTreeMap<String, Known>> = LazyLock::new(|| {
    fn event<E: Event>() -> Known {
        (E::SCHEMA, Some(Handlers::uses::<E>))
    }
    let events = [
        event::<CarArrives>(),
        event::<CarDeparts>(),
        event::<DoorState>(),
        event::<DoorsClosed>(),
        event::<DoorsClosing>(),
        event::<DoorsOpened>(),
        event::<DoorsOpening>(),
        event::<NearestFloor>(),
        event::<PendingCall>(),
        event::<SetPoint>(),
    ];
    let payloads = Registry::default().schemas().into_iter().map(|schema| (schema, None));
    payloads.chain(events).map(|known| (known.0.name(), known)).collect()
});

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps each name once.
pub(crate) fn for_ever(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let name = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(name);
    name
}

/// A payload that is one signal, as those of an FMU or a Python model are.
pub(crate) fn bare_signal(name: &str, kind: FieldKind) -> &'static Schema {
    static SIGNALS: Mutex<Vec<&Schema>> = Mutex::new(Vec::new());
    let mut signals = lock(&SIGNALS);
    let known = signals.iter().copied().find(|it| it.name() == name && it.fields()[0].1 == kind);
    known.unwrap_or_else(|| {
        let schema =
            &*Box::leak(Box::new(Schema::new(for_ever(name), "", &[], vec![("", kind)].leak())));
        signals.push(schema);
        schema
    })
}

/// Whether a payload is a state machine's event. It is an error if there is no such payload.
#[pyfunction]
pub(crate) fn is_event(py: Python<'_>, payload: &str) -> PyResult<bool> {
    Ok(Kind::named(py, payload)?.start_machine.is_some())
}

/// A type of payload.
pub(super) struct Kind {
    pub(super) schema: &'static Schema,
    pub(super) start_machine: Option<StartMachine>,
    /// Makes the named tuple of a plain one.
    make: Py<PyAny>,
    /// For each key and then each field, its name in Python and its variants.
    parts: Vec<(String, Vec<Py<PyAny>>)>,
}

impl Kind {
    /// A bare signal is named with its type, as in `float:level`.
    pub(super) fn named(py: Python<'_>, name: &str) -> PyResult<&'static Self> {
        static KINDS: Mutex<BTreeMap<String, &Kind>> = Mutex::new(BTreeMap::new());
        if let Some(kind) = lock(&KINDS).get(name) {
            return Ok(kind);
        }
        let (schema, start_machine) = match name.split_once(':') {
            Some(("float", name)) => (bare_signal(name, FieldKind::Float), None),
            Some(("int", name)) => (bare_signal(name, FieldKind::Int), None),
            Some(("bool", name)) => (bare_signal(name, FieldKind::Bool), None),
            _ => *KNOWN.get(name).ok_or_else(|| {
                raise(
                    Diagnostic::new(format!("there is no payload `{name}`"))
                        .hint(suggest(name, KNOWN.keys())),
                )
            })?,
        };
        let fields = schema.keys().iter().chain(schema.fields()).map(|(name, kind)| match kind {
            FieldKind::Enum(variants) => (*name, *variants),
            _ => (*name, &[][..]),
        });
        let declared = (schema.name(), fields.collect::<Vec<_>>());
        let (make, parts) =
            py.import("simwatch._payloads")?.call_method1("declare", declared)?.extract()?;
        let kind = Box::leak(Box::new(Self { schema, start_machine, make, parts }));
        Ok(*lock(&KINDS).entry(name.to_owned()).or_insert(kind))
    }

    fn kinds(&self) -> impl Iterator<Item = FieldKind> {
        self.schema.keys().iter().chain(self.schema.fields()).map(|field| field.1)
    }

    pub(super) fn to_python<'py>(
        &self,
        py: Python<'py>,
        instance: u64,
        words: &Words,
    ) -> PyResult<Bound<'py, PyAny>> {
        let keys = (0..self.schema.keys().len()).map(|index| (instance >> (16 * index)) & 0xFFFF);
        let values =
            self.kinds().zip(keys.chain(*words)).zip(&self.parts).map(|((kind, bits), part)| {
                match kind {
                    FieldKind::Bool => (bits != 0).into_py_any(py),
                    FieldKind::Int => bits.cast_signed().into_py_any(py),
                    FieldKind::Float => f64::from_bits(bits).into_py_any(py),
                    FieldKind::Time => Time::from_bits(bits).as_secs_f64().into_py_any(py),
                    FieldKind::Enum(_) => part.1.get(bits as usize).into_py_any(py),
                }
            });
        self.make.bind(py).call1((PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?,))
    }

    /// The packed key that some arguments give.
    pub(super) fn instance(
        &self,
        given: &Bound<'_, PyTuple>,
        named: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<u64> {
        let keys = self.schema.keys().len();
        Ok(pack(&self.bits(keys, given, named)?[..keys]))
    }

    /// The packed key and the value that some arguments give. Fields that are left out are blank.
    pub(super) fn value(
        &self,
        given: &Bound<'_, PyTuple>,
        named: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<(u64, Words)> {
        let bits = self.bits(self.parts.len(), given, named)?;
        let (keys, fields) = bits.split_at(self.schema.keys().len());
        Ok((pack(keys), std::array::from_fn(|index| fields[index])))
    }

    /// Reads arguments for the first `count` parts, of which the keys are required.
    fn bits(
        &self,
        count: usize,
        given: &Bound<'_, PyTuple>,
        named: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<[u64; 12]> {
        let (names, keys) =
            (|| self.parts[..count].iter().map(|part| &part.0), self.schema.keys().len());
        let misuse = |what: String| {
            let takes = names().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let takes = if count == 0 { "nothing more" } else { &takes };
            raise(
                Diagnostic::new(format!("`{}` {what}", self.schema.name()))
                    .hint(format!("here it takes {takes}")),
            )
        };
        if given.len() > count {
            return Err(misuse(format!("is given {} values", given.len())));
        }
        let mut values: Vec<_> = given.iter().map(Some).collect();
        values.resize(count, None);
        for (name, value) in named.into_iter().flatten() {
            let index = names().position(|known| name.eq(known).unwrap_or(false));
            values[index.ok_or_else(|| misuse(format!("is given `{name}`")))?] = Some(value);
        }
        let mut bits = [0; 12];
        for (index, ((value, kind), name)) in
            values.iter().zip(self.kinds()).zip(names()).enumerate()
        {
            bits[index] = match value {
                Some(value) => to_bits(name, kind, value, index < keys)?,
                None if index < keys => return Err(misuse(format!("needs its `{name}`"))),
                None => 0,
            };
        }
        Ok(bits)
    }
}

fn pack(keys: &[u64]) -> u64 {
    keys.iter().rev().fold(0, |packed, key| packed << 16 | key)
}

fn to_bits(name: &str, kind: FieldKind, value: &Bound<'_, PyAny>, is_key: bool) -> PyResult<u64> {
    Ok(match kind {
        FieldKind::Bool => value.extract::<bool>()?.into(),
        FieldKind::Int if is_key => value.extract::<u16>()?.into(),
        FieldKind::Int => value.extract::<i64>()?.cast_unsigned(),
        FieldKind::Float => Field::to_bits(value.extract::<f64>()?),
        FieldKind::Time => Time::from_secs_f64(value.extract()?).to_bits(),
        FieldKind::Enum(variants) => {
            let text: &str = value.extract()?;
            kind.parse(text).ok_or_else(|| {
                raise(
                    Diagnostic::new(format!("`{name}` is never `{text}`"))
                        .hint(suggest(text, variants)),
                )
            })?
        }
    })
}
