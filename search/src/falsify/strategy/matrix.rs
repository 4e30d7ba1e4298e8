//! The little linear algebra that the strategy needs. A library's would pick its instructions at
//! run time, and the last bit of a product decides which case is tried next.

/// The lower triangle of a square matrix, row by row.
#[derive(Clone)]
pub(super) struct Triangle {
    size: usize,
    cells: Vec<f64>,
}

impl Triangle {
    pub(super) fn diagonal(size: usize, value: f64) -> Self {
        let mut matrix = Self { size, cells: vec![0.0; size * (size + 1) / 2] };
        (0..size).for_each(|row| matrix.cells[start(row) + row] = value);
        matrix
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.cells[start(row)..start(row + 1)]
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.cells.iter_mut().for_each(|cell| *cell *= factor);
    }

    /// Adds `weight` times the outer product of `vector` with itself.
    pub(super) fn add_outer(&mut self, weight: f64, vector: &[f64]) {
        for (row, own) in vector.iter().enumerate() {
            add_scaled(&mut self.cells[start(row)..start(row + 1)], weight * own, vector);
        }
    }

    /// The Cholesky factor of a symmetric matrix that is positive definite but for rounding.
    pub(super) fn factor(mut self) -> Self {
        for row in 0..self.size {
            let (above, own) = self.cells.split_at_mut(start(row));
            for column in 0..row {
                let other = &above[start(column)..start(column + 1)];
                own[column] = (own[column] - dot(&own[..column], other)) / other[column];
            }
            own[row] = (own[row] - dot(&own[..row], &own[..row])).max(1e-20).sqrt();
        }
        self
    }

    pub(super) fn times(&self, vector: &[f64]) -> Vec<f64> {
        (0..self.size).map(|row| dot(self.row(row), vector)).collect()
    }

    /// For a factor: solves the system of its matrix's leading rows, as many as `values` has.
    pub(super) fn solve(&self, values: &mut [f64]) {
        for row in 0..values.len() {
            values[row] = (values[row] - dot(&values[..row], self.row(row))) / self.row(row)[row];
        }
        for row in (0..values.len()).rev() {
            values[row] /= self.row(row)[row];
            let own = values[row];
            add_scaled(&mut values[..row], -own, self.row(row));
        }
    }
}

fn start(row: usize) -> usize {
    row * (row + 1) / 2
}

/// Over as much as both have.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let add = |sums: [f64; 4], (a, b): (&[f64; 4], &[f64; 4])| {
        std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
    };
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    a.iter().zip(b).fold([0.0; 4], add).into_iter().chain(rest).sum()
}

pub(super) fn add_scaled(target: &mut [f64], factor: f64, other: &[f64]) {
    target.iter_mut().zip(other).for_each(|(target, other)| *target += factor * other);
}
