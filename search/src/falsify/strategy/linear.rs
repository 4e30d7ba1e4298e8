//! Steps that a local linear model of each need suggests, within a region in which it is trusted.
//!
//! This follows the edge of a premise, along which nearly every blind move is worse.

use std::{ops::Range, rc::Rc};

use super::{
    cube::{mean, moved, within},
    field::{Aim, Field, Run},
    is_progress,
    matrix::{Triangle, add_scaled, dot},
};
use crate::sampling::gaussian;

/// How many batches may pass with no progress.
const PATIENCE: u32 = 5;
const FIRST_RADIUS: f64 = 0.3;
/// The points of a batch: how many radii each may go, and how much noise it gets for each of them.
/// Without noise the next model would learn of only one direction.
const PROBES: [(f64, f64); 4] = [(1.0, 0.0), (0.4, 0.15), (2.5, 0.15), (1.0, 0.45)];
const RIDGE: f64 = 0.02;
/// A need is aimed at from this share of a full step beyond its edge.
const OVERSHOOT: f64 = 0.05;
const DAMPING: f64 = 0.02;
const DESCENTS: usize = 8;

/// A need in spreads, as a function of the blocks' offsets. Blocks after its time have no slope.
struct Line {
    value: f64,
    slopes: Vec<f64>,
}

/// Gives the least cost that it reached.
pub(super) fn descend(
    field: &mut Field<'_>,
    aim: &Aim,
    mut centre: Rc<Run>,
    blocks: &[Range<usize>],
) -> Option<f64> {
    let (mut cost, mut radius, mut idle) = (aim.cost(&centre), FIRST_RADIUS, 0);
    let mut near = field.runs.clone();
    while idle < PATIENCE {
        near.sort_by_cached_key(|run| distance(run, &centre).to_bits());
        near.truncate(3 * blocks.len() + 8);
        let lines = fit(&field.cube.starts, aim, (&centre, radius), &near, blocks);
        let probes = PROBES.iter().cycle().take(field.width()).map(|(radii, noise)| {
            let reach = radius * radii;
            let mut offsets = solve(&lines, &centre.point, blocks, reach);
            offsets
                .iter_mut()
                .for_each(|offset| *offset += noise * reach * gaussian(&mut field.random));
            within(moved(&centre.point, blocks, &offsets), 0.0)
        });
        let points: Vec<_> = probes.filter(|point| *point != centre.point).collect();
        let runs = field.run(points, centre.family)?;
        let Some((own, best)) = aim.best(&runs) else { break };
        idle = if is_progress(cost, own) { 0 } else { idle + 1 };
        if own < cost {
            let lengths = best.point.iter().zip(&centre.point).map(|(a, b)| (a - b).abs());
            radius = (radius * lengths.fold(0.0, f64::max)).sqrt().clamp(1e-9, 0.5);
            (centre, cost) = (best, own);
        } else {
            radius *= 0.6;
        }
        near.extend(runs.into_iter().filter(|run| !run.leads.is_empty()));
    }
    Some(cost)
}

/// The mean square, which is never negative and so is in the order of its bits.
fn distance(run: &Run, centre: &Run) -> f64 {
    let squares = run.point.iter().zip(&centre.point).map(|(a, b)| (a - b) * (a - b));
    squares.sum::<f64>() / run.point.len() as f64
}

/// Ridge regression through the centre, in which near runs count the most. The blocks are in order
/// of time, so one factor serves each need, whichever first few of them act on it.
fn fit(
    starts: &[f64],
    aim: &Aim,
    (centre, radius): (&Run, f64),
    near: &[Rc<Run>],
    blocks: &[Range<usize>],
) -> Vec<Line> {
    let row = |run: &Rc<Run>| {
        let far = distance(run, centre) / (radius * radius) + 0.1;
        let offset = |block: &Range<usize>| {
            mean(&run.point[block.clone()]) - mean(&centre.point[block.clone()])
        };
        (1.0 / (far * far * radius * radius), blocks.iter().map(offset).collect::<Vec<_>>())
    };
    let rows: Vec<_> = near.iter().map(row).collect();
    let mut gram = Triangle::diagonal(blocks.len(), RIDGE);
    rows.iter().for_each(|(weight, offsets)| gram.add_outer(*weight, offsets));
    let (factor, mut lines) = (gram.factor(), Vec::new());
    for (part, (needs, spread)) in centre.leads[aim.lead].parts.iter().zip(&aim.spreads).enumerate()
    {
        for (index, need) in needs.iter().enumerate().filter(|need| need.1.margin.is_finite()) {
            let mut slopes =
                vec![0.0; blocks.partition_point(|block| starts[block.start] <= need.by)];
            for (run, (weight, offsets)) in near.iter().zip(&rows) {
                let rise = (run.leads[aim.lead].parts[part][index].margin - need.margin) / spread;
                if rise.is_finite() {
                    add_scaled(&mut slopes, weight * rise, offsets);
                }
            }
            factor.solve(&mut slopes);
            lines.push(Line { value: (need.margin - aim.floor.unwrap_or(0.0)) / spread, slopes });
        }
    }
    lines
}

/// The offsets within `reach` that leave the least of the lines above zero, in squares, by steepest
/// descent within the bounds.
fn solve(lines: &[Line], point: &[f64], blocks: &[Range<usize>], reach: f64) -> Vec<f64> {
    let room = |at: f64| ((-at).max(-reach), (1.0 - at).clamp(0.0, reach));
    let limits: Vec<_> = blocks.iter().map(|block| room(mean(&point[block.clone()]))).collect();
    let beyond =
        |line: &Line| line.value + OVERSHOOT * reach * dot(&line.slopes, &line.slopes).sqrt();
    let mut values: Vec<f64> = lines.iter().map(beyond).collect();
    let excess: f64 = values.iter().map(|value| value.max(0.0) * value).sum();
    let damping = DAMPING * excess / (reach * reach * blocks.len() as f64);
    let mut offsets = vec![0.0; blocks.len()];
    for _ in 0..DESCENTS {
        let unmet = || lines.iter().zip(&values).filter(|(_, value)| **value > 0.0);
        let mut gradient: Vec<f64> = offsets.iter().map(|offset| damping * offset).collect();
        unmet().for_each(|(line, value)| add_scaled(&mut gradient, *value, &line.slopes));
        for ((slope, offset), (low, high)) in gradient.iter_mut().zip(&offsets).zip(&limits) {
            if (*slope > 0.0 && offset <= low) || (*slope < 0.0 && offset >= high) {
                *slope = 0.0;
            }
        }
        let bends = unmet().map(|(line, _)| dot(&line.slopes, &gradient)).map(|rate| rate * rate);
        let square = dot(&gradient, &gradient);
        let length = square / (damping * square + bends.sum::<f64>());
        if !length.is_finite() {
            break;
        }
        let mut changes = gradient;
        for ((change, offset), (low, high)) in changes.iter_mut().zip(&mut offsets).zip(&limits) {
            let next = (*offset - *change * length).max(*low).min(*high);
            (*change, *offset) = (next - *offset, next);
        }
        lines
            .iter()
            .zip(&mut values)
            .for_each(|(line, value)| *value += dot(&line.slopes, &changes));
    }
    offsets
}
