//! What flows from a source to a monitor: time, typed payloads, signals and CAN frames.

pub mod signals;
mod time;

pub use time::Time;
