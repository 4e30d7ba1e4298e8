//! An analysis for a person: the details first, so that the health table is the last thing seen.

use simwatch_monitors::{MonitorReport, Region, SummaryValue, TriggerReport, Verdict};

use crate::{
    AnalysisReport, LogResult, Render, Statistics, counted, suite_render::last_line, table,
    table::printable,
};

/// How many regions of a trigger are listed, unless all findings are to be shown.
const LISTED: usize = 5;

pub(crate) fn report(report: &AnalysisReport) -> String {
    let mut sections: Vec<String> =
        report.results.iter().map(|result| details(result, report.is_brief)).collect();
    sections.extend([lines(&report.notes), health(&report.results), conclusion(report)]);
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn lines<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    texts.into_iter().flat_map(|text| text.lines()).map(|line| printable(line) + "\n").collect()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

fn details(result: &LogResult, is_brief: bool) -> String {
    let report = &result.report;
    let mut body = lines(&report.cut_short);
    body.extend(report.monitors.iter().map(|monitor| findings(monitor, report.all_findings)));
    if is_brief && body.is_empty() {
        return body;
    }
    if !is_brief {
        body += &statistics(&result.statistics);
        body.extend(
            result.extended_log.iter().map(|path| format!("extended log: {}\n", printable(path))),
        );
    }
    let heading = format!("{}, {}: {}", result.log, result.spec, result.outcome());
    format!("{}\n{}", printable(&heading), indented(&(body + &lines(&report.notes))))
}

fn findings(monitor: &MonitorReport, shows_all: bool) -> String {
    let listed = if shows_all { usize::MAX } else { LISTED };
    let fired = monitor.triggers.iter().filter(|trigger| trigger.firings > 0);
    let regions: String = fired.map(|trigger| regions(trigger, listed)).collect();
    if monitor.robustness.is_some() {
        return crate::text::details(monitor, shows_all);
    }
    // The regions stand for the warnings, and the statistics for the summary.
    let rest = MonitorReport {
        findings: Vec::new(),
        warnings: 0,
        summary: Default::default(),
        ..monitor.clone()
    };
    regions + &crate::text::details(&rest, shows_all)
}

fn regions(trigger: &TriggerReport, listed: usize) -> String {
    let heading = format!(
        "\"{}\": {} in {}; depends on {}",
        trigger.text,
        counted(trigger.firings, "firing"),
        counted(trigger.region_count, "region"),
        if trigger.signals.is_empty() {
            "no signal".to_owned()
        } else {
            trigger.signals.join(", ")
        },
    );
    let row = |Region { start, end, firings }: &Region| match firings {
        1 => format!("  at {start:.3}\n"),
        _ => format!("  {start:.3} to {end:.3}, {}\n", counted(*firings, "firing")),
    };
    let mut text = printable(&heading) + "\n";
    text.extend(trigger.regions.iter().take(listed).map(row));
    if let more @ 1.. = trigger.region_count - trigger.regions.len().min(listed) as u64 {
        text += &format!("  and {}; --all-findings lists them\n", counted(more, "more region"));
    }
    text
}

fn statistics(signals: &[Statistics]) -> String {
    if signals.is_empty() {
        return String::new();
    }
    let row = |signal: &Statistics| {
        let figures = [signal.min, signal.mean, signal.max, signal.last];
        let figures = figures
            .map(|figure| SummaryValue::from((signal.samples > 0).then_some(figure)).to_string());
        [signal.name.clone(), signal.samples.to_string()].into_iter().chain(figures).collect()
    };
    let header = ["signal", "samples", "min", "mean", "max", "last"].map(String::from).to_vec();
    table([header].into_iter().chain(signals.iter().map(row)))
}

/// A row for each log and a column for each specification.
fn health(results: &[LogResult]) -> String {
    let mut specs: Vec<&str> = Vec::new();
    for result in results {
        if !specs.contains(&&*result.spec) {
            specs.push(&result.spec);
        }
    }
    let row = |results: &[LogResult]| {
        let cell = |spec: &&str| {
            results.iter().find(|result| result.spec == **spec).map_or("-".to_owned(), cell)
        };
        [results[0].log.clone()].into_iter().chain(specs.iter().map(cell)).collect::<Vec<_>>()
    };
    let header = ["log"].iter().chain(&specs).map(|name| (*name).to_owned()).collect();
    table([header].into_iter().chain(results.chunk_by(|a, b| a.log == b.log).map(row)))
}

fn cell(result: &LogResult) -> String {
    let idle_in = |monitor: &MonitorReport| match &monitor.triggers[..] {
        [] => usize::from(!monitor.is_exercised()),
        triggers => triggers.iter().filter(|trigger| trigger.checks == 0).count(),
    };
    let idle: usize = result.report.monitors.iter().map(idle_in).sum();
    match (result.outcome(), result.report.warnings()) {
        ("ok", _) if idle > 0 => format!("ok, {idle} not exercised"),
        (outcome, 0) => outcome.to_owned(),
        (outcome, warnings) => format!("{outcome} ({warnings})"),
    }
}

fn conclusion(report: &AnalysisReport) -> String {
    let logs = || report.results.chunk_by(|a, b| a.log == b.log);
    let count =
        |test: fn(&LogResult) -> bool| logs().filter(|results| results.iter().any(test)).count();
    let mut totals = format!(
        "{} in {} of {}",
        counted(report.warnings(), "warning"),
        count(|result| result.report.warnings() > 0),
        counted(logs().count() as u64, "log"),
    );
    let doubts = [
        (count(|result| !result.is_checked()), "not checked"),
        (
            count(|result| result.is_checked() && result.report.verdict() == Verdict::Inconclusive),
            "inconclusive",
        ),
    ];
    totals.extend(
        doubts.iter().filter(|doubt| doubt.0 > 0).map(|(logs, what)| format!(", {logs} {what}")),
    );
    let never = report.as_suite().never_exercised();
    if report.requires_exercise && !never.is_empty() {
        totals += &printable(&format!(", never put to the test: {}", never.join(", ")));
    }
    last_line(report.overall(), &totals, report.results.len() as u64, report.planned) + "\n"
}
