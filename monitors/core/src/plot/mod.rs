//! What a report keeps of its signals, for plots.

mod series;
mod thinning;

pub use series::{Series, Shape};

use serde::{Deserialize, Serialize};

use crate::{Report, Semantics};

/// What one monitor adds to the plots. It is empty unless signals were to be kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plotted {
    /// The signals that it read or computed, if they are not the source's payloads.
    pub series: Vec<Series>,
    /// What it compares them with.
    pub bounds: Vec<Bound>,
    /// One for the whole requirement, one for each of its triggers, or one for each place, such as
    /// a hallway, in which it warned.
    pub conditions: Vec<Condition>,
}

/// Something that must hold, over time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The signals that it depends on.
    pub signals: Vec<String>,
    /// 1 where it fails.
    pub failing: Series,
    /// By how much it holds, for a formula of temporal logic.
    pub robustness: Option<Series>,
    /// The times at which that robustness counts.
    pub window: Option<(f64, f64)>,
}

/// A level that a specification compares a signal with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    /// The signal.
    pub signal: String,
    /// The other side of the comparison.
    pub level: Level,
}

/// Where a [`Bound`] lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Level {
    /// At a number.
    Constant(f64),
    /// At the signal of that name.
    Signal(String),
}

impl Bound {
    /// The bounds of one comparison. A constant bound on a signal's magnitude is two.
    pub fn of(signal: &str, is_magnitude: bool, level: Level) -> impl Iterator<Item = Self> {
        let mirrored = match level {
            Level::Constant(level) if is_magnitude => Some(Level::Constant(-level)),
            _ => None,
        };
        [level].into_iter().chain(mirrored).map(|level| Self { signal: signal.to_owned(), level })
    }
}

/// How a model shows itself in the HTML report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// The signals to plot when the page opens.
    pub signals: &'static [&'static str],
    /// JavaScript that calls `simwatch.addView` once. It goes into the page as it is.
    pub script: &'static str,
}

impl From<Semantics> for Shape {
    fn from(semantics: Semantics) -> Self {
        if semantics == Semantics::Held { Self::Held } else { Self::Sampled }
    }
}

impl Report {
    /// How many points the plots of one page have at most.
    pub const PAGE_POINTS: usize = 320_000;

    /// Thins the signals that were kept to about `points` points in all, the longest first.
    pub fn thin_signals(&mut self, mut points: usize) {
        let of_monitors = self.monitors.iter_mut().flat_map(|monitor| {
            let Plotted { series, conditions, .. } = &mut monitor.plotted;
            let courses = conditions.iter_mut().flat_map(|condition| {
                [&mut condition.failing].into_iter().chain(&mut condition.robustness)
            });
            series.iter_mut().chain(courses)
        });
        let mut all: Vec<&mut Series> = self.series.iter_mut().chain(of_monitors).collect();
        all.sort_by_key(|series| series.points().len());
        for (left, series) in (1..=all.len()).rev().zip(all) {
            series.thin(points / left);
            series.release_memory();
            points = points.saturating_sub(series.points().len());
        }
    }
}
