//! Simulated annealing, with moves that suit signals: whole stretches, bounds and switching times.

use std::{ops::Range, rc::Rc};

use simwatch_kernel::Random;

use super::{
    cube::{Point, log_uniform, stretch},
    field::{Aim, Field, Run},
    is_progress,
};
use crate::sampling::{accepts, gaussian};

/// It cools and ends over so many batches with no progress.
const PATIENCE: f64 = 6.0;
/// The highest temperature, as a share of the best cost.
const WARMTH: f64 = 0.05;
/// The chance that one change is followed by another.
const FURTHER_CHANGE: f64 = 0.4;
/// The chance that a change puts its stretch on a bound.
const TO_BOUND: f64 = 0.3;

/// Gives the least cost that it reached.
pub(super) fn anneal(field: &mut Field<'_>, aim: &Aim, mut current: Rc<Run>) -> Option<f64> {
    let mut cost = aim.cost(&current);
    let (mut best, mut idle) = (cost, 0.0);
    while idle < PATIENCE {
        let axes = field.cube.until(aim.by(&current));
        let points = field.draw(|random| tweak(&current.point, &axes, random));
        let (own, run) = aim.best(&field.run(points, current.family)?)?;
        let temperature = WARMTH * best.abs().min(1.0) * (1.0 - idle / PATIENCE);
        if own <= cost || accepts(cost - own, temperature, &mut field.random) {
            (current, cost) = (run, own);
        }
        idle = if is_progress(best, own) { 0.0 } else { idle + 1.0 };
        best = best.min(own);
    }
    Some(best)
}

fn tweak(point: &[f64], axes: &[Range<usize>], random: &mut Random) -> Point {
    let mut next = point.to_vec();
    loop {
        let values = &mut next[axes[random.below(axes.len())].clone()];
        let stretch = stretch(values.len(), values.len(), random);
        change(&mut values[stretch], random);
        if next != point && random.unit() >= FURTHER_CHANGE {
            return next;
        }
    }
}

fn change(values: &mut [f64], random: &mut Random) {
    let last = values.len() - 1;
    match random.below(12) {
        _ if random.unit() < TO_BOUND => values.fill(random.below(2) as f64),
        0 | 1 => values.fill(random.unit()),
        2 | 3 => values.fill_with(|| random.unit()),
        4 if last > 0 => values.copy_within(1.., 0),
        5 if last > 0 => values.copy_within(..last, 1),
        _ => {
            let offset = gaussian(random) * log_uniform(random, 0.02, 0.5);
            values.iter_mut().for_each(|value| *value = (*value + offset).clamp(0.0, 1.0));
        }
    }
}
