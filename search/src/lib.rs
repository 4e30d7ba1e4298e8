//! Looks through the variations of a `Subject` for ones worth keeping.

mod objective;
mod shrink;
mod trials;

pub use objective::Objective;
pub use shrink::{Shrink, Shrunk};
pub use trials::{Breakdown, Broken, Effort, Measure, Search, Trials};
