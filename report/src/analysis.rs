//! The health of many logs, each checked against its specifications.

use serde::{Deserialize, Serialize};

use serde_json::{Value, json};
use simwatch_monitors::{MonitorReport, Report, Verdict};

use crate::{Page, Render, SuiteReport, analysis_text, html, json, json_number};

/// What came of checking a folder of logs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AnalysisReport {
    /// One for each pair of log and specification, log by log.
    pub results: Vec<LogResult>,
    /// How many there should be. An interrupted analysis has fewer.
    pub planned: u64,
    /// What the reader should know, such as a setting that no log used.
    pub notes: Vec<String>,
    /// Whether a requirement or trigger that no log put to the test is a violation.
    pub requires_exercise: bool,
    /// Whether the text leaves out statistics.
    pub is_brief: bool,
}

/// One specification on one log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogResult {
    /// The log, or several joined by ` + `, from the folder of logs.
    pub log: String,
    /// The specification, without its extension where that is clear.
    pub spec: String,
    /// If the log was not checked, it has no monitors, and [`Report::cut_short`] says why.
    pub report: Report,
    /// Of each input and output that holds numbers or truth values.
    pub statistics: Vec<Statistics>,
    /// Where the extended log was written.
    pub extended_log: Option<String>,
}

/// The values that one signal took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The signal.
    pub name: String,
    /// How many values there were. With none, the other figures are NaN.
    pub samples: u64,
    /// The least.
    pub min: f64,
    /// Their mean, whatever the time between them.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// The last.
    pub last: f64,
}

impl Statistics {
    /// Of no values yet.
    pub fn new(name: String) -> Self {
        Self { name, samples: 0, min: f64::NAN, mean: f64::NAN, max: f64::NAN, last: f64::NAN }
    }

    /// Counts a value in.
    pub fn add(&mut self, value: f64) {
        self.samples += 1;
        let share = 1.0 / self.samples as f64;
        // Weighing before adding keeps the extremes, which running minima start from, in range.
        self.mean =
            if self.samples == 1 { value } else { self.mean + (value * share - self.mean * share) };
        (self.min, self.max, self.last) = (self.min.min(value), self.max.max(value), value);
    }
}

impl LogResult {
    /// Whether the specification ran on the log.
    pub fn is_checked(&self) -> bool {
        !self.report.monitors.is_empty()
    }

    /// The inputs on which some trigger that fired depends.
    pub fn unhealthy_signals(&self) -> Vec<&str> {
        let triggers = self.report.monitors.iter().flat_map(|monitor| &monitor.triggers);
        let fired = triggers.filter(|trigger| trigger.firings > 0);
        let mut signals: Vec<&str> =
            fired.flat_map(|trigger| &trigger.signals).map(String::as_str).collect();
        signals.sort_unstable();
        signals.dedup();
        signals
    }

    /// As the health table puts it.
    pub(crate) fn outcome(&self) -> &'static str {
        let gravity = |monitor: &&MonitorReport| {
            (monitor.verdict(), monitor.warnings > 0, monitor.is_exercised())
        };
        match self.report.monitors.iter().max_by_key(gravity) {
            None => "not checked",
            Some(worst) if worst.verdict() == self.report.verdict() => crate::text::outcome(worst),
            Some(_) => "inconclusive",
        }
    }

    fn to_json(&self) -> Value {
        let statistics = self.statistics.iter().map(|signal| {
            let [min, mean, max, last] = [signal.min, signal.mean, signal.max, signal.last].map(json_number);
            json!({ "name": signal.name, "samples": signal.samples, "min": min, "mean": mean, "max": max, "last": last })
        });
        let report = json::report(&self.report);
        json!({
            "log": self.log,
            "spec": self.spec,
            "verdict": report["verdict"],
            "warnings": report["warnings"],
            "result": self.outcome().to_lowercase(),
            "reason": report["cut_short"],
            "unhealthy_signals": self.unhealthy_signals(),
            "statistics": statistics.collect::<Value>(),
            "extended_log": self.extended_log,
            "monitors": report["monitors"],
            "notes": report["notes"],
        })
    }
}

impl AnalysisReport {
    /// The warning total.
    pub fn warnings(&self) -> u64 {
        self.results.iter().map(|result| result.report.warnings()).sum()
    }

    /// The same results, with each pair as a scenario.
    pub(crate) fn as_suite(&self) -> SuiteReport {
        let mut suite = SuiteReport {
            planned: self.planned,
            requires_exercise: self.requires_exercise,
            ..SuiteReport::default()
        };
        for LogResult { log, spec, report, .. } in &self.results {
            suite.add(&Report { subject: format!("{log}: {spec}"), ..report.clone() }, &[]);
        }
        suite
    }
}

impl Render for AnalysisReport {
    fn overall(&self) -> Verdict {
        self.as_suite().verdict()
    }

    fn to_text(&self) -> String {
        analysis_text::report(self)
    }

    fn to_json(&self) -> Value {
        json!({
            "verdict": self.overall().to_string(),
            "warnings": self.warnings(),
            "planned": self.planned,
            "results": self.results.iter().map(LogResult::to_json).collect::<Value>(),
            "notes": self.notes,
        })
    }

    fn to_page(&self) -> Page<'_> {
        html::overview::of_analysis(self)
    }

    fn to_junit(&self) -> String {
        self.as_suite().to_junit()
    }
}
