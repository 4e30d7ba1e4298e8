//! CMA-ES, which learns the directions of a narrow valley.
//!
//! It has the usual rates. The step's path adds up the normal draws themselves, so that a Cholesky
//! factor can stand in for the eigendecomposition.

use std::ops::Range;

use super::{
    cube::{moved, within},
    field::{Aim, Field, Run},
    is_progress,
    matrix::{Triangle, add_scaled, dot},
};
use crate::sampling::gaussian;

/// How many generations may pass with no progress.
const PATIENCE: u32 = 4;

/// What depends only on the sizes of the problem and of a generation.
struct Rates {
    /// Of the better half, from the best.
    weights: Vec<f64>,
    /// How many equal weights they are worth.
    mass: f64,
    path: f64,
    step: f64,
    rank_one: f64,
    rank_many: f64,
    /// Of a normal draw.
    usual_length: f64,
}

impl Rates {
    fn new(n: f64, count: usize) -> Self {
        let weight = |rank: usize| libm::log((count / 2) as f64 + 0.5) - libm::log(rank as f64);
        let total: f64 = (1..=count / 2).map(weight).sum();
        let weights: Vec<f64> = (1..=count / 2).map(|rank| weight(rank) / total).collect();
        let mass = 1.0 / dot(&weights, &weights);
        let rank_one = 2.0 / ((n + 1.3) * (n + 1.3) + mass);
        let rank_many = 2.0 * (mass - 2.0 + 1.0 / mass) / ((n + 2.0) * (n + 2.0) + mass);
        Self {
            weights,
            mass,
            path: (4.0 + mass / n) / (n + 4.0 + 2.0 * mass / n),
            step: (mass + 2.0) / (n + mass + 5.0),
            rank_one,
            rank_many: rank_many.min(1.0 - rank_one),
            usual_length: n.sqrt() * (1.0 - 0.25 / n),
        }
    }

    fn extend(&self, path: &mut [f64], rate: f64, news: &[f64]) {
        path.iter_mut().for_each(|length| *length *= 1.0 - rate);
        add_scaled(path, (rate * (2.0 - rate) * self.mass).sqrt(), news);
    }
}

/// Gives the least cost that it reached.
pub(super) fn evolve(
    field: &mut Field<'_>,
    aim: &Aim,
    start: &Run,
    blocks: &[Range<usize>],
    mut step: f64,
) -> Option<f64> {
    let size = blocks.len();
    let count = field.width().max(4 + (3.0 * libm::log(size as f64)) as usize);
    let rates = Rates::new(size as f64, count);
    let (mut centre, mut covariance) = (start.point.clone(), Triangle::diagonal(size, 1.0));
    let (mut path, mut step_path) = (vec![0.0; size], vec![0.0; size]);
    let (mut best, mut idle) = (aim.cost(start), 0);
    while idle < PATIENCE {
        let factor = covariance.clone().factor();
        let mut draw = || (0..size).map(|_| gaussian(&mut field.random)).collect::<Vec<_>>();
        let draws: Vec<_> = (0..count).map(|_| draw()).collect();
        let ways: Vec<_> = draws.iter().map(|draw| factor.times(draw)).collect();
        let towards = |way: &[f64]| {
            moved(&centre, blocks, &way.iter().map(|length| length * step).collect::<Vec<_>>())
        };
        let points = ways.iter().map(|way| within(towards(way), 0.0)).collect();
        let costs: Vec<_> =
            field.run(points, start.family)?.iter().map(|it| aim.cost(it)).collect();
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|a, b| costs[*a].total_cmp(&costs[*b]));

        let chosen = || rates.weights.iter().zip(&order);
        let blend = |vectors: &[Vec<f64>]| {
            let mut sum = vec![0.0; size];
            chosen().for_each(|(weight, at)| add_scaled(&mut sum, *weight, &vectors[*at]));
            sum
        };
        let way = blend(&ways);
        // With the centre a little outside the cube, a bound is hit more often than not.
        centre = within(towards(&way), step);
        rates.extend(&mut path, rates.path, &way);
        rates.extend(&mut step_path, rates.step, &blend(&draws));
        covariance.scale(1.0 - rates.rank_one - rates.rank_many);
        covariance.add_outer(rates.rank_one, &path);
        chosen()
            .for_each(|(weight, at)| covariance.add_outer(rates.rank_many * weight, &ways[*at]));
        let excess = dot(&step_path, &step_path).sqrt() / rates.usual_length - 1.0;
        step = (step * libm::exp(excess * rates.step / (1.0 + rates.step))).min(1.0);

        idle = if is_progress(best, costs[order[0]]) { 0 } else { idle + 1 };
        best = best.min(costs[order[0]]);
    }
    Some(best)
}
