//! Eventually and until on curves, in one pass each and with every corner kept.

use super::curve::{Corner, Curve, Line, between, crossing};
use crate::{
    fold::{Best, Fold},
    margin::{Extreme, TIE, max, min},
};

/// Unbounded eventually.
pub(super) fn best_from_now_on(curve: &Curve) -> Curve {
    // Built against time, as its own mirror image.
    let mut result = Curve(Vec::new());
    let mut best = curve.0[curve.0.len() - 1].value;
    result.push(-curve.end(), best);
    for pair in curve.0.windows(2).rev() {
        let (from, to) = (pair[0], pair[1]);
        if from.value > best {
            let level = crossing(from.time, to.time, (from.value, to.value), (best, best));
            result.push(-level.map_or(to.time, |level| level.time.max(from.time + 1)), best);
            best = from.value;
            result.push(-from.time, best);
        }
    }
    result.push(-curve.start(), best);
    result.turned(1.0, true)
}

/// Eventually within `near..=far`, for as long as the window starts inside the curve.
///
/// The best value is at one of the window's two ends or at a corner inside it. Until either end
/// meets a corner, that is the highest of two lines and a level.
pub(super) fn best_within(curve: &Curve, near: i64, far: i64) -> Curve {
    let corners = &curve.0[..];
    let mut result = Curve(Vec::with_capacity(corners.len()));
    let (mut time, last) = (curve.start(), curve.end() - near);
    // The corners in `first..next` are inside the window.
    let (mut first, mut next, mut inside) = (0, 0, Fold::<Best>::new());
    while time <= last {
        while next < corners.len() && corners[next].time - far <= time {
            inside.push((), Best(corners[next].value));
            next += 1;
        }
        while first < next && corners[first].time - near <= time {
            inside.pop();
            first += 1;
        }
        if first == corners.len() {
            result.push(time, corners[first - 1].value);
            break;
        }
        let entry = corners.get(next).map_or(i64::MAX, |corner| corner.time - far);
        let end = entry.min(corners[first].time - near);
        let level = inside.total().0;
        let line = |after: usize, offset: i64| match corners.get(after) {
            Some(&to) if max(corners[after - 1].value, to.value) > level => (
                between(corners[after - 1], to, time + offset),
                between(corners[after - 1], to, end + offset),
            ),
            _ => (level, level),
        };
        highest(time, end, [line(first, near), (level, level), line(next, far)], &mut result);
        time = end;
    }
    result
}

/// Adds the upper edge of three lines, up to but not including `end`.
#[inline(always)]
fn highest(start: i64, end: i64, lines: [Line; 3], result: &mut Curve) {
    let better = |a: Line, b: Line| if (b.0 > a.0) | ((b.0 == a.0) & (b.1 > a.1)) { b } else { a };
    let mut top = better(better(lines[0], lines[1]), lines[2]);
    result.push(start, top.0);
    let highest_end = max(max(lines[0].1, lines[1].1), lines[2].1);
    while top.1 < highest_end {
        let overtakes = |line: &Line| {
            Some((crossing(start, end, top, *line).filter(|_| line.1 > top.1)?, *line))
        };
        let Some((corner, line)) =
            lines.iter().filter_map(overtakes).min_by_key(|next| next.0.time)
        else {
            break;
        };
        if corner.time < end {
            result.push(corner.time, corner.value);
        }
        top = line;
    }
}

/// Unbounded until, which is `rest` past the end.
///
/// Where guard and goal are lines that do not cross, it is `max(goal, min(guard, level))`, and
/// the level is the result at the end of that stretch, as far as the guard allows it.
pub(super) fn until(guard: &Curve, goal: &Curve, mut rest: f64) -> Curve {
    let mut both = Vec::with_capacity(guard.0.len().max(goal.0.len()));
    guard.zip(goal, |time, guard, goal| both.push((time, guard, goal)));
    let mut result = Curve(Vec::with_capacity(both.len()));
    let (last, last_guard, last_goal) = both[both.len() - 1];
    rest = Extreme::Max.until(last_guard, last_goal, rest);
    result.push(-last, rest);
    for pair in both.windows(2).rev() {
        let ((start, guard_before, goal_before), (end, guard_after, goal_after)) =
            (pair[0], pair[1]);
        let (guard, goal) = ((guard_before, guard_after), (goal_before, goal_after));
        let mut level = rest;
        if end - start > 1 {
            // The guard is not needed at the goal itself: one that fails only by a tie there held.
            let just_before = if guard.1 == -TIE && guard.0 > 0.0 { TIE } else { guard.1 };
            level = min(just_before, rest);
            let mut meets = [guard, goal]
                .map(|line| crossing(start, end, line, (level, level)).map(|c| c.time));
            meets.sort_unstable();
            for time in meets.into_iter().rev().flatten().filter(|time| *time > start) {
                let goal = between(
                    Corner { time: start, value: goal.0 },
                    Corner { time: end, value: goal.1 },
                    time,
                );
                result.push(-time, max(goal, level));
            }
        }
        rest = Extreme::Max.until(guard.0, goal.0, level);
        result.push(-start, rest);
    }
    result.turned(1.0, true)
}
