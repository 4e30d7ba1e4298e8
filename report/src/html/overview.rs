//! Many runs or logs, as the page's scripts read them.

use serde_json::{Value, json};
use simwatch_monitors::{Report, Verdict};

use super::Page;
use crate::{
    AnalysisReport, DefectReport, LogResult, Render, RequirementTotals, ScenarioTotals,
    SuiteReport, counted, json_number, text,
};

/// How many failed runs are listed.
const LISTED: usize = 200;
/// How many results of a folder open into their detail. More would make the page too large.
const OPENED: usize = 300;

pub(crate) fn of_suite(suite: &SuiteReport) -> Page<'_> {
    let mut overview = totals(suite, "run");
    let bound = format!(
        "; the failure rate is at most {:.2}% with 95% confidence",
        100.0 * suite.failure_rate_bound()
    );
    overview["conclusion"] =
        (overview["conclusion"].as_str().unwrap_or_default().to_owned() + &bound).into();
    overview["subject"] = counted(suite.scenarios.len() as u64, "scenario").into();
    overview["grids"] = json!([scenario_grid(suite)]);
    overview["scores"] = suite.scenarios.iter().flat_map(scores).collect();
    Page::of_many(suite, overview, suite.details.iter().collect())
}

pub(crate) fn of_defects(report: &DefectReport) -> Page<'_> {
    let (sound, missed) = (&report.sound, report.missed());
    let catchers: Vec<String> = sound.requirements().into_iter().map(|it| it.name).collect();
    let rows = report.defects.iter().map(|defect| {
        let cells = catchers.iter().map(|name| match defect.count(name) {
            0 => Value::Null,
            runs => json!({ "result": "caught", "count": runs }),
        });
        // A column for each kind of failure would push the table off the screen.
        let others = defect.caught_by.iter().filter(|catcher| !catchers.contains(&catcher.0));
        let others: String = others.map(|(name, runs)| format!(", {name} in {runs}")).collect();
        json!({
            "name": defect.name,
            "result": if defect.caught_by.is_empty() { "missed" } else { "caught" },
            "note": counted(defect.runs, "run") + &others,
            "reproduce": defect.reproduce,
            "cells": cells.collect::<Value>(),
        })
    });
    let defects = grid("Runs in which each defect was caught", "defect", &catchers, rows.collect());

    let mut overview = totals(sound, "run");
    let (all, runs) = (report.defects.len(), counted(report.runs(), "run"));
    let mut parts = vec![format!("{} of {all} caught in {runs}", all - missed.len())];
    for (label, names) in
        [("missed", missed.join(", ")), ("caught no defect", report.caught_nothing().join(", "))]
    {
        parts.extend((!names.is_empty()).then(|| format!("{label}: {names}")));
    }
    parts.extend(partial(report.runs(), report.planned));
    overview["conclusion"] = parts.join("; ").into();
    overview["subject"] = counted(all as u64, "seeded defect").into();
    overview["grids"] = json!([defects, scenario_grid(sound)]);
    overview["grids"][1]["title"] = "Warnings with no defect".into();
    Page::of_many(report, overview, Vec::new())
}

pub(crate) fn of_analysis(analysis: &AnalysisReport) -> Page<'_> {
    let results = &analysis.results;
    let mut specs: Vec<String> = Vec::new();
    for result in results {
        if !specs.contains(&result.spec) {
            specs.push(result.spec.clone());
        }
    }
    let mut opened: Vec<usize> = (0..results.len()).collect();
    opened.sort_by_key(|index| std::cmp::Reverse(results[*index].report.verdict()));
    opened.truncate(OPENED);
    opened.sort_unstable();
    let details: Vec<&Report> = opened.iter().map(|index| &results[*index].report).collect();
    let numbered: Vec<_> =
        results.iter().enumerate().map(|(at, it)| (opened.binary_search(&at).ok(), it)).collect();
    let logs = numbered.chunk_by(|a, b| a.1.log == b.1.log).map(|of_log| {
        let cells = specs.iter().map(|spec| {
            let (detail, result) = of_log.iter().find(|(_, result)| result.spec == *spec)?;
            let (outcome, count) = (result.outcome().to_lowercase(), result.report.warnings());
            Some(json!({ "result": outcome, "count": count, "detail": detail }))
        });
        let gravest = of_log.iter().min_by_key(|(_, result)| {
            (std::cmp::Reverse(result.report.verdict()), result.outcome() != "ok")
        });
        json!({
            "name": of_log[0].1.log,
            "result": gravest.map(|(_, result)| result.outcome().to_lowercase()),
            "detail": gravest.and_then(|gravest| gravest.0),
            "cells": cells.collect::<Value>(),
        })
    });
    let logs: Vec<Value> = logs.collect();
    let mut overview = totals(&analysis.as_suite(), "check");
    overview["subject"] = counted(logs.len() as u64, "log").into();
    let mut notes = analysis.notes.clone();
    for report in &details {
        for note in report.notes.iter().cloned().chain(text::time_models(report)) {
            notes.extend((!notes.contains(&note)).then_some(note));
        }
    }
    notes.extend((results.len() > OPENED).then(|| {
        format!("{OPENED} of {} results open into their plots, the gravest first", results.len())
    }));
    overview["notes"] = notes.into();
    overview["grids"] = json!([grid("Warnings by log", "log", &specs, logs)]);
    let failed = numbered.iter().filter(|(_, it)| it.report.verdict() != Verdict::Satisfied);
    for (position, (detail, _)) in failed.take(LISTED).enumerate() {
        overview["failures"][position]["detail"] = (*detail).into();
    }
    overview["first"] = earliest_failure(results).into();
    Page::of_many(analysis, overview, details)
}

/// Among the results that failed, the place of the earliest violation in the first log that has one.
fn earliest_failure(results: &[LogResult]) -> Option<usize> {
    let failed = results.iter().filter(|it| it.report.verdict() != Verdict::Satisfied);
    let violated = (0..LISTED).zip(failed).filter_map(|(place, result)| {
        Some((place, &result.log, result.report.violations().first()?.1))
    });
    let (_, first_log, _) = violated.clone().next()?;
    Some(violated.filter(|it| it.1 == first_log).min_by_key(|it| it.2)?.0)
}

fn totals(suite: &SuiteReport, noun: &str) -> Value {
    let requirements = suite.requirements().into_iter().map(|totals| {
        let result = result(suite, &totals, |_| true);
        let RequirementTotals { name, warnings, checks, .. } = totals;
        json!({ "name": name, "result": result, "warnings": warnings, "checks": checks })
    });
    let mut failures = suite.to_json()["failures"].take();
    if let Some(listed) = failures.as_array_mut() {
        listed.truncate(LISTED);
        for (entry, run) in listed.iter_mut().zip(&suite.failures) {
            let is_it = |it: &Report| {
                it.subject == run.scenario && it.run.map(|facts| facts.seed) == run.seed
            };
            entry["detail"] = suite.details.iter().position(is_it).into();
        }
    }
    let mut parts = vec![
        format!("{} of {} failed", suite.failed(), counted(suite.runs(), noun)),
        counted(suite.warnings(), "warning"),
    ];
    let undecided = suite.failures.len() as u64 - suite.failed();
    parts.extend((undecided > 0).then(|| format!("{undecided} inconclusive")));
    parts.extend(partial(suite.runs(), suite.planned));
    json!({
        "conclusion": parts.join(", "),
        "requirements": requirements.collect::<Value>(),
        "failures": failures,
        "failure_count": suite.failures.len(),
        "notes": suite.notes,
        "scores": [],
    })
}

fn partial(done: u64, planned: u64) -> Option<String> {
    (done < planned).then(|| format!("interrupted after {done} of {planned}"))
}

/// What came of a requirement in the scenarios that pass a test.
fn result(
    suite: &SuiteReport,
    totals: &RequirementTotals,
    is_included: impl Fn(&str) -> bool,
) -> &'static str {
    let mut runs = suite.failures.iter().filter(|run| is_included(&run.scenario));
    match totals {
        RequirementTotals { breakdowns: 1.., .. } => "failed",
        _ if totals.warnings > totals.accepted => "violated",
        // With no warning, it is named only if it was undecided.
        _ if runs.any(|run| run.reasons.iter().any(|reason| reason.0 == totals.name)) => {
            "inconclusive"
        }
        RequirementTotals { accepted: 1.., .. } => "accepted",
        RequirementTotals { checks: 0, .. } => "not exercised",
        _ => "ok",
    }
}

fn scenario_grid(suite: &SuiteReport) -> Value {
    let names: Vec<String> = suite.requirements().into_iter().map(|totals| totals.name).collect();
    let rows = suite.scenarios.iter().map(|row| {
        let detail = suite.details.iter().position(|report| report.subject == row.name);
        let cells = names.iter().map(|name| {
            let totals = row.requirements.iter().find(|totals| totals.name == *name)?;
            let result = result(suite, totals, |scenario| scenario == row.name);
            Some(json!({ "result": result, "count": totals.warnings, "detail": detail }))
        });
        let failures = suite.failures.iter().filter(|run| run.scenario == row.name);
        let verdict = failures.map(|run| run.verdict).max().unwrap_or(Verdict::Satisfied);
        json!({
            "name": row.name,
            "result": verdict.to_string(),
            "note": format!("{} of {} failed", row.failed, counted(row.runs, "run")),
            "detail": detail,
            "cells": cells.collect::<Value>(),
        })
    });
    grid("Warnings by scenario", "scenario", &names, rows.collect())
}

fn grid(title: &str, row_noun: &str, columns: &[String], rows: Vec<Value>) -> Value {
    json!({ "title": title, "corner": row_noun, "columns": columns, "rows": rows })
}

fn scores(row: &ScenarioTotals) -> impl Iterator<Item = Value> {
    row.scores.iter().zip(&row.first_scores).map(|((name, mean), (_, values))| {
        json!({
            "score": name,
            "scenario": row.name,
            "mean": json_number(mean.mean),
            "margin": mean.margin().map(json_number),
            "values": values.iter().copied().map(json_number).collect::<Value>(),
        })
    })
}
