//! The extreme over a bounded window at every row, in place, on any spacing of times.
//!
//! Rows go in blocks of eight. For one block's windows, another block lies either wholly inside
//! all eight, or at their edges. The inner blocks slide through a [`Fold`] as one number each. An
//! edge block is compared row by row with all eight windows at once. A block is at the edge for
//! only a few others, so the time for a row does not depend on the width of the window.

use fearless_simd::{Level, dispatch, f64x8, i64x8, mask64x8, prelude::*};

use super::scan::{BLOCK, Lanes};
use crate::{
    fold::{Best, Fold},
    margin::Extreme,
    window::{Direction, Reach},
};

/// The capacity with which sliding needs no new allocation.
pub(super) fn padded(rows: usize) -> usize {
    rows.next_multiple_of(BLOCK)
}

pub(super) fn slide(
    level: Level,
    extreme: Extreme,
    direction: Direction,
    reach: Reach,
    times: &[i64],
    margins: &mut Vec<f64>,
) {
    margins.resize(padded(times.len()), extreme.identity());
    let (whole, rest) = times.as_chunks();
    let last = std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&times[times.len() - 1]));
    let (times_of, blocks) = (Times { whole, last }, margins.as_chunks_mut().0);
    dispatch!(level, simd => match (extreme, direction) {
        (Extreme::Min, Direction::Future) => slide_blocks::<_, false, true>(simd, reach, &times_of, blocks),
        (Extreme::Min, Direction::Past) => slide_blocks::<_, false, false>(simd, reach, &times_of, blocks),
        (Extreme::Max, Direction::Future) => slide_blocks::<_, true, true>(simd, reach, &times_of, blocks),
        (Extreme::Max, Direction::Past) => slide_blocks::<_, true, false>(simd, reach, &times_of, blocks),
    });
    margins.truncate(times.len());
}

struct Times<'a> {
    whole: &'a [[i64; BLOCK]],
    /// The ragged end, filled up with the last time.
    last: [i64; BLOCK],
}

impl Times<'_> {
    #[inline(always)]
    fn block(&self, block: usize) -> &[i64; BLOCK] {
        self.whole.get(block).unwrap_or(&self.last)
    }
}

/// Blocks are counted in the direction that the window looks, so the past is the future mirrored.
#[inline(always)]
fn slide_blocks<S: Simd, const MAX: bool, const AHEAD: bool>(
    simd: S,
    Reach { near, far, .. }: Reach,
    times: &Times<'_>,
    margins: &mut [[f64; BLOCK]],
) {
    let extreme = Lanes::<MAX, AHEAD>::EXTREME;
    let count = margins.len();
    let index = |nth: usize| if AHEAD { nth } else { count - 1 - nth };
    // The complement reverses the order of times, and cannot overflow.
    let first =
        |nth| if AHEAD { times.block(index(nth))[0] } else { !times.block(index(nth))[BLOCK - 1] };
    let last =
        |nth| if AHEAD { times.block(index(nth))[BLOCK - 1] } else { !times.block(index(nth))[0] };
    let later = |time: i64, length: i64| time.min(i64::MAX - length) + length;
    let (mut touched_from, mut inner_from, mut inner_to) = (0, 0, 0);
    let mut inner = Fold::<Best>::new();
    for nth in 0..count {
        let (soonest, latest) = (first(nth), last(nth));
        let (inner_end, touched_end) = (later(soonest, far), later(latest, far));
        while inner_from <= nth
            || near > 0 && inner_from < count && first(inner_from) < later(latest, near)
        {
            if inner_from < inner_to {
                inner.pop();
            }
            inner_from += 1;
        }
        inner_to = inner_to.max(inner_from);
        while inner_to < count && last(inner_to) <= inner_end {
            let block = f64x8::load_array_ref(simd, &margins[index(inner_to)]);
            inner.push((), Best(if MAX { block.reduce_max() } else { -block.reduce_min() }));
            inner_to += 1;
        }

        let own = i64x8::load_array_ref(simd, times.block(index(nth)));
        let windows = Windows::<S, MAX, AHEAD>::new(simd, own, near, far);
        let inner_best = f64x8::splat(simd, extreme.sign() * inner.total().0);
        let mut best = inner_best;
        if near == 0 {
            let onwards = windows.own_block(
                times.block(index(nth)),
                &margins[index(nth)],
                latest <= inner_end,
            );
            best = Lanes::<MAX, AHEAD>::better(best, onwards);
        } else {
            touched_from = touched_from.max(nth);
            while touched_from < inner_from && last(touched_from) < later(soonest, near) {
                touched_from += 1;
            }
            for other in (touched_from..inner_from).map(index) {
                best = Lanes::<MAX, AHEAD>::better(
                    best,
                    windows.edge_block::<true>(times.block(other), &margins[other]),
                );
            }
        }
        let mut other = inner_to;
        while other < count && first(other) <= touched_end {
            // In a wide window, an edge block seldom has anything better than the inner ones.
            let block = f64x8::load_array_ref(simd, &margins[index(other)]);
            if (if MAX { block.simd_gt(inner_best) } else { block.simd_lt(inner_best) }).any_true()
            {
                let edge =
                    windows.edge_block::<false>(times.block(index(other)), &margins[index(other)]);
                best = Lanes::<MAX, AHEAD>::better(best, edge);
            }
            other += 1;
        }
        best.store_array(&mut margins[index(nth)]);
    }
}

/// The windows of the eight rows of a block.
struct Windows<S: Simd, const MAX: bool, const AHEAD: bool> {
    simd: S,
    nears: i64x8<S>,
    fars: i64x8<S>,
}

impl<S: Simd, const MAX: bool, const AHEAD: bool> Windows<S, MAX, AHEAD> {
    #[inline(always)]
    fn new(simd: S, times: i64x8<S>, near: i64, far: i64) -> Self {
        let [nears, fars] = if AHEAD {
            [times.min(i64::MAX - near) + near, times.min(i64::MAX - far) + far]
        } else {
            [times.max(i64::MIN + near) - near, times.max(i64::MIN + far) - far]
        };
        Self { simd, nears, fars }
    }

    #[inline(always)]
    fn reaches(&self, time: i64) -> mask64x8<S> {
        if AHEAD { self.fars.simd_ge(time) } else { self.fars.simd_le(time) }
    }

    /// The best of a block for each window, among the rows that `inside` admits.
    #[inline(always)]
    fn best_of(&self, margins: &[f64; BLOCK], inside: impl Fn(usize) -> mask64x8<S>) -> f64x8<S> {
        let none = f64x8::splat(self.simd, Lanes::<MAX, AHEAD>::EXTREME.identity());
        // A tree, since in a chain each step would wait for the one before.
        macro_rules! best {
            ($row:literal) => {
                inside($row).select(f64x8::splat(self.simd, margins[$row]), none)
            };
            (($a:tt $b:tt)) => {
                Lanes::<MAX, AHEAD>::better(best!($a), best!($b))
            };
        }
        best!((((0 1) (2 3)) ((4 5) (6 7))))
    }

    #[inline(always)]
    fn edge_block<const NEAR: bool>(
        &self,
        times: &[i64; BLOCK],
        margins: &[f64; BLOCK],
    ) -> f64x8<S> {
        self.best_of(
            margins,
            #[inline(always)]
            |row| match (NEAR, AHEAD) {
                (false, _) => self.reaches(times[row]),
                (true, true) => self.reaches(times[row]) & self.nears.simd_le(times[row]),
                (true, false) => self.reaches(times[row]) & self.nears.simd_ge(times[row]),
            },
        )
    }

    /// For windows that start at their own row. `fits` if each reaches to the end of the block.
    #[inline(always)]
    fn own_block(&self, times: &[i64; BLOCK], margins: &[f64; BLOCK], fits: bool) -> f64x8<S> {
        if fits {
            return Lanes::<MAX, AHEAD>::best_onwards(f64x8::load_array_ref(self.simd, margins));
        }
        self.best_of(
            margins,
            #[inline(always)]
            |row| {
                let rows_before = if AHEAD { (2 << row) - 1 } else { 0xff << row & 0xff };
                self.reaches(times[row]) & mask64x8::from_bitmask(self.simd, rows_before)
            },
        )
    }
}
