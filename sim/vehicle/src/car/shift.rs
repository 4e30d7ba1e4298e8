//! Shift logic: picks the gear from the speed and the throttle.

use std::cmp::Ordering;

use simwatch_kernel::{Controller, Ending, Io};
use simwatch_monitors::Coverage;
use simwatch_payloads::{Time, vehicle::*};

use super::{
    ShiftControl,
    freshness::Freshness,
    powertrain::{GEAR_RATIOS, gear_ratio, turbine_rpm},
};
use crate::table::Table;

const TOP_GEAR: u8 = GEAR_RATIOS.len() as u8;
/// At each throttle, the rpm in the higher of two gears above which to shift up to it, and below
/// which to shift down from it.
const LINES: [(f64, [f64; 2]); 6] = [
    (0.0, [1250.0, 950.0]),
    (0.2, [1350.0, 980.0]),
    (0.5, [2000.0, 1100.0]),
    (0.7, [2900.0, 1500.0]),
    (0.85, [3400.0, 2300.0]),
    (1.0, [4500.0, 3300.0]),
];
/// It shifts up above the first, whatever else holds, and never down to above the second.
const REDLINE_RPM: f64 = 5600.0;
const HIGHEST_AFTER_DOWNSHIFT: f64 = 4900.0;
/// A shift takes about this long, and no other starts meanwhile.
const SHIFT_TIME: Time = Time::millis(500);
/// The same pull in the next gear takes this much more throttle than the gears' ratios say.
const THROTTLE_RESERVE: f64 = 1.1;

pub(crate) struct ShiftUnit {
    lines: Table<2>,
    delay: Time,
    hold: Time,
    hysteresis: f64,
    wheels: Freshness,
    /// Which way the gear should go, and since when.
    due: (Ordering, Time),
    shifts_from: Time,
    upshifts_from: Time,
    coverage: Coverage,
}

impl ShiftUnit {
    pub(crate) fn new(ShiftControl { calibration, .. }: &ShiftControl) -> Self {
        let neighbours =
            (1..GEAR_RATIOS.len()).flat_map(|gear| [(gear - 1, gear), (gear, gear - 1)]);
        Self {
            lines: Table::new(&LINES),
            delay: Time::from_secs_f64(calibration.shift_delay),
            hold: Time::from_secs_f64(calibration.shift_hold),
            hysteresis: calibration.shift_hysteresis,
            wheels: Freshness::new(calibration.data_timeout),
            due: (Ordering::Equal, Time::ZERO),
            shifts_from: Time::ZERO,
            upshifts_from: Time::ZERO,
            coverage: Coverage::new("gear", &["1", "2", "3", "4", "5", "6"], neighbours),
        }
    }

    fn lines_at(&mut self, throttle: f64) -> [f64; 2] {
        let [up, down] = self.lines.get(throttle);
        [up, up - self.hysteresis * (up - down)]
    }

    fn way(&mut self, gear: u8, speed: f64, throttle: f64, now: Time) -> Ordering {
        let rpm = |gear| turbine_rpm(speed, gear_ratio(gear));
        let [up, down] = self.lines_at(throttle);
        let may_rise = gear < TOP_GEAR && now >= self.upshifts_from && rpm(gear + 1) > up && {
            // An upshift that would at once call for a downshift is where hunting begins.
            let step = THROTTLE_RESERVE * gear_ratio(gear) / gear_ratio(gear + 1);
            let needed = throttle * (1.0 + self.hysteresis * (step - 1.0));
            rpm(gear + 1) > self.lines_at(needed.min(1.0))[1]
        };
        if may_rise || (gear < TOP_GEAR && rpm(gear) > REDLINE_RPM) {
            Ordering::Greater
        } else if gear > 1 && rpm(gear) < down && rpm(gear - 1) < HIGHEST_AFTER_DOWNSHIFT {
            Ordering::Less
        } else {
            Ordering::Equal
        }
    }
}

impl Controller for ShiftUnit {
    fn step(&mut self, io: &mut Io<'_>) {
        let (wheels, drive, now): (WheelSpeed, DriveStatus, _) =
            (io.read(()), io.read(()), io.now());
        let gear = io.read::<Gear>(()).number.clamp(1, TOP_GEAR);
        self.coverage.visit(usize::from(gear - 1));
        let way = match self.wheels.is_fresh(wheels.counter, now) {
            true => self.way(gear, wheels.speed, drive.throttle, now),
            false => Ordering::Equal,
        };
        if way != self.due.0 {
            self.due = (way, now);
        }
        if way.is_ne() && now - self.due.1 >= self.delay && now >= self.shifts_from {
            io.send(Gear { number: gear.saturating_add_signed(way as i8) });
            (self.due.1, self.shifts_from) = (now, now + SHIFT_TIME);
            if way.is_lt() {
                self.upshifts_from = now + self.hold;
            }
        }
    }

    fn finish(&mut self, ending: &mut Ending<'_>) {
        ending
            .metrics
            .add("shifts", self.coverage.transitions.iter().map(|taken| taken.1).sum::<u64>());
        ending.cover(self.coverage.clone());
    }
}
