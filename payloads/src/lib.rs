//! What flows from a source to a monitor: time, typed payloads, signals and CAN frames.

mod can;
mod catalog;
pub mod elevator;
mod field;
mod payload;
pub mod signals;
mod time;
mod timers;
pub mod vehicle;

pub use can::{Can, CanFrame, CanMessage};
pub use catalog::{Catalog, Channel};
pub use field::{Field, FieldKind, Key};
pub use payload::{FieldSchema, Payload, Schema, Words, stable_hash};
pub use time::Time;
pub use timers::TimerQueue;
