//! The passengers: they press buttons, cross doorways and keep score of how they are treated.
//!
//! All of them are one part of the simulation, since they share the doorways.

mod attributes;
mod buttons;
mod doorway;
mod riding;
mod scores;

use std::sync::Arc;

use simwatch_kernel::{Controller, Delivery, Ending, Io, Part, Wiring};
use simwatch_payloads::{Can, Payload, Time, elevator::*};

pub use self::attributes::{Attributes, Passenger};
use self::{
    buttons::{Button, Buttons},
    doorway::Door,
    scores::Deductions,
};
use crate::{Landing, Setup};

/// A passenger's place in the scenario's list.
type Id = usize;

pub(crate) fn add_to(wiring: &mut Wiring, setup: &Arc<Setup>, passengers: Vec<Passenger>) {
    let mut part = Part::new("passengers");
    let (empty, quiet, period) =
        (CarWeight::blank(()), CarWeightAlarm::blank(()), setup.periods.car_weight);
    part.wire(empty, None)
        .mailbox(Can(empty), period)
        .wire(quiet, None)
        .mailbox(Can(quiet), period);
    part.wire(Headcount::blank(()), None).events::<Journey>(());
    for hallway in Hallway::BOTH {
        part.wire(Doorway::blank(hallway), None);
    }
    buttons::connect(&mut part, &setup.building);
    part.reads_all_wires().listens::<AtFloor>().listens::<Drive>().listens::<DoorClosed>();
    part.listens::<HallLight>().listens::<CarLight>().listens::<CarPositionIndicator>();
    wiring.add(part, Crowd::new(setup.clone(), passengers));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    NotArrived,
    /// In the hall, minding the button.
    Calling,
    /// In the hall at an open door.
    Boarding {
        is_queued: bool,
    },
    /// In the hall, turned away until the door closes.
    StandingBack,
    Entering,
    BackingOutToHall,
    /// In the car, minding the button.
    Riding,
    /// In the car, queued at a door.
    Leaving(Exit),
    Exiting(Exit),
    BackingIntoCar(Exit),
    Delivered(Time),
}

/// Why someone wants out. All but the first leave by the door that they came in by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Destination,
    WrongLantern,
    Overweight,
}

struct Traveller {
    passenger: Passenger,
    state: State,
    /// The hall that they wait in or came from, which is not `from` if they began in the car.
    landing: Landing,
    hall_presses: u32,
    car_presses: u32,
    missed_openings: u32,
    /// The lantern that they boarded under, or `Stop` if they expect nothing.
    expects: Direction,
    /// When they last looked at a lit button, if they have stopped looking since.
    paused_at: Option<Time>,
    satisfaction: f64,
}

impl Traveller {
    fn is_out_of_patience(&self) -> bool {
        self.missed_openings > self.passenger.attributes.patience.into()
    }

    fn door_for(&self, exit: Exit) -> Hallway {
        if exit == Exit::Destination { self.passenger.to.1 } else { self.landing.1 }
    }
}

/// What a timer is for. Its token holds this and the person, button or hallway concerned.
#[derive(Clone, Copy)]
enum Alarm {
    Arrivals,
    Look,
    Release,
    Poll,
    Crossing,
    WatchLantern,
    Buzzer,
}

impl Alarm {
    const ALL: [Self; 7] = {
        use Alarm::*;
        [Arrivals, Look, Release, Poll, Crossing, WatchLantern, Buzzer]
    };

    fn token(self, subject: usize) -> u64 {
        (subject * Self::ALL.len() + self as usize) as u64
    }
}

struct Crowd {
    setup: Arc<Setup>,
    people: Vec<Traveller>,
    /// Those yet to arrive, the next one last.
    coming: Vec<Id>,
    /// Everyone in each hall, by floor.
    halls: Vec<PerHallway<Vec<Id>>>,
    /// Everyone who counts towards the weight, in the order in which they came in.
    car: Vec<Id>,
    doors: PerHallway<Door>,
    buttons: Buttons,
    at_floor: Option<Floor>,
    command: Drive,
    indicator: Floor,
    delivered: usize,
    last_delivery: Time,
    deductions: Deductions,
}

impl Crowd {
    fn new(setup: Arc<Setup>, passengers: Vec<Passenger>) -> Self {
        let mut coming: Vec<Id> = (0..passengers.len()).collect();
        coming.sort_by_key(|&id| std::cmp::Reverse((passengers[id].at, id)));
        let people = passengers.into_iter().map(|passenger| Traveller {
            passenger,
            state: State::NotArrived,
            landing: passenger.from,
            hall_presses: 0,
            car_presses: 0,
            missed_openings: 0,
            expects: Direction::Stop,
            paused_at: None,
            satisfaction: 100.0,
        });
        Self {
            people: people.collect(),
            coming,
            halls: vec![PerHallway::default(); usize::from(setup.building.floors()) + 1],
            car: Vec::new(),
            doors: PerHallway::default(),
            buttons: Buttons::new(&setup.building),
            at_floor: None,
            command: Drive::STOP,
            indicator: 1,
            delivered: 0,
            last_delivery: Time::ZERO,
            deductions: Deductions::default(),
            setup,
        }
    }

    fn admit_arrivals(&mut self, io: &mut Io<'_>) {
        let (now, aboard) = (io.now(), self.car.len());
        while let Some(id) = self.coming.pop_if(|id| self.people[*id].passenger.at <= now) {
            let (floor, hallway) = self.people[id].landing;
            if floor == 0 {
                let lobby = self.setup.building.hallways(1);
                let hallway = lobby.iter().find(|h| *h == hallway).or(lobby.iter().next());
                self.people[id].landing = (1, hallway.unwrap_or_default());
                self.car.push(id);
                self.mind_button(io, id, State::Riding, buttons::LOOK_PERIOD);
            } else {
                self.halls[usize::from(floor)][hallway].push(id);
                self.mind_button(io, id, State::Calling, buttons::LOOK_PERIOD);
            }
            self.announce(io, id, Stage::Arrived, self.people[id].landing);
        }
        if self.car.len() != aboard {
            self.weigh(io);
        }
        if let Some(&next) = self.coming.last() {
            io.start_timer(Alarm::Arrivals.token(0), self.people[next].passenger.at - now);
        }
    }

    /// Tells the monitors of a step in a journey.
    fn announce(&self, io: &mut Io<'_>, id: Id, stage: Stage, (floor, hallway): Landing) {
        let destination = self.people[id].passenger.to.0;
        io.send(Journey { passenger: id as u32, stage, floor, hallway, destination });
        let waiting = self.people.len() - self.coming.len() - self.car.len() - self.delivered;
        let [waiting, riding, delivered] =
            [waiting, self.car.len(), self.delivered].map(|n| n as u32);
        io.send(Headcount { waiting, riding, delivered });
    }

    /// The floor at which people see the car standing.
    fn car_is_at(&self) -> Option<Floor> {
        self.at_floor.filter(|_| self.command.speed < Speed::Slow)
    }
}

/// The direction that people take the lanterns to show, or `Stop` if both are dark.
fn lantern(io: &mut Io<'_>) -> Direction {
    Direction::BOTH.into_iter().find(|way| io.read::<CarLantern>(*way).lighted).unwrap_or_default()
}

impl Controller for Crowd {
    fn start(&mut self, io: &mut Io<'_>) {
        self.admit_arrivals(io);
        if self.people.is_empty() {
            io.finish();
        }
    }

    fn timer(&mut self, token: u64, io: &mut Io<'_>) {
        let subject = token as usize / Alarm::ALL.len();
        match Alarm::ALL[token as usize % Alarm::ALL.len()] {
            Alarm::Arrivals => self.admit_arrivals(io),
            Alarm::Look => self.look_at_button(io, subject),
            Alarm::Release => Button::from_index(subject).set_pressed(io, false),
            Alarm::Poll => self.poll_door(io, Hallway::BOTH[subject]),
            Alarm::Crossing => self.end_crossing(io, subject),
            Alarm::WatchLantern => self.watch_lantern(io, subject),
            Alarm::Buzzer => self.weigh(io),
        }
    }

    fn changed(&mut self, delivery: &Delivery<'_>, io: &mut Io<'_>) {
        if let Some(sensor) = delivery.get::<AtFloor>() {
            self.at_floor = sensor.update(self.at_floor);
        } else if let Some(command) = delivery.get::<Drive>() {
            let was_travelling = std::mem::replace(&mut self.command, command).is_travelling();
            if command.is_travelling() && !was_travelling {
                self.car_sets_off(io, command.direction);
            }
        } else if let Some(sensor) = delivery.get() {
            self.leaf_changed(io, sensor);
        } else if let Some(HallLight { floor, hallway, direction, lighted }) = delivery.get() {
            self.light_changed(io, Button { floor, hallway, direction }, lighted);
        } else if let Some(CarLight { floor, hallway, lighted }) = delivery.get() {
            self.light_changed(io, Button::in_car((floor, hallway)), lighted);
        } else if let Some(CarPositionIndicator { floor }) = delivery.get() {
            self.indicator_changed(io, floor);
        }
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        self.report_scores(ending);
    }
}
