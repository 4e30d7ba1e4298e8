//! The margins of some nodes over a whole trace, side by side.

use std::ops::Range;

use simwatch_monitors::Semantics;

use super::{discrete, evaluate};
use crate::{
    binding::Binding,
    margin::{Reading, TIE},
    plan::Operator,
    samples::{Samples, Signal},
    sink::Sink,
    window::{self, MOMENT, Position},
};

/// A row of discrete time costs about this many times less than one of held time.
const GRID_ROWS_PER_ROW: usize = 8;

pub(crate) struct Margins {
    /// In held and dense time, a margin stands from its time until the next.
    pub(crate) times: Vec<i64>,
    /// Off a grid, the exact places of those times, since a margin can last for just an instant.
    starts: Vec<Position>,
    is_discrete: bool,
    /// One for each tap.
    pub(crate) columns: Vec<Vec<f64>>,
    pub(crate) lacks_values: bool,
}

impl Margins {
    /// What is not known counts as true, so a margin fails only where the formula surely does.
    /// `is_cut_off` says whether a window that matters may overhang the trace.
    pub(crate) fn of(
        binding: &Binding,
        samples: &Samples<'_>,
        taps: &[usize],
        is_cut_off: bool,
    ) -> Self {
        let grid = (!is_cut_off).then(|| on_grid(binding, samples)).flatten();
        let is_discrete = binding.semantics == Semantics::Discrete;
        if let Some(rows) = grid.as_ref().or(is_discrete.then_some(samples)) {
            let mut columns = vec![Vec::new(); taps.len()];
            let keep = |tap: usize, margins: &[f64]| columns[tap] = margins.to_vec();
            let lacks_values =
                discrete::evaluate(binding, rows, (Reading::UPPER, TIE), taps, keep).1;
            return Self {
                times: rows.times.to_vec(),
                starts: Vec::new(),
                is_discrete,
                columns,
                lacks_values,
            };
        }
        let mut pieces = Pieces(vec![Vec::new(); taps.len()]);
        let lacks_values = evaluate(binding, samples, Reading::UPPER, taps, &mut pieces);
        let mut starts: Vec<Position> = pieces.0.iter().flatten().map(|piece| piece.0).collect();
        starts.sort();
        starts.dedup();
        let column = |pieces: &Vec<(Position, f64)>| {
            let mut piece = 0;
            let margin_at = |start: &Position| {
                while pieces.get(piece + 1).is_some_and(|next| next.0 <= *start) {
                    piece += 1;
                }
                pieces[piece].1
            };
            starts.iter().map(margin_at).collect()
        };
        let times = starts.iter().map(|start| window::tick_at(*start)).collect();
        let columns = pieces.0.iter().map(column).collect();
        Self { times, starts, is_discrete, columns, lacks_values }
    }

    /// The rows whose margins count from one time to another, both included.
    pub(crate) fn rows(&self, from: i64, to: i64) -> Range<usize> {
        let Self { times, starts, .. } = self;
        if self.is_discrete {
            return times.partition_point(|it| *it < from)..times.partition_point(|it| *it <= to);
        }
        let begun = |time: i64, within: Position| match starts.is_empty() {
            true => times.partition_point(|it| *it <= time),
            false => starts.partition_point(|it| *it < window::position(time) + within),
        };
        begun(from, 1).saturating_sub(1)..begun(to, MOMENT)
    }
}

struct Pieces(Vec<Vec<(Position, f64)>>);

impl Sink for Pieces {
    fn row(&mut self, _: usize, _: i64, _: f64) {}

    fn piece(&mut self, tap: usize, span: Range<Position>, margin: f64) {
        self.0[tap].push((span.start, margin));
    }
}

/// Held time is discrete time on a grid, if all rows and all bounds lie on it and nothing counts
/// rows. This gives a row for each point of such a grid.
fn on_grid<'a>(binding: &Binding, samples: &'a Samples<'_>) -> Option<Samples<'a>> {
    let times = &samples.times[..];
    let gaps = || times.array_windows().map(|[from, to]| to.saturating_sub(*from));
    let period = gaps().min().filter(|period| *period > 0)?;
    let fits = |operator: Operator| match operator {
        Operator::Over(_, window, _) => window.fits_grid(binding.base, period),
        other => other.direction().is_none(),
    };
    let length = samples.end.checked_sub(times[0])?;
    let rows = usize::try_from(length / period).ok()?.checked_add(1)?;
    if binding.semantics != Semantics::Held
        || rows > GRID_ROWS_PER_ROW * times.len()
        || !binding.plan.nodes.iter().all(|node| fits(node.operator))
        || gaps().any(|gap| gap != period && gap % period != 0)
    {
        return None;
    }
    if rows == times.len() {
        return Some(samples.slice(0..rows));
    }
    let fill = |signal: &Signal<'_>| {
        let mut values = Vec::with_capacity(rows);
        for (value, gap) in signal.values.iter().zip(gaps()) {
            match gap == period {
                true => values.push(*value),
                false => values.resize(values.len() + (gap / period) as usize, *value),
            }
        }
        signal.values.last().inspect(|last| values.resize(rows, **last));
        Signal { values: values.into(), repeats: Vec::new() }
    };
    Some(Samples {
        times: (0..rows as i64).map(|row| times[0] + row * period).collect(),
        signals: samples.signals.iter().map(fill).collect(),
        ..samples.slice(0..times.len())
    })
}
