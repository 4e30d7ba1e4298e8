use serde_json::{Value, json};
use simwatch_monitors::{
    Failure, Finding, MonitorReport, Report, Summary, SummaryValue, TriggerReport,
};

/// JSON has no infinity or NaN, so those are strings.
pub fn json_number(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().to_lowercase().into() }
}

pub(crate) fn report(report: &Report) -> Value {
    let mut object = json!({
        "subject": report.subject,
        "verdict": report.verdict().to_string(),
        "warnings": report.warnings(),
    });
    if let Some(run) = report.run {
        object["seed"] = run.seed.into();
        object["simulated_seconds"] = run.simulated.as_secs_f64().into();
        object["fingerprint"] = format!("{:016x}", run.fingerprint).into();
    }
    if report.run.is_some() || report.metrics.iter().next().is_some() {
        object["metrics"] = summary(&report.metrics);
    }
    if let ([only], None) = (&report.monitors[..], report.run) {
        add_robustness(&mut object, only, true);
    }
    object["monitors"] = report
        .monitors
        .iter()
        .map(|entry| {
            let mut described = monitor(entry);
            add_robustness(&mut described, entry, object.get("robustness_signal").is_none());
            described
        })
        .collect();
    object["failures"] = report.failures.iter().map(failure).collect();
    object["notes"] = json!(report.notes);
    object["cut_short"] = json!(report.cut_short);
    object["reproduce"] = json!(report.reproduce);
    object
}

fn monitor(monitor: &MonitorReport) -> Value {
    json!({
        "name": monitor.name,
        "requirement": monitor.requirement,
        "result": crate::text::outcome(monitor).to_lowercase(),
        "warnings": monitor.warnings,
        "checks": monitor.checks,
        "open": monitor.open,
        "summary": summary(&monitor.summary),
        "findings": monitor.findings.iter().map(finding).collect::<Value>(),
        "message_count": monitor.message_count,
        "messages": monitor.messages.iter().map(finding).collect::<Value>(),
        "failure": monitor.failure,
        "inconclusive": monitor.inconclusive,
        "accepted": monitor.accepted,
        "triggers": monitor.triggers.iter().map(trigger).collect::<Value>(),
    })
}

fn trigger(trigger: &TriggerReport) -> Value {
    let regions = trigger.regions.iter().map(|region| {
        json!({ "start": region.start.as_secs_f64(), "end": region.end.as_secs_f64(), "firings": region.firings })
    });
    json!({
        "name": trigger.name,
        "text": trigger.text,
        "signals": trigger.signals,
        "checks": trigger.checks,
        "firings": trigger.firings,
        "region_count": trigger.region_count,
        "regions": regions.collect::<Value>(),
    })
}

fn failure(failure: &Failure) -> Value {
    let mut object = finding(&failure.finding);
    object["kind"] = failure.kind.as_str().into();
    object
}

pub(crate) fn finding(finding: &Finding) -> Value {
    let history = finding.history.iter().map(|change| {
        json!({ "time": change.time.as_secs_f64(), "name": change.name, "value": change.value })
    });
    json!({ "time": finding.time.as_secs_f64(), "message": finding.message, "history": history.collect::<Value>() })
}

fn summary(summary: &Summary) -> Value {
    let value = |value: &SummaryValue| match value {
        SummaryValue::None => Value::Null,
        SummaryValue::Bool(value) => json!(value),
        SummaryValue::Int(value) => json!(value),
        SummaryValue::Float(value) => json_number(*value),
        SummaryValue::Time(value) => json!(value.as_secs_f64()),
        SummaryValue::Text(value) => json!(value),
    };
    summary.iter().map(|(name, entry)| (name, value(entry))).collect()
}

fn add_robustness(object: &mut Value, monitor: &MonitorReport, with_signal: bool) {
    let Some(robustness) = &monitor.robustness else { return };
    let violations = robustness.violations.iter().map(|interval| json!({ "start": json_number(interval.start), "end": json_number(interval.end) }));
    object["semantics"] = robustness.semantics.name().into();
    object["in_seconds"] = robustness.in_seconds.into();
    object["robustness"] = json_number(robustness.value);
    object["violations"] = violations.collect();
    object["violation_count"] = robustness.violation_count.into();
    if let Some(signal) = robustness.signal.as_ref().filter(|_| with_signal) {
        object["robustness_signal"] = signal.iter().map(|sample| json_number(sample.1)).collect();
        object["robustness_times"] = signal.iter().map(|sample| json_number(sample.0)).collect();
    }
}
