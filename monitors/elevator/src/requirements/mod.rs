//! The standard monitors. Public fields are parameters, which a scenario can set.

mod doors;
mod lanterns;
mod sends;
mod service;
mod travel;

pub use doors::{NoNeedlessOpenings, NudgeAfterReversal};
pub use lanterns::{LanternHonest, LanternLit, LanternSteady};
pub use sends::SendCounter;
pub use service::{HonestIndicator, OverweightEpisodes, Progress};
pub use travel::{FastSpeedReached, FastWhenPractical, NoNeedlessStops};
