use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, elevator::*};

use super::{are_all_closed, is_at_floor, is_overweight};
use crate::{Setup, Speeds, plant, roles};

/// This far past its floor, the car has missed it and must stop and come back.
const OVERSHOOT: f64 = 0.3;

/// Where braking must begin.
#[derive(Clone, Copy)]
pub(super) struct CommitPoint {
    /// How old a position may be, in seconds, by the time that a command acts on it.
    lag: f64,
}

impl CommitPoint {
    /// A position is up to 100 mm out, and the car must be slow when the floor sensor comes on.
    const SLACK: f64 = 0.16;

    pub(super) fn new(setup: &Setup) -> Self {
        Self {
            lag: (setup.periods.car_level_position * 2 + setup.periods.drive_control * 4)
                .as_secs_f64(),
        }
    }

    /// The distance from the floor, at a speed.
    pub(super) fn distance(self, speed: f64) -> f64 {
        speed * speed / (2.0 * Speeds::ACCELERATION) + speed * self.lag + Self::SLACK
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

pub(super) struct Driver {
    shaft: Shaft,
    commit_point: CommitPoint,
    state: State,
    direction: Direction,
}

impl Driver {
    pub(super) fn new(place: &roles::DriveControl) -> Self {
        let (shaft, commit_point) = (place.setup.shaft(), CommitPoint::new(&place.setup));
        Self { shaft, commit_point, state: State::Stopped, direction: Direction::Up }
    }

    fn at_rest(&mut self, io: &mut Io<'_>) -> State {
        if let Some(way) =
            Direction::BOTH.into_iter().find(|way| !io.read::<Can<Leveling>>(*way).value)
        {
            self.direction = way;
            return State::Leveling;
        }
        let floor = io.read::<DesiredFloor>(()).floor;
        if !(1..=self.shaft.floors).contains(&floor) || is_at_floor(io, floor) || !may_travel(io) {
            return State::Stopped;
        }
        let position = io.read::<CarLevelPosition>(()).metres();
        self.direction = match Direction::between(position, self.shaft.height_of(floor)) {
            // Positions are rounded against the motion, so the car is just past the floor.
            Direction::Stop => self.direction.opposite(),
            way => way,
        };
        State::Starting
    }

    fn under_way(&self, io: &mut Io<'_>, speed: f64) -> State {
        let floor = io.read::<DesiredFloor>(()).floor;
        let position = io.read::<CarLevelPosition>(()).metres();
        let ahead = (self.shaft.height_of(floor) - position) * self.direction.sign();
        let is_slow = speed <= self.shaft.slow_speed;
        if self.state == (State::Braking { floor }) {
            if is_slow && is_at_floor(io, floor) {
                State::Leveling
            } else if is_slow
                && (ahead < -OVERSHOOT || io.read::<Can<HoistwayLimit>>(self.direction).exceeded)
            {
                State::Stopped
            } else {
                self.state
            }
        } else if ahead <= self.commit_point.distance(speed) {
            State::Braking { floor }
        } else if speed >= self.shaft.slow_speed {
            State::Fast
        } else {
            State::Starting
        }
    }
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
            State::Leveling if io.read::<Can<Leveling>>(self.direction).value => State::Stopped,
            State::Leveling => State::Leveling,
            State::Starting | State::Fast | State::Braking { .. } => {
                self.under_way(io, motion.speed)
            }
        };
        let direction = self.direction;
        io.send(match self.state {
            State::Stopped => Drive::STOP,
            State::Leveling => Drive { speed: Speed::Level, direction },
            State::Starting | State::Braking { .. } => Drive { speed: Speed::Slow, direction },
            State::Fast => Drive { speed: Speed::Fast, direction },
        });
        io.send(Can(motion));
        if self.state == before {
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
