use simwatch_monitors::{Event, Handlers, Monitor};
use simwatch_payloads::{Payload, payload, payload_enum, vehicle::*};

use crate::obligation::{mode_in_control, speed};

/// The set speed counts as reached within this many m/s.
const BAND: f64 = 0.5;

payload_enum! {
    /// How far the cruise control has come with a set speed.
    pub enum Phase {
        /// It is not in control, or it follows a car.
        Idle,
        /// The speed has not yet come within 0.5 m/s.
        Approaching,
        /// It has.
        Holding,
    }
}

payload! {
    /// The cruise control's way from the speed `from` to the set speed `to` has a new phase.
    pub struct SetPoint as "set_point" { phase: Phase, from: f64, to: f64 }
}

impl SetPoint {
    /// How far `speed` lies beyond the set speed, as seen from where it started.
    pub fn beyond(&self, speed: f64) -> f64 {
        if self.to >= self.from { speed - self.to } else { self.to - speed }
    }
}

impl Event for SetPoint {
    type Source = SetPointMachine;
}

/// Emits [`SetPoint`].
#[derive(Debug)]
pub struct SetPointMachine(SetPoint);

impl Default for SetPointMachine {
    fn default() -> Self {
        Self(SetPoint::blank(()))
    }
}

impl Monitor for SetPointMachine {
    fn register(&self, on: &mut Handlers<Self>) {
        on.settled(|Self(last), cx| {
            let mut next = SetPoint::blank(());
            if mode_in_control(cx) == Some(CruiseMode::Speed) {
                let (to, speed) = (cx.latest::<CruiseLever>(()).set_speed, speed(cx));
                next = *last;
                if to != last.to {
                    let phase = if to > 0.0 { Phase::Approaching } else { Phase::Idle };
                    next = SetPoint { phase, from: speed, to };
                }
                if next.phase == Phase::Approaching && next.beyond(speed) >= -BAND {
                    next.phase = Phase::Holding;
                }
            }
            if std::mem::replace(last, next) != next {
                cx.emit(next);
            }
        });
    }
}
