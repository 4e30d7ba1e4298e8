//! Two benchmarks of the ARCH-COMP falsification competition, as plain functions of time.

pub mod chasing_cars;
mod tables;
pub mod transmission;

use simwatch_payloads::Time;

/// The step in which both are integrated.
pub const STEP: Time = Time::millis(10);
const SECONDS: f64 = STEP.as_nanos() as f64 / 1e9;
