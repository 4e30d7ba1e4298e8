//! A supercharger's bypass flap: a motor against a spring, friction and the air, in a closed loop.

use bevy_ecs::prelude::{Component, Entity, Query, Schedule, World};
use simwatch_kernel::{
    Controller, Io, Part, Quantity, Role, Settings, Swap, WaveformReader, Wiring,
};
use simwatch_payloads::{Payload, Time, vehicle::*};

use crate::{
    calibration::calibration,
    defects::{Defect, misled},
    noise::noise,
};

const PERIOD: Time = Time::millis(2);
const SECONDS: f64 = PERIOD.as_nanos() as f64 / 1e9;
/// Forces are in units of the motor's full duty, which accelerates the flap by this many travels/s².
const MOTOR: f64 = 400.0;
const PRELOAD: f64 = 0.08;
const SPRING: f64 = 0.25;
const DAMPING: f64 = 0.06;
const FRICTION: f64 = 0.02;
/// The air pushes hardest just before the flap closes.
const AIR: f64 = 0.2;
const SENSOR_NOISE: f64 = 0.0005;

calibration! {
    /// The numbers that tune the flap's controller.
    pub struct Calibration {
        /// The duty for each unit of error.
        proportional_gain: 3.0 in 0.0..=20.0,
        /// The duty gained each second for each unit of error.
        integral_gain: 12.0 in 0.0..=200.0,
        /// The duty against each unit a second of the flap's speed.
        derivative_gain: 0.09 in 0.0..=0.5,
        /// The time constant of the filter on that speed, in seconds.
        derivative_filter: 0.006 in 0.0..=0.1,
        /// The most duty that the integral may give.
        integral_limit: 0.35 in 0.0..=1.0,
        /// The error beyond which the integral stands still.
        integral_zone: 0.1 in 0.0..=1.0,
        /// The duty against the spring, for each unit of the set point.
        feedforward: 0.3 in 0.0..=1.0,
        /// How many units a second the set point may move.
        rate_limit: 6.0 in 0.1..=100.0,
    }
}

/// Reads the `FlapDemand` and `Flap` wires every 2 ms; drives `FlapMotor`.
#[derive(Clone, Copy, Debug)]
pub struct FlapControl {
    /// The scenario's parameters.
    pub calibration: Calibration,
}

impl Role for FlapControl {
    const NAME: &'static str = "flap_control";
}

/// The flap's parameters and inputs, at their defaults.
pub fn settings() -> Settings {
    let inputs = [Quantity::new("demand", 0.0, 0.0..=1.0), Quantity::new("boost", 0.5, 0.0..=1.0)];
    Settings::new(Calibration::quantities(), inputs)
}

/// The parts of one run. The flap starts open.
pub fn wire(settings: &Settings, duration: Time) -> Wiring {
    let mut wiring = Wiring::new(duration);
    let (mut demand, boost) = (settings.input("demand").reader(), settings.input("boost").reader());
    let mut part = Part::new("plant");
    part.every(PERIOD).reads::<FlapMotor>(()).wire(Flap::blank(()), PERIOD);
    part.wire(FlapDemand { position: demand.at(Time::ZERO) }, PERIOD);
    let (mut world, mut physics) = (World::new(), Schedule::default());
    physics.add_systems(swing);
    wiring.add(
        part,
        Plant { vane: world.spawn(Vane::default()).id(), world, physics, demand, boost },
    );

    let mut part = Part::new(FlapControl::NAME);
    part.every(PERIOD).reads::<Flap>(()).reads::<FlapDemand>(()).wire(FlapMotor::blank(()), PERIOD);
    let calibration = Calibration::from_settings(settings);
    wiring.add_in_role(part, FlapControl { calibration }, Regulator::new);
    wiring
}

/// The flap's seeded defects.
pub fn defects() -> Vec<Defect> {
    let winding_up = |place: &FlapControl| {
        let wide_open = Calibration {
            integral_gain: 90.0,
            integral_limit: 1.0,
            integral_zone: 1.0,
            ..place.calibration
        };
        Regulator::new(&FlapControl { calibration: wide_open })
    };
    vec![
        (
            "flap-winds-up",
            "The flap's integral is fast and has no limits",
            Swap::replace(winding_up),
        ),
        (
            "flap-sensor-scale",
            "The flap's controller takes its position for a tenth more than it is",
            misled::<FlapControl, Flap>(|flap, _| flap.measured *= 1.1),
        ),
    ]
}

#[derive(Component, Default)]
struct Vane {
    position: f64,
    speed: f64,
    duty: f64,
    boost: f64,
}

fn swing(mut vanes: Query<&mut Vane>) {
    for mut vane in &mut vanes {
        let Vane { position, speed, duty, boost } = *vane;
        let load = PRELOAD + SPRING * position + AIR * boost * position * position * position;
        let free = speed + (duty - load - DAMPING * speed) * (MOTOR * SECONDS);
        // Dry friction takes speed away, and never turns the flap round.
        let speed = (free.abs() - FRICTION * MOTOR * SECONDS).max(0.0).copysign(free);
        let position = position + speed * SECONDS;
        vane.position = position.clamp(0.0, 1.0);
        vane.speed = if vane.position == position { speed } else { 0.0 };
    }
}

struct Plant {
    world: World,
    physics: Schedule,
    vane: Entity,
    demand: WaveformReader,
    boost: WaveformReader,
}

impl Controller for Plant {
    fn step(&mut self, io: &mut Io<'_>) {
        self.physics.run(&mut self.world);
        let FlapMotor { duty } = io.read(());
        if duty.is_nan() {
            return io.fail("bad command", "the motor's duty is NaN", &[FlapMotor::SCHEMA]);
        }
        let mut vane = self.world.get_mut::<Vane>(self.vane).expect("the vane is never despawned");
        (vane.duty, vane.boost) = (duty.clamp(-1.0, 1.0), self.boost.at(io.now()));
        let measured = vane.position + SENSOR_NOISE * noise(io.random());
        io.send(Flap { position: vane.position, measured });
        io.send(FlapDemand { position: self.demand.at(io.now()) });
    }
}

/// A PID controller with feedforward, behind a rate limit.
#[derive(Default)]
struct Regulator {
    calibration: Calibration,
    set_point: f64,
    integral: f64,
    /// The measured position, filtered.
    smoothed: f64,
}

impl Regulator {
    fn new(&FlapControl { calibration }: &FlapControl) -> Self {
        Self { calibration, ..Self::default() }
    }
}

impl Controller for Regulator {
    fn step(&mut self, io: &mut Io<'_>) {
        let (tuning, demand, Flap { measured, .. }) =
            (&self.calibration, io.read::<FlapDemand>(()), io.read(()));
        let most = tuning.rate_limit * SECONDS;
        self.set_point += (demand.position - self.set_point).clamp(-most, most);
        let error = self.set_point - measured;
        if error.abs() <= tuning.integral_zone {
            let integral = self.integral + tuning.integral_gain * error * SECONDS;
            self.integral = integral.clamp(-tuning.integral_limit, tuning.integral_limit);
        }
        let speed = (measured - self.smoothed) / (tuning.derivative_filter + SECONDS);
        self.smoothed += speed * SECONDS;
        let feedback =
            tuning.proportional_gain * error + self.integral - tuning.derivative_gain * speed;
        io.send(FlapMotor {
            duty: (PRELOAD + tuning.feedforward * self.set_point + feedback).clamp(-1.0, 1.0),
        });
    }
}
