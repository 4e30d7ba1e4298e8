//! JUnit XML: a test suite for each scenario, with a test case for each requirement.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use simwatch_monitors::Verdict;

use crate::{FailedRun, ScenarioTotals, SuiteReport, counted};

pub(crate) fn document(suites: Vec<TestSuite>) -> String {
    let mut document = quick_junit::Report::new("simwatch");
    document.add_test_suites(suites);
    document.to_string().expect("memory takes any write")
}

pub(crate) fn of_suite(report: &SuiteReport) -> Vec<TestSuite> {
    let mut suites: Vec<TestSuite> =
        report.scenarios.iter().map(|row| of_scenario(report, row)).collect();
    let mut whole = Vec::new();
    if report.is_partial() {
        whole.push(("complete".to_owned(), partial(report.runs(), report.planned)));
    } else if report.requires_exercise {
        let never = report.never_exercised().into_iter();
        whole.extend(never.map(|name| {
            (format!("{name} is exercised"), failure("no run put it to the test", ""))
        }));
    }
    suites.extend((!whole.is_empty()).then(|| suite("suite", whole)));
    suites
}

fn of_scenario(report: &SuiteReport, row: &ScenarioTotals) -> TestSuite {
    let failures: Vec<&FailedRun> =
        report.failures.iter().filter(|run| run.scenario == row.name).collect();
    let status = |is_mine: &dyn Fn(&str) -> bool, may_fail: bool| {
        let runs: Vec<_> = failures
            .iter()
            .filter(|run| run.reasons.iter().any(|reason| is_mine(&reason.0)))
            .collect();
        let (_, first) = runs.first()?.reasons.iter().find(|reason| is_mine(&reason.0))?;
        let message = format!("in {} of {}, first {first}", runs.len(), counted(row.runs, "run"));
        let is_violated = may_fail && runs.iter().any(|run| run.verdict == Verdict::Violated);
        let kind = if is_violated { NonSuccessKind::Failure } else { NonSuccessKind::Error };
        Some(non_success(
            kind,
            &message,
            &runs.iter().map(|run| run.describe()).collect::<String>(),
        ))
    };
    let requirements = row.requirements.iter().map(|totals| {
        let mut otherwise =
            if totals.checks == 0 { TestCaseStatus::skipped() } else { TestCaseStatus::success() };
        otherwise.set_message("not exercised");
        let may_fail = totals.warnings > totals.accepted || totals.breakdowns > 0;
        (totals.name.clone(), status(&|name| name == totals.name, may_fail).unwrap_or(otherwise))
    });
    // Brake trips, stranded people and unmet expectations belong to no monitor.
    let own = status(&|name| row.requirements.iter().all(|totals| totals.name != name), true);
    suite(
        &row.name,
        [("run".to_owned(), own.unwrap_or(TestCaseStatus::success()))]
            .into_iter()
            .chain(requirements),
    )
}

pub(crate) fn suite(
    name: &str,
    cases: impl IntoIterator<Item = (String, TestCaseStatus)>,
) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for (case, status) in cases {
        let mut case = TestCase::new(case, status);
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}

pub(crate) fn partial(done: u64, planned: u64) -> TestCaseStatus {
    non_success(
        NonSuccessKind::Error,
        &format!("partial: interrupted after {done} of {planned} runs"),
        "",
    )
}

pub(crate) fn failure(message: &str, description: &str) -> TestCaseStatus {
    non_success(NonSuccessKind::Failure, message, description)
}

fn non_success(kind: NonSuccessKind, message: &str, description: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message).set_description(description);
    status
}
