//! The car, the road and the car ahead: takes commands in, runs the physics, and reports through
//! the sensors.

use bevy_ecs::prelude::{Entity, Schedule, World};
use simwatch_kernel::{Controller, Ending, Io, Part, Settings, WaveformReader, Wiring};
use simwatch_payloads::{Payload, Time, vehicle::*};

use super::physics::{self, Body, Car, Demand, LeadCar};
use crate::{calibration::calibration, noise::noise};

calibration! {
    /// The deviations of the sensors' noise, and how far the radar sees.
    pub(super) struct Sensing {
        speed_noise: 0.02 in 0.0..=2.0,
        acceleration_noise: 0.03 in 0.0..=2.0,
        radar_noise: 0.1 in 0.0..=5.0,
        radar_range: 180.0 in 0.0..=300.0,
    }
}

/// Gives the gear that the car starts in.
pub(super) fn add_to(wiring: &mut Wiring, settings: &Settings, period: Time) -> Gear {
    let input = |name| settings.input(name).reader();
    let mut grade = input("grade");
    let car = Car::new(Body::from_settings(settings), grade.at(Time::ZERO));
    let (motion, powertrain) = true_state(&car);
    let gear = Gear { number: car.demand.gear };

    let mut part = Part::new("plant");
    part.every(period).reads::<Actuators>(()).reads::<Gear>(());
    part.wire(motion, period).wire(powertrain, period).wire(Lead::blank(()), period);
    part.mailbox(WheelSpeed { speed: motion.speed, ..WheelSpeed::blank(()) }, period);
    part.mailbox(Radar::blank(()), period);

    let mut world = World::new();
    let plant = Plant {
        car: world.spawn(car).id(),
        lead: None,
        world,
        physics: physics::schedule(period.as_secs_f64()),
        sensing: Sensing::from_settings(settings),
        grade,
        lead_gap: input("lead_gap"),
        lead_speed: input("lead_speed"),
        last_lead_gap: 0.0,
        counter: 0,
        top_speed: motion.speed,
        smallest_gap: None,
    };
    wiring.add(part, plant);
    gear
}

struct Plant {
    world: World,
    physics: Schedule,
    car: Entity,
    lead: Option<Entity>,
    sensing: Sensing,
    grade: WaveformReader,
    lead_gap: WaveformReader,
    lead_speed: WaveformReader,
    last_lead_gap: f64,
    counter: u8,
    top_speed: f64,
    smallest_gap: Option<f64>,
}

fn true_state(car: &Car) -> (Motion, Powertrain) {
    let Car { speed, acceleration, distance, rpm, ratio, demand: Demand { grade, .. }, .. } = *car;
    (Motion { speed, acceleration, distance, grade }, Powertrain { rpm, ratio })
}

impl Plant {
    /// Reports the state, and takes the commands that hold until the next step.
    fn exchange(&mut self, io: &mut Io<'_>) {
        let (Actuators { throttle, brake }, Gear { number: gear }) = (io.read(()), io.read(()));
        if throttle.is_nan() || brake.is_nan() {
            return io.fail("bad command", "an actuator's command is NaN", &[Actuators::SCHEMA]);
        }
        let mut car = self.world.get_mut::<Car>(self.car).expect("the car is never despawned");
        let [throttle, brake] = [throttle, brake].map(|command| command.clamp(0.0, 1.0));
        car.demand = Demand { throttle, brake, gear, grade: self.grade.at(io.now()) };
        let (motion, powertrain) = true_state(&car);
        self.top_speed = self.top_speed.max(motion.speed);
        self.counter = self.counter.wrapping_add(1);
        io.send(motion);
        io.send(powertrain);

        // Wheels that stand still give no pulses, and so no noise.
        let error = if motion.speed > 0.0 { self.sensing.speed_noise } else { 0.0 };
        let speed = (motion.speed + error * noise(io.random())).max(0.0);
        let acceleration =
            motion.acceleration + self.sensing.acceleration_noise * noise(io.random());
        io.send(WheelSpeed { speed, acceleration, counter: self.counter });
        let lead = self.steer_lead(io.now(), motion.distance);
        self.report_lead(io, lead, motion);
    }

    /// Each new value of the `lead_gap` input puts a new car ahead, or with zero clears the lane.
    fn steer_lead(&mut self, now: Time, distance: f64) -> Option<LeadCar> {
        let (gap, speed) = (self.lead_gap.at(now), self.lead_speed.at(now));
        if std::mem::replace(&mut self.last_lead_gap, gap) != gap {
            self.lead.map(|old| self.world.despawn(old));
            let new =
                LeadCar { position: distance + gap, speed, acceleration: 0.0, wanted_speed: speed };
            self.lead = (gap > 0.0).then(|| self.world.spawn(new).id());
        }
        let mut lead = self.world.get_mut::<LeadCar>(self.lead?)?;
        lead.wanted_speed = speed;
        Some(*lead)
    }

    fn report_lead(&mut self, io: &mut Io<'_>, lead: Option<LeadCar>, motion: Motion) {
        let mut radar = Radar { counter: self.counter, ..Radar::blank(()) };
        let Some(LeadCar { position, speed, acceleration, .. }) = lead else {
            io.send(Lead::blank(()));
            return io.send(radar);
        };
        let gap = position - motion.distance;
        self.smallest_gap = Some(self.smallest_gap.map_or(gap, |least| least.min(gap)));
        if gap <= self.sensing.radar_range {
            [radar.gap, radar.speed, radar.acceleration] =
                [(gap, 1.0), (speed, 0.5), (acceleration, 1.0)].map(|(value, share)| {
                    value + share * self.sensing.radar_noise * noise(io.random())
                });
            radar.detected = true;
        }
        io.send(Lead { present: true, gap, speed });
        io.send(radar);
        if gap <= 0.0 {
            let message =
                format!("the car hit the one ahead, {:.1} m/s faster", motion.speed - speed);
            io.fail("collision", message, &[Cruise::SCHEMA, Authority::SCHEMA, Lead::SCHEMA]);
        }
    }
}

impl Controller for Plant {
    fn start(&mut self, io: &mut Io<'_>) {
        self.exchange(io);
    }

    fn step(&mut self, io: &mut Io<'_>) {
        self.physics.run(&mut self.world);
        self.exchange(io);
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        let car = self.world.get::<Car>(self.car).expect("the car is never despawned");
        ending.metrics.add("distance", car.distance);
        ending.metrics.add("top_speed", self.top_speed);
        ending.metrics.add("final_speed", car.speed);
        ending.metrics.add("smallest_gap", self.smallest_gap);
    }
}
