//! A handful of rows in discrete time, straight from the definition and with nothing allocated.
//!
//! On so few rows, setting up the column evaluator takes several times as long as the work.

use simwatch_expr::Expr;
use simwatch_payloads::signals::{Trace, Values};

use crate::{
    atom::Term,
    margin::{self, TIE},
    plan::{Operator, Plan},
    window::{Bound, Direction, Window},
};

const ROWS: usize = 8;
const NODES: usize = 12;

/// The formula's margin at each row, and then padding. There is none unless the trace and the
/// formula are small and plain: numbers in every row, compared with each other or with constants.
pub(crate) fn margins(plan: &Plan, trace: &Trace<'_>) -> Option<[f64; ROWS]> {
    let rows = trace.len();
    if !(1..=ROWS).contains(&rows) || plan.nodes.len() > NODES {
        return None;
    }
    let values = |term: &Term| {
        let name = match term {
            Term::Constant(value) => return Some([*value; ROWS]),
            Term::Signal(signal) => &plan.signals[*signal].0,
            Term::Computed(_) => return None,
        };
        let column = &trace.batch().columns()[trace.names().iter().position(|it| it == name)?];
        match (column.values(), column.presence()) {
            (Values::Float(all), None) => {
                Some(std::array::from_fn(|row| *all.get(row).unwrap_or(&0.0)))
            }
            (Values::Int(all), None) => {
                Some(std::array::from_fn(|row| *all.get(row).unwrap_or(&0) as f64))
            }
            _ => None,
        }
    };
    let mut results = [[0.0; ROWS]; NODES];
    for (index, node) in plan.nodes.iter().enumerate() {
        results[index] = match node.operator {
            Operator::Constant(margin) => [margin; ROWS],
            Operator::Atom(atom) => {
                let atom = &plan.atoms[atom];
                let is_literal = |id| matches!(plan.syntax.ast[id], Expr::Bool(_) | Expr::Text(_));
                if is_literal(atom.written.0) || atom.written.1.is_some_and(is_literal) {
                    return None;
                }
                let (left, right) = (values(&atom.terms[0])?, values(&atom.terms[1])?);
                let mut margins = [0.0; ROWS];
                for row in 0..rows {
                    margins[row] = margin::compare(atom.relation, left[row], right[row], TIE);
                }
                (!margins.iter().any(|margin| margin.is_nan())).then_some(margins)?
            }
            Operator::Junction(extreme, [a, b]) => {
                std::array::from_fn(|row| extreme.of(results[a][row], results[b][row]))
            }
            Operator::Over(extreme, window, of) => {
                fold(trace, window, extreme.identity(), |row, rest| {
                    extreme.of(results[of][row], rest)
                })?
            }
            Operator::Until(extreme, window, [guard, goal]) => {
                let step =
                    |row: usize, rest| extreme.until(results[guard][row], results[goal][row], rest);
                fold(trace, window, extreme.identity(), step)?
            }
            Operator::Step(step, of) => std::array::from_fn(|row| {
                let other =
                    if step.direction == Direction::Future { row + 1 } else { row.wrapping_sub(1) };
                results[of][..rows].get(other).copied().unwrap_or(step.edge)
            }),
        };
    }
    Some(results[plan.root()])
}

/// Folds each row's window from its far end. `step` takes a row of it and what lies beyond.
#[inline(always)]
fn fold(
    trace: &Trace<'_>,
    window: Window,
    none: f64,
    step: impl Fn(usize, f64) -> f64,
) -> Option<[f64; ROWS]> {
    let (times, base) = (trace.times(), trace.time_base());
    if !base.in_seconds()
        && [window.near, window.far].iter().any(|it| matches!(it, Bound::Timed(_)))
    {
        return None;
    }
    let (mut margins, rows) = ([none; ROWS], times.len());
    let row = |nth: usize| if window.direction == Direction::Future { nth } else { rows - 1 - nth };
    if window.starts_now() && !window.is_bounded() {
        let mut margin = none;
        for row in (0..rows).rev().map(row) {
            margin = step(row, margin);
            margins[row] = margin;
        }
        return Some(margins);
    }
    let reach = window.reach(base);
    for nth in 0..rows {
        let is_inside = |other: &usize| {
            let distance = times[*other].abs_diff(times[row(nth)]).try_into().unwrap_or(i64::MAX);
            (reach.near..=reach.far).contains(&distance)
        };
        let inside = (nth..rows).rev().map(row).filter(is_inside);
        margins[row(nth)] = inside.fold(none, |rest, other| step(other, rest));
    }
    Some(margins)
}
