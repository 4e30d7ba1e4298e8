//! Evaluation a sample at a time.

mod clock;
mod early;
mod judge;
mod monitor;
mod ranges;
mod rows;
mod slide;
mod steps;
mod stream;

pub(crate) use {early::Early, steps::Steps, stream::Stream};
pub use {
    judge::Answer,
    monitor::{OnlineMonitor, OnlineOptions},
};
