//! An engine, a torque converter and a four-speed automatic gearbox. Speeds are in mph, and torques
//! in pound feet.

use std::{cmp::Ordering, f64::consts::TAU};

use simwatch_kernel::{Quantity, Settings};
use simwatch_payloads::{Time, vehicle::Transmission};

pub use super::tables::Tables;
use super::{SECONDS, STEP, tables::SPEEDS};
use crate::table::Table;

const GEAR_RATIOS: [f64; 4] = [2.393, 1.450, 1.000, 0.677];
const FINAL_DRIVE: f64 = 3.23;
const ENGINE_INERTIA: f64 = 0.021_991_488;
const VEHICLE_INERTIA: f64 = 12.0941;
/// The wheels have a radius of one foot.
const MPH_PER_WHEEL_RPM: f64 = TAU * 60.0 / 5280.0;
const STEPS_PER_TICK: i64 = 4;
/// A shift is made this many ticks of the shift logic after it falls due.
const WAIT_TICKS: u8 = 2;

/// The benchmark's inputs, at their defaults.
pub fn settings() -> Settings {
    Settings::new(
        [],
        [Quantity::new("throttle", 0.0, 0.0..=100.0), Quantity::new("brake", 0.0, 0.0..=325.0)],
    )
}

/// One run. It is to be asked for times that do not decrease.
pub fn simulate(tables: &Tables, settings: &Settings) -> impl FnMut(Time) -> Transmission + use<> {
    let [mut throttle, mut brake] = ["throttle", "brake"].map(|name| settings.input(name).reader());
    let (mut tables, mut steps) = (tables.clone(), 0);
    let mut car = Drivetrain {
        torque: torque_curve(&mut tables, 0.0),
        tables,
        throttle: 0.0,
        rpms: [1000.0, 0.0],
        gear: 0,
        waiting: (Ordering::Equal, 0),
    };
    move |time| {
        while STEP * steps < time {
            car.integrate(throttle.at(STEP * steps), brake.at(STEP * steps));
            steps += 1;
            if steps % STEPS_PER_TICK == 0 {
                car.shift(throttle.at(STEP * steps));
            }
        }
        let ([rpm, wheels], gear) = (car.rpms, car.gear as u8 + 1);
        Transmission {
            speed: wheels * MPH_PER_WHEEL_RPM,
            rpm,
            gear,
            throttle: throttle.at(time),
            brake: brake.at(time),
        }
    }
}

struct Drivetrain {
    tables: Tables,
    throttle: f64,
    /// From rpm to torque, at that throttle.
    torque: Table<1>,
    /// Of the engine and of the wheels.
    rpms: [f64; 2],
    /// From 0.
    gear: usize,
    /// The shift that is due, and for how many ticks it has been.
    waiting: (Ordering, u8),
}

fn torque_curve(tables: &mut Tables, throttle: f64) -> Table<1> {
    let torques = tables.engine.get(throttle);
    Table::new(&std::array::from_fn::<_, SPEEDS, _>(|i| (tables.rpms[i], [torques[i]])))
}

impl Drivetrain {
    /// One step of fourth-order Runge-Kutta.
    fn integrate(&mut self, throttle: f64, brake: f64) {
        if std::mem::replace(&mut self.throttle, throttle) != throttle {
            self.torque = torque_curve(&mut self.tables, throttle);
        }
        let start = self.rpms;
        let moved = |rates: [f64; 2], seconds: f64| {
            [(start[0] + rates[0] * seconds).clamp(600.0, 6000.0), start[1] + rates[1] * seconds]
        };
        let a = self.rates(start, brake);
        let b = self.rates(moved(a, SECONDS / 2.0), brake);
        let c = self.rates(moved(b, SECONDS / 2.0), brake);
        let d = self.rates(moved(c, SECONDS), brake);
        self.rpms = moved([0, 1].map(|i| a[i] + 2.0 * (b[i] + c[i]) + d[i]), SECONDS / 6.0);
    }

    #[inline]
    fn rates(&mut self, [engine, wheels]: [f64; 2], brake: f64) -> [f64; 2] {
        let ratio = FINAL_DRIVE * GEAR_RATIOS[self.gear];
        let [capacity, gain] = self.tables.converter.get(ratio * wheels / engine);
        let (impeller, speed) =
            ((engine / capacity) * (engine / capacity), wheels * MPH_PER_WHEEL_RPM);
        let road =
            if speed == 0.0 { 0.0 } else { (40.0 + 0.02 * speed * speed + brake).copysign(speed) };
        [
            (self.torque.get(engine)[0] - impeller) * (1.0 / ENGINE_INERTIA),
            (ratio * gain * impeller - road) * (1.0 / VEHICLE_INERTIA),
        ]
    }

    fn shift(&mut self, throttle: f64) {
        let speed = self.rpms[1] * MPH_PER_WHEEL_RPM;
        let way = if self.gear < 3 && speed > self.tables.up.get(throttle)[self.gear] {
            Ordering::Greater
        } else if self.gear > 0 && speed < self.tables.down.get(throttle)[self.gear] {
            Ordering::Less
        } else {
            Ordering::Equal
        };
        self.waiting = match self.waiting {
            (Ordering::Equal, _) => (way, 0),
            (due, _) if due != way => (Ordering::Equal, 0),
            (_, ticks) if ticks + 1 < WAIT_TICKS => (way, ticks + 1),
            _ => {
                self.gear = self.gear.saturating_add_signed(way as isize);
                (Ordering::Equal, 0)
            }
        };
    }
}
