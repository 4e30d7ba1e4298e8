//! What the sensors make of the true state.

use simwatch_kernel::{Io, Part};
use simwatch_payloads::{Can, CanMessage, Time, elevator::*};

use super::physics::{Car, DOOR_TICK, FULLY_OPEN, Leaf};
use crate::Setup;

const AT_FLOOR_WINDOW: f64 = 0.080;
const OUT_OF_LEVEL: std::ops::RangeInclusive<f64> = 0.005..=0.085;
const OVERTRAVEL: f64 = 1.0;
const POSITION_STEP_MM: i32 = 100;
/// Short reversals must not fall between two frames.
const REVERSAL_LATCH: Time = Time::millis(200);

/// Sends a sensor's wire and its CAN message.
pub(crate) fn report<P: CanMessage>(io: &mut Io<'_>, reading: P) {
    io.send(reading);
    io.send(Can(reading));
}

pub(super) fn connect(part: &mut Part, setup: &Setup) {
    fn periodic<P: CanMessage>(part: &mut Part, initial: P, period: Time) {
        part.wire(initial, period).mailbox(Can(initial), period);
    }
    let periods = &setup.periods;
    part.wire(setup.shaft(), None)
        .wire(CarPosition { position: 0.0 }, super::DRIVE_TICK)
        .wire(DriveSpeed { direction: Direction::Stop, speed: 0.0 }, super::DRIVE_TICK)
        .mailbox(CarLevelPosition { position: 0 }, periods.car_level_position);
    for (floor, hallway) in setup.building.landings() {
        periodic(part, AtFloor { floor, hallway, value: floor == 1 }, periods.at_floor);
    }
    for direction in Direction::BOTH {
        periodic(part, Leveling { direction, value: true }, periods.leveling);
        periodic(part, HoistwayLimit { direction, exceeded: false }, periods.hoistway_limit);
    }
    for (hallway, side) in super::leaves() {
        let closed = DoorClosed { hallway, side, closed: true };
        let opened = DoorOpened { hallway, side, open: false };
        let reversal = DoorReversal { hallway, side, reversing: false };
        part.wire(DoorPosition { hallway, side, position: 0.0 }, DOOR_TICK);
        part.wire(closed, None).mailbox(Can(closed), periods.door_closed);
        part.wire(opened, None).mailbox(Can(opened), periods.door_opened);
        part.wire(reversal, DOOR_TICK).mailbox(Can(reversal), periods.door_reversal);
    }
}

/// The shaft's on-off sensors, which change far less often than the car moves.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Switches {
    at_floor: Option<Floor>,
    /// The way that the car has to go to be level, or the end that it has passed.
    level_by_going: Direction,
    past_end: Direction,
}

pub(super) struct ShaftSensors {
    switches: Switches,
    position_mm: i32,
}

impl ShaftSensors {
    pub(super) fn new() -> Self {
        Self { switches: Switches { at_floor: Some(1), ..Switches::default() }, position_mm: 0 }
    }

    pub(super) fn report(&mut self, io: &mut Io<'_>, setup: &Setup, car: &Car) {
        let (shaft, speed) = (setup.shaft(), car.velocity.abs());
        io.send(CarPosition { position: car.position });
        io.send(DriveSpeed { direction: Direction::between(0.0, car.velocity), speed });

        // Truncation rounds towards zero, so the steps are counted from well below the shaft.
        let steps = car.position * 1000.0 / f64::from(POSITION_STEP_MM) + 1000.0;
        let below = (steps as i32 - 1000) * POSITION_STEP_MM;
        let above = below + if steps > f64::from(steps as i32) { POSITION_STEP_MM } else { 0 };
        let going_down = car.velocity < 0.0 || (car.velocity == 0.0 && car.target_velocity < 0.0);
        let position =
            if going_down { self.position_mm.min(above) } else { self.position_mm.max(below) };
        if position != self.position_mm {
            self.position_mm = position;
            io.send(CarLevelPosition { position });
        }

        let floor = shaft.nearest_floor(car.position);
        let to_floor = shaft.height_of(floor) - car.position;
        let way = Direction::between(0.0, to_floor);
        let is_past_end = (floor == 1 && to_floor >= OVERTRAVEL)
            || (floor == shaft.floors && to_floor <= -OVERTRAVEL);
        let switches = Switches {
            at_floor: (to_floor.abs() <= AT_FLOOR_WINDOW && speed <= shaft.slow_speed)
                .then_some(floor),
            level_by_going: if OUT_OF_LEVEL.contains(&to_floor.abs()) {
                way
            } else {
                Direction::Stop
            },
            past_end: if is_past_end { way.opposite() } else { Direction::Stop },
        };
        if switches != self.switches {
            for floor in [self.switches.at_floor, switches.at_floor].into_iter().flatten() {
                for hallway in setup.building.hallways(floor).iter() {
                    report(io, AtFloor { floor, hallway, value: switches.at_floor == Some(floor) });
                }
            }
            for direction in Direction::BOTH {
                report(io, Leveling { direction, value: switches.level_by_going != direction });
                report(io, HoistwayLimit { direction, exceeded: switches.past_end == direction });
            }
            self.switches = switches;
        }
    }
}

/// One leaf's sensors. The plant's timer with this leaf's token ends the reversal latch.
#[derive(Clone, Copy)]
pub(super) struct LeafSensors {
    pub(super) last: Leaf,
    pub(super) is_latched: bool,
}

impl LeafSensors {
    pub(super) fn report(&mut self, io: &mut Io<'_>, token: u64, leaf: Leaf) {
        let Leaf { hallway, side, position, .. } = leaf;
        let last = std::mem::replace(&mut self.last, leaf);
        let switches = |position| (position <= 10, position >= FULLY_OPEN - 10);
        io.send(DoorPosition { hallway, side, position: f64::from(position) / 10.0 });
        if switches(position) != switches(last.position) {
            let (closed, open) = switches(position);
            report(io, DoorClosed { hallway, side, closed });
            report(io, DoorOpened { hallway, side, open });
        }
        if leaf.touches_someone() != last.touches_someone() {
            if leaf.touches_someone() {
                self.is_latched = true;
                io.start_timer(token, REVERSAL_LATCH);
            }
            self.report_reversal(io);
        }
    }

    pub(super) fn report_reversal(&self, io: &mut Io<'_>) {
        let (Leaf { hallway, side, .. }, reversing) = (self.last, self.last.touches_someone());
        io.send(DoorReversal { hallway, side, reversing });
        io.send(Can(DoorReversal { hallway, side, reversing: reversing || self.is_latched }));
    }
}
