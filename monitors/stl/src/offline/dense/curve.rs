//! Piecewise linear functions of time.
//!
//! Times are integers, scaled so that a trace spans up to 2^60 steps. That is finer than a float,
//! and shifting by a bound is exact. A jump is a line one step long: nothing lies inside it, so
//! infinite and missing values are never interpolated.

use crate::margin::{TIE, max, min};

#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    pub(super) time: i64,
    pub(super) value: f64,
}

/// Corners in order of time.
#[derive(Clone, Debug)]
pub(super) struct Curve(pub(super) Vec<Corner>);

/// A line's values at the two ends of some stretch of time.
pub(super) type Line = (f64, f64);

/// The value at `time` on the line from `a` to `b`.
#[inline(always)]
pub(super) fn between(a: Corner, b: Corner, time: i64) -> f64 {
    if time == a.time || a.value == b.value {
        return a.value;
    }
    if time == b.time {
        return b.value;
    }
    let value = a.value + (b.value - a.value) * ((time - a.time) as f64 / (b.time - a.time) as f64);
    // Rounding must not carry a value past an end, where it could have the other sign.
    max(min(a.value, b.value), min(max(a.value, b.value), value))
}

/// Where two lines from `start` to `end` cross, if they do. That is strictly inside, unless they
/// differ at an end only by how a tie was decided.
#[inline(always)]
pub(super) fn crossing(start: i64, end: i64, a: Line, b: Line) -> Option<Corner> {
    if !((a.0 < b.0) & (a.1 > b.1) | (a.0 > b.0) & (a.1 < b.1)) || end - start < 2 {
        return None;
    }
    let (before, after) = (a.0 - b.0, a.1 - b.1);
    if before.abs() <= 2.0 * TIE {
        return Some(Corner { time: start, value: a.0 });
    }
    if after.abs() <= 2.0 * TIE {
        return Some(Corner { time: end, value: a.1 });
    }
    let share = before / (before - after);
    let time = start + ((end - start) as f64 * share) as i64;
    // The flatter line gives the better value, and an exact one if it is level.
    let line = if (a.1 - a.0).abs() < (b.1 - b.0).abs() { a } else { b };
    let value = if line.0 == line.1 { line.0 } else { line.0 + (line.1 - line.0) * share };
    Some(Corner { time: time.clamp(start + 1, end - 1), value })
}

impl Curve {
    pub(super) fn flat(start: i64, end: i64, value: f64) -> Self {
        let mut curve = Self(vec![Corner { time: start, value }]);
        curve.push(end, value);
        curve
    }

    /// Joins samples by steps if `jumps`. If not, a line to a value that is not finite has that
    /// value all along.
    pub(super) fn with_jumps(samples: impl Iterator<Item = Corner>, jumps: bool) -> Self {
        let mut curve = Self(Vec::new());
        for sample in samples {
            if let Some(&last) = curve.0.last()
                && (jumps || !last.value.is_finite() || !sample.value.is_finite())
            {
                let holds = jumps || last.value.is_nan() || sample.value.is_finite();
                let inside = if holds { last.value } else { sample.value };
                curve.push((last.time + 1).min(sample.time - 1), inside);
                curve.push(sample.time - 1, inside);
            }
            curve.push(sample.time, sample.value);
        }
        curve
    }

    pub(super) fn start(&self) -> i64 {
        self.0[0].time
    }

    pub(super) fn end(&self) -> i64 {
        self.0[self.0.len() - 1].time
    }

    /// Adds a corner, unless there is one as late. A level stretch keeps only its ends.
    #[inline(always)]
    pub(super) fn push(&mut self, time: i64, value: f64) {
        match &mut self.0[..] {
            [.., last] if last.time >= time => {}
            [.., before, last] if (before.value == value) & (last.value == value) => {
                last.time = time
            }
            _ => self.0.push(Corner { time, value }),
        }
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { corners: &self.0, next: 0 }
    }

    /// Visits each corner of either curve, and each crossing, with the values of both.
    #[inline(always)]
    pub(super) fn zip(&self, other: &Self, mut visit: impl FnMut(i64, f64, f64)) {
        let (a, b) = (&self.0[..], &other.0[..]);
        let (mut time, mut values) = (a[0].time, (a[0].value, b[0].value));
        visit(time, values.0, values.1);
        let (mut i, mut j) = (1, 1);
        while i < a.len() && j < b.len() {
            let end = a[i].time.min(b[j].time);
            let value = |from: Corner, to: Corner| {
                if to.time == end { to.value } else { between(from, to, end) }
            };
            let ends = (value(a[i - 1], a[i]), value(b[j - 1], b[j]));
            if let Some(level) = crossing(time, end, (values.0, ends.0), (values.1, ends.1))
                && time < level.time
                && level.time < end
            {
                visit(level.time, level.value, level.value);
            }
            visit(end, ends.0, ends.1);
            (i, j) = (i + usize::from(a[i].time == end), j + usize::from(b[j].time == end));
            (time, values) = (end, ends);
        }
    }

    /// For an operation that is linear wherever its operands keep their order.
    pub(super) fn combine(&self, other: &Self, mut operation: impl FnMut(f64, f64) -> f64) -> Self {
        let corners = self.0.len() + other.0.len();
        let mut result = Self(Vec::with_capacity(corners + corners / 4));
        self.zip(other, |time, a, b| result.push(time, operation(a, b)));
        result
    }

    /// Times `sign`, and with time reversed if `mirrors`. Doing it twice undoes it.
    pub(super) fn turned(mut self, sign: f64, mirrors: bool) -> Self {
        if mirrors {
            self.0.reverse();
        }
        if mirrors || sign < 0.0 {
            for corner in &mut self.0 {
                *corner = Corner {
                    time: if mirrors { -corner.time } else { corner.time },
                    value: sign * corner.value,
                };
            }
        }
        self
    }

    /// What this curve is `delay` later. It ends that much sooner, and may be empty.
    pub(super) fn advanced(self, delay: i64) -> Self {
        if delay == 0 {
            return self;
        }
        let (mut result, from) = (Self(Vec::new()), self.start() + delay);
        if from <= self.end() {
            result.push(self.start(), self.cursor().value_at(from));
            self.0.iter().for_each(|corner| result.push(corner.time - delay, corner.value));
        }
        result
    }

    /// The curve from `start` that is this one up to `last`, and then `value` up to `end`.
    pub(super) fn ending_in(mut self, start: i64, last: i64, end: i64, value: f64) -> Self {
        if last < start {
            return Self::flat(start, end, value);
        }
        if last < end {
            let at_last = self.cursor().value_at(last);
            self.0.truncate(self.0.partition_point(|corner| corner.time < last));
            self.push(last, at_last);
            self.push(last + 1, value);
            self.push(end, value);
        }
        self
    }
}

/// Reads a curve at times that never decrease.
pub(super) struct Cursor<'a> {
    corners: &'a [Corner],
    next: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    pub(super) fn value_at(&mut self, time: i64) -> f64 {
        while self.corners[self.next].time < time {
            self.next += 1;
        }
        between(self.corners[self.next.saturating_sub(1)], self.corners[self.next], time)
    }
}
