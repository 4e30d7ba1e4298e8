//! Look-up tables. They interpolate in straight lines, and go on straight beyond their ends.

use std::array;

/// `N` functions of one variable, on the same breakpoints.
#[derive(Clone, Debug)]
pub(crate) struct Table<const N: usize> {
    pieces: Vec<Piece<N>>,
    /// The piece that was used last. A simulation seldom moves far from it.
    at: usize,
}

#[derive(Clone, Copy, Debug)]
struct Piece<const N: usize> {
    start: f64,
    values: [f64; N],
    slopes: [f64; N],
}

impl<const N: usize> Table<N> {
    /// There must be two rows or more, with rising breakpoints.
    pub(crate) fn new(rows: &[(f64, [f64; N])]) -> Self {
        let pieces = rows.array_windows().map(|&[(start, values), (end, next)]| {
            let slopes = array::from_fn(|i| (next[i] - values[i]) / (end - start));
            Piece { start, values, slopes }
        });
        Self { pieces: pieces.collect(), at: 0 }
    }

    #[inline]
    pub(crate) fn get(&mut self, x: f64) -> [f64; N] {
        while self.at > 0 && x < self.pieces[self.at].start {
            self.at -= 1;
        }
        while self.pieces.get(self.at + 1).is_some_and(|next| x >= next.start) {
            self.at += 1;
        }
        let Piece { start, values, slopes } = &self.pieces[self.at];
        array::from_fn(|i| values[i] + slopes[i] * (x - start))
    }
}

/// The value at `x` of the line through `points`, of which there are two or more, for a table that
/// is only used once.
#[inline]
pub(crate) fn interpolate<const N: usize>(xs: &[f64; N], ys: &[f64; N], x: f64) -> f64 {
    let i = xs[1..N - 1].iter().filter(|start| **start <= x).count();
    ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i])
}
