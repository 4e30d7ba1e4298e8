//! A sliding window over any associative operation, in constant amortised time for each item.

use crate::margin::{FALSE, TRUE, max, min};

/// What a stretch of samples does to a temporal operator. The minimum forms negate going in and out.
pub(crate) trait Stretch: Copy {
    const EMPTY: Self;

    fn of(guard: f64, goal: f64) -> Self;

    /// This stretch followed in time by `later`.
    fn then(self, later: Self) -> Self;

    /// The operator's margin, given its margin on the far side of the stretch.
    fn margin(self, beyond: f64) -> f64;

    /// The same, with nothing on the far side.
    fn margin_alone(self) -> f64;
}

/// For eventually and once: the best goal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Best(pub(crate) f64);

impl Stretch for Best {
    const EMPTY: Self = Self(FALSE);

    #[inline(always)]
    fn of(_: f64, goal: f64) -> Self {
        Self(goal)
    }

    #[inline(always)]
    fn then(self, later: Self) -> Self {
        Self(max(self.0, later.0))
    }

    #[inline(always)]
    fn margin(self, beyond: f64) -> f64 {
        max(self.0, beyond)
    }

    #[inline(always)]
    fn margin_alone(self) -> f64 {
        self.0
    }
}

/// For until (`AHEAD`) and since: the map `rest -> max(goal, min(guard, rest))`.
/// Two such maps compose into a third, which is what makes these operators linear.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guarded<const AHEAD: bool> {
    guard: f64,
    goal: f64,
}

impl<const AHEAD: bool> Stretch for Guarded<AHEAD> {
    const EMPTY: Self = Self { guard: TRUE, goal: FALSE };

    #[inline(always)]
    fn of(guard: f64, goal: f64) -> Self {
        Self { guard, goal }
    }

    #[inline(always)]
    fn then(self, later: Self) -> Self {
        let (near, far) = if AHEAD { (self, later) } else { (later, self) };
        Self { guard: min(near.guard, far.guard), goal: near.margin(far.goal) }
    }

    #[inline(always)]
    fn margin(self, beyond: f64) -> f64 {
        max(self.goal, min(self.guard, beyond))
    }

    #[inline(always)]
    fn margin_alone(self) -> f64 {
        self.goal
    }
}

/// A queue made of two stacks. No branch depends on the values, as those of a monotonic deque do.
/// Each item may carry a key, such as its time.
#[derive(Clone, Debug)]
pub(crate) struct Fold<S, K = ()> {
    /// The older items, oldest on top, each combined with all those below it.
    older: Vec<(K, S)>,
    newer: Vec<(K, S)>,
    all_newer: S,
}

impl<S: Stretch, K: Copy> Fold<S, K> {
    pub(crate) fn new() -> Self {
        Self { older: Vec::new(), newer: Vec::new(), all_newer: S::EMPTY }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, key: K, item: S) {
        self.push_for_good(item);
        self.newer.push((key, item));
    }

    /// For a window that never drops an item, and so needs no memory of them.
    #[inline(always)]
    pub(crate) fn push_for_good(&mut self, item: S) {
        self.all_newer = self.all_newer.then(item);
    }

    #[inline(always)]
    pub(crate) fn oldest(&mut self) -> Option<K> {
        if self.older.is_empty() {
            if self.newer.is_empty() {
                return None;
            }
            self.turn_over();
        }
        self.older.last().map(|(key, _)| *key)
    }

    /// Drops the oldest item.
    #[inline(always)]
    pub(crate) fn pop(&mut self) {
        if self.older.is_empty() {
            self.turn_over();
        }
        self.older.pop();
    }

    #[inline(never)]
    fn turn_over(&mut self) {
        let mut rest = S::EMPTY;
        self.older.extend(self.newer.iter().rev().map(|(key, item)| {
            rest = item.then(rest);
            (*key, rest)
        }));
        self.newer.clear();
        self.all_newer = S::EMPTY;
    }

    #[inline(always)]
    pub(crate) fn total(&self) -> S {
        match self.older[..] {
            [.., (_, older)] => older.then(self.all_newer),
            [] => self.all_newer,
        }
    }

    /// The least and the most that the margin can come to as the window fills.
    #[inline(always)]
    pub(crate) fn bounds(&self, sign: f64) -> (f64, f64) {
        let (least, most) = (self.total().margin_alone(), self.total().margin(TRUE));
        if sign > 0.0 { (least, most) } else { (-most, -least) }
    }
}
