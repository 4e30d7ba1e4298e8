use std::collections::VecDeque;

use simwatch_expr::Word;

use super::{Extent, Sample, Window, aggregation::Reduction};

/// Up to this many entries are merged afresh at each reading. That is as fast as the two stacks,
/// and adds floats in their own order, so a sum that ties with a threshold does so in any tool.
const SHORT: u64 = 64;

/// A window of partial results, each with the time or count at which its bucket ends.
///
/// A long one is a queue of two stacks, so that each entry is merged a fixed number of times and
/// nothing is ever subtracted: an outlier or a NaN leaves no trace once it is out.
pub(super) struct Buckets<R: Reduction> {
    reduction: R,
    extent: Extent,
    is_long: bool,
    pushes: i64,
    /// The oldest on top. Each holds its own partial result merged with all below it.
    older: Vec<(i64, R::Partial)>,
    newer: VecDeque<(i64, R::Partial)>,
    /// All of `newer` merged, in a long window.
    newer_total: Option<R::Partial>,
}

impl<R: Reduction> Buckets<R> {
    pub(super) fn new(reduction: R, extent: Extent) -> Self {
        let is_long = extent.capacity().is_none_or(|capacity| capacity > SHORT);
        let (older, newer) = (Vec::new(), VecDeque::new());
        Self { reduction, extent, is_long, pushes: 0, older, newer, newer_total: None }
    }

    fn merged(&self, earlier: Option<R::Partial>, later: Option<R::Partial>) -> Option<R::Partial> {
        earlier.zip(later).map(|(a, b)| self.reduction.merge(a, b)).or(earlier).or(later)
    }

    fn forget(&mut self, now: i64) {
        let horizon = self.extent.horizon(now, self.pushes);
        while self.older.pop_if(|(end, _)| *end <= horizon).is_some() {}
        if self.newer.front().is_none_or(|(end, _)| *end > horizon) {
            return;
        }
        while self.newer.pop_front_if(|(end, _)| *end <= horizon).is_some() {}
        if self.is_long {
            self.newer_total = None;
            while let Some((end, partial)) = self.newer.pop_back() {
                let total = self.merged(Some(partial), self.older.last().map(|later| later.1));
                self.older.extend(total.map(|total| (end, total)));
            }
        }
    }
}

impl<R: Reduction> Window for Buckets<R> {
    fn push(&mut self, sample: Sample) {
        let (partial, now) = (self.reduction.lift(&sample), sample.at.time);
        self.pushes += 1;
        match (self.extent, self.newer.back_mut()) {
            (Extent::Time { .. }, Some((end, last))) if now <= *end => {
                *last = self.reduction.merge(*last, partial);
            }
            (extent, _) => {
                self.forget(now);
                let end = match extent {
                    Extent::Time { bucket: Some(bucket), .. } => bucket.times(bucket.count_in(now)),
                    Extent::Time { bucket: None, .. } => now,
                    Extent::Count(_) => self.pushes,
                };
                self.newer.push_back((end, partial));
            }
        }
        if self.is_long {
            self.newer_total = self.merged(self.newer_total, Some(partial));
        }
    }

    fn aggregate(&mut self, now: i64, _: u64) -> Option<Word> {
        self.forget(now);
        let total = if self.is_long {
            self.merged(self.older.last().map(|oldest| oldest.1), self.newer_total)
        } else {
            self.newer.iter().map(|entry| entry.1).reduce(|a, b| self.reduction.merge(a, b))
        };
        total.map(|total| self.reduction.finish(total))
    }

    fn pushes(&self) -> i64 {
        self.pushes
    }
}
