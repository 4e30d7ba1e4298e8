//! The signals of the flap, the clutch and the two ARCH-COMP benchmarks.

use crate::{payload, payload_enum};

payload_enum! {
    /// How far the engagement of the clutch has come.
    pub enum ClutchState { Open, Moving, Slipping, Closed, Releasing }
}

payload! {
    /// Where the supercharger's bypass flap should be, from 0 (open) to 1 (closed).
    pub struct FlapDemand as "flap_demand" { position: f64 }

    /// Where the flap truly is, and where its sensor says that it is.
    pub struct Flap as "flap" { position: f64, measured: f64 }

    /// The duty cycle of the flap's motor, from -1 to 1.
    pub struct FlapMotor as "flap_motor" { duty: f64 }

    /// Whether the clutch is to engage, and the vehicle's speed.
    pub struct ClutchDemand as "clutch_demand" { engage: bool, speed: f64 }

    /// The clutch's state, and its control signal from 0 (open) to 1 (closed).
    pub struct Clutch as "clutch" { state: ClutchState, signal: f64 }

    /// The chasing cars' positions, and the leader's inputs.
    pub struct Cars as "cars" { y1: f64, y2: f64, y3: f64, y4: f64, y5: f64, throttle: f64, brake: f64 }

    /// The benchmark transmission's speed in mph, engine speed and gear, and its inputs.
    pub struct Transmission as "transmission" { speed: f64, rpm: f64, gear: u8, throttle: f64, brake: f64 }
}
