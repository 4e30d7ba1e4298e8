//! One signal over time, in bounded memory.

use serde::{Deserialize, Serialize};
use simwatch_payloads::signals::{Column, Presence, TimeBase, Value};

use super::thinning::{MAX_FOCI, thin};

/// A series that reaches this many points is thinned to half of them.
const CAPACITY: usize = 40_000;
/// Further texts share one label.
const MAX_LABELS: usize = 64;
/// A silence is a gap if it is this many times the longest so far, and as many samples came before.
const GAP_FACTOR: u32 = 10;

/// What lies between the points of a [`Series`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// They are samples of something continuous.
    Sampled,
    /// Each value stands until the next.
    Held,
    /// Nothing: each is a happening of its own.
    Events,
}

/// A signal as it is plotted. However many samples it is given, it keeps a bounded number of
/// points, and among them the least value, the greatest and a gap of every short stretch of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    name: String,
    shape: Shape,
    labels: Vec<String>,
    points: Vec<(f64, f64)>,
    samples: u64,
    is_thinned: bool,
    foci: Vec<f64>,
    longest_silence: f64,
}

impl Series {
    /// With no samples yet.
    pub fn new(name: impl Into<String>, shape: Shape) -> Self {
        Self {
            name: name.into(),
            shape,
            labels: Vec::new(),
            points: Vec::new(),
            samples: 0,
            is_thinned: false,
            foci: Vec::new(),
            longest_silence: 0.0,
        }
    }

    /// The signal's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What lies between the points.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The states that the values number. A signal of numbers has none.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// Times and values, in order of time. From a NaN to the next point there is no value.
    pub fn points(&self) -> &[(f64, f64)] {
        &self.points
    }

    /// How many samples it was given.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// Whether more than repeats of a value have been left out.
    pub fn is_thinned(&self) -> bool {
        self.is_thinned
    }

    /// The least and the greatest finite value.
    pub fn range(&self) -> Option<(f64, f64)> {
        let values = self.points.iter().map(|point| point.1).filter(|value| value.is_finite());
        values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// The value of the last point at or before `time`.
    pub fn at(&self, time: f64) -> Option<f64> {
        Some(self.points[..self.points.partition_point(|point| point.0 <= time)].last()?.1)
    }

    /// Adds a number. Times must not decrease.
    pub fn push(&mut self, time: f64, value: f64) {
        if let (Shape::Sampled, Some(&(last, _))) = (self.shape, self.points.last()) {
            let (silence, usual) = (time - last, self.longest_silence);
            let is_settled = self.samples >= GAP_FACTOR.into() && usual > 0.0;
            if is_settled && silence > f64::from(GAP_FACTOR) * usual {
                self.add_point(last + usual, f64::NAN);
            } else {
                self.longest_silence = usual.max(silence);
            }
        }
        self.samples += 1;
        self.add_point(time, value);
    }

    /// Adds a value of any type.
    pub fn push_value(&mut self, time: f64, value: Value<'_>) {
        let number = match value {
            Value::Float(number) => number,
            Value::Int(number) => number as f64,
            Value::Text(text) => self.number_of(text),
            Value::Bool(truth) => {
                if self.labels.is_empty() {
                    self.labels = vec!["false".to_owned(), "true".to_owned()];
                }
                truth.into()
            }
        };
        self.push(time, number);
    }

    /// Adds the samples of a column, and its gaps.
    pub fn extend(&mut self, base: TimeBase, times: &[i64], column: &Column<'_>) {
        for (row, time) in times.iter().enumerate() {
            if let Some(value) = column.sample(row) {
                self.push_value(base.units(*time), value);
            } else if column.presence_at(row) == Presence::Missing && self.samples > 0 {
                self.add_point(base.units(*time), f64::NAN);
            }
        }
    }

    /// Spares the samples around `time` from thinning. Only the first few such times count.
    pub fn focus(&mut self, time: f64) {
        if self.foci.len() < MAX_FOCI && !self.foci.contains(&time) {
            self.foci.push(time);
        }
    }

    /// Turns the points that pass a test into gaps.
    pub fn blank_where(&mut self, is_unknown: impl Fn(f64, f64) -> bool) {
        for point in self.points.iter_mut().filter(|point| is_unknown(point.0, point.1)) {
            point.1 = f64::NAN;
        }
    }

    /// Leaves at most `points` points, or 32 if that is more.
    pub fn thin(&mut self, points: usize) {
        self.is_thinned |= thin(&mut self.points, points, &self.foci);
    }

    pub(super) fn release_memory(&mut self) {
        self.points.shrink_to_fit();
    }

    /// Gives it a value at time zero, if it has none then.
    pub(crate) fn begin_with(&mut self, value: Value<'_>) {
        if self.points.first().is_none_or(|first| first.0 > 0.0) {
            let later = std::mem::take(&mut self.points);
            self.push_value(0.0, value);
            self.points.extend(later);
        }
    }

    fn add_point(&mut self, time: f64, value: f64) {
        match &mut self.points[..] {
            [.., before, last]
                if self.shape != Shape::Events
                    && is_same(before.1, value)
                    && is_same(last.1, value) =>
            {
                last.0 = time
            }
            _ => self.points.push((time, value)),
        }
        if self.points.len() >= CAPACITY {
            self.thin(CAPACITY / 2);
        }
    }

    fn number_of(&mut self, text: &str) -> f64 {
        let known = self.labels.iter().position(|label| label == text);
        known.unwrap_or_else(|| {
            if self.labels.len() <= MAX_LABELS {
                let has_room = self.labels.len() < MAX_LABELS;
                self.labels.push(if has_room { text } else { "(others)" }.to_owned());
            }
            self.labels.len() - 1
        }) as f64
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// A gap equals a gap.
impl PartialEq for Series {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.shape, &self.labels, self.points.len())
            == (&other.name, other.shape, &other.labels, other.points.len())
            && self.points.iter().zip(&other.points).all(|(a, b)| a.0 == b.0 && is_same(a.1, b.1))
    }
}
