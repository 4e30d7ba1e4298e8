//! The bounds of temporal operators, as written and on a trace's time axis.

use std::ops::Range;

use simwatch_payloads::{Time, signals::TimeBase};

/// A place on the time axis: a moment, and below it a count that orders rows of equal time.
pub(crate) type Position = i128;

/// The finest step of held time. At a thousand to the tick, bounds may fall between ticks.
pub(crate) const MOMENT: Position = 1 << 32;
pub(crate) const TICK: Position = 1000 * MOMENT;
/// Further than any two times are apart, yet safe to add many times over.
pub(crate) const FOREVER: Position = 1 << 112;

pub(crate) fn position(time: i64) -> Position {
    Position::from(time) * TICK
}

/// The position of a row at `time`, given that everything before `frontier` is taken.
pub(crate) fn next_position(frontier: Position, time: i64) -> Position {
    position(time).max(frontier)
}

/// The nearest tick.
pub(crate) fn tick_at(at: Position) -> i64 {
    (at + TICK / 2).div_euclid(TICK).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// In the units that users read. Dense time needs the fraction of a coarse tick.
pub(crate) fn units_at(base: TimeBase, at: Position) -> f64 {
    let tick = tick_at(at);
    let fraction = ((at - position(tick)) as f64 / TICK as f64 * 100.0).round() / 100.0;
    let is_coarse = base.ticks_per_unit() < 1e6;
    base.units(tick) + if is_coarse { fraction / base.ticks_per_unit() } else { 0.0 }
}

fn moment(at: Position) -> Position {
    at & !(MOMENT - 1)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Future,
    Past,
}

/// One end of an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bound {
    /// With no unit. It may be infinite.
    Plain(f64),
    Timed(Time),
}

impl Bound {
    /// Comparable, since a plain bound is seconds wherever one with a unit is allowed.
    pub(crate) fn units(self) -> f64 {
        match self {
            Self::Plain(units) => units,
            Self::Timed(time) => time.as_secs_f64(),
        }
    }

    /// Whole ticks, and thousandths of a tick.
    fn ticks(self, base: TimeBase) -> (i64, i64) {
        if let (Self::Timed(time), TimeBase::NANOSECONDS) = (self, base) {
            return (time.as_nanos(), 0);
        }
        let (exact, nearest) = (self.units() * base.ticks_per_unit(), base.ticks(self.units()));
        let rest = exact - nearest as f64;
        // A few rounding errors of the product are no fraction.
        if nearest == i64::MAX || rest.abs() <= exact * 4.0 * f64::EPSILON {
            return (nearest, 0);
        }
        match (rest * 1000.0).round() as i64 {
            thousandths @ ..0 => (nearest - 1, 1000 + thousandths),
            0 if nearest == 0 => (0, 1),
            thousandths => (nearest, thousandths),
        }
    }
}

/// The instants that an operator looks at, as written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    pub(crate) direction: Direction,
    pub(crate) near: Bound,
    pub(crate) far: Bound,
    pub(crate) excludes_far: bool,
}

impl Window {
    pub(crate) fn starts_now(self) -> bool {
        self.near.units() == 0.0
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.far.units().is_finite()
    }

    /// The instants from now up to, but not including, this window.
    pub(crate) fn approach(self) -> Self {
        Self { near: Bound::Plain(0.0), far: self.near, excludes_far: true, ..self }
    }

    /// Its far end in ticks, rounded up.
    pub(crate) fn ticks_spanned(self, base: TimeBase) -> i64 {
        let (ticks, thousandths) = self.far.ticks(base);
        ticks.saturating_add((thousandths > 0).into())
    }

    /// Whether both ends are whole numbers of a `period` of ticks.
    pub(crate) fn fits_grid(self, base: TimeBase, period: i64) -> bool {
        let fits = |bound: Bound| matches!(bound.ticks(base), (ticks, 0) if ticks % period == 0);
        fits(self.near) && (!self.is_bounded() || fits(self.far)) && !self.excludes_far
    }

    /// For discrete time.
    pub(crate) fn reach(self, base: TimeBase) -> Reach {
        // A bound such as 1/30 falls between ticks, and so did the times that it is meant to hit
        // before they were rounded. Where a tick is negligible beside it, both neighbours count.
        const NEGLIGIBLE: i64 = 100_000;
        let lowest = |(ticks, rest)| ticks + i64::from(rest > 0 && ticks < NEGLIGIBLE);
        let far = match self.far.ticks(base) {
            far if self.excludes_far => lowest(far) - 1,
            (ticks, rest) => ticks + i64::from(rest > 0 && ticks >= NEGLIGIBLE),
        };
        Reach { near: lowest(self.near.ticks(base)), far, is_bounded: self.is_bounded() }
    }

    /// For held and dense time.
    pub(crate) fn extent(self, base: TimeBase) -> Extent {
        let length = |bound: Bound| {
            let (ticks, thousandths) = bound.ticks(base);
            position(ticks) + Position::from(thousandths) * MOMENT
        };
        let far = if self.is_bounded() { length(self.far) } else { FOREVER };
        let far = if self.excludes_far { far - MOMENT } else { far };
        Extent { direction: self.direction, near: length(self.near), far }
    }

    /// For discrete time on the axis of positions: it holds the same rows as [`Self::reach`].
    pub(crate) fn row_extent(self, base: TimeBase) -> Extent {
        let Reach { near, far, is_bounded } = self.reach(base);
        let far = if is_bounded { position(far) } else { FOREVER };
        let near = position(near).min(far + MOMENT);
        Extent { direction: self.direction, near, far: far.max(near) }
    }
}

/// A window in ticks, ends included. It is empty if both ends lie between the same two ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub(crate) near: i64,
    pub(crate) far: i64,
    pub(crate) is_bounded: bool,
}

impl Reach {
    /// Whether a future window needs data from more than `left` ticks ahead.
    pub(crate) fn overhangs(self, left: i64) -> bool {
        (if self.is_bounded { self.far } else { self.near }) > left
    }
}

/// A window on the axis of positions. One that starts now leaves out rows of the same time that
/// lie on the other side of the present row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) direction: Direction,
    pub(crate) near: Position,
    pub(crate) far: Position,
}

impl Extent {
    pub(crate) fn is_bounded(self) -> bool {
        self.far < FOREVER
    }

    /// The window of `at`.
    pub(crate) fn around(self, at: Position) -> Range<Position> {
        let now = moment(at);
        match (self.direction, self.near) {
            (Direction::Future, 0) => at..now + self.far + MOMENT,
            (Direction::Future, near) => now + near..now + self.far + MOMENT,
            (Direction::Past, 0) => now - self.far..at + 1,
            (Direction::Past, near) => now - self.far..now - near + MOMENT,
        }
    }

    /// The first position whose window reaches as late as `start`.
    pub(crate) fn enters(self, start: Position) -> Position {
        match (self.direction, self.near) {
            (Direction::Future, _) => moment(start) - self.far,
            (Direction::Past, 0) => start,
            (Direction::Past, near) => moment(start) + near,
        }
    }

    /// The first position whose window holds nothing before `end`.
    pub(crate) fn leaves(self, end: Position) -> Position {
        match (self.direction, self.near) {
            (Direction::Future, 0) => end,
            (Direction::Future, near) => moment(end - 1) - near + MOMENT,
            (Direction::Past, _) => moment(end - 1) + self.far + MOMENT,
        }
    }
}
