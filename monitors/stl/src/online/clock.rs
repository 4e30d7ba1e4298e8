use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::TimeBase;

/// Turns float times into ticks when the largest of them is not known beforehand.
///
/// As times grow, floats get coarser than a tick, and their rounding would move samples across
/// the edges of windows. So each time snaps as a whole trace of its size would.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    base: TimeBase,
    snaps_per_unit: f64,
    ticks_per_snap: i64,
    /// They suit times of smaller magnitude.
    limit: f64,
}

impl Clock {
    pub(super) fn new(base: TimeBase) -> Self {
        Self { base, snaps_per_unit: 0.0, ticks_per_snap: 1, limit: 0.0 }
    }

    /// Ticks fine enough for any bound, and coarse enough for a long run from `first`.
    pub(super) fn base_for(first: f64) -> TimeBase {
        TimeBase::for_floats_up_to(first.abs().max(1.0)).with_unit(simwatch_payloads::Time::secs(1))
    }

    #[inline(always)]
    pub(super) fn ticks(&mut self, time: f64) -> Result<i64, Diagnostic> {
        if time.abs() < self.limit { Ok(self.snapped(time)) } else { self.rescale(time) }
    }

    #[inline(always)]
    fn snapped(&self, time: f64) -> i64 {
        // Floats of this size are a whole unit apart, so adding one rounds, and leaves the count
        // in the low bits. A snap spans four steps of a float, so the count is at most 2^51.
        const WHOLE: f64 = (3_u64 << 51) as f64;
        let snaps = (time * self.snaps_per_unit + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits());
        snaps as i64 * self.ticks_per_snap
    }

    #[cold]
    fn rescale(&mut self, time: f64) -> Result<i64, Diagnostic> {
        if !time.is_finite() {
            return Err(Diagnostic::new(format!("the time of this sample is {time}"))
                .hint("every sample needs a finite time"));
        }
        let largest = 0.99 * i64::MAX as f64 / self.base.ticks_per_unit();
        if time.abs() >= largest {
            return Err(Diagnostic::new(format!(
                "the time {time} is too large for this monitor's ticks"
            ))
            .hint("give times in a larger unit, or set a coarser `time_base` in the options"));
        }
        // The next power of two, up to which floats keep their present spacing.
        let power = f64::from_bits(time.abs().max(1.0).to_bits() >> 52 << 52) * 2.0;
        let coarsest = TimeBase::for_floats_up_to(power.next_down()).ticks_per_unit();
        let snaps_per_unit = coarsest.min(self.base.ticks_per_unit());
        let ratio = self.base.ticks_per_unit() / snaps_per_unit;
        // Below a nanosecond, whoever chose the base knows better.
        if (ratio - ratio.round()).abs() > 1e-6 || ratio > 1.0 && coarsest >= 1e9 {
            return Ok(self.base.ticks(time));
        }
        *self = Self {
            snaps_per_unit,
            ticks_per_snap: ratio.round() as i64,
            limit: power.min(largest),
            ..*self
        };
        Ok(self.snapped(time))
    }
}
