use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, Time, elevator::*};

use super::{are_all_closed, is_at_floor, is_overweight};
use crate::{Setup, Speeds, plant, roles};

/// This far past its floor, the car has missed it and must stop and come back.
const OVERSHOOT: f64 = 0.3;
/// `CarLevelPosition` comes in steps of this many metres.
pub(super) const POSITION_STEP: f64 = 0.1;
/// How old a reading of the `DriveSpeed` wire may be, in seconds.
const SPEED_AGE: f64 = 0.01;

fn stopping_distance(speed: f64) -> f64 {
    speed * speed / (2.0 * Speeds::ACCELERATION)
}

/// Where braking must begin.
#[derive(Clone, Copy)]
pub(super) struct CommitPoint {
    /// How long it may be, in seconds, from a reading until the next step's command.
    lag: f64,
    slack: f64,
}

impl CommitPoint {
    pub(super) fn new(setup: &Setup) -> Self {
        let lag = setup.periods.drive_control.as_secs_f64() + SPEED_AGE;
        Self { lag, slack: setup.tuning.braking_slack }
    }

    /// The distance from the floor, at a speed. Speeding up through the lag covers ground, and adds
    /// as much again to the stopping distance.
    pub(super) fn distance(self, speed: f64) -> f64 {
        stopping_distance(speed) + 2.0 * speed * self.lag + self.slack
    }
}

/// Adds up the speed, which gives the height to a few millimetres. Each 100 mm that the position
/// sensor leaves in doubt would take 0.4 s to crawl.
#[derive(Default)]
struct Odometer {
    height: f64,
    speed: f64,
    read_at: Time,
}

impl Odometer {
    fn advance(&mut self, io: &mut Io<'_>, speed: f64, direction: Direction) {
        let (seconds, sign) = ((io.now() - self.read_at).as_secs_f64(), direction.sign());
        let reckoned = self.height * sign + (self.speed + speed) / 2.0 * seconds;
        // However old the sensor's reading is, the car has come at least that far.
        let sensed = io.read::<CarLevelPosition>(()).metres() * sign - POSITION_STEP;
        *self = Self { height: reckoned.max(sensed) * sign, speed, read_at: io.now() };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stopped,
    Starting,
    Fast,
    Braking { floor: Floor },
    Leveling,
}

/// Brakes at the last moment, straight down to rest. It levels only if it has missed by over 5 mm.
pub(super) struct Driver {
    shaft: Shaft,
    commit_point: CommitPoint,
    odometer: Odometer,
    /// The floor that it has stopped for, which the floor sensor may be slow to confirm.
    arrived_at: Option<Floor>,
    state: State,
    direction: Direction,
}

impl Driver {
    pub(super) fn new(place: &roles::DriveControl) -> Self {
        Self {
            shaft: place.setup.shaft(),
            commit_point: CommitPoint::new(&place.setup),
            odometer: Odometer::default(),
            arrived_at: None,
            state: State::Stopped,
            direction: Direction::Up,
        }
    }

    fn at_rest(&mut self, io: &mut Io<'_>) -> State {
        if let Some(way) = Direction::BOTH.into_iter().find(|way| is_short_of_level(io, *way)) {
            self.direction = way;
            return State::Leveling;
        }
        let floor = io.read::<DesiredFloor>(()).floor;
        let is_there = self.arrived_at == Some(floor) || is_at_floor(io, floor);
        if !(1..=self.shaft.floors).contains(&floor) || is_there || !may_travel(io) {
            return State::Stopped;
        }
        let position = io.read::<CarLevelPosition>(()).metres();
        self.direction = match Direction::between(position, self.shaft.height_of(floor)) {
            // Positions are rounded against the motion, so the car is just past the floor.
            Direction::Stop => self.direction.opposite(),
            way => way,
        };
        let here = self.shaft.nearest_floor(position);
        let height = if is_at_floor(io, here) { self.shaft.height_of(here) } else { position };
        self.odometer = Odometer { height, speed: 0.0, read_at: io.now() };
        State::Starting
    }

    fn under_way(&mut self, io: &mut Io<'_>, speed: f64) -> State {
        self.odometer.advance(io, speed, self.direction);
        let floor = io.read::<DesiredFloor>(()).floor;
        let ahead = (self.shaft.height_of(floor) - self.odometer.height) * self.direction.sign();
        if self.state == (State::Braking { floor }) && speed <= self.shaft.slow_speed {
            // The odometer picks the moment, but only where the sensors agree that the floor is.
            let has_arrived = match is_short_of_level(io, self.direction) {
                true => ahead <= stopping_distance(speed) + speed * SPEED_AGE,
                false => is_at_floor(io, floor),
            };
            let has_missed =
                ahead < -OVERSHOOT || io.read::<Can<HoistwayLimit>>(self.direction).exceeded;
            self.arrived_at = (has_arrived && !has_missed).then_some(floor);
            if has_arrived || has_missed { State::Stopped } else { self.state }
        } else if ahead <= self.commit_point.distance(speed) {
            State::Braking { floor }
        } else if speed >= self.shaft.slow_speed {
            // Also for a step now and then while braking: the margin shrinks with the speed.
            State::Fast
        } else {
            State::Starting
        }
    }
}

fn is_short_of_level(io: &mut Io<'_>, going: Direction) -> bool {
    !io.read::<Can<Leveling>>(going).value
}

fn may_travel(io: &mut Io<'_>) -> bool {
    are_all_closed(io)
        && plant::leaves().all(|leaf| io.read::<Can<DoorMotor>>(leaf).command != DoorCommand::Open)
        && !is_overweight(io)
        && !io.read::<Can<EmergencyBrake>>(()).braking
}

impl Controller for Driver {
    fn step(&mut self, io: &mut Io<'_>) {
        let (before, motion) = (self.state, io.read::<DriveSpeed>(()));
        self.state = match self.state {
            State::Stopped if motion.speed > 0.0 => State::Stopped,
            State::Stopped => self.at_rest(io),
            State::Leveling if is_short_of_level(io, self.direction) => State::Leveling,
            State::Leveling => State::Stopped,
            State::Starting | State::Fast | State::Braking { .. } => {
                self.under_way(io, motion.speed)
            }
        };
        let direction = self.direction;
        let command = match self.state {
            State::Stopped => Drive::STOP,
            State::Leveling => Drive { speed: Speed::Level, direction },
            State::Starting | State::Braking { .. } => Drive { speed: Speed::Slow, direction },
            State::Fast => Drive { speed: Speed::Fast, direction },
        };
        io.send(command);
        io.send(Can(motion));
        if self.state == before && !command.is_travelling() {
            io.sleep();
        }
    }

    fn state(&self) -> Option<simwatch_kernel::State> {
        let name = match self.state {
            State::Stopped => "STOPPED",
            State::Starting => "STARTING",
            State::Fast => "FAST",
            State::Braking { .. } => "BRAKING",
            State::Leveling => "LEVELING",
        };
        Some(simwatch_kernel::State {
            name,
            all: &["STOPPED", "STARTING", "FAST", "BRAKING", "LEVELING"],
        })
    }
}
