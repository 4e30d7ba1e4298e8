//! Getting in and out: the queues at a door, and crossing its doorway one at a time.

use std::collections::VecDeque;

use simwatch_kernel::Io;
use simwatch_payloads::{Time, elevator::*};

use super::{Alarm, Crowd, Exit, Id, State, buttons::LOOK_PERIOD, lantern, scores::Deduction};

pub(super) const POLL_PERIOD: Time = Time::millis(100);
/// How long those who are left behind wait before they call again.
const BACK_OFF: Time = Time::secs(10);

#[derive(Default)]
pub(super) struct Door {
    ajar: [bool; 2],
    has_just_opened: bool,
    is_occupied: bool,
    leavers: VecDeque<Id>,
    boarders: VecDeque<Id>,
    /// Those in the hall who attend to this opening, in the order in which they decide.
    attending: Vec<Id>,
    /// The car's floor and the lantern when they last decided; they decide again if either changes.
    decided_on: Option<(Option<Floor>, Direction)>,
}

impl Door {
    pub(super) fn is_closed(&self) -> bool {
        self.ajar == [false; 2]
    }
}

impl Crowd {
    pub(super) fn leaf_changed(
        &mut self,
        io: &mut Io<'_>,
        DoorClosed { hallway, side, closed }: DoorClosed,
    ) {
        let door = &mut self.doors[hallway];
        let opens = door.is_closed() && !closed;
        door.ajar[side as usize] = !closed;
        if !opens
            || self.command.speed >= Speed::Slow
            || io.read::<DriveSpeed>(()).speed > self.setup.speeds.level
        {
            return;
        }
        door.has_just_opened = true;
        io.start_timer(Alarm::Poll.token(hallway as usize), POLL_PERIOD);
        let Some(floor) = self.at_floor else { return };
        let mut waiting = self.halls[usize::from(floor)][hallway].clone();
        waiting.retain(|&id| self.people[id].state == State::Calling);
        // They all react in the same instant, so their order is jitter, not first come first served.
        let instant = io.now().as_nanos().cast_unsigned();
        let jitter = io.random().fork(instant);
        waiting.sort_by_cached_key(|&id| jitter.fork(id as u64).bits());
        waiting.into_iter().for_each(|id| self.start_boarding(io, id));
    }

    pub(super) fn start_boarding(&mut self, io: &mut Io<'_>, id: Id) {
        self.leave_button(io, id, State::Boarding { is_queued: false });
        let door = &mut self.doors[self.people[id].landing.1];
        door.attending.push(id);
        door.decided_on = None;
    }

    pub(super) fn start_leaving(&mut self, io: &mut Io<'_>, id: Id, exit: Exit) {
        for hallway in Hallway::BOTH {
            self.doors[hallway].leavers.retain(|leaver| *leaver != id);
        }
        let hallway = self.people[id].door_for(exit);
        if self.doors[hallway].is_closed() && exit != Exit::Overweight {
            return self.mind_button(io, id, State::Riding, LOOK_PERIOD);
        }
        self.leave_button(io, id, State::Leaving(exit));
        self.doors[hallway].leavers.push_back(id);
    }

    pub(super) fn empty_queues(&mut self, io: &mut Io<'_>) {
        for hallway in Hallway::BOTH {
            self.doors[hallway].decided_on = None;
            while let Some(id) = self.doors[hallway].boarders.pop_front() {
                self.people[id].state = State::Boarding { is_queued: false };
            }
            while let Some(id) = self.doors[hallway].leavers.pop_front() {
                self.mind_button(io, id, State::Riding, LOOK_PERIOD);
            }
        }
    }

    /// Turns away everyone who waits at an open door.
    pub(super) fn stand_back(&mut self, io: &mut Io<'_>) {
        let Some(floor) = self.at_floor else { return };
        for hallway in Hallways::matching(|hallway| !self.doors[hallway].is_closed()).iter() {
            self.doors[hallway].boarders.clear();
            for id in self.halls[usize::from(floor)][hallway].clone() {
                if self.people[id].state == State::Calling {
                    self.start_boarding(io, id);
                }
                if let State::Boarding { .. } = self.people[id].state {
                    self.people[id].state = State::StandingBack;
                }
            }
        }
    }

    pub(super) fn poll_door(&mut self, io: &mut Io<'_>, hallway: Hallway) {
        if self.doors[hallway].is_closed() {
            return self.find_door_closed(io, hallway);
        }
        io.start_timer(Alarm::Poll.token(hallway as usize), POLL_PERIOD);
        if std::mem::take(&mut self.doors[hallway].has_just_opened) {
            for id in self.car.clone() {
                let person = &self.people[id];
                if person.state == State::Riding && person.passenger.to == (self.indicator, hallway)
                {
                    self.start_leaving(io, id, Exit::Destination);
                }
            }
        }
        let (here, shown) = (self.car_is_at(), lantern(io));
        if self.doors[hallway].decided_on.replace((here, shown)) != Some((here, shown)) {
            self.form_queue(hallway, here, shown);
        }

        let door = &mut self.doors[hallway];
        let queue = if door.leavers.is_empty() { &mut door.boarders } else { &mut door.leavers };
        let Some(&id) = queue.front().filter(|_| !door.is_occupied && here.is_some()) else {
            return;
        };
        let person = &mut self.people[id];
        let attributes = person.passenger.attributes;
        let is_level = Direction::BOTH.iter().all(|way| io.read::<Leveling>(*way).value);
        if is_level && fits(io, hallway, attributes.width) {
            queue.pop_front();
            door.is_occupied = true;
            if let State::Leaving(exit) = person.state {
                person.state = State::Exiting(exit);
            } else {
                (person.state, person.expects) = (State::Entering, shown);
            }
            io.send(Doorway { hallway, width: attributes.width });
            io.start_timer(Alarm::Crossing.token(id), attributes.crossing);
        }
    }

    fn form_queue(&mut self, hallway: Hallway, here: Option<Floor>, shown: Direction) {
        let Door { attending, boarders, .. } = &mut self.doors[hallway];
        for &id in attending.iter() {
            let person = &mut self.people[id];
            let State::Boarding { is_queued } = person.state else { continue };
            let wants_in = here == Some(person.landing.0)
                && (shown == Direction::Stop
                    || shown == person.passenger.attributes.hall_button
                    || person.landing.0 == person.passenger.to.0
                    || person.is_out_of_patience());
            person.state = State::Boarding { is_queued: wants_in };
            if wants_in && !is_queued {
                boarders.push_back(id);
            }
        }
        boarders.retain(|&id| self.people[id].state == State::Boarding { is_queued: true });
    }

    fn find_door_closed(&mut self, io: &mut Io<'_>, hallway: Hallway) {
        self.doors[hallway].boarders.clear();
        for id in std::mem::take(&mut self.doors[hallway].attending) {
            let person = &mut self.people[id];
            match person.state {
                State::Boarding { is_queued } => person.missed_openings += u32::from(!is_queued),
                State::StandingBack => person.hall_presses = 0,
                _ => continue,
            }
            self.mind_button(io, id, State::Calling, BACK_OFF);
        }
        for id in self.doors[hallway].leavers.clone() {
            if let State::Leaving(exit) = self.people[id].state {
                self.start_leaving(io, id, exit);
            }
        }
    }

    pub(super) fn end_crossing(&mut self, io: &mut Io<'_>, id: Id) {
        let person = &mut self.people[id];
        let (state, attributes) = (person.state, person.passenger.attributes);
        let (hallway, failed) = match state {
            State::Entering => (person.landing.1, Some(State::BackingOutToHall)),
            State::Exiting(exit) => (person.door_for(exit), Some(State::BackingIntoCar(exit))),
            State::BackingIntoCar(exit) => (person.door_for(exit), None),
            _ => (person.landing.1, None),
        };
        if let Some(backing_out) = failed.filter(|_| !fits(io, hallway, attributes.width)) {
            person.state = backing_out;
            io.start_timer(Alarm::Crossing.token(id), attributes.back_out);
            return self.deduct(id, Deduction::FailedCrossing);
        }
        self.doors[hallway].is_occupied = false;
        io.send(Doorway { hallway, width: 0 });
        match state {
            State::Entering => self.step_in(io, id),
            State::Exiting(exit) => self.step_out(io, id, exit),
            State::BackingIntoCar(exit) => {
                person.car_presses = 0;
                self.start_leaving(io, id, exit);
            }
            _ => {
                person.hall_presses = 0;
                self.start_boarding(io, id);
            }
        }
    }

    fn step_out(&mut self, io: &mut Io<'_>, id: Id, exit: Exit) {
        self.car.retain(|rider| *rider != id);
        let person = &mut self.people[id];
        let landing = (self.at_floor.unwrap_or(person.landing.0), person.door_for(exit));
        if exit == Exit::Destination {
            person.state = State::Delivered(io.now());
            (self.delivered, self.last_delivery) = (self.delivered + 1, io.now());
            self.announce(io, id, Stage::Delivered, landing);
            if self.delivered == self.people.len() {
                io.finish();
            }
        } else {
            person.expects = Direction::Stop;
            self.halls[usize::from(person.landing.0)][landing.1].push(id);
            if exit == Exit::Overweight {
                person.state = State::StandingBack;
                self.doors[landing.1].attending.push(id);
            } else {
                self.mind_button(io, id, State::Calling, LOOK_PERIOD);
            }
            self.announce(io, id, Stage::SteppedOut, landing);
        }
        self.weigh(io);
    }
}

fn fits(io: &mut Io<'_>, hallway: Hallway, width: u8) -> bool {
    let opening: f64 =
        Side::BOTH.map(|side| io.read::<DoorPosition>((hallway, side)).position).iter().sum();
    // Positions are whole tenths, which a float holds only nearly.
    opening + 0.01 >= f64::from(width)
}
