use simwatch_lola::{Bounds, Dialect};
use simwatch_monitors::{MonitorReport, Region, SignalMonitor, SignalOptions, Verdict};
use simwatch_payloads::{Time, signals::Trace};

use crate::support::{check, parse, said, table, values};

const POWER: &str = r#"
    trigger power[1, 0.0] - power > limit with "surge ahead"
    output double mean := total / double(position + 1)
    output double peak := max(power, peak[-1, double_min])
    output double total := total[-1, 0.0] + power
    output double power := volts * amps
    const double limit := 3 * margin
    const double margin := (300.0)
    input double volts, amps
"#;
const POWER_LOG: &str = "volts,amps \n 10,1 \n 10,100 \n 10,4";

#[test]
fn declarations_come_in_any_order() {
    assert_eq!(parse(POWER).dialect(), Dialect::Classic);
    assert_eq!(values(POWER, POWER_LOG, "peak"), [10.0, 1000.0, 1000.0]);
    assert_eq!(values(POWER, POWER_LOG, "mean"), [10.0, 505.0, 350.0]);
    assert_eq!(values(POWER, POWER_LOG, "trigger_0"), [1.0, 0.0, 0.0]);
    assert_eq!(said(POWER, POWER_LOG), ["0s surge ahead"]);
}

#[test]
fn a_finding_shows_what_its_condition_read() {
    let history = &check(POWER, POWER_LOG).findings[0].history;
    let shown: Vec<_> =
        history.iter().map(|read| format!("{} = {}", read.name, read.value)).collect();
    assert_eq!(shown, ["power[1, 0.0] = 1000", "power = 10"]);
}

#[test]
fn a_constant_can_be_overridden() {
    let warnings = |name, value| {
        parse(POWER)
            .with_constant(name, value)?
            .check(&table(POWER_LOG))
            .map(|report| report.warnings)
    };
    assert_eq!(warnings("margin", "330"), Ok(0));
    assert_eq!(warnings("limit", "-1e3"), Ok(3));
    assert_eq!(warnings("limt", "1").unwrap_err().hints(), ["did you mean `limit`?"]);
    for wrong in ["true", "1 trigger true", "", "nan"] {
        assert!(warnings("limit", wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_extremes_start_a_running_maximum_of_negative_values() {
    let text = "input double x output double top := max(x, top[-1, double_min])";
    assert_eq!(values(text, "x \n -5 \n -7 \n -2", "top"), [-5.0, -5.0, -2.0]);
}

#[test]
fn bounds_give_delay_and_memory_or_the_cycle_that_rules_them_out() {
    let bounds = |body: &str| parse(&format!("input int x {body}")).bounds();
    let efficient = |delay, values| Bounds::Efficient {
        delay,
        values,
        per_instance: false,
        keeps_samples: false,
    };
    assert_eq!(bounds("output int y := x[-3, 0]"), efficient(0, 5));
    assert_eq!(bounds("output int y := x[2, 0] output int z := y[3, 0] + x"), efficient(5, 8));
    let cycle = "`later` reads `later[1]`".to_owned();
    assert_eq!(bounds("output int later := x + later[1, 0]"), Bounds::Offline { cycle });
}

#[test]
fn a_firing_is_told_as_soon_as_the_rows_that_it_reads_have_come() {
    let trace = table("x \n 0 \n 0 \n 9 \n 0");
    let mut monitor = parse("input int x trigger x[2, 0] > 5").monitor();
    let options = SignalOptions { time_base: trace.time_base(), ..SignalOptions::default() };
    let names = monitor.start(&options, &mut |name| Ok(trace.signal(name)?.signal_type())).unwrap();
    let rows = trace.select(names).unwrap();
    let told = (0..4).map(|row| {
        monitor.feed(&rows.slice(row..row + 1)).unwrap();
        monitor
            .take_findings()
            .into_iter()
            .map(|(_, finding)| finding.to_string().contains("at 0.000s: x[2, 0] > 5"))
            .collect()
    });
    assert_eq!(told.collect::<Vec<Vec<_>>>(), [vec![], vec![], vec![true], vec![]]);
}

#[test]
fn an_offset_far_beyond_the_log_costs_nothing() {
    let text = "input int x const int n := 90000000 output int y := x[n, 7] + x[-n, 1] output int z := y[n, y]";
    assert_eq!(values(text, "x \n 1 \n 2", "z"), [8.0, 8.0]);
}

#[test]
fn unbounded_recursion_runs_over_a_long_log() {
    let rows = 200_000;
    let times: Vec<f64> = (0..rows).map(f64::from).collect();
    let trace = Trace::from_signal(&times, "x", vec![1_i64; rows as usize]).unwrap();
    let report = parse("input int x output int left := x + left[1, 0] trigger left > 50000")
        .check(&trace)
        .unwrap();
    assert_eq!((report.warnings, report.findings.len()), (150_000, MonitorReport::KEPT));
    assert_eq!(report.summary.number("left"), Some(1.0));
}

#[test]
fn held_values_stand_and_a_late_input_delays_only_its_readers() {
    let text = r#"
        input double early, late
        output double sum := sum[-1, 0.0] + late
        trigger early > 5 with "early"
        trigger sum > 5 with "sum"
    "#;
    let log = "early,late \n 9,# \n 0,# \n 0,3 \n 0,#";
    assert_eq!(said(text, log), ["0s early", "3s sum"]);
    let report = check(text, log);
    assert!(report.inconclusive.as_ref().unwrap().contains("over a third"));
    assert_eq!(check(text, &format!("{log} \n 0,0 \n 0,0")).inconclusive, None);
    assert!(report.messages[0].message.contains("\"sum\" was not checked in 2 of the rows"));
    assert_eq!(check(text, "early,late \n 0,# \n 0,#").verdict(), Verdict::Inconclusive);
    assert_eq!(check(text, "early,late").verdict(), Verdict::Inconclusive);
}

#[test]
fn strings_and_quoted_names_are_read() {
    let text = "input string mode input int `gyro[0]` trigger mode != mode[-1, \"OFF\"] && `gyro[0]`[-1, 0] > 0 with \"x\"";
    assert_eq!(said(text, "mode,gyro[0] \n OFF,1 \n AUTO,1 \n AUTO,1"), ["1s x"]);
}

#[test]
fn firings_merge_into_regions_and_name_their_signals() {
    let text = "input int a, b, c output int d := b[-1, 0] trigger a + d > 0 with \"t\"";
    let trigger = check(text, "a,b,c \n 1,0,0 \n 1,0,0 \n 0,0,0 \n 1,0,0").triggers.remove(0);
    let region =
        |start, end, firings| Region { start: Time::secs(start), end: Time::secs(end), firings };
    assert_eq!(trigger.regions, [region(0, 1, 2), region(3, 3, 1)]);
    assert_eq!((trigger.checks, trigger.firings, trigger.region_count), (4, 3, 2));
    assert_eq!(trigger.signals, ["a", "b"]);
}

#[test]
fn an_input_called_time_gets_the_seconds_of_a_source_with_no_such_signal() {
    let specification = parse("input double time, x output double y := x / time");
    let unitless = Trace::from_signal([500.0], "x", [3.0]).unwrap();
    assert!(specification.check(&unitless).is_err());
    let report = specification.check(&unitless.with_time_unit(Time::millis(1))).unwrap();
    assert_eq!(report.summary.number("y"), Some(6.0));
}
