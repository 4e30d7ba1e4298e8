//! Monitors that read named signals, as the specification languages do.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::signals::{Batch, SignalType, TimeBase, Trace};

use crate::{Finding, MonitorReport};

/// One or more requirements over named signals. It cannot tell which source feeds it.
///
/// A source calls [`start`](Self::start) once, then [`feed`](Self::feed) and
/// [`advance_to`](Self::advance_to) in order of time, then [`finish`](Self::finish). How rows are
/// split into batches never changes a verdict or a value.
pub trait SignalMonitor: Send {
    /// Gets ready for a new source, and names the signals that each batch must hold, in order.
    ///
    /// `type_of` looks a signal up. Its error, which should suggest other names, is given the
    /// place in the specification. A monitor may also ask about names that it can do without.
    fn start(
        &mut self,
        options: &SignalOptions,
        type_of: &mut dyn FnMut(&str) -> Result<SignalType, Diagnostic>,
    ) -> Result<Vec<String>, Diagnostic>;

    /// The type that the specification gives the signal `name`, if it does. A source of untyped
    /// text reads the signal as that, so that no digit is lost.
    fn declared_type(&self, _name: &str) -> Option<SignalType> {
        None
    }

    /// Once started: each signal that is compared with a text, and that text. A source that knows
    /// all of a signal's values can then refuse one that is misspelt.
    fn compared_texts(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Takes the next rows. Further rows may have the same time as the last of them.
    fn feed(&mut self, batch: &Batch<'_>) -> Result<(), Diagnostic>;

    /// Says that every row up to and including `time`, in ticks, has been fed. Deadlines up to
    /// then expire, and the trace lasts at least that long.
    fn advance_to(&mut self, time: i64);

    /// The warnings that became known since the last call, each with its requirement's name.
    ///
    /// Call it after each of the other calls, `finish` included, to see every warning as soon as
    /// the data decides it. The reports hold them too, so a source may also never call it.
    fn take_findings(&mut self) -> Vec<(String, Finding)>;

    /// Ends the source, and gives a report for each requirement.
    fn finish(&mut self) -> Vec<MonitorReport>;

    /// Does all of the above for a trace that is in memory, on the trace's own time base.
    fn check_trace(
        &mut self,
        trace: &Trace<'_>,
        options: &SignalOptions,
    ) -> Result<Vec<MonitorReport>, Diagnostic> {
        let options = SignalOptions { time_base: trace.time_base(), ..*options };
        let inputs = self.start(&options, &mut |name| Ok(trace.signal(name)?.signal_type()))?;
        self.feed(&trace.select(inputs)?)?;
        Ok(self.finish())
    }
}

/// What a [`SignalMonitor`] is told before the first row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SignalOptions {
    /// What the times of the batches mean.
    pub time_base: TimeBase,
    /// What lies between samples.
    pub semantics: Semantics,
    /// Keep every warning, where the default keeps a requirement's first hundred.
    pub keep_all_findings: bool,
    /// Fill in [`Robustness::signal`]. Memory then grows with the trace.
    pub keep_robustness_signal: bool,
    /// Fill in [`MonitorReport::plotted`], in bounded memory.
    pub keep_plots: bool,
    /// Start periodic streams at the first row, because time 0 is not when the recording began.
    pub starts_at_first_row: bool,
    /// Fill in [`Robustness::leads`]. Memory then grows with the trace, warnings come only at its
    /// end, and a requirement that holds reports just its margin and whether it was exercised.
    pub keep_leads: bool,
}

/// Nanoseconds and discrete time.
impl Default for SignalOptions {
    fn default() -> Self {
        Self {
            time_base: TimeBase::NANOSECONDS,
            semantics: Semantics::Discrete,
            keep_all_findings: false,
            keep_robustness_signal: false,
            keep_plots: false,
            starts_at_first_row: false,
            keep_leads: false,
        }
    }
}

/// A time model: what lies between the samples of a signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Semantics {
    /// Nothing. Only the samples count.
    #[default]
    Discrete,
    /// Each value stands until the next, as in a simulation.
    Held,
    /// Straight lines.
    Dense,
}

impl Semantics {
    /// Every time model.
    pub const ALL: [Self; 3] = [Self::Discrete, Self::Held, Self::Dense];

    /// As the command line and reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Discrete => "discrete",
            Self::Held => "held",
            Self::Dense => "dense",
        }
    }
}

impl fmt::Display for Semantics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Semantics {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::ALL.into_iter().find(|model| model.name().eq_ignore_ascii_case(text)).ok_or_else(
            || {
                Diagnostic::new(format!("there is no time model `{text}`"))
                    .hint(suggest(text, Self::ALL.map(Self::name)))
            },
        )
    }
}

/// By how much a temporal formula holds or fails. Times are in the units of the [`TimeBase`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Robustness {
    /// The time model that was used.
    pub semantics: Semantics,
    /// Whether times, and bounds with no unit, are seconds. If not, they are whatever the trace counts.
    pub in_seconds: bool,
    /// At the first sample. It is NaN if it depends on a missing value.
    pub value: f64,
    /// Where the formula is false on the data that there is, in order.
    pub violations: Vec<Interval>,
    /// How many such intervals there are. A stream lists only the first, unless all findings are kept.
    pub violation_count: u64,
    /// The time and robustness of each sample, if that was asked for.
    pub signal: Option<Vec<(f64, f64)>>,
    /// The ways in which the formula could be violated, if that was asked for. They depend on the
    /// formula alone, and only their numbers on the trace.
    pub leads: Vec<Lead>,
}

/// One way to violate a formula, such as one conjunct in one stretch of time: everything in it has
/// to fail. It tells a search more than the robustness, in which the largest unit hides the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    /// A premise and its conclusion, say. Each has a unit of its own, and margins for one instant
    /// or for the stretches of a window.
    pub parts: Vec<Vec<Need>>,
}

/// A margin that has to fall below zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    /// Never zero or NaN. It is infinite for a truth value.
    pub margin: f64,
    /// Nothing after this time can change it.
    pub by: f64,
}

/// A stretch of time. In discrete time, its ends are its first and last samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// When it begins.
    pub start: f64,
    /// When it ends.
    pub end: f64,
}
