//! A deterministic event kernel: parts with periods and timers, joined by wires and a CAN bus.
//!
//! A model describes its parts to a [`Wiring`], which becomes a [`Simulation`]. One instant runs as:
//!
//! 1. the monitors' system timers;
//! 2. the CAN frame that ends now, and faults that begin or end now;
//! 3. the steps and timers that are due, in an order drawn from the seed, the time and the part;
//! 4. zero-delay timers, in further rounds;
//! 5. the periodic repeats of wires that did not change, and the monitors' settled handlers;
//! 6. the CAN frame that starts now samples its mailbox.
//!
//! What nobody can observe is skipped: the steps of a sleeping part, and unchanged sends that no
//! monitor listens to. [`RunOptions::plain`] does them all, with the same result.

mod bus;
mod controller;
mod faults;
mod io;
mod isolation;
mod network;
mod place;
mod random;
mod repeats;
mod role;
mod schedule;
mod settings;
mod simulation;
mod waveform;
mod wiring;

pub use controller::{Controller, Delivery, EndReason, Ending, State};
pub use faults::Fault;
pub use io::Io;
pub use isolation::{Injection, Sender, StateProbe};
pub use network::fingerprint;
pub use place::{Place, Port};
pub use random::Random;
pub use role::{Role, Swap};
pub use settings::{Quantity, Settings};
pub use simulation::{RunOptions, Simulation};
pub use waveform::{Waveform, WaveformReader};
pub use wiring::{Part, Wiring};
