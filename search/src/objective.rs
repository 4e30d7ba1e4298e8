use std::fmt;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::{Report, SummaryValue};

/// One number of a run's report, and which way is worse.
///
/// Its name is a monitor's, for that monitor's margin; `MONITOR.VALUE`, for a summary value;
/// `MONITOR.warnings` or `MONITOR.checks`; or a metric's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objective {
    source: Source,
    is_maximized: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Margin(String),
    Summary(String, String),
    Warnings(String),
    Checks(String),
    Metric(String),
}

impl Objective {
    /// Low values are sought. `blank` is any report of the subject.
    pub fn minimize(name: &str, blank: &Report) -> Result<Self, Diagnostic> {
        let sources = Source::all(blank);
        let is_named = |source: &&Source| source.to_string().eq_ignore_ascii_case(name);
        // A value's own name will do where only one monitor has it.
        let by_value: Vec<_> = sources
            .iter()
            .filter(
                |it| matches!(it, Source::Summary(_, value) if value.eq_ignore_ascii_case(name)),
            )
            .collect();
        match (sources.iter().find(is_named), &by_value[..]) {
            (Some(source), _) | (None, &[source]) => {
                Ok(Self { source: source.clone(), is_maximized: false })
            }
            _ => Err(Diagnostic::new(format!(
                "`{name}` names no one margin, summary value or metric"
            ))
            .hint(suggest(name, sources.iter().map(Source::to_string)))),
        }
    }

    /// High values are sought.
    pub fn maximize(name: &str, blank: &Report) -> Result<Self, Diagnostic> {
        Ok(Self { is_maximized: true, ..Self::minimize(name, blank)? })
    }

    /// Whether high values are sought.
    pub fn is_maximized(&self) -> bool {
        self.is_maximized
    }

    /// Its value in a run, if it has one there. True is 1, and times are in seconds.
    pub fn value(&self, report: &Report) -> Option<f64> {
        let number = |value: &SummaryValue| match value {
            SummaryValue::Bool(truth) => Some(f64::from(*truth)),
            other => other.as_number(),
        };
        match &self.source {
            Source::Margin(monitor) => Some(report.monitor(monitor)?.robustness.as_ref()?.value),
            Source::Summary(monitor, value) => number(report.monitor(monitor)?.summary.get(value)?),
            Source::Warnings(monitor) => Some(report.monitor(monitor)?.warnings as f64),
            Source::Checks(monitor) => Some(report.monitor(monitor)?.checks as f64),
            Source::Metric(name) => number(report.metrics.get(name)?),
        }
    }

    /// The value, negated if it is maximised, so that lower is always what is sought. A run with
    /// no value costs infinity.
    pub fn cost(&self, report: &Report) -> f64 {
        self.value(report).map_or(f64::INFINITY, |value| self.value_of(value))
    }

    /// The value that has this cost.
    pub fn value_of(&self, cost: f64) -> f64 {
        if self.is_maximized { 0.0 - cost } else { cost }
    }
}

/// Its name.
impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl Source {
    fn all(report: &Report) -> Vec<Self> {
        let is_number = |entry: &(&str, &SummaryValue)| !matches!(entry.1, SummaryValue::Text(_));
        let mut all = Vec::new();
        for monitor in &report.monitors {
            all.extend(monitor.robustness.as_ref().map(|_| Self::Margin(monitor.name.clone())));
            let values = monitor.summary.iter().filter(is_number);
            all.extend(values.map(|entry| Self::Summary(monitor.name.clone(), entry.0.into())));
        }
        all.extend(report.metrics.iter().filter(is_number).map(|it| Self::Metric(it.0.into())));
        for monitor in &report.monitors {
            all.extend([Self::Warnings, Self::Checks].map(|count| count(monitor.name.clone())));
        }
        all
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Margin(name) | Self::Metric(name) => f.write_str(name),
            Self::Summary(monitor, value) => write!(f, "{monitor}.{value}"),
            Self::Warnings(monitor) => write!(f, "{monitor}.warnings"),
            Self::Checks(monitor) => write!(f, "{monitor}.checks"),
        }
    }
}
