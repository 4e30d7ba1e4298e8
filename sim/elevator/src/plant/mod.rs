//! The drive and the doors: takes commands in, runs the physics, and reports through the sensors.

mod physics;
mod sensors;

use std::sync::Arc;

use bevy_ecs::prelude::{Entity, Mut, Schedule, World};
use simwatch_kernel::{Controller, Delivery, Io, Part, Wiring};
use simwatch_payloads::{Time, elevator::*};

pub(crate) use self::sensors::report;
use self::{
    physics::{Car, DOOR_TICK, Leaf, Tick},
    sensors::{LeafSensors, ShaftSensors},
};
use crate::Setup;

const DRIVE_TICK: Time = Time::millis(10);
/// The cable may slip under more than this, two thirds of the limit.
const SLIP_WEIGHT: i32 = 9333;
const SLIP_PROBABILITY: f64 = 0.1;

pub(crate) fn leaves() -> impl Iterator<Item = (Hallway, Side)> {
    Hallway::BOTH.into_iter().flat_map(|hallway| Side::BOTH.map(|side| (hallway, side)))
}

pub(crate) fn add_to(wiring: &mut Wiring, setup: &Arc<Setup>) {
    let mut part = Part::new("plant");
    part.every(DRIVE_TICK).listens::<Drive>().listens::<DoorMotor>();
    part.listens::<Doorway>().listens::<CarWeight>();
    sensors::connect(&mut part, setup);
    wiring.add(part, Plant::new(setup.clone()));
}

struct Plant {
    setup: Arc<Setup>,
    world: World,
    physics: Schedule,
    car: Entity,
    shaft_sensors: ShaftSensors,
    leaves: Vec<(Entity, LeafSensors)>,
    advanced_to: Time,
    is_car_active: bool,
    /// When the leaves next move, unless the last door tick changed nothing.
    next_door_tick: Time,
}

impl Plant {
    fn new(setup: Arc<Setup>) -> Self {
        let mut world = World::new();
        world.init_resource::<Tick>();
        let leaves = leaves().map(|(hallway, side)| {
            let leaf = Leaf { hallway, side, ..Leaf::default() };
            (world.spawn(leaf).id(), LeafSensors { last: leaf, is_latched: false })
        });
        Self {
            leaves: leaves.collect(),
            car: world.spawn(Car::default()).id(),
            setup,
            world,
            physics: physics::schedule(),
            shaft_sensors: ShaftSensors::new(),
            advanced_to: Time::ZERO,
            is_car_active: false,
            next_door_tick: Time::FOREVER,
        }
    }

    fn car(&mut self) -> Mut<'_, Car> {
        self.world.get_mut(self.car).expect("the car is never despawned")
    }

    fn advance(&mut self, io: &mut Io<'_>, moves_doors: bool) {
        let seconds = (io.now() - self.advanced_to).as_secs_f64();
        self.advanced_to = io.now();
        *self.world.resource_mut() = Tick { seconds, moves_doors };
        self.physics.run(&mut self.world);
        if self.is_car_active || !io.may_skip() {
            self.report_car(io);
        }
        if moves_doors {
            let changed = self.change_leaves(io, |_| {});
            self.next_door_tick = if changed { io.now() + DOOR_TICK } else { Time::FOREVER };
        }
    }

    fn report_car(&mut self, io: &mut Io<'_>) {
        let car = *self.car();
        self.is_car_active = car.velocity != 0.0 || car.target_velocity != 0.0;
        self.shaft_sensors.report(io, &self.setup, &car);
    }

    /// Reports each leaf that differs from its last report, and says whether any did.
    fn change_leaves(&mut self, io: &mut Io<'_>, change: impl Fn(&mut Leaf)) -> bool {
        let mut changed = false;
        for (token, (entity, sensors)) in (0..).zip(&mut self.leaves) {
            let mut leaf = self.world.get_mut::<Leaf>(*entity).expect("leaves are never despawned");
            change(&mut leaf);
            if *leaf != sensors.last {
                sensors.report(io, token, *leaf);
                changed = true;
            }
        }
        changed
    }

    fn disturb_leaves(&mut self, io: &mut Io<'_>, change: impl Fn(&mut Leaf)) {
        self.change_leaves(io, change);
        self.next_door_tick = io.now().round_up_to(DOOR_TICK);
    }
}

impl Controller for Plant {
    fn step(&mut self, io: &mut Io<'_>) {
        if self.next_door_tick < io.now() || !io.may_skip() {
            self.next_door_tick = io.now().round_up_to(DOOR_TICK);
        }
        let moves_doors = self.next_door_tick == io.now();
        if self.is_car_active || moves_doors || !io.may_skip() {
            self.advance(io, moves_doors);
        }
        if !self.is_car_active {
            io.sleep_until(self.next_door_tick);
        }
    }

    fn changed(&mut self, delivery: &Delivery<'_>, io: &mut Io<'_>) {
        if let Some(Drive { speed, direction }) = delivery.get() {
            self.advance(io, false);
            let speeds = self.setup.speeds;
            let speed = [0.0, speeds.level, speeds.slow, speeds.fast][speed as usize];
            self.car().target_velocity = direction.sign() * speed;
            self.report_car(io);
        } else if let Some(DoorMotor { hallway, side, command }) = delivery.get() {
            self.disturb_leaves(io, |leaf| {
                if (leaf.hallway, leaf.side) == (hallway, side) {
                    leaf.command = command;
                }
            });
        } else if let Some(Doorway { hallway, width }) = delivery.get() {
            self.disturb_leaves(io, |leaf| {
                if leaf.hallway == hallway {
                    leaf.blocked_at = (width > 0).then_some(i16::from(width) * 5);
                }
            });
        } else if let Some(CarWeight { weight }) = delivery.get()
            && weight > SLIP_WEIGHT
            && self.car().velocity == 0.0
            && io.random().unit() < SLIP_PROBABILITY
        {
            physics::slip_cable(&mut self.car());
            self.report_car(io);
        }
    }

    fn timer(&mut self, token: u64, io: &mut Io<'_>) {
        let sensors = &mut self.leaves[token as usize].1;
        sensors.is_latched = false;
        sensors.report_reversal(io);
    }
}
