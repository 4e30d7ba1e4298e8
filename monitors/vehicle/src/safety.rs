//! What the cruise control must never do.

use serde::Deserialize;
use simwatch_monitors::{Context, Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{Payload, Time, vehicle::*};

use crate::obligation::{mode_in_control, must_recover, speed};

/// While the cruise control drives, a gap that is too short, as after a cut-in, is soon restored.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FollowingDistance {
    /// The least gap at a standstill, in metres. The default is 1.5.
    pub standing_gap: f64,
    /// The further gap, as the time that it takes at the car's speed. The default is 800 ms.
    pub time_gap: Time,
    /// For how long the gap may be shorter. The default is 6 s.
    pub grace: Time,
    #[serde(skip)]
    smallest_margin: Option<f64>,
}

impl Default for FollowingDistance {
    fn default() -> Self {
        Self {
            standing_gap: 1.5,
            time_gap: Time::millis(800),
            grace: Time::secs(6),
            smallest_margin: None,
        }
    }
}

impl FollowingDistance {
    fn least_gap(&self, cx: &Context<'_, Self>) -> f64 {
        self.standing_gap + self.time_gap.as_secs_f64() * speed(cx)
    }
}

impl Monitor for FollowingDistance {
    fn requirement(&self) -> Requirement {
        Requirement::new(
            "following-distance",
            "Cruise control keeps its distance from the car ahead",
        )
    }

    fn register(&self, on: &mut Handlers<Self>) {
        must_recover(
            on,
            self.grace,
            |me, cx| {
                let lead = mode_in_control(cx)
                    .map(|_| cx.latest::<Lead>(()))
                    .filter(|lead| lead.present)?;
                let margin = lead.gap - me.least_gap(cx);
                me.smallest_margin = Some(me.smallest_margin.unwrap_or(margin).min(margin));
                Some(margin >= 0.0)
            },
            |me, cx| {
                let (Lead { gap, .. }, least, grace) = (cx.latest(()), me.least_gap(cx), me.grace);
                format!(
                    "the gap has been too short for {grace}: {gap:.1} m where {least:.1} m is the least"
                )
            },
        );
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("smallest_margin", self.smallest_margin);
    }
}

/// With the lever on, the brake pedal closes the throttle, brakes the car and cancels the cruise
/// control.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BrakeOverride {
    /// How long that may take. The default is 400 ms.
    pub within: Time,
}

impl Default for BrakeOverride {
    fn default() -> Self {
        Self { within: Time::millis(400) }
    }
}

/// What is yet to happen, now that the driver brakes.
fn outstanding(cx: &Context<'_, BrakeOverride>) -> Option<&'static str> {
    let Actuators { throttle, brake } = cx.latest(());
    if throttle > 0.0 {
        Some("the throttle is still open")
    } else if brake <= 0.0 {
        Some("the brakes are still off")
    } else {
        cx.latest::<Cruise>(()).mode.is_engaged().then_some("cruise control is still engaged")
    }
}

impl Monitor for BrakeOverride {
    fn requirement(&self) -> Requirement {
        Requirement::new("brake-override", "The brake pedal overrides cruise control")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        must_recover(
            on,
            self.within,
            |_, cx| {
                let applies = cx.latest::<CruiseLever>(()).set_speed > 0.0
                    && cx.latest::<Pedals>(()).brake > 0.0;
                applies.then(|| outstanding(cx).is_none())
            },
            |me, cx| {
                format!(
                    "{} after the driver braked, {}",
                    me.within,
                    outstanding(cx).unwrap_or_default()
                )
            },
        );
    }
}

/// With the lever on and the pedals free, the cruise control takes the car, unless it has cancelled.
/// Letting go later, as on stale data, is for other requirements to judge.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Engagement {
    /// How long that may take. The default is 1 s.
    pub within: Time,
    #[serde(skip)]
    has_engaged: bool,
    #[serde(skip)]
    engaged_since: Option<Time>,
}

/// Drive control trusts even a frozen request for a moment, so a shorter spell does not count.
const LEAST_ENGAGEMENT: Time = Time::millis(500);

impl Default for Engagement {
    fn default() -> Self {
        Self { within: Time::secs(1), has_engaged: false, engaged_since: None }
    }
}

impl Monitor for Engagement {
    fn requirement(&self) -> Requirement {
        Requirement::new("engagement", "The lever puts cruise control in charge")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        must_recover(
            on,
            self.within,
            |me, cx| {
                let is_on = cx.latest::<CruiseLever>(()).set_speed > 0.0
                    && cx.latest::<Cruise>(()).mode != CruiseMode::Cancelled;
                let is_free =
                    matches!(cx.latest(()), Pedals { accelerator: ..=0.0, brake: ..=0.0 });
                let is_engaged = mode_in_control(cx).is_some_and(CruiseMode::is_engaged);
                let spell = me.engaged_since.map_or(Time::ZERO, |since| cx.now() - since);
                me.engaged_since = is_engaged.then(|| me.engaged_since.unwrap_or(cx.now()));
                me.has_engaged = is_on && (me.has_engaged || spell >= LEAST_ENGAGEMENT);
                (is_on && is_free).then_some(is_engaged || me.has_engaged)
            },
            |me, cx| match (me.within, cx.latest::<Cruise>(()).mode) {
                (within, CruiseMode::Off) => {
                    format!("`cruise.mode` is Off, {within} after the lever was set")
                }
                (within, _) => {
                    format!("drive control has not followed `cruise_request` for {within}")
                }
            },
        );
    }
}

/// The cruise control gives up the car when a message that it needs stops coming, or stops changing.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StaleData {
    /// The oldest data that it may drive on. The default is 800 ms.
    pub max_age: Time,
    /// When each of [`MESSAGES`] last changed, or the cruise control took over.
    #[serde(skip)]
    fresh_at: [Time; 4],
}

const MESSAGES: [&simwatch_payloads::Schema; 4] =
    [WheelSpeed::SCHEMA, Radar::SCHEMA, DriveStatus::SCHEMA, CruiseRequest::SCHEMA];

impl Default for StaleData {
    fn default() -> Self {
        Self { max_age: Time::millis(800), fresh_at: Default::default() }
    }
}

impl Monitor for StaleData {
    fn requirement(&self) -> Requirement {
        Requirement::new("stale-data", "Cruise control does not drive on stale CAN data")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        on.explain_with::<Cruise>();
        // One timer for the oldest message costs less than restarting one for every frame.
        let review = on.timer(|me, timer, cx| {
            let oldest = me.fresh_at.into_iter().zip(MESSAGES).min_by_key(|entry| entry.0);
            let Some((since, message)) = oldest else { return };
            let (left, max_age) = (since + me.max_age - cx.now(), me.max_age);
            if left > Time::ZERO {
                cx.pass();
                timer.start(cx, left);
            } else {
                cx.warning(format!(
                    "cruise control still drives, with no new `{}` for {max_age}",
                    message.name()
                ));
            }
        });
        on.change(move |me, authority: &Authority, cx| match authority.holder {
            Holder::Driver => review.cancel(cx),
            Holder::Cruise => {
                me.fresh_at = [cx.now(); 4];
                review.start(cx, me.max_age);
            }
        });
        on.change(|me, _: &WheelSpeed, cx| me.fresh_at[0] = cx.now());
        on.change(|me, _: &Radar, cx| me.fresh_at[1] = cx.now());
        on.change(|me, _: &DriveStatus, cx| me.fresh_at[2] = cx.now());
        on.change(|me, _: &CruiseRequest, cx| me.fresh_at[3] = cx.now());
    }
}
