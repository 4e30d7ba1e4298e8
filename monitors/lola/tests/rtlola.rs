use simwatch_lola::Dialect;
use simwatch_monitors::{SignalMonitor, SignalOptions};
use simwatch_payloads::{
    Time,
    signals::{Batch, Trace},
};

use crate::support::{check, parse, said, table, values};

const TICKS: &str = "input a: Int64 trigger @1Hz a.hold(or: 0) >= 0 \"tick\"";

#[test]
fn the_clock_starts_at_zero_but_for_dates() {
    assert_eq!(parse(TICKS).dialect(), Dialect::RtLola);
    assert_eq!(said(TICKS, "time,a \n 2.5,1 \n 3,1"), ["1s tick", "2s tick", "3s tick"]);
    assert_eq!(said(TICKS, "time,a \n 1700000000.5,1 \n 1700000002,1"), ["1700000001.5s tick"]);
    let options = SignalOptions { starts_at_first_row: true, ..SignalOptions::default() };
    let report =
        parse(TICKS).monitor().check_trace(&table("time,a \n 2.5,1 \n 4,1"), &options).unwrap();
    assert_eq!(
        report[0].findings.iter().map(|finding| finding.time).collect::<Vec<_>>(),
        [Time::millis(3500)]
    );
}

#[test]
fn ticks_go_on_while_no_row_comes() {
    let mut monitor = parse(TICKS).monitor();
    monitor
        .start(&SignalOptions::default(), &mut |_| Ok(simwatch_payloads::signals::SignalType::Int))
        .unwrap();
    monitor.feed(&Batch::new(vec![0], vec![[1_i64].into()])).unwrap();
    monitor.advance_to(Time::secs(2).as_nanos());
    assert_eq!(monitor.take_findings().len(), 2);
    assert_eq!(monitor.finish()[0].warnings, 2);
}

#[test]
fn a_gap_of_endless_ticks_is_refused() {
    let text = "input a: Int64 trigger @1kHz a.hold(or: 0) > 1";
    let error = parse(text).check(&table("time,a \n 0,1 \n 90000000,1")).unwrap_err();
    assert!(error.hints()[0].contains("--time-unit"), "{error}");
}

#[test]
fn rates_that_are_no_whole_nanoseconds_do_not_drift() {
    let text = "input a: Int64 output fast @3Hz := fast.last(or: 0) + 1 output slow @1Hz := fast";
    assert_eq!(values(text, "time,a \n 0,0 \n 3,0", "slow"), [3.0, 6.0, 9.0]);
}

#[test]
fn triggers_format_values_and_have_instances() {
    let text = r#"
        import regex
        input who: String, x: Float32
        output pair := (x, (who, x > 0.1))
        trigger(name) spawn with who eval when who == name && who.matches(regex: "^p") with "{{}} {} {{}}".format(pair, pair.1.0)
    "#;
    let log = "who,x \n pump,0.1 \n valve,1 \n pump,5";
    assert_eq!(
        said(text, log),
        ["0s (0.1, (pump, false)) {} pump", "2s (5, (pump, true)) {} pump"]
    );
}

#[test]
fn the_first_clause_that_holds_wins() {
    let text = "input a: Int64, b: Int64 output c eval @a when a > 1 with a eval @b with -b";
    assert_eq!(values(text, "a,b \n 2,5 \n 1,6 \n #,7 \n 1,#", "c"), [2.0, -6.0, -7.0]);
}

#[test]
fn part_of_a_key_selects_every_instance_that_has_it() {
    let text = "
        input bus: Int64, node: Int64, reset: Int64
        output seen(b, n) spawn with (bus, node)
          eval @bus when bus == b with seen(b, n).last(or: 0) + 1
          close when n == reset
        output total @bus := seen.aggregate(over_instances: all, using: sum)
        output on_one @bus := seen.aggregate(over_instances: all(where: (b, n) => b == 1), using: count)
    ";
    let log = "bus,node,reset \n 1,1,# \n 1,2,# \n 2,1,# \n 1,#,1 \n 1,#,# \n 1,1,#";
    assert_eq!(values(text, log, "total"), [1.0, 3.0, 4.0, 6.0, 3.0, 5.0]);
    assert_eq!(values(text, log, "on_one"), [1.0, 2.0, 2.0, 2.0, 1.0, 2.0]);
    assert_eq!(values(text, log, "seen.n"), [1.0, 1.0, 2.0, 1.0, 1.0, 2.0, 2.0, 2.0, 1.0]);
}

/// Asking each instance would take 10^10 steps here.
#[test]
fn instances_are_found_by_key() {
    let text = "
        input id: Int64
        output count(k) spawn with id eval when id == k with count(k).last(or: 0) + 1
          close when k == id && count(k).hold(or: 0) == 2
        trigger @id count(id).hold(or: 0) == 2
    ";
    let ids: Vec<i64> = (0..200_000).map(|row| row % 100_000).collect();
    let trace = Trace::from_signal(vec![0.0; ids.len()], "id", ids).unwrap();
    assert_eq!(parse(text).check(&trace).unwrap().warnings, 100_000);
}

#[test]
fn operators_keep_to_their_types() {
    let value = |of: &str, term: &str| {
        values(&format!("import math input a: {of} output y := {term}"), "a \n 6", "y")[0]
    };
    assert_eq!(value("Int64", "-a / 4 * 10 + -a % 4"), -12.0);
    assert_eq!(value("UInt8", "~a"), 249.0);
    assert_eq!(value("UInt64", "(a & ~2) << 2 | 1"), 17.0);
    assert_eq!(value("Float64", "cast<Float64, Int64>(-a / 4.0)"), -1.0);
    assert_eq!(value("Float64", "round(a / 7.0, 2)"), 0.86);
    assert_eq!(value("Float32", "a + 100000000.0 - 100000000.0"), 8.0);
    assert_eq!(value("Fixed16_8", "a / 7.0"), 219.0 / 256.0);
}

#[test]
fn a_constant_can_be_overridden() {
    let text = "constant limit: Float64 := 80.0 constant unit: String := \"C\" input t: Float64
        trigger eval when t > limit with \"{{}}\".format(unit)";
    let changed =
        parse(text).with_constant("limit", 5).unwrap().with_constant("unit", "K").unwrap();
    assert_eq!(changed.check(&table("t \n 6")).unwrap().findings[0].message, "K");
}

#[test]
fn a_trigger_that_never_ran_is_shown_as_such() {
    let report =
        check("input a: Int64, b: Int64 trigger a > 1 \"a\" trigger b > 1 \"b\"", "a,b \n 0,#");
    assert_eq!(report.messages[0].message, "the trigger \"b\" was never checked");
}

#[test]
fn two_colons_stand_for_the_dot_in_a_signals_name() {
    let text = "input battery::volts: Float64 trigger battery::volts < 10.0 \"low\"";
    assert_eq!(said(text, "battery.volts \n 12 \n 9"), ["1s low"]);
}

#[test]
fn no_break_spaces_are_spaces_outside_of_texts() {
    let text = "input a : Int64 trigger a > 1 \"so high\"".replace(' ', "\u{a0}");
    assert_eq!(said(&text, "a \n 2"), ["0s so\u{a0}high"]);
}
