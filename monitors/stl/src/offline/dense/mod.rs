//! Dense time: signals are straight lines between samples, and so is every margin.

mod curve;
mod temporal;

use std::collections::{BTreeMap, BTreeSet};

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Arithmetic, Binary, Expr, ExprId, Program, Unary};
use simwatch_payloads::signals::SignalType;

use self::curve::{Corner, Curve};
use super::{Results, taps_by_node};
use crate::{
    atom::{Atom, Term, Vocabulary},
    binding::Binding,
    margin::{self, Extreme, Reading, or_missing},
    plan::Operator,
    samples::Samples,
    sink::Sink,
    window::{self, Direction, MOMENT, Position, Window},
};

/// Refuses what has no exact answer on straight lines.
pub(crate) fn check_supported(binding: &Binding) -> Result<(), Diagnostic> {
    const REMEDY: &str = "use the `discrete` or the `held` time model";
    let syntax = &binding.plan.syntax;
    if let Some(step) = binding.plan.nodes.iter().find(|n| matches!(n.operator, Operator::Step(..)))
    {
        return Err(syntax
            .error(step.origin, "dense time has no next or previous sample")
            .hint(REMEDY));
    }
    for atom in &binding.atoms {
        let written = [Some(atom.written.0), atom.written.1].into_iter().flatten();
        let mut varies = BTreeSet::new();
        for id in written.flat_map(|term| syntax.ast.parts(term, |_| false)) {
            let expr = &syntax.ast[id];
            let varying: Vec<_> = expr.operands().iter().map(|id| varies.contains(id)).collect();
            if !matches!(expr, Expr::Name(_)) && !varying.contains(&true) {
                continue;
            }
            varies.insert(id);
            let stays_straight = match expr {
                Expr::Name(_) | Expr::Unary(Unary::Negate | Unary::Abs, _) => true,
                Expr::Binary(Binary::Arithmetic(operator), _) => match operator {
                    Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Min | Arithmetic::Max => {
                        true
                    }
                    Arithmetic::Multiply => varying.contains(&false),
                    Arithmetic::Divide => !varying[1],
                    _ => false,
                },
                _ => false,
            };
            if !stays_straight {
                return Err(syntax
                    .error(id, "this term curves between samples, which dense time cannot follow")
                    .hint("dense time takes sums, constant factors, `abs`, `min` and `max`")
                    .hint(REMEDY));
            }
        }
    }
    Ok(())
}

pub(super) fn evaluate(
    binding: &Binding,
    samples: &Samples<'_>,
    reading: Reading,
    taps: &[usize],
    sink: &mut impl Sink,
) -> bool {
    let mut evaluator = Evaluator::new(binding, samples, reading);
    let (mut results, taps) = (Results::new(binding), taps_by_node(binding, taps));
    for (index, node) in binding.plan.nodes.iter().enumerate() {
        let mut operand = |node| results.take(node).expect("operands come first");
        let curve = match node.operator {
            Operator::Constant(margin) => evaluator.constant(margin),
            Operator::Atom(atom) => evaluator.atom(&binding.atoms[atom]),
            Operator::Junction(extreme, [a, b]) => junction(extreme, &operand(a), &operand(b)),
            Operator::Over(extreme, window, of) => {
                evaluator.temporal(extreme, window, None, operand(of))
            }
            Operator::Until(extreme, window, [guard, goal]) => {
                evaluator.temporal(extreme, window, Some(operand(guard)), operand(goal))
            }
            Operator::Step(..) => unreachable!("steps are refused when the formula is bound"),
        };
        taps[index].iter().for_each(|tap| evaluator.emit(&curve, *tap, sink));
        results.put(index, curve);
    }
    evaluator.lacks_values
}

/// The value of a signal at any instant.
pub(crate) fn signal_at(
    binding: &Binding,
    samples: &Samples<'_>,
    signal: usize,
    at: Position,
) -> f64 {
    let evaluator = Evaluator::new(binding, samples, Reading::CUT_LOWER);
    let time = ((at - evaluator.origin) >> evaluator.shift) as i64 + evaluator.times[0];
    evaluator.signal(signal).cursor().value_at(time.clamp(evaluator.times[0], evaluator.end))
}

fn junction(extreme: Extreme, a: &Curve, b: &Curve) -> Curve {
    match extreme {
        Extreme::Min => a.combine(b, margin::min),
        Extreme::Max => a.combine(b, margin::max),
    }
}

struct Evaluator<'a> {
    binding: &'a Binding,
    samples: &'a Samples<'a>,
    reading: Reading,
    /// The position of time zero, and how many bits a position has below one step of a curve.
    origin: Position,
    shift: u32,
    /// Each row's time on a curve. They all differ.
    times: Vec<i64>,
    end: i64,
    lacks_values: bool,
}

impl<'a> Evaluator<'a> {
    fn new(binding: &'a Binding, samples: &'a Samples<'a>, reading: Reading) -> Self {
        let (start, origin) = (samples.times[0], window::position(samples.times[0]));
        let span = window::position(samples.end) - origin;
        let shift = (Position::BITS - span.leading_zeros()).saturating_sub(60);
        let scale =
            |time: i64| ((Position::from(time.abs_diff(start)) * window::TICK) >> shift) as i64;
        let mut times: Vec<i64> = samples.times.iter().map(|time| scale(*time)).collect();
        // Rows of one time become a jump that ends then, so a window that ends then holds them all.
        if !times.is_sorted_by(|a, b| a < b) {
            for row in (1..times.len()).rev() {
                times[row - 1] = times[row - 1].min(times[row] - 1);
            }
        }
        Self {
            binding,
            samples,
            reading,
            origin,
            shift,
            times,
            end: scale(samples.end),
            lacks_values: false,
        }
    }

    fn constant(&self, value: f64) -> Curve {
        Curve::flat(self.times[0], self.end, value)
    }

    fn signal(&self, signal: usize) -> Curve {
        let crate::samples::Signal { values, repeats } = &self.samples.signals[signal];
        let jumps = matches!(self.binding.types[signal], Some(SignalType::Bool | SignalType::Text));
        let corners = self
            .times
            .iter()
            .zip(values.iter())
            .map(|(time, value)| Corner { time: *time, value: *value });
        let mut curve = if !jumps
            && repeats.is_empty()
            && values.iter().fold(true, |all, v| all & v.is_finite())
        {
            Curve(corners.collect())
        } else {
            // A line runs from sample to sample, past the rows of other signals.
            let is_passed = |row: usize| {
                row > 0
                    && repeats.get(row) == Some(&true)
                    && values.get(row + 1).is_some_and(|v| !v.is_nan())
            };
            let kept = corners.enumerate().filter(|(row, _)| !is_passed(*row));
            Curve::with_jumps(kept.map(|(_, corner)| corner), jumps)
        };
        curve.push(self.end, values[values.len() - 1]);
        curve
    }

    fn term(&self, term: &Term, written: Option<ExprId>) -> Curve {
        let (plan, syntax) = (&self.binding.plan, &self.binding.plan.syntax);
        let root = match (term, written) {
            (Term::Constant(value), _) => return self.constant(*value),
            (Term::Signal(signal), _) => return self.signal(*signal),
            (Term::Computed(_), written) => written.expect("a computed term was written"),
        };
        let mut curves = BTreeMap::<ExprId, Curve>::new();
        let parts = syntax.ast.parts(root, |_| false);
        let users = parts
            .iter()
            .flat_map(|user| syntax.ast[*user].operands().iter().map(|id| (*id, *user)));
        let mut last_user = BTreeMap::new();
        last_user.extend(users);
        for id in parts {
            let expr = &syntax.ast[id];
            let operand = |id: &ExprId| match curves.get(id) {
                Some(curve) => curve.clone(),
                None => {
                    let program = Program::compile(
                        &syntax.source,
                        &syntax.ast,
                        *id,
                        &mut Vocabulary::default(),
                    );
                    let value = program.ok().and_then(|program| program.constant());
                    self.constant(value.map_or(f64::NAN, |value| value.float()))
                }
            };
            let curve = match expr {
                Expr::Name(name) => {
                    let signal = plan.signals.iter().position(|signal| signal.0 == *name);
                    self.signal(signal.expect("every name is among the signals"))
                }
                _ if !expr.operands().iter().any(|id| curves.contains_key(id)) => continue,
                // Crossing zero makes a corner, which `abs` needs.
                Expr::Unary(function, x) => {
                    operand(x).combine(&self.constant(0.0), |x, _| function.on_float(x))
                }
                Expr::Binary(Binary::Arithmetic(operator), [a, b]) => {
                    operand(a).combine(&operand(b), |a, b| operator.on_floats(a, b))
                }
                _ => unreachable!("curved terms are refused when the formula is bound"),
            };
            for operand in expr.operands().iter().filter(|operand| last_user[operand] == id) {
                curves.remove(operand);
            }
            curves.insert(id, curve);
        }
        curves.remove(&root).unwrap_or_else(|| self.constant(f64::NAN))
    }

    /// Where the sides cross there is a corner with a tie, so no line of a margin changes sign.
    fn atom(&mut self, atom: &Atom) -> Curve {
        let left = self.term(&atom.terms[0], Some(atom.written.0));
        let right = self.term(&atom.terms[1], atom.written.1);
        let (missing, mut lacks_values) = (self.reading.missing, false);
        let curve = left.combine(&right, |left, right| {
            let margin = margin::compare(atom.relation, left, right, atom.least);
            lacks_values |= margin.is_nan();
            or_missing(margin, missing)
        });
        self.lacks_values |= lacks_values;
        curve
    }

    /// Mirrors and negates every operator into eventually or until.
    fn temporal(
        &self,
        extreme: Extreme,
        window: Window,
        guard: Option<Curve>,
        goal: Curve,
    ) -> Curve {
        let (sign, is_past) = (extreme.sign(), window.direction == Direction::Past);
        let (guard, goal) =
            (guard.map(|guard| guard.turned(sign, is_past)), goal.turned(sign, is_past));
        let extent = window.extent(self.binding.base);
        let length = |length: Position| (length >> self.shift).min(1 << 61) as i64;
        let (near, span) = (length(extent.near), self.end - self.times[0]);
        let far = if window.excludes_far {
            (length(extent.far + MOMENT) - 1).max(0)
        } else {
            length(extent.far)
        };
        let beyond = self
            .reading
            .ending
            .beyond(true)
            .filter(|_| !is_past)
            .map_or(margin::FALSE, |m| sign * m);
        let last = goal.end();
        let in_window = |goal: &Curve| {
            let best = match far >= span {
                true => temporal::best_from_now_on(goal).advanced(near),
                false => temporal::best_within(goal, near, far),
            };
            let cut = if window.is_bounded() && beyond == margin::TRUE { far } else { near };
            best.ending_in(goal.start(), last - cut, last, beyond)
        };
        let curve = match guard {
            None => in_window(&goal),
            Some(guard) => {
                let rest = if window.is_bounded() { beyond } else { margin::FALSE };
                let until = temporal::until(&guard, &goal, rest).advanced(near);
                let until = until.ending_in(goal.start(), last - near, last, beyond);
                if window.is_bounded() {
                    junction(Extreme::Min, &until, &in_window(&goal))
                } else {
                    until
                }
            }
        };
        curve.turned(sign, is_past)
    }

    fn emit(&self, curve: &Curve, tap: usize, sink: &mut impl Sink) {
        let mut cursor = curve.cursor();
        for (time, row_time) in self.times.iter().zip(self.samples.times.iter()) {
            sink.row(tap, *row_time, cursor.value_at(*time));
        }
        // The rows of a jump at the very start lie before time zero, and belong to the trace.
        let early = self.times[0];
        let at = |time: i64| self.origin + (Position::from(time - early) << self.shift);
        for (index, corner) in curve.0.iter().enumerate() {
            sink.piece(tap, at(corner.time)..at(corner.time + 1), corner.value);
            if let Some(next) = curve.0.get(index + 1).filter(|next| next.time > corner.time + 1) {
                let middle = curve::between(*corner, *next, corner.time.midpoint(next.time));
                sink.piece(tap, at(corner.time + 1)..at(next.time), middle);
            }
        }
    }
}
