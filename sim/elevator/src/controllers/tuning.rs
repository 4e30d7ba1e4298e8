//! The reference controllers' tuning numbers, which are the elevator's `parameters`.

use simwatch_kernel::{Quantity, Settings};
use simwatch_payloads::Time;

/// What there is to choose in the reference controllers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// How long after the last crossing a door starts to close.
    pub door_idle: Time,
    /// How many metres early the drive brakes. It crawls that far.
    pub braking_slack: f64,
    /// The least time that the car stands with its doors shut.
    pub hold: Time,
    /// Behind a crowd, how often a hall may see the car go the other way before it is served.
    pub max_misses: u32,
    /// Behind a crowd, how long a hall call may be put off. Zero makes a plain sweep.
    pub max_deferral: Time,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::REFERENCE
    }
}

impl Tuning {
    const REFERENCE: Self = Self {
        door_idle: Time::millis(1100),
        braking_slack: 0.0,
        hold: Time::ZERO,
        max_misses: 3,
        max_deferral: Time::secs(900),
    };

    /// The settings of the best team of the 18-649 course, for comparison.
    pub(super) const PLAIN_SWEEP: Self = Self {
        braking_slack: 0.5,
        hold: Time::millis(500),
        max_deferral: Time::ZERO,
        ..Self::REFERENCE
    };

    /// Declares the parameters, in seconds and metres, at these values.
    pub fn settings(&self) -> Settings {
        let parameters = [
            Quantity::new("door_idle", self.door_idle.as_secs_f64(), 0.2..=10.0),
            Quantity::new("braking_slack", self.braking_slack, 0.0..=3.0),
            Quantity::new("hold", self.hold.as_secs_f64(), 0.0..=5.0),
            Quantity::new("max_misses", self.max_misses.into(), 1.0..=10.0),
            Quantity::new("max_deferral", self.max_deferral.as_secs_f64(), 0.0..=3600.0),
        ];
        Settings::new(parameters, [])
    }

    /// Reads what [`settings`](Self::settings) declared.
    pub fn read(settings: &Settings) -> Self {
        let time = |name| Time::millis((settings.parameter(name) * 1000.0).round() as i64);
        Self {
            door_idle: time("door_idle"),
            braking_slack: settings.parameter("braking_slack"),
            hold: time("hold"),
            max_misses: settings.parameter("max_misses").round() as u32,
            max_deferral: time("max_deferral"),
        }
    }
}
