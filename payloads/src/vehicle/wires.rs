//! The car's true state, and the wires between driver, control units and actuators.

use crate::{payload, payload_enum};

payload_enum! {
    /// What the cruise control is doing.
    pub enum CruiseMode {
        /// The lever is off.
        Off,
        /// The brake pedal or stale data ended it. A new set speed engages it again.
        Cancelled,
        /// It aims for the set speed.
        Speed,
        /// It keeps its distance from the car ahead.
        Follow,
        /// It brakes as hard as it takes to avoid the car ahead.
        Emergency,
    }

    /// Who works the throttle and the brake.
    pub enum Holder { Driver, Cruise }
}

impl CruiseMode {
    /// Whether it asks for control of the car.
    pub fn is_engaged(self) -> bool {
        self >= Self::Speed
    }
}

payload! {
    /// How the car truly moves, and the road's rise over run.
    pub struct Motion as "motion" { speed: f64, acceleration: f64, distance: f64, grade: f64 }

    /// The engine's speed, and the gearbox's ratio, which slides from gear to gear in a shift.
    pub struct Powertrain as "powertrain" { rpm: f64, ratio: f64 }

    /// The car ahead as it truly is. The gap is from bumper to bumper.
    pub struct Lead as "lead" { present: bool, gap: f64, speed: f64 }

    /// The speed that the driver's cycle asks for now, if there is a cycle.
    pub struct Cycle as "cycle" { active: bool, speed: f64 }

    /// How far the driver presses the pedals.
    pub struct Pedals as "pedals" { accelerator: f64, brake: f64 }

    /// The speed that the driver has set, or zero for off.
    pub struct CruiseLever as "cruise_lever" { set_speed: f64 }

    /// What the cruise control shows on the dashboard.
    pub struct Cruise as "cruise" { mode: CruiseMode }

    /// Whose wish the actuators follow.
    pub struct Authority as "authority" { holder: Holder }

    /// The commands to the throttle and the brakes.
    pub struct Actuators as "actuators" { throttle: f64, brake: f64 }

    /// The gear that the shift logic commands, from 1.
    pub struct Gear as "gear" { number: u8 }
}
