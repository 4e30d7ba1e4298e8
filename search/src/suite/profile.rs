//! What a strategy knows of one test: a list of numbers.

use std::{fmt, str::FromStr};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::Coverage;
use simwatch_payloads::{Time, stable_hash};
use simwatch_runner::{Case, Outcome};

use crate::held::Held;

/// Signals are sampled at the finest power of ten that gives at most so many steps.
const MOST_STEPS: i64 = 1000;
const FEATURES: usize = 9;
const LONGEST_STRIDE: usize = 3;

/// How the tests of a suite are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Uniformly at random, as a baseline.
    Random,
    /// To enter every state, and then every state again.
    States,
    /// To take every transition, likewise.
    Transitions,
    /// With inputs that are far apart.
    Inputs,
    /// With outputs that are far apart, sample by sample.
    Vectors,
    /// With outputs that differ in nine features of their values and slopes.
    #[default]
    Features,
    /// With outputs that go up and down the most.
    Instability,
    /// With outputs that have the sharpest spikes and steps.
    Discontinuity,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 8] = [
        Self::Random,
        Self::States,
        Self::Transitions,
        Self::Inputs,
        Self::Vectors,
        Self::Features,
        Self::Instability,
        Self::Discontinuity,
    ];

    pub(super) fn reads_outputs(self) -> bool {
        matches!(self, Self::Vectors | Self::Features | Self::Instability | Self::Discontinuity)
    }
}

/// As the command line and reports spell it.
impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Strategy {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(text)).ok_or_else(
            || {
                Diagnostic::new(format!("there is no strategy `{text}`"))
                    .hint(suggest(text, Self::ALL.map(|it| it.to_string())))
            },
        )
    }
}

/// The outputs, and the equally spaced times at which tests are compared.
#[derive(Clone, Debug)]
pub(super) struct Lens {
    /// Each with the width of the values that it takes.
    pub(super) outputs: Vec<(String, f64)>,
    /// The value with which each starts.
    firsts: Vec<f64>,
    step: Time,
    samples: usize,
}

impl Lens {
    pub(super) fn new(outputs: Vec<(String, f64)>, firsts: Vec<f64>, duration: Time) -> Self {
        let mut step = 1;
        while duration.as_nanos() / step > MOST_STEPS {
            step *= 10;
        }
        Self {
            outputs,
            firsts,
            step: Time::nanos(step),
            samples: (duration.as_nanos() / step) as usize + 1,
        }
    }

    pub(super) fn profile(&self, strategy: Strategy, case: &Case, outcome: &Outcome) -> Vec<f64> {
        let (machines, outputs) = (outcome.report.coverage.iter(), self.sampled(outcome));
        match strategy {
            Strategy::Random => Vec::new(),
            Strategy::States => machines.flat_map(|it| covered(it).0).map(|it| mark(&it)).collect(),
            Strategy::Transitions => {
                machines.flat_map(|it| covered(it).1).map(|it| mark(&it)).collect()
            }
            Strategy::Inputs => self.inputs(case),
            Strategy::Vectors => outputs.flatten().collect(),
            Strategy::Features => outputs.flat_map(|values| features(&values)).collect(),
            Strategy::Instability => vec![outputs.map(|values| instability(&values)).sum()],
            Strategy::Discontinuity => vec![outputs.map(|values| discontinuity(&values)).sum()],
        }
    }

    /// The profile of outputs that never move, or of the inputs as the scenario has them.
    pub(super) fn idle(&self, strategy: Strategy, usual: &Case) -> Vec<f64> {
        let outputs = self.outputs.iter().zip(&self.firsts);
        let outputs = outputs.map(|((_, range), first)| vec![first / range; self.samples]);
        match strategy {
            Strategy::Inputs => self.inputs(usual),
            Strategy::Features => outputs.flat_map(|values| features(&values)).collect(),
            _ => outputs.flatten().collect(),
        }
    }

    fn inputs(&self, case: &Case) -> Vec<f64> {
        let times = || (0..self.samples as i64).map(|at| self.step * at);
        let inputs = case.settings.inputs().flat_map(|it| times().map(|time| it.1.at(time)));
        case.settings.parameters().map(|it| it.1).chain(inputs).collect()
    }

    /// The lengths of the runs of a profile's numbers that are of one quantity.
    pub(super) fn groups(&self, strategy: Strategy, case: &Case) -> Vec<usize> {
        match strategy {
            Strategy::Inputs => {
                let inputs = case.settings.inputs().map(|_| self.samples);
                case.settings.parameters().map(|_| 1).chain(inputs).collect()
            }
            Strategy::Vectors => vec![self.samples; self.outputs.len()],
            Strategy::Features => vec![1; FEATURES * self.outputs.len()],
            _ => Vec::new(),
        }
    }

    /// Between two profiles of [`Strategy::Vectors`]: the largest of the outputs' root mean square
    /// differences, each as a share of its range.
    pub(super) fn deviation(&self, a: &[f64], b: &[f64]) -> f64 {
        let outputs = a.chunks(self.samples).zip(b.chunks(self.samples));
        let squares = outputs.map(|(a, b)| crate::sampling::squared_distance(a, b));
        (squares.fold(0.0, f64::max) / self.samples as f64).sqrt()
    }

    /// Each output, as a share of its range.
    fn sampled(&self, outcome: &Outcome) -> impl Iterator<Item = Vec<f64>> {
        self.outputs.iter().map(|(name, range)| {
            let values = Held::of(outcome, name).sampled(self.step, self.samples);
            values.map(|value| value / range).collect()
        })
    }
}

/// The names of the states and of the transitions that a run covered.
pub(super) fn covered(coverage: &Coverage) -> (Vec<String>, Vec<String>) {
    let machine = &coverage.machine;
    let states = coverage.covered_states().map(|state| format!("{machine} {state}"));
    let transitions =
        coverage.covered_transitions().map(|(from, to)| format!("{machine} {from} to {to}"));
    (states.collect(), transitions.collect())
}

/// A whole number that stands for a name.
fn mark(name: &str) -> f64 {
    (stable_hash(name) >> 12) as f64
}

/// Of the values `x`, the steps `b` before each and `f` after it.
fn features(x: &[f64]) -> [f64; FEATURES] {
    let mut features = [0.0_f64; FEATURES];
    let [size, sum, travel, rises, steepest, both_sides, at_turn, at_peak, peak_sides] =
        &mut features;
    for value in x {
        (*size, *sum) = (*size + value.abs(), *sum + value);
    }
    let sign = |step: f64| i8::from(step > 0.0) - i8::from(step < 0.0);
    for b in x.array_windows().map(|[last, next]| next - last) {
        (*travel, *rises, *steepest) =
            (*travel + b.abs(), *rises + f64::from(sign(b)), steepest.max(b.abs()));
    }
    for (b, f) in x.array_windows().map(|[last, value, next]| (value - last, next - value)) {
        let lesser = b.abs().min(f.abs());
        *both_sides = both_sides.max(lesser);
        if sign(b) != sign(f) {
            *at_turn = at_turn.max(b.abs());
        }
        if sign(b) * sign(f) < 0 {
            (*at_peak, *peak_sides) = (at_peak.max(b.abs()), peak_sides.max(lesser));
        }
    }
    features
}

/// The total variation, less the net change, which a plain ramp also has.
fn instability(x: &[f64]) -> f64 {
    let travel: f64 = x.array_windows().map(|[last, next]| (next - last).abs()).sum();
    travel - (x[x.len() - 1] - x[0]).abs()
}

/// The steepest slope that a point has on both sides. A clean step has none, so the steepest
/// single step is added.
fn discontinuity(x: &[f64]) -> f64 {
    let spikes = (1..=LONGEST_STRIDE).flat_map(|stride| {
        x.windows(2 * stride + 1).map(move |near| {
            let (left, right) = (near[stride] - near[0], near[2 * stride] - near[stride]);
            left.abs().min(right.abs()) / stride as f64
        })
    });
    let steps = x.array_windows().map(|[last, next]| (next - last).abs());
    spikes.fold(0.0, f64::max) + steps.fold(0.0, f64::max)
}
