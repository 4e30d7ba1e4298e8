//! Small suites for models with no oracle, whose outputs a person has to read.

mod bench;
mod generate;
mod merit;
mod mutants;
mod profile;
mod rank;
mod render;

use std::{ops::ControlFlow, path::PathBuf, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::Verdict;
use simwatch_payloads::Time;
use simwatch_runner::{Case, Outcome, Subject};

use self::{bench::Survey, profile::Lens};
pub use self::{
    generate::Generate,
    mutants::{Mutant, MutantResult, Revealed},
    profile::Strategy,
    rank::Rank,
};
use crate::{Effort, Violations};

/// The tests that were chosen, the most telling first.
#[derive(Clone, Debug)]
pub struct TestSuite {
    /// What they were chosen from.
    pub subject: String,
    /// How they were chosen.
    pub strategy: Strategy,
    /// What the suite is worth to that strategy.
    pub merit: f64,
    /// The tests.
    pub tests: Vec<Test>,
    /// The scenarios for which a rig has no time.
    pub left_out: Vec<String>,
    /// Which mutants it reveals, once that has been [measured](Self::try_on).
    pub revealed: Option<Revealed>,
    /// What the scenario's own monitors found on the way.
    pub violations: Violations,
    /// What choosing it cost, and where the model broke.
    pub effort: Effort,
    notes: Vec<String>,
    lens: Lens,
}

/// One test of a [`TestSuite`].
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    /// As in `test-3`, or the scenario's own name.
    pub name: String,
    /// Its inputs.
    pub case: Case,
    /// Its report and its outputs.
    pub outcome: Outcome,
    /// It as the text of a scenario, if it can be written.
    pub scenario: Option<String>,
    /// Where that was written, if the search has a folder.
    pub file: Option<PathBuf>,
    /// What it costs on a rig, if it was ranked for one.
    pub rig_time: Option<Time>,
}

impl Test {
    /// Runs the case once more, in full.
    fn new(
        name: String,
        subject: &Arc<dyn Subject>,
        case: Case,
        lens: &Lens,
    ) -> Result<Self, Diagnostic> {
        let outputs: Vec<&str> = lens.outputs.iter().map(|it| it.0.as_str()).collect();
        let outcome = subject.observe(&case, &outputs, &|| ControlFlow::Continue(()))?;
        let scenario = subject.write_case(&case).ok();
        Ok(Self { name, case, outcome, scenario, file: None, rig_time: None })
    }
}

impl TestSuite {
    fn new(
        strategy: Strategy,
        merit: f64,
        tests: Vec<Test>,
        survey: &Survey,
        effort: Effort,
    ) -> Self {
        let notes = survey.constant_outputs().map(|name| {
            format!(
                "`{}` never changed in the first runs, so it may tell no tests apart",
                name.escape_debug()
            )
        });
        Self {
            subject: String::new(),
            strategy,
            merit,
            tests,
            left_out: Vec::new(),
            revealed: None,
            violations: Violations::default(),
            effort,
            notes: notes.collect(),
            lens: survey.lens(),
        }
    }

    /// Violated if a requirement was violated or the model broke, in any run of the search.
    pub fn verdict(&self) -> Verdict {
        self.effort.verdict().max(self.violations.verdict())
    }
}

fn no_coverage(strategy: Strategy) -> Diagnostic {
    Diagnostic::new(format!("no run covered any {strategy}"))
        .hint("a controller reports its state machine with `Ending::cover`")
        .hint("or choose by outputs, with --strategy features")
}
