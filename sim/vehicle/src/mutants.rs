//! Small faults in the clutch and the shift logic, for measuring what a test suite reveals.
//!
//! Each changes one guard, action or constant. Unlike a defect, it need not break a requirement.

use simwatch_kernel::Swap;
use simwatch_payloads::vehicle::{ClutchState::*, *};

use crate::{
    Defect,
    car::{self, ShiftControl, ShiftUnit},
    clutch::{self, ClutchControl, Engagement},
    defects::misled,
};

/// The clutch's mutants.
pub fn of_clutch() -> Vec<Defect> {
    let tuned = |change: fn(&mut clutch::Calibration)| {
        Swap::replace(move |place: &ClutchControl| {
            let mut place = *place;
            change(&mut place.calibration);
            Engagement::new(&place)
        })
    };
    let guard = |state: ClutchState, change: fn(&mut ClutchDemand)| {
        misled::<ClutchControl, ClutchDemand>(move |demand, io| {
            if io.read::<Clutch>(()).state == state {
                change(demand);
            }
        })
    };
    let action = |state: ClutchState, change: fn(f64, f64) -> f64| {
        Swap::tamper(move |_: &ClutchControl, sound, io| {
            sound.step(io);
            let ClutchDemand { speed, .. } = io.read(());
            io.rewrite_sent(|sent: &mut Clutch| {
                if sent.state == state {
                    sent.signal = change(sent.signal, speed);
                }
            });
        })
    };
    vec![
        ("bite-low", "The bite point is halved", tuned(|it| it.bite_point /= 2.0)),
        ("bite-high", "The bite point is 0.9", tuned(|it| it.bite_point = 0.9)),
        ("travel-slow", "Travel takes twice as long", tuned(|it| it.travel_time *= 2.0)),
        ("travel-fast", "Travel takes half as long", tuned(|it| it.travel_time /= 2.0)),
        ("slip-long", "Slipping takes twice as long", tuned(|it| it.slip_time *= 2.0)),
        ("slip-short", "Slipping takes half as long", tuned(|it| it.slip_time /= 2.0)),
        ("release-slow", "Releasing takes twice as long", tuned(|it| it.release_time *= 2.0)),
        ("release-fast", "Releasing takes half as long", tuned(|it| it.release_time /= 2.0)),
        ("standstill-none", "No speed counts as standing", tuned(|it| it.standstill_speed = 0.0)),
        (
            "standstill-high",
            "Standing is up to thrice the speed",
            tuned(|it| it.standstill_speed *= 3.0),
        ),
        ("moving-holds", "Moving has no way to Releasing", guard(Moving, |it| it.engage = true)),
        (
            "slipping-holds",
            "Slipping has no way to Releasing",
            guard(Slipping, |it| it.engage = true),
        ),
        (
            "releasing-holds",
            "Releasing has no way back to Moving",
            guard(Releasing, |it| it.engage = false),
        ),
        (
            "slips-standing",
            "The guard on slipping is negated",
            guard(Moving, |it| it.speed = if it.speed > 0.5 { 0.0 } else { 1.0 }),
        ),
        (
            "open-needs-speed",
            "Open is left only above 0.2 m/s",
            guard(Open, |it| it.engage &= it.speed > 0.2),
        ),
        (
            "closed-holds-fast",
            "Closed is not left above 1.8 m/s",
            guard(Closed, |it| it.engage |= it.speed > 1.8),
        ),
        (
            "slip-aborts",
            "Slipping ends in Releasing at a standstill",
            guard(Slipping, |it| it.engage &= it.speed > 0.5),
        ),
        ("slip-skipped", "Slipping puts out 1", action(Slipping, |_, _| 1.0)),
        ("slip-scaled", "Slipping scales by the speed", action(Slipping, |it, v| it * v.min(1.0))),
        ("release-reversed", "Releasing puts out a rise", action(Releasing, |it, _| 1.0 - it)),
    ]
}

/// The shift logic's mutants.
pub fn of_shifting() -> Vec<Defect> {
    let tuned = |change: fn(&mut car::Calibration)| {
        Swap::replace(move |place: &ShiftControl| {
            let mut place = *place;
            change(&mut place.calibration);
            ShiftUnit::new(&place)
        })
    };
    let lines = |gear: u8, factor: f64| {
        misled::<ShiftControl, WheelSpeed>(move |wheels, io| {
            if io.read::<Gear>(()).number == gear {
                wheels.speed /= factor;
            }
        })
    };
    let throttle = |change: fn(f64) -> f64| {
        misled::<ShiftControl, DriveStatus>(move |it, _| it.throttle = change(it.throttle))
    };
    let shift = |from: u8, to: u8, instead: u8| {
        Swap::tamper(move |_: &ShiftControl, sound, io| {
            let last = io.read::<Gear>(()).number;
            sound.step(io);
            io.rewrite_sent(|sent: &mut Gear| {
                if (last, sent.number) == (from, to) {
                    sent.number = instead;
                }
            });
        })
    };
    vec![
        ("delay-none", "A shift is made as soon as it is due", tuned(|it| it.shift_delay = 0.0)),
        ("delay-long", "A shift waits five times as long", tuned(|it| it.shift_delay *= 5.0)),
        ("hold-none", "A downshift bars no upshift", tuned(|it| it.shift_hold = 0.0)),
        ("hold-long", "A downshift bars upshifts twice as long", tuned(|it| it.shift_hold *= 2.0)),
        (
            "hysteresis-half",
            "The lines are half as far apart",
            tuned(|it| it.shift_hysteresis /= 2.0),
        ),
        ("lines-1-high", "The lines of gear 1 are a quarter higher", lines(1, 1.25)),
        ("lines-2-low", "The lines of gear 2 are a fifth lower", lines(2, 0.8)),
        ("lines-3-high", "The lines of gear 3 are a quarter higher", lines(3, 1.25)),
        ("lines-4-low", "The lines of gear 4 are a fifth lower", lines(4, 0.8)),
        ("lines-5-high", "The lines of gear 5 are a quarter higher", lines(5, 1.25)),
        ("lines-6-low", "The lines of gear 6 are a fifth lower", lines(6, 0.8)),
        ("no-kickdown", "A throttle above 0.85 counts as that", throttle(|it| it.min(0.85))),
        ("no-idle-line", "A throttle below 0.3 counts as that", throttle(|it| it.max(0.3))),
        ("no-2-to-1", "There is no shift from 2 to 1", shift(2, 1, 2)),
        ("no-3-to-2", "There is no shift from 3 to 2", shift(3, 2, 3)),
        ("no-6-to-5", "There is no shift from 6 to 5", shift(6, 5, 6)),
        ("no-5-to-6", "There is no shift from 5 to 6", shift(5, 6, 5)),
        ("skips-3", "The shift from 2 to 3 goes to 4", shift(2, 3, 4)),
        ("drops-to-2", "The shift from 4 to 3 goes to 2", shift(4, 3, 2)),
        ("drops-to-3", "The shift from 5 to 4 goes to 3", shift(5, 4, 3)),
    ]
}
