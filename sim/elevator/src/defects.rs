//! Typical controller bugs, to show that monitors can fire.
//!
//! Each tampers with what a sound controller reads or sends, so none is in the controllers' code.

use simwatch_kernel::{Controller, Io, Role, Swap};
use simwatch_payloads::{Can, Payload, elevator::*};

use crate::{Speeds, plant, roles::*};

/// Each defect's name, description and swap.
pub fn defects() -> Vec<(&'static str, &'static str, Swap)> {
    [doors(), drive(), dispatcher(), panel()].concat()
}

type Defects = Vec<(&'static str, &'static str, Swap)>;

/// A controller that is misinformed before each step. `mislead` is told the state that it is in.
fn misled<R: Role + Clone>(mislead: fn(&R, &str, &mut Io<'_>)) -> Swap {
    Swap::tamper(move |place, sound, io| {
        mislead(place, state_of(sound), io);
        sound.step(io);
    })
}

/// A controller whose `P` is garbled after each step. `garble` is told the state that it came to.
fn garbled<R: Role + Clone, P: Payload>(garble: fn(&str, &mut P)) -> Swap {
    Swap::tamper(move |_: &R, sound, io| {
        sound.step(io);
        io.rewrite_sent(|sent| garble(state_of(sound), sent));
    })
}

fn state_of(controller: &dyn Controller) -> &'static str {
    controller.state().map_or("", |state| state.name)
}

fn misread<P: Payload>(io: &mut Io<'_>, key: P::Key, change: impl FnOnce(&mut P)) {
    let mut payload = io.read(key);
    change(&mut payload);
    io.misread(payload);
}

fn want_both_hallways(io: &mut Io<'_>) {
    misread(io, (), |plan: &mut DesiredFloor| {
        plan.hallways = Hallways::matching(|_| plan.hallways != Hallways::None);
    });
}

fn doors() -> Defects {
    let heeds_own_reversal = misled(|door: &DoorControl, _, io| {
        for side in Side::BOTH.into_iter().filter(|side| *side != door.side) {
            io.misread(Can::<DoorReversal>::blank((door.hallway, side)));
        }
    });
    // Harmless by itself. Leaves that are in step touch people together, which hides the bug.
    let right_leaf_lags = Swap::tamper(|door: &DoorControl, sound, io| {
        sound.step(io);
        if door.side == Side::Right && io.read::<Can<DoorOpened>>((door.hallway, Side::Left)).open {
            io.rewrite_sent(|motor: &mut DoorMotor| {
                if motor.command == DoorCommand::Close {
                    motor.command = DoorCommand::Stop;
                }
            });
        }
    });
    vec![
        (
            "door-own-reversal",
            "A leaf heeds only its own reversal sensor, and the right one closes a moment late",
            heeds_own_reversal.and(right_leaf_lags),
        ),
        (
            "door-always-nudges",
            "Doors nudge shut with no reversal first",
            garbled::<DoorControl, _>(|_, motor: &mut DoorMotor| {
                if motor.command == DoorCommand::Close {
                    motor.command = DoorCommand::Nudge;
                }
            }),
        ),
        (
            "door-both-hallways",
            "Doors open at every landing of a floor, whichever is wanted",
            misled(|_: &DoorControl, _, io| {
                want_both_hallways(io);
            }),
        ),
        (
            "door-no-landing",
            "Doors open on both sides, even where there is no landing",
            Swap::tamper(|door: &DoorControl, sound, io| {
                let DesiredFloor { floor, hallways, .. } = io.read(());
                sound.step(io);
                let opens_opposite = |(hallway, side)| {
                    hallway != door.hallway
                        && io.read::<Can<DoorMotor>>((hallway, side)).command == DoorCommand::Open
                };
                let has_landing = door.setup.building.hallways(floor).contains(door.hallway);
                if hallways != Hallways::None && !has_landing && plant::leaves().any(opens_opposite)
                {
                    io.rewrite_sent(|motor: &mut DoorMotor| motor.command = DoorCommand::Open);
                }
            }),
        ),
        (
            "door-ignores-overweight",
            "Doors close on an overloaded car, and do not reopen",
            Swap::tamper(|door: &DoorControl, sound, io| {
                sound.step(io);
                if io.read::<Can<CarWeight>>(()).weight > WEIGHT_LIMIT {
                    let touches =
                        |side| io.read::<Can<DoorReversal>>((door.hallway, side)).reversing;
                    let is_blocked = Side::BOTH.into_iter().any(touches);
                    let command = if is_blocked { DoorCommand::Nudge } else { DoorCommand::Close };
                    io.rewrite_sent(|motor: &mut DoorMotor| motor.command = command);
                }
            }),
        ),
    ]
}

fn believe_level(io: &mut Io<'_>) {
    Direction::BOTH
        .into_iter()
        .for_each(|direction| io.misread(Can(Leveling { direction, value: true })));
}

/// How far short of its target the car would stop if it braked now, while it runs fast one way.
fn room_to_spare(place: &DriveControl, way: Direction, io: &mut Io<'_>) -> Option<f64> {
    let DriveSpeed { direction, speed } = io.read(());
    let target = place.setup.shaft().height_of(io.read::<DesiredFloor>(()).floor);
    let ahead = (target - io.read::<CarLevelPosition>(()).metres()) * way.sign();
    (direction == way && speed >= place.setup.speeds.slow)
        .then(|| ahead - speed * speed / (2.0 * Speeds::ACCELERATION))
}

fn drive() -> Defects {
    vec![
        (
            "drive-no-leveling",
            "The car does not level when it comes to rest a little off the floor",
            misled(|_: &DriveControl, _, io| believe_level(io)),
        ),
        (
            "drive-no-releveling",
            "The car does not level again after the cable slips",
            misled(|_: &DriveControl, state, io| {
                if state == "STOPPED" {
                    believe_level(io);
                }
            }),
        ),
        (
            "drive-levels-wrong-way",
            "The car levels away from the floor",
            garbled::<DriveControl, _>(|_, drive: &mut Drive| {
                if drive.speed == Speed::Level {
                    drive.direction = drive.direction.opposite();
                }
            }),
        ),
        (
            "drive-brakes-late",
            "The commit point is 2 m too late going down",
            Swap::tamper(|place: &DriveControl, sound, io| {
                sound.step(io);
                if room_to_spare(place, Direction::Down, io).is_some_and(|metres| metres > -2.0) {
                    io.rewrite_sent(|drive: &mut Drive| drive.speed = Speed::Fast);
                }
            }),
        ),
        (
            "drive-brakes-early",
            "The commit point is 3 m too early going up",
            Swap::tamper(|place: &DriveControl, sound, io| {
                sound.step(io);
                if room_to_spare(place, Direction::Up, io).is_some_and(|metres| metres < 3.0) {
                    io.rewrite_sent(|drive: &mut Drive| drive.speed = drive.speed.min(Speed::Slow));
                }
            }),
        ),
        (
            "drive-never-fast",
            "The car travels at slow speed",
            garbled::<DriveControl, _>(|_, drive: &mut Drive| {
                drive.speed = drive.speed.min(Speed::Slow);
            }),
        ),
        (
            "drive-skips-slow",
            "Fast is commanded from rest",
            garbled::<DriveControl, _>(|state, drive: &mut Drive| {
                if state == "STARTING" {
                    drive.speed = Speed::Fast;
                }
            }),
        ),
        (
            "drive-stops-at-speed",
            "Stop is commanded straight from fast",
            garbled::<DriveControl, _>(|state, drive: &mut Drive| {
                if state == "BRAKING" {
                    *drive = Drive::STOP;
                }
            }),
        ),
    ]
}

fn dispatcher() -> Defects {
    let leaves_while_opening = Swap::tamper(|_: &Dispatcher, sound, io| {
        sound.step(io);
        if plant::leaves().any(|leaf| io.read::<Can<DoorMotor>>(leaf).command == DoorCommand::Open)
        {
            io.rewrite_sent(|plan: &mut DesiredFloor| {
                plan.floor = if plan.floor == 1 { 2 } else { 1 }
            });
        }
    });
    // The reference drive also heeds the door motors, which alone would win this race.
    let trusts_closed_sensors = misled(|_: &DriveControl, _, io| {
        plant::leaves().for_each(|leaf| io.misread(Can::<DoorMotor>::blank(leaf)));
    });
    vec![
        (
            "dispatcher-late-retarget",
            "A new target may be inside the stopping distance",
            misled(|_: &Dispatcher, _, io| {
                io.misread(Can::<DriveSpeed>::blank(()));
            }),
        ),
        (
            "dispatcher-races-doors",
            "The target changes while the doors are opening, and the drive sets off",
            leaves_while_opening.and(trusts_closed_sensors),
        ),
        (
            "dispatcher-no-hallway",
            "No door is ever asked to open at the back",
            garbled::<Dispatcher, _>(|_, plan: &mut DesiredFloor| {
                plan.hallways = Hallways::matching(|hallway| {
                    hallway == Hallway::Front && plan.hallways.contains(hallway)
                });
            }),
        ),
        (
            "dispatcher-reopens",
            "The request to open is not withdrawn, so the doors reopen for ever",
            garbled::<Dispatcher, _>(|state, plan: &mut DesiredFloor| {
                if state == "SERVING" {
                    plan.hallways = Hallways::Both;
                }
            }),
        ),
        (
            "dispatcher-phantom-call",
            "The car stops at the middle floor with no call there",
            misled(|place: &Dispatcher, state, io| {
                let floor = place.setup.building.floors() / 2;
                if state == "TRAVELLING" {
                    io.misread(Can(CarCall { floor, hallway: Hallway::Front, pressed: true }));
                }
            }),
        ),
        (
            "dispatcher-turns-round",
            "The onward direction flips as the doors close",
            Swap::tamper(|_: &Dispatcher, sound, io| {
                sound.step(io);
                if plant::leaves()
                    .any(|leaf| io.read::<Can<DoorMotor>>(leaf).command == DoorCommand::Close)
                {
                    io.rewrite_sent(|plan: &mut DesiredFloor| {
                        plan.direction = plan.direction.opposite()
                    });
                }
            }),
        ),
    ]
}

fn believe_doors_open(io: &mut Io<'_>) {
    plant::leaves().for_each(|leaf| io.misread(Can::<DoorClosed>::blank(leaf)));
}

fn panel() -> Defects {
    let hall = misled(|_: &HallButtonControl, _, io| believe_doors_open(io));
    let car = misled(|_: &CarButtonControl, _, io| believe_doors_open(io));
    vec![
        (
            "buttons-clear-early",
            "Calls are cleared on arrival, before the doors open",
            hall.and(car),
        ),
        (
            "lantern-dark",
            "No lantern ever lights",
            garbled::<LanternControl, _>(|_, lantern: &mut CarLantern| lantern.lighted = false),
        ),
        (
            "lantern-swapped",
            "Each lantern lights for the other direction",
            misled(|_: &LanternControl, _, io| {
                misread(io, (), |plan: &mut DesiredFloor| {
                    plan.direction = plan.direction.opposite()
                });
            }),
        ),
        (
            "indicator-shows-target",
            "The indicator jumps to the target floor",
            Swap::tamper(|_: &CarPositionControl, sound, io| {
                sound.step(io);
                let target = io.read::<DesiredFloor>(()).floor;
                io.rewrite_sent(|indicator: &mut CarPositionIndicator| indicator.floor = target);
            }),
        ),
    ]
}
