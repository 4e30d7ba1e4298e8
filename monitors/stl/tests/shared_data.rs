//! Cases on which independent evaluators agree, and cases that other tools get wrong. They lie in
//! `../shared` beside the repository.

use serde_json::Value;
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Semantics, Verdict};
use simwatch_payloads::signals::{TimeBase, Trace};
use simwatch_stl::Formula;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn trace(case: &Value) -> Result<Trace<'static>, Diagnostic> {
    let times = case["times"].as_array().unwrap();
    let mut trace = match times.iter().map(Value::as_i64).collect::<Option<Vec<_>>>() {
        Some(ticks) => Trace::from_ticks(TimeBase::unitless(0), ticks)?,
        None => Trace::new(times.iter().map(number).collect::<Vec<_>>())?,
    };
    for (name, values) in case["signals"].as_object().unwrap() {
        trace = trace
            .with_signal(name, values.as_array().unwrap().iter().map(number).collect::<Vec<_>>())?;
    }
    Ok(trace)
}

fn check(case: &Value) {
    let id = &case["id"];
    let semantics = if case["interpolation"] == "step" {
        Semantics::Held
    } else {
        case["time_model"].as_str().unwrap().parse().unwrap()
    };
    let formula =
        Formula::parse(case["formula"].as_str().unwrap()).unwrap().with_semantics(semantics);
    let outcome = trace(case).and_then(|trace| formula.check(&trace));
    if case["expect_error"] == true {
        return assert!(
            !outcome.is_ok_and(|outcome| outcome.verdict == Verdict::Satisfied),
            "{id}"
        );
    }
    let (trace, outcome) = (trace(case).unwrap(), outcome.unwrap());
    let agrees = |value: f64, expected: &Value| {
        expected.is_null()
            || value == number(expected)
            || (value - number(expected)).abs() / number(expected).abs().max(1.0) <= 1e-9
    };
    for value in [formula.robustness(&trace).unwrap(), outcome.robustness.value] {
        assert!(agrees(value, &case["robustness"]), "{id}: {value}");
    }
    let (signal, expected) =
        (formula.robustness_signal(&trace).unwrap(), case["robustness_signal"].as_array().unwrap());
    assert!(
        signal.len() == expected.len() && signal.iter().zip(expected).all(|(a, b)| agrees(*a, b)),
        "{id}: {signal:?}"
    );
    if let Some(satisfied) = case["satisfied"].as_bool() {
        assert_eq!(
            outcome.verdict,
            if satisfied { Verdict::Satisfied } else { Verdict::Violated },
            "{id}"
        );
    }
}

fn check_file(name: &str, cases: usize) {
    let path = format!("{}/../../../shared/data/stl/{name}", env!("CARGO_MANIFEST_DIR"));
    match std::fs::read_to_string(&path) {
        Ok(text) => assert_eq!(
            text.lines().map(|line| check(&serde_json::from_str(line).unwrap())).count(),
            cases
        ),
        Err(error) if std::env::var_os("SIMWATCH_REQUIRE_SHARED").is_some() => {
            panic!("{path}: {error}")
        }
        Err(_) => eprintln!("skipped: there is no {path}"),
    }
}

#[test]
fn oracle_cases() {
    check_file("oracle-public.jsonl", 400);
}

#[test]
fn tricky_cases() {
    check_file("tricky.jsonl", 48);
}
