//! One elevator car with its doors, sensors, emergency brake, passengers and seven controllers.

mod brake;
mod controllers;
mod formats;
mod people;
mod plant;
pub mod roles;
mod setup;
mod traffic;
mod wiring;

pub use formats::read_pass_file;
pub use people::{Attributes, Passenger};
pub use setup::{Building, Landing, Periods, Setup, Speeds};
pub use traffic::{Pattern, Person};
pub use wiring::wire;
