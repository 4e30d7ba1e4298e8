//! The car's seeded defects. None is in the control units' code: each tampers with what a sound
//! unit reads or sends, or gives it a bad calibration.

use simwatch_kernel::Swap;
use simwatch_payloads::vehicle::*;

use super::*;
use crate::defects::{Defect, garbled, misled};

/// The car's seeded defects.
pub fn defects() -> Vec<Defect> {
    vec![
        (
            "cruise-tailgates",
            "Cruise control takes the gap for three times what it is",
            misled::<CruiseControl, Radar>(|radar, _| radar.gap *= 3.0),
        ),
        (
            "cruise-ignores-brake",
            "Cruise control stays engaged when the driver brakes",
            misled::<CruiseControl, DriveStatus>(|status, _| status.braking = false),
        ),
        (
            "cruise-frozen-counter",
            "Cruise control never advances the counter of its request",
            garbled::<CruiseControl, CruiseRequest>(|sent| sent.counter = 0),
        ),
        (
            "cruise-overshoots",
            "Cruise control has twenty times the gain, and a request that changes slowly",
            cruise(|sound| Calibration { speed_gain: 8.0, max_jerk: 0.5, ..sound }),
        ),
        (
            "cruise-sluggish",
            "Cruise control asks for a tenth of the acceleration that it should",
            cruise(|sound| Calibration {
                max_acceleration: sound.max_acceleration / 10.0,
                ..sound
            }),
        ),
        (
            "cruise-jerky",
            "Cruise control has no limits for comfort",
            cruise(|sound| Calibration { max_acceleration: 5.0, max_jerk: 100.0, ..sound }),
        ),
        (
            "cruise-trusts-stale-data",
            "Cruise control never notices that a message has stopped",
            cruise(|sound| Calibration { data_timeout: 3600.0, ..sound }),
        ),
        (
            "drive-ignores-load",
            "Drive control does not make up for slopes",
            Swap::replace(|place: &DriveControl| {
                let calibration = Calibration { load_gain: 0.0, ..place.calibration };
                DriveUnit::new(&DriveControl { calibration, ..*place })
            }),
        ),
        (
            "drive-ignores-brake",
            "Drive control does not see the brake pedal",
            misled::<DriveControl, Pedals>(|pedals, _| pedals.brake = 0.0),
        ),
        (
            "drive-weak-throttle",
            "Drive control opens the throttle by a fifth at most",
            garbled::<DriveControl, Actuators>(|sent| sent.throttle = sent.throttle.min(0.2)),
        ),
        (
            "drive-drags-brake",
            "Drive control never quite releases the brakes",
            garbled::<DriveControl, Actuators>(|sent| sent.brake = sent.brake.max(0.02)),
        ),
        (
            "shift-stuck-in-first",
            "The shift logic never leaves first gear",
            garbled::<ShiftControl, Gear>(|sent| sent.number = 1),
        ),
        (
            "shift-no-hysteresis",
            "The shift logic shifts up and down on one line, with no hold",
            Swap::replace(|place: &ShiftControl| {
                let calibration =
                    Calibration { shift_hysteresis: 0.0, shift_hold: 0.0, ..place.calibration };
                ShiftUnit::new(&ShiftControl { calibration, ..*place })
            }),
        ),
    ]
}

fn cruise(change: fn(Calibration) -> Calibration) -> Swap {
    Swap::replace(move |place: &CruiseControl| {
        CruiseUnit::new(&CruiseControl { calibration: change(place.calibration), ..*place })
    })
}
