//! The unit cube, with what its coordinates mean in time.

use std::ops::Range;

use simwatch_kernel::Random;

/// A step that models the blocks costs about the cube of their number.
pub(super) const MOST_BLOCKS: usize = 48;
/// So many stretches have any length alike. The others favour short ones.
const LONG_SHARE: f64 = 0.5;

pub(in crate::falsify) type Point = Vec<f64>;

pub(in crate::falsify) struct Cube {
    /// The coordinates of each parameter or input, in order of time.
    pub(in crate::falsify) axes: Vec<Range<usize>>,
    /// From when each coordinate acts, in seconds.
    pub(in crate::falsify) starts: Vec<f64>,
}

impl Cube {
    /// The coordinates of each axis that act before `by`, and at least its first.
    pub(super) fn until(&self, by: f64) -> Vec<Range<usize>> {
        let acting = |axis: &Range<usize>| self.starts[axis.clone()].partition_point(|at| *at < by);
        self.axes.iter().map(|axis| axis.start..axis.start + acting(axis).max(1)).collect()
    }

    /// Cuts what acts before `by` into about `most` blocks or fewer, in order of time.
    pub(super) fn blocks(&self, by: f64, most: usize, random: &mut Random) -> Vec<Range<usize>> {
        let (axes, mut blocks) = (self.until(by), Vec::new());
        let inputs = axes.iter().filter(|axis| axis.len() > 1).count();
        let each = (most.saturating_sub(axes.len() - inputs) / inputs.max(1)).max(1);
        for axis in axes {
            let count = each.min(axis.len());
            let cut = |index: usize| axis.start + axis.len() * index / count;
            blocks.extend((0..count).map(|index| cut(index)..cut(index + 1)));
        }
        while blocks.len() > most.max(MOST_BLOCKS) {
            blocks.swap_remove(random.below(blocks.len()));
        }
        blocks.sort_by(|a, b| self.starts[a.start].total_cmp(&self.starts[b.start]));
        blocks
    }
}

/// Some of `count` values in a row, at most `longest`. It may hang over an end, so that the ends
/// are in it as often as the middle.
pub(super) fn stretch(count: usize, longest: usize, random: &mut Random) -> Range<usize> {
    let length = match random.unit() < LONG_SHARE {
        true => 1 + random.below(longest),
        false => (log_uniform(random, 1.0, longest as f64 + 1.0) as usize).min(longest),
    };
    let end = 1 + random.below(count + length - 1);
    end.saturating_sub(length)..end.min(count)
}

/// `point`, with each block moved by its offset, even out of the cube.
pub(super) fn moved(point: &[f64], blocks: &[Range<usize>], offsets: &[f64]) -> Point {
    let mut point = point.to_vec();
    for (block, offset) in blocks.iter().zip(offsets) {
        point[block.clone()].iter_mut().for_each(|at| *at += offset);
    }
    point
}

/// The nearest point that is at most `slack` outside the cube.
pub(super) fn within(mut point: Point, slack: f64) -> Point {
    point.iter_mut().for_each(|at| *at = at.clamp(0.0 - slack, 1.0 + slack));
    point
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// From `low` to `high`, with each order of magnitude as likely as any other.
pub(super) fn log_uniform(random: &mut Random, low: f64, high: f64) -> f64 {
    low * libm::pow(high / low, random.unit())
}
