//! Finds the comparisons, values and instants behind a violation or a doubt.

use std::{fmt, ops::Range};

use simwatch_expr::Word;
use simwatch_monitors::Semantics;

use crate::{
    atom::{Atom, Term},
    binding::Binding,
    margin::{Ending, Extreme, Reading, TRUE, holds},
    offline,
    plan::{Node, Operator},
    samples::Samples,
    sink::Sink,
    window::{self, Direction, FOREVER, MOMENT, Position, Window},
};

const MOST_CAUSES: usize = 4;
/// How many margins one explanation may store.
const MOST_MARGINS: usize = 30_000_000;

/// Why a formula is false.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// Facts that together make it so. For `a -> b`, those of `a` come before those of `b`.
    /// There is at least one, and there are at most four.
    pub causes: Vec<Cause>,
}

/// One fact of an [`Explanation`].
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// The sub-formula, as it was written.
    pub formula: String,
    /// The instant that decides it.
    pub time: f64,
    /// The name and value of each of its signals at that instant.
    pub values: Vec<(String, String)>,
    sentence: String,
    at: Position,
}

impl Cause {
    pub(crate) fn position(&self) -> Position {
        self.at
    }
}

impl Explanation {
    pub(crate) fn led_by(mut self, words: &str) -> Self {
        self.causes[0].sentence.insert_str(0, words);
        self
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentences: Vec<_> = self.causes.iter().map(|cause| cause.sentence.as_str()).collect();
        f.write_str(&sentences.join("; "))
    }
}

/// The part of a trace that is at hand.
pub(crate) struct Scene<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) samples: &'a Samples<'a>,
    /// How many of the samples count, and up to when.
    pub(crate) rows: usize,
    pub(crate) end: i64,
    pub(crate) is_over: bool,
    /// How many rows an unbounded past operator is followed back.
    pub(crate) memory: usize,
}

impl Scene<'_> {
    /// Why `node` is false at `at`. The work is taken from `budget`; past that, it only says that it is.
    pub(crate) fn failure(&self, node: usize, at: Position, budget: &mut usize) -> Explanation {
        let causes = self.causes(node, at, false, budget);
        Explanation { causes: causes.unwrap_or_else(|| vec![self.bare(node, at, "fails")]) }
    }

    /// Why `node` is undecided at `at`.
    pub(crate) fn doubt(&self, node: usize, at: Position) -> String {
        let first = self
            .causes(node, at, true, &mut { MOST_MARGINS })
            .and_then(|causes| causes.into_iter().next());
        first.unwrap_or_else(|| self.bare(node, at, "lacks data")).sentence
    }

    pub(crate) fn time(&self, at: Position) -> (f64, String) {
        let time = window::units_at(self.binding.base, at);
        (time, format!("{time}{}", if self.binding.base.in_seconds() { "s" } else { "" }))
    }

    fn bare(&self, node: usize, at: Position, verb: &str) -> Cause {
        let (plan, (time, when)) = (&self.binding.plan, self.time(at));
        let Node { origin, is_negated, .. } = plan.nodes[node];
        let quoted = plan.syntax.quote(origin);
        let formula = if is_negated { format!("!({quoted})") } else { quoted };
        Cause {
            sentence: format!("`{formula}` {verb} at {when}"),
            formula,
            time,
            values: Vec::new(),
            at,
        }
    }

    pub(crate) fn cut_off(&self, node: usize, at: Position) -> Cause {
        let (cause, [when, end]) =
            (self.bare(node, at, ""), [at, window::position(self.end)].map(|at| self.time(at).1));
        let sentence =
            format!("`{}` at {when} is cut off by the end of the trace at {end}", cause.formula);
        Cause { sentence, ..cause }
    }

    /// Evaluates afresh the rows that matter, keeping every node, and walks down from `node`.
    fn causes(
        &self,
        node: usize,
        at: Position,
        is_doubt: bool,
        budget: &mut usize,
    ) -> Option<Vec<Cause>> {
        let (binding, times) = (self.binding, &self.samples.times[..self.rows]);
        let tick = window::tick_at(at);
        let from = times.partition_point(|time| *time < tick).saturating_sub(1);
        let to = (times.partition_point(|time| *time <= tick) + 1).min(times.len());
        let needed = binding.plan.rows_needed(node, from..to, (times, binding.base), self.memory);
        let cost = needed.len()
            * binding.plan.nodes.len()
            * if binding.semantics == Semantics::Discrete { 1 } else { 4 };
        *budget = budget.checked_sub(cost).filter(|_| cost <= MOST_MARGINS)?;

        let mut samples = Samples::default();
        samples.append(&self.samples.slice(needed.start.saturating_sub(1)..needed.end));
        if needed.start > 0 {
            samples.forget(1);
        }
        samples.end = if needed.end == self.rows { self.end } else { times[needed.end - 1] };
        let taps: Vec<_> = (0..=node).collect();
        let tracks = |missing: f64| {
            let is_discrete = binding.semantics == Semantics::Discrete;
            let mut tracks = Tracks { is_discrete, tracks: vec![Track::default(); taps.len()] };
            let ending = if self.is_over { Ending::Over(missing) } else { Ending::Open(missing) };
            offline::evaluate(binding, &samples, Reading { missing, ending }, &taps, &mut tracks);
            tracks.tracks
        };
        let mut frontier = -FOREVER;
        let rows = samples.times.iter().map(|time| {
            frontier = window::next_position(frontier, *time) + 1;
            frontier - 1
        });
        let (upper, lower) = (tracks(TRUE), is_doubt.then(|| tracks(-TRUE)));
        let walk = Walk { scene: self, rows: rows.collect(), samples: &samples, upper, lower };
        // Dense time rounds corners to a grid that depends on the length of what is evaluated.
        let span = window::position(self.end) - window::position(times[0]);
        let slack = if binding.semantics == Semantics::Dense { span >> 58 } else { 0 };
        let at = walk.blamed(node, at - slack..at + slack + MOMENT, Extreme::Min)?;
        Some(walk.causes(node, at)).filter(|causes| !causes.is_empty())
    }
}

/// A node's margins, and where each begins. In discrete time they are at the rows.
#[derive(Clone, Default)]
struct Track {
    starts: Vec<Position>,
    margins: Vec<f64>,
}

struct Tracks {
    is_discrete: bool,
    tracks: Vec<Track>,
}

impl Sink for Tracks {
    fn row(&mut self, tap: usize, _: i64, margin: f64) {
        if self.is_discrete {
            self.tracks[tap].margins.push(margin);
        }
    }

    fn piece(&mut self, tap: usize, span: Range<Position>, margin: f64) {
        self.tracks[tap].starts.push(span.start);
        self.tracks[tap].margins.push(margin);
    }
}

struct Walk<'a> {
    scene: &'a Scene<'a>,
    samples: &'a Samples<'a>,
    rows: Vec<Position>,
    upper: Vec<Track>,
    /// Present when a doubt is being explained, and not a failure.
    lower: Option<Vec<Track>>,
}

impl Walk<'_> {
    fn starts<'t>(&'t self, track: &'t Track) -> &'t [Position] {
        if track.starts.is_empty() { &self.rows } else { &track.starts }
    }

    fn margin(&self, track: &Track, at: Position) -> f64 {
        track.margins[self.starts(track).partition_point(|start| *start <= at).saturating_sub(1)]
    }

    fn is_to_blame(&self, node: usize, at: Position) -> bool {
        let may_hold = holds(self.margin(&self.upper[node], at));
        self.lower
            .as_ref()
            .map_or(!may_hold, |lower| may_hold && !holds(self.margin(&lower[node], at)))
    }

    /// An instant for each margin that `node` takes in `span`.
    fn instants(
        &self,
        node: usize,
        span: Range<Position>,
    ) -> impl DoubleEndedIterator<Item = Position> {
        let starts = self.starts(&self.lower.as_ref().unwrap_or(&self.upper)[node]);
        let semantics = self.scene.binding.semantics;
        let span =
            span.start.max(self.rows[0])..span.end.min(window::position(self.samples.end) + MOMENT);
        let first = match semantics {
            Semantics::Discrete => starts.partition_point(|start| *start < span.start),
            _ => starts.partition_point(|start| *start <= span.start).saturating_sub(1),
        };
        let last =
            if span.is_empty() { first } else { starts.partition_point(|start| *start < span.end) };
        (first..last).map(move |index| {
            let from = starts[index].max(span.start);
            let to = starts.get(index + 1).map_or(from, |next| span.end.min(*next));
            if semantics == Semantics::Dense { from.midpoint(to) } else { from }
        })
    }

    /// The first instant in `span` with the extreme margin among those at which `node` is to blame.
    fn blamed(&self, node: usize, span: Range<Position>, extreme: Extreme) -> Option<Position> {
        let mut blamed = self.instants(node, span).filter(|at| self.is_to_blame(node, *at));
        let rank = |at: &Position| -extreme.sign() * self.margin(&self.upper[node], *at);
        if self.lower.is_some() {
            blamed.next()
        } else {
            blamed.min_by(|a, b| rank(a).total_cmp(&rank(b)))
        }
    }

    fn causes(&self, node: usize, at: Position) -> Vec<Cause> {
        let (binding, is_doubt) = (self.scene.binding, self.lower.is_some());
        let (mut causes, mut unvisited) = (Vec::new(), vec![(node, at, String::new())]);
        while let Some((node, at, mut lead)) = unvisited.pop() {
            let operator = binding.plan.nodes[node].operator;
            let next = match operator {
                Operator::Constant(_) => Err(self.scene.bare(node, at, "fails")),
                Operator::Atom(atom) => Err(self.comparison(node, &binding.atoms[atom], at)),
                Operator::Junction(Extreme::Max, [a, b]) if !is_doubt => {
                    if causes.len() + unvisited.len() + 2 > MOST_CAUSES {
                        Ok((b, at))
                    } else {
                        unvisited.push((b, at, String::new()));
                        Ok((a, at))
                    }
                }
                Operator::Junction(_, [a, b]) => {
                    let margin = |node: usize| self.margin(&self.upper[node], at);
                    let prefers_a =
                        if is_doubt { self.is_to_blame(a, at) } else { margin(a) <= margin(b) };
                    Ok((if prefers_a { a } else { b }, at))
                }
                Operator::Over(extreme, window, _) | Operator::Until(extreme, window, _) => {
                    self.in_window(node, (extreme, window), at, &mut lead)
                }
                Operator::Step(step, operand) => {
                    let row = self.rows.partition_point(|row| *row <= at);
                    let neighbour = match step.direction {
                        Direction::Future => self.rows.get(row).copied(),
                        _ if step.is_instant && binding.semantics == Semantics::Held => {
                            lead.push_str("just before, ");
                            Some(at - 1).filter(|before| *before >= self.rows[0])
                        }
                        Direction::Past => row.checked_sub(2).map(|row| self.rows[row]),
                    };
                    neighbour
                        .map(|at| (operand, at))
                        .ok_or_else(|| self.scene.bare(node, at, "has no sample to step to"))
                }
            };
            match next {
                Ok((operand, at)) => unvisited.push((operand, at, lead)),
                Err(cause) => causes.push(Cause { sentence: lead + &cause.sentence, ..cause }),
            }
        }
        causes
    }

    /// The operand and the instant to blame, or else the cause itself.
    fn in_window(
        &self,
        node: usize,
        (extreme, window): (Extreme, Window),
        at: Position,
        lead: &mut String,
    ) -> Result<(usize, Position), Cause> {
        let operator = self.scene.binding.plan.nodes[node].operator;
        let (guard, goal) =
            (operator.operands()[0], operator.operands()[operator.operands().len() - 1]);
        let span = self.scene.binding.extent(window).around(at);
        let nearest = |node| {
            let mut blamed =
                self.instants(node, span.clone()).filter(|at| self.is_to_blame(node, *at));
            Some((
                node,
                if window.direction == Direction::Future {
                    blamed.next()
                } else {
                    blamed.next_back()
                }?,
            ))
        };
        let end = window::position(self.samples.end);
        if self.lower.is_some() {
            let is_cut = span.start > end || window.is_bounded() && span.end > end + MOMENT;
            let found = nearest(goal).or_else(|| nearest(guard));
            return found.filter(|_| !is_cut).ok_or_else(|| self.scene.cut_off(node, at));
        }
        let found = match (operator, extreme) {
            (Operator::Until(..), Extreme::Min) => nearest(goal),
            (Operator::Until(..), Extreme::Max) if let Some(broken) = nearest(guard) => {
                *lead +=
                    &format!("{} with its goal not reached: ", self.scene.bare(node, at, "fails"));
                Some(broken)
            }
            _ => {
                let found = self.blamed(goal, span.clone(), extreme).map(|at| (goal, at));
                if extreme == Extreme::Max && found.is_some() && lead.is_empty() {
                    *lead = format!("{}: at best, ", self.scene.bare(node, at, "fails"));
                }
                found
            }
        };
        found.ok_or_else(|| self.scene.bare(node, at, "has no sample in its window"))
    }

    fn comparison(&self, node: usize, atom: &Atom, at: Position) -> Cause {
        let (binding, (time, when)) = (self.scene.binding, self.scene.time(at));
        let (plan, row) = (&binding.plan, self.row_at(at));
        let mut signals: Vec<_> = atom.terms.iter().flat_map(Term::signals).collect();
        signals.sort_unstable();
        signals.dedup();
        let shown =
            |signal: usize| (plan.signals[signal].0.clone(), binding.show(signal, row[signal]));
        let values: Vec<_> = signals.iter().copied().map(shown).collect();
        let listed: Vec<_> =
            values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let listed =
            if listed.is_empty() { String::new() } else { format!(" ({})", listed.join(", ")) };
        let formula = plan.syntax.quote(plan.nodes[node].origin);
        let fault = atom.terms.iter().find_map(|term| match term {
            Term::Computed(program) => program.fault(Word::from_floats(&row)),
            _ => None,
        });
        let sentence = match (signals.iter().find(|signal| row[**signal].is_nan()), fault) {
            _ if self.lower.is_none() => {
                format!("`{formula}` is {} at {when}{listed}", plan.nodes[node].is_negated)
            }
            (Some(signal), _) => format!("`{}` has no value at {when}", plan.signals[*signal].0),
            (None, Some(fault)) => {
                format!(
                    "`{}` {} at {when}{listed}",
                    &plan.syntax.source.text()[fault.span],
                    fault.kind
                )
            }
            (None, None) => format!("`{formula}` has no value at {when}{listed}"),
        };
        Cause { formula, time, values, sentence, at }
    }

    fn row_at(&self, at: Position) -> Vec<f64> {
        let row = self.rows.partition_point(|row| *row <= at).saturating_sub(1);
        let mut values = vec![0.0; self.samples.signals.len()];
        self.samples.copy_row(row, &mut values);
        if self.scene.binding.semantics == Semantics::Dense {
            for (signal, value) in values
                .iter_mut()
                .enumerate()
                .filter(|(signal, _)| self.scene.binding.types[*signal].is_some())
            {
                *value = offline::dense::signal_at(self.scene.binding, self.samples, signal, at);
            }
        }
        values
    }
}
