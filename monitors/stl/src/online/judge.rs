//! From settled margins to the answer of each update.

use std::collections::BTreeSet;

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Semantics;

use super::{
    Answer, Early, Stream,
    settled::{Running, Settled, Worst},
};
use crate::{
    atom::Atom,
    binding::Binding,
    margin::{self, Extreme, FALSE, Readings, TRUE, holds},
    plan::{Demand, Operator},
    window::{self, Direction, Position, TICK},
};

/// How many settled samples wait to be drained, beyond those of the last update.
const KEPT: usize = 4096;

/// Nearly every update has discrete time, no missing value and nothing left to decide early.
/// Those take short paths.
#[derive(Clone, Copy, Debug)]
enum Pace {
    /// `G` of one threshold, and its least margin so far. A sample that is no worse changes nothing.
    Invariant(f64),
    Running,
    Settling,
    Careful,
}

/// How far the samples have come.
#[derive(Clone, Copy, Debug)]
struct Progress {
    rows: usize,
    end: i64,
    /// No row before this time is still to come.
    open_from: i64,
    /// 1 if a sample is taken to be the only one of its time, and otherwise 0.
    closes: i64,
}

impl Progress {
    #[inline(always)]
    fn add_row(&mut self, time: i64) -> i64 {
        (self.rows, self.end, self.open_from) = (self.rows + 1, time, time + self.closes);
        self.open_from
    }
}

#[derive(Clone, Debug)]
pub(super) struct Judge {
    pace: Pace,
    pub(super) binding: Binding,
    stream: Stream<Settled>,
    demand: Demand,
    running: Option<Extreme>,
    scratch: Vec<(f64, f64)>,
    /// They watch the first sample, or the running verdict, until it is decided.
    early: Vec<Early>,
    /// The tightest bounds at the update at which one of them decided.
    decided: (f64, f64),
    /// The last bounds on the first sample, which seldom change, and the answer that they make.
    shown: ((f64, f64), Answer),
    /// The first sample's time, in units.
    first_time: f64,
    progress: Progress,
    /// Indices into the settled rows: the first of this update, and the first not drained.
    fresh: usize,
    drained: usize,
}

impl Judge {
    pub(super) fn new(binding: Binding, repeated_times: bool) -> Self {
        let (plan, demand) = (&*binding.plan, binding.plan.demand());
        let running = demand.is_running().then_some(demand.extreme);
        let node = if running.is_some() { demand.body } else { plan.root() };
        let (mut top, mut unvisited) = (Vec::new(), BTreeSet::from([node]));
        while let Some(node) = unvisited.pop_last() {
            top.push(node);
            if let Operator::Junction(_, operands) = plan.nodes[node].operator {
                unvisited.extend(operands);
            }
        }
        // The bounds of a window at the top take in all that its operands have settled.
        let needs_early = |truth: &bool| match running {
            Some(extreme) => {
                *truth == (extreme == Extreme::Max) && plan.decides_early(node, *truth)
            }
            None => top.iter().map(|node| plan.nodes[*node].operator).any(|operator| {
                let decides_early = |operand: &usize| plan.decides_early(*operand, *truth);
                let waits = |operand: &usize| plan.nodes[*operand].waits;
                match operator {
                    Operator::Junction(..) => false,
                    Operator::Until(..) => operator.operands().iter().any(waits),
                    _ => operator.operands().iter().any(decides_early) || plan.lags(operator),
                }
            }),
        };
        let early = [false, true]
            .into_iter()
            .filter(needs_early)
            .map(|truth| Early::new(&binding, node, truth));
        let mut windows = plan.nodes.iter().filter_map(|node| node.operator.window());
        let has_deadlines =
            windows.any(|window| window.direction == Direction::Future && window.is_bounded());
        let settled =
            Settled { rows: Vec::new(), running, extreme: demand.extreme.identity(), from: (0, 0) };
        Self {
            stream: Stream::new(&binding, &[node], settled),
            early: early.collect(),
            scratch: Vec::new(),
            pace: Pace::Careful,
            progress: Progress {
                rows: 0,
                end: i64::MIN,
                open_from: i64::MIN,
                closes: (has_deadlines && !repeated_times).into(),
            },
            decided: (FALSE, TRUE),
            shown: ((f64::NAN, f64::NAN), Answer::UNKNOWN),
            first_time: f64::NAN,
            fresh: 0,
            drained: 0,
            binding,
            demand,
            running,
        }
    }

    pub(super) fn has_rows(&self) -> bool {
        self.progress.rows > 0
    }

    /// Checks that a sample at `time` can still come.
    #[inline(always)]
    pub(super) fn admit(&self, time: i64) -> Result<i64, Diagnostic> {
        if time >= self.progress.open_from && time < i64::MAX - 1 {
            Ok(time)
        } else {
            Err(self.refusal(time))
        }
    }

    #[cold]
    fn refusal(&self, time: i64) -> Diagnostic {
        let (row, [from, to]) = (
            self.progress.rows,
            [self.progress.end, time].map(|time| self.binding.base.units(time)),
        );
        if time < self.progress.end {
            Diagnostic::new(format!("time runs backwards at sample {row}, from {from} to {to}"))
                .hint("give the samples in order of time; samples count from 0")
        } else {
            Diagnostic::new(format!(
                "sample {row} is at time {to}, for which the monitor has already answered"
            ))
            .hint("if samples can share a time, set `repeated_times` in the monitor's options")
        }
    }

    /// It never fails. The `Result` lets the answer be built where the caller's caller wants it.
    #[inline(always)]
    pub(super) fn update(&mut self, time: i64, row: &[f64]) -> Result<Answer, Diagnostic> {
        match self.pace {
            Pace::Invariant(least)
                if self.binding.atoms[0]
                    .quick_margin(row)
                    .is_some_and(|margin| margin >= least) =>
            {
                self.progress.add_row(time);
                Ok(self.shown.1)
            }
            Pace::Running => self.update_running(time, row),
            Pace::Settling => self.update_settling(time, row),
            Pace::Invariant(_) | Pace::Careful => self.update_carefully(time, row),
        }
    }

    #[inline(never)]
    fn update_running(&mut self, time: i64, row: &[f64]) -> Result<Answer, Diagnostic> {
        let Some((engine, settled)) = self.stream.express(&self.binding, row) else {
            return self.update_carefully(time, row);
        };
        let open_from = self.progress.add_row(time);
        let mut running = Running { sign: self.demand.extreme.sign(), settled, has_changed: false };
        engine.push(time, open_from, &mut running);
        if running.has_changed {
            self.answer();
        }
        Ok(self.shown.1)
    }

    #[inline(never)]
    fn update_settling(&mut self, time: i64, row: &[f64]) -> Result<Answer, Diagnostic> {
        let express = self.stream.express(&self.binding, row);
        let Some((engine, Settled { rows, .. })) =
            express.filter(|(_, settled)| settled.rows.len() < 2 * KEPT)
        else {
            return self.update_carefully(time, row);
        };
        let mut worst = Worst { row: (0, f64::NAN), rows };
        engine.push(time, self.progress.add_row(time), &mut worst);
        let (time, margin) = match worst {
            Worst { row, .. } if !row.1.is_nan() => row,
            Worst { rows, .. } if !rows.is_empty() => rows[rows.len() - 1],
            _ => {
                let bounds = engine.first_bounds(&mut self.scratch);
                return Ok(self.about_first(bounds));
            }
        };
        Ok(Answer::exact(self.units(time), margin))
    }

    #[inline(never)]
    fn update_carefully(&mut self, time: i64, row: &[f64]) -> Result<Answer, Diagnostic> {
        self.begin_update();
        self.push(time, row, true);
        self.pace = match self.running {
            _ if self.stream.has_two_lanes() || !self.early.is_empty() => Pace::Careful,
            Some(Extreme::Min) if self.is_invariant() => {
                Pace::Invariant(self.stream.sinks()[0].extreme)
            }
            Some(_) => Pace::Running,
            None => Pace::Settling,
        };
        Ok(self.answer())
    }

    fn is_invariant(&self) -> bool {
        let Binding { plan, atoms, semantics, .. } = &self.binding;
        plan.nodes.len() == 2
            && atoms.first().is_some_and(Atom::is_threshold)
            && *semantics == Semantics::Discrete
    }

    #[inline(always)]
    pub(super) fn begin_update(&mut self) {
        self.fresh = self.stream.sinks()[0].rows.len();
        if self.fresh >= 2 * KEPT {
            self.drop_old_rows();
        }
    }

    #[cold]
    fn drop_old_rows(&mut self) {
        let dropped = self.fresh - KEPT;
        self.stream.each_sink(|sink| drop(sink.rows.drain(..dropped)));
        (self.fresh, self.drained) = (KEPT, self.drained.saturating_sub(dropped));
    }

    /// Unless it `is_last` of its update, the next row may have the same time.
    #[inline(always)]
    pub(super) fn push(&mut self, time: i64, row: &[f64], is_last: bool) {
        self.pace = Pace::Careful;
        if self.progress.rows == 0 {
            self.start_at(time);
        }
        self.progress.add_row(time);
        if !is_last {
            self.progress.open_from = time;
        }
        self.stream.push(&self.binding, time, self.progress.open_from, row);
        if !self.early.is_empty() {
            self.look_early(Some(row));
        }
    }

    #[cold]
    fn start_at(&mut self, time: i64) {
        self.first_time = self.binding.base.units(time);
        let window = self.demand.window.filter(|_| self.running.is_some());
        let from =
            window::position(time) + window.map_or(0, |window| self.binding.extent(window).near);
        let tick = window::tick_at(from + TICK / 2 - 1);
        self.stream.each_sink(|sink| sink.from = (from, tick));
    }

    pub(super) fn advance_to(&mut self, time: i64) {
        if self.has_rows() && time >= self.progress.end {
            (self.progress.end, self.progress.open_from) = (time, time.saturating_add(1));
            self.stream.close(self.progress.open_from);
            self.look_early(None);
        }
    }

    #[inline(never)]
    fn look_early(&mut self, row: Option<&[f64]>) {
        let Settled { rows, from: (from, _), .. } = self.stream.sinks()[0];
        if !rows.is_empty() {
            return self.early.clear();
        }
        let watched = *from..if self.running.is_some() { Position::MAX } else { from + 1 };
        let floor = self.progress.rows.is_multiple_of(64).then(|| self.stream.oldest_unsettled());
        let mut is_decided = false;
        for early in &mut self.early {
            if let Some(row) = row {
                early.add_row(self.progress.end, self.stream.atoms(&self.binding, row));
            }
            early.close(self.progress.open_from);
            is_decided |= early
                .found()
                .iter()
                .any(|span| span.start < watched.end && watched.start < span.end);
            floor.into_iter().for_each(|floor| early.forget_before(floor));
        }
        if is_decided {
            self.early.clear();
            self.decided = self.tightest().map_or(self.decided, |(_, bounds)| bounds);
            self.shown.0 = (f64::NAN, f64::NAN);
        }
    }

    #[inline(always)]
    pub(super) fn answer(&mut self) -> Answer {
        let [lower, upper] = self.stream.sinks();
        let bounds = match (self.running, lower.rows.last()) {
            (Some(Extreme::Min), _) => (FALSE, upper.extreme),
            (Some(Extreme::Max), _) => (lower.extreme, TRUE),
            (None, None) => self.stream.first_bounds(&mut self.scratch),
            (None, Some(_)) => return self.worst_fresh(),
        };
        self.about_first(bounds)
    }

    #[inline(always)]
    fn about_first(&mut self, bounds: (f64, f64)) -> Answer {
        if bounds != self.shown.0 {
            self.show(bounds);
        }
        self.shown.1
    }

    /// The common case of `TimeBase::units`, with none of its set-up for the rare one.
    #[inline(always)]
    fn units(&self, time: i64) -> f64 {
        if time.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 {
            return time as f64 / self.binding.base.ticks_per_unit();
        }
        std::hint::cold_path();
        self.binding.base.units(time)
    }

    #[inline(never)]
    fn show(&mut self, (lower, upper): (f64, f64)) {
        let tightest = (margin::max(lower, self.decided.0), margin::min(upper, self.decided.1));
        self.shown = ((lower, upper), Answer::bounded(self.first_time, tightest));
    }

    /// A violation is worse than a doubt, which is worse than any margin that holds.
    #[inline(never)]
    fn worst_fresh(&self) -> Answer {
        let [lower, upper] = self.stream.sinks().map(|sink| &sink.rows[..]);
        let mut worst = self.fresh.min(lower.len() - 1);
        let key = |row: usize| {
            (holds(upper[row].1), if holds(upper[row].1) { lower[row].1 } else { upper[row].1 })
        };
        for row in worst + 1..lower.len() {
            worst = if key(row) < key(worst) { row } else { worst };
        }
        self.settled(worst)
    }

    #[inline(always)]
    fn settled(&self, row: usize) -> Answer {
        let [(time, lower), (_, upper)] = self.stream.sinks().map(|sink| sink.rows[row]);
        let margins = Readings { lower, upper, cut_lower: lower, cut_upper: upper };
        Answer::settled(self.binding.base.units(time), &margins)
    }

    pub(super) fn drain(&mut self) -> Vec<Answer> {
        let settled = self.stream.sinks()[0].rows.len();
        (std::mem::replace(&mut self.drained, settled)..settled)
            .map(|row| self.settled(row))
            .collect()
    }

    fn tightest(&self) -> Option<(f64, (f64, f64))> {
        let [lower, upper] = self.stream.extremes();
        let row = self.stream.sinks()[0].rows.len();
        Some(match self.running {
            Some(Extreme::Min) => (self.first_time, (FALSE, upper.extreme)),
            Some(Extreme::Max) => (self.first_time, (lower.extreme, TRUE)),
            None => (
                self.binding.base.units(lower.rows.get(row)?.0),
                (lower.rows[row].1, upper.rows[row].1),
            ),
        })
    }

    pub(super) fn pending(&self) -> Option<Answer> {
        self.tightest()
            .filter(|_| self.has_rows())
            .map(|(time, bounds)| Answer::bounded(time, bounds))
    }

    pub(super) fn finish(self) -> Vec<Answer> {
        let sinks = self.stream.finish(self.progress.end);
        if self.running.is_some() {
            let mut margins = sinks.map(|sink| sink.extreme);
            if sinks.lower.from.1 > self.progress.end {
                margins.lower = FALSE;
            }
            return vec![Answer::settled(self.first_time, &margins)];
        }
        let rows = sinks.lower.rows.iter().enumerate().skip(self.drained);
        rows.map(|(row, (time, _))| {
            Answer::settled(self.binding.base.units(*time), &sinks.map(|sink| sink.rows[row].1))
        })
        .collect()
    }
}
