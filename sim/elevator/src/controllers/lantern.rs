use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Time, elevator::*};

use super::are_all_closed;
use crate::roles;

/// Riders check the lantern every 100 ms until they see the door shut, so it must outlast the door.
const LINGER: Time = Time::millis(150);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Dark,
    Lit,
    Lingering { until: Time },
}

/// Shows the onward direction while a door is open.
pub(super) struct Lantern {
    direction: Direction,
    state: State,
}

impl Lantern {
    pub(super) fn new(place: &roles::LanternControl) -> Self {
        Self { direction: place.direction, state: State::Dark }
    }
}

impl Controller for Lantern {
    fn step(&mut self, io: &mut Io<'_>) {
        let is_due = !are_all_closed(io) && io.read::<DesiredFloor>(()).direction == self.direction;
        self.state = match self.state {
            _ if is_due => State::Lit,
            State::Lit => State::Lingering { until: io.now() + LINGER },
            State::Lingering { until } if io.now() < until => self.state,
            _ => State::Dark,
        };
        io.send(CarLantern { direction: self.direction, lighted: self.state != State::Dark });
        match self.state {
            State::Lingering { until } => io.sleep_until(until),
            _ => io.sleep(),
        }
    }

    fn state(&self) -> Option<simwatch_kernel::State> {
        let name = match self.state {
            State::Dark => "DARK",
            State::Lit => "LIT",
            State::Lingering { .. } => "LINGERING",
        };
        Some(simwatch_kernel::State { name, all: &["DARK", "LIT", "LINGERING"] })
    }
}
