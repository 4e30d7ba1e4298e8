//! One run, boiled down to numbers or to the way in which the model broke.

use std::{
    fmt,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Files};
use simwatch_monitors::{Report, panic_text};
use simwatch_runner::{Case, Outcome, Portable, Subject};

/// The failures, beside those that start with `model`, which are no verdict on a requirement.
const MODEL_FAILURES: [&str; 4] = ["panic", "zero-delay loop", "miswired", "bad command"];

/// How a model can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breakdown {
    /// It, or a monitor, gave an error or panicked.
    Failure,
    /// It did not end within the limit for a run.
    Hang,
    /// A signal, a margin or a measured number is NaN.
    Nan,
}

/// In one word.
impl fmt::Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

pub(super) type Trial = Result<Vec<f64>, (Breakdown, String)>;
type Numbers = dyn Fn(&Case, &Outcome) -> Vec<f64> + Send + Sync;

/// A subject, and what a search wants to know of each of its runs. It is cheap to clone.
#[derive(Clone)]
pub struct Measure {
    subject: Arc<dyn Subject>,
    signals: Arc<[String]>,
    numbers: Arc<Numbers>,
    identity: Arc<OnceLock<u64>>,
    portable: Arc<OnceLock<Option<(Portable, Files)>>>,
}

impl Measure {
    /// `numbers` is given each run with the `signals` of these names, on any thread. It must
    /// depend on nothing else, since a resumed search takes its results from the journal.
    pub fn new(
        subject: Arc<dyn Subject>,
        signals: &[&str],
        numbers: impl Fn(&Case, &Outcome) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<Self, Diagnostic> {
        subject.blank(signals)?;
        let signals = signals.iter().map(|name| name.to_string()).collect();
        Ok(Self {
            subject,
            signals,
            numbers: Arc::new(numbers),
            identity: Arc::default(),
            portable: Arc::default(),
        })
    }

    /// What it runs.
    pub fn subject(&self) -> &Arc<dyn Subject> {
        &self.subject
    }

    pub(super) fn identity(&self) -> (u64, &[String]) {
        (*self.identity.get_or_init(|| self.subject.identity()), &self.signals)
    }

    pub(super) fn portable(&self) -> Option<&(Portable, Files)> {
        self.portable.get_or_init(|| self.subject.portable()).as_ref()
    }

    pub(super) fn with_numbers(
        &self,
        numbers: impl Fn(&Case, &Outcome) -> Vec<f64> + Send + Sync + 'static,
    ) -> Self {
        Self { numbers: Arc::new(numbers), ..self.clone() }
    }

    pub(super) fn take(&self, case: &Case, go_on: &dyn Fn() -> ControlFlow<()>) -> Trial {
        let signals: Vec<&str> = self.signals.iter().map(String::as_str).collect();
        self.judge(case, || self.subject.observe(case, &signals, go_on))
    }

    pub(super) fn judge(
        &self,
        case: &Case,
        observe: impl FnOnce() -> Result<Outcome, Diagnostic>,
    ) -> Trial {
        let run = || {
            let outcome =
                observe().map_err(|error| (Breakdown::Failure, error.message().into()))?;
            if let Some(broken) = failure(&outcome.report).or_else(|| nan(&outcome, &self.signals))
            {
                return Err(broken);
            }
            let numbers = (self.numbers)(case, &outcome);
            match numbers.iter().any(|number| number.is_nan()) {
                true => Err((Breakdown::Nan, "the objective is NaN".to_owned())),
                false => Ok(numbers),
            }
        };
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            Err((Breakdown::Failure, format!("panicked: {}", panic_text(&*panic))))
        })
    }
}

fn failure(report: &Report) -> Option<(Breakdown, String)> {
    let is_models = |kind: &str| kind.starts_with("model") || MODEL_FAILURES.contains(&kind);
    if let Some(failure) = report.failures.iter().find(|failure| is_models(&failure.kind)) {
        let kind = match failure.kind.as_str() {
            "model hung" => Breakdown::Hang,
            "bad command" => Breakdown::Nan,
            _ => Breakdown::Failure,
        };
        return Some((
            kind,
            format!("at {:.3}: {}", failure.finding.time, failure.finding.message),
        ));
    }
    report.monitors.iter().find_map(|monitor| {
        Some((Breakdown::Failure, format!("{} {}", monitor.name, monitor.failure.as_ref()?)))
    })
}

fn nan(Outcome { report, signals }: &Outcome, names: &[String]) -> Option<(Breakdown, String)> {
    let in_signal = names.iter().find_map(|name| {
        let row = signals.signal(name).ok()?.floats()?.iter().position(|value| value.is_nan())?;
        Some(format!("`{name}` is NaN at {:.3}", signals.time_base().time(signals.times()[row])))
    });
    let in_margin = || {
        let mut monitors = report.monitors.iter();
        let monitor =
            monitors.find(|it| it.robustness.as_ref().is_some_and(|it| it.value.is_nan()))?;
        let why = monitor.inconclusive.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        Some(format!("the margin of {} is NaN{why}", monitor.name))
    };
    Some((Breakdown::Nan, in_signal.or_else(in_margin)?))
}
