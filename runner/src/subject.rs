use std::{
    hash::{Hash, Hasher},
    ops::ControlFlow,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Files};
use simwatch_kernel::Settings;
use simwatch_monitors::Report;
use simwatch_payloads::{Time, signals::Trace};

use crate::{Portable, Space};

/// One variation on a [`Subject`].
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The parameters' values and the input signals.
    pub settings: Settings,
    /// The removable items that are present, by number, in order.
    pub kept: Vec<usize>,
    /// By item, what stands in for it. Items beyond its end, or with `None`, are as they were given.
    pub redrawn: Vec<Option<Redraw>>,
    /// Whether the items keep their own times and places.
    pub gathering: Gathering,
    /// The seed of the run. What the items are like does not depend on it.
    pub seed: u64,
}

/// Another item of the same sort, such as another passenger, or the same fault at another time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Redraw {
    /// What all but its time comes from. Passengers with the same number are alike.
    pub number: u64,
    /// When it begins: from 0 for the earliest time to [`u32::MAX`] for the latest.
    pub when: u32,
}

impl Redraw {
    /// Its time, to the millisecond, if the latest is `span`.
    pub fn time(&self, span: Time) -> Time {
        let millis = i128::from(span.as_nanos() / 1_000_000) * i128::from(self.when);
        Time::millis((millis / i128::from(u32::MAX)) as i64)
    }
}

/// Cases that are equal, bit for bit, hash alike.
impl Hash for Case {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { settings, kept, redrawn, gathering, seed } = self;
        (kept, redrawn, gathering, seed).hash(hasher);
        settings.parameters().for_each(|(_, value)| value.to_bits().hash(hasher));
        for (_, waveform) in settings.inputs() {
            (waveform.is_ramped(), waveform.points().len()).hash(hasher);
            for (time, value) in waveform.points() {
                (time.as_nanos(), value.to_bits()).hash(hasher);
            }
        }
    }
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
pub trait Subject: Send + Sync {
    /// The case that is the subject as it stands.
    fn whole(&self) -> Case;

    /// The parameters and input signals that a search may vary.
    fn space(&self) -> &Space;

    /// Whether a case holds enough to be run.
    fn is_valid(&self, case: &Case) -> bool;

    /// What a case holds, as in `3 passengers and 1 fault`.
    fn describe(&self, case: &Case) -> String;

    /// A number that changes with anything that could change a run, such as a file that it reads.
    fn identity(&self) -> u64;

    /// The report of a run that has not begun, which names the monitors and metrics. It is an
    /// error if no case could be run while keeping these signals.
    fn blank(&self, signals: &[&str]) -> Result<Report, Diagnostic>;

    /// The same subject, whose formulas report their leads and may leave out what else they would
    /// say of a run that satisfies them.
    fn guided(&self) -> Arc<dyn Subject>;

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

    /// What another machine needs to run its cases, if they can be run there.
    fn portable(&self) -> Option<(Portable, Files)> {
        None
    }

    /// The text of a scenario file that runs a case.
    fn write_case(&self, case: &Case) -> Result<String, Diagnostic>;
}
