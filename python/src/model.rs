//! A model that is a Python function.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use simwatch::{
    Diagnostic, Time,
    model::{Configuration, Field, Fields, Function, Model, Quantity, Schema, Settings, System},
};

use crate::{
    error::traceback,
    monitor::{bare_signal, for_ever},
};

#[derive(Clone)]
pub(crate) struct PythonModel {
    /// A `simwatch.Model`.
    object: Arc<Py<PyAny>>,
    name: &'static str,
    period: Time,
    duration: Time,
    settings: Settings,
    /// Its inputs, and then its outputs.
    signals: Vec<&'static Schema>,
}

/// Name, default, least and greatest.
type Quantities = Vec<(String, f64, f64, f64)>;

impl PythonModel {
    pub(crate) fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (name, period, duration, parameters, inputs, outputs): (
            String,
            f64,
            f64,
            Quantities,
            Quantities,
            Vec<String>,
        ) = object.call_method0("_declaration")?.extract()?;
        let names = inputs.iter().map(|input| &input.0).chain(&outputs);
        let signals = names.map(|name| bare_signal(name, f64::KIND)).collect();
        let declared = |all: Quantities| {
            all.into_iter().map(|(name, default, from, to)| Quantity::new(name, default, from..=to))
        };
        Ok(Self {
            object: Arc::new(object.clone().unbind()),
            name: for_ever(&name),
            period: Time::from_secs_f64(period),
            duration: Time::from_secs_f64(duration),
            settings: Settings::new(declared(parameters), declared(inputs)),
            signals,
        })
    }

    /// Every signal's value, row by row.
    fn simulate(&self, py: Python<'_>, seed: u64, settings: &Settings) -> PyResult<Vec<f64>> {
        let times =
            || (0..=self.duration.as_nanos() / self.period.as_nanos()).map(|row| self.period * row);
        let parameters: Vec<f64> = settings.parameters().map(|parameter| parameter.1).collect();
        let inputs = settings.inputs().map(|(_, waveform)| {
            let mut reader = waveform.reader();
            PyArray1::from_iter(py, times().map(|time| reader.at(time)))
        });
        let given = (
            PyArray1::from_iter(py, times().map(Time::as_secs_f64)),
            parameters,
            inputs.collect::<Vec<_>>(),
            seed,
        );
        let rows: PyReadonlyArray2<'_, f64> =
            self.object.bind(py).call_method1("_simulate", given)?.extract()?;
        Ok(rows.as_array().iter().copied().collect())
    }
}

impl Model for PythonModel {
    fn name(&self) -> &'static str {
        self.name
    }

    fn fields(&self) -> &'static [&'static str] {
        &[]
    }

    fn configure(&self, _: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        Ok(Arc::new(self.clone()))
    }

    fn payloads(&self) -> Vec<&'static Schema> {
        self.signals.clone()
    }
}

impl Configuration for PythonModel {
    fn system(&self, seed: u64, settings: &Settings) -> System {
        let (model, settings, mut rest) = (self.clone(), settings.clone(), Vec::new().into_iter());
        // A system is also made only to see what it has, so Python is not called before it runs.
        Function::of_words(self.signals.clone(), self.period, self.duration, move |time, values| {
            if time == Time::ZERO {
                let simulate = |py: Python<'_>| {
                    model
                        .simulate(py, seed, &settings)
                        .map_err(|error| format!("{error}\n{}", traceback(py, error.clone_ref(py))))
                };
                rest = Python::attach(simulate)?.into_iter();
            }
            values
                .iter_mut()
                .zip(&mut rest)
                .for_each(|(words, value)| words[0] = Field::to_bits(value));
            Ok(())
        })
        .into()
    }

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn to_fields(&self) -> Option<Vec<(&'static str, String)>> {
        Some(Vec::new())
    }
}
