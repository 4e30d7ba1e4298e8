use serde::{Deserialize, Serialize};
use simwatch_monitors::{Failure, Finding, Report, SummaryValue};

/// How the kind of an unmet expectation's failure starts.
pub(crate) const EXPECTATION: &str = "expected ";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Bound {
    Below(f64),
    AtMost(f64),
    Exactly(f64),
    AtLeast(f64),
    Above(f64),
}

/// A bound that one of the model's metrics must keep in every run.
#[derive(Clone)]
pub(super) struct Expectation {
    pub(super) metric: String,
    pub(super) bound: Bound,
}

impl Expectation {
    /// A metric with no value meets no bound.
    pub(super) fn judge(&self, report: &Report) -> Option<Failure> {
        let value = report.metrics.get(&self.metric).unwrap_or(&SummaryValue::None);
        let number = value.as_number().unwrap_or(f64::NAN);
        let (is_met, relation, limit) = match self.bound {
            Bound::Below(limit) => (number < limit, "below", limit),
            Bound::AtMost(limit) => (number <= limit, "at most", limit),
            Bound::Exactly(limit) => (number == limit, "exactly", limit),
            Bound::AtLeast(limit) => (number >= limit, "at least", limit),
            Bound::Above(limit) => (number > limit, "above", limit),
        };
        let message = format!("{} is {value}, and should be {relation} {limit}", self.metric);
        let finding = Finding::new(report.run?.simulated, message);
        (!is_met).then(|| Failure { kind: format!("{EXPECTATION}{}", self.metric), finding })
    }
}

impl super::Scenario {
    /// Drops what `expect` says, for runs whose inputs are not those that it was written for.
    #[must_use]
    pub fn without_expectations(self) -> Self {
        Self { expectations: Vec::new(), arguments: None, ..self }
    }
}
