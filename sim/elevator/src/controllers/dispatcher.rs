use std::sync::Arc;

use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, Time, elevator::*};

use super::{
    are_all_closed,
    backlog::Backlog,
    calls::Calls,
    drive::{CommitPoint, POSITION_STEP},
    is_at_floor, is_closed, is_fully_open, is_overweight,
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

/// Sweeps in one direction for as long as calls are due that way, then turns round.
pub(super) struct Dispatcher {
    setup: Arc<Setup>,
    state: State,
    plan: DesiredFloor,
    heading: Direction,
    calls: Calls,
    backlog: Backlog,
    /// The calls that the backlog does not put off.
    due: Calls,
    was_overloaded: bool,
    /// Riders press their buttons only once the doors are shut, and the calls take time to arrive.
    news_delay: Time,
    /// How long a new plan may take to act on the drive, in seconds.
    plan_delay: f64,
}

impl Dispatcher {
    pub(super) fn new(place: &roles::Dispatcher) -> Self {
        let periods = &place.setup.periods;
        let slowest_news =
            (periods.car_button_control * 2).max(periods.lantern_control).max(periods.car_weight);
        let news_delay = Time::millis(200) + slowest_news * 2;
        Self {
            setup: place.setup.clone(),
            state: State::Resting { until: news_delay },
            plan: FIRST_PLAN,
            heading: Direction::Up,
            calls: Calls::default(),
            backlog: Backlog::new(place.setup.tuning),
            due: Calls::default(),
            was_overloaded: false,
            news_delay,
            plan_delay: (periods.dispatcher * 4 + periods.drive_control * 4).as_secs_f64(),
        }
    }

    fn take_calls(&mut self, calls: Calls, now: Time) {
        self.backlog.note(&calls, now);
        (self.calls, self.due) = (calls, self.backlog.due(&calls));
    }

    fn next_state(&mut self, io: &mut Io<'_>) -> State {
        match self.state {
            State::Resting { .. } if !are_all_closed(io) => State::Serving,
            State::Resting { until } if io.now() >= until && !is_overweight(io) => self.choose(io),
            State::Resting { .. } => self.state,
            State::Travelling => self.retarget(io),
            State::Committed => self.approach(io),
            State::Opening if self.plan.hallways.iter().any(|hallway| is_closed(io, hallway)) => {
                self.state
            }
            State::Opening => {
                // Or the doors would open again as soon as they had closed.
                self.plan.hallways = Hallways::None;
                State::Serving
            }
            State::Serving if are_all_closed(io) => self.end_stop(io),
            State::Serving => self.serve(io),
        }
    }

    /// Opens again for calls at this floor, sets off, or goes on resting.
    fn choose(&mut self, io: &mut Io<'_>) -> State {
        let (floor, shown) = (self.plan.floor, self.plan.direction);
        let [calls, due] = [self.calls, self.due].map(|calls| takeable(io, calls, floor));
        // The car goes the way that its lantern showed, if anyone at all waits there.
        let direction = match calls.lead(floor, shown) {
            true => shown,
            false => self.onward([&due, &calls], floor),
        };
        self.plan = open_for(&calls, floor, direction);
        if self.plan.hallways != Hallways::None {
            return State::Opening;
        }
        let Some(nearest) = calls.all().beyond(floor, direction).next() else { return self.state };
        (self.heading, self.plan.floor) = (direction, nearest);
        self.aim(due.all().beyond(floor, direction), is_full(io));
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
        let passed = shaft.nearest_floor(position).saturating_add_signed(-sign as i8);
        self.aim(self.due.all().beyond(passed, self.heading).filter(can_stop_at), is_full(io));
        State::Travelling
    }

    /// Keeps the doors and the lantern open to choice for as long as they are sure to hear in time.
    fn approach(&mut self, io: &mut Io<'_>) -> State {
        if io.read::<Can<DriveSpeed>>(()).speed > Speeds::ACCELERATION * self.plan_delay {
            self.plan = self.plan_stop(self.plan.floor);
        }
        if is_at_floor(io, self.plan.floor) { State::Opening } else { State::Committed }
    }

    fn serve(&mut self, io: &mut Io<'_>) -> State {
        let floor = self.plan.floor;
        // A lantern may light while the doors are open, but once lit it must not change.
        if self.plan.direction == Direction::Stop {
            self.plan.direction = self.onward([&self.due, &self.calls], floor);
        }
        // Someone may want the other door, which costs least while this one is still wide open.
        if Hallway::BOTH.iter().any(|hallway| is_fully_open(io, *hallway)) {
            let wanted = open_for(&takeable(io, self.calls, floor), floor, self.plan.direction);
            self.plan.hallways = Hallways::matching(|hallway| {
                wanted.hallways.contains(hallway) && is_closed(io, hallway)
            });
        }
        if self.plan.hallways == Hallways::None { State::Serving } else { State::Opening }
    }

    fn end_stop(&mut self, io: &mut Io<'_>) -> State {
        let (DesiredFloor { floor, direction, .. }, now) = (self.plan, io.now());
        let was_overloaded = std::mem::take(&mut self.was_overloaded);
        self.backlog.end_stop(self.plan, was_overloaded, &self.calls, now);
        self.take_calls(self.calls, now);

        // There is no need to wait for the riders' calls if they can only choose among floors ahead,
        // and will be heard on the way. But a full car may yet turn out to be overloaded.
        let to_half_way = (self.setup.shaft().floor_height / Speeds::ACCELERATION).sqrt();
        let knows_enough = self.due.all().beyond(floor, direction).next().is_some()
            && open_for(&takeable(io, self.calls, floor), floor, direction).hallways
                == Hallways::None
            && self.news_delay.as_secs_f64() <= to_half_way / 2.0
            && (was_overloaded || !is_full(io));
        let hold = self.setup.tuning.hold;
        match knows_enough {
            true if hold == Time::ZERO && !is_overweight(io) => self.choose(io),
            true if hold == Time::ZERO => State::Resting { until: now },
            // Doors that opened again any sooner would do so as the lantern goes out.
            true => {
                State::Resting { until: now + hold.max(self.setup.periods.lantern_control * 2) }
            }
            false => State::Resting { until: now + hold.max(self.news_delay) },
        }
    }

    /// Plans for the first of `ahead` that is on the way, or else for the last, to turn round there.
    fn aim(&mut self, ahead: impl Iterator<Item = Floor>, is_full: bool) {
        let mut target = self.plan.floor;
        for floor in ahead {
            target = floor;
            let picks_up = !is_full && self.due.getting_on(floor, self.heading) != Hallways::None;
            if picks_up || self.due.getting_off(floor) != Hallways::None {
                break;
            }
        }
        self.plan = self.plan_stop(target);
    }

    /// Having stopped for someone, the car opens for them even if calls further on have come since.
    fn plan_stop(&self, floor: Floor) -> DesiredFloor {
        let plan = open_for(&self.calls, floor, self.onward([&self.due, &self.calls], floor));
        if plan.hallways == Hallways::None {
            open_for(&self.calls, floor, plan.direction.opposite())
        } else {
            plan
        }
    }

    /// The way to leave a floor, for the first of these sets of calls that needs the car to.
    fn onward(&self, sets: [&Calls; 2], floor: Floor) -> Direction {
        let ways = [self.heading, self.heading.opposite()];
        let way_for = |calls: &Calls| ways.into_iter().find(|way| calls.lead(floor, *way));
        sets.into_iter().find_map(way_for).unwrap_or_default()
    }

    /// How far ahead a floor must be for a new plan to reach the drive before its commit point.
    fn notice_needed(&self, speed: f64) -> f64 {
        let Setup { periods, speeds, .. } = &*self.setup;
        let speed_by_then = (speed + Speeds::ACCELERATION * self.plan_delay).min(speeds.fast);
        let position_age = (periods.car_level_position * 2).as_secs_f64();
        speed_by_then * (self.plan_delay + position_age)
            + POSITION_STEP
            + CommitPoint::new(&self.setup).distance(speed_by_then)
    }
}

fn open_for(calls: &Calls, floor: Floor, direction: Direction) -> DesiredFloor {
    let (off, on) = (calls.getting_off(floor), calls.getting_on(floor, direction));
    let hallways = Hallways::matching(|hallway| off.contains(hallway) || on.contains(hallway));
    DesiredFloor { floor, hallways, direction }
}

/// A full car does not open for the halls of the floor that it stands at.
fn takeable(io: &mut Io<'_>, calls: Calls, floor: Floor) -> Calls {
    match is_full(io) {
        true => Direction::BOTH.iter().fold(calls, |rest, way| rest.without_hall_call(floor, *way)),
        false => calls,
    }
}

fn is_full(io: &mut Io<'_>) -> bool {
    io.read::<Can<CarWeight>>(()).weight + PASSENGER_WEIGHT > WEIGHT_LIMIT
}

impl Controller for Dispatcher {
    fn step(&mut self, io: &mut Io<'_>) {
        let before = (self.state, self.plan);
        let calls = Calls::read(io, &self.setup.building);
        if calls != self.calls {
            self.take_calls(calls, io.now());
        }
        self.was_overloaded |= is_overweight(io);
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
