use proptest::prelude::*;
use simwatch_diagnostics::Source;
use simwatch_monitors::{MonitorReport, Semantics, SignalMonitor, SignalOptions, Verdict};
use simwatch_payloads::{
    Time,
    signals::{Batch, Column, SignalType, Trace},
};
use simwatch_stl::{Formula, Specification};

use crate::{
    cases::{Case, always, case, config, short_case},
    reference::{After, Grid},
    same, trace,
};

const DOORS: &str = r#"
# Doors and drive
const CREEP = 0.1 / 2
const PROMPTLY = 200ms
let moving = abs(speed) > CREEP

require R-T1 "The car does not move with a door open": G(door != Closed -> !moving)
require opens:
    G(rise(door == Opening)
        -> F[0, PROMPTLY] door == Open)
require never_used: G(speed > 9 -> door == Closed)
"#;

fn parse(text: &str) -> Specification {
    Specification::parse(Source::new("doors.stl", text)).unwrap()
}

#[test]
fn a_file_reports_on_each_requirement_and_warns_as_soon_as_it_can() {
    let mut doors = parse(DOORS);
    let empty = Trace::from_signal([], "speed", [0.0; 0])
        .unwrap()
        .with_signal("door", Column::from_iter([]))
        .unwrap();
    let options = SignalOptions { semantics: Semantics::Held, ..SignalOptions::default() };
    assert_eq!(
        doors.start(&options, &mut |name| Ok(empty.signal(name)?.signal_type())).unwrap(),
        ["speed", "door"]
    );
    let mut feed = |millis, speed: f64, door| {
        let columns = vec![[speed].into(), Column::from_iter([door])];
        doors.feed(&Batch::new(vec![Time::millis(millis).as_nanos()], columns)).unwrap();
        doors.take_findings()
    };
    assert_eq!((feed(0, 1.0, "Closed"), feed(1000, 0.0, "Opening")), (vec![], vec![]));
    let warned = feed(1100, 0.5, "Opening");
    assert_eq!((&*warned[0].0, warned[0].1.time), ("R-T1", Time::millis(1100)));
    assert!(
        warned[0].1.message.contains("(door = Opening)")
            && warned[0].1.message.contains("(speed = 0.5)")
    );
    doors.advance_to(Time::millis(1199).as_nanos());
    assert_eq!(doors.take_findings(), []);
    doors.advance_to(Time::millis(1200).as_nanos());
    assert_eq!(doors.take_findings()[0].1.time, Time::secs(1));

    let reports = doors.finish();
    let summary: Vec<_> =
        reports.iter().map(|report| (&*report.name, report.warnings, report.checks)).collect();
    assert_eq!(summary, [("R-T1", 1, 2), ("opens", 1, 1), ("never_used", 0, 0)]);
    assert_eq!(reports[0].requirement, "The car does not move with a door open");
    assert_eq!(reports[0].robustness.as_ref().unwrap().value, -0.45);
}

#[test]
fn named_parts_in_the_style_of_rtamt() {
    let text = "specification demo\ninput float x\ninput float y\noutput float out\nconst int T = 1\n\
                asked = x >= 1; answered = eventually[0:T](y >= 1);\nout = always(asked implies answered)";
    let signals = trace(&[("x", &[0.0, 3.0, 0.0, 0.0]), ("y", &[0.0, 0.0, 4.0, 0.0])]);
    let file = parse(text);
    let [(requirement, formula)] = file.requirements() else {
        panic!("only `out` is a requirement")
    };
    assert_eq!((&*requirement.id, formula.robustness(&signals)), ("out", Ok(1.0)));
}

#[test]
fn mistakes_in_a_file_name_their_line() {
    for (text, line, message) in [
        ("let a = x > 0\nlet a = x > 1\nG a", Some(2), "defined twice"),
        ("require r: G(a)\nlet a = x > 0", Some(1), "used before"),
        ("\nconst c = x + 1\nG(x > c)", Some(2), "only a constant"),
        ("const t = 1s\n\nG(x > t)", Some(3), "length of time"),
        ("require G(x > 0)", Some(1), "expected `:`"),
        ("# nothing\nlet a = x > 0", None, "no requirement"),
    ] {
        let error = Specification::parse(Source::new("doors.stl", text)).unwrap_err();
        assert!(
            error.line() == line
                && error.file() == Some("doors.stl")
                && error.message().contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_monitor_that_saw_nothing_does_not_pass() {
    let mut monitor = parse("G(x > 0)");
    assert_eq!(monitor.finish()[0].verdict(), Verdict::Inconclusive);
    monitor.start(&SignalOptions::default(), &mut |_| Ok(SignalType::Float)).unwrap();
    assert!(monitor.feed(&Batch::new(vec![1, 0], vec![[1.0, 1.0].into()])).is_err());
    let report = monitor.finish().remove(0);
    assert_eq!((report.verdict(), report.is_exercised()), (Verdict::Inconclusive, false));
}

#[test]
fn a_variant_that_never_occurs_is_pointed_out() {
    let gears =
        Trace::from_signal([0.0, 1.0], "gear", Column::from_iter(["Park", "Drive"])).unwrap();
    let mut monitor = parse("G(gear != Revers & (gear == Park | 'Drive' == gear))");
    let report = monitor.check_trace(&gears, &SignalOptions::default()).unwrap().remove(0);
    assert_eq!((report.verdict(), report.message_count), (Verdict::Satisfied, 1));
    assert!(report.messages[0].message.starts_with("`gear` is never `Revers`"));
}

#[test]
fn a_long_stream_counts_and_explains_every_warning() {
    let times: Vec<f64> = (0..60_000).map(f64::from).collect();
    let wave = |at: f64| times.iter().map(|time| f64::from(time % 100.0 == at)).collect::<Vec<_>>();
    let pulses =
        Trace::from_signal(&times, "a", wave(10.0)).unwrap().with_signal("b", wave(17.0)).unwrap();
    for semantics in Semantics::ALL {
        let options =
            SignalOptions { semantics, keep_all_findings: true, ..SignalOptions::default() };
        let report =
            parse("G(a >= 1 -> G[0,9] b < 1)").check_trace(&pulses, &options).unwrap().remove(0);
        assert_eq!((report.warnings, report.checks), (600, 600));
        let last = &report.findings[599];
        assert_eq!(last.time, Time::secs(59_910));
        assert_eq!(
            last.message, "`a >= 1` is true at 59910 (a = 1); `b < 1` is false at 59917 (b = 1)",
            "{semantics}"
        );
    }
}

/// The report, and how many rows had been fed when the first warning came.
fn stream(case: &Case, batch: usize) -> (MonitorReport, Option<usize>) {
    let (trace, mut monitor, mut first) = (case.trace(), Specification::from(case.formula()), None);
    let options = SignalOptions {
        time_base: trace.time_base(),
        semantics: case.semantics,
        keep_all_findings: true,
        keep_robustness_signal: batch == 3,
        ..SignalOptions::default()
    };
    let rows =
        trace.select(monitor.start(&options, &mut |_| Ok(SignalType::Float)).unwrap()).unwrap();
    let mut taken = 0;
    for from in (0..rows.len()).step_by(batch) {
        monitor.feed(&rows.slice(from..rows.len().min(from + batch))).unwrap();
        taken += monitor.take_findings().len();
        first = first.or((taken > 0).then_some(from + batch));
    }
    let report = monitor.finish().remove(0);
    assert_eq!(taken + monitor.take_findings().len(), report.findings.len());
    (report, first)
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn a_stream_equals_the_whole_trace(case in prop_oneof![6 => short_case(), 1 => case(Semantics::Dense, 9, 3), 1 => case(Semantics::Discrete, 200, 20)]) {
        let (formula, (report, _)): (Formula, _) = (case.formula(), stream(&case, 3));
        let (outcome, robustness) = (formula.check(&case.trace()).unwrap(), report.robustness.as_ref().unwrap());
        prop_assert_eq!((report.verdict(), report.checks, &report.inconclusive), (outcome.verdict, outcome.checks, &outcome.reason));
        prop_assert!(same(robustness.value, outcome.robustness.value));
        prop_assert_eq!(&robustness.violations, &outcome.robustness.violations);
        let signal = formula.robustness_signal(&case.trace()).unwrap();
        prop_assert!(robustness.signal.as_ref().unwrap().iter().zip(signal).all(|(a, b)| same(a.1, b)));
        prop_assert_eq!(stream(&case, 1).0.findings, report.findings);
    }

    #[test]
    fn the_first_warning_comes_as_soon_as_the_data_decides(mut case in case(Semantics::Discrete, 14, 4)) {
        case.tree = always(case.tree);
        let is_decided = |rows: &usize| {
            Grid::new(&case.rows[..*rows], case.semantics).at_rows(&case.tree, After::More(true))[0].truth == Some(false)
        };
        prop_assert_eq!(stream(&case, 1).1, (1..=case.rows.len()).find(is_decided));
    }
}
