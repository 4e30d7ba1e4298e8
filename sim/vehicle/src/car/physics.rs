//! The true state of the car and of the one ahead, and the laws that move them.

use bevy_ecs::prelude::*;

use super::powertrain::{IDLE_RPM, RPM_PER_RADIAN, Tables, gear_ratio, turbine_rpm};
use crate::calibration::calibration;

const GRAVITY: f64 = 9.81;
const AIR_DENSITY: f64 = 1.2;
/// In kg m², with the converter's pump.
const ENGINE_INERTIA: f64 = 0.25;
/// The tyres slide beyond this many times the car's weight.
const GRIP: f64 = 1.0;
/// The time constants, in seconds, of the intake and the brakes.
const THROTTLE_LAG: f64 = 0.1;
const BRAKE_LAG: f64 = 0.08;
/// In a shift the ratio changes by this share of itself each second.
const SHIFT_RATE: f64 = 1.0;
/// Engine management supplies this share of the torque that changing the engine's speed takes in a
/// shift, by retarding the spark or blipping the throttle. The rest reaches the wheels as a jolt.
const SHIFT_MATCHING: f64 = 0.8;
/// The converter pulls the engine to its speed at up to 80 a second, which longer steps overshoot.
const LONGEST_STEP: f64 = 0.0125;
const LEAD_ACCELERATIONS: (f64, f64) = (-9.0, 4.0);

calibration! {
    /// The car as it truly is. The control units assume the defaults.
    pub(super) struct Body {
        mass: 1500.0 in 500.0..=5000.0,
        drag_area: 0.66 in 0.0..=5.0,
        rolling_resistance: 0.01 in 0.0..=0.1,
        engine_strength: 1.0 in 0.2..=2.0,
        brake_force: 14000.0 in 0.0..=50000.0,
        initial_speed: 0.0 in 0.0..=60.0,
    }
}

impl Body {
    /// The force of air and tyres against a car that moves.
    #[inline]
    pub(super) fn resistance(&self, speed: f64) -> f64 {
        0.5 * AIR_DENSITY * self.drag_area * speed * speed
            + self.rolling_resistance * self.mass * GRAVITY
    }
}

#[derive(Component)]
pub(super) struct Car {
    pub(super) body: Body,
    tables: Tables,
    /// What is asked of it, and the slope under it, for the next tick.
    pub(super) demand: Demand,
    throttle: f64,
    brake: f64,
    pub(super) rpm: f64,
    pub(super) ratio: f64,
    pub(super) speed: f64,
    /// The mean over the last tick.
    pub(super) acceleration: f64,
    pub(super) distance: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    pub(super) throttle: f64,
    pub(super) brake: f64,
    pub(super) gear: u8,
    pub(super) grade: f64,
}

/// It exists only while there is a car ahead.
#[derive(Component, Clone, Copy)]
pub(super) struct LeadCar {
    /// Of its rear, on the scale of [`Car::distance`].
    pub(super) position: f64,
    pub(super) speed: f64,
    pub(super) acceleration: f64,
    pub(super) wanted_speed: f64,
}

impl Car {
    /// Rolling at its initial speed, in the highest gear that suits it.
    pub(super) fn new(body: Body, grade: f64) -> Self {
        let speed = body.initial_speed;
        let gear =
            (2..=6).rev().find(|gear| turbine_rpm(speed, gear_ratio(*gear)) > 1400.0).unwrap_or(1);
        let ratio = gear_ratio(gear);
        Self {
            body,
            tables: Tables::new(),
            demand: Demand { gear, grade, ..Demand::default() },
            throttle: 0.0,
            brake: 0.0,
            rpm: turbine_rpm(speed, ratio).max(IDLE_RPM),
            ratio,
            speed,
            acceleration: 0.0,
            distance: 0.0,
        }
    }

    /// The car has no reverse gear, and a hill holder keeps it from rolling back.
    fn advance(&mut self, seconds: f64, steps: u32) {
        let (Demand { throttle, brake, gear, grade }, body) = (self.demand, self.body);
        let (step, first_speed) = (seconds / f64::from(steps), self.speed);
        let weight = body.mass * GRAVITY;
        let (pull, grip) = (weight * grade / libm::sqrt(1.0 + grade * grade), GRIP * weight);
        let (target_ratio, per_newton) = (gear_ratio(gear), step / body.mass);
        for _ in 0..steps {
            approach(&mut self.throttle, throttle, step * (1.0 / THROTTLE_LAG));
            approach(&mut self.brake, brake, step * (1.0 / BRAKE_LAG));
            let most = self.ratio * SHIFT_RATE * step;
            let ratio = target_ratio.clamp(self.ratio - most, self.ratio + most);
            self.rpm += SHIFT_MATCHING * turbine_rpm(self.speed, ratio - self.ratio);
            self.ratio = ratio;
            let torque = self.tables.engine_torque(self.rpm, self.throttle) * body.engine_strength;
            let coupling = self.tables.coupling(self.rpm, self.speed, self.ratio);
            let tyres = coupling.load * coupling.leverage - self.brake * body.brake_force;
            let force = tyres.clamp(-grip, grip) - body.resistance(self.speed) - pull;
            let speed = (self.speed + force * per_newton).max(0.0);
            let gain = (torque - coupling.load) * (step * (RPM_PER_RADIAN / ENGINE_INERTIA));
            self.rpm = (self.rpm + gain).clamp(300.0, 8000.0);
            self.distance += 0.5 * (self.speed + speed) * step;
            self.speed = speed;
        }
        self.acceleration = (self.speed - first_speed) / seconds;
    }
}

/// A first-order lag. It ends on its target, so that it never decays into slow subnormal numbers.
#[inline]
fn approach(value: &mut f64, target: f64, share: f64) {
    *value =
        if (target - *value).abs() < 1e-9 { target } else { *value + (target - *value) * share };
}

/// Each run of it covers `seconds`.
pub(super) fn schedule(seconds: f64) -> Schedule {
    let steps = libm::ceil(seconds / LONGEST_STEP) as u32;
    let move_cars = move |mut cars: Query<&mut Car>, mut leads: Query<&mut LeadCar>| {
        cars.iter_mut().for_each(|mut car| car.advance(seconds, steps));
        for mut lead in &mut leads {
            let (hardest, briskest) = LEAD_ACCELERATIONS;
            let speed = lead
                .wanted_speed
                .clamp(lead.speed + hardest * seconds, lead.speed + briskest * seconds);
            lead.acceleration = (speed - lead.speed) / seconds;
            lead.position += 0.5 * (lead.speed + speed) * seconds;
            lead.speed = speed;
        }
    };
    let mut schedule = Schedule::default();
    schedule.add_systems(move_cars);
    schedule
}
