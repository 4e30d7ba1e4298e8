use statrs::distribution::{Beta, ContinuousCDF, StudentsT};

const CONFIDENCE: f64 = 0.95;

/// A running mean and variance, by Welford's method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    /// How many values there are.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    squared_deviations: f64,
}

impl Mean {
    /// Counts a value in.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// The sample standard deviation, or zero for fewer than two values.
    pub fn deviation(&self) -> f64 {
        (self.squared_deviations / (self.count as f64 - 1.0).max(1.0)).sqrt()
    }

    /// Half the width of the mean's 95% confidence interval (Student's t), given two values or more.
    pub fn margin(&self) -> Option<f64> {
        let count = self.count as f64;
        let t = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.5 + CONFIDENCE / 2.0);
        Some(t * (self.squared_deviations / (count - 1.0) / count).sqrt())
    }
}

/// The exact (Clopper-Pearson) one-sided 95% upper bound on a failure rate.
pub(crate) fn failure_bound(failed: u64, runs: u64) -> f64 {
    Beta::new(failed as f64 + 1.0, (runs - failed) as f64)
        .map_or(1.0, |beta| beta.inverse_cdf(CONFIDENCE))
}
