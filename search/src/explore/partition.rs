//! Cuts the unit cube into regions: the cells of a grid, or the leaves of a regression tree.

use super::samples::{Sample, mean_of};
use crate::sampling::Bounds;

const DEEPEST: usize = 4;
/// A leaf holds at least so many samples, and this share of them all.
const LEAST_LEAF: usize = 8;
const LEAST_SHARE: f64 = 0.02;
/// A split must explain this share of the whole variance.
const LEAST_GAIN: f64 = 0.01;

/// The cells of one or two dimensions, row by row.
pub(super) fn grid(dimensions: usize, side: usize) -> Vec<Bounds> {
    let cell = |number: usize| {
        let places = [number % side, number / side].into_iter().take(dimensions);
        Bounds(places.map(|at| (at as f64 / side as f64, (at + 1) as f64 / side as f64)).collect())
    };
    (0..side.pow(dimensions as u32)).map(cell).collect()
}

/// A node of a regression tree. A tree lists each node before its children, the worse one first.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) depth: usize,
    /// The coordinate on which its parent was split, and whether this is the upper part.
    pub(super) branch: Option<(usize, bool)>,
    pub(super) bounds: Bounds,
    pub(super) is_leaf: bool,
}

/// Splits on the `kept` coordinates, where that most reduces a goal's squared error.
pub(super) fn tree(samples: &[Sample], goal: usize, kept: &[usize], whole: Bounds) -> Vec<Node> {
    let rows = samples.iter().map(|sample| (&sample.point[..], sample.badness[goal]));
    let rows: Vec<Row<'_>> = rows.filter(|row| row.1.is_finite()).collect();
    let (count, all) = (rows.len() as f64, mean_of(rows.iter().map(|row| row.1)));
    let mut grower = Grower {
        kept,
        least_leaf: LEAST_LEAF.max((count * LEAST_SHARE) as usize),
        least_gain: LEAST_GAIN * all.deviation() * all.deviation() * count,
        nodes: Vec::new(),
    };
    grower.grow(rows, Node { depth: 0, branch: None, bounds: whole, is_leaf: true });
    grower.nodes
}

type Row<'s> = (&'s [f64], f64);

struct Grower<'k> {
    kept: &'k [usize],
    least_leaf: usize,
    least_gain: f64,
    nodes: Vec<Node>,
}

impl Grower<'_> {
    fn grow(&mut self, mut rows: Vec<Row<'_>>, node: Node) {
        let split = (node.depth < DEEPEST).then(|| self.best_split(&mut rows)).flatten();
        self.nodes.push(Node { is_leaf: split.is_none(), ..node.clone() });
        let Some((coordinate, at)) = split else { return };
        let (upper, lower): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.0[coordinate] > at);
        let mut parts = [(upper, true), (lower, false)];
        let mean = |rows: &[Row<'_>]| mean_of(rows.iter().map(|row| row.1)).mean;
        parts.sort_by(|a, b| mean(&b.0).total_cmp(&mean(&a.0)));
        for (rows, is_upper) in parts {
            let mut bounds = node.bounds.clone();
            let (from, to) = &mut bounds.0[coordinate];
            *(if is_upper { from } else { to }) = at;
            let branch = Some((coordinate, is_upper));
            self.grow(rows, Node { depth: node.depth + 1, branch, bounds, is_leaf: true });
        }
    }

    fn best_split(&self, rows: &mut [Row<'_>]) -> Option<(usize, f64)> {
        let mean = mean_of(rows.iter().map(|row| row.1)).mean;
        let (mut best, mut best_gain) = (None, self.least_gain);
        for &coordinate in self.kept {
            rows.sort_by(|a, b| a.0[coordinate].total_cmp(&b.0[coordinate]));
            let mut excess = 0.0;
            for (below, [last, next]) in (1..).zip(rows.array_windows()) {
                excess += last.1 - mean;
                let above = rows.len() - below;
                let gain = excess * excess * (1.0 / below as f64 + 1.0 / above as f64);
                let (last, next) = (last.0[coordinate], next.0[coordinate]);
                if below.min(above) >= self.least_leaf && last < next && gain > best_gain {
                    (best, best_gain) = (Some((coordinate, last.midpoint(next))), gain);
                }
            }
        }
        best
    }
}
