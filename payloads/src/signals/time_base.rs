use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;

use crate::Time;

/// What the integer times of a [`Batch`](super::Batch) mean.
///
/// People write and read times in *units*: seconds where the source's time unit is known, and
/// otherwise whatever its time column counts. A *tick* is the fraction of a unit that is stored.
///
/// ```
/// # use simwatch_payloads::signals::TimeBase;
/// let base = TimeBase::for_floats_up_to(1.7e9);
/// assert_eq!(base.ticks(1.7e9 + 0.1 + 0.2) - base.ticks(1.7e9), base.ticks(0.3));
/// assert_eq!(base.units(base.ticks(1_700_000_000.3)), 1_700_000_000.3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimeBase {
    ticks_per_unit: f64,
    in_seconds: bool,
}

impl TimeBase {
    /// A tick is a nanosecond, as in a simulation.
    pub const NANOSECONDS: Self = Self { ticks_per_unit: 1e9, in_seconds: true };

    /// The unit is unknown, and a tick is its `decimals`-th decimal place.
    pub fn unitless(decimals: i32) -> Self {
        Self { ticks_per_unit: 10_f64.powi(decimals), in_seconds: false }
    }

    /// The base for float times of unknown unit whose magnitude is at most `largest`.
    ///
    /// A tick is the ninth decimal place, or the ninth digit of times that are all below 1.
    /// Where floats of that size are too coarse for it, it is the first power of ten that spans
    /// four of their steps, so that rounding errors snap away: a microsecond for epoch seconds.
    pub fn for_floats_up_to(largest: f64) -> Self {
        let largest = if largest.is_normal() { largest.abs() } else { 1.0 };
        let resolved = -(4.0 * (largest.next_up() - largest)).log10().ceil();
        let wanted = 9.0 - largest.log10().ceil().min(0.0);
        Self::unitless(resolved.min(wanted).clamp(-290.0, 290.0) as i32)
    }

    /// The same ticks, given that what was one unit lasts `unit`. Units are seconds from then on.
    #[must_use]
    pub fn with_unit(self, unit: Time) -> Self {
        let ticks_per_unit = self.ticks_per_unit * 1e9 / unit.as_nanos() as f64;
        Self { ticks_per_unit, in_seconds: true }
    }

    /// Whether the time unit is known, so that units are seconds.
    pub fn in_seconds(self) -> bool {
        self.in_seconds
    }

    /// How many ticks make a unit.
    pub fn ticks_per_unit(self) -> f64 {
        self.ticks_per_unit
    }

    /// The tick nearest to a time or a bound given in units. It saturates.
    #[inline]
    pub fn ticks(self, units: f64) -> i64 {
        let ticks = units * self.ticks_per_unit;
        // `round` is a library call on baseline x86-64. Just under a half keeps whole numbers whole.
        (ticks + 0.5_f64.next_down().copysign(ticks)) as i64
    }

    /// The tick nearest to a bound that was written with a unit of its own, as in `200ms`.
    pub fn ticks_of(self, time: Time) -> Result<i64, Diagnostic> {
        if !self.in_seconds {
            return Err(Diagnostic::new(format!(
                "`{time}` has a unit, but the unit of the trace's times is not known"
            ))
            .hint("state it, as in `--time-unit s`, or write the number with no unit"));
        }
        let is_exact = self == Self::NANOSECONDS || time == Time::FOREVER;
        Ok(if is_exact { time.as_nanos() } else { self.ticks(time.as_secs_f64()) })
    }

    /// A time in nanoseconds, with a second for each unit. It saturates.
    #[inline]
    pub fn time(self, ticks: i64) -> Time {
        let nanos_per_tick = (1e9 / self.ticks_per_unit) as i64;
        if nanos_per_tick as f64 * self.ticks_per_unit == 1e9 {
            Time::nanos(ticks) * nanos_per_tick
        } else {
            Time::from_secs_f64(self.units(ticks))
        }
    }

    /// A time or a length of time in units, for reports.
    #[inline]
    pub fn units(self, ticks: i64) -> f64 {
        let per_unit = self.ticks_per_unit as i64;
        if ticks.unsigned_abs() < 1 << f64::MANTISSA_DIGITS || !(1..i64::MAX).contains(&per_unit) {
            return ticks as f64 / self.ticks_per_unit;
        }
        // Converting such a count whole would round twice, and print epoch times with stray digits.
        let rest = ticks % per_unit;
        let correction = per_unit as f64 / self.ticks_per_unit;
        (ticks / per_unit) as f64 * correction + rest as f64 / self.ticks_per_unit
    }
}
