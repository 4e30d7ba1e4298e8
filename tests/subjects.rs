//! Parameters, input signals and the space that a search sees; and the ARCH-COMP benchmarks.

use std::ops::ControlFlow;

use approx::assert_abs_diff_eq;
use proptest::prelude::*;
use simwatch::{
    Scenario, Spec, Time, Waveform,
    search::{Case, Focus, Subject},
};

use crate::support::*;

fn go_on() -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// A signal of a case's run, as a function of seconds.
fn signal(subject: &Scenario, case: &Case, name: &str) -> impl Fn(f64) -> f64 + use<> {
    let (trace, name) = (subject.observe(case, &[name], &go_on).unwrap().signals, name.to_owned());
    move |seconds| {
        let row = trace.times().partition_point(|time| *time <= trace.time_base().ticks(seconds));
        trace.signal(&name).unwrap().floats().unwrap()[row - 1]
    }
}

#[test]
fn the_chasing_cars_match_simulink() {
    let cars = scenario(
        r#"(model: "chasing-cars", inputs: {
            "throttle": Steps([("0s", 0.5), ("50s", 1)]), "brake": Steps([("0s", 0), ("50s", 1)])})"#,
    );
    let report =
        cars.spec(Spec::formula("G[0,100] cars.y5 - cars.y4 <= 40").unwrap()).run().unwrap();
    assert_abs_diff_eq!(
        report.monitors[0].robustness.as_ref().unwrap().value,
        -44.125,
        epsilon = 0.5
    );
}

#[test]
fn the_transmission_matches_simulink() {
    let Some(tables) = shared("data/arch-comp/at-tables.tsv") else { return };
    let car = scenario(&format!(
        r#"(model: "transmission", tables: {tables:?}, inputs: {{"throttle": 100}})"#
    ));
    let [speed, rpm, gear] = ["speed", "rpm", "gear"]
        .map(|name| signal(&car, &car.whole(), &format!("transmission.{name}")));
    for (seconds, mph) in [(10.0, 90.49), (20.0, 120.21), (30.0, 137.98)] {
        assert_abs_diff_eq!(speed(seconds), mph, epsilon = 0.05);
    }
    let peak = (0..=1000).map(|step| rpm(f64::from(step) / 100.0)).fold(0.0, f64::max);
    assert_abs_diff_eq!(peak, 4768.0, epsilon = 2.0);
    assert_eq!([gear(0.0), gear(30.0)], [1.0, 4.0]);
}

#[test]
fn a_function_is_recorded_like_any_model() {
    let folder = Folder::new().with("a.ron", r#"(model: "chasing-cars", inputs: {"throttle": 1})"#);
    folder.shell("simwatch run a.ron --record a.mcap").expect(0, &[]);
    let (status, report) = folder.json(&["check", "-f", "G cars.y1 > 0", "-t", "a.mcap"]);
    assert_eq!(status, 1);
    assert_abs_diff_eq!(report["robustness"].as_f64().unwrap(), -5000.0, epsilon = 1.0);
}

#[test]
fn a_point_of_the_space_becomes_a_case_that_a_file_reproduces() {
    let subject = scenario(
        r#"(model: "vehicle", duration: "40s", vary: {"mass": (from: 1000, to: 2000),
            "set_speed": (from: 10, to: 30, steps: 2), "grade": (to: 0.1, ramps: 1, over: "10s")})"#,
    );
    let case = subject.space().case_at(&subject.whole(), &[0.25, 1.0, 0.5, 0.75, 1.0]).unwrap();
    assert_eq!(case.settings.parameter("mass"), 1250.0);
    let [set, grade] =
        ["cruise_lever.set_speed", "motion.grade"].map(|name| signal(&subject, &case, name));
    assert_eq!([set(0.0), set(19.99), set(20.0), set(40.0)], [30.0, 30.0, 20.0, 20.0]);
    assert_abs_diff_eq!(
        &[grade(0.0), grade(5.0), grade(30.0)][..],
        &[0.0, 0.05, 0.1][..],
        epsilon = 1e-12
    );

    let written = scenario(&subject.write_case(&case).unwrap());
    assert_eq!(written.run().unwrap(), subject.run_case(&case, Focus::Everything, &go_on).unwrap());
    assert_eq!((written.space(), written.whole()), (subject.space(), case));
    assert!(subject.space().case_at(&subject.whole(), &[0.5]).is_err());
}

#[test]
fn shrinking_removes_the_cars_faults_that_do_not_matter() {
    let text = r#"(model: "vehicle", inputs: {"set_speed": 20}, defects: ["cruise-trusts-stale-data"],
        faults: [DropFrames(percent: 5), BlockMessage(message: "radar", from: "30s"), BitErrors(mean_bits: 1e6)])"#;
    let folder = Folder::new().with("a.ron", text);
    folder.shell("simwatch shrink a.ron -o b.ron").expect(1, &["Shrank 3 faults to 1 fault that"]);
    assert!(folder.read("b.ron").contains("BlockMessage"));
}

#[test]
fn an_input_from_a_log_starts_at_its_first_sample() {
    let folder = Folder::new().with("a.csv", "stamp,v\n5000,\n7000,36\n8000,\n9000,72\n");
    let middle = |more: &str| {
        let file = folder.path("a.csv");
        let log = format!(
            r#"Log(file: {file:?}, signal: "v", scale: 0.5, time: "stamp", time_unit: "1ms"{more})"#
        );
        let subject = scenario(&format!(r#"(model: "vehicle", inputs: {{"cycle": {log}}})"#));
        assert_eq!(subject.run().unwrap().run.unwrap().simulated, Time::secs(2));
        signal(&subject, &subject.whole(), "cycle.speed")(1.0)
    };
    assert_eq!([middle(""), middle(", held: true")], [27.0, 18.0]);
}

#[test]
fn bad_settings_are_refused_with_their_line_and_a_hint() {
    for (model, field, texts) in [
        ("vehicle", r#"parameters: {"mas": 1}"#, ["no parameter `mas`", "`mass`"]),
        ("vehicle", r#"parameters: {"mass": 0}"#, ["`mass` cannot be 0", "from 500 to 5000"]),
        ("vehicle", r#"parameters: {"mass": 900, "mass": 800}"#, ["given twice", "keep one"]),
        ("vehicle", r#"inputs: {"brake": NaN}"#, ["cannot be NaN", "from 0 to 1"]),
        ("vehicle", r#"inputs: {"brake": Step([])}"#, ["unknown name `Step`", "`Steps`"]),
        ("vehicle", r#"inputs: {"brake": Steps([])}"#, ["no points", "at least one"]),
        (
            "vehicle",
            r#"inputs: {"brake": Ramps([("2s", 0), ("1s", 1)])}"#,
            ["backwards", "in order"],
        ),
        (
            "vehicle",
            r#"inputs: {"cycle": Log(file: "a.csv", signal: "sped")}"#,
            ["no signal `sped`", "`speed`"],
        ),
        (
            "vehicle",
            r#"inputs: {"cycle": Log(file: "a.csv", signal: "speed")}"#,
            ["cannot be 120", "at 1s"],
        ),
        (
            "vehicle",
            r#"inputs: {"cycle": Log(file: "a.csv", signal: "road")}"#,
            ["holds text", "a number"],
        ),
        (
            "vehicle",
            r#"inputs: {"cycle": Log(file: "none.csv", signal: "v")}"#,
            ["none.csv", "cannot"],
        ),
        ("vehicle", r#"vary: {"mass": (from: 900, to: 900)}"#, ["is empty", "below `to`"]),
        ("vehicle", r#"vary: {"mass": (steps: 2)}"#, ["is a parameter", "only `from` and `to`"]),
        ("vehicle", r#"vary: {"grade": (steps: 0)}"#, ["0 segments", "from 1 to 1000"]),
        ("vehicle", r#"vary: {"grade": (over: "2h")}"#, ["cannot fill", "at most the run's"]),
        ("vehicle", r#"vary: {"grad": ()}"#, ["no parameter or input", "`grade`"]),
        ("vehicle", r#"duration: "9000h""#, ["the duration cannot be", "it goes from"]),
        ("vehicle", r#"period: "0s""#, ["the period cannot be", "it goes from"]),
        ("chasing-cars", r#"period: "15ms""#, ["the period cannot be", "a multiple of"]),
        ("chasing-cars", "faults: [DropFrames(percent: 1)]", ["takes no faults", "plain function"]),
        ("transmission", r#"tables: "none.tsv""#, ["none.tsv", "cannot"]),
    ] {
        let folder = Folder::new().with("a.csv", "time,speed,road\n0,0,dry\n1,120,wet\n");
        let folder = folder.with("a.ron", format!("(model: {model:?},\n{field})"));
        folder.shell("simwatch run a.ron").expect(2, &texts).expect(2, &["a.ron:2"]);
    }
}

#[test]
fn bad_transmission_tables_are_refused() {
    let row =
        |name: &str, cells: &str| format!("engine_torque\t{name}\t{}\n", cells.replace(' ', "\t"));
    let (heading, torques) = (row("rpm", "1 2 3 4 5 6 7 8 9 10 11"), "1 1 1 1 1 1 1 1 1 1 1");
    for (rows, texts) in [
        (String::new(), ["t.tsv", "needs a heading and two rows"]),
        (row("0", torques) + &row("50", "1 x"), ["t.tsv:3", "`x` is not a number"]),
        (row("0", "1 2") + &row("50", torques), ["t.tsv:2", "needs 11 numbers"]),
        (row("50", torques) + &row("0", torques), ["t.tsv:3", "breakpoints that rise"]),
    ] {
        let folder = Folder::new().with("t.tsv", heading.clone() + &rows);
        let folder = folder.with("a.ron", r#"(model: "transmission", tables: "t.tsv")"#);
        folder.shell("simwatch run a.ron").expect(2, &texts);
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn waveforms_agree_with_a_scan_of_their_points(
        mut points in prop::collection::vec((0..20_i64, -5.0..5.0_f64), 1..8),
        times in prop::collection::vec(0..100_i64, 30),
        is_ramped: bool,
    ) {
        points.sort_by_key(|point| point.0);
        let timed = points.iter().map(|&(seconds, value)| (Time::secs(seconds), value));
        let waveform = if is_ramped { Waveform::ramps(timed) } else { Waveform::steps(timed) }.unwrap();
        let mut reader = waveform.reader();
        for quarters in times {
            let (time, seconds) = (Time::millis(250 * quarters), quarters as f64 / 4.0);
            let before = points.iter().rfind(|point| point.0 as f64 <= seconds);
            let expected: f64 = match (before, points.iter().find(|point| point.0 as f64 > seconds)) {
                (Some(a), Some(b)) if is_ramped => a.1 + (b.1 - a.1) * (seconds - a.0 as f64) / (b.0 - a.0) as f64,
                _ => before.unwrap_or(&points[0]).1,
            };
            prop_assert!((waveform.at(time) - expected).abs() < 1e-9);
            prop_assert_eq!(reader.at(time), waveform.at(time));
            let last_steady = reader.steady_until() - Time::nanos(1);
            prop_assert!(last_steady < time || waveform.at(last_steady) == waveform.at(time));
        }
    }
}
