use std::sync::Arc;

use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, Time, elevator::*};

use super::{
    are_all_closed, calls::Calls, drive::CommitPoint, is_at_floor, is_closed, is_overweight,
};
use crate::{Setup, Speeds, roles};

pub(super) const DWELL: Time = Time::secs(5);
pub(super) const FIRST_PLAN: DesiredFloor =
    DesiredFloor { floor: 1, hallways: Hallways::None, direction: Direction::Stop };

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// At a floor with the doors shut. Nothing is decided before `until`.
    Resting {
        until: Time,
    },
    Travelling,
    /// Too close to the floor to choose another.
    Committed,
    /// The plan stands until the doors that it names have begun to open.
    Opening,
    Serving,
}

/// Sweeps in one direction for as long as there are calls that way, then turns round.
pub(super) struct Dispatcher {
    setup: Arc<Setup>,
    state: State,
    plan: DesiredFloor,
    heading: Direction,
    /// Riders press their buttons only once the doors are shut, and the calls take time to arrive.
    hold: Time,
}

impl Dispatcher {
    pub(super) fn new(place: &roles::Dispatcher) -> Self {
        let periods = &place.setup.periods;
        let slowest_news =
            (periods.car_button_control * 2).max(periods.lantern_control).max(periods.car_weight);
        let hold = Time::millis(200) + slowest_news * 2;
        let (setup, state) = (place.setup.clone(), State::Resting { until: hold });
        Self { setup, state, plan: FIRST_PLAN, heading: Direction::Up, hold }
    }

    fn next_state(&mut self, io: &mut Io<'_>) -> State {
        let floor = self.plan.floor;
        match self.state {
            State::Resting { .. } if !are_all_closed(io) => State::Serving,
            State::Resting { until } if io.now() >= until && !is_overweight(io) => self.choose(io),
            State::Resting { .. } => self.state,
            State::Travelling => self.retarget(io),
            State::Committed if is_at_floor(io, floor) => {
                self.plan = self.plan_stop(&Calls::read(io, &self.setup.building), floor);
                State::Opening
            }
            State::Committed => self.state,
            State::Opening if self.plan.hallways.iter().any(|hallway| is_closed(io, hallway)) => {
                self.state
            }
            State::Opening => {
                // Or the doors would open again as soon as they had closed.
                self.plan.hallways = Hallways::None;
                State::Serving
            }
            State::Serving if are_all_closed(io) => State::Resting { until: io.now() + self.hold },
            State::Serving => {
                // A lantern may light while the doors are open, but once lit it must not change.
                if self.plan.direction == Direction::Stop {
                    self.plan.direction =
                        self.onward(&Calls::read(io, &self.setup.building), floor);
                }
                self.state
            }
        }
    }

    /// Opens again for calls at this floor, sets off, or goes on resting.
    fn choose(&mut self, io: &mut Io<'_>) -> State {
        let (floor, mut calls) = (self.plan.floor, Calls::read(io, &self.setup.building));
        let is_full = is_full(io);
        if is_full {
            calls = calls.without_hall_calls_at(floor);
        }
        self.plan = open_for(&calls, floor, self.onward(&calls, floor));
        if self.plan.hallways != Hallways::None {
            return State::Opening;
        }
        if self.plan.direction == Direction::Stop {
            return self.state;
        }
        self.heading = self.plan.direction;
        self.aim(&calls, calls.all().beyond(floor, self.heading), is_full);
        State::Travelling
    }

    fn retarget(&mut self, io: &mut Io<'_>) -> State {
        let shaft = self.setup.shaft();
        let position = io.read::<CarLevelPosition>(()).metres();
        let needed = self.notice_needed(io.read::<Can<DriveSpeed>>(()).speed);
        let sign = self.heading.sign();
        let can_stop_at = |floor: &Floor| (shaft.height_of(*floor) - position) * sign > needed;
        if !can_stop_at(&self.plan.floor) {
            return State::Committed;
        }
        let calls = Calls::read(io, &self.setup.building);
        let passed = shaft.nearest_floor(position).saturating_add_signed(-sign as i8);
        let ahead = calls.all().beyond(passed, self.heading).filter(can_stop_at);
        self.aim(&calls, ahead, is_full(io));
        State::Travelling
    }

    /// Plans for the first of `ahead` that is on the way, or else for the last, to turn round there.
    fn aim(&mut self, calls: &Calls, ahead: impl Iterator<Item = Floor>, is_full: bool) {
        let mut target = self.plan.floor;
        for floor in ahead {
            target = floor;
            let picks_up = !is_full && calls.getting_on(floor, self.heading) != Hallways::None;
            if picks_up || calls.getting_off(floor) != Hallways::None {
                break;
            }
        }
        self.plan = self.plan_stop(calls, target);
    }

    /// Having stopped for someone, the car opens for them even if calls further on have come since.
    fn plan_stop(&self, calls: &Calls, floor: Floor) -> DesiredFloor {
        let plan = open_for(calls, floor, self.onward(calls, floor));
        if plan.hallways == Hallways::None {
            open_for(calls, floor, plan.direction.opposite())
        } else {
            plan
        }
    }

    fn onward(&self, calls: &Calls, floor: Floor) -> Direction {
        [self.heading, self.heading.opposite()]
            .into_iter()
            .find(|way| calls.lead(floor, *way))
            .unwrap_or_default()
    }

    /// How far ahead a floor must be for a new plan to reach the drive before its commit point.
    fn notice_needed(&self, speed: f64) -> f64 {
        let periods = &self.setup.periods;
        let delay = (periods.dispatcher * 4 + periods.drive_control * 4).as_secs_f64();
        let speed_by_then = (speed + Speeds::ACCELERATION * delay).min(self.setup.speeds.fast);
        speed_by_then * delay + CommitPoint::new(&self.setup).distance(speed_by_then)
    }
}

fn open_for(calls: &Calls, floor: Floor, direction: Direction) -> DesiredFloor {
    let (off, on) = (calls.getting_off(floor), calls.getting_on(floor, direction));
    let hallways = Hallways::matching(|hallway| off.contains(hallway) || on.contains(hallway));
    DesiredFloor { floor, hallways, direction }
}

fn is_full(io: &mut Io<'_>) -> bool {
    io.read::<Can<CarWeight>>(()).weight + PASSENGER_WEIGHT > WEIGHT_LIMIT
}

impl Controller for Dispatcher {
    fn step(&mut self, io: &mut Io<'_>) {
        let before = (self.state, self.plan);
        self.state = self.next_state(io);
        if matches!(self.state, State::Opening | State::Serving)
            && self.plan.direction != Direction::Stop
        {
            self.heading = self.plan.direction;
        }
        io.send(self.plan);
        match self.state {
            _ if (self.state, self.plan) != before => {}
            State::Resting { until } if until > io.now() => io.sleep_until(until),
            _ => io.sleep(),
        }
    }

    fn state(&self) -> Option<simwatch_kernel::State> {
        let name = match self.state {
            State::Resting { .. } => "RESTING",
            State::Travelling => "TRAVELLING",
            State::Committed => "COMMITTED",
            State::Opening => "OPENING",
            State::Serving => "SERVING",
        };
        Some(simwatch_kernel::State {
            name,
            all: &["RESTING", "TRAVELLING", "COMMITTED", "OPENING", "SERVING"],
        })
    }
}
