use std::fmt;

use serde::{Deserialize, Serialize};
use simwatch_payloads::Time;

use crate::{Coverage, Plotted, Requirement, Robustness, Series, Summary, TriggerReport, View};

/// The answer to "did it pass?". Of several, the greatest is the verdict of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Nothing went wrong.
    Satisfied,
    /// What is missing could change the answer.
    Inconclusive,
    /// There is a warning, a failure or a failed monitor.
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What came of one run or one log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The scenario or log.
    pub subject: String,
    /// One for each monitor, in the order in which they were attached.
    pub monitors: Vec<MonitorReport>,
    /// What went wrong apart from the monitors, such as a brake trip.
    pub failures: Vec<Failure>,
    /// The model's own figures, which depend only on scenario and seed.
    pub metrics: Summary,
    /// What the run covered of the state machines that say so.
    pub coverage: Vec<Coverage>,
    /// Set for a simulation.
    pub run: Option<RunFacts>,
    /// What the reader should know, such as which column was taken for time.
    pub notes: Vec<String>,
    /// Whether every warning and message was kept, and is to be shown.
    pub all_findings: bool,
    /// Why it ended before its time, if it did.
    pub cut_short: Option<String>,
    /// A shell command that gives this report again, if there is one.
    pub reproduce: Option<String>,
    /// The source's own signals, if they were to be kept for plots.
    pub series: Vec<Series>,
    /// How the model shows those signals, if it has a way of its own.
    #[serde(skip)]
    pub view: Option<View>,
}

impl Report {
    /// The verdict of the whole. A requirement that was not exercised leaves it alone.
    pub fn verdict(&self) -> Verdict {
        let failed = (!self.failures.is_empty()).then_some(Verdict::Violated);
        let cut_short = self.cut_short.as_ref().map(|_| Verdict::Inconclusive);
        let verdicts = self.monitors.iter().map(MonitorReport::verdict);
        verdicts.chain(failed).chain(cut_short).max().unwrap_or(Verdict::Satisfied)
    }

    /// The warning total of all monitors, accepted warnings included.
    pub fn warnings(&self) -> u64 {
        self.monitors.iter().map(|monitor| monitor.warnings).sum()
    }

    /// Each monitor and failure that makes the verdict violated, the earliest first: its name or
    /// kind, when it first found fault (for ever, for a monitor that failed), and what it said.
    pub fn violations(&self) -> Vec<(&str, Time, &str)> {
        let violated =
            self.monitors.iter().filter(|monitor| monitor.verdict() == Verdict::Violated);
        let of_monitors = violated.map(|monitor| {
            // A warning that looks ahead is known after later ones.
            match (monitor.findings.iter().min_by_key(|it| it.time), &monitor.failure) {
                (Some(first), None) => (monitor.name.as_str(), first.time, first.message.as_str()),
                (_, failure) => {
                    (monitor.name.as_str(), Time::FOREVER, failure.as_deref().unwrap_or_default())
                }
            }
        });
        let of_source = self.failures.iter().map(|Failure { kind, finding }| {
            (kind.as_str(), finding.time, finding.message.as_str())
        });
        let mut all: Vec<_> = of_monitors.chain(of_source).collect();
        all.sort_by_key(|violation| violation.1);
        all
    }

    /// The report of the monitor of that name, in any letter case.
    pub fn monitor(&self, name: &str) -> Option<&MonitorReport> {
        self.monitors.iter().find(|monitor| monitor.name.eq_ignore_ascii_case(name))
    }
}

/// What identifies a simulation run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunFacts {
    /// What all its randomness came from.
    pub seed: u64,
    /// When it ended.
    pub simulated: Time,
    /// A hash of every value change: its time, payload, instance and value.
    pub fingerprint: u64,
}

/// What one monitor found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MonitorReport {
    /// The requirement's identifier.
    pub name: String,
    /// The requirement's text.
    pub requirement: String,
    /// How often the requirement was put to the test. Zero means not exercised.
    pub checks: u64,
    /// Every warning, kept or not.
    pub warnings: u64,
    /// The first [`KEPT`](Self::KEPT) warnings, or all if that was asked for.
    pub findings: Vec<Finding>,
    /// Every message, kept or not.
    pub message_count: u64,
    /// The first [`KEPT`](Self::KEPT) messages, or all if that was asked for.
    pub messages: Vec<Finding>,
    /// Obligations, such as running timers, that the end left undecided.
    pub open: u64,
    /// The monitor's own figures.
    pub summary: Summary,
    /// Set for a formula of temporal logic.
    pub robustness: Option<Robustness>,
    /// Set for a stream specification.
    pub triggers: Vec<TriggerReport>,
    /// What it adds to the plots.
    pub plotted: Plotted,
    /// Why the monitor stopped working, if it did.
    pub failure: Option<String>,
    /// What is missing, and where, if that could change the verdict.
    pub inconclusive: Option<String>,
    /// Why its warnings pass, if they are all known and accepted.
    pub accepted: Option<String>,
}

impl MonitorReport {
    /// How many warnings, and how many messages, are stored by default.
    pub const KEPT: usize = 100;

    /// A report with nothing in it yet.
    pub fn new(requirement: Requirement) -> Self {
        Self { name: requirement.id, requirement: requirement.text, ..Self::default() }
    }

    /// This monitor's part in the verdict.
    pub fn verdict(&self) -> Verdict {
        if self.failure.is_some() || (self.warnings > 0 && self.accepted.is_none()) {
            Verdict::Violated
        } else if self.inconclusive.is_some() {
            Verdict::Inconclusive
        } else {
            Verdict::Satisfied
        }
    }

    /// Whether the requirement was ever put to the test.
    pub fn is_exercised(&self) -> bool {
        self.checks > 0
    }
}

/// A warning or a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The instant that it concerns.
    pub time: Time,
    /// What was said.
    pub message: String,
    /// The last changes that led there, oldest first.
    pub history: Vec<Change>,
}

impl Finding {
    /// A finding with no history.
    pub fn new(time: Time, message: impl fmt::Display) -> Self {
        Self { time, message: message.to_string(), history: Vec::new() }
    }
}

/// The time and message, then an indented line for each change that led there.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {:.3}", self.time)?;
        // Nothing is timed for thirty years, so such a time counts from 1970.
        if self.time > Time::secs(1_000_000_000)
            && let Ok(date) = jiff::Timestamp::from_nanosecond(self.time.as_nanos().into())
        {
            write!(f, " ({date})")?;
        }
        write!(f, ": {}", self.message)?;
        let width = self.history.iter().map(|change| change.name.len()).max().unwrap_or(0);
        for Change { time, name, value } in &self.history {
            write!(f, "\n{}", format!("  {time:>12.3}  {name:width$}  {value}").trim_end())?;
        }
        Ok(())
    }
}

/// A payload or signal took a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// When.
    pub time: Time,
    /// Which, as in `door_motor.front.left`.
    pub name: String,
    /// The value, as in `command=Open`.
    pub value: String,
}

/// Something that the source itself found wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// A short name that is the same for each failure of this kind, such as `stranded`.
    pub kind: String,
    /// When, what, and what led there.
    pub finding: Finding,
}
