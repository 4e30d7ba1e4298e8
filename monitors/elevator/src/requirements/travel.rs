use serde::Deserialize;
use simwatch_monitors::{Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Time, elevator::*};

use crate::machines::{CarArrives, PendingCall, pending_calls};

/// R-T6: a trip ends only at a floor with a pending call. Levelling is not a trip.
#[derive(Debug, Default)]
pub struct NoNeedlessStops {
    stops: u64,
}

impl Monitor for NoNeedlessStops {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T6", "The car stops only where a call is pending")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.uses::<PendingCall>();
        on.explain_with::<DesiredFloor>();
        on.explain_with::<Drive>();
        on.event(|me, &CarArrives { floor, .. }, cx| {
            me.stops += 1;
            let is_called = pending_calls(cx, [floor]).next().is_some();
            cx.check(
                is_called,
                format_args!("the car stopped at floor {floor} with no call pending there"),
            );
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("stops", self.stops);
    }
}

/// R-T9: every trip to another floor is commanded fast, with no long crawl at either end.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FastWhenPractical {
    /// How long the car may stay at slow speed before it speeds up. The default is 500 ms.
    pub max_hesitation: Time,
    /// How many metres it may crawl at slow speed before it stops. The default is 2.
    pub max_crawl: f64,
    #[serde(skip)]
    trip: Trip,
}

#[derive(Debug, Default)]
struct Trip {
    slow_speed: f64,
    was_fast: bool,
    crawling_since: Option<Time>,
    longest_crawl: f64,
}

impl Default for FastWhenPractical {
    fn default() -> Self {
        Self { max_hesitation: Time::millis(500), max_crawl: 2.0, trip: Trip::default() }
    }
}

impl Monitor for FastWhenPractical {
    fn requirement(&self) -> Requirement {
        Requirement::new("R-T9", "The drive is commanded fast whenever that is practical")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, shaft: &Shaft, _| me.trip.slow_speed = shaft.slow_speed);
        on.change(|me, command: &Drive, _| me.trip.was_fast |= command.speed == Speed::Fast);
        on.change(|me, &DriveSpeed { speed, .. }, cx| {
            let trip = &mut me.trip;
            if speed == trip.slow_speed {
                trip.crawling_since = Some(cx.now());
            } else if let Some(since) = trip.crawling_since.take() {
                let duration = cx.now() - since;
                let metres = duration.as_secs_f64() * trip.slow_speed;
                trip.longest_crawl = trip.longest_crawl.max(metres);
                if speed > trip.slow_speed && duration > me.max_hesitation {
                    cx.warning(format_args!(
                        "the car stayed slow for {duration:.2} before it sped up"
                    ));
                } else if trip.was_fast && metres > me.max_crawl {
                    cx.warning(format_args!("the car braked early, and crawled for {metres:.2} m"));
                }
            }
        });
        on.event(|me, &CarArrives { floor, from }, cx| {
            let was_fast = std::mem::take(&mut me.trip.was_fast);
            if floor != from {
                cx.check(
                    was_fast,
                    format_args!("fast was never commanded from floor {from} to floor {floor}"),
                );
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("longest_crawl", self.trip.longest_crawl);
    }
}

/// The car really exceeds slow speed on every trip to another floor, whatever was commanded.
#[derive(Debug, Default)]
pub struct FastSpeedReached {
    trip_peak: f64,
    top_speed: f64,
}

impl Monitor for FastSpeedReached {
    fn requirement(&self) -> Requirement {
        Requirement::new("fast-speed", "The car exceeds slow speed between floors")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, motion: &DriveSpeed, _| me.trip_peak = me.trip_peak.max(motion.speed));
        on.event(|me, &CarArrives { floor, from }, cx| {
            let peak = std::mem::take(&mut me.trip_peak);
            me.top_speed = me.top_speed.max(peak);
            if floor != from {
                cx.check(
                    peak > cx.latest::<Shaft>(()).slow_speed,
                    format_args!(
                        "the car reached only {peak:.2} m/s from floor {from} to floor {floor}"
                    ),
                );
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("top_speed", self.top_speed.max(self.trip_peak));
    }
}
