//! A car on a straight road, with a driver, a car ahead and three control units on a CAN bus.

mod cruise;
mod defects;
mod drive;
mod driver;
mod freshness;
mod pedalling;
mod physics;
mod plant;
mod powertrain;
mod shift;

use simwatch_kernel::{Part, Quantity, Role, Settings, Wiring};
use simwatch_payloads::{Payload, Time, vehicle::*};

pub use self::defects::defects;
pub(crate) use self::shift::ShiftUnit;
use self::{cruise::CruiseUnit, drive::DriveUnit, physics::Body, plant::Sensing};
use crate::calibration::calibration;

const BIT_RATE: u32 = 500_000;

calibration! {
    /// The numbers that tune the three control units.
    pub struct Calibration {
        /// The acceleration that cruise control asks for, for each m/s below the set speed.
        speed_gain: 0.4 in 0.01..=10.0,
        /// The most that it asks for to change speed, either way.
        max_acceleration: 1.5 in 0.1..=5.0,
        /// How fast its request may change outside an emergency, in m/s³.
        max_jerk: 1.5 in 0.1..=100.0,
        /// The seconds that it keeps behind the car ahead.
        time_gap: 1.8 in 0.1..=4.0,
        /// The acceleration for each metre of gap beyond that.
        gap_gain: 0.15 in 0.01..=2.0,
        /// The acceleration for each m/s that the car ahead is faster.
        closing_gain: 0.6 in 0.0..=4.0,
        /// How fast the drive control learns of slopes and loads, per second.
        load_gain: 1.2 in 0.0..=10.0,
        /// For how many seconds a control unit trusts a message that has stopped changing.
        data_timeout: 0.25 in 0.01..=3600.0,
        /// For how many seconds a shift must be due before it is made.
        shift_delay: 0.2 in 0.0..=5.0,
        /// For how many seconds a downshift bars upshifts.
        shift_hold: 3.0 in 0.0..=20.0,
        /// Scales the distance from the upshift line down to the downshift line.
        shift_hysteresis: 1.0 in 0.0..=1.2,
    }
}

macro_rules! roles {
    ($($(#[$about:meta])* $type:ident as $name:literal)+) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug)]
        pub struct $type {
            /// The time between its steps.
            pub period: Time,
            /// The scenario's parameters.
            pub calibration: Calibration,
        }

        impl Role for $type {
            const NAME: &'static str = $name;
        }
    )+};
}

roles! {
    /// Reads the `CruiseLever` wire; drives `Cruise`; sends `CruiseRequest`.
    CruiseControl as "cruise_control"
    /// Reads the `Pedals` and `Powertrain` wires; drives `Actuators` and `Authority`; sends
    /// `DriveStatus`.
    DriveControl as "drive_control"
    /// Reads and drives the `Gear` wire.
    ShiftControl as "shift_control"
}

/// The car's parameters and inputs, at their defaults.
pub fn settings() -> Settings {
    let inputs = [
        Quantity::new("cycle", 0.0, 0.0..=70.0),
        Quantity::new("accelerator", 0.0, 0.0..=1.0),
        Quantity::new("brake", 0.0, 0.0..=1.0),
        Quantity::new("set_speed", 0.0, 0.0..=60.0),
        Quantity::new("grade", 0.0, -0.3..=0.3),
        Quantity::new("lead_gap", 0.0, 0.0..=1000.0),
        Quantity::new("lead_speed", 0.0, 0.0..=70.0),
    ];
    Settings::new(
        [Body::quantities(), Sensing::quantities(), Calibration::quantities()].concat(),
        inputs,
    )
}

/// The parts of one run, each of which steps and sends once a `period`.
pub fn wire(settings: &Settings, duration: Time, period: Time) -> Wiring {
    let mut wiring = Wiring::new(duration);
    wiring.set_bit_rate(BIT_RATE);
    let gear = plant::add_to(&mut wiring, settings, period);
    driver::add_to(&mut wiring, settings, period);
    let calibration = Calibration::from_settings(settings);

    let mut part = Part::new(CruiseControl::NAME);
    part.every(period).reads::<CruiseLever>(());
    part.wire(Cruise::blank(()), period).mailbox(CruiseRequest::blank(()), period);
    wiring.add_in_role(part, CruiseControl { period, calibration }, CruiseUnit::new);

    let mut part = Part::new(DriveControl::NAME);
    part.every(period).reads::<Pedals>(()).reads::<Powertrain>(());
    part.wire(Actuators::blank(()), period).wire(Authority::blank(()), period);
    part.mailbox(DriveStatus::blank(()), period);
    wiring.add_in_role(part, DriveControl { period, calibration }, DriveUnit::new);

    let mut part = Part::new(ShiftControl::NAME);
    part.every(period).wire(gear, period);
    wiring.add_in_role(part, ShiftControl { period, calibration }, ShiftUnit::new);
    wiring
}
