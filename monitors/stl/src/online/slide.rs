//! The temporal operators of discrete time, a row at a time.

use std::collections::VecDeque;

use crate::{
    fold::{Fold, Stretch},
    margin::{Ending, Extreme, FALSE},
    window::Reach,
};

/// The margins of an operator's first and last operand at a row.
pub(super) type Operands = [f64; 2];

#[derive(Clone, Debug)]
struct Slide<S> {
    /// The rows in the window, each with its time.
    window: Fold<S, i64>,
    reach: Reach,
    /// The far bound as an age, which no row passes if there is none.
    oldest: u64,
    sign: f64,
}

impl<S: Stretch> Slide<S> {
    fn new(reach: Reach, extreme: Extreme) -> Self {
        let oldest = if reach.is_bounded { reach.far as u64 } else { u64::MAX };
        Self { window: Fold::new(), reach, oldest, sign: extreme.sign() }
    }

    #[inline(always)]
    fn item(&self, [guard, goal]: Operands) -> S {
        S::of(self.sign * guard, self.sign * goal)
    }

    #[inline(always)]
    fn margin(&self, beyond: f64) -> f64 {
        self.sign * self.window.total().margin(beyond)
    }

    fn is_too_near(&self, earlier: i64, later: i64) -> bool {
        later < earlier || age(earlier, later) < self.reach.near as u64
    }
}

/// Exact for any two times in order.
#[inline(always)]
fn age(earlier: i64, later: i64) -> u64 {
    later.wrapping_sub(earlier) as u64
}

/// An operator that looks into the past, and so answers for each row at once.
#[derive(Clone, Debug)]
pub(super) struct Behind<S> {
    slide: Slide<S>,
    /// The rows that have yet to enter the window.
    approaching: VecDeque<(i64, S)>,
}

impl<S: Stretch> Behind<S> {
    pub(super) fn new(reach: Reach, extreme: Extreme) -> Self {
        Self { slide: Slide::new(reach, extreme), approaching: VecDeque::new() }
    }

    #[inline(always)]
    pub(super) fn step(&mut self, now: i64, operands: Operands) -> f64 {
        let item = self.slide.item(operands);
        if self.slide.reach.near == 0 {
            self.enter(now, item)
        } else {
            self.approach(now, item)
        }
        let slide = &mut self.slide;
        while slide.window.oldest().is_some_and(|time| age(time, now) > slide.oldest) {
            slide.window.pop();
        }
        slide.sign * slide.window.total().margin_alone()
    }

    #[inline(always)]
    fn enter(&mut self, time: i64, item: S) {
        let Slide { window, reach, .. } = &mut self.slide;
        if reach.is_bounded { window.push(time, item) } else { window.push_for_good(item) }
    }

    #[inline(never)]
    fn approach(&mut self, now: i64, item: S) {
        self.approaching.push_back((now, item));
        while let Some((time, item)) =
            self.approaching.pop_front_if(|row| !self.slide.is_too_near(row.0, now))
        {
            self.enter(time, item);
        }
    }
}

/// An operator that looks into the future, and answers for a row once its window has closed.
#[derive(Clone, Debug)]
pub(super) struct Ahead<S> {
    slide: Slide<S>,
    /// The times of the rows that wait, unless the window starts now and so is just those rows.
    waiting: VecDeque<i64>,
    /// The time of the first row that waits, and the last time in its window. [`NEVER`] if none does.
    first: i64,
    deadline: i64,
}

const NEVER: i64 = i64::MAX;

impl<S: Stretch> Ahead<S> {
    pub(super) fn new(reach: Reach, extreme: Extreme) -> Self {
        Self {
            slide: Slide::new(reach, extreme),
            waiting: VecDeque::new(),
            first: NEVER,
            deadline: NEVER,
        }
    }

    #[inline(always)]
    pub(super) fn step(&mut self, now: i64, operands: Operands, emit: &mut impl FnMut(i64, f64)) {
        self.close(now, emit);
        if self.first == NEVER {
            self.wait_for(now);
        }
        if self.slide.reach.near == 0 || self.queue(now) {
            self.slide.window.push(now, self.slide.item(operands));
        }
    }

    /// Says whether the row lies in any window.
    #[inline(never)]
    fn queue(&mut self, now: i64) -> bool {
        self.waiting.push_back(now);
        !self.slide.is_too_near(self.first, now)
    }

    #[inline(always)]
    fn wait_for(&mut self, time: i64) {
        (self.first, self.deadline) = (time, time.saturating_add_unsigned(self.slide.oldest));
    }

    /// Settles what it can, given that no row before `open_from` is still to come. Gives the time
    /// before which it has no rows left to settle.
    #[inline(always)]
    pub(super) fn close(&mut self, open_from: i64, emit: &mut impl FnMut(i64, f64)) -> i64 {
        while self.deadline < open_from {
            emit(self.first, self.slide.sign * self.slide.window.total().margin_alone());
            self.move_on();
        }
        self.first.min(open_from)
    }

    /// Settles the rest, for a trace that is known up to `end`.
    #[cold]
    pub(super) fn finish(&mut self, end: i64, ending: Ending, emit: &mut dyn FnMut(i64, f64)) {
        while self.first != NEVER {
            let beyond = ending.beyond(self.slide.reach.overhangs(end.saturating_sub(self.first)));
            emit(
                self.first,
                self.slide.margin(beyond.map_or(FALSE, |margin| self.slide.sign * margin)),
            );
            self.move_on();
        }
    }

    #[inline(always)]
    fn move_on(&mut self) {
        let next = if self.slide.reach.near == 0 {
            self.slide.window.pop();
            self.slide.window.oldest()
        } else {
            self.next_in_queue()
        };
        self.wait_for(next.unwrap_or(NEVER));
    }

    #[inline(never)]
    fn next_in_queue(&mut self) -> Option<i64> {
        self.waiting.pop_front();
        let (slide, next) = (&mut self.slide, self.waiting.front().copied());
        while slide
            .window
            .oldest()
            .is_some_and(|time| next.is_none_or(|next| slide.is_too_near(next, time)))
        {
            slide.window.pop();
        }
        next
    }

    /// On the first row that waits.
    #[inline(always)]
    pub(super) fn bounds(&self) -> (f64, f64) {
        self.slide.window.bounds(self.slide.sign)
    }
}
