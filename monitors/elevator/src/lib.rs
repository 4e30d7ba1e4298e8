//! The elevator's standard monitors, and the state machines that they share with yours.

pub mod machines;
pub mod requirements;
