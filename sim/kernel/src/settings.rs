use std::{ops::RangeInclusive, sync::Arc};

use simwatch_diagnostics::{Diagnostic, suggest};

use crate::Waveform;

/// A parameter or an input signal of a model, which scenarios may set and search may vary.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// What scenarios call it. No parameter and input share a name.
    pub name: String,
    /// Its value where a scenario gives none.
    pub default: f64,
    /// The values that the model can take.
    pub limits: RangeInclusive<f64>,
}

impl Quantity {
    /// Declares a quantity.
    pub fn new(name: impl Into<String>, default: f64, limits: RangeInclusive<f64>) -> Self {
        Self { name: name.into(), default, limits }
    }

    /// Refuses a value outside the limits.
    pub fn check(&self, value: f64) -> Result<(), Diagnostic> {
        let Self { name, limits, .. } = self;
        limits.contains(&value).then_some(()).ok_or_else(|| {
            Diagnostic::new(format!("`{name}` cannot be {value}")).hint(format!(
                "it goes from {} to {}",
                limits.start(),
                limits.end()
            ))
        })
    }
}

/// A value for each of a model's parameters, and a [`Waveform`] for each of its inputs, all within
/// their limits. It is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    parameters: Vec<(Arc<Quantity>, f64)>,
    inputs: Vec<(Arc<Quantity>, Waveform)>,
}

impl Settings {
    /// Declares a model's parameters and inputs, each at its default.
    pub fn new(
        parameters: impl IntoIterator<Item = Quantity>,
        inputs: impl IntoIterator<Item = Quantity>,
    ) -> Self {
        fn declare<T>(quantity: Quantity, value: fn(f64) -> T) -> (Arc<Quantity>, T) {
            let value = value(quantity.default);
            (Arc::new(quantity), value)
        }
        Self {
            parameters: parameters.into_iter().map(|one| declare(one, |value| value)).collect(),
            inputs: inputs.into_iter().map(|one| declare(one, Waveform::constant)).collect(),
        }
    }

    /// Declares one more parameter, at its default, unless there is one of that name.
    pub fn declare_parameter(&mut self, quantity: Quantity) {
        if self.parameters.iter().all(|known| known.0.name != quantity.name) {
            let default = quantity.default;
            self.parameters.push((Arc::new(quantity), default));
        }
    }

    /// The value of a parameter.
    ///
    /// # Panics
    /// If the model has not declared it.
    #[track_caller]
    pub fn parameter(&self, name: &str) -> f64 {
        self.parameters[position(&self.parameters, "parameter", name).expect("undeclared")].1
    }

    /// An input signal.
    ///
    /// # Panics
    /// If the model has not declared it.
    #[track_caller]
    pub fn input(&self, name: &str) -> &Waveform {
        &self.inputs[position(&self.inputs, "input", name).expect("undeclared")].1
    }

    /// Each parameter and its value, in the order of declaration.
    pub fn parameters(&self) -> impl Iterator<Item = (&Quantity, f64)> {
        self.parameters.iter().map(|(quantity, value)| (&**quantity, *value))
    }

    /// Each input and its signal, in the order of declaration.
    pub fn inputs(&self) -> impl Iterator<Item = (&Quantity, &Waveform)> {
        self.inputs.iter().map(|(quantity, waveform)| (&**quantity, waveform))
    }

    /// Changes a parameter.
    pub fn set_parameter(&mut self, name: &str, value: f64) -> Result<(), Diagnostic> {
        let index = position(&self.parameters, "parameter", name)?;
        self.parameters[index].0.check(value)?;
        self.parameters[index].1 = value;
        Ok(())
    }

    /// Changes an input signal.
    pub fn set_input(&mut self, name: &str, waveform: Waveform) -> Result<(), Diagnostic> {
        let index = position(&self.inputs, "input", name)?;
        for (time, value) in waveform.points() {
            let checked = self.inputs[index].0.check(*value);
            checked.map_err(|error| error.hint(format!("the signal has that value at {time}")))?;
        }
        self.inputs[index].1 = waveform;
        Ok(())
    }
}

fn position<T>(all: &[(Arc<Quantity>, T)], what: &str, name: &str) -> Result<usize, Diagnostic> {
    let names = || all.iter().map(|entry| &entry.0.name);
    names().position(|known| known == name).ok_or_else(|| {
        Diagnostic::new(format!("this model has no {what} `{name}`")).hint(suggest(name, names()))
    })
}
