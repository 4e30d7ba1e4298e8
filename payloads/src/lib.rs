//! What flows from a source to a monitor: time, typed payloads, signals and CAN frames.

mod time;

pub use time::Time;
