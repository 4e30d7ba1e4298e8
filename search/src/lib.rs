//! Looks through the variations of a `Subject` for ones worth keeping.

mod shrink;

pub use shrink::{Shrink, Shrunk};
