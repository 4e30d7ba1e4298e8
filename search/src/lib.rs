//! Looks through the variations of a `Subject` for ones worth keeping.

mod explore;
mod falsify;
mod held;
mod objective;
mod sampling;
mod shrink;
mod suite;
mod tables;
mod trials;
mod violations;

pub use explore::{
    Coordinate, Effect, Exploration, Explore, Explored, Goal, Pick, Region, StepResponse, WorstCase,
};
pub use falsify::{Falsification, Falsify, Found, Standing, Violation};
pub use objective::Objective;
pub use shrink::{Shrink, Shrunk};
pub use suite::{Generate, Mutant, MutantResult, Rank, Revealed, Strategy, Test, TestSuite};
pub use trials::{Breakdown, Broken, Effort, Measure, Search, Trials};
pub use violations::Violations;
