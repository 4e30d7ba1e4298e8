//! Discrete time, a column at a time.
//!
//! On a long trace the cost is in touching fresh memory. So every operator works in place, and a
//! comparison is not stored if it can be worked out in small pieces where it is used.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use simwatch_expr::{Comparison, Word};

use super::{Results, scan::scan, slide, taps_by_node};
use crate::{
    atom::{Atom, Term},
    binding::Binding,
    margin::{self, Ending, Extreme, Reading, TIE, or_missing},
    plan::{Operator, Step},
    samples::Samples,
    window::{Direction, Reach, Window},
};

/// Rows in a piece: enough to hide the dispatch, few enough to stay in the first cache.
const PIECE: usize = 512;

/// Runs `$body` with `$name` as a constant, so that the choice stays out of inner loops.
macro_rules! specialise {
    ($name:ident: $type:ident = $value:expr, [$($variant:ident),*], $body:expr) => {
        match $value {
            $($type::$variant => {
                const $name: $type = $type::$variant;
                $body
            })*
        }
    };
}

/// The margins of the root, and whether any comparison lacked a value.
pub(super) fn evaluate(
    binding: &Binding,
    samples: &Samples<'_>,
    (reading, tie): (Reading, f64),
    taps: &[usize],
    mut emit: impl FnMut(usize, &[f64]),
) -> (Vec<f64>, bool) {
    let level = Level::new();
    let comparer =
        Comparer { samples, level, reading, tie, lacks_values: false, scratch: Default::default() };
    let mut evaluator = Evaluator { binding, comparer, pieces: Default::default() };
    let (mut results, taps) = (Results::new(binding), taps_by_node(binding, taps));
    for (index, node) in binding.plan.nodes.iter().enumerate() {
        let mut operand = |node| results.take(node).expect("operands come first");
        let mut result = match node.operator {
            Operator::Atom(atom) => Operand::Atom(&binding.atoms[atom]),
            Operator::Constant(margin) => Operand::Stored(vec![margin; samples.len()]),
            Operator::Junction(extreme, operands) => {
                evaluator.junction(extreme, operands.map(operand))
            }
            Operator::Over(extreme, window, of) => evaluator.over(extreme, window, operand(of)),
            Operator::Until(extreme, window, operands) => {
                evaluator.until(extreme, window, operands.map(operand))
            }
            Operator::Step(step, of) => evaluator.step(step, operand(of)),
        };
        for tap in taps.get(index).into_iter().flatten() {
            let margins = evaluator.stored(result);
            emit(*tap, &margins);
            result = Operand::Stored(margins);
        }
        results.put(index, result);
    }
    let root = evaluator.stored(results.take(binding.plan.root()).expect("the root comes last"));
    (root, evaluator.comparer.lacks_values)
}

#[derive(Clone)]
enum Operand<'a> {
    Atom(&'a Atom),
    Stored(Vec<f64>),
}

struct Evaluator<'a> {
    binding: &'a Binding,
    comparer: Comparer<'a>,
    pieces: [Vec<f64>; 2],
}

fn pieces(rows: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..rows.div_ceil(PIECE)).map(move |piece| piece * PIECE..rows.min((piece + 1) * PIECE))
}

impl<'a> Evaluator<'a> {
    fn stored(&mut self, operand: Operand<'a>) -> Vec<f64> {
        let rows = self.comparer.samples.len();
        match operand {
            Operand::Stored(margins) => margins,
            Operand::Atom(atom) => {
                let mut margins = Vec::with_capacity(slide::padded(rows));
                pieces(rows).for_each(|rows| self.comparer.append(atom, rows, &mut margins));
                margins
            }
        }
    }

    fn junction(&mut self, extreme: Extreme, [a, b]: [Operand<'a>; 2]) -> Operand<'a> {
        let (target, other) = if matches!(b, Operand::Stored(_)) { (b, a) } else { (a, b) };
        let (mut target, level) = (self.stored(target), self.comparer.level);
        for rows in pieces(target.len()) {
            let other = self.comparer.piece(&other, rows.clone(), &mut self.pieces[0]);
            join(level, extreme, &mut target[rows], other);
        }
        Operand::Stored(target)
    }

    fn step(&mut self, step: Step, operand: Operand<'a>) -> Operand<'a> {
        let mut margins = self.stored(operand);
        if step.direction == Direction::Future {
            margins.remove(0);
            margins.push(self.comparer.reading.ending.beyond(step.is_awaited).unwrap_or(step.edge));
        } else {
            margins.pop();
            margins.insert(0, step.edge);
        }
        Operand::Stored(margins)
    }

    fn over(&mut self, extreme: Extreme, window: Window, operand: Operand<'a>) -> Operand<'a> {
        let (mut margins, times) = (self.stored(operand), &self.comparer.samples.times[..]);
        let reach = window.reach(self.binding.base);
        if self.spans_trace(reach) {
            scan(
                self.comparer.level,
                (extreme, window.direction),
                None,
                &mut margins,
                extreme.identity(),
            );
            nearest_in_window(
                &mut margins,
                times,
                window.direction,
                reach.near,
                extreme.identity(),
            );
        } else {
            slide::slide(
                self.comparer.level,
                extreme,
                window.direction,
                reach,
                times,
                &mut margins,
            );
        }
        if let (Direction::Future, Some(beyond)) =
            (window.direction, self.comparer.reading.ending.beyond(true))
        {
            let end = self.comparer.samples.end;
            let is_open =
                !reach.is_bounded && matches!(self.comparer.reading.ending, Ending::Open(_));
            let whole = times
                .partition_point(|time| !is_open && !reach.overhangs(end.saturating_sub(*time)));
            margins[whole..].iter_mut().for_each(|margin| *margin = extreme.of(*margin, beyond));
        }
        Operand::Stored(margins)
    }

    /// The unbounded operator is one pass. With a far bound it is that, and a goal in the window:
    /// if the best goal of the unbounded one lies further off, the guard holds over all the window.
    fn until(
        &mut self,
        extreme: Extreme,
        window: Window,
        [guard, goal]: [Operand<'a>; 2],
    ) -> Operand<'a> {
        let (reach, direction) = (window.reach(self.binding.base), window.direction);
        let in_window = reach.is_bounded.then(|| self.over(extreme, window, goal.clone()));
        let ending = self.comparer.reading.ending;
        let beyond = |is_awaited| {
            ending
                .beyond(is_awaited && direction == Direction::Future)
                .unwrap_or(extreme.identity())
        };
        let (level, mut rest) = (self.comparer.level, beyond(reach.is_bounded));
        // Where the window starts now, each piece can go straight into the result.
        let (mut margins, goal, in_window) = match in_window {
            Some(in_window) if reach.near == 0 => (self.stored(in_window), Some(goal), None),
            in_window => (self.stored(goal), None, in_window),
        };
        let [guards, goals] = &mut self.pieces;
        let mut pieces = pieces(margins.len());
        while let Some(rows) =
            if direction == Direction::Past { pieces.next() } else { pieces.next_back() }
        {
            let guards = Some(self.comparer.piece(&guard, rows.clone(), guards));
            if let Some(goal) = &goal {
                goals.clear();
                self.comparer.append_operand(goal, rows.clone(), goals);
                rest = scan(level, (extreme, direction), guards, goals, rest);
                join(level, extreme.dual(), &mut margins[rows], goals);
            } else {
                rest = scan(level, (extreme, direction), guards, &mut margins[rows], rest);
            }
        }
        let Samples { times, end, .. } = self.comparer.samples;
        nearest_in_window(&mut margins, times, direction, reach.near, beyond(reach.is_bounded));
        let started = times.partition_point(|time| reach.near <= end.saturating_sub(*time));
        if direction == Direction::Future {
            margins[started..].fill(beyond(true));
        }
        match in_window {
            Some(in_window) => self.junction(extreme.dual(), [in_window, Operand::Stored(margins)]),
            None => Operand::Stored(margins),
        }
    }

    fn spans_trace(&self, reach: Reach) -> bool {
        let times = &self.comparer.samples.times;
        reach.far >= times[times.len() - 1].saturating_sub(times[0])
    }
}

fn join(level: Level, extreme: Extreme, target: &mut [f64], other: &[f64]) {
    dispatch!(level, _ => specialise!(EXTREME: Extreme = extreme, [Min, Max], {
        for (target, other) in target.iter_mut().zip(other) {
            *target = EXTREME.of(*target, *other);
        }
    }));
}

/// Gives each row the margin of the nearest row that is at least `near` away, or else `edge`.
fn nearest_in_window(
    margins: &mut [f64],
    times: &[i64],
    direction: Direction,
    near: i64,
    edge: f64,
) {
    if near == 0 {
        return;
    }
    let last = times.len() - 1;
    let row = |nth: usize| if direction == Direction::Future { nth } else { last - nth };
    let mut other = 0;
    for nth in 0..=last {
        while other <= last
            && (other <= nth || times[row(other)].abs_diff(times[row(nth)]) < near as u64)
        {
            other += 1;
        }
        margins[row(nth)] = if other <= last { margins[row(other)] } else { edge };
    }
}

struct Comparer<'a> {
    samples: &'a Samples<'a>,
    level: Level,
    reading: Reading,
    tie: f64,
    lacks_values: bool,
    scratch: [Vec<Word>; 2],
}

impl Comparer<'_> {
    fn piece<'p>(
        &mut self,
        operand: &'p Operand<'_>,
        rows: Range<usize>,
        scratch: &'p mut Vec<f64>,
    ) -> &'p [f64] {
        if let Operand::Stored(margins) = operand {
            return &margins[rows];
        }
        scratch.clear();
        self.append_operand(operand, rows, scratch);
        scratch
    }

    fn append_operand(
        &mut self,
        operand: &Operand<'_>,
        rows: Range<usize>,
        margins: &mut Vec<f64>,
    ) {
        match operand {
            Operand::Stored(stored) => margins.extend_from_slice(&stored[rows]),
            Operand::Atom(atom) => self.append(atom, rows, margins),
        }
    }

    /// Appends the margins of `atom` at `rows`.
    fn append(&mut self, atom: &Atom, rows: Range<usize>, margins: &mut Vec<f64>) {
        let column = |signal: usize| &self.samples.signals[signal].values[rows.clone()];
        let [first, second] = &mut self.scratch;
        let lefts = values(&atom.terms[0], rows.len(), column, first);
        let least = if atom.least == TIE { self.tie } else { atom.least };
        let start = margins.len();
        margins.resize(start + rows.len(), 0.0);
        let (margins, context) =
            (&mut margins[start..], (atom.relation, least, self.reading.missing));
        self.lacks_values |= match &atom.terms[1] {
            Term::Constant(right) => {
                let right = *right;
                dispatch!(self.level, _ => compare(context, lefts.iter().map(move |left| (*left, right)), margins))
            }
            term => {
                let rights = values(term, rows.len(), column, second);
                let pairs = lefts.iter().copied().zip(rights.iter().copied());
                dispatch!(self.level, _ => compare(context, pairs, margins))
            }
        };
    }
}

fn values<'a: 's, 's>(
    term: &Term,
    rows: usize,
    column: impl Fn(usize) -> &'a [f64],
    scratch: &'s mut Vec<Word>,
) -> &'s [f64] {
    match term {
        Term::Signal(signal) => column(*signal),
        Term::Constant(value) => {
            scratch.clear();
            scratch.resize(rows, (*value).into());
            Word::as_floats(scratch)
        }
        Term::Computed(program) => Word::as_floats(program.columns(
            rows,
            |signal| Word::from_floats(column(signal)),
            scratch,
        )),
    }
}

/// Says whether any pair lacked a value.
#[inline(always)]
fn compare(
    (relation, least, missing): (Comparison, f64, f64),
    pairs: impl Iterator<Item = (f64, f64)>,
    margins: &mut [f64],
) -> bool {
    let mut lacking = 0_u64;
    specialise!(RELATION: Comparison = relation, [Less, AtMost, Greater, AtLeast, Equal, Unequal], {
        for (result, (left, right)) in margins.iter_mut().zip(pairs) {
            let margin = margin::compare(RELATION, left, right, least);
            lacking |= u64::from(margin.is_nan());
            *result = or_missing(margin, missing);
        }
    });
    lacking != 0
}
