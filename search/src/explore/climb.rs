//! Single-state search: annealing from the worst point of a region.

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Random;

use super::{
    samples::{Sample, Samples},
    surrogate::Surrogate,
};
use crate::sampling::{Bounds, accepts, gaussian};

/// With fewer climbs than this, each tries several points at once, to keep the cores busy.
const LEAST_BATCH: usize = 4;
/// The noise of a step, as a share of the region's width, is log-uniform between these.
const WIDEST: f64 = 0.6;
const NARROWEST: f64 = 0.004;
/// The first temperature, as a share of the spread of the objective in the region.
const WARMTH: f64 = 0.05;
/// A surrogate is fitted afresh after so many steps, and rules out at most so many points in a row.
const REFIT_STEPS: usize = 16;
const MOST_SKIPPED: usize = 20;

pub(super) struct Climb {
    pub(super) goal: usize,
    pub(super) bounds: Bounds,
    /// The coordinates that move.
    pub(super) kept: Vec<usize>,
    /// The place of the sample at which it stands.
    pub(super) at: usize,
    /// The standard deviation of the goal's badness nearby.
    pub(super) spread: f64,
}

/// Spends `runs` on the climbs, in equal parts. It gives how many points a surrogate ruled out.
pub(super) fn anneal(
    samples: &mut Samples<'_>,
    climbs: &mut [Climb],
    (runs, has_surrogate): (u64, bool),
    random: &mut Random,
) -> Result<u64, Diagnostic> {
    let mut surrogates: Vec<Option<Surrogate>> = climbs.iter().map(|_| None).collect();
    let (mut left, mut skipped) = (runs as usize, 0);
    for step in 0.. {
        if left == 0 || climbs.is_empty() || samples.trials.left() == 0 {
            break;
        }
        if has_surrogate && step % REFIT_STEPS == 0 {
            for (Climb { goal, kept, at, .. }, surrogate) in climbs.iter().zip(&mut surrogates) {
                *surrogate = Surrogate::fit(&samples.all, *goal, kept, &samples.all[*at].point);
            }
        }
        let turns = (0..climbs.len()).cycle().take(LEAST_BATCH.next_multiple_of(climbs.len()));
        let turns: Vec<usize> = turns.take(left).collect();
        let points = turns.iter().map(|&turn| {
            let (climb, from) = (&climbs[turn], &samples.all[climbs[turn].at]);
            let mut point = climb.near(from, random);
            for _ in 0..MOST_SKIPPED {
                let badness = from.badness[climb.goal];
                if !surrogates[turn].as_ref().is_some_and(|it| it.rules_out(&point, badness)) {
                    break;
                }
                (point, skipped) = (climb.near(from, random), skipped + 1);
            }
            point
        });
        let points: Vec<Vec<f64>> = points.collect();
        let warmth = WARMTH * left as f64 / runs as f64;
        for (turn, place) in turns.iter().zip(samples.run(&points)?) {
            let (climb, Some(place)) = (&mut climbs[*turn], place) else { continue };
            let badness = |place: usize| samples.all[place].badness[climb.goal];
            if accepts(badness(place) - badness(climb.at), warmth * climb.spread, random) {
                climb.at = place;
            }
        }
        left -= turns.len();
    }
    Ok(skipped)
}

impl Climb {
    /// A step that leaves the region stops at its edge, where many worst cases lie.
    fn near(&self, from: &Sample, random: &mut Random) -> Vec<f64> {
        const TRIES: usize = 20;
        let mut point = from.point.clone();
        for _ in 0..TRIES {
            let noise = WIDEST * libm::pow(NARROWEST / WIDEST, random.unit());
            let share = random.unit().max(1.0 / self.kept.len() as f64);
            for &coordinate in &self.kept {
                let (low, high) = self.bounds.0[coordinate];
                if random.unit() < share {
                    let step = noise * (high - low) * gaussian(random);
                    point[coordinate] = (point[coordinate] + step).clamp(low, high);
                }
            }
            if point != from.point {
                break;
            }
        }
        point
    }
}
