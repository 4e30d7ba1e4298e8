//! The tables of a three-litre petrol engine, its torque converter and a six-speed gearbox. The
//! values are typical of such a car, and describe no real one.

use std::f64::consts::TAU;

use crate::table::{Table, interpolate};

pub(super) const GEAR_RATIOS: [f64; 6] = [4.1, 2.4, 1.55, 1.15, 0.86, 0.68];
pub(super) const IDLE_RPM: f64 = 750.0;
pub(super) const RPM_PER_RADIAN: f64 = 60.0 / TAU;
/// The gearbox's output turns this many radians for each metre: a 3.4 axle on 0.32 m wheels.
const RADIANS_PER_METRE: f64 = 3.4 / 0.32;
const EFFICIENCY: f64 = 0.92;

const THROTTLES: [f64; 5] = [0.0, 0.2, 0.45, 0.7, 1.0];
/// Newton metres at each rpm, for each of [`THROTTLES`]. The first row is the idle governor's work,
/// and the last the limiter's.
const ENGINE: [(f64, [f64; 5]); 9] = [
    (500.0, [90.0, 120.0, 150.0, 170.0, 180.0]),
    (750.0, [24.0, 95.0, 160.0, 195.0, 210.0]),
    (1000.0, [-12.0, 75.0, 165.0, 215.0, 235.0]),
    (1500.0, [-20.0, 62.0, 160.0, 230.0, 270.0]),
    (2500.0, [-28.0, 45.0, 145.0, 238.0, 300.0]),
    (3500.0, [-36.0, 30.0, 128.0, 232.0, 315.0]),
    (5000.0, [-48.0, 8.0, 100.0, 210.0, 310.0]),
    (6300.0, [-60.0, -12.0, 72.0, 175.0, 265.0]),
    (6800.0, [-66.0, -65.0, -64.0, -63.0, -62.0]),
];
/// At each ratio of turbine speed to engine speed: the pump's torque in Nm over the square of its
/// speed in rad/s, and the factor on it at the turbine. Above 1 the wheels drive the engine.
const CONVERTER: [(f64, [f64; 2]); 9] = [
    (0.0, [0.0044, 2.0]),
    (0.3, [0.0044, 1.68]),
    (0.6, [0.0041, 1.32]),
    (0.85, [0.0033, 1.0]),
    (0.92, [0.0022, 1.0]),
    (1.0, [0.0, 1.0]),
    (1.1, [-0.0020, 1.0]),
    (1.5, [-0.0050, 1.0]),
    (10.0, [-0.0400, 1.0]),
];

/// The tables, as the plant obeys them and as the control units know them.
#[derive(Clone, Debug)]
pub(super) struct Tables {
    engine: Table<5>,
    converter: Table<2>,
}

/// What the converter does at one pair of speeds.
pub(super) struct Coupling {
    /// The torque that it takes from the engine.
    pub(super) load: f64,
    /// The force at the wheels for each Nm of that.
    pub(super) leverage: f64,
}

impl Tables {
    pub(super) fn new() -> Self {
        Self { engine: Table::new(&ENGINE), converter: Table::new(&CONVERTER) }
    }

    #[inline]
    pub(super) fn engine_torque(&mut self, rpm: f64, throttle: f64) -> f64 {
        interpolate(&THROTTLES, &self.engine.get(rpm), throttle)
    }

    /// The throttle that gives a torque, which may lie beyond 0 and 1, and the torque with none.
    #[inline]
    pub(super) fn throttle_for(&mut self, rpm: f64, torque: f64) -> (f64, f64) {
        let torques = self.engine.get(rpm.min(6700.0));
        (interpolate(&torques, &THROTTLES, torque), torques[0])
    }

    #[inline]
    pub(super) fn coupling(&mut self, rpm: f64, speed: f64, ratio: f64) -> Coupling {
        let [capacity, gain] = self.converter.get(turbine_rpm(speed, ratio) / rpm);
        let radians = rpm * (1.0 / RPM_PER_RADIAN);
        let leverage = gain * ratio * (RADIANS_PER_METRE * EFFICIENCY);
        Coupling { load: capacity * radians * radians, leverage }
    }
}

/// How fast the gearbox's input turns.
#[inline]
pub(super) fn turbine_rpm(speed: f64, ratio: f64) -> f64 {
    speed * ratio * (RADIANS_PER_METRE * RPM_PER_RADIAN)
}

/// The ratio of a gear, or of the nearest that there is.
#[inline]
pub(super) fn gear_ratio(gear: u8) -> f64 {
    GEAR_RATIOS[usize::from(gear).clamp(1, GEAR_RATIOS.len()) - 1]
}
