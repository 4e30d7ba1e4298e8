//! Puts models, monitors, controllers and faults together, and runs them.

mod accept;
mod analysis;
mod bindings;
mod cluster;
mod elevator;
mod inputs;
mod jobs;
mod model;
mod registry;
mod replay;
mod ron_file;
mod scenario;
mod setting;
mod space;
mod specs;
mod subject;
mod suite;
mod system;
mod vehicle;
mod watchers;

pub use accept::Acceptance;
pub use analysis::Analysis;
pub use bindings::Binding;
pub use cluster::{Cluster, Dispatcher, Errand, Pending};
pub use jobs::{Jobs, Shard};
pub use model::{Configuration, Model};
pub use registry::{Listing, Registry};
pub use replay::Replay;
pub use ron_file::{Fields, Ron, to_ron};
pub use scenario::Scenario;
pub use setting::Setting;
pub use space::{Axis, Shape, Space};
pub use specs::{Follow, Spec};
pub use subject::{Case, Focus, Gathering, Outcome, Subject};
pub use suite::Suite;
pub use system::{Function, System};
