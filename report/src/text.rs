use simwatch_monitors::{Finding, MonitorReport, Report, Summary, Verdict};
use simwatch_payloads::Time;

use crate::table::{counted, printable, printable_lines, table};

/// A monitor's first warning comes with its history, and this many in all are listed.
pub(crate) const LISTED: usize = 5;
/// A longer summary would make the table too wide, and goes below it.
const SUMMARY_WIDTH: usize = 40;

pub(crate) fn report(report: &Report) -> String {
    let mut sections = vec![heading(report), columns(&report.metrics)];
    if !report.monitors.is_empty() {
        sections.push(monitor_table(&report.monitors));
    }
    sections.extend(report.monitors.iter().map(|monitor| details(monitor, report.all_findings)));
    for failure in &report.failures {
        let message = printable_lines(&failure.finding.message);
        let finding = Finding { message, ..failure.finding.clone() };
        sections.push(format!("FAILURE ({}) {finding}\n", failure.kind));
    }
    sections.push(conclusion(report));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn heading(report: &Report) -> String {
    let facts = report.run.map(|run| {
        format!(
            ": seed {}, {:.3} simulated, fingerprint {:016x}",
            run.seed, run.simulated, run.fingerprint
        )
    });
    let notes: String = report
        .notes
        .iter()
        .chain(&time_models(report))
        .map(|note| format!("{}\n", printable(note)))
        .collect();
    format!("{}{}\n{notes}", printable(&report.subject), facts.unwrap_or_default())
}

fn columns(values: &Summary) -> String {
    let cells: Vec<_> =
        values.iter().map(|(name, value)| [format!("  {name}"), value.to_string()]).collect();
    table(cells.chunks(3).map(<[_]>::concat))
}

pub(crate) fn outcome(monitor: &MonitorReport) -> &'static str {
    match monitor.verdict() {
        Verdict::Violated if monitor.failure.is_some() => "FAILED",
        Verdict::Violated => "VIOLATED",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Satisfied if monitor.warnings > 0 => "accepted",
        Verdict::Satisfied if monitor.is_exercised() => "ok",
        Verdict::Satisfied => "not exercised",
    }
}

fn monitor_table(monitors: &[MonitorReport]) -> String {
    let header =
        ["monitor", "result", "warnings", "  checks", "summary", "requirement"].map(String::from);
    let rows = monitors.iter().map(|monitor| {
        let mut summary =
            Some(monitor.summary.to_string()).filter(|text| text.len() <= SUMMARY_WIDTH);
        if monitor.open > 0 {
            let open = format!("{} open at the end", monitor.open);
            summary = Some(
                summary
                    .filter(|text| !text.is_empty())
                    .map_or(open.clone(), |text| format!("{text}, {open}")),
            );
        }
        let [warnings, checks] =
            [monitor.warnings, monitor.checks].map(|count| format!("{count:8}"));
        let (name, requirement) = (monitor.name.clone(), monitor.requirement.clone());
        [
            name,
            outcome(monitor).to_owned(),
            warnings,
            checks,
            summary.unwrap_or_default(),
            requirement,
        ]
    });
    table([header].into_iter().chain(rows))
}

/// All that a monitor has to say beyond its row of the table.
pub(crate) fn details(monitor: &MonitorReport, all_findings: bool) -> String {
    let (name, mut text) = (printable(&monitor.name), String::new());
    if monitor.summary.to_string().len() > SUMMARY_WIDTH {
        text += &format!("{name}:\n{}", columns(&monitor.summary));
    }
    if let Some(signal) =
        monitor.robustness.as_ref().and_then(|robustness| robustness.signal.as_ref())
    {
        let rows = signal.iter().map(|(time, value)| [time.to_string(), value.to_string()]);
        text +=
            &table([["time".to_owned(), format!("robustness of {name}")]].into_iter().chain(rows));
    }
    let remarks = [
        ("FAILED: it", &monitor.failure),
        ("is inconclusive:", &monitor.inconclusive),
        ("is accepted:", &monitor.accepted),
    ];
    for (label, remark) in remarks {
        text.extend(
            remark.as_ref().map(|remark| format!("{name} {label} {}\n", printable_lines(remark))),
        );
    }
    let listed = if all_findings { usize::MAX } else { LISTED };
    for (label, noun, findings, total) in [
        ("WARNING", "more warning", &monitor.findings, monitor.warnings),
        ("message", "more message", &monitor.messages, monitor.message_count),
    ] {
        for (index, finding) in findings.iter().take(listed).enumerate() {
            let brief = Finding::new(finding.time, &finding.message);
            let shown = if index == 0 || all_findings { finding } else { &brief };
            text += &format!("{label} [{name}] {}\n", with_history(shown));
        }
        if let more @ 1.. = total - findings.len().min(listed) as u64 {
            text += &format!("  and {}; --all-findings lists them\n", counted(more, noun));
        }
    }
    text
}

pub(crate) fn with_history(finding: &Finding) -> String {
    Finding { message: printable(&finding.message), ..finding.clone() }.to_string()
}

/// As in `3 warnings, stranded`.
pub(crate) fn totals(report: &Report) -> String {
    let count = |test: fn(&MonitorReport) -> bool| {
        report.monitors.iter().filter(|m| test(m)).count() as u64
    };
    let accepted: u64 =
        report.monitors.iter().filter(|m| m.accepted.is_some()).map(|m| m.warnings).sum();
    let mut parts = vec![counted(report.warnings(), "warning")];
    if accepted > 0 {
        parts.push(format!("{accepted} of them accepted"));
    }
    parts.extend(report.failures.iter().map(|failure| failure.kind.clone()));
    if let failed @ 1.. = count(|monitor| monitor.failure.is_some()) {
        parts.push(counted(failed, "failed monitor"));
    }
    if let idle @ 1.. = count(|monitor| !monitor.is_exercised()) {
        parts.push(format!(
            "{idle} of {} not exercised",
            counted(report.monitors.len() as u64, "requirement")
        ));
    }
    if report.monitors.is_empty() {
        parts.push("no monitors".to_owned());
    }
    parts.extend(report.cut_short.clone());
    parts.join(", ")
}

fn conclusion(report: &Report) -> String {
    let mut text = format!("{}: {}\n", report.verdict().to_string().to_uppercase(), totals(report));
    if let Some(command) =
        report.reproduce.as_ref().filter(|_| report.verdict() == Verdict::Violated)
    {
        text += &format!("reproduce: {command}\n");
        text.extend(trace_flags(report).map(|flags| format!("to see it happen, add: {flags}\n")));
    }
    text
}

/// The flags that trace the seconds before a simulation's first warning.
fn trace_flags(report: &Report) -> Option<String> {
    report.run?;
    // A formula explains itself, and has no handlers to trace.
    let firsts = report
        .monitors
        .iter()
        .filter(|monitor| monitor.robustness.is_none())
        .filter_map(|monitor| Some((monitor.findings.first()?.time, &monitor.name)));
    let (time, name) = firsts.min()?;
    let from = (time - Time::secs(5)).max(Time::ZERO);
    Some(format!(
        "--trace {} --from {from} --until {time} --stop-on-warning",
        shlex::try_quote(name).ok()?
    ))
}

/// A warning as it is printed the moment that it is known.
pub fn warning_line(requirement: &str, finding: &Finding) -> String {
    format!(
        "WARNING [{}] {}\n",
        printable(requirement),
        with_history(&Finding::new(finding.time, &finding.message))
    )
}

/// How the formulas' times and bounds were read.
pub(crate) fn time_models(report: &Report) -> Vec<String> {
    let mut lines: Vec<String> = report
        .monitors
        .iter()
        .filter_map(|monitor| monitor.robustness.as_ref())
        .map(|robustness| {
            let unit =
                if robustness.in_seconds { "seconds" } else { "the units of the time column" };
            format!(
                "note: {} time; times, and bounds with no unit, are in {unit}",
                robustness.semantics
            )
        })
        .collect();
    lines.dedup();
    lines
}
