use std::collections::VecDeque;

use serde::Deserialize;
use simwatch_monitors::{Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Time, vehicle::*};

use crate::obligation::speed;

/// The speed stays in a band around the drive cycle, as on a dynamometer: from the cycle's lowest
/// speed within `allowance` either side, less the tolerance, to its highest, plus the tolerance.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CycleTracking {
    /// In m/s. The default is 2 km/h.
    pub tolerance: f64,
    /// How early or late the car may be. The default is 1 s.
    pub allowance: Time,
    /// The cycle's values that have stood within the allowance, each with when it began.
    #[serde(skip)]
    recent: VecDeque<(Time, f64)>,
    /// Speeds that only the cycle's future can excuse: when, and the cycle and the speed then.
    #[serde(skip)]
    doubtful: VecDeque<(Time, f64, f64)>,
    /// Whether the last speed that was judged has been warned of.
    #[serde(skip)]
    is_outside: bool,
    #[serde(skip)]
    largest_error: Option<f64>,
}

impl Default for CycleTracking {
    fn default() -> Self {
        let (recent, doubtful, is_outside, largest_error) = Default::default();
        let (tolerance, allowance) = (2.0 / 3.6, Time::secs(1));
        Self { tolerance, allowance, recent, doubtful, is_outside, largest_error }
    }
}

/// Whether a cycle that is at `other` and at `own` has come within `tolerance` of `speed`.
fn spans(own: f64, other: f64, speed: f64, tolerance: f64) -> bool {
    (own.min(other) - tolerance..=own.max(other) + tolerance).contains(&speed)
}

impl Monitor for CycleTracking {
    fn requirement(&self) -> Requirement {
        Requirement::new("cycle-tracking", "The car follows the drive cycle")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        // A nanosecond late, since timers fire before the values of their instant.
        let (patience, tolerance) = (self.allowance + Time::nanos(1), self.tolerance);
        let deadline = on.timer(move |me, timer, cx| {
            if let Some((time, cycle, speed)) =
                me.doubtful.pop_front_if(|doubt| doubt.0 + patience <= cx.now())
                && !std::mem::replace(&mut me.is_outside, true)
            {
                cx.warning(format!(
                    "at {time:.2} the speed was {speed:.2} m/s, and the cycle's {cycle:.2}"
                ));
            }
            if let Some(next) = me.doubtful.front() {
                timer.start(cx, next.0 + patience - cx.now());
            }
        });
        on.settled(move |me, cx| {
            let Cycle { active: true, speed: cycle } = cx.latest(()) else { return };
            let (now, speed) = (cx.now(), speed(cx));
            me.largest_error = Some(me.largest_error.unwrap_or(0.0).max((speed - cycle).abs()));
            me.recent.push_back((now, cycle));
            while me.recent.get(1).is_some_and(|next| next.0 <= now - me.allowance) {
                me.recent.pop_front();
            }
            let had_doubts = !me.doubtful.is_empty();
            me.doubtful.retain(|&(_, own, speed)| !spans(own, cycle, speed, tolerance));
            if had_doubts && me.doubtful.is_empty() {
                me.is_outside = false;
                cx.pass();
            }
            if me.recent.iter().rev().any(|past| spans(cycle, past.1, speed, tolerance)) {
                me.is_outside &= !me.doubtful.is_empty();
                cx.pass();
            } else {
                me.doubtful.push_back((now, cycle, speed));
            }
            match me.doubtful.front() {
                Some(first) => deadline.start(cx, first.0 + patience - now),
                None if had_doubts => deadline.cancel(cx),
                None => {}
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("largest_error", self.largest_error);
    }
}
