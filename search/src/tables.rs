//! What the reports of `explore` and `suite` have in common.

use serde_json::Value;
use simwatch_monitors::{Failure, Finding, Report, Verdict};
use simwatch_payloads::Time;
use simwatch_report::{Render, Row, Section};

use crate::{Effort, Search, Trials, Violations};

/// A heading, and then the rows.
pub(crate) type Rows = Vec<Vec<String>>;

/// To four digits.
pub(crate) fn number(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    match value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        true => scientific.parse().unwrap_or(value).to_string(),
        false => scientific,
    }
}

/// `opens` gives the run that a row opens into.
pub(crate) fn with_table(
    section: Section,
    rows: Rows,
    opens: impl Fn(usize) -> Option<usize>,
) -> Section {
    let mut rows = rows.into_iter();
    let headings = rows.next().unwrap_or_default();
    section.table(headings, rows.enumerate().map(|(at, cells)| Row { cells, opens: opens(at) }))
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What went wrong on the way, for a conclusion.
pub(crate) fn mishaps(violations: &Violations, effort: &Effort) -> impl Iterator<Item = String> {
    let violated =
        (violations.runs > 0).then(|| format!("{} violated a requirement", violations.runs));
    let broke =
        (effort.broken_runs > 0).then(|| format!("the model broke in {}", effort.broken_runs));
    let undecided = (violations.inconclusive > 0).then(|| {
        format!("{} left a requirement inconclusive, and `run` says why", violations.inconclusive)
    });
    violated.into_iter().chain(undecided).chain(broke)
}

/// The last lines of a text. Where nothing was judged, nothing is said to have passed.
pub(crate) fn ending(
    notes: Vec<String>,
    effort: &Effort,
    verdict: Option<Verdict>,
    conclusion: &str,
) -> String {
    let result = verdict.map_or("DONE".to_owned(), |verdict| verdict.to_string().to_uppercase());
    let notes: String = notes.into_iter().map(|note| note + "\n").collect();
    format!("{notes}{}{result}: {conclusion}\n", effort.to_text())
}

pub(crate) fn with_effort(mut own: Value, effort: &Effort) -> Value {
    if let (Some(fields), Value::Object(more)) = (own.as_object_mut(), effort.to_json()) {
        fields.extend(more);
    }
    own
}

/// The whole search as one test case.
pub(crate) fn junit(subject: &str, verdict: Verdict, conclusion: &str) -> String {
    let failure =
        Failure { kind: "search".into(), finding: Finding::new(Time::FOREVER, conclusion) };
    let report = Report {
        subject: subject.to_owned(),
        failures: Vec::from_iter((verdict == Verdict::Violated).then_some(failure)),
        cut_short: (verdict == Verdict::Inconclusive).then(|| conclusion.to_owned()),
        ..Report::default()
    };
    report.to_junit()
}

/// Where results go. A search that was cut short writes none, since they would take the names of
/// what it finds when it is resumed.
pub(crate) fn for_results(trials: &Trials<'_>) -> Search {
    let mut search = trials.search().clone();
    search.out.take_if(|_| trials.used() + trials.left() < search.budget);
    search
}
