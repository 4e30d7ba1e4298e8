//! Unbounded operators: one pass against the direction that they look in, eight rows at a time.
//!
//! Row by row, each result waits for the one before it. Within a block, three doubling steps
//! combine every row with all those beyond it, and only one step for each block has to wait.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use crate::{margin::Extreme, window::Direction};

pub(super) const BLOCK: usize = 8;

/// The operators of one extreme (`MAX`) and one direction (`AHEAD`) on blocks of rows.
pub(super) struct Lanes<const MAX: bool, const AHEAD: bool>;

impl<const MAX: bool, const AHEAD: bool> Lanes<MAX, AHEAD> {
    pub(super) const EXTREME: Extreme = if MAX { Extreme::Max } else { Extreme::Min };

    #[inline(always)]
    pub(super) fn better<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        if MAX { a.max(b) } else { a.min(b) }
    }

    #[inline(always)]
    fn worse<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        if MAX { a.min(b) } else { a.max(b) }
    }

    /// For each row, the one `BY` further on.
    #[inline(always)]
    fn further<S: Simd, const BY: usize>(block: f64x8<S>, none: f64) -> f64x8<S> {
        if AHEAD {
            block.shift_elements_left::<BY>(none)
        } else {
            block.shift_elements_right::<BY>(none)
        }
    }

    /// For each row, the best from there to the end of the block.
    #[inline(always)]
    pub(super) fn best_onwards<S: Simd>(block: f64x8<S>) -> f64x8<S> {
        let none = Self::EXTREME.identity();
        let block = Self::better(block, Self::further::<S, 1>(block, none));
        let block = Self::better(block, Self::further::<S, 2>(block, none));
        Self::better(block, Self::further::<S, 4>(block, none))
    }

    /// Joins each row's stretch of `BY` rows to the next, as [`Guarded`](crate::fold::Guarded) does.
    #[inline(always)]
    fn double<S: Simd, const BY: usize>([guard, goal]: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
        let none = Self::EXTREME.identity();
        let next_goal = Self::worse(guard, Self::further::<S, BY>(goal, none));
        [Self::worse(guard, Self::further::<S, BY>(guard, -none)), Self::better(goal, next_goal)]
    }

    #[inline(always)]
    fn scan<S: Simd>(simd: S, guards: Option<&[f64]>, goals: &mut [f64], mut rest: f64) -> f64 {
        let (extreme, nearest) = (Self::EXTREME, if AHEAD { 0 } else { BLOCK - 1 });
        let ragged = goals.len() % BLOCK;
        let (whole, left) = if AHEAD {
            (ragged..goals.len(), 0..ragged)
        } else {
            (0..goals.len() - ragged, goals.len() - ragged..goals.len())
        };
        let blocks = goals[whole.clone()].as_chunks_mut::<BLOCK>().0;
        let guard_blocks = guards.map(|guards| guards[whole].as_chunks::<BLOCK>().0);
        for nth in 0..blocks.len() {
            let index = if AHEAD { blocks.len() - 1 - nth } else { nth };
            let (goal, beyond) =
                (f64x8::load_array_ref(simd, &blocks[index]), f64x8::splat(simd, rest));
            let result = if let Some(guards) = guard_blocks {
                let pair =
                    Self::double::<S, 1>([f64x8::load_array_ref(simd, &guards[index]), goal]);
                let [guard, goal] = Self::double::<S, 4>(Self::double::<S, 2>(pair));
                rest = extreme.until(guard[nearest], goal[nearest], rest);
                Self::better(goal, Self::worse(guard, beyond))
            } else {
                let best = Self::best_onwards(goal);
                rest = extreme.of(best[nearest], rest);
                Self::better(best, beyond)
            };
            result.store_array(&mut blocks[index]);
        }
        for nth in 0..ragged {
            let row = if AHEAD { left.end - 1 - nth } else { left.start + nth };
            rest = extreme.until(
                guards.map_or(-extreme.identity(), |guards| guards[row]),
                goals[row],
                rest,
            );
            goals[row] = rest;
        }
        rest
    }
}

/// Turns `goals` into the margins of unbounded until, or of eventually if there are no guards.
/// Takes the margin beyond these rows, and gives the one that rows on their other side need.
pub(super) fn scan(
    level: Level,
    (extreme, direction): (Extreme, Direction),
    guards: Option<&[f64]>,
    goals: &mut [f64],
    rest: f64,
) -> f64 {
    dispatch!(level, simd => match (extreme, direction) {
        (Extreme::Min, Direction::Future) => Lanes::<false, true>::scan(simd, guards, goals, rest),
        (Extreme::Min, Direction::Past) => Lanes::<false, false>::scan(simd, guards, goals, rest),
        (Extreme::Max, Direction::Future) => Lanes::<true, true>::scan(simd, guards, goals, rest),
        (Extreme::Max, Direction::Past) => Lanes::<true, false>::scan(simd, guards, goals, rest),
    })
}
