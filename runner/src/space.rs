//! What a search may vary.

use serde::Deserialize;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::{Settings, Waveform};
use simwatch_payloads::Time;

use crate::{Case, Fields, Ron, to_ron};

const MAX_SEGMENTS: usize = 1000;

/// The parameters and input signals that may vary, as a scenario's `vary` gives them.
///
/// A search can treat it as a unit cube: [`case_at`](Self::case_at) turns a point into a case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    /// In the order of the scenario, which is that of a point's coordinates.
    pub axes: Vec<Axis>,
}

/// One parameter or input signal that may vary.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The parameter or input.
    pub name: String,
    /// Its lowest value.
    pub from: f64,
    /// Its highest value, which is above the lowest.
    pub to: f64,
    /// What its coordinates mean.
    pub shape: Shape,
}

/// How an [`Axis`] turns numbers into a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's text describes its fields")]
pub enum Shape {
    /// One number.
    Parameter,
    /// An input of equal constant segments that fill the time `over`: a number for each.
    Steps { segments: usize, over: Time },
    /// An input of equal straight segments that fill the time `over`: a number for each corner.
    Ramps { segments: usize, over: Time },
}

impl Axis {
    /// How many coordinates it has.
    pub fn dimensions(&self) -> usize {
        match self.shape {
            Shape::Parameter => 1,
            Shape::Steps { segments, .. } => segments,
            Shape::Ramps { segments, .. } => segments + 1,
        }
    }

    /// The value at a coordinate from 0 to 1. Coordinates beyond those give the ends.
    pub fn value(&self, coordinate: f64) -> f64 {
        // This form gives both ends exactly, where many worst cases lie.
        (self.from * (1.0 - coordinate) + self.to * coordinate).max(self.from).min(self.to)
    }

    fn set(&self, coordinates: &[f64], settings: &mut Settings) -> Result<(), Diagnostic> {
        let points = |segments: usize, over: Time| {
            let time = move |index| i128::from(over.as_nanos()) * index / segments as i128;
            (0..)
                .zip(coordinates)
                .map(move |(i, at)| (Time::nanos(time(i) as i64), self.value(*at)))
        };
        let waveform = match self.shape {
            Shape::Parameter => {
                return settings.set_parameter(&self.name, self.value(coordinates[0]));
            }
            Shape::Steps { segments, over } => {
                // A step to the same value is left out. The last one says how long the signal is.
                let changes =
                    |i: usize| i == 0 || i + 1 == segments || coordinates[i] != coordinates[i - 1];
                let steps = points(segments, over).enumerate().filter(|step| changes(step.0));
                Waveform::steps(steps.map(|step| step.1))
            }
            Shape::Ramps { segments, over } => Waveform::ramps(points(segments, over)),
        };
        settings.set_input(&self.name, waveform?)
    }

    /// As an entry of `vary`.
    pub(crate) fn to_ron(&self) -> String {
        let shape = match self.shape {
            Shape::Parameter => String::new(),
            Shape::Steps { segments, over } => {
                format!(", steps: {segments}, over: {}", to_ron(&over))
            }
            Shape::Ramps { segments, over } => {
                format!(", ramps: {segments}, over: {}", to_ron(&over))
            }
        };
        format!("{}: (from: {:?}, to: {:?}{shape})", to_ron(&self.name), self.from, self.to)
    }
}

impl Space {
    /// How many coordinates a point has.
    pub fn dimensions(&self) -> usize {
        self.axes.iter().map(Axis::dimensions).sum()
    }

    /// `base`, with what varies set from a point whose coordinates go from 0 to 1.
    pub fn case_at(&self, base: &Case, mut point: &[f64]) -> Result<Case, Diagnostic> {
        if point.len() != self.dimensions() {
            let (given, wanted) = (point.len(), self.dimensions());
            return Err(Diagnostic::new(format!(
                "the point has {given} coordinates, not {wanted}"
            )));
        }
        let mut case = base.clone();
        for axis in &self.axes {
            let (own, rest) = point.split_at(axis.dimensions());
            axis.set(own, &mut case.settings)?;
            point = rest;
        }
        Ok(case)
    }

    /// Reads `vary`, for runs that last `duration`.
    pub(crate) fn read(
        fields: &Fields<'_>,
        settings: &Settings,
        duration: Time,
    ) -> Result<Self, Diagnostic> {
        let entries = fields.named_entries("vary")?.into_iter();
        let axes = entries.map(|(name, range)| read_axis(name, range, settings, duration));
        Ok(Self { axes: axes.collect::<Result<_, _>>()? })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    from: Option<f64>,
    to: Option<f64>,
    steps: Option<usize>,
    ramps: Option<usize>,
    over: Option<Time>,
}

fn read_axis(
    key: Ron<'_>,
    range: Ron<'_>,
    settings: &Settings,
    duration: Time,
) -> Result<Axis, Diagnostic> {
    let (name, Range { from, to, steps, ramps, over }): (String, _) =
        (key.parse()?, range.parse()?);
    let known = || {
        let parameters = settings.parameters().map(|entry| (entry.0, false));
        parameters.chain(settings.inputs().map(|entry| (entry.0, true)))
    };
    let (quantity, is_input) = known().find(|entry| entry.0.name == name).ok_or_else(|| {
        let hint = suggest(&name, known().map(|entry| &entry.0.name));
        key.error(&format!("this model has no parameter or input `{name}`\n{hint}"))
    })?;
    let (from, to) =
        (from.unwrap_or(*quantity.limits.start()), to.unwrap_or(*quantity.limits.end()));
    quantity.check(from).and(quantity.check(to)).map_err(|error| range.blame(error))?;
    let (segments, span) = (steps.or(ramps).unwrap_or(1), over.unwrap_or(duration));
    let fault = if from >= to {
        format!("the range from {from} to {to} is empty\n`from` must be below `to`")
    } else if !(to - from).is_finite() {
        format!("the range of `{name}` has no end\ngive `from` and `to`")
    } else if !is_input && (steps.or(ramps).is_some() || over.is_some()) {
        format!("`{name}` is a parameter, which is constant in a run\ngive only `from` and `to`")
    } else if steps.and(ramps).is_some() {
        "an input has `steps` or `ramps`, not both\nkeep one".to_owned()
    } else if !(1..=MAX_SEGMENTS).contains(&segments) {
        format!("an input cannot have {segments} segments\nit has from 1 to {MAX_SEGMENTS}")
    } else if span <= Time::ZERO || span > duration {
        format!(
            "the segments cannot fill {span}\n`over` is above zero, and at most the run's {duration}"
        )
    } else {
        let shape = match (is_input, ramps) {
            (false, _) => Shape::Parameter,
            (true, None) => Shape::Steps { segments, over: span },
            (true, Some(_)) => Shape::Ramps { segments, over: span },
        };
        return Ok(Axis { name, from, to, shape });
    };
    Err(range.error(&fault))
}
