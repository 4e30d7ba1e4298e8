//! How the cruise control reaches and holds its set speed.

use serde::Deserialize;
use simwatch_monitors::{Context, Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Time, vehicle::*};

use crate::{
    Phase, SetPoint,
    obligation::{must_recover, speed},
};

fn holding<M>(cx: &Context<'_, M>) -> Option<SetPoint> {
    Some(cx.latest::<SetPoint>(())).filter(|set| set.phase == Phase::Holding)
}

/// A new set speed is reached within a time that grows with the step.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settling {
    /// The time allowed for any step. The default is 6 s.
    pub base: Time,
    /// The further time for each m/s of the step. The default is 1.5 s.
    pub per_unit: Time,
    #[serde(skip)]
    since: Time,
    #[serde(skip)]
    longest: Option<Time>,
}

impl Default for Settling {
    fn default() -> Self {
        Self { base: Time::secs(6), per_unit: Time::millis(1500), since: Time::ZERO, longest: None }
    }
}

impl Monitor for Settling {
    fn requirement(&self) -> Requirement {
        Requirement::new("settling", "Cruise control reaches a new set speed in good time")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<SetPoint>();
        let deadline = on.timer(|me, _, cx| {
            let (SetPoint { to, .. }, waited) = (cx.latest(()), cx.now() - me.since);
            cx.warning(format!(
                "the speed is {:.1} m/s, {waited:.1} after {to:.1} m/s was set",
                speed(cx)
            ));
        });
        on.event(move |me, set: &SetPoint, cx| {
            if set.phase == Phase::Holding && deadline.is_running(cx) {
                me.longest = me.longest.max(Some(cx.now() - me.since));
                cx.pass();
            }
            deadline.cancel(cx);
            if set.phase == Phase::Approaching {
                let for_step =
                    Time::from_secs_f64(me.per_unit.as_secs_f64() * (set.to - set.from).abs());
                me.since = cx.now();
                deadline.start(cx, me.base + for_step);
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("longest", self.longest);
    }
}

/// On reaching a set speed, the car goes only a little past it.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overshoot {
    /// How many m/s past it. The default is 1.
    pub limit: f64,
    /// For how long after reaching it that counts as overshoot. The default is 10 s.
    pub window: Time,
    #[serde(skip)]
    until: Time,
    #[serde(skip)]
    largest: Option<f64>,
}

impl Default for Overshoot {
    fn default() -> Self {
        Self { limit: 1.0, window: Time::secs(10), until: Time::ZERO, largest: None }
    }
}

impl Monitor for Overshoot {
    fn requirement(&self) -> Requirement {
        Requirement::new("overshoot", "Cruise control hardly overshoots a new set speed")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.event(|me, _: &SetPoint, cx| me.until = cx.now() + me.window);
        must_recover(
            on,
            Time::ZERO,
            |me, cx| {
                let beyond = holding(cx).filter(|_| cx.now() <= me.until)?.beyond(speed(cx));
                me.largest = Some(me.largest.unwrap_or(0.0).max(beyond));
                Some(beyond <= me.limit)
            },
            |me, cx| {
                let SetPoint { to, .. } = cx.latest(());
                format!("the speed went more than {} m/s past the set {to:.1} m/s", me.limit)
            },
        );
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("largest", self.largest);
    }
}

/// Once the set speed is reached, hills and shifts take the car off it only briefly.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpeedTracking {
    /// How many m/s off counts. The default is 1.
    pub tolerance: f64,
    /// For how long it may be further off. The default is 5 s.
    pub grace: Time,
    #[serde(skip)]
    largest_error: Option<f64>,
}

impl Default for SpeedTracking {
    fn default() -> Self {
        Self { tolerance: 1.0, grace: Time::secs(5), largest_error: None }
    }
}

impl Monitor for SpeedTracking {
    fn requirement(&self) -> Requirement {
        Requirement::new("speed-tracking", "Cruise control holds the set speed")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<SetPoint>();
        on.explain_with::<Gear>();
        must_recover(
            on,
            self.grace,
            |me, cx| {
                let error = (holding(cx)?.to - speed(cx)).abs();
                me.largest_error = Some(me.largest_error.unwrap_or(0.0).max(error));
                Some(error <= me.tolerance)
            },
            |me, cx| {
                let (SetPoint { to, .. }, grace) = (cx.latest(()), me.grace);
                format!(
                    "the speed has been off the set {to:.1} m/s for {grace}, and is {:.1}",
                    speed(cx)
                )
            },
        );
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("largest_error", self.largest_error);
    }
}
