//! The hall and car buttons: each latches a press until a door opens for it.

use simwatch_kernel::{Controller, Io, State};
use simwatch_payloads::{Can, elevator::*};

use super::is_closed;
use crate::{Landing, roles};

fn is_open_at(io: &mut Io<'_>, landing: Landing) -> bool {
    io.read::<Can<AtFloor>>(landing).value && !is_closed(io, landing.1)
}

fn state_of(is_called: bool) -> Option<State> {
    let all = &["IDLE", "CALLED"];
    Some(State { name: all[usize::from(is_called)], all })
}

pub(super) struct HallButton {
    key: (Floor, Hallway, Direction),
    is_called: bool,
}

impl HallButton {
    pub(super) fn new(place: &roles::HallButtonControl) -> Self {
        Self { key: (place.floor, place.hallway, place.direction), is_called: false }
    }
}

impl Controller for HallButton {
    fn step(&mut self, io: &mut Io<'_>) {
        let (floor, hallway, direction) = self.key;
        // With no onward direction the lanterns are dark, and everyone boards.
        let is_served = |io: &mut Io<'_>| {
            is_open_at(io, (floor, hallway))
                && io.read::<DesiredFloor>(()).direction != direction.opposite()
        };
        self.is_called =
            (io.read::<HallCall>(self.key).pressed || self.is_called) && !is_served(io);
        io.send(HallLight { floor, hallway, direction, lighted: self.is_called });
        io.send(Can(HallCall { floor, hallway, direction, pressed: self.is_called }));
        io.sleep();
    }

    fn state(&self) -> Option<State> {
        state_of(self.is_called)
    }
}

pub(super) struct CarButton {
    landing: Landing,
    is_called: bool,
}

impl CarButton {
    pub(super) fn new(place: &roles::CarButtonControl) -> Self {
        Self { landing: (place.floor, place.hallway), is_called: false }
    }
}

impl Controller for CarButton {
    fn step(&mut self, io: &mut Io<'_>) {
        let (floor, hallway) = self.landing;
        self.is_called = (io.read::<CarCall>(self.landing).pressed || self.is_called)
            && !is_open_at(io, self.landing);
        io.send(CarLight { floor, hallway, lighted: self.is_called });
        io.send(Can(CarCall { floor, hallway, pressed: self.is_called }));
        io.sleep();
    }

    fn state(&self) -> Option<State> {
        state_of(self.is_called)
    }
}
