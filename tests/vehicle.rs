//! The car, the flap and the clutch.

use std::{fs, ops::ControlFlow};

use approx::assert_relative_eq;
use proptest::prelude::*;
use simwatch::{
    Coverage, Registry, Render, Replay, Scenario, Swap,
    search::Subject,
    vehicle::{roles::*, *},
};

use crate::support::*;

fn car(fields: &str) -> Scenario {
    scenario(&format!(r#"(model: "vehicle", {fields})"#))
}

fn load(name: &str) -> Scenario {
    Scenario::load(shipped(&format!("vehicle/{name}.ron"))).unwrap()
}

#[test]
fn the_shipped_scenarios_pass_and_exercise_every_requirement() {
    let arguments = ["test", &shipped("vehicle"), "--seeds", "5", "--require-exercised"];
    Folder::new().simwatch(&arguments).expect(0, &[]);
}

#[test]
fn each_defect_is_caught_by_the_requirement_that_it_breaks() {
    let catches = [
        ("cruise-tailgates", "cut-in", "following-distance"),
        ("cruise-tailgates", "emergency-stop", "time_to_collision"),
        ("cruise-ignores-brake", "driver-takes-over", "brake-override"),
        ("cruise-frozen-counter", "hills", "engagement"),
        ("cruise-overshoots", "set-point-steps", "overshoot"),
        ("cruise-sluggish", "set-point-steps", "settling"),
        ("cruise-jerky", "set-point-steps", "jerk"),
        ("cruise-jerky", "set-point-steps", "comfortable_acceleration"),
        ("cruise-trusts-stale-data", "radar-dropout", "stale-data"),
        ("drive-ignores-load", "hills", "speed-tracking"),
        ("drive-ignores-brake", "driver-takes-over", "brake-override"),
        ("drive-ignores-brake", "driver-takes-over", "pedal_takes_over"),
        ("drive-weak-throttle", "drive-cycle", "cycle-tracking"),
        ("drive-drags-brake", "hills", "car"),
        ("shift-no-hysteresis", "hills", "gear-hunting"),
        ("shift-stuck-in-first", "set-point-steps", "engine_speed"),
        ("flap-winds-up", "flap", "flap"),
        ("flap-sensor-scale", "flap", "settling"),
        ("clutch-never-slips", "clutch", "clutch"),
        ("clutch-jumps", "clutch", "clutch"),
        ("clutch-stops-short", "clutch", "clutch"),
    ];
    for (defect, name, monitor) in catches {
        let report = load(name).defect(defect).unwrap().run().unwrap();
        assert!(report.monitor(monitor).unwrap().warnings > 0, "{defect}:\n{}", report.to_text());
    }
    let registry = Registry::default();
    let own = |model: &str| ["vehicle", "flap", "clutch"].contains(&model);
    for defect in registry.defects().iter().filter(|defect| own(&defect.model)) {
        assert!(catches.iter().any(|catch| catch.0 == defect.name), "{}", defect.name);
    }
    for monitor in registry.monitors().iter().filter(|monitor| own(&monitor.model)) {
        assert!(catches.iter().any(|catch| catch.2 == monitor.name), "{}", monitor.name);
    }
}

#[test]
fn a_defect_of_another_model_is_bad_usage() {
    for (file, defect) in
        [("vehicle/hills.ron", "lantern-dark"), ("elevator/lunch.pass", "cruise-jerky")]
    {
        Folder::new()
            .simwatch(&["run", &shipped(file), "--defect", defect])
            .expect(2, &["belongs to the"]);
    }
}

/// The band is worked out here from the file and the run's signal, apart from the monitor.
#[test]
fn the_car_follows_the_standard_drive_cycles() {
    for name in ["udds", "hwfet", "us06", "wltc-3b"] {
        let Some(path) = shared(&format!("data/logs/cycle-{name}.csv")) else { return };
        let text = fs::read_to_string(&path).unwrap();
        let cycle: Vec<f64> = text
            .lines()
            .skip(1)
            .map(|row| row.split(',').nth(1).unwrap().parse().unwrap())
            .collect();
        let specs = ["stl", "lola"].map(|kind| shipped(&format!("vehicle/car.{kind}")));
        let car = car(&format!(
            r#"inputs: {{"cycle": Log(file: {path:?}, signal: "cycMps")}}, monitors: {specs:?}"#
        ));
        let outcome =
            car.observe(&car.whole(), &["motion.speed"], &|| ControlFlow::Continue(())).unwrap();
        outcome.report.assert_satisfied();
        assert_relative_eq!(
            metric(&outcome.report, "distance"),
            cycle.iter().sum::<f64>(),
            max_relative = 0.01
        );
        let (times, speeds) = (
            outcome.signals.times(),
            outcome.signals.signal("motion.speed").unwrap().floats().unwrap(),
        );
        for (second, near) in (1..).zip(cycle.windows(3)) {
            let speed = speeds[times.partition_point(|time| *time <= second * 1_000_000_000) - 1];
            let reaches =
                |sign: f64| near.iter().any(|wanted| sign * (speed - wanted) <= 2.0 / 3.6);
            assert!(reaches(1.0) && reaches(-1.0), "{name} at {second}: {speed} for {near:?}");
        }
    }
}

#[test]
fn the_car_stops_as_the_equation_of_motion_says() {
    // With the tyres at their limit, v' = -(a + b v²), which stops in ln(1 + b v²/a) / 2b metres.
    for (grade, speed) in [(0.0_f64, 30.0_f64), (0.2, 50.0), (-0.2, 40.0)] {
        let fields = format!(
            r#"duration: "15s", period: "2ms", inputs: {{"brake": 1, "grade": {grade}}},
               parameters: {{"initial_speed": {speed}, "mass": 1000, "drag_area": 2, "brake_force": 50000}}"#
        );
        let (a, b) = (9.81 * (1.0 + 0.01 + grade.atan().sin()), 0.5 * 1.2 * 2.0 / 1000.0);
        let report = car(&fields).run().unwrap();
        let expected = (1.0 + b * speed * speed / a).ln() / (2.0 * b);
        assert_relative_eq!(metric(&report, "distance"), expected, max_relative = 0.015);
        assert_eq!(metric(&report, "final_speed"), 0.0);
    }
}

#[test]
fn a_shorter_period_changes_little() {
    let distance = |period| {
        let fields =
            format!(r#"duration: "30s", period: "{period}", inputs: {{"accelerator": 0.8}}"#);
        metric(&car(&fields).run().unwrap(), "distance")
    };
    assert_relative_eq!(distance("50ms"), distance("2ms"), max_relative = 0.01);
}

#[test]
fn a_collision_fails_the_run() {
    let report = car(r#"inputs: {"accelerator": 0.5, "lead_gap": 40}"#).run().unwrap();
    assert_eq!(report.failures[0].kind, "collision");
    assert_relative_eq!(metric(&report, "distance"), 40.0, epsilon = 1.0);
}

#[test]
fn cruise_control_lets_go_under_each_kind_of_bus_fault() {
    for fault in [
        r#"Blackout(from: "10s", duration: "2s")"#,
        r#"BlockMessage(message: "cruise_request", from: "10s")"#,
        r#"BlockMessage(message: "drive_status", from: "10s")"#,
        r#"StuckSensor(sensor: "wheel_speed", from: "10s")"#,
    ] {
        let fields = format!(
            r#"parameters: {{"initial_speed": 25}}, inputs: {{"set_speed": 25}}, faults: [{fault}]"#
        );
        let report = car(&fields).run().unwrap();
        report.assert_satisfied();
        assert!(metric(&report, "final_speed") < 20.0, "{fault}");
    }
}

#[test]
fn a_controller_of_your_own_takes_a_role() {
    struct Eager;
    impl simwatch::Controller for Eager {
        fn step(&mut self, io: &mut simwatch::Io<'_>) {
            io.send(Gear { number: 3 });
        }
    }
    let report = load("hills").controller(Swap::replace(|_: &ShiftControl| Eager)).run().unwrap();
    assert_eq!(report.monitor("car").unwrap().findings[0].message, "the gearbox skips a gear");
}

#[test]
fn the_clutch_reports_what_it_covered() {
    let covered = |speed| -> Coverage {
        let text = format!(r#"(model: "clutch", inputs: {{"engage": 1, "speed": {speed}}})"#);
        scenario(&text).run().unwrap().coverage.remove(0)
    };
    assert!(covered(0).covered_transitions().eq([("Open", "Moving"), ("Moving", "Closed")]));
    assert!(covered(5).covered_states().eq(["Open", "Moving", "Slipping", "Closed"]));
    assert_eq!((covered(5).states.len(), covered(5).transitions.len()), (5, 9));
}

#[test]
fn a_recording_of_the_car_gives_the_same_warnings() {
    let folder = Folder::new();
    let scenario = load("cut-in").defect("cruise-tailgates").unwrap();
    let live = scenario.record(folder.path("run.mcap"), false).run().unwrap();
    let replayed =
        Replay::open(folder.path("run.mcap")).unwrap().recorded_monitors().unwrap().run().unwrap();
    let name = "following-distance";
    assert!(live.monitor(name).unwrap().warnings > 0);
    assert_eq!(live.monitor(name), replayed.monitor(name));
}

fn stop_behind_a_car(speed: f64, braking: f64, seed: u64) {
    let (gap, stands) = (5.0 + 1.8 * speed, (10_000.0 + 1000.0 * speed / braking) as i64);
    let report = car(&format!(
        r#"duration: "70s", parameters: {{"initial_speed": {speed}}}, inputs: {{"set_speed": 38,
           "lead_gap": {gap}, "lead_speed": Ramps([("10s", {speed}), ("{stands}ms", 0)])}}"#
    ))
    .seed(seed)
    .run()
    .unwrap();
    report.assert_satisfied();
    assert!(
        metric(&report, "smallest_gap") > 1.5 && metric(&report, "final_speed") == 0.0,
        "{}",
        report.to_text()
    );
}

#[test]
fn a_stop_that_is_only_just_no_emergency_ends_gently() {
    for (speed, braking, seed) in
        [(9.218, 6.275, 36), (12.470, 4.955, 66), (15.095, 4.578, 138), (18.689, 4.298, 564)]
    {
        stop_behind_a_car(speed, braking, seed);
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn skipping_and_monitors_change_nothing(
        model in prop::sample::select(vec![
            r#"model: "vehicle", faults: [DropFrames(percent: 20)], vary: {"initial_speed": (), "mass": (),
               "set_speed": (steps: 5), "brake": (to: 0.2, steps: 3), "grade": (ramps: 3)}"#,
            r#"model: "vehicle", vary: {"set_speed": (steps: 4), "accelerator": (to: 0.3, ramps: 2),
               "lead_gap": (to: 200, steps: 2), "lead_speed": (ramps: 4)}"#,
            r#"model: "vehicle", vary: {"cycle": (to: 30, ramps: 8), "engine_strength": ()}"#,
            r#"model: "flap", vary: {"demand": (steps: 3), "boost": (ramps: 2), "integral_gain": ()}"#,
            r#"model: "clutch", vary: {"engage": (steps: 12), "speed": (to: 2, ramps: 3)}"#,
        ]),
        point in prop::collection::vec(prop_oneof![Just(0.0), 0.0..1.0], 20),
        seed: u64,
    ) {
        let subject = scenario(&format!("({model})")).seed(seed);
        let case = subject.space().case_at(&subject.whole(), &point[..subject.space().dimensions()]).unwrap();
        let mut standard = scenario(&subject.write_case(&case).unwrap());
        let (report, unwatched) = (standard.run().unwrap(), standard.clone().without_monitors().run().unwrap());
        prop_assert_eq!(report.run, unwatched.run);
        prop_assert!(report.failures.iter().all(|failure| failure.kind == "collision"));
        prop_assert!(report.metrics.iter().all(|(_, value)| value.as_number().is_none_or(f64::is_finite)));
        standard.options().plain = true;
        prop_assert_eq!(report, standard.run().unwrap());
    }

    #[test]
    fn cruise_control_takes_any_step_without_a_warning(from in 0.0..40.0_f64, to in 5.0..40.0_f64, seed: u64) {
        let fields = format!(r#"duration: "70s", parameters: {{"initial_speed": {from}}}, inputs: {{"set_speed": {to}}}"#);
        let report = car(&fields).seed(seed).run().unwrap();
        report.assert_satisfied();
        prop_assert!((metric(&report, "final_speed") - to).abs() < 0.2);
    }

    #[test]
    fn cruise_control_stops_behind_a_car_that_brakes(speed in 8.0..36.0_f64, braking in 1.0..8.5_f64, seed: u64) {
        stop_behind_a_car(speed, braking, seed);
    }
}

#[test]
fn a_speed_in_another_unit_needs_its_scale() {
    for (column, scale) in [("Speed [km/h]", "0.277778"), ("v_MPH", "0.447040")] {
        let cycle = |more: &str| {
            format!(
                r#"(model: "vehicle", inputs: {{"cycle": Log(file: "c.csv", signal: "{column}"{more})}})"#
            )
        };
        let folder = Folder::new()
            .with("c.csv", format!("time_s,{column}\n0,0\n20,36\n"))
            .with("bare.ron", cycle(""))
            .with("scaled.ron", cycle(&format!(", scale: {scale}")));
        folder.simwatch(&["run", "bare.ron"]).expect(2, &[&format!("scale: {scale}")]);
        let top = folder.json(&["run", "scaled.ron"]).1["metrics"]["top_speed"].as_f64().unwrap();
        assert_relative_eq!(top, 36.0 * scale.parse::<f64>().unwrap(), max_relative = 0.03);
    }
}
