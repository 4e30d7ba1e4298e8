//! The wires and CAN messages of the car, and the signals of the smaller vehicle models.
//!
//! Units are metres and seconds. Pedals, throttle and brake go from 0 to 1.

mod benches;
mod messages;
mod wires;

pub use benches::*;
pub use messages::*;
pub use wires::*;
