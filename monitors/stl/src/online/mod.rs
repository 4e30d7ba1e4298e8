//! Evaluation a sample at a time.

mod answer;
mod clock;
mod early;
mod judge;
mod monitor;
mod ranges;
mod rows;
mod settled;
mod slide;
mod steps;
mod stream;

pub use {
    answer::Answer,
    monitor::{OnlineMonitor, OnlineOptions},
};
pub(crate) use {early::Early, steps::Steps, stream::Stream};
