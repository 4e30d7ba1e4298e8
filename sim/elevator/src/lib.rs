//! One elevator car with its doors, sensors, emergency brake, passengers and seven controllers.

mod brake;
mod controllers;
mod defects;
mod formats;
mod people;
mod plant;
pub mod roles;
mod script;
mod setup;
mod stopwatch;
mod traffic;
mod wiring;

pub use controllers::{Tuning, alternatives};
pub use defects::defects;
pub use formats::{read_fault_file, read_pass_file, read_script};
pub use people::{Attributes, Passenger};
pub use script::Script;
pub use setup::{Building, Landing, Periods, Setup, Speeds};
pub use traffic::{Pattern, Person};
pub use wiring::wire;
