//! One run or log, as the page's scripts read it.

use serde_json::{Value, json};
use simwatch_monitors::{Finding, MonitorReport, Report, Shape, Summary};

use super::plots::{Figure, Plot, origin, stretches};
use crate::{json, json_number, text};

/// `listed` is how many warnings of each monitor to list.
pub(super) fn describe(report: &Report, listed: usize) -> Value {
    let figure = Figure::of(report);
    let warning = |requirement: &str, finding: &Finding| {
        let mut described = json::finding(finding);
        described["requirement"] = requirement.into();
        described["plots"] = figure.cited(requirement, finding).into();
        described
    };
    let failures = report.failures.iter().map(|it| warning(&it.kind, &it.finding));
    let warnings = report.monitors.iter().flat_map(|monitor| {
        monitor.findings.iter().take(listed).map(|finding| warning(&monitor.name, finding))
    });
    let judges = figure.judges.iter().map(|judge| {
        json!({
            "requirement": judge.requirement,
            "trigger": judge.trigger,
            "health": judge.health.label(),
            "regions": judge.regions,
        })
    });
    let facts = report.run.into_iter().flat_map(|run| {
        let fingerprint = format!("fingerprint {:016x}", run.fingerprint);
        [format!("seed {}", run.seed), format!("{:.3} simulated", run.simulated), fingerprint]
    });
    let mut formulas = report.monitors.iter().filter_map(|monitor| monitor.robustness.as_ref());
    json!({
        "subject": report.subject,
        "verdict": report.verdict().to_string(),
        "conclusion": text::totals(report),
        "facts": facts.collect::<Value>(),
        "notes": report.notes.iter().cloned().chain(text::time_models(report)).collect::<Value>(),
        "reproduce": report.reproduce,
        "metrics": figures(&report.metrics),
        "requirements": report.monitors.iter().map(requirement).collect::<Value>(),
        "failures": report.failures.iter().map(|it| it.kind.as_str()).collect::<Value>(),
        "warnings": failures.chain(warnings).collect::<Value>(),
        "span": figure.span,
        "origin": origin(figure.span),
        "in_seconds": formulas.all(|formula| formula.in_seconds),
        "judges": judges.collect::<Value>(),
        "plots": figure.plots.iter().map(|it| plot(&figure, it)).collect::<Value>(),
        "shown": figure.shown,
    })
}

fn requirement(monitor: &MonitorReport) -> Value {
    let triggers = monitor.triggers.iter().map(|trigger| {
        json!({ "text": trigger.text, "checks": trigger.checks, "warnings": trigger.firings })
    });
    let remarks =
        [&monitor.failure, &monitor.inconclusive, &monitor.accepted].into_iter().flatten();
    let open = (monitor.open > 0).then(|| format!("{} open at the end", monitor.open));
    let messages = monitor.messages.iter().take(text::LISTED).map(|it| it.message.clone());
    json!({
        "name": monitor.name,
        "text": monitor.requirement,
        "result": text::outcome(monitor).to_lowercase(),
        "warnings": monitor.warnings,
        "checks": monitor.checks,
        "summary": figures(&monitor.summary),
        "remarks": remarks.cloned().chain(open).chain(messages).collect::<Value>(),
        "triggers": triggers.collect::<Value>(),
    })
}

fn figures(summary: &Summary) -> Value {
    summary.iter().map(|(name, value)| json!([name, value.to_string()])).collect()
}

fn plot(figure: &Figure<'_>, plot: &Plot<'_>) -> Value {
    let series = plot.series;
    let shape = match series.shape() {
        Shape::Sampled => "sampled",
        Shape::Held => "held",
        Shape::Events => "events",
    };
    let gaps = stretches(series, figure.span.1).filter(|stretch| stretch.2.is_nan());
    json!({
        "name": plot.title,
        "shape": shape,
        "health": figure.health(plot).label(),
        "is_robustness": plot.is_robustness,
        "is_thinned": series.is_thinned(),
        "samples": series.samples(),
        "labels": series.labels(),
        "judges": plot.judges,
        "levels": plot.levels,
        "window": plot.window,
        "moving_bounds": plot.moving_bounds,
        "gaps": gaps.map(|(start, end, _)| json!([start, end])).collect::<Value>(),
        "times": series.points().iter().map(|point| point.0).collect::<Value>(),
        "values": series.points().iter().map(|point| short(point.1)).collect::<Value>(),
    })
}

/// A whole number in full, and any other to nine digits.
fn short(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 {
        return (value as i64).into();
    }
    json_number(format!("{value:.8e}").parse().unwrap_or(value))
}
