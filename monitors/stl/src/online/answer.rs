use simwatch_monitors::Verdict;

use crate::margin::{FALSE, Readings, TRUE, holds, robustness};

/// What is known of a formula at one instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// The instant that it is about.
    pub time: f64,
    /// Whether the Boolean answer is known. No later sample can change it.
    pub resolved: bool,
    /// Whether the formula is known to hold.
    pub satisfied: bool,
    /// The robustness, once that is settled, or NaN if it depends on a missing value. Until then
    /// it is the margin so far: the bound that decides, or else the one that is finite.
    pub value: f64,
    /// The robustness is at least this, whatever is missing or still to come.
    pub lower: f64,
    /// The robustness is at most this.
    pub upper: f64,
}

impl Answer {
    pub(super) const UNKNOWN: Self = Self {
        time: f64::NAN,
        resolved: false,
        satisfied: false,
        value: f64::NAN,
        lower: FALSE,
        upper: TRUE,
    };

    /// `resolved` and `satisfied` in one.
    pub fn verdict(&self) -> Verdict {
        match (self.resolved, self.satisfied) {
            (false, _) => Verdict::Inconclusive,
            (true, true) => Verdict::Satisfied,
            (true, false) => Verdict::Violated,
        }
    }

    #[inline(always)]
    pub(super) fn bounded(time: f64, (lower, upper): (f64, f64)) -> Self {
        let (satisfied, violated) = (holds(lower), !holds(upper));
        let (lower, upper) = (robustness(lower), robustness(upper));
        let value = if satisfied | (upper == TRUE) { lower } else { upper };
        Self { time, resolved: satisfied | violated, satisfied, value, lower, upper }
    }

    #[inline(always)]
    pub(super) fn exact(time: f64, margin: f64) -> Self {
        let value = robustness(margin);
        Self { time, resolved: true, satisfied: holds(margin), value, lower: value, upper: value }
    }

    pub(super) fn settled(time: f64, margins: &Readings<f64>) -> Self {
        Self { value: margins.robustness(), ..Self::bounded(time, (margins.lower, margins.upper)) }
    }
}
