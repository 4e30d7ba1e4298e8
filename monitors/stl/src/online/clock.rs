use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::TimeBase;

/// Turns float times into ticks when the largest of them is not known beforehand.
///
/// As times grow, floats get coarser than a tick, and their rounding would move samples across
/// the edges of windows. So each time snaps as a whole trace of its size would.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    base: TimeBase,
    snap: TimeBase,
    ticks_per_snap: i64,
    /// `snap` suits times of smaller magnitude.
    limit: f64,
}

impl Clock {
    pub(super) fn new(base: TimeBase) -> Self {
        Self { base, snap: base, ticks_per_snap: 1, limit: 0.0 }
    }

    /// Ticks fine enough for any bound, and coarse enough for a long run from `first`.
    pub(super) fn base_for(first: f64) -> TimeBase {
        TimeBase::for_floats_up_to(first.abs().max(1.0)).with_unit(simwatch_payloads::Time::secs(1))
    }

    #[inline(always)]
    pub(super) fn ticks(&mut self, time: f64) -> Result<i64, Diagnostic> {
        if time.abs() < self.limit {
            Ok(self.snap.ticks(time) * self.ticks_per_snap)
        } else {
            self.rescale(time)
        }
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
        self.limit = power.min(largest);
        let snap = TimeBase::for_floats_up_to(power.next_down());
        let ratio = self.base.ticks_per_unit() / snap.ticks_per_unit();
        let divides = ratio > 1.5 && (ratio - ratio.round()).abs() < 1e-6;
        (self.snap, self.ticks_per_snap) =
            if divides { (snap, ratio.round() as i64) } else { (self.base, 1) };
        Ok(self.snap.ticks(time) * self.ticks_per_snap)
    }
}
