//! Says where a run's time went. It only listens, so it changes nothing in the run.

use simwatch_kernel::{Controller, Delivery, Ending, Io, Part, Wiring};
use simwatch_payloads::{Time, elevator::*};

use crate::Setup;

pub(crate) fn add_to(wiring: &mut Wiring, setup: &Setup) {
    let mut part = Part::new("stopwatch");
    part.listens::<DriveSpeed>().listens::<DoorClosed>().listens::<Doorway>();
    part.listens::<DoorMotor>().listens::<DoorReversal>().listens::<Headcount>();
    let Setup { speeds, .. } = setup;
    wiring.add(part, Stopwatch { crawls: [speeds.slow, speeds.level], ..Stopwatch::default() });
}

/// What the car is doing. At each instant the first that applies counts.
#[derive(Clone, Copy)]
enum Activity {
    Crossing,
    DoorsIdle,
    Crawling,
    Travelling,
    Standing,
    Unneeded,
}

/// In the enum's order.
const METRICS: [&str; 6] = [
    "time_crossing",
    "time_doors_idle",
    "time_crawling",
    "time_travelling",
    "time_standing",
    "time_unneeded",
];

#[derive(Default)]
struct Stopwatch {
    crawls: [f64; 2],
    speed: f64,
    ajar: PerHallway<[bool; 2]>,
    in_doorway: PerHallway<bool>,
    touching: PerHallway<[bool; 2]>,
    is_closing: PerHallway<bool>,
    has_people: bool,
    counted_to: Time,
    totals: [Time; METRICS.len()],
    reversals: u64,
}

impl Stopwatch {
    fn activity(&self) -> Activity {
        if self.in_doorway != PerHallway::default() {
            Activity::Crossing
        } else if self.ajar != PerHallway::default() {
            Activity::DoorsIdle
        } else if self.crawls.contains(&self.speed) {
            Activity::Crawling
        } else if self.speed > 0.0 {
            Activity::Travelling
        } else if self.has_people {
            Activity::Standing
        } else {
            Activity::Unneeded
        }
    }

    fn count_to(&mut self, now: Time) {
        self.totals[self.activity() as usize] += now - self.counted_to;
        self.counted_to = now;
    }
}

impl Controller for Stopwatch {
    fn changed(&mut self, delivery: &Delivery<'_>, io: &mut Io<'_>) {
        self.count_to(io.now());
        if let Some(DriveSpeed { speed, .. }) = delivery.get() {
            self.speed = speed;
        } else if let Some(DoorClosed { hallway, side, closed }) = delivery.get() {
            self.ajar[hallway][side as usize] = !closed;
        } else if let Some(Doorway { hallway, width }) = delivery.get() {
            self.in_doorway[hallway] = width > 0;
        } else if let Some(DoorMotor { hallway, command, .. }) = delivery.get() {
            self.is_closing[hallway] = matches!(command, DoorCommand::Close | DoorCommand::Nudge);
        } else if let Some(DoorReversal { hallway, side, reversing }) = delivery.get() {
            // People also brush a door that is still opening, which does not count.
            let is_first = reversing && self.touching[hallway] == [false; 2];
            self.reversals += u64::from(is_first && self.is_closing[hallway]);
            self.touching[hallway][side as usize] = reversing;
        } else if let Some(Headcount { waiting, riding, .. }) = delivery.get() {
            self.has_people = waiting + riding > 0;
        }
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        self.count_to(ending.time);
        ending.metrics.add("door_reversals", self.reversals);
        for (name, total) in METRICS.iter().zip(self.totals) {
            ending.metrics.add(*name, total.as_secs_f64());
        }
    }
}
