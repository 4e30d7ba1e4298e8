//! Makes a violating point easier to read: fewer pieces, and rounder numbers.

use std::ops::Range;

use simwatch_diagnostics::Diagnostic;

use super::strategy::Point;

/// It is worth a few runs, but not as many as a search.
const MOST_RUNS: usize = 16;

/// The simplest variation of `point` that still `fails`.
pub(super) fn simplify(
    mut point: Point,
    axes: &[Range<usize>],
    mut fails: impl FnMut(&Point) -> Result<bool, Diagnostic>,
) -> Result<Point, Diagnostic> {
    let mut runs = 0;
    let mut adopt = |point: &mut Point, candidate: Point, most: usize| {
        if candidate != *point && runs < most {
            runs += 1;
            if fails(&candidate)? {
                *point = candidate;
            }
        }
        Ok::<_, Diagnostic>(())
    };
    let longest = axes.iter().map(Range::len).max().unwrap_or(0);
    for pieces in (0..).map(|level| 1 << level).take_while(|pieces| *pieces < longest) {
        // Late inputs are the likeliest not to matter.
        for (piece, axis) in
            (0..pieces).rev().flat_map(|it| axes.iter().map(move |axis| (it, axis)))
        {
            let cut = |piece: usize| axis.start + axis.len() * piece / pieces;
            let mut candidate = point.clone();
            flatten(&mut candidate[cut(piece)..cut(piece + 1)]);
            adopt(&mut point, candidate, MOST_RUNS - 2)?;
        }
    }
    for parts in [20.0, 1000.0] {
        let rounded = point.iter().map(|at| (at * parts).round() / parts).collect();
        adopt(&mut point, rounded, MOST_RUNS)?;
    }
    Ok(point)
}

/// To the median, which keeps a bound where most values are on it.
fn flatten(values: &mut [f64]) {
    values.sort_by(f64::total_cmp);
    if let Some(median) = values.get(values.len() / 2) {
        values.fill(*median);
    }
}
