//! The extreme over a bounded window at every row, in place, on any spacing of times.
//!
//! Rows go in blocks of eight. For one block's windows, another block lies either wholly inside
//! all eight, or at their edges. The inner blocks slide through a [`Fold`] as one number each. An
//! edge block is compared row by row with all eight windows at once. A block is at the edge for
//! only a few others, so the time for a row does not depend on the width of the window.

use fearless_simd::{Level, dispatch, f64x8, i64x8, mask64x8, prelude::*};

use crate::{
    fold::{Best, Fold},
    margin::Extreme,
    window::{Direction, Reach},
};

const BLOCK: usize = 8;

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
    let extreme = if MAX { Extreme::Max } else { Extreme::Min };
    let count = margins.len();
    let index = |nth: usize| if AHEAD { nth } else { count - 1 - nth };
    // The complement reverses the order of times, and cannot overflow.
    let first =
        |nth| if AHEAD { times.block(index(nth))[0] } else { !times.block(index(nth))[BLOCK - 1] };
    let last =
        |nth| if AHEAD { times.block(index(nth))[BLOCK - 1] } else { !times.block(index(nth))[0] };
    let (mut touched_from, mut inner_from, mut inner_to) = (0, 0, 0);
    let mut inner = Fold::<Best>::new();
    for nth in 0..count {
        let (soonest, latest) = (first(nth), last(nth));
        let (skip_to, inner_start) = (soonest.saturating_add(near), latest.saturating_add(near));
        let (inner_end, touched_end) = (soonest.saturating_add(far), latest.saturating_add(far));
        while inner_from < count && (inner_from <= nth || first(inner_from) < inner_start) {
            if inner_from < inner_to {
                inner.pop();
            }
            inner_from += 1;
        }
        inner_to = inner_to.max(inner_from);
        while inner_to < count && last(inner_to) <= inner_end {
            let block = f64x8::load_array_ref(simd, &margins[index(inner_to)]);
            inner.push(Best(if MAX { block.reduce_max() } else { -block.reduce_min() }));
            inner_to += 1;
        }

        let own = i64x8::load_array_ref(simd, times.block(index(nth)));
        let edge =
            |length| if AHEAD { own.saturating_add(length) } else { own.saturating_sub(length) };
        let windows = Windows::<S, MAX, AHEAD> { simd, nears: edge(near), fars: edge(far) };
        let mut best = f64x8::splat(simd, extreme.sign() * inner.total().0);
        if near == 0 {
            best = windows.own_block(
                best,
                times.block(index(nth)),
                &margins[index(nth)],
                latest <= inner_end,
            );
        } else {
            touched_from = touched_from.max(nth);
            while touched_from < inner_from && last(touched_from) < skip_to {
                touched_from += 1;
            }
            for other in (touched_from..inner_from).map(index) {
                best = windows.edge_block::<true>(best, times.block(other), &margins[other]);
            }
        }
        let mut other = inner_to;
        while other < count && first(other) <= touched_end {
            best = windows.edge_block::<false>(
                best,
                times.block(index(other)),
                &margins[index(other)],
            );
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
    fn better(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        if MAX { a.max(b) } else { a.min(b) }
    }

    #[inline(always)]
    fn reaches(&self, time: i64) -> mask64x8<S> {
        if AHEAD { self.fars.simd_ge(time) } else { self.fars.simd_le(time) }
    }

    #[inline(always)]
    fn admit(&self, best: f64x8<S>, inside: mask64x8<S>, margin: f64) -> f64x8<S> {
        inside.select(Self::better(best, f64x8::splat(self.simd, margin)), best)
    }

    #[inline(always)]
    fn edge_block<const NEAR: bool>(
        &self,
        mut best: f64x8<S>,
        times: &[i64; BLOCK],
        margins: &[f64; BLOCK],
    ) -> f64x8<S> {
        for (time, margin) in times.iter().zip(margins) {
            let mut inside = self.reaches(*time);
            if NEAR {
                inside &= if AHEAD { self.nears.simd_le(*time) } else { self.nears.simd_ge(*time) };
            }
            best = self.admit(best, inside, *margin);
        }
        best
    }

    /// For windows that start at their own row. `fits` if each reaches to the end of the block.
    #[inline(always)]
    fn own_block(
        &self,
        mut best: f64x8<S>,
        times: &[i64; BLOCK],
        margins: &[f64; BLOCK],
        fits: bool,
    ) -> f64x8<S> {
        if fits {
            let none = (if MAX { Extreme::Max } else { Extreme::Min }).identity();
            let mut rest = f64x8::load_array_ref(self.simd, margins);
            macro_rules! widen {
                ($($by:literal),*) => {$(
                    let moved = if AHEAD {
                        rest.shift_elements_left::<$by>(none)
                    } else {
                        rest.shift_elements_right::<$by>(none)
                    };
                    rest = Self::better(rest, moved);
                )*};
            }
            widen!(1, 2, 4);
            return Self::better(best, rest);
        }
        for lane in 0..BLOCK {
            let lanes = if AHEAD { (2 << lane) - 1 } else { 0xff << lane & 0xff };
            let inside = self.reaches(times[lane]) & mask64x8::from_bitmask(self.simd, lanes);
            best = self.admit(best, inside, margins[lane]);
        }
        best
    }
}
