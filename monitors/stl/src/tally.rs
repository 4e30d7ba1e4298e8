//! Boils margins down to a verdict, in the same way for a whole trace and for a stream.

use std::{collections::VecDeque, ops::Range};

use simwatch_monitors::{Interval, Robustness, Semantics, Verdict};

use crate::{
    binding::Binding,
    margin::{Extreme, FALSE, Readings, holds, min},
    plan::Demand,
    plot::Course,
    sink::Sink,
    window::{self, FOREVER, MOMENT, Position},
};

/// A longest stretch over which a margin fails.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) start: Position,
    end: Position,
    pub(crate) worst_at: Position,
    worst: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Runs {
    /// The first `limit` of them, and then the latest.
    pub(crate) list: Vec<Run>,
    pub(crate) count: u64,
    limit: usize,
    is_open: bool,
}

impl Runs {
    #[inline(always)]
    fn add(&mut self, span: &Range<Position>, inside: Position, margin: f64) {
        let was_open = std::mem::replace(&mut self.is_open, !holds(margin));
        match self.list.last_mut() {
            _ if holds(margin) => {}
            Some(run) if was_open => {
                run.end = span.end;
                if margin < run.worst {
                    (run.worst_at, run.worst) = (inside, margin);
                }
            }
            _ => {
                self.list.truncate(self.limit);
                self.list.push(Run {
                    start: span.start,
                    end: span.end,
                    worst_at: inside,
                    worst: margin,
                });
                self.count += 1;
            }
        }
    }
}

/// What one reading of a trace comes to.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    semantics: Semantics,
    demand: Demand,
    /// The body is tap 0, the whole formula is this one if it is tapped, and the rest are premises.
    root_tap: Option<usize>,
    has_premises: bool,
    start: Position,
    /// The instants at which the body counts.
    pub(crate) scope: Range<Position>,
    /// Before this, some signal had not had its first sample.
    pub(crate) complete_from: Position,
    /// The formula's margin at the first sample.
    first: Option<f64>,
    /// The extreme of the body, where it is first reached, and the extreme since `complete_from`.
    extreme: f64,
    extreme_at: Option<Position>,
    extreme_when_complete: f64,
    first_failure_when_complete: Option<Position>,
    violations: Runs,
    pub(crate) failures: Runs,
    /// For a discrete `G[a, inf]` that is not tapped: the rows from the last that is `a` back, and
    /// the last row that a failure of the body makes false.
    recent: VecDeque<Position>,
    last_violating_row: Option<Position>,
    checks: u64,
    is_tested_between_rows: bool,
    /// Whether a premise held before `complete_from`.
    is_obliged_in_lead_in: bool,
    /// Set if the body is to be plotted.
    pub(crate) course: Option<Box<Course>>,
}

impl Tally {
    /// An empty tally and its taps. A running extreme need not tap the whole formula, which is
    /// settled only at the end; that keeps the memory of a stream bounded.
    pub(crate) fn new(
        binding: &Binding,
        is_stream: bool,
        violations_kept: usize,
    ) -> (Self, Vec<usize>) {
        let (plan, demand) = (&binding.plan, binding.plan.demand());
        let mut taps = vec![demand.body];
        let root_tap = (!is_stream || !demand.is_running()).then(|| {
            taps.extend(demand.window.map(|_| plan.root()));
            taps.len() - 1
        });
        let premises = plan.premises();
        taps.extend(&premises);
        let tally = Self {
            semantics: binding.semantics,
            demand,
            root_tap,
            has_premises: !premises.is_empty(),
            start: 0,
            scope: 0..0,
            complete_from: FOREVER,
            first: None,
            extreme: demand.extreme.identity(),
            extreme_at: None,
            extreme_when_complete: demand.extreme.identity(),
            first_failure_when_complete: None,
            violations: Runs { limit: violations_kept, ..Runs::default() },
            failures: Runs { limit: usize::MAX, ..Runs::default() },
            recent: VecDeque::new(),
            last_violating_row: None,
            checks: 0,
            is_tested_between_rows: false,
            is_obliged_in_lead_in: false,
            course: None,
        };
        (tally, taps)
    }

    pub(crate) fn start_at(&mut self, binding: &Binding, time: i64) {
        self.start = window::position(time);
        let around = |window| binding.extent(window).around(self.start);
        self.scope = self.demand.window.map_or(self.start..self.start + MOMENT, around);
    }

    /// Whether this margin shows the formula being put to the test.
    fn is_check(&self, tap: usize, margin: f64) -> bool {
        if self.has_premises {
            tap > self.root_tap.unwrap_or(0) && !holds(margin)
        } else {
            tap == 0
        }
    }

    /// In discrete time a span is empty, and stands for the row at its start.
    #[inline(always)]
    fn add(&mut self, tap: usize, span: Range<Position>, margin: f64) {
        if self.root_tap == Some(tap) {
            self.violations.add(&span, span.start, margin);
        }
        let is_outside =
            span.start >= self.scope.end || span.end.max(span.start + 1) <= self.scope.start;
        if let (Some(course), 0) = (&mut self.course, tap) {
            course.add(span.start, margin, !is_outside);
        }
        if is_outside {
            return;
        }
        self.is_tested_between_rows |= self.is_check(tap, margin);
        if tap != 0 {
            self.is_obliged_in_lead_in |=
                span.start < self.complete_from && self.is_check(tap, margin);
            return;
        }
        let span = span.start.max(self.scope.start)..span.end.min(self.scope.end);
        let inside = if self.semantics == Semantics::Dense {
            span.start.midpoint(span.end)
        } else {
            span.start
        };
        self.failures.add(&span, inside, margin);
        let extreme = self.demand.extreme;
        if self.extreme_at.is_none() || extreme.of(self.extreme, margin) != self.extreme {
            (self.extreme, self.extreme_at) = (margin, Some(inside));
        }
        if span.end.max(span.start + 1) > self.complete_from {
            self.extreme_when_complete = extreme.of(self.extreme_when_complete, margin);
            if !holds(margin) {
                self.first_failure_when_complete.get_or_insert(inside.max(self.complete_from));
            }
        }
    }

    /// Whether it is a `G` on signals that start one after another.
    fn has_lead_in(&self) -> bool {
        let is_always = self.demand.is_running() && self.demand.extreme == Extreme::Min;
        is_always && self.start < self.complete_from && self.complete_from < FOREVER
    }

    /// Keeps only the latest failure of the body, and the count.
    pub(crate) fn forget_failures(&mut self) {
        self.failures.list.drain(..self.failures.list.len().saturating_sub(1));
    }

    pub(crate) fn start(&self) -> Position {
        self.start
    }

    /// The formula's margin at the first sample, if that is settled.
    pub(crate) fn first(&self) -> Option<f64> {
        self.first
    }

    /// The node and the instant that decide the verdict.
    pub(crate) fn deciding(&self) -> (usize, Position) {
        (
            self.demand.body,
            self.extreme_at.filter(|_| self.demand.window.is_some()).unwrap_or(self.start),
        )
    }

    /// An instant at which the body is undecided, given that the verdict is.
    pub(crate) fn doubt([lower, upper]: [&Self; 2]) -> Option<Position> {
        match (lower.demand.window, lower.demand.extreme) {
            (None, _) => lower.first.filter(|margin| !holds(*margin)).map(|_| lower.start),
            (_, Extreme::Max) => upper.extreme_at.filter(|_| holds(upper.extreme)),
            _ if lower.demand.is_running() => lower.first_failure_when_complete,
            _ => lower.extreme_at.filter(|_| !holds(lower.extreme)),
        }
    }
}

impl Sink for Tally {
    #[inline]
    fn row(&mut self, tap: usize, time: i64, margin: f64) {
        let at = window::position(time);
        if self.root_tap == Some(tap) {
            self.first.get_or_insert(margin);
        }
        self.checks += u64::from(self.is_check(tap, margin) && self.scope.contains(&at));
        if self.semantics == Semantics::Discrete {
            self.add(tap, at..at, margin);
            if tap == 0 && self.root_tap.is_none() && self.scope.start > self.start {
                self.recent.push_back(at);
                while self
                    .recent
                    .get(1)
                    .is_some_and(|row| at - row >= self.scope.start - self.start)
                {
                    self.recent.pop_front();
                }
                if !holds(margin) {
                    self.last_violating_row = self.recent.front().copied();
                }
            }
        }
    }

    fn piece(&mut self, tap: usize, span: Range<Position>, margin: f64) {
        self.add(tap, span, margin);
    }
}

impl Readings<Tally> {
    /// The formula's margins at the first sample, for a trace that ends at `end`.
    fn margins(&self, end: i64) -> Readings<f64> {
        let mut margins = self.map(|tally| tally.first.unwrap_or(tally.extreme));
        if self.excuses_lead_in(end) {
            margins.lower = min(self.lower.extreme_when_complete, margins.upper);
            margins.cut_lower = min(self.cut_lower.extreme_when_complete, margins.cut_upper);
        }
        if self.lower.demand.is_running() && self.lower.scope.start > window::position(end) {
            margins.lower = FALSE;
        }
        margins
    }

    pub(crate) fn verdict(&self, end: i64) -> Verdict {
        match self.margins(end) {
            Readings { lower, .. } if holds(lower) => Verdict::Satisfied,
            Readings { upper, .. } if holds(upper) => Verdict::Inconclusive,
            _ => Verdict::Violated,
        }
    }

    /// How often the formula was put to the test. A premise counts where it is known to hold.
    pub(crate) fn checks(&self) -> u64 {
        self.upper.checks.max(self.upper.is_tested_between_rows.into())
    }

    /// From when every signal has had a sample, if that is not from the start.
    pub(crate) fn lead_in(&self) -> Option<Position> {
        self.lower.has_lead_in().then_some(self.lower.complete_from)
    }

    /// Whether the instants before that count only if they fail whatever the missing values are.
    /// Loggers never start all signals at once, but a long wait or an unmet premise is missing data.
    pub(crate) fn excuses_lead_in(&self, end: i64) -> bool {
        let start = self.lower.start;
        let is_short = |complete| complete - start <= (window::position(end) - start) / 3;
        self.lead_in().is_some_and(is_short) && !self.upper.is_obliged_in_lead_in
    }

    pub(crate) fn robustness(&self, binding: &Binding, end: i64) -> Robustness {
        let tally = &self.cut_upper;
        let near = tally.scope.start - tally.start;
        let (spans, violation_count): (Vec<_>, _) =
            match (tally.root_tap, tally.failures.list.last()) {
                (Some(_), _) => {
                    let kept = tally.violations.list.iter().take(tally.violations.limit);
                    (kept.map(|run| (run.start, run.end)).collect(), tally.violations.count)
                }
                // `G` fails up to the last failure of its body, and `F` after its last success.
                (None, Some(last)) if tally.demand.extreme == Extreme::Min => {
                    (vec![(tally.start, tally.last_violating_row.unwrap_or(last.end - near))], 1)
                }
                (None, Some(last)) if tally.failures.is_open => (vec![(last.start, last.end)], 1),
                (None, _) => (Vec::new(), 0),
            };
        let units = |at| window::units_at(binding.base, at);
        Robustness {
            semantics: binding.semantics,
            in_seconds: binding.base.in_seconds(),
            value: self.margins(end).robustness(),
            violations: spans
                .into_iter()
                .map(|(start, end)| Interval { start: units(start), end: units(end) })
                .collect(),
            violation_count,
            ..Robustness::default()
        }
    }
}
