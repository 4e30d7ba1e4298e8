use std::{collections::VecDeque, ops::Range};

use crate::window::Position;

/// A set of positions, as its longest runs in order. Nearly all changes are at the late end.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges(VecDeque<Range<Position>>);

impl Ranges {
    /// The index of the first run that ends after `at`.
    fn first_after(&self, at: Position) -> usize {
        let count = self.0.len();
        match count.checked_sub(2).map(|index| self.0[index].end <= at) {
            Some(true) => count - usize::from(self.0[count - 1].end > at),
            _ => self.0.partition_point(|run| run.end <= at),
        }
    }

    pub(super) fn run_at(&self, at: Position) -> Option<Range<Position>> {
        self.0.get(self.first_after(at)).filter(|run| run.start <= at).cloned()
    }

    /// The parts of the set that lie in `span`.
    pub(super) fn within(&self, span: Range<Position>) -> impl Iterator<Item = Range<Position>> {
        let runs = self
            .0
            .range(self.first_after(span.start)..)
            .take_while(move |run| run.start < span.end);
        runs.map(move |run| run.start.max(span.start)..run.end.min(span.end))
    }

    /// The latest member before `end`.
    pub(super) fn last_before(&self, end: Position) -> Option<Position> {
        let index = self.first_after(end - 1);
        match self.0.get(index) {
            Some(run) if run.start < end => Some(end - 1),
            _ => Some(self.0[index.checked_sub(1)?].end - 1),
        }
    }

    /// The earliest member from `start` on.
    pub(super) fn first_from(&self, start: Position) -> Option<Position> {
        self.0.get(self.first_after(start)).map(|run| run.start.max(start))
    }

    /// Adds `span`, and appends to `added` the parts of it that are new.
    #[inline]
    pub(super) fn insert(&mut self, span: Range<Position>, added: &mut Vec<Range<Position>>) {
        match self.0.back_mut() {
            _ if span.is_empty() => {}
            Some(last) if span.start < last.start => self.insert_earlier(span, added),
            Some(last) if span.end <= last.end => {}
            Some(last) if span.start <= last.end => {
                added.push(std::mem::replace(&mut last.end, span.end)..span.end)
            }
            _ => {
                added.push(span.clone());
                self.0.push_back(span);
            }
        }
    }

    fn insert_earlier(&mut self, span: Range<Position>, added: &mut Vec<Range<Position>>) {
        let first = self.first_after(span.start - 1);
        let (mut merged, mut from, mut next) = (span.clone(), span.start, first);
        while let Some(run) = self.0.get(next).filter(|run| run.start <= span.end) {
            if from < run.start {
                added.push(from..run.start);
            }
            (merged, from, next) =
                (merged.start.min(run.start)..merged.end.max(run.end), run.end, next + 1);
        }
        if from < span.end {
            added.push(from..span.end);
        }
        if next == first {
            self.0.insert(first, merged);
        } else {
            self.0[first] = merged;
            if next > first + 1 {
                self.0.drain(first + 1..next);
            }
        }
    }

    /// Drops the runs that end before `at`, but for the last of them.
    pub(super) fn forget_before(&mut self, at: Position) {
        while self.0.get(1).is_some_and(|run| run.end < at) {
            self.0.pop_front();
        }
    }
}
