use std::ops::ControlFlow;

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Settings;
use simwatch_monitors::Report;
use simwatch_payloads::signals::Trace;

use crate::Space;

/// One variation on a [`Subject`].
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The parameters' values and the input signals.
    pub settings: Settings,
    /// The removable items that are present, by number, in order.
    pub kept: Vec<usize>,
    /// Whether the items keep their own times and places.
    pub gathering: Gathering,
    /// The seed of the run. What the items are like does not depend on it.
    pub seed: u64,
}

/// What came of running a [`Case`].
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Verdicts, margins, metrics and coverage.
    pub report: Report,
    /// The signals that were asked for, with a row whenever one of them changed. All are floats:
    /// true is 1, and an enum's variant is its position.
    pub signals: Trace<'static>,
}

/// How far a case's items are drawn together, which lets fewer of them meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gathering {
    /// Each as it was given.
    #[default]
    None,
    /// All start at time zero.
    AtOnce,
    /// All start at time zero, and in one place.
    AtOnceInOnePlace,
}

/// What a run is for, so that it can do less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus<'a> {
    /// The whole report.
    Everything,
    /// Only whether the monitor, or the kind of failure, of this name finds anything.
    On(&'a str),
}

/// Something that can be run in many variations. Shrinking and search see models only through this.
pub trait Subject: Sync {
    /// The case that is the subject as it stands.
    fn whole(&self) -> Case;

    /// The parameters and input signals that a search may vary.
    fn space(&self) -> &Space;

    /// Whether a case holds enough to be run.
    fn is_valid(&self, case: &Case) -> bool;

    /// What a case holds, as in `3 passengers and 1 fault`.
    fn describe(&self, case: &Case) -> String;

    /// Runs a case, asking `go_on` now and then whether to stop early.
    fn run_case(
        &self,
        case: &Case,
        focus: Focus<'_>,
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<Report, Diagnostic>;

    /// Runs a case in full, and keeps the signals of these names.
    fn observe(
        &self,
        case: &Case,
        signals: &[&str],
        go_on: &dyn Fn() -> ControlFlow<()>,
    ) -> Result<Outcome, Diagnostic>;

    /// The text of a scenario file that runs a case.
    fn write_case(&self, case: &Case) -> Result<String, Diagnostic>;
}
