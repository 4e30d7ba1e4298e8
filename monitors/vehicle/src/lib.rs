//! The car's requirement monitors, and the state machine that those about speed share.

mod comfort;
mod cycle;
mod obligation;
mod safety;
mod set_point;
mod speed;

pub use set_point::{Phase, SetPoint, SetPointMachine};

/// The standard monitors.
pub mod requirements {
    pub use crate::{comfort::*, cycle::*, safety::*, speed::*};
}
