//! A regression on the samples near a point, which knows how wrong it may be.

use nalgebra::{DMatrix, DVector};

use super::samples::Sample;
use crate::sampling::squared_distance;

/// It is fitted to the nearest samples among the latest.
const NEAREST: usize = 160;
const LATEST: usize = 4000;
/// Every so many of those are held out, to choose the form and bound its error.
const HELD_OUT: usize = 4;
/// The bound covers this share of the held-out errors.
const CONFIDENCE: f64 = 0.9;
/// Keeps the equations solvable where samples lie on a face of the cube.
const RIDGE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Linear,
    Exponential,
    Quadratic,
    Cubic,
}

pub(super) struct Surrogate {
    form: Form,
    kept: Vec<usize>,
    centre: Vec<f64>,
    weights: DVector<f64>,
    bound: f64,
}

impl Surrogate {
    /// The form with the least error on held-out samples, if there are enough for any.
    pub(super) fn fit(all: &[Sample], goal: usize, kept: &[usize], centre: &[f64]) -> Option<Self> {
        let latest = all.iter().rev().take(LATEST).filter(|it| it.badness[goal].is_finite());
        let mut near: Vec<(f64, &[f64], f64)> = latest
            .map(|it| (squared_distance(&it.point, centre), &it.point[..], it.badness[goal]))
            .collect();
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rows = near.iter().take(NEAREST).map(|row| (row.1, row.2)).enumerate();
        let (held, known): (Vec<_>, Vec<_>) = rows.partition(|row| row.0 % HELD_OUT == 1);
        let forms = [Form::Linear, Form::Exponential, Form::Quadratic, Form::Cubic];
        let fitted = forms.into_iter().filter_map(|form| {
            let (kept, centre, weights) = (kept.to_vec(), centre.to_vec(), DVector::zeros(0));
            let mut model = Self { form, kept, centre, weights, bound: 0.0 };
            model.solve(known.iter().map(|row| row.1))?;
            let errors = held.iter().map(|(_, (point, value))| value - model.predict(point));
            let mut errors: Vec<f64> = errors.collect();
            errors.sort_by(f64::total_cmp);
            model.bound = errors.get((errors.len() as f64 * CONFIDENCE) as usize)?.max(0.0);
            Some((errors.iter().map(|error| error * error).sum::<f64>(), model))
        });
        fitted.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// Whether a point is unlikely to be as bad as `badness`.
    pub(super) fn rules_out(&self, point: &[f64], badness: f64) -> bool {
        self.predict(point) + self.bound < badness
    }

    fn predict(&self, point: &[f64]) -> f64 {
        let sum = self.terms(point).dot(&self.weights);
        if self.form == Form::Exponential { libm::exp(sum) } else { sum }
    }

    fn solve<'s>(&mut self, rows: impl ExactSizeIterator<Item = (&'s [f64], f64)>) -> Option<()> {
        let dimensions = self.kept.len();
        let size = match self.form {
            Form::Linear | Form::Exponential => 1 + dimensions,
            Form::Quadratic => (dimensions + 1) * (dimensions + 2) / 2,
            Form::Cubic => (dimensions + 1) * (dimensions + 2) / 2 + dimensions,
        };
        if 2 * size > rows.len() {
            return None;
        }
        let (mut squares, mut sums) = (DMatrix::identity(size, size) * RIDGE, DVector::zeros(size));
        for (point, value) in rows {
            let value = if self.form == Form::Exponential { libm::log(value) } else { value };
            let terms = value.is_finite().then(|| self.terms(point))?;
            squares.syger(1.0, &terms, &terms, 1.0);
            sums.axpy(value, &terms, 1.0);
        }
        self.weights = squares.cholesky()?.solve(&sums);
        Some(())
    }

    fn terms(&self, point: &[f64]) -> DVector<f64> {
        let offsets: Vec<f64> = self.kept.iter().map(|at| point[*at] - self.centre[*at]).collect();
        let mut terms = [&[1.0], &offsets[..]].concat();
        if matches!(self.form, Form::Quadratic | Form::Cubic) {
            for (index, first) in offsets.iter().enumerate() {
                terms.extend(offsets[index..].iter().map(|second| first * second));
            }
        }
        if self.form == Form::Cubic {
            terms.extend(offsets.iter().map(|offset| offset * offset * offset));
        }
        terms.into()
    }
}
