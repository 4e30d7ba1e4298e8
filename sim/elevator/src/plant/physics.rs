//! The true state of the car and its door leaves, and the laws that move them.

use bevy_ecs::prelude::*;
use simwatch_payloads::{
    Time,
    elevator::{DoorCommand, Hallway, Side},
};

use crate::Speeds;

pub(super) const DOOR_TICK: Time = Time::millis(40);
/// Leaves are measured in tenths of a unit, so that nudging is exact.
pub(super) const FULLY_OPEN: i16 = 500;
const SLIP: f64 = 0.010;

/// What the next run of the schedule is to cover.
#[derive(Resource, Default)]
pub(super) struct Tick {
    pub(super) seconds: f64,
    pub(super) moves_doors: bool,
}

/// Metres and m/s, upwards.
#[derive(Component, Clone, Copy, Default)]
pub(super) struct Car {
    pub(super) position: f64,
    pub(super) velocity: f64,
    pub(super) target_velocity: f64,
}

#[derive(Component, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Leaf {
    pub(super) hallway: Hallway,
    pub(super) side: Side,
    pub(super) position: i16,
    pub(super) command: DoorCommand,
    /// Where someone in the doorway stops this leaf.
    pub(super) blocked_at: Option<i16>,
    /// The sign of the last tick's command.
    pub(super) last_way: i16,
}

impl Leaf {
    pub(super) fn touches_someone(&self) -> bool {
        self.blocked_at.is_some_and(|blocked_at| self.position <= blocked_at)
    }
}

pub(super) fn schedule() -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add_systems((move_car, move_leaves));
    schedule
}

fn move_car(tick: Res<Tick>, mut cars: Query<&mut Car>) {
    for mut car in &mut cars {
        let (shortfall, dt) = (car.target_velocity - car.velocity, tick.seconds);
        let acceleration =
            if shortfall == 0.0 { 0.0 } else { Speeds::ACCELERATION.copysign(shortfall) };
        car.position += car.velocity * dt + acceleration * dt * dt / 2.0;
        // The margin keeps rounding from leaving a last, all but invisible step to take.
        if shortfall.abs() <= Speeds::ACCELERATION * dt + 1e-12 {
            car.velocity = car.target_velocity;
        } else {
            car.velocity += acceleration * dt;
        }
    }
}

fn move_leaves(tick: Res<Tick>, mut leaves: Query<&mut Leaf>) {
    if !tick.moves_doors {
        return;
    }
    for mut leaf in &mut leaves {
        let travel: i16 = match leaf.command {
            DoorCommand::Stop => 0,
            DoorCommand::Open => 10,
            DoorCommand::Close => -10,
            DoorCommand::Nudge => -1,
        };
        // Each start or turn-round loses a tick.
        if travel.signum() == leaf.last_way && !(travel < 0 && leaf.touches_someone()) {
            leaf.position = (leaf.position + travel).clamp(0, FULLY_OPEN);
        }
        leaf.last_way = travel.signum();
    }
}

/// Run outside the schedule, when the load on the cable changes.
pub(super) fn slip_cable(car: &mut Car) {
    car.position -= SLIP;
}
