use std::{fs, ops::ControlFlow};

use approx::assert_relative_eq;
use simwatch::{
    Render, Scenario, Spec, Verdict,
    search::{Outcome, Subject},
};

use super::units::Unit;
use crate::support::*;

fn load(folder: &Folder) -> Scenario {
    Scenario::load(folder.path("a.ron")).unwrap()
}

fn observe(scenario: &Scenario, signals: &[&str]) -> Outcome {
    scenario.observe(&scenario.whole(), signals, &|| ControlFlow::Continue(())).unwrap()
}

fn values<'a>(outcome: &'a Outcome, name: &str) -> &'a [f64] {
    outcome.signals.signal(name).unwrap().floats().unwrap()
}

#[track_caller]
fn assert_holds(scenario: &Scenario, formula: &str) {
    scenario.clone().spec(Spec::formula(formula).unwrap()).run().unwrap().assert_satisfied();
}

#[test]
fn a_tank_follows_its_equation_in_both_versions() {
    for name in ["tank2", "tank3"] {
        let folder = Unit::new(name).scenario(
            r#"parameters: {"area": 4, "level": 0.25}, inputs: {"inflow": Steps([("0s", 0), ("1s", 2)])}"#,
        );
        let outcome = observe(&load(&folder), &["level", "pipe.flow(out)", "steps", "inflow"]);
        outcome.report.assert_satisfied();
        assert_eq!(values(&outcome, "steps"), Vec::from_iter((0..=100).map(f64::from)));
        let mut level = 0.25;
        for step in 0..=100 {
            let inflow = if step < 10 { 0.0 } else { 2.0 };
            assert_eq!(values(&outcome, "inflow")[step], inflow);
            assert_relative_eq!(values(&outcome, "level")[step], level, epsilon = 1e-12);
            assert_relative_eq!(
                values(&outcome, "pipe.flow(out)")[step],
                level / 2.0,
                epsilon = 1e-12
            );
            level += 0.1 * (inflow - 0.5 * level) / 4.0;
        }
        assert_holds(
            &load(&folder),
            r#"band == "Low" and G (area == 4) and F (band == "High" and full)"#,
        );
    }
}

#[test]
fn specifications_recordings_and_pages_need_no_glue_and_leave_the_fingerprint_alone() {
    let folder = Unit::new("tank3")
        .scenario(r#"inputs: {"inflow": 1}"#)
        .with("low.stl", "G (outflow < 0.9 and band != \"Low\")");
    let (_, bare) = folder.json(&["run", "a.ron"]);
    let flags = ["--monitor", "low.stl", "--record", "a.mcap", "--html", "a.html"];
    let (status, watched) = folder.json(&[&["run", "a.ron"], &flags[..]].concat());
    assert_eq!((status, &watched["fingerprint"]), (1, &bare["fingerprint"]));
    assert!(folder.read("a.html").contains("pipe.flow(out)"));
    let (_, replayed) = folder.json(&["check", "--spec", "low.stl", "-t", "a.mcap"]);
    assert_eq!(replayed["monitors"][0]["findings"], watched["monitors"][0]["findings"]);
    let (_, listed) = folder.json(&["signals", "a.mcap"]);
    let level = listed["signals"].as_array().unwrap().iter().find(|it| it["name"] == "level");
    assert_eq!(level.unwrap()["samples"], 101);
    let folder = folder.with("typo.stl", "G (levle < 2)");
    folder.simwatch(&["run", "a.ron", "--monitor", "typo.stl"]).expect(2, &["mean `level`"]);
}

#[test]
fn every_type_and_array_of_fmi_3_goes_in_and_comes_out() {
    let given = [
        ("float32", "0.1", f64::from(0.1_f32)),
        ("float64", "0.1", 0.1),
        ("int8", "-128", -128.0),
        ("uint8", "255", 255.0),
        ("int16", "-300.4", -300.0),
        ("uint16", "65535", 65535.0),
        ("int32", "-70000", -70000.0),
        ("uint32", "4000000000", 4e9),
        ("int64", "-5000000000", -5e9),
        ("uint64", "6000000000", 6e9),
        ("boolean", "true", 1.0),
        ("enumeration", "3", 2.0),
        ("matrix[2,1]", "-1", -1.0),
    ];
    let inputs = given.map(|(name, text, _)| format!("\"in.{name}\": {text}")).join(", ");
    let folder = Unit::new("echo3").scenario(&format!("inputs: {{{inputs}}}"));
    for (name, _, expected) in given.into_iter().chain([("matrix[1,3]", "", 3.0)]) {
        let name = format!("out.{name}");
        assert_eq!(values(&observe(&load(&folder), &[&name]), &name), [expected], "{name}");
    }
    let folder = Unit::new("echo3").scenario(r#"inputs: {"in.uint8": 256}"#);
    folder.simwatch(&["run", "a.ron"]).expect(2, &["from 0 to 255"]);
}

const LOOP: &str = r#"(model: "fmu", fmu: {"tank": "tank.fmu", "pi": "pi.fmu"}, duration: "30s",
    connect: {"tank.inflow": "pi.command", "pi.measured": "tank.level"},
    parameters: {"pi.gain": 3}, inputs: {"pi.target": 1.4}, vary: {"tank.area": (from: 1)})"#;

#[test]
fn connected_units_exchange_values_between_steps_and_start_consistent() {
    let folder = Folder::new()
        .with("a.ron", LOOP)
        .with("tank.fmu", Unit::new("tank3").packed())
        .with("pi.fmu", Unit::new("pi2").packed());
    let outcome = observe(&load(&folder), &["tank.level", "pi.command", "tank.steps"]);
    let (mut level, mut integral, mut command) = (1.0, 0.0, 3.0 * 0.4);
    for step in 0..=300 {
        assert_relative_eq!(values(&outcome, "tank.level")[step], level, epsilon = 1e-12);
        assert_relative_eq!(values(&outcome, "pi.command")[step], command, epsilon = 1e-12);
        let error = 1.4 - level;
        level += 0.1 * (command - 0.5 * level) / 2.0;
        integral += 0.1 * error;
        command = 3.0 * error + integral;
    }

    // A case that a search keeps runs the same from another folder.
    let subject = load(&folder);
    let case = subject.space().case_at(&subject.whole(), &[0.5]).unwrap();
    let found = subject.observe(&case, &[], &|| ControlFlow::Continue(())).unwrap().report.run;
    assert_eq!(scenario(&subject.write_case(&case).unwrap()).run().unwrap().run, found);
    assert_ne!(found, outcome.report.run);

    for (from, to, expected) in [
        (r#""tank.inflow": "pi.command""#, r#""pi.command": "tank.inflow""#, "input comes first"),
        ("\"tank.level\"", "\"tank.levle\"", "did you mean `tank.level`?"),
        ("pi.target", "pi.measured", "no input `pi.measured`"),
        ("\"pi\":", "\"p.i\":", "cannot have this name"),
    ] {
        fs::write(folder.path("b.ron"), LOOP.replace(from, to)).unwrap();
        folder.simwatch(&["run", "b.ron"]).expect(2, &["b.ron:", expected]);
    }
}

#[test]
fn a_unit_with_one_instance_a_process_runs_twice_in_a_plant_and_on_many_threads() {
    let pair = r#"(model: "fmu", fmu: {"a": "a.fmu", "b": "a.fmu"}, period: "5ms",
        connect: {"b.inflow": "a.pipe.flow(out)"}, vary: {"a.inflow": (steps: 3)})"#;
    let fingerprints = |unit: Unit, threads: usize| {
        let subject = load(&unit.scenario("").with("a.ron", pair));
        super::fingerprints(40, threads, |number| {
            let case = subject.space().case_at(&subject.whole(), &[f64::from(number) / 40.0; 3]);
            subject.observe(&case.unwrap(), &[], &|| ControlFlow::Continue(())).unwrap().report
        })
    };
    let expected = fingerprints(Unit::new("tank2"), 1);
    assert_ne!(expected[0], expected[1]);
    assert_eq!(fingerprints(Unit::single(), 1), expected);
    assert_eq!(fingerprints(Unit::single(), 4), expected);
}

#[test]
fn a_search_is_handed_a_failed_step_and_nan_as_outcomes() {
    let folder = Unit::new("tank2").scenario(r#"parameters: {"fail_at": 2}"#);
    let with_trouble = |trouble| load(&folder).parameter("trouble", trouble).unwrap();
    let failed = observe(&with_trouble(1.0), &["steps"]);
    assert_eq!(failed.report.failures[0].kind, "model failed");
    assert_eq!(values(&failed, "steps").len(), 21);

    let diverged = observe(&with_trouble(4.0), &["level"]);
    assert!(values(&diverged, "level")[21].is_nan());
    assert_eq!(diverged.report.notes, ["`level` is NaN at 2.1s"]);
    let bounded = with_trouble(4.0).spec(Spec::formula("G level < 5").unwrap());
    assert_eq!(bounded.run().unwrap().verdict(), Verdict::Inconclusive);
}

#[test]
fn a_unit_takes_a_controllers_role() {
    let flap = r#"(model: "flap", inputs: {"demand": 0.6},
        controllers: [Fmu(role: "flap_control", file: "a.fmu",
            reads: {"target": "flap_demand.position", "measured": "flap.measured"},
            drives: {"flap_motor.duty": "command"})],
        parameters: {"flap_control.reset": 8})"#;
    let folder = Unit::new("pi2").scenario("").with("a.ron", flap);
    let settles = "G[1.5, 2] abs(flap.position - 0.6) < 0.02";
    assert_holds(&load(&folder), settles);
    assert_holds(&scenario(&load(&folder).to_ron().unwrap()), settles);
    let proportional = load(&folder).parameter("flap_control.reset", 0.0).unwrap();
    assert_holds(&proportional, "G[1.5, 2] flap.position < 0.55");

    for (from, to, expected) in [
        ("\"target\"", "\"targt\"", "did you mean `target`?"),
        ("flap.measured", "flap.measure", "did you mean `flap.measured`?"),
        ("flap_motor.duty", "flap.position", "may not send"),
        ("role: \"flap_control\"", "role: \"flap\"", "did you mean `flap_control`?"),
        (r#""flap_motor.duty": "command""#, "", "drives nothing"),
    ] {
        fs::write(folder.path("b.ron"), flap.replace(from, to)).unwrap();
        folder.simwatch(&["run", "b.ron"]).expect(2, &["b.ron:", expected]);
    }
}

#[test]
fn in_a_role_each_place_has_its_own_signals_and_enumerations_match_by_name() {
    let doors = r#"(traffic: Mixed(people: 1, over: "1s"), overrun: "2s",
        controllers: [Fmu(role: "door_control", file: "a.fmu", reads: {},
            drives: {"door_motor.{0}.{1}.command": "out.enumeration"})])"#;
    // The FMU's `close` is 3, where the signal's is 2 and its 3 is `Nudge`.
    let unit = Unit::new("echo3").described(r#""Command" start="1""#, r#""Command" start="3""#);
    let folder = unit.scenario("").with("a.ron", doors);
    for motor in ["door_motor.front.left.command", "door_motor.back.right.command"] {
        assert_eq!(values(&observe(&load(&folder), &[motor]), motor), [2.0]);
    }
    let folder = unit.described("nudge", "push").scenario("").with("a.ron", doors);
    folder.simwatch(&["run", "a.ron"]).expect(2, &["cannot be `push`"]);
}

/// The other pages' examples run in any build, and these need the feature and two units.
#[test]
fn the_manuals_examples_run() {
    let page = fs::read_to_string(format!("{ROOT}/docs/fmu.md")).unwrap();
    let mut folder = Folder::new()
        .with("tank.fmu", Unit::new("tank2").packed())
        .with("pi.fmu", Unit::new("pi2").packed());
    for (info, text) in page.split("\n```").filter_map(|block| block.split_once('\n')) {
        if let Some((_, name)) = info.split_once(' ') {
            folder = folder.with(name, text);
        } else if text.starts_with("simwatch") {
            text.lines().for_each(|line| _ = folder.shell(line).expect(0, &[]));
        }
    }
    folder.simwatch(&["test", "."]).expect(0, &["tank.ron", "loop.ron", "flap.ron"]);
}
