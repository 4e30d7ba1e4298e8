//! Cruise control: holds the set speed, or a distance from the car ahead if that takes less.

use simwatch_kernel::{Controller, Io};
use simwatch_payloads::vehicle::*;

use super::{Calibration, CruiseControl, freshness::Freshness};

/// The metres that it leaves to a car that stands, and the fewest that it plans for in an emergency.
const STANDING_GAP: f64 = 5.0;
const LAST_GAP: f64 = 3.0;
/// Outside an emergency it eases off the brakes at this many m/s³, down to that many m/s² as it stops.
const EASING_JERK: f64 = 1.2;
const LAST_DECELERATION: f64 = 0.5;
/// Easing takes about this many metres more from that many m/s, which it keeps in hand.
const EASING_ROOM: f64 = 1.2;
const EASING_SPEED: f64 = 5.0;
/// Decelerations in m/s². A need for more than the first is an emergency, until it falls below the second.
const HARDEST_IN_COMFORT: f64 = 3.5;
const GENTLE: f64 = 1.5;
const HARDEST: f64 = 9.5;
/// It aims to brake this many times as hard as it must, since the brakes answer late.
const BRAKING_RESERVE: f64 = 1.2;
/// Keeps noise from flipping the mode between speed and follow, in m/s².
const MODE_HYSTERESIS: f64 = 0.2;

pub(super) struct CruiseUnit {
    calibration: Calibration,
    seconds: f64,
    request: CruiseRequest,
    set_speed: f64,
    /// Of the wheel speed, the radar and the drive status.
    sources: [Freshness; 3],
}

impl CruiseUnit {
    pub(super) fn new(&CruiseControl { period, calibration }: &CruiseControl) -> Self {
        Self {
            calibration,
            seconds: period.as_secs_f64(),
            request: CruiseRequest { mode: CruiseMode::Off, acceleration: 0.0, counter: 0 },
            set_speed: 0.0,
            sources: [Freshness::new(calibration.data_timeout); 3],
        }
    }

    fn control(&mut self, io: &mut Io<'_>) -> (CruiseMode, f64) {
        let (wheels, radar, drive): (WheelSpeed, Radar, DriveStatus) =
            (io.read(()), io.read(()), io.read(()));
        let counters = self.sources.iter_mut().zip([wheels.counter, radar.counter, drive.counter]);
        let is_fresh =
            counters.fold(true, |all, (source, counter)| all & source.is_fresh(counter, io.now()));
        if drive.braking || !is_fresh {
            return (CruiseMode::Cancelled, 0.0);
        }
        let Calibration { speed_gain, max_acceleration, max_jerk, .. } = self.calibration;
        let for_speed = (speed_gain * (self.set_speed - wheels.speed))
            .clamp(-max_acceleration, max_acceleration);
        let (mode, wanted) = match radar.detected {
            true => self.follow(wheels.speed, &radar, for_speed),
            false => (CruiseMode::Speed, for_speed),
        };
        let (last, most) = (self.request.acceleration, max_jerk * self.seconds);
        match mode {
            CruiseMode::Emergency => (mode, wanted),
            _ => (mode, wanted.clamp(last - most, last + most).max(-HARDEST_IN_COMFORT)),
        }
    }

    fn follow(&self, speed: f64, radar: &Radar, for_speed: f64) -> (CruiseMode, f64) {
        let (need, last_mode) = (needed_deceleration(speed, radar), self.request.mode);
        if need > if last_mode == CruiseMode::Emergency { GENTLE } else { HARDEST_IN_COMFORT } {
            return (CruiseMode::Emergency, -(BRAKING_RESERVE * need).min(HARDEST));
        }
        let Calibration { time_gap, gap_gain, closing_gain, .. } = self.calibration;
        let spare = radar.gap - STANDING_GAP - time_gap * speed;
        // Creeping up on a car that stands would never end. Once at rest, noise must not restart it.
        let slack = if speed > 0.0 { 2.0 } else { 4.0 };
        let mut for_gap = gap_gain * spare + closing_gain * (radar.speed - speed);
        if need > GENTLE {
            for_gap = for_gap.min(-BRAKING_RESERVE * need);
        } else if speed < 0.5 && radar.speed < 0.3 && spare < slack {
            for_gap = for_gap.min(-0.5);
        }
        let margin = if last_mode == CruiseMode::Speed { 0.0 } else { MODE_HYSTERESIS };
        let mode =
            if for_gap < for_speed + margin { CruiseMode::Follow } else { CruiseMode::Speed };
        let hardest = LAST_DECELERATION * LAST_DECELERATION + 2.0 * EASING_JERK * speed.max(0.0);
        (mode, for_gap.min(for_speed).max(-libm::sqrt(hardest)))
    }
}

/// The steady deceleration that just keeps the last gap, if the car ahead goes on as it does.
fn needed_deceleration(speed: f64, radar: &Radar) -> f64 {
    let easing = (speed / EASING_SPEED).min(1.0);
    let last_gap = LAST_GAP + EASING_ROOM * easing * easing;
    let (room, closing) = ((radar.gap - last_gap).max(0.1), (speed - radar.speed).max(0.0));
    let (to_match, lead_braking) = (closing * closing / (2.0 * room), -radar.acceleration);
    if lead_braking < 0.5 {
        to_match
    } else if 2.0 * room * lead_braking < closing * radar.speed {
        // The speeds are equal before the other car stands.
        lead_braking + to_match
    } else {
        speed * speed / (2.0 * room + radar.speed * radar.speed / lead_braking)
    }
}

impl Controller for CruiseUnit {
    fn step(&mut self, io: &mut Io<'_>) {
        let CruiseLever { set_speed } = io.read(());
        let is_new = std::mem::replace(&mut self.set_speed, set_speed) != set_speed;
        let was_engaged = self.request.mode.is_engaged();
        if is_new && !was_engaged {
            self.sources.iter_mut().for_each(|source| source.restart(io.now()));
        }
        let (mode, acceleration) = match set_speed > 0.0 {
            true if is_new || was_engaged => self.control(io),
            true => (CruiseMode::Cancelled, 0.0),
            false => (CruiseMode::Off, 0.0),
        };
        let counter = self.request.counter.wrapping_add(mode.is_engaged().into());
        self.request = CruiseRequest { mode, acceleration, counter };
        io.send(self.request);
        io.send(Cruise { mode });
        if !mode.is_engaged() {
            io.sleep();
        }
    }
}
