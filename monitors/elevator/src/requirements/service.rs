use serde::Deserialize;
use simwatch_monitors::{Context, Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Time, elevator::*};

use crate::machines::{DoorsOpening, NearestFloor};

/// While anyone waits or rides, someone is delivered every so often.
///
/// A controller that hangs, or reopens for ever, breaks none of the other requirements.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Progress {
    /// The longest time with no delivery. The default is 10 minutes.
    pub limit: Time,
    #[serde(skip)]
    gaps: Gaps,
}

#[derive(Debug, Default)]
struct Gaps {
    delivered: u32,
    since: Option<Time>,
    longest: Time,
}

impl Gaps {
    fn close(&mut self, now: Time) {
        self.longest = self.longest.max(now - self.since.take().unwrap_or(now));
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self { limit: Time::secs(600), gaps: Gaps::default() }
    }
}

impl Monitor for Progress {
    fn requirement(&self) -> Requirement {
        Requirement::new("progress", "While people wait or ride, deliveries keep coming")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.explain_with::<Drive>();
        on.explain_with::<DoorMotor>();
        let stall = on.timer(|me, _, cx| {
            let Headcount { waiting, riding, .. } = cx.latest(());
            let DesiredFloor { floor, .. } = cx.latest(());
            let limit = me.limit;
            cx.warning(format_args!(
                "nobody was delivered for {limit}, with {waiting} waiting and {riding} riding; the target is floor {floor}"
            ));
        });
        on.change(move |me, count: &Headcount, cx| {
            if count.delivered > std::mem::replace(&mut me.gaps.delivered, count.delivered) {
                if stall.is_running(cx) {
                    cx.pass();
                }
                stall.cancel(cx);
                me.gaps.close(cx.now());
            }
            if count.waiting + count.riding > 0 && me.gaps.since.is_none() {
                me.gaps.since = Some(cx.now());
                stall.start(cx, me.limit);
            }
        });
        on.end(|me, cx| me.gaps.close(cx.now()));
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("longest_gap", self.gaps.longest);
    }
}

/// The floor indicator is right when a door opens, and never more than a floor out on the way.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HonestIndicator {
    /// How long it may be more than a floor out. The default is 500 ms.
    pub grace: Time,
}

impl Default for HonestIndicator {
    fn default() -> Self {
        Self { grace: Time::millis(500) }
    }
}

impl Monitor for HonestIndicator {
    fn requirement(&self) -> Requirement {
        Requirement::new("floor-indicator", "The indicator shows where the car is")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        fn floors<M>(cx: &Context<'_, M>) -> (Floor, Floor) {
            (cx.latest::<CarPositionIndicator>(()).floor, cx.latest::<NearestFloor>(()).floor)
        }
        on.event(|_, _: &DoorsOpening, cx| {
            let (shown, truth) = floors(cx);
            cx.check(
                shown == truth,
                format_args!("the indicator shows {shown} as a door opens at floor {truth}"),
            );
        });
        on.uses::<NearestFloor>();
        on.held(
            self.grace,
            |_, cx| matches!(floors(cx), (shown, truth) if shown.abs_diff(truth) > 1),
            |_, cx| {
                let (shown, truth) = floors(cx);
                cx.warning(format_args!(
                    "the indicator shows {shown} while the car is near floor {truth}"
                ));
            },
        );
    }
}

/// Counts the times that the car is overloaded, and expects each overload to be shed.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OverweightEpisodes {
    /// How long an overload may last. The default is 2 minutes.
    pub limit: Time,
    #[serde(skip)]
    episodes: u64,
}

impl Default for OverweightEpisodes {
    fn default() -> Self {
        Self { limit: Time::secs(120), episodes: 0 }
    }
}

impl Monitor for OverweightEpisodes {
    fn requirement(&self) -> Requirement {
        Requirement::new("overweight", "An overloaded car sheds its load")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        let overdue = on.timer(|me, _, cx| {
            let (limit, weight) = (me.limit, cx.latest::<CarWeight>(()).weight);
            let [front, back] = Hallway::BOTH.map(|hallway| cx.latest::<DoorMotor>((hallway, Side::Left)).command);
            cx.warning(format_args!("the car still weighs {weight} after {limit}; the doors are told {front} (front) and {back} (back)"));
        });
        on.change(move |me, alarm: &CarWeightAlarm, cx| {
            if alarm.ringing {
                me.episodes += 1;
                overdue.start(cx, me.limit);
            } else if overdue.is_running(cx) {
                overdue.cancel(cx);
                cx.pass();
            }
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("episodes", self.episodes);
    }
}
