use simwatch_kernel::{Controller, Io, State};
use simwatch_payloads::elevator::*;

use crate::roles;

/// Shows the nearest floor. It goes by height, since the floor sensors are silent on a fast pass.
pub(super) struct Indicator {
    shaft: Shaft,
}

impl Indicator {
    pub(super) fn new(place: &roles::CarPositionControl) -> Self {
        Self { shaft: place.setup.shaft() }
    }
}

impl Controller for Indicator {
    fn step(&mut self, io: &mut Io<'_>) {
        let floor = self.shaft.nearest_floor(io.read::<CarLevelPosition>(()).metres());
        io.send(CarPositionIndicator { floor });
        io.sleep();
    }

    fn state(&self) -> Option<State> {
        Some(State { name: "SHOWING", all: &["SHOWING"] })
    }
}
