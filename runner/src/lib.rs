//! Puts models, monitors, controllers and faults together, and runs them.

mod elevator;
mod model;
mod registry;
mod ron_file;
mod scenario;

pub use model::{Configuration, Model};
pub use registry::{Listing, Registry};
pub use ron_file::{Fields, Ron, to_ron};
pub use scenario::Scenario;
