use simwatch_expr::Word;
use simwatch_monitors::Semantics;

use super::{rows::Rows, steps::Steps};
use crate::{
    binding::Binding,
    margin::{Ending, FALSE, Readings, TRUE},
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
    #[inline(always)]
    fn push(&mut self, time: i64, open_from: i64, atoms: &[f64]) {
        match &mut self.engine {
            Engine::Rows(rows) => rows.push(time, open_from, atoms, self.missing, &mut self.sink),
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
    fn first_bounds(&self, node: usize) -> (f64, f64) {
        match &self.engine {
            Engine::Rows(rows) => rows.first_bounds(node),
            Engine::Steps(steps) => steps.first_bounds(node),
        }
    }
}

/// Feeds a sink as rows come, with one lane until a value is missing and two from then on.
#[derive(Clone, Debug)]
pub(crate) struct Stream<S> {
    lower: Lane<S>,
    upper: Option<Box<Lane<S>>>,
    /// The margins of the last row's atoms.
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
        if binding.margins(row, &mut self.scratch, &mut self.atoms) | self.upper.is_some() {
            self.push_upper(time, open_from);
        }
        self.lower.push(time, open_from, &self.atoms);
    }

    #[inline(never)]
    fn push_upper(&mut self, time: i64, open_from: i64) {
        let upper = self
            .upper
            .get_or_insert_with(|| Box::new(Lane { missing: TRUE, ..self.lower.clone() }));
        upper.push(time, open_from, &self.atoms);
    }

    pub(crate) fn atoms(&self) -> &[f64] {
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
        self.lanes().map(|lane| &lane.sink)
    }

    pub(crate) fn each_sink(&mut self, mut change: impl FnMut(&mut S)) {
        change(&mut self.lower.sink);
        self.upper.iter_mut().for_each(|upper| change(&mut upper.sink));
    }

    /// Bounds on a node at the first row, from what is settled.
    #[inline(always)]
    pub(crate) fn first_bounds(&self, node: usize) -> (f64, f64) {
        let (lower, upper) = self.lower.first_bounds(node);
        (lower, self.upper.as_ref().map_or(upper, |lane| lane.first_bounds(node).1))
    }

    /// The oldest position that some node has not settled, if any.
    pub(crate) fn oldest_unsettled(&self) -> Option<Position> {
        match &self.lower.engine {
            Engine::Rows(rows) => rows.oldest_unsettled().map(window::position),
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
