//! Calling the car: looking at a button's light, and pressing it if it is off.

use simwatch_kernel::{Io, Part};
use simwatch_payloads::{Time, elevator::*};

use super::{Alarm, Crowd, Id, State, scores::Deduction};
use crate::{Building, Landing};

pub(super) const LOOK_PERIOD: Time = Time::millis(200);
const LOOK_AFTER_PRESS: Time = Time::millis(500);
const WIRE_PERIOD: Time = Time::millis(20);

pub(super) fn connect(part: &mut Part, building: &Building) {
    for (floor, hallway) in building.landings() {
        part.wire(CarCall { floor, hallway, pressed: false }, WIRE_PERIOD);
        for direction in building.hall_directions(floor) {
            part.wire(HallCall { floor, hallway, direction, pressed: false }, WIRE_PERIOD);
        }
    }
}

/// A hall button, or with direction `Stop` a car button.
#[derive(Clone, Copy)]
pub(super) struct Button {
    pub(super) floor: Floor,
    pub(super) hallway: Hallway,
    pub(super) direction: Direction,
}

impl Button {
    const PER_FLOOR: usize = 6;

    pub(super) fn in_car((floor, hallway): Landing) -> Self {
        Self { floor, hallway, direction: Direction::Stop }
    }

    fn index(self) -> usize {
        usize::from(self.floor) * Self::PER_FLOOR
            + 2 * self.direction as usize
            + self.hallway as usize
    }

    pub(super) fn from_index(index: usize) -> Self {
        Self {
            floor: (index / Self::PER_FLOOR) as Floor,
            hallway: Hallway::BOTH[index % 2],
            direction: [Direction::Stop, Direction::Up, Direction::Down]
                [index % Self::PER_FLOOR / 2],
        }
    }

    pub(super) fn set_pressed(self, io: &mut Io<'_>, pressed: bool) {
        match self {
            Self { floor, hallway, direction: Direction::Stop } => {
                io.send(CarCall { floor, hallway, pressed })
            }
            Self { floor, hallway, direction } => {
                io.send(HallCall { floor, hallway, direction, pressed })
            }
        }
    }
}

/// For each button, whether it is lit, and who has stopped looking until it goes out.
pub(super) struct Buttons(Vec<(bool, Vec<Id>)>);

impl Buttons {
    pub(super) fn new(building: &Building) -> Self {
        Self(vec![Default::default(); (usize::from(building.floors()) + 1) * Button::PER_FLOOR])
    }
}

impl Crowd {
    /// Puts someone in the state `Calling` or `Riding`, with their first look after `delay`.
    pub(super) fn mind_button(&mut self, io: &mut Io<'_>, id: Id, state: State, delay: Time) {
        (self.people[id].state, self.people[id].paused_at) = (state, None);
        io.start_timer(Alarm::Look.token(id), delay);
    }

    /// Puts someone in a state in which they pay their button no heed.
    pub(super) fn leave_button(&mut self, io: &mut Io<'_>, id: Id, state: State) {
        self.people[id].state = state;
        if self.people[id].paused_at.take().is_none() {
            io.cancel_timer(Alarm::Look.token(id));
        }
    }

    pub(super) fn look_at_button(&mut self, io: &mut Io<'_>, id: Id) {
        let person = &self.people[id];
        let (attributes, in_hall) = (person.passenger.attributes, person.state == State::Calling);
        let (button, hold, is_door_open) = if in_hall {
            let (floor, hallway) = person.landing;
            let is_open = self.car_is_at() == Some(floor) && !self.doors[hallway].is_closed();
            (
                Button { floor, hallway, direction: attributes.hall_button },
                attributes.hall_press,
                is_open,
            )
        } else {
            let to = person.passenger.to;
            (Button::in_car(to), attributes.car_press, !self.doors[to.1].is_closed())
        };
        if in_hall && is_door_open && self.setup.late_arrivals_board {
            return self.start_boarding(io, id);
        }
        let (is_lit, paused) = &mut self.buttons.0[button.index()];
        let (person, token) = (&mut self.people[id], Alarm::Look.token(id));
        if *is_lit && io.may_skip() {
            // Every look would find the same until the light goes out or the door opens.
            person.paused_at = Some(io.now());
            paused.push(id);
        } else if *is_lit || is_door_open {
            io.start_timer(token, LOOK_PERIOD);
        } else {
            button.set_pressed(io, true);
            io.start_timer(Alarm::Release.token(button.index()), hold);
            io.start_timer(token, LOOK_AFTER_PRESS);
            let presses = if in_hall { &mut person.hall_presses } else { &mut person.car_presses };
            *presses += 1;
            if *presses > 1 {
                self.deduct(id, Deduction::RepeatedPress);
            }
        }
    }

    pub(super) fn light_changed(&mut self, io: &mut Io<'_>, button: Button, lighted: bool) {
        let (is_lit, paused) = &mut self.buttons.0[button.index()];
        *is_lit = lighted;
        for id in paused.drain(..) {
            if let Some(paused_at) = self.people[id].paused_at.take() {
                io.start_timer_on_grid(Alarm::Look.token(id), paused_at + LOOK_PERIOD, LOOK_PERIOD);
            }
        }
    }
}
