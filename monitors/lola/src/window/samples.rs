use std::collections::{VecDeque, vec_deque::Iter};

use simwatch_expr::Word;

use super::{Extent, Sample, Window};

/// A window that keeps each sample, for percentiles and for readers with clocks of their own.
pub(super) struct Samples<F> {
    aggregate: F,
    extent: Extent,
    pushes: i64,
    samples: VecDeque<Sample>,
}

impl<F> Samples<F> {
    pub(super) fn new(aggregate: F, extent: Extent) -> Self
    where
        F: FnMut(Iter<'_, Sample>) -> Option<Word>,
    {
        Self { aggregate, extent, pushes: 0, samples: VecDeque::new() }
    }

    fn forget(&mut self, now: i64) {
        let horizon = self.extent.horizon(now, self.pushes);
        let gone = match self.extent {
            Extent::Time { .. } => self.samples.iter().take_while(|s| s.at.time <= horizon).count(),
            Extent::Count(count) => self.samples.len().saturating_sub(count as usize),
        };
        self.samples.drain(..gone);
    }
}

impl<F: FnMut(Iter<'_, Sample>) -> Option<Word> + Send> Window for Samples<F> {
    fn push(&mut self, sample: Sample) {
        self.pushes += 1;
        self.samples.push_back(sample);
        self.forget(sample.at.time);
    }

    fn aggregate(&mut self, now: i64, since: u64) -> Option<Word> {
        self.forget(now);
        let first = self.samples.partition_point(|sample| sample.at.step < since);
        (self.aggregate)(self.samples.range(first..))
    }

    fn pushes(&self) -> i64 {
        self.pushes
    }
}
