//! The values that formulas take, and what stands in for data that is not there.
//!
//! A margin is a robustness that also carries the Boolean answer. A comparison works out whether
//! it holds, and gives a positive margin if it does and a negative one if not. Where its sides are
//! level, the size is [`TIE`] in place of zero. Minimum and maximum then do Boolean logic on the
//! sign and robustness on the size in one instruction, and `2 > 2` is false with robustness 0.

use simwatch_expr::Comparison;

pub(crate) const TRUE: f64 = f64::INFINITY;
pub(crate) const FALSE: f64 = f64::NEG_INFINITY;
/// The smallest normal float. Signed zeros would not do, since hardware minima do not order them.
pub(crate) const TIE: f64 = f64::MIN_POSITIVE;

#[inline(always)]
pub(crate) fn holds(margin: f64) -> bool {
    margin > 0.0
}

#[inline(always)]
pub(crate) fn robustness(margin: f64) -> f64 {
    if margin.abs() <= TIE { 0.0 } else { margin }
}

/// Unlike `f64::min`, one instruction. It gives `b` if `a` is NaN.
#[inline(always)]
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The margin of a comparison, at least `least` in size, or NaN if a side is.
#[inline(always)]
pub(crate) fn compare(relation: Comparison, left: f64, right: f64, least: f64) -> f64 {
    // Two equal infinities are NaN apart, which `max` turns into a tie.
    let size = max((left - right).abs(), least);
    let margin = match relation {
        Comparison::Equal if left == right => least,
        Comparison::Unequal if left == right => 0.0 - least,
        _ if relation.holds(left, right) => size,
        _ => 0.0 - size,
    };
    if left.is_nan() | right.is_nan() { f64::NAN } else { margin }
}

/// Whether an operator wants all of its operands (`Min`) or any (`Max`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extreme {
    Min,
    Max,
}

impl Extreme {
    #[inline(always)]
    pub(crate) fn of(self, a: f64, b: f64) -> f64 {
        if self == Self::Min { min(a, b) } else { max(a, b) }
    }

    /// The extreme of nothing.
    #[inline(always)]
    pub(crate) fn identity(self) -> f64 {
        if self == Self::Min { TRUE } else { FALSE }
    }

    #[inline(always)]
    pub(crate) fn dual(self) -> Self {
        if self == Self::Min { Self::Max } else { Self::Min }
    }

    /// The factor that turns this extreme into a maximum.
    pub(crate) fn sign(self) -> f64 {
        if self == Self::Min { -1.0 } else { 1.0 }
    }

    /// One step of until (`Max`) or of its dual: the goal now, or the guard now and `rest` next.
    #[inline(always)]
    pub(crate) fn until(self, guard: f64, goal: f64, rest: f64) -> f64 {
        self.of(goal, self.dual().of(guard, rest))
    }
}

/// What is assumed of the time after the last sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    /// There is none, and a window uses what it has. This gives the robustness.
    Cut,
    /// The trace is over, and a bounded window that it cuts short would have seen this margin.
    Over(f64),
    /// The trace goes on, and everything still to come has this margin.
    Open(f64),
}

impl Ending {
    /// The margin that an operator finds past the end. `is_awaited` if it needed data there.
    pub(crate) fn beyond(self, is_awaited: bool) -> Option<f64> {
        match self {
            Self::Over(margin) if is_awaited => Some(margin),
            Self::Open(margin) => Some(margin),
            _ => None,
        }
    }
}

/// One way to fill in what is not known.
///
/// Negations are pushed down to the comparisons, so every operator is monotone. Filling in false
/// throughout therefore gives a lower bound and true an upper one, with no three-valued kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    /// The margin of a comparison that lacks a value.
    pub(crate) missing: f64,
    pub(crate) ending: Ending,
}

impl Reading {
    pub(crate) const LOWER: Self = Self { missing: FALSE, ending: Ending::Over(FALSE) };
    pub(crate) const UPPER: Self = Self { missing: TRUE, ending: Ending::Over(TRUE) };
    pub(crate) const CUT_LOWER: Self = Self { missing: FALSE, ending: Ending::Cut };
    pub(crate) const CUT_UPPER: Self = Self { missing: TRUE, ending: Ending::Cut };
}

#[inline(always)]
pub(crate) fn or_missing(margin: f64, missing: f64) -> f64 {
    if margin.is_nan() { missing } else { margin }
}

/// The same result under each [`Reading`].
#[derive(Clone, Debug)]
pub(crate) struct Readings<T> {
    pub(crate) lower: T,
    pub(crate) upper: T,
    pub(crate) cut_lower: T,
    pub(crate) cut_upper: T,
}

impl<T> Readings<T> {
    pub(crate) fn map<U>(&self, mut each: impl FnMut(&T) -> U) -> Readings<U> {
        Readings {
            lower: each(&self.lower),
            upper: each(&self.upper),
            cut_lower: each(&self.cut_lower),
            cut_upper: each(&self.cut_upper),
        }
    }
}

impl Readings<f64> {
    /// NaN if it depends on a missing value.
    pub(crate) fn robustness(&self) -> f64 {
        let [least, most] = [self.cut_lower, self.cut_upper].map(robustness);
        if least == most { least } else { f64::NAN }
    }
}
