//! The reference controllers: periodic state machines that see their own wires and the bus.
//!
//! Their margins allow for every second frame of any message to be lost.

mod backlog;
mod buttons;
mod calls;
mod dispatcher;
mod door;
mod drive;
mod indicator;
mod lantern;
mod tuning;

use std::sync::Arc;

use simwatch_kernel::{Io, Part, Role, Swap, Wiring};
use simwatch_payloads::{Can, Payload, Time, elevator::*};

pub use self::tuning::Tuning;
use crate::{Setup, plant, roles};

/// The name, description and swap of each controller that can stand in for a reference one.
pub fn alternatives() -> Vec<(&'static str, &'static str, Swap)> {
    let plain = |setup: &Setup| Arc::new(Setup { tuning: Tuning::PLAIN_SWEEP, ..setup.clone() });
    let timed_doors = Swap::replace(door::Door::timed);
    let plain_sweep = Swap::replace(move |place: &roles::Dispatcher| {
        dispatcher::Dispatcher::new(&roles::Dispatcher { setup: plain(&place.setup) })
    })
    .and(Swap::replace(move |place: &roles::DriveControl| {
        drive::Driver::new(&roles::DriveControl { setup: plain(&place.setup) })
    }))
    .and(timed_doors.clone());
    vec![
        ("timed-doors", "Doors stay open for the 5 s dwell, whoever is crossing", timed_doors),
        ("plain-sweep", "Timed doors, a sweep, a 500 ms hold and 0.5 m of slack", plain_sweep),
    ]
}

pub(crate) fn add_to(wiring: &mut Wiring, setup: &Arc<Setup>) {
    let (periods, building) = (setup.periods, &setup.building);
    let setup = || setup.clone();
    for (floor, hallway) in building.landings() {
        for direction in building.hall_directions(floor) {
            let (key, period) = ((floor, hallway, direction), periods.hall_button_control);
            let mut part = part::<roles::HallButtonControl>(
                &format!(".{floor}.{hallway}.{direction}"),
                period,
            );
            part.reads::<HallCall>(key)
                .wire(HallLight::blank(key), period)
                .mailbox(Can::<HallCall>::blank(key), period);
            let place = roles::HallButtonControl { floor, hallway, direction, setup: setup() };
            wiring.add_in_role(part, place, buttons::HallButton::new);
        }
        let (key, period) = ((floor, hallway), periods.car_button_control);
        let mut part = part::<roles::CarButtonControl>(&format!(".{floor}.{hallway}"), period);
        part.reads::<CarCall>(key)
            .wire(CarLight::blank(key), period)
            .mailbox(Can::<CarCall>::blank(key), period);
        let place = roles::CarButtonControl { floor, hallway, setup: setup() };
        wiring.add_in_role(part, place, buttons::CarButton::new);
    }
    for (hallway, side) in plant::leaves() {
        let (stopped, period) = (DoorMotor::blank((hallway, side)), periods.door_control);
        let mut part = part::<roles::DoorControl>(&format!(".{hallway}.{side}"), period);
        part.wire(stopped, period).mailbox(Can(stopped), period);
        wiring.add_in_role(
            part,
            roles::DoorControl { hallway, side, setup: setup() },
            door::Door::new,
        );
    }
    for direction in Direction::BOTH {
        let mut part =
            part::<roles::LanternControl>(&format!(".{direction}"), periods.lantern_control);
        part.wire(CarLantern::blank(direction), periods.lantern_control);
        wiring.add_in_role(
            part,
            roles::LanternControl { direction, setup: setup() },
            lantern::Lantern::new,
        );
    }

    let period = periods.drive_control;
    let mut drive = part::<roles::DriveControl>("", period);
    drive
        .reads::<DriveSpeed>(())
        .wire(Drive::STOP, period)
        .mailbox(Can::<DriveSpeed>::blank(()), period);
    wiring.add_in_role(drive, roles::DriveControl { setup: setup() }, drive::Driver::new);

    let mut indicator = part::<roles::CarPositionControl>("", periods.car_position_control);
    indicator.wire(CarPositionIndicator { floor: 1 }, periods.car_position_control);
    wiring.add_in_role(
        indicator,
        roles::CarPositionControl { setup: setup() },
        indicator::Indicator::new,
    );

    let mut dispatcher = part::<roles::Dispatcher>("", periods.dispatcher);
    dispatcher.mailbox(dispatcher::FIRST_PLAN, periods.dispatcher);
    for hallway in Hallway::BOTH {
        dispatcher.mailbox(DesiredDwell { hallway, dwell: dispatcher::DWELL }, periods.dispatcher);
    }
    wiring.add_in_role(
        dispatcher,
        roles::Dispatcher { setup: setup() },
        dispatcher::Dispatcher::new,
    );
}

fn part<R: Role>(instance: &str, period: Time) -> Part {
    let mut part = Part::new(format!("{}{instance}", R::NAME));
    part.every(period);
    part
}

fn is_closed(io: &mut Io<'_>, hallway: Hallway) -> bool {
    Side::BOTH.iter().all(|side| io.read::<Can<DoorClosed>>((hallway, *side)).closed)
}

fn is_fully_open(io: &mut Io<'_>, hallway: Hallway) -> bool {
    Side::BOTH.iter().all(|side| io.read::<Can<DoorOpened>>((hallway, *side)).open)
}

fn are_all_closed(io: &mut Io<'_>) -> bool {
    Hallway::BOTH.iter().all(|hallway| is_closed(io, *hallway))
}

fn is_at_floor(io: &mut Io<'_>, floor: Floor) -> bool {
    Hallway::BOTH.iter().any(|hallway| io.read::<Can<AtFloor>>((floor, *hallway)).value)
}

fn is_overweight(io: &mut Io<'_>) -> bool {
    io.read::<Can<CarWeight>>(()).weight > WEIGHT_LIMIT
}
