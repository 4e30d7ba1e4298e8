use simwatch_monitors::{Report, Verdict};
use simwatch_payloads::Time;

use crate::{Mean, statistics::failure_bound};

/// How many values of a score are kept for each scenario.
const KEPT_SCORES: usize = 1000;

/// The totals of many reports. It grows with the scenarios and the failures, not with the runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SuiteReport {
    /// A row for each scenario or log.
    pub scenarios: Vec<ScenarioTotals>,
    /// Each run that was not satisfied.
    pub failures: Vec<FailedRun>,
    /// How many runs there were to be. With fewer done, the report is partial.
    pub planned: u64,
    /// Whether a requirement that no run put to the test fails the suite.
    pub requires_exercise: bool,
    /// What the reader should know.
    pub notes: Vec<String>,
    /// Some of the runs in full, for the HTML report to open into.
    pub details: Vec<Report>,
}

/// The totals of one scenario over its seeds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScenarioTotals {
    /// The scenario or log.
    pub name: String,
    /// How often it ran.
    pub runs: u64,
    /// How many of those runs were violated.
    pub failed: u64,
    /// Each of its monitors.
    pub requirements: Vec<RequirementTotals>,
    /// Each score, over the runs that have one.
    pub scores: Vec<(String, Mean)>,
    /// The first thousand values of each score.
    pub first_scores: Vec<(String, Vec<f64>)>,
}

/// The totals of one requirement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequirementTotals {
    /// Its identifier.
    pub name: String,
    /// How often it was put to the test.
    pub checks: u64,
    /// Its warnings, accepted or not.
    pub warnings: u64,
    /// How many of them were accepted.
    pub accepted: u64,
    /// Why they were.
    pub reason: Option<String>,
    /// In how many runs its monitor stopped working.
    pub breakdowns: u64,
}

/// A run that was violated or inconclusive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedRun {
    /// The scenario or log.
    pub scenario: String,
    /// The seed, for a simulation.
    pub seed: Option<u64>,
    /// Which of the two it was.
    pub verdict: Verdict,
    /// Each monitor or kind of failure at fault, with its first finding, the earliest first.
    pub reasons: Vec<(String, String)>,
    /// A shell command that runs it again.
    pub reproduce: Option<String>,
}

impl SuiteReport {
    /// Counts a report in, with the metrics that are to be averaged.
    pub fn add(&mut self, report: &Report, scores: &[&str]) {
        // Reports come scenario by scenario, so the row is nearly always the last.
        let row = entry(&mut self.scenarios, |row| row.name == report.subject);
        row.name.clone_from(&report.subject);
        row.runs += 1;
        row.failed += u64::from(report.verdict() == Verdict::Violated);
        for monitor in &report.monitors {
            let totals = entry(&mut row.requirements, |totals| totals.name == monitor.name);
            totals.name.clone_from(&monitor.name);
            totals.checks += monitor.checks;
            totals.warnings += monitor.warnings;
            totals.breakdowns += u64::from(monitor.failure.is_some());
            if let Some(reason) = &monitor.accepted {
                (totals.accepted, totals.reason) =
                    (totals.accepted + monitor.warnings, Some(reason.clone()));
            }
        }
        for (name, value) in
            scores.iter().filter_map(|name| Some((*name, report.metrics.number(name)?)))
        {
            let score = entry(&mut row.scores, |score| score.0 == name);
            name.clone_into(&mut score.0);
            score.1.add(value);
            let first = entry(&mut row.first_scores, |score| score.0 == name);
            name.clone_into(&mut first.0);
            first.1.extend((first.1.len() < KEPT_SCORES).then_some(value));
        }
        if report.verdict() != Verdict::Satisfied {
            let found = report.violations().into_iter().map(|(name, time, text)| {
                (
                    name.to_owned(),
                    if time == Time::FOREVER {
                        text.to_owned()
                    } else {
                        format!("at {time:.3}: {text}")
                    },
                )
            });
            let undecided = report
                .monitors
                .iter()
                .filter_map(|m| Some((m.name.clone(), m.inconclusive.clone()?)));
            let cut_short =
                report.cut_short.iter().map(|why| ("cut short".to_owned(), why.clone()));
            self.failures.push(FailedRun {
                scenario: report.subject.clone(),
                seed: report.run.map(|run| run.seed),
                verdict: report.verdict(),
                reasons: found.chain(undecided).chain(cut_short).collect(),
                reproduce: report.reproduce.clone(),
            });
        }
    }

    /// The verdict of the whole. A partial suite with no failure so far is inconclusive.
    pub fn verdict(&self) -> Verdict {
        let own = if self.is_partial() {
            Verdict::Inconclusive
        } else if self.requires_exercise && (self.runs() == 0 || !self.never_exercised().is_empty())
        {
            Verdict::Violated
        } else {
            Verdict::Satisfied
        };
        self.failures.iter().map(|failure| failure.verdict).fold(own, Ord::max)
    }

    /// How many runs were done.
    pub fn runs(&self) -> u64 {
        self.scenarios.iter().map(|row| row.runs).sum()
    }

    /// How many were violated.
    pub fn failed(&self) -> u64 {
        self.scenarios.iter().map(|row| row.failed).sum()
    }

    /// The warning total, accepted warnings included.
    pub fn warnings(&self) -> u64 {
        self.requirements().iter().map(|totals| totals.warnings).sum()
    }

    /// Whether it was interrupted.
    pub fn is_partial(&self) -> bool {
        self.runs() < self.planned
    }

    /// The exact one-sided 95% upper bound on the share of such runs that fail.
    pub fn failure_rate_bound(&self) -> f64 {
        failure_bound(self.failed(), self.runs())
    }

    /// Each requirement's totals over all scenarios.
    pub fn requirements(&self) -> Vec<RequirementTotals> {
        let mut all: Vec<RequirementTotals> = Vec::new();
        for one in self.scenarios.iter().flat_map(|row| &row.requirements) {
            let totals = entry(&mut all, |totals| totals.name == one.name);
            totals.name.clone_from(&one.name);
            totals.checks += one.checks;
            totals.warnings += one.warnings;
            totals.accepted += one.accepted;
            totals.breakdowns += one.breakdowns;
        }
        all
    }

    /// The requirements that no run put to the test.
    pub fn never_exercised(&self) -> Vec<String> {
        self.requirements()
            .into_iter()
            .filter(|totals| totals.checks == 0)
            .map(|totals| totals.name)
            .collect()
    }
}

/// A suite of one.
impl From<&Report> for SuiteReport {
    fn from(report: &Report) -> Self {
        let mut suite = Self { planned: 1, ..Self::default() };
        suite.add(report, &[]);
        suite
    }
}

/// The last item that passes a test, which is added if there is none.
pub(crate) fn entry<T: Default>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool) -> &mut T {
    let index = items.iter().rposition(is_it).unwrap_or_else(|| {
        items.push(T::default());
        items.len() - 1
    });
    &mut items[index]
}
