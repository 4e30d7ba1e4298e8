//! Classic Lola: one clock, and offsets into the past and the future.

mod lower;
mod parse;
mod schedule;

pub(crate) use lower::lower;
