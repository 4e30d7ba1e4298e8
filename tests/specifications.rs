//! `simwatch check`, and specifications that watch a simulation.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::json;
use simwatch::{Report, Spec, prelude::*};

use crate::support::*;

const SPEED: &str = "time,speed\n0,12\n1,9\n2,7\n3,4\n4,6\n";

fn check(formula: &str, log: &str, flags: &[&str]) -> (i32, serde_json::Value) {
    Folder::new()
        .with("log.csv", log)
        .json(&[&["check", "-f", formula, "-t", "log.csv"], flags].concat())
}

#[test]
fn a_formula_gives_its_robustness_and_violations() {
    let (status, report) = check("G (speed > 5)", SPEED, &["--signal"]);
    assert_eq!(
        (status, &report["verdict"], &report["semantics"]),
        (1, &json!("violated"), &json!("discrete"))
    );
    assert_eq!(
        (&report["robustness"], &report["robustness_signal"]),
        (&json!(-1.0), &json!([-1.0, -1.0, -1.0, -1.0, 1.0]))
    );
    assert_eq!(report["monitors"][0]["findings"][0]["time"], 3.0);
    assert_eq!(check("speed > 5", SPEED, &["--semantics", "dense"]).1["violations"][0]["end"], 3.5);
    assert_eq!(check("G (v < 13)", SPEED, &["--map", "v=speed"]).0, 0);
}

#[test]
fn what_could_not_be_checked_is_never_satisfied() {
    assert_eq!(check("G[0, 9] (speed > 1)", SPEED, &[]).0, 3);
    assert_eq!(check("G (speed > 1)", "time,speed\n0,2\n1,NaN\n", &[]).0, 3);
    assert_eq!(check("G (speed > 1)", "time,speed\n0,2\n2,2\n1,0\n3,2\n", &[]).0, 3);
    let folder = Folder::new().with("log.csv", SPEED);
    folder.shell("simwatch check -f 'G (sped > 5)' -t log.csv").expect(2, &["`speed`"]);
    folder.shell("simwatch check --monitor R-T10 -t log.csv").expect(2, &["--record"]);
    folder.shell("simwatch check -t log.csv").expect(2, &["--spec"]);
}

#[test]
fn a_violation_on_a_pipe_is_printed_before_the_pipe_ends() {
    let mut command = Command::new(COMMAND);
    command
        .args(["check", "-f", "G (speed > 5)", "-t", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(SPEED.as_bytes()).unwrap();
    assert!(output.next().unwrap().unwrap().starts_with("WARNING [formula] at 3.000s"));
    Folder::new().shell(&format!("kill -TERM {}", child.id())).expect(0, &[]);
    assert!(
        output
            .map(Result::unwrap)
            .any(|line| line.starts_with("VIOLATED") && line.ends_with("interrupted"))
    );
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

fn warning_times(report: &Report, names: &[&str]) -> Vec<Time> {
    let findings = names.iter().flat_map(|name| &report.monitor(name).unwrap().findings);
    let mut times: Vec<Time> = findings.map(|finding| finding.time).collect();
    times.sort();
    times
}

#[test]
fn temporal_logic_agrees_with_the_rust_monitors_on_every_defect() {
    let spec = Spec::read(shipped("specs/doors.stl")).unwrap();
    let busy = scenario(r#"(traffic: UpPeak(people: 150, over: "10min"), overrun: "40min")"#);
    let nudging = Scenario::load(shipped("elevator/slow-crossers.ron")).unwrap();
    let (mut nudges, mut overloads) = (0, 0);
    for (scenario, defect) in
        [busy, nudging].iter().flat_map(|s| elevator_defects().into_iter().map(move |d| (s, d)))
    {
        let mut scenario = scenario.clone().defect(&defect).unwrap();
        scenario.options().monitors.keep_all_findings = true;
        let report = scenario.clone().spec(spec.clone()).run().unwrap();
        assert_eq!(report.run, scenario.run().unwrap().run);
        let [rust, logic] = [&["R-T10"][..], &["nudge_front", "nudge_back"]]
            .map(|names| warning_times(&report, names));
        assert_eq!(rust, logic, "{defect}");
        nudges += rust.len();
        let [rust, logic] =
            ["overweight", "overload_ends"].map(|name| warning_times(&report, &[name]));
        // The formula names the instant at which the overload began, and the timer its deadline.
        assert_eq!(
            rust,
            logic.iter().map(|began| *began + Time::secs(120)).collect::<Vec<_>>(),
            "{defect}"
        );
        overloads += rust.len();
    }
    assert!(nudges > 0 && overloads > 0);
}

#[test]
fn an_edge_in_held_time_is_explained_by_the_values_at_and_just_before_it() {
    let (_, report) = check("G(!rise(speed < 5))", SPEED, &["--semantics", "held"]);
    let message = report["monitors"][0]["findings"][0]["message"].as_str().unwrap();
    assert!(message.contains("(speed = 4); just before, `speed < 5` is false"), "{message}");
}

#[test]
fn a_specification_is_skipped_stopped_on_and_shrunk_like_any_monitor() {
    let folder = Folder::new()
        .with("s/fast.stl", "require gentle: G(v <= 4)\nrequire lit: G(car_weight.weight < 9000)")
        .with("s/a.ron", r#"(traffic: UpPeak(people: 30, over: "1min"), monitors: {"fast.stl": (map: ["v=drive_speed.speed"])})"#);
    folder
        .shell("simwatch run s/a.ron")
        .expect(1, &["WARNING [gentle]", "WARNING [lit]", "held time"]);
    folder.shell("simwatch run s/a.ron --skip-monitor gentle --skip-monitor lit").expect(0, &[]);
    let (_, stopped) =
        folder.json(&["run", "s/a.ron", "--skip-monitor", "lit", "--stop-on-warning"]);
    assert_eq!(
        (&stopped["warnings"], &stopped["simulated_seconds"]),
        (&json!(1), &stopped["monitors"][11]["findings"][0]["time"])
    );
    folder.shell("simwatch shrink s/a.ron --failure gentle").expect(1, &["to 1 passenger"]);
    folder
        .with("b.stl", "require r: G(drive.sped == Fast)")
        .shell("simwatch run s/a.ron --monitor b.stl")
        .expect(2, &["b.stl:1:", "`drive.speed`"]);
}

#[test]
fn a_signal_that_starts_late_hides_no_obligation() {
    let log = |first: u32| {
        (0..=20).fold("time_s,a,b\n".to_owned(), |log, t| {
            format!("{log}{t},{},{}\n", u8::from(t == 1), if t >= first { "1" } else { "" })
        })
    };
    for semantics in ["discrete", "held"] {
        let status = |formula, first| check(formula, &log(first), &["--semantics", semantics]).0;
        assert_eq!([status("G(a -> F[0,2] b)", 4), status("G(a -> F[0,2] b)", 3)], [3, 0]);
        assert_eq!([status("G(a < 2 && b > 0)", 7), status("G(a < 2 && b > 0)", 6)], [3, 0]);
    }
}

#[test]
fn a_variant_that_the_model_lacks_is_refused_and_a_name_that_is_taken_is_qualified() {
    let folder = Folder::new()
        .with("a.pass", "0s 1 FRONT 3 FRONT")
        .with("b.stl", "require R-T7: G(drive.speed != Fast)");
    let folder = folder.with("a.stl", "require r: G(drive.speed != FAST)");
    folder.shell("simwatch run a.pass --monitor a.stl").expect(2, &["cannot be `FAST`", "`Fast`"]);
    folder.shell("simwatch run a.pass --monitor b.stl").expect(1, &["WARNING [R-T7 in b.stl]"]);
}

#[test]
fn numbers_may_be_hexadecimal_and_dates_are_shown_as_dates() {
    let folder =
        Folder::new().with("a.csv", "time,id\n2024-03-01 08:00:00,5\n2024-03-01 08:00:01,2015\n");
    folder
        .shell("simwatch check -f 'G(id != 0x7DF)' -t a.csv")
        .expect(1, &["(2024-03-01T08:00:01Z)"]);
}

#[test]
fn a_stream_input_that_starts_very_late_is_inconclusive() {
    for (first, status) in [(3, 0), (4, 3)] {
        let log = (0..9).fold("time_s,a,b\n".to_owned(), |log, t| {
            format!("{log}{t},1,{}\n", if t >= first { "1" } else { "" })
        });
        let folder = Folder::new()
            .with("a.csv", log)
            .with("a.lola", "input double a, b\ntrigger a + b > 5.0 with \"high\"");
        folder
            .shell("simwatch check --spec a.lola -t a.csv")
            .expect(status, &["before the first value of `b`"]);
    }
}

#[test]
fn a_stream_called_time_is_in_seconds_whatever_the_time_column_is_called() {
    let jumps = shipped("lola/time_jumps.lola");
    for name in ["time", "t"] {
        let folder = Folder::new().with("a.csv", format!("{name},x\n0,1\n20,1\n40,1\n"));
        for (unit, status) in [("ms", 0), ("10ms", 1)] {
            folder
                .simwatch(&["check", "--spec", &jumps, "-t", "a.csv", "--time-unit", unit])
                .expect(status, &[]);
        }
    }
}

#[test]
fn an_analysis_skips_no_log_and_no_section_by_a_slip_of_the_name() {
    let folder = Folder::new()
        .with("s.lola", "input double x\ntrigger x > 5.0 with \"high\"")
        .with("logs/ok.csv", "time,x\n0,1\n")
        .with("logs/gear.extended.csv", "time,x\n0,9\n")
        .with("m.map", "s -> logs/ok\n[logs/okk]\nx = x * 10\n");
    folder.shell("simwatch analyze --spec s.lola logs").expect(1, &["gear.extended"]);
    folder.shell("simwatch analyze m.map").expect(2, &["m.map:2:", "no log `logs/okk`"]);
}

#[test]
fn a_name_in_lower_case_finds_a_column_in_any_case_unless_two_fit() {
    assert_eq!(check("G (speed > 5)", &SPEED.to_uppercase(), &[]).1["robustness"], -1.0);
    let folder = Folder::new().with("a.csv", "time,Speed,SPEED\n0,1,2\n");
    folder.shell("simwatch check -f 'G (speed > 0)' -t a.csv").expect(2, &["`Speed`", "`SPEED`"]);
}
