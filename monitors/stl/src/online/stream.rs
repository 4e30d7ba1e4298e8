use simwatch_expr::Word;
use simwatch_monitors::Semantics;

use super::{rows::Rows, steps::Steps};
use crate::{
    binding::Binding,
    margin::{Ending, FALSE, Readings, TRUE, or_missing},
    sink::Sink,
    window::{self, Position},
};

#[derive(Clone, Debug)]
enum Engine {
    Rows(Rows),
    Steps(Steps),
}

/// An engine with one margin for missing values, and what it has given.
#[derive(Clone, Debug)]
struct Lane<S> {
    engine: Engine,
    missing: f64,
    sink: S,
}

impl<S: Sink + Clone> Lane<S> {
    fn push(&mut self, time: i64, open_from: i64, atoms: &[f64]) {
        match &mut self.engine {
            Engine::Rows(rows) => {
                for (slot, margin) in rows.atoms().iter_mut().zip(atoms) {
                    *slot = or_missing(*margin, self.missing);
                }
                rows.push(time, open_from, &mut self.sink);
            }
            Engine::Steps(steps) => {
                steps.add_row(time, atoms, self.missing);
                steps.close(open_from, None, &mut self.sink);
            }
        }
    }

    fn close(&mut self, open_from: i64, ending: Option<Ending>) {
        match &mut self.engine {
            Engine::Rows(rows) => rows.close(open_from, ending, &mut self.sink),
            Engine::Steps(steps) => steps.close(open_from, ending, &mut self.sink),
        }
    }

    fn ended(&self, open_from: i64, ending: Ending) -> S {
        let mut copy = self.clone();
        copy.close(open_from, Some(ending));
        copy.sink
    }

    #[inline(always)]
    fn first_bounds(&self, scratch: &mut Vec<(f64, f64)>) -> (f64, f64) {
        match &self.engine {
            Engine::Rows(rows) => rows.first_bounds(scratch),
            Engine::Steps(steps) => steps.first_bounds(scratch),
        }
    }
}

/// Feeds a sink as rows come, with one lane until a value is missing and two from then on.
#[derive(Clone, Debug)]
pub(crate) struct Stream<S> {
    lower: Lane<S>,
    upper: Option<Box<Lane<S>>>,
    atoms: Vec<f64>,
    scratch: Vec<Word>,
}

impl<S: Sink + Clone> Stream<S> {
    /// Evaluates no more of the plan than `taps` need.
    pub(crate) fn new(binding: &Binding, taps: &[usize], sink: S) -> Self {
        let nodes = taps.iter().max().map_or(0, |last| last + 1);
        let engine = match binding.semantics {
            Semantics::Discrete => Engine::Rows(Rows::new(binding, nodes, taps)),
            Semantics::Held => Engine::Steps(Steps::new(binding, nodes, taps)),
            Semantics::Dense => unreachable!("dense time is checked on whole traces"),
        };
        let atoms = vec![0.0; binding.atoms.len()];
        Self {
            lower: Lane { engine, missing: FALSE, sink },
            upper: None,
            atoms,
            scratch: Vec::new(),
        }
    }

    /// Adds a row, after which no row before `open_from` is still to come.
    #[inline(always)]
    pub(crate) fn push(&mut self, binding: &Binding, time: i64, open_from: i64, row: &[f64]) {
        match self.upper.is_none().then(|| self.express(binding, row)).flatten() {
            Some((rows, sink)) => rows.push(time, open_from, sink),
            None => self.push_to_lanes(binding, time, open_from, row),
        }
    }

    /// For a stream of one lane. If time is discrete and no value is missing, gives the engine
    /// with the row's atoms set, for the caller to push.
    #[inline(always)]
    pub(super) fn express(
        &mut self,
        binding: &Binding,
        row: &[f64],
    ) -> Option<(&mut Rows, &mut S)> {
        let Engine::Rows(rows) = &mut self.lower.engine else { return None };
        (!binding.margins(row, &mut self.scratch, rows.atoms()))
            .then_some((rows, &mut self.lower.sink))
    }

    #[inline(never)]
    fn push_to_lanes(&mut self, binding: &Binding, time: i64, open_from: i64, row: &[f64]) {
        if binding.margins(row, &mut self.scratch, &mut self.atoms) && self.upper.is_none() {
            self.upper = Some(Box::new(Lane { missing: TRUE, ..self.lower.clone() }));
        }
        self.lower.push(time, open_from, &self.atoms);
        self.upper.iter_mut().for_each(|upper| upper.push(time, open_from, &self.atoms));
    }

    /// The margins of the atoms for a row.
    pub(crate) fn atoms(&mut self, binding: &Binding, row: &[f64]) -> &[f64] {
        binding.margins(row, &mut self.scratch, &mut self.atoms);
        &self.atoms
    }

    pub(crate) fn close(&mut self, open_from: i64) {
        self.lower.close(open_from, None);
        self.upper.iter_mut().for_each(|upper| upper.close(open_from, None));
    }

    #[inline(always)]
    fn lanes(&self) -> [&Lane<S>; 2] {
        [&self.lower, self.upper.as_deref().unwrap_or(&self.lower)]
    }

    /// With missing values read as false, and as true.
    #[inline(always)]
    pub(crate) fn sinks(&self) -> [&S; 2] {
        let [lower, upper] = self.lanes();
        [&lower.sink, &upper.sink]
    }

    pub(crate) fn each_sink(&mut self, mut change: impl FnMut(&mut S)) {
        change(&mut self.lower.sink);
        self.upper.iter_mut().for_each(|upper| change(&mut upper.sink));
    }

    /// Bounds on the last tap at the first row, from what is settled, while that row is not.
    #[inline(always)]
    pub(crate) fn first_bounds(&self, scratch: &mut Vec<(f64, f64)>) -> (f64, f64) {
        let (lower, upper) = self.lower.first_bounds(scratch);
        (lower, if let Some(lane) = &self.upper { lane.first_bounds(scratch).1 } else { upper })
    }

    /// Whether a value has been missing, so that the two sinks may differ.
    #[inline(always)]
    pub(crate) fn has_two_lanes(&self) -> bool {
        self.upper.is_some()
    }

    /// No node has a position before this left to settle.
    pub(crate) fn oldest_unsettled(&self) -> Position {
        match &self.lower.engine {
            Engine::Rows(rows) => window::position(rows.oldest_unsettled()),
            Engine::Steps(steps) => steps.oldest_unsettled(),
        }
    }

    /// What the sinks would hold in the worst and in the best of futures.
    pub(crate) fn extremes(&self) -> [S; 2] {
        let [lower, upper] = self.lanes();
        [
            lower.ended(i64::MIN + 1, Ending::Open(FALSE)),
            upper.ended(i64::MIN + 1, Ending::Open(TRUE)),
        ]
    }

    /// What the sinks hold if the trace ends at `end`.
    pub(crate) fn finish(&self, end: i64) -> Readings<S> {
        let ([lower, upper], after) = (self.lanes(), end.saturating_add(1));
        Readings {
            lower: lower.ended(after, Ending::Over(FALSE)),
            upper: upper.ended(after, Ending::Over(TRUE)),
            cut_lower: lower.ended(after, Ending::Cut),
            cut_upper: upper.ended(after, Ending::Cut),
        }
    }
}
