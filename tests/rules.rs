//! Rules on logs and in simulation.
