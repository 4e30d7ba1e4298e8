//! Random points of the unit cube.

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Random;
use simwatch_runner::{Case, Space, Subject};

/// An adaptive random point is the best of so many, by its distance from so many before it.
const CANDIDATES: usize = 8;
const REMEMBERED: usize = 100;

/// A box within the unit cube.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bounds(pub(crate) Vec<(f64, f64)>);

impl Bounds {
    pub(crate) fn whole(dimensions: usize) -> Self {
        Self(vec![(0.0, 1.0); dimensions])
    }

    pub(crate) fn contains(&self, point: &[f64]) -> bool {
        self.0.iter().zip(point).all(|((from, to), at)| (from..=to).contains(&at))
    }

    pub(crate) fn uniform(&self, random: &mut Random) -> Vec<f64> {
        self.0.iter().map(|(from, to)| from + (to - from) * random.unit()).collect()
    }

    /// So many points that keep away from each other.
    pub(crate) fn spread(&self, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
        let mut points: Vec<Vec<f64>> = Vec::with_capacity(count);
        for _ in 0..count {
            let recent = &points[points.len().saturating_sub(REMEMBERED)..];
            let candidates = (0..CANDIDATES).map(|_| self.uniform(random)).map(|point| {
                let distances = recent.iter().map(|other| squared_distance(&point, other));
                (distances.fold(f64::INFINITY, f64::min), point)
            });
            points.extend(candidates.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1));
        }
        points
    }
}

pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Normal, with mean 0 and deviation 1.
pub(crate) fn gaussian(random: &mut Random) -> f64 {
    let radius = (-2.0 * libm::log(1.0 - random.unit())).sqrt();
    radius * libm::cos(std::f64::consts::TAU * random.unit())
}

/// Whether annealing takes a step that gains so much. A loss is a negative gain.
pub(crate) fn accepts(gain: f64, temperature: f64, random: &mut Random) -> bool {
    gain >= 0.0 || random.unit() < libm::exp(gain / temperature)
}

/// The subject as it stands, with what varies set from each point.
pub(crate) fn cases_at(
    subject: &dyn Subject,
    points: &[Vec<f64>],
) -> Result<Vec<Case>, Diagnostic> {
    let whole = subject.whole();
    points.iter().map(|point| subject.space().case_at(&whole, point)).collect()
}

pub(crate) fn require_variation(space: &Space) -> Result<(), Diagnostic> {
    (space.dimensions() > 0).then_some(()).ok_or_else(|| {
        Diagnostic::new("the scenario has nothing that may vary")
            .hint("add a field such as `vary: {\"demand\": (from: 0, to: 1, steps: 2)}`")
    })
}
