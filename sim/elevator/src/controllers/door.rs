use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, Time, elevator::*};

use super::{is_closed, is_overweight};
use crate::roles;

const REVERSALS_BEFORE_NUDGING: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Closed,
    Opening,
    Open { until: Time },
    Closing,
    Nudging,
}

/// One leaf. Both leaves of a door heed both leaves' sensors, which keeps them in step.
pub(super) struct Door {
    hallway: Hallway,
    side: Side,
    state: State,
    reversals: u8,
    /// The floor of this stop, if people may have come in by this door during it.
    used_at: Option<Floor>,
}

impl Door {
    pub(super) fn new(place: &roles::DoorControl) -> Self {
        Self {
            hallway: place.hallway,
            side: place.side,
            state: State::Closed,
            reversals: 0,
            used_at: Some(1),
        }
    }

    fn next_state(&mut self, io: &mut Io<'_>) -> State {
        let hallway = self.hallway;
        let is_reversing = |io: &mut Io<'_>| {
            Side::BOTH.iter().any(|side| io.read::<Can<DoorReversal>>((hallway, *side)).reversing)
        };
        let state = self.state;
        match state {
            State::Closed if self.should_open(io) => State::Opening,
            State::Opening
                if Side::BOTH
                    .iter()
                    .all(|side| io.read::<Can<DoorOpened>>((hallway, *side)).open) =>
            {
                State::Open { until: io.now() + io.read::<DesiredDwell>(hallway).dwell }
            }
            State::Open { until } if io.now() >= until && !is_overweight(io) => {
                if self.reversals < REVERSALS_BEFORE_NUDGING {
                    State::Closing
                } else {
                    State::Nudging
                }
            }
            State::Closing if is_reversing(io) => {
                self.reversals += 1;
                State::Opening
            }
            State::Closing | State::Nudging if is_overweight(io) => State::Opening,
            State::Closing | State::Nudging if is_closed(io, hallway) => {
                self.reversals = 0;
                State::Closed
            }
            unchanged => unchanged,
        }
    }

    fn should_open(&mut self, io: &mut Io<'_>) -> bool {
        let DesiredFloor { floor, hallways, .. } = io.read(());
        self.used_at = self.used_at.filter(|used_at| *used_at == floor);
        // The last one in leaves an overloaded car by the door that they came in by.
        let is_wanted =
            hallways.contains(self.hallway) || (self.used_at.is_some() && is_overweight(io));
        let opens = is_wanted
            && io.read::<Can<AtFloor>>((floor, self.hallway)).value
            && io.read::<Can<DriveSpeed>>(()).speed == 0.0;
        if opens {
            self.used_at = Some(floor);
        }
        opens
    }
}

impl Controller for Door {
    fn step(&mut self, io: &mut Io<'_>) {
        let before = self.state;
        self.state = self.next_state(io);
        let command = match self.state {
            State::Closed | State::Open { .. } => DoorCommand::Stop,
            State::Opening => DoorCommand::Open,
            State::Closing => DoorCommand::Close,
            State::Nudging => DoorCommand::Nudge,
        };
        let motor = DoorMotor { hallway: self.hallway, side: self.side, command };
        io.send(motor);
        io.send(Can(motor));
        match self.state {
            _ if self.state != before => {}
            State::Open { until } if until > io.now() => io.sleep_until(until),
            _ => io.sleep(),
        }
    }

    fn state(&self) -> Option<simwatch_kernel::State> {
        let name = match self.state {
            State::Closed => "CLOSED",
            State::Opening => "OPENING",
            State::Open { .. } => "OPEN",
            State::Closing => "CLOSING",
            State::Nudging => "NUDGING",
        };
        Some(simwatch_kernel::State {
            name,
            all: &["CLOSED", "OPENING", "OPEN", "CLOSING", "NUDGING"],
        })
    }
}
