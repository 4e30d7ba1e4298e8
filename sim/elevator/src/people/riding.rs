//! In the car: the load, the lantern after boarding, and being carried the wrong way.

use simwatch_kernel::Io;
use simwatch_payloads::{Time, elevator::*};

use super::{
    Alarm, Crowd, Exit, Id, State, buttons::LOOK_PERIOD, doorway::POLL_PERIOD, lantern,
    scores::Deduction,
};
use crate::plant;

const BUZZER_PERIOD: Time = Time::secs(10);

impl Crowd {
    pub(super) fn step_in(&mut self, io: &mut Io<'_>, id: Id) {
        let person = &mut self.people[id];
        let (floor, hallway) = person.landing;
        self.halls[usize::from(floor)][hallway].retain(|waiting| *waiting != id);
        self.car.push(id);
        let has_given_up = person.is_out_of_patience();
        if has_given_up {
            person.expects = Direction::Stop;
        }
        if person.passenger.to.0 == floor {
            self.start_leaving(io, id, Exit::Destination);
        } else {
            if person.expects != Direction::Stop {
                io.start_timer(Alarm::WatchLantern.token(id), POLL_PERIOD);
            }
            self.mind_button(io, id, State::Riding, LOOK_PERIOD);
        }
        if has_given_up {
            self.deduct(id, Deduction::GaveUpWaiting);
        }
        self.announce(io, id, Stage::Boarded, (floor, hallway));
        self.weigh(io);
    }

    /// Reports the load. Over the limit the buzzer sounds, now and every ten seconds.
    pub(super) fn weigh(&mut self, io: &mut Io<'_>) {
        let weight = self.car.len() as i32 * PASSENGER_WEIGHT;
        plant::report(io, CarWeight { weight });
        plant::report(io, CarWeightAlarm { ringing: weight > WEIGHT_LIMIT });
        let Some(&last_in) = self.car.last().filter(|_| weight > WEIGHT_LIMIT) else {
            return io.cancel_timer(Alarm::Buzzer.token(0));
        };
        io.start_timer(Alarm::Buzzer.token(0), BUZZER_PERIOD);
        let person = &self.people[last_in];
        let is_on_the_way_out = match person.state {
            State::Riding | State::Leaving(Exit::WrongLantern) => false,
            State::Leaving(Exit::Destination) => person.passenger.to.1 == person.landing.1,
            _ => true,
        };
        if !is_on_the_way_out {
            self.start_leaving(io, last_in, Exit::Overweight);
        }
        self.stand_back(io);
    }

    pub(super) fn watch_lantern(&mut self, io: &mut Io<'_>, id: Id) {
        let person = &self.people[id];
        if person.state != State::Riding {
            return;
        }
        if lantern(io) != person.passenger.attributes.hall_button {
            self.deduct(id, Deduction::LanternChanged);
            self.start_leaving(io, id, Exit::WrongLantern);
        } else if !self.doors[person.landing.1].is_closed() {
            io.start_timer(Alarm::WatchLantern.token(id), POLL_PERIOD);
        }
    }

    pub(super) fn car_sets_off(&mut self, io: &mut Io<'_>, direction: Direction) {
        self.empty_queues(io);
        for id in self.car.clone() {
            if self.people[id].expects == direction.opposite() {
                self.deduct(id, Deduction::WrongDirection);
            }
        }
    }

    pub(super) fn indicator_changed(&mut self, io: &mut Io<'_>, floor: Floor) {
        let passed = std::mem::replace(&mut self.indicator, floor);
        if io.read::<DriveSpeed>(()).speed > 0.0 {
            for id in self.car.clone() {
                if self.people[id].passenger.to.0 == passed {
                    self.deduct(id, Deduction::CarriedPast);
                }
            }
        }
    }
}
