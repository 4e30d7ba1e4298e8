//! From settled margins to the answer of each update.

use std::{collections::BTreeSet, ops::Range};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;

use super::{Early, Stream};
use crate::{
    binding::Binding,
    margin::{self, Extreme, FALSE, Readings, TRUE, holds, robustness},
    plan::{Demand, Operator},
    sink::Sink,
    window::{self, Direction, Position, TICK},
};

/// How many settled samples wait to be drained, beyond those of the last update.
const KEPT: usize = 4096;

/// What is known of a formula at one instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// The instant that it is about.
    pub time: f64,
    /// Whether the Boolean answer is known. No later sample can change it.
    pub resolved: bool,
    /// Whether the formula is known to hold.
    pub satisfied: bool,
    /// The robustness, once that is settled, or NaN if it depends on a missing value. Until then
    /// it is the margin so far: the bound that decides, or else the one that is finite.
    pub value: f64,
    /// The robustness is at least this, whatever is missing or still to come.
    pub lower: f64,
    /// The robustness is at most this.
    pub upper: f64,
}

impl Answer {
    pub(super) const UNKNOWN: Self = Self {
        time: f64::NAN,
        resolved: false,
        satisfied: false,
        value: f64::NAN,
        lower: FALSE,
        upper: TRUE,
    };

    /// `resolved` and `satisfied` in one.
    pub fn verdict(&self) -> Verdict {
        match (self.resolved, self.satisfied) {
            (false, _) => Verdict::Inconclusive,
            (true, true) => Verdict::Satisfied,
            (true, false) => Verdict::Violated,
        }
    }

    #[inline(always)]
    fn bounded(time: f64, (lower, upper): (f64, f64)) -> Self {
        let (satisfied, violated) = (holds(lower), !holds(upper));
        let (lower, upper) = (robustness(lower), robustness(upper));
        let value = if satisfied | (upper == TRUE) { lower } else { upper };
        Self { time, resolved: satisfied | violated, satisfied, value, lower, upper }
    }

    #[inline(always)]
    fn exact(time: f64, margin: f64) -> Self {
        let value = robustness(margin);
        Self { time, resolved: true, satisfied: holds(margin), value, lower: value, upper: value }
    }

    fn settled(time: f64, margins: &Readings<f64>) -> Self {
        Self { value: margins.robustness(), ..Self::bounded(time, (margins.lower, margins.upper)) }
    }
}

/// The settled rows of the formula, or the running extreme of its body.
#[derive(Clone, Debug)]
struct Settled {
    rows: Vec<(i64, f64)>,
    running: Option<Extreme>,
    extreme: f64,
    /// Where the running extreme begins, as a position and as the first tick from there.
    from: (Position, i64),
}

impl Sink for Settled {
    #[inline(always)]
    fn row(&mut self, _: usize, time: i64, margin: f64) {
        match self.running {
            None => self.rows.push((time, margin)),
            Some(extreme) if time >= self.from.1 => self.extreme = extreme.of(self.extreme, margin),
            Some(_) => {}
        }
    }

    fn piece(&mut self, _: usize, span: Range<Position>, margin: f64) {
        if let Some(extreme) = self.running.filter(|_| span.end > self.from.0) {
            self.extreme = extreme.of(self.extreme, margin);
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Judge {
    pub(super) binding: Binding,
    stream: Stream<Settled>,
    demand: Demand,
    running: Option<Extreme>,
    /// The junctions at the top of the formula and their operands, operands first, with bounds.
    top: Vec<usize>,
    bounds: Vec<(f64, f64)>,
    /// They watch the first sample, or the running verdict, until it is decided.
    early: Vec<Early>,
    /// The tightest bounds at the update at which one of them decided.
    decided: (f64, f64),
    /// The first sample's time, in units.
    first_time: f64,
    rows: usize,
    end: i64,
    open_from: i64,
    /// 1 if a sample is taken to be the only one of its time, and otherwise 0.
    closes: i64,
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
        top.reverse();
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
                    _ => operator.operands().iter().any(decides_early),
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
            bounds: vec![(FALSE, TRUE); node + 1],
            closes: i64::from(has_deadlines && !repeated_times),
            decided: (FALSE, TRUE),
            first_time: f64::NAN,
            rows: 0,
            end: i64::MIN,
            open_from: i64::MIN,
            fresh: 0,
            drained: 0,
            binding,
            demand,
            running,
            top,
        }
    }

    pub(super) fn has_rows(&self) -> bool {
        self.rows > 0
    }

    /// Checks that a sample at `time` can still come.
    #[inline(always)]
    pub(super) fn admit(&self, time: i64) -> Result<i64, Diagnostic> {
        if time >= self.open_from { Ok(time) } else { Err(self.refusal(time)) }
    }

    #[cold]
    fn refusal(&self, time: i64) -> Diagnostic {
        let (row, [from, to]) =
            (self.rows, [self.end, time].map(|time| self.binding.base.units(time)));
        if time < self.end {
            Diagnostic::new(format!("time runs backwards at sample {row}, from {from} to {to}"))
                .hint("give the samples in order of time; samples count from 0")
        } else {
            Diagnostic::new(format!(
                "sample {row} is at time {to}, for which the monitor has already answered"
            ))
            .hint("if samples can share a time, set `repeated_times` in the monitor's options")
        }
    }

    #[inline(always)]
    pub(super) fn update(&mut self, time: i64, row: &[f64]) -> Answer {
        self.begin_update();
        self.push(time, row);
        self.answer()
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

    #[inline(always)]
    pub(super) fn push(&mut self, time: i64, row: &[f64]) {
        if self.rows == 0 {
            self.start_at(time);
        }
        (self.rows, self.end, self.open_from) =
            (self.rows + 1, time, time.saturating_add(self.closes));
        self.stream.push(&self.binding, time, self.open_from, row);
        if !self.early.is_empty() {
            self.look_early(Some(time));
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
        if self.has_rows() && time >= self.end {
            (self.end, self.open_from) = (time, time.saturating_add(1));
            self.stream.close(self.open_from);
            self.look_early(None);
        }
    }

    #[inline(never)]
    fn look_early(&mut self, row_time: Option<i64>) {
        let Settled { rows, from: (from, _), .. } = self.stream.sinks()[0];
        if !rows.is_empty() {
            return self.early.clear();
        }
        let watched = *from..if self.running.is_some() { Position::MAX } else { from + 1 };
        let floor = self
            .rows
            .is_multiple_of(64)
            .then(|| self.stream.oldest_unsettled().unwrap_or(window::position(self.end)));
        let mut is_decided = false;
        for early in &mut self.early {
            row_time.into_iter().for_each(|time| early.add_row(time, self.stream.atoms()));
            early.close(self.open_from);
            is_decided |= early
                .found()
                .iter()
                .any(|span| span.start < watched.end && watched.start < span.end);
            floor.into_iter().for_each(|floor| early.forget_before(floor));
        }
        if is_decided {
            self.early.clear();
            self.decided = self.tightest().map_or(self.decided, |(_, bounds)| bounds);
        }
    }

    #[inline(always)]
    pub(super) fn answer(&mut self) -> Answer {
        let [lower, upper] = self.stream.sinks();
        let bounds = match (self.running, &lower.rows[..]) {
            (Some(Extreme::Min), _) => (FALSE, upper.extreme),
            (Some(Extreme::Max), _) => (lower.extreme, TRUE),
            (None, []) => self.first_bounds(),
            (None, rows @ [.., (time, margin)]) => {
                if rows.len() > self.fresh + 1 || !std::ptr::eq(lower, upper) {
                    return self.worst_fresh();
                }
                return Answer::exact(self.binding.base.units(*time), *margin);
            }
        };
        let bounds = (margin::max(bounds.0, self.decided.0), margin::min(bounds.1, self.decided.1));
        Answer::bounded(self.first_time, bounds)
    }

    #[inline(always)]
    fn first_bounds(&mut self) -> (f64, f64) {
        if let [root] = self.top[..] {
            return self.stream.first_bounds(root);
        }
        for node in &self.top {
            self.bounds[*node] = match self.binding.plan.nodes[*node].operator {
                Operator::Junction(extreme, operands) => {
                    let [a, b] = operands.map(|operand| self.bounds[operand]);
                    (extreme.of(a.0, b.0), extreme.of(a.1, b.1))
                }
                _ => self.stream.first_bounds(*node),
            };
        }
        self.bounds[self.bounds.len() - 1]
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
        let sinks = self.stream.finish(self.end);
        if self.running.is_some() {
            let mut margins = sinks.map(|sink| sink.extreme);
            if sinks.lower.from.1 > self.end {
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
