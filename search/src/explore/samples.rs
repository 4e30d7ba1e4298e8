//! Every simulated point of an exploration.

use simwatch_diagnostics::Diagnostic;
use simwatch_report::Mean;

use crate::{Measure, Trials, Violations, sampling::cases_at};

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) point: Vec<f64>,
    /// For each goal. Higher is worse, and minus infinity is no value.
    pub(super) badness: Vec<f64>,
}

pub(super) struct Samples<'p> {
    pub(super) trials: Trials<'p>,
    /// It gives the flag of [`Violations`], then each goal's badness.
    pub(super) measure: Measure,
    pub(super) all: Vec<Sample>,
    pub(super) violations: Violations,
}

impl Samples<'_> {
    /// Where each point went in `all`; `None` if the model broke or the budget was spent.
    pub(super) fn run(&mut self, points: &[Vec<f64>]) -> Result<Vec<Option<usize>>, Diagnostic> {
        let cases = cases_at(&**self.measure.subject(), points)?;
        let mut results = self.trials.run(&self.measure, &cases)?.into_iter();
        let places = points.iter().zip(&cases).map(|(point, case)| {
            let mut badness = results.next()??;
            self.violations.note(badness.remove(0), case);
            self.all.push(Sample { point: point.clone(), badness });
            Some(self.all.len() - 1)
        });
        Ok(places.collect())
    }
}

/// The first of the samples at these places that is worst for a goal, if any has a value.
pub(super) fn worst(
    all: &[Sample],
    goal: usize,
    places: impl IntoIterator<Item = usize>,
) -> Option<usize> {
    let badness = |place: &usize| all[*place].badness[goal];
    let valued = places.into_iter().filter(|place| badness(place) > f64::NEG_INFINITY);
    valued.min_by(|a, b| badness(b).total_cmp(&badness(a)))
}

/// Of the finite values.
pub(super) fn mean_of(values: impl IntoIterator<Item = f64>) -> Mean {
    let mut mean = Mean::default();
    values.into_iter().filter(|value| value.is_finite()).for_each(|value| mean.add(value));
    mean
}
