//! Named values over time, a column at a time.

mod batch;
mod column;
mod time_base;
mod trace;

pub use batch::Batch;
pub use column::{Column, Presence, SignalType, Value, Values};
pub use time_base::TimeBase;
pub use trace::Trace;
