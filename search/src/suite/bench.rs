//! Runs tests for a strategy, whether they are generated or given.

use std::sync::Arc;

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::Time;
use simwatch_runner::{Case, Subject};

use super::{Strategy, merit::extremes, profile::Lens};
use crate::{
    Measure, Trials, Violations,
    held::{Held, duration},
};

/// How long each of some runs lasts, and which values their outputs take.
pub(super) struct Survey {
    outputs: Vec<String>,
    ranges: Vec<(f64, f64)>,
    firsts: Vec<f64>,
    longest: Time,
}

impl Survey {
    pub(super) fn new(outputs: &[String], strategy: Strategy) -> Result<Self, Diagnostic> {
        if outputs.is_empty() && strategy.reads_outputs() {
            return Err(Diagnostic::new(format!(
                "the strategy `{strategy}` compares outputs, and the model names none"
            ))
            .hint("give --output SIGNAL for each signal that a person will read"));
        }
        let ranges = vec![extremes(std::iter::empty()); outputs.len()];
        Ok(Self {
            outputs: outputs.to_vec(),
            ranges,
            firsts: vec![0.0; outputs.len()],
            longest: Time::ZERO,
        })
    }

    /// Gives how long each case ran, or `None` if the model broke.
    pub(super) fn add(
        &mut self,
        trials: &mut Trials<'_>,
        subject: &Arc<dyn Subject>,
        cases: &[Case],
    ) -> Result<Vec<Option<Time>>, Diagnostic> {
        let (names, outputs) =
            (Vec::from_iter(self.outputs.iter().map(String::as_str)), self.outputs.clone());
        let measure = Measure::new(subject.clone(), &names, move |_, outcome| {
            let end = duration(outcome);
            let ranges = outputs.iter().flat_map(|name| {
                let values = Held::of(outcome, name).between(Time::ZERO, end).map(|it| it.2);
                let mut values = values.filter(|value| value.is_finite()).peekable();
                let (first, (low, high)) =
                    (values.peek().copied().unwrap_or(0.0), extremes(values));
                [first, low, high]
            });
            [end.as_secs_f64()].into_iter().chain(ranges).collect()
        })?;
        let durations = trials.run(&measure, cases)?.into_iter().map(|numbers| {
            let numbers = numbers?;
            for (output, [first, low, high]) in numbers[1..].as_chunks().0.iter().enumerate() {
                let (least, most) = self.ranges[output];
                (self.firsts[output], self.ranges[output]) =
                    (*first, (least.min(*low), most.max(*high)));
            }
            self.longest = self.longest.max(Time::from_secs_f64(numbers[0]));
            Some(Time::from_secs_f64(numbers[0]))
        });
        Ok(durations.collect())
    }

    pub(super) fn lens(&self) -> Lens {
        let widths =
            self.ranges.iter().map(|(low, high)| if high > low { high - low } else { 1.0 });
        Lens::new(
            self.outputs.iter().cloned().zip(widths).collect(),
            self.firsts.clone(),
            self.longest,
        )
    }

    /// The outputs that never changed.
    pub(super) fn constant_outputs(&self) -> impl Iterator<Item = &String> {
        self.outputs.iter().zip(&self.ranges).filter(|it| it.1.0 == it.1.1).map(|it| it.0)
    }
}

/// Gives the flag of [`Violations`], and then the profile.
pub(super) fn measure(
    subject: &Arc<dyn Subject>,
    lens: &Lens,
    strategy: Strategy,
) -> Result<Measure, Diagnostic> {
    let names = lens.outputs.iter().filter(|_| strategy.reads_outputs()).map(|it| it.0.as_str());
    let own = lens.clone();
    Measure::new(subject.clone(), &names.collect::<Vec<_>>(), move |case, outcome| {
        [Violations::flag(&outcome.report)]
            .into_iter()
            .chain(own.profile(strategy, case, outcome))
            .collect()
    })
}
