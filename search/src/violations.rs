//! What a scenario's own monitors find while a search looks for something else.

use std::{ops::ControlFlow, path::PathBuf};

use serde_json::{Value, json};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Report, Verdict};
use simwatch_report::counted;
use simwatch_runner::{Case, Focus, Subject};

use crate::Search;

/// The flag of an inconclusive run. That of a violated one is 1, and stays far above this in a mean
/// over seeds.
const UNDECIDED: f64 = 1e-9;

/// The runs of a search that violated one of the scenario's requirements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Violations {
    /// How many there were.
    pub runs: u64,
    /// How many others left a requirement undecided.
    pub inconclusive: u64,
    /// The first that was violated.
    pub first: Option<Case>,
    /// What it violated.
    pub reason: String,
    /// Where it was written, if the search has a folder.
    pub file: Option<PathBuf>,
}

impl Violations {
    /// The number by which a measure passes a run's verdict on.
    pub(crate) fn flag(report: &Report) -> f64 {
        match report.verdict() {
            Verdict::Satisfied => 0.0,
            Verdict::Inconclusive => UNDECIDED,
            Verdict::Violated => 1.0,
        }
    }

    /// Counts a run in, and gives whether it was violated.
    pub(crate) fn note(&mut self, flag: f64, case: &Case) -> bool {
        let is_violated = flag > 2.0 * UNDECIDED;
        self.inconclusive += u64::from(flag > 0.0 && !is_violated);
        if is_violated {
            self.runs += 1;
            self.first.get_or_insert_with(|| case.clone());
        }
        is_violated
    }

    /// Runs the first again for its message, and writes it.
    pub(crate) fn keep(
        &mut self,
        search: &Search,
        subject: &dyn Subject,
    ) -> Result<(), Diagnostic> {
        let Some(case) = &self.first else { return Ok(()) };
        let report = subject.run_case(case, Focus::Everything, &|| ControlFlow::Continue(()))?;
        if let Some((name, time, message)) = report.violations().first() {
            self.reason = format!("{name} at {time:.3}: {message}");
        }
        self.file = search.keep("violation", &self.reason, subject, case)?;
        Ok(())
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.runs, self.inconclusive) {
            (1.., _) => Verdict::Violated,
            (_, 1..) => Verdict::Inconclusive,
            _ => Verdict::Satisfied,
        }
    }

    pub(crate) fn describe(&self) -> Option<String> {
        let file = self.file.as_ref().map(|file| format!(" ({})", file.display()));
        let (runs, file) = (counted(self.runs, "run"), file.unwrap_or_default());
        let text = format!("{runs} violated a requirement; the first: {}{file}", self.reason);
        (self.runs > 0).then_some(text)
    }

    pub(crate) fn to_json(&self) -> Value {
        let file = self.file.as_ref().map(|file| file.display().to_string());
        json!({ "runs": self.runs, "inconclusive": self.inconclusive, "first": self.first.as_ref().map(|_| &self.reason), "file": file })
    }
}
