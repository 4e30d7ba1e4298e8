//! Windows over a stream, by time or by count.

mod aggregation;
mod buckets;
mod samples;

pub(crate) use aggregation::Aggregation;
use simwatch_expr::Word;
use simwatch_payloads::signals::SignalType;

use crate::form::Period;

/// What a window covers and computes.
#[derive(Clone, Copy)]
pub(crate) struct WindowPlan {
    pub(crate) extent: Extent,
    /// Whether it has no value until it is full.
    pub(crate) waits: bool,
    pub(crate) aggregation: Aggregation,
    /// The fields that it reads. Only a covariance has two different ones.
    pub(crate) fields: [usize; 2],
    /// Their type.
    pub(crate) of: SignalType,
}

#[derive(Clone, Copy)]
pub(crate) enum Extent {
    /// The last `length` nanoseconds. With a `bucket`, it is read only at multiples of that, and
    /// the samples in between are merged.
    Time { length: i64, bucket: Option<Period> },
    /// The last values, that many.
    Count(i64),
}

impl Extent {
    /// How many entries it holds at most, unless that depends on the rate of samples.
    pub(crate) fn capacity(self) -> Option<u64> {
        match self {
            Self::Time { length, bucket } => bucket.map(|bucket| bucket.count_in(length) as u64),
            Self::Count(count) => Some(count as u64),
        }
    }

    /// Entries at or before this time, or count of pushes, have left the window.
    fn horizon(self, now: i64, pushes: i64) -> i64 {
        match self {
            Self::Time { length, .. } => now.saturating_sub(length),
            Self::Count(count) => pushes - count,
        }
    }
}

/// A step, and its time since the start of the clock.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Moment {
    pub(crate) time: i64,
    pub(crate) step: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) at: Moment,
    pub(crate) values: [Word; 2],
}

pub(crate) trait Window: Send {
    fn push(&mut self, sample: Sample);

    /// The aggregate at time `now` of what came from the step `since` on, if anything did.
    fn aggregate(&mut self, now: i64, since: u64) -> Option<Word>;

    /// How many samples it has been given.
    fn pushes(&self) -> i64;
}

impl WindowPlan {
    /// The value at time `now` of a window that was `opened` then. `None` stands for the window
    /// of an instance that does not exist.
    #[inline]
    pub(crate) fn read(
        &self,
        window: Option<&mut Box<dyn Window>>,
        now: i64,
        opened: Moment,
    ) -> Option<Word> {
        let is_full = || match self.extent {
            Extent::Time { length, .. } => now - opened.time >= length,
            Extent::Count(count) => window.as_ref().is_some_and(|window| window.pushes() >= count),
        };
        if self.waits && !is_full() {
            return None;
        }
        window.and_then(|window| window.aggregate(now, opened.step)).or_else(|| self.of_nothing())
    }
}
