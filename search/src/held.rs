//! A signal of a run, on which each value stands until the next.

use simwatch_payloads::Time;
use simwatch_runner::Outcome;

#[derive(Clone, Copy)]
pub(crate) struct Held<'o> {
    times: &'o [i64],
    values: &'o [f64],
}

impl<'o> Held<'o> {
    /// A signal that was not kept is empty.
    pub(crate) fn of(outcome: &'o Outcome, name: &str) -> Self {
        let values = outcome.signals.signal(name).ok().and_then(|column| column.floats());
        Self { times: outcome.signals.times(), values: values.unwrap_or_default() }
    }

    /// The start, end and value of each stretch from `from` up to and including `to`.
    pub(crate) fn between(self, from: Time, to: Time) -> impl Iterator<Item = (Time, Time, f64)> {
        let first = self.times.partition_point(|time| *time <= from.as_nanos()).saturating_sub(1);
        let stretches = (first..self.values.len()).map(move |row| {
            let end = self.times.get(row + 1).map_or(to, |next| Time::nanos(*next).min(to));
            (Time::nanos(self.times[row]).max(from), end, self.values[row])
        });
        stretches.take_while(move |stretch| stretch.0 <= to)
    }

    /// Its values at `count` times that are `step` apart, from time zero.
    pub(crate) fn sampled(self, step: Time, count: usize) -> impl Iterator<Item = f64> {
        let mut row = 0;
        (0..count as i64).map(move |sample| {
            while self.times.get(row + 1).is_some_and(|next| *next <= sample * step.as_nanos()) {
                row += 1;
            }
            self.values.get(row).copied().unwrap_or_default()
        })
    }

    /// Seconds and values up to `end`, for a chart.
    pub(crate) fn line(self, end: Time) -> Vec<(f64, f64)> {
        const MOST_POINTS: usize = 2000;
        let mut series = simwatch_monitors::Series::new("", simwatch_monitors::Shape::Held);
        self.between(Time::ZERO, end)
            .for_each(|(at, _, value)| series.push(at.as_secs_f64(), value));
        series.thin(MOST_POINTS);
        let last = series.points().last().map(|last| (end.as_secs_f64(), last.1));
        series.points().iter().copied().chain(last).collect()
    }
}

/// For how long a run went on.
pub(crate) fn duration(outcome: &Outcome) -> Time {
    let last_row = outcome.signals.times().last().map(|time| Time::nanos(*time));
    outcome.report.run.map(|run| run.simulated).or(last_row).unwrap_or_default()
}
