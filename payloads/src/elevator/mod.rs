//! The elevator's vocabulary, wires and CAN messages.
//!
//! Floors count from 1, lengths are metres, and weights are tenths of a pound.

mod messages;
mod vocabulary;
mod wires;

pub use messages::*;
pub use vocabulary::*;
pub use wires::*;
