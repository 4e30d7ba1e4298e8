//! What a suite is worth to a strategy, from the profiles of its tests.

use std::collections::BTreeMap;

use super::Strategy;

/// Covering an item again is worth this share of the time before.
const AGAIN: f64 = 0.1;

pub(super) enum Merit {
    /// The items that are covered.
    Coverage,
    /// The mean distance of each test to its nearest.
    Diversity {
        /// Of each squared difference, so that every quantity that varies counts alike.
        weights: Vec<f64>,
        /// The profile of a test that would show nothing, which counts as part of every suite.
        idle: Vec<f64>,
    },
    /// The mean of the tests' own scores.
    Pattern,
}

impl Merit {
    /// Scales each of the `groups` of a profile to the range that it has in the `pool`.
    pub(super) fn new(
        strategy: Strategy,
        (groups, idle): (&[usize], Vec<f64>),
        pool: &[&[f64]],
    ) -> Self {
        match strategy {
            Strategy::Random | Strategy::Instability | Strategy::Discontinuity => Self::Pattern,
            Strategy::States | Strategy::Transitions => Self::Coverage,
            Strategy::Inputs | Strategy::Vectors | Strategy::Features => {
                let (mut weights, mut varied) = (Vec::new(), 0.0_f64);
                for length in groups {
                    let group = weights.len()..weights.len() + length;
                    let own = || pool.iter().map(|profile| &profile[group.clone()]);
                    let (low, high) = extremes(own().flatten().copied());
                    // Rounding alone must not be blown up into a difference.
                    let is_varied = high - low > 1e-9 * high.abs().max(low.abs())
                        && own().any(|values| Some(values) != own().next());
                    let weight = if is_varied {
                        1.0 / ((high - low) * (high - low) * *length as f64)
                    } else {
                        0.0
                    };
                    varied += f64::from(is_varied);
                    weights.resize(group.end, weight);
                }
                weights.iter_mut().for_each(|weight| *weight /= varied.max(1.0));
                Self::Diversity { weights, idle }
            }
        }
    }

    /// The places of up to `most` tests, each adding the most for its cost to those before it.
    /// `admit` says whether a test is still affordable; those for which `is_urgent` go first.
    pub(super) fn rank(
        &self,
        pool: &[&[f64]],
        (cost, is_urgent): (&dyn Fn(usize) -> f64, &dyn Fn(usize) -> bool),
        (most, mut allowance): (usize, f64),
    ) -> Vec<usize> {
        let mut gains: Vec<f64> = pool.iter().map(|profile| self.of(&[profile])).collect();
        let (mut chosen, mut counts) = (Vec::new(), BTreeMap::new());
        let mut waiting: Vec<usize> = (0..pool.len()).collect();
        while chosen.len() < most {
            waiting.retain(|test| cost(*test) <= allowance);
            let better = |a: &usize, b: &usize| {
                let yields = |test: usize| gains[test] / cost(test).max(f64::MIN_POSITIVE);
                is_urgent(*b).cmp(&is_urgent(*a)).then(yields(*b).total_cmp(&yields(*a)))
            };
            let Some(best) = waiting.iter().copied().min_by(better) else { break };
            waiting.retain(|test| *test != best);
            count(&mut counts, pool[best].iter().filter(|_| matches!(self, Self::Coverage)));
            for &test in &waiting {
                gains[test] = match self {
                    Self::Coverage => {
                        let times = |item: &f64| counts.get(&item.to_bits()).copied().unwrap_or(0);
                        pool[test].iter().map(|item| libm::pow(AGAIN, times(item).into())).sum()
                    }
                    Self::Diversity { .. } => {
                        gains[test].min(self.distance(pool[test], pool[best]))
                    }
                    Self::Pattern => gains[test],
                };
            }
            allowance -= cost(best);
            chosen.push(best);
        }
        chosen
    }

    /// What a whole suite is worth.
    pub(super) fn of(&self, suite: &[&[f64]]) -> f64 {
        let rows = (0..suite.len()).map(|place| self.distances(suite, place));
        self.given(suite, &rows.collect::<Vec<_>>())
    }

    /// The same, given each test's [`distances`](Self::distances).
    pub(super) fn given(&self, suite: &[&[f64]], distances: &[Vec<f64>]) -> f64 {
        let size = suite.len().max(1) as f64;
        match self {
            Self::Coverage => {
                let mut counts = BTreeMap::new();
                count(&mut counts, suite.iter().copied().flatten());
                let worth = |times: &u32| (1.0 - libm::pow(AGAIN, (*times).into())) / (1.0 - AGAIN);
                counts.values().map(worth).sum()
            }
            Self::Diversity { .. } => {
                distances.iter().map(|row| extremes(row.iter().copied()).0).sum::<f64>() / size
            }
            Self::Pattern => suite.iter().copied().flatten().sum::<f64>() / size,
        }
    }

    /// How far the test at `place` is from each of a suite, and in its own place from the idle one.
    pub(super) fn distances(&self, suite: &[&[f64]], place: usize) -> Vec<f64> {
        let Self::Diversity { idle, .. } = self else { return vec![0.0; suite.len()] };
        let other = |at: usize| if at == place { idle } else { suite[at] };
        (0..suite.len()).map(|at| self.distance(suite[place], other(at))).collect()
    }

    /// From 0 to about 1; always 0 where diversity does not count.
    fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let Self::Diversity { weights, .. } = self else { return 0.0 };
        let squares =
            weights.iter().zip(a.iter().zip(b)).map(|(weight, (a, b))| weight * (a - b) * (a - b));
        squares.sum::<f64>().sqrt()
    }
}

fn count<'p>(counts: &mut BTreeMap<u64, u32>, items: impl Iterator<Item = &'p f64>) {
    items.for_each(|item| *counts.entry(item.to_bits()).or_default() += 1);
}

pub(super) fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), it| (low.min(it), high.max(it)))
}
