//! Morris's elementary effects: which coordinates move an objective at all.

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Random;

use super::samples::{Samples, mean_of};

/// Each coordinate takes so many levels, and a step goes half of the way through them.
const LEVELS: usize = 6;
const STEP: f64 = (LEVELS / 2) as f64 / (LEVELS - 1) as f64;
/// A coordinate is dropped if its mean effect is smaller than this share of the largest.
const LEAST_SHARE: f64 = 0.1;

/// How one coordinate moves an objective, over its whole range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effect {
    /// The mean effect.
    pub mean: f64,
    /// The mean of the effects' sizes.
    pub size: f64,
    /// Their standard deviation, which is large if it is not linear or depends on others.
    pub deviation: f64,
    /// Whether the tree and the search use this coordinate.
    pub is_kept: bool,
}

/// For each goal, the effect of each coordinate on its badness.
pub(super) fn screen(
    samples: &mut Samples<'_>,
    (goals, dimensions): (usize, usize),
    walks: usize,
    random: &mut Random,
) -> Result<Vec<Vec<Effect>>, Diagnostic> {
    let (mut points, mut moves) = (Vec::new(), Vec::new());
    for _ in 0..walks {
        let mut levels: Vec<usize> = (0..dimensions).map(|_| random.below(LEVELS)).collect();
        let point = |levels: &[usize]| -> Vec<f64> {
            levels.iter().map(|level| *level as f64 / (LEVELS - 1) as f64).collect()
        };
        let mut order: Vec<usize> = (0..dimensions).collect();
        order.sort_by_cached_key(|_| random.bits());
        points.push(point(&levels));
        for coordinate in order {
            let step = if levels[coordinate] < LEVELS / 2 { STEP } else { -STEP };
            levels[coordinate] = (levels[coordinate] + LEVELS / 2) % LEVELS;
            moves.push((coordinate, points.len(), step));
            points.push(point(&levels));
        }
    }
    let places = samples.run(&points)?;
    let of_goal = |goal: usize| {
        let badness = |at: usize| Some(samples.all[places[at]?].badness[goal]);
        let mut seen = vec![Vec::new(); dimensions];
        for &(coordinate, at, step) in &moves {
            let ends = badness(at).zip(badness(at - 1));
            seen[coordinate].extend(ends.map(|(after, before)| (after - before) / step));
        }
        let size = |seen: &[f64]| mean_of(seen.iter().map(|effect| effect.abs())).mean;
        let largest = seen.iter().map(|seen| size(seen)).fold(0.0, f64::max);
        let effects = seen.iter().map(|seen| {
            let (all, size) = (mean_of(seen.iter().copied()), size(seen));
            // What could not be measured is not known to be idle.
            let is_kept = size >= LEAST_SHARE * largest || all.count < 2;
            Effect { mean: all.mean, size, deviation: all.deviation(), is_kept }
        });
        effects.collect()
    };
    Ok((0..goals).map(of_goal).collect())
}
