//! The formulas, and the noisy sine waves that they run on.

use std::f64::consts::TAU;

pub const WORKLOADS: [(&str, &str); 8] = [
    ("always", "G(x < 1.5)"),
    ("nested", "G[0,100](F[0,10](x > 0.0))"),
    ("window10k", "G[0,10000](x < 1.5)"),
    ("until100", "(x < 0.5) U[0,100] (y > 0.5)"),
    ("past", "H[0,100]((x < 0.5) S[0,50] (y > 0.5))"),
    ("response", "G((x > 0.5) -> (F[0,50]((y > 0.0) and (z < 0.5))))"),
    ("until1000", "(x < 0.5) U[0,1000] (y > 0.5)"),
    ("since_unbounded", "(x < 0.5) S (y > 0.5)"),
];

pub struct Data {
    pub times: Vec<f64>,
    /// Only the signals that the formula reads, in the order in which it does.
    pub signals: Vec<(&'static str, Vec<f64>)>,
}

impl Data {
    /// Regular times are 0, 1, 2 and so on. Irregular steps are random, from 0.5 to 1.5, and are
    /// multiples of 1/64 so that both sides see exactly the same windows.
    pub fn new(formula: &str, samples: usize, is_regular: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut next = 0.0;
        let mut step = || if is_regular { 1.0 } else { f64::from(random.u8(32..=96)) / 64.0 };
        let times: Vec<f64> = (0..samples)
            .map(|_| {
                let time = next;
                next += step();
                time
            })
            .collect();
        let mut wave = |period: f64| {
            let mut normal =
                || (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
            times.iter().map(|time| (TAU * time / period).sin() + 0.2 * normal()).collect()
        };
        let signals = [("x", 200.0), ("y", 330.0), ("z", 710.0)]
            .into_iter()
            .filter(|(name, _)| {
                formula.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name)
            })
            .map(|(name, period)| (name, wave(period)))
            .collect();
        Self { times, signals }
    }
}
