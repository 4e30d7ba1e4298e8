//! Where an online monitor's settled margins go.

use std::ops::Range;

use crate::{margin::Extreme, sink::Sink, window::Position};

/// The settled rows of the formula, or the running extreme of its body.
#[derive(Clone, Debug)]
pub(super) struct Settled {
    pub(super) rows: Vec<(i64, f64)>,
    pub(super) running: Option<Extreme>,
    pub(super) extreme: f64,
    /// Where the running extreme begins, as a position and as the first tick from there.
    pub(super) from: (Position, i64),
}

impl Sink for Settled {
    const HAS_ONE_TAP: bool = true;

    #[inline(always)]
    fn row(&mut self, _: usize, time: i64, margin: f64) {
        match self.running {
            None => self.rows.push((time, margin)),
            Some(extreme) if time >= self.from.1 => self.extreme = extreme.of(self.extreme, margin),
            Some(_) => {}
        }
    }

    fn piece(&mut self, _: usize, span: Range<Position>, margin: f64) {
        if let Some(extreme) = self.running.filter(|_| span.end > self.from.0) {
            self.extreme = extreme.of(self.extreme, margin);
        }
    }
}

/// Takes a running extreme that has begun.
pub(super) struct Running<'a> {
    pub(super) sign: f64,
    pub(super) settled: &'a mut Settled,
    pub(super) has_changed: bool,
}

impl Sink for Running<'_> {
    const HAS_ONE_TAP: bool = true;

    #[inline(always)]
    fn row(&mut self, _: usize, time: i64, margin: f64) {
        if self.sign * margin > self.sign * self.settled.extreme {
            self.settled.row(0, time, margin);
            self.has_changed = true;
        }
    }
}

/// Takes the rows of one update, and notes the worst. Its margin is NaN while there is none.
pub(super) struct Worst<'a> {
    pub(super) rows: &'a mut Vec<(i64, f64)>,
    pub(super) row: (i64, f64),
}

impl Sink for Worst<'_> {
    const HAS_ONE_TAP: bool = true;

    #[inline(always)]
    fn row(&mut self, _: usize, time: i64, margin: f64) {
        self.rows.push((time, margin));
        self.row = std::hint::select_unpredictable(self.row.1 <= margin, self.row, (time, margin));
    }
}
