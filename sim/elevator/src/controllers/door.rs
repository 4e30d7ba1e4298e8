use simwatch_kernel::{Controller, Io};
use simwatch_payloads::{Can, Time, elevator::*};

use super::{is_closed, is_fully_open, is_overweight};
use crate::roles;

const REVERSALS_BEFORE_NUDGING: u8 = 3;
/// After closing for this long a door is too narrow for anyone, and the car may be about to leave.
const TOO_LATE_TO_REOPEN: Time = Time::millis(1600);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Closed,
    Opening,
    Open { since: Time },
    Closing { since: Time },
    Nudging,
}

/// Tells from the weight, which changes as each crossing ends, when people have stopped crossing.
struct DoorwayWatch {
    idle: Time,
    weight: i32,
    /// Whether anyone had called from this door's hall when it opened.
    has_callers: bool,
    busy_until: Time,
}

impl DoorwayWatch {
    fn sees_crossing(&mut self, io: &mut Io<'_>) -> bool {
        let before = std::mem::replace(&mut self.weight, io.read::<Can<CarWeight>>(()).weight);
        if self.weight != before {
            // After an overload everyone stands back, and an empty car has nobody to let out.
            let is_over = before > WEIGHT_LIMIT || (self.weight == 0 && !self.has_callers);
            self.busy_until = io.now() + if is_over { Time::ZERO } else { self.idle };
        }
        self.weight != before
    }
}

/// One leaf. Both leaves of a door heed both leaves' sensors, which keeps them in step.
///
/// It starts to close soon after each crossing. Whoever follows is through before the leaves can
/// reach them, and that opens it again.
pub(super) struct Door {
    hallway: Hallway,
    side: Side,
    state: State,
    reversals: u8,
    /// The floor of this stop, if people may have come in by this door during it.
    used_at: Option<Floor>,
    doorway: Option<DoorwayWatch>,
}

impl Door {
    pub(super) fn new(place: &roles::DoorControl) -> Self {
        let idle = place.setup.tuning.door_idle;
        let doorway =
            Some(DoorwayWatch { idle, weight: 0, has_callers: false, busy_until: Time::ZERO });
        Self { doorway, ..Self::timed(place) }
    }

    /// A door that stays open for `DesiredDwell`, whoever is crossing.
    pub(super) fn timed(place: &roles::DoorControl) -> Self {
        Self {
            hallway: place.hallway,
            side: place.side,
            state: State::Closed,
            reversals: 0,
            used_at: Some(1),
            doorway: None,
        }
    }

    fn next_state(&mut self, io: &mut Io<'_>) -> State {
        let hallway = self.hallway;
        let is_reversing = |io: &mut Io<'_>| {
            Side::BOTH.iter().any(|side| io.read::<Can<DoorReversal>>((hallway, *side)).reversing)
        };
        let has_crossed = self.doorway.as_mut().is_some_and(|doorway| doorway.sees_crossing(io));
        let (state, now) = (self.state, io.now());
        match state {
            State::Closed if self.should_open(io) => State::Opening,
            State::Opening if is_fully_open(io, hallway) => State::Open { since: now },
            // The sensors had not yet reported that it had begun to close.
            State::Open { .. } if !is_fully_open(io, hallway) => State::Opening,
            State::Open { since } if now >= self.closing_time(io, since) && !is_overweight(io) => {
                if self.reversals < REVERSALS_BEFORE_NUDGING {
                    State::Closing { since: now }
                } else {
                    State::Nudging
                }
            }
            State::Closing { .. } if is_reversing(io) => {
                self.reversals += 1;
                State::Opening
            }
            State::Closing { since } if has_crossed && now - since < TOO_LATE_TO_REOPEN => {
                State::Opening
            }
            State::Closing { .. } | State::Nudging if is_overweight(io) => State::Opening,
            State::Closing { .. } | State::Nudging if is_closed(io, hallway) => {
                self.reversals = 0;
                State::Closed
            }
            unchanged => unchanged,
        }
    }

    /// A reversal shows that someone is slower than the watch allows for, so they get the dwell.
    fn closing_time(&self, io: &mut Io<'_>, open_since: Time) -> Time {
        let dwelt = open_since + io.read::<DesiredDwell>(self.hallway).dwell;
        match &self.doorway {
            Some(doorway) if self.reversals == 0 => doorway.busy_until,
            Some(doorway) => doorway.busy_until.max(dwelt),
            None => dwelt,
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
            if let Some(doorway) = &mut self.doorway {
                let is_called = |way| io.read::<Can<HallCall>>((floor, self.hallway, way)).pressed;
                doorway.has_callers = Direction::BOTH.into_iter().any(is_called);
            }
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
            State::Closing { .. } => DoorCommand::Close,
            State::Nudging => DoorCommand::Nudge,
        };
        let motor = DoorMotor { hallway: self.hallway, side: self.side, command };
        io.send(motor);
        io.send(Can(motor));
        match self.state {
            _ if self.state != before => {}
            State::Open { since } if !is_overweight(io) => {
                let closing_time = self.closing_time(io, since);
                io.sleep_until(closing_time);
            }
            _ => io.sleep(),
        }
    }

    fn state(&self) -> Option<simwatch_kernel::State> {
        let name = match self.state {
            State::Closed => "CLOSED",
            State::Opening => "OPENING",
            State::Open { .. } => "OPEN",
            State::Closing { .. } => "CLOSING",
            State::Nudging => "NUDGING",
        };
        Some(simwatch_kernel::State {
            name,
            all: &["CLOSED", "OPENING", "OPEN", "CLOSING", "NUDGING"],
        })
    }
}
