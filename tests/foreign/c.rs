use std::{fs, ops::ControlFlow};

use simwatch::{Scenario, search::Subject};

use crate::support::*;

/// The starter project, built.
fn starter() -> Folder {
    let folder = Folder::new();
    folder.shell("simwatch new --c lift && mv lift/* .").expect(0, &["make"]);
    build(&folder, "door.c -std=c99 -pedantic -Wextra -o door.so");
    folder
}

fn build(folder: &Folder, arguments: &str) {
    folder.shell(&format!("cc -shared -fPIC -Wall -Werror {arguments}")).expect(0, &[]);
}

/// A folder with `own.so`, from the bodies of its two functions, and `flap.ron`, which uses it.
fn flap_controller(create: &str, step: &str) -> Folder {
    let source = format!(
        r#"#include "simwatch.h"
        sw_signal a, b, duty;
        double number;
        static void *create(sw_place *place) {{
            duty = sw_output(place, "flap_motor.duty");
            {create};
            return NULL;
        }}
        static void step(void *state, sw_io *io) {{ {step}; }}
        SW_CONTROLLER("flap_control", create, step, NULL)"#
    );
    let scenario = r#"(model: "flap", inputs: {"demand": 0.6}, controllers: ["own.so"])"#;
    let folder = Folder::new().with("own.c", source).with("flap.ron", scenario);
    build(&folder, &format!("-I '{ROOT}/sim/foreign/include' own.c -o own.so"));
    folder
}

fn fingerprints(scenario: &Scenario, threads: usize) -> Vec<u64> {
    super::fingerprints(12, threads, |seed| scenario.clone().seed(seed.into()).run().unwrap())
}

#[test]
fn the_door_in_c_runs_in_all_four_places_as_the_one_in_rust_does_at_any_jobs() {
    let folder = starter();
    folder.simwatch(&["test", "scenarios", "--seeds", "5"]).expect(0, &["SATISFIED"]);
    let library = folder.path("door.so").display().to_string();
    let reference = scenario(r#"(traffic: Mixed(people: 40, over: "3min"))"#);
    let in_c = reference.clone().controller_named(&library).unwrap();
    let expected = fingerprints(&reference.clone().controller_named("timed-doors").unwrap(), 1);
    assert_eq!(fingerprints(&in_c, 1), expected);
    assert_eq!(fingerprints(&in_c, 4), expected);

    // The library has truly taken each place: the run differs if any one of them holds still.
    for place in ["front.left", "front.right", "back.left", "back.right"] {
        let stuck = format!(
            r#"if (!strcmp(sw_name(place), "door_control.{place}")) door->commands[OPENING] = 0;"#
        );
        let source = folder.read("door.c").replace("door->used_at = 1;", &stuck);
        fs::write(folder.path("stuck.c"), source).unwrap();
        build(&folder, "-include string.h stuck.c -o stuck.so");
        let library = folder.path("stuck.so").display().to_string();
        let report = reference.clone().controller_named(&library).unwrap().run().unwrap();
        assert!(metric(&report, "stranded") > 0.0, "{place}");
    }
}

#[test]
fn sleeping_changes_nothing_and_a_library_serves_other_buildings_and_formats() {
    let tall = r#"(building: (floors: 12), traffic: Mixed(people: 20, over: "1min"))"#;
    let (folder, lunch) = (starter().with("tall.ron", tall), shipped("elevator/lunch.pass"));
    for scenario in ["tall.ron", &lunch] {
        let fingerprint = |flags: &[&str]| {
            let (status, report) = folder.json(&[&["run", scenario], flags].concat());
            assert_eq!(status, 0);
            report["fingerprint"].clone()
        };
        let expected = fingerprint(&["--controller", "timed-doors"]);
        assert_eq!(fingerprint(&["--controller", "door.so"]), expected);
        assert_eq!(fingerprint(&["--controller", "door.so", "--plain"]), expected);
    }
}

#[test]
fn shrinking_and_the_reproduce_line_keep_the_library_and_its_parameters() {
    let eager = r#"(traffic: Mixed(people: 6, over: "1min"), controllers: ["../door.so"],
        parameters: {"door_control.reversals_before_nudging": 0})"#;
    let folder = starter().with("scenarios/eager.ron", eager);
    folder.simwatch(&["shrink", "scenarios/eager.ron", "-o", "out/small.ron"]).expect(1, &[]);
    folder.shell("cd out && simwatch run small.ron").expect(1, &["WARNING [R-T10]"]);

    let source = folder.read("door.c").replace("nudging\", 3", "nudging\", 0");
    let folder = folder.with("eager.c", source);
    build(&folder, "eager.c -o 'an eager.so'");
    let failed = folder
        .simwatch(&["run", &shipped("elevator/lunch.pass"), "--controller", "an eager.so"])
        .expect(1, &[]);
    let line = failed.stdout.lines().find_map(|line| line.strip_prefix("reproduce: ")).unwrap();
    folder.shell(line).expect(1, &["WARNING [R-T10]"]);
    folder.simwatch(&["run", "scenarios/morning.ron", "--record", "door.so"]).expect(2, &[]);
}

#[test]
fn globals_are_fresh_and_private_in_every_run_and_parameters_vary() {
    let folder = flap_controller(
        r#"a = sw_input(place, "flap_demand.position"), b = sw_input(place, "flap.measured");
        number = sw_parameter(place, "gain", 3)"#,
        "static double integral;
        double error = sw_read(io, a) - sw_read(io, b);
        integral += 0.02 * error;
        sw_write(io, duty, number * error + integral)",
    );
    let flap = Scenario::load(folder.path("flap.ron")).unwrap();
    let alone = fingerprints(&flap, 1);
    assert_eq!(fingerprints(&flap, 4), alone);

    let text = folder
        .read("flap.ron")
        .replace("controllers", r#"vary: {"flap_control.gain": (from: 0, to: 3)}, controllers"#);
    let folder = folder.with("flap.ron", text);
    let flap = Scenario::load(folder.path("flap.ron")).unwrap();
    let observe = |at| {
        let case = flap.space().case_at(&flap.whole(), &[at]).unwrap();
        flap.observe(&case, &["flap.position"], &|| ControlFlow::Continue(())).unwrap()
    };
    let (weak, usual) = (observe(0.1), observe(1.0));
    assert_eq!(usual.report.run.unwrap().fingerprint, alone[0]);
    assert_ne!(weak.report.run.unwrap().fingerprint, alone[0]);
    let positions = usual.signals.signal("flap.position").unwrap().floats().unwrap();
    assert!((positions[positions.len() - 1] - 0.6).abs() < 0.02);
}

#[test]
fn fields_that_are_written_apart_make_one_message() {
    let source = r#"#include "simwatch.h"
        static sw_signal mode, acceleration, counter;
        static int speed;
        static void *create(sw_place *place) {
            mode = sw_output(place, "cruise_request.mode"), speed = sw_variant(place, mode, "speed");
            acceleration = sw_output(place, "cruise_request.acceleration");
            counter = sw_output(place, "cruise_request.counter");
            return NULL;
        }
        static void step(void *state, sw_io *io) {
            if (sw_now(io) < SW_SECOND) sw_write(io, mode, speed), sw_write(io, acceleration, 1);
            sw_write(io, counter, sw_now(io) / (50 * SW_MILLISECOND) % 256);
        }
        SW_CONTROLLER("cruise_control", create, step, NULL)"#;
    let car = r#"(model: "vehicle", duration: "10s", controllers: ["own.so"],
        parameters: {"initial_speed": 10})"#;
    let folder = Folder::new().with("own.c", source).with("car.ron", car);
    build(&folder, &format!("-I '{ROOT}/sim/foreign/include' own.c -o own.so"));
    let report = Scenario::load(folder.path("car.ron")).unwrap().run().unwrap();
    assert!((metric(&report, "final_speed") - 20.0).abs() < 1.0, "{report:?}");
}

#[test]
fn a_mistake_in_create_keeps_the_run_from_starting() {
    for (create, expected) in [
        (r#"sw_input(place, "flap.%s", "mesured")"#, "did you mean `flap.measured`?"),
        (r#"sw_output(place, "flap.position")"#, "may not send `flap.position`"),
        (r#"sw_variant(place, duty, "On")"#, "`flap_motor.duty` is no enum"),
        (r#"sw_refuse(place, "%d ms", (int)(sw_period(place) / SW_MILLISECOND))"#, "start: 2 ms"),
        (r#"sw_parameter(place, "p", 1), sw_parameter(place, "p", 2)"#, "one default"),
    ] {
        let folder = flap_controller(create, "");
        folder.simwatch(&["run", "flap.ron"]).expect(2, &["flap.ron:1", expected]);
    }
    let folder = starter();
    for (from, to, expected) in [
        ("\"Nudge\"", "\"Nuge\"", "did you mean `Nudge`?"),
        ("can.drive_speed", "drive_speed", "did you mean `can.drive_speed.speed`?"),
        ("\"door_control\"", "\"door_controls\"", "did you mean `door_control`?"),
        ("SW_CONTROLLER", "void *f[] = {create, step}; //", "SW_CONTROLLER("),
        (
            "SW_CONTROLLER",
            "#undef SW_ABI_VERSION\n#define SW_ABI_VERSION 7\nSW_CONTROLLER",
            "ABI version 7",
        ),
        ("door->used_at = 1;", "void absent(void); absent();", "absent"),
    ] {
        fs::write(folder.path("bad.c"), folder.read("door.c").replace(from, to)).unwrap();
        build(&folder, "bad.c -o door.so");
        folder.simwatch(&["run", "scenarios/morning.ron"]).expect(2, &["morning.ron:4", expected]);
    }
    let folder = folder.with("door.so", "not a library");
    folder.simwatch(&["run", "scenarios/morning.ron"]).expect(2, &["cannot load", "door.so"]);
    folder.shell("rm door.so; simwatch test scenarios").expect(2, &["no library", "build it"]);
}

#[test]
fn a_mistake_in_a_step_fails_the_run_and_no_file_is_left() {
    for (step, expected) in [
        (r#"if (sw_now(io) >= SW_SECOND) sw_fail(io, "%d%%", 50)"#, "flap_control failed: 50%"),
        ("sw_write(io, a, 1)", "sends `flap`, which is not one of its own"),
        ("sw_write(io, b, 1)", "sw_output did not give it"),
        ("b.id = 99, sw_read(io, b)", "sw_input did not give it"),
    ] {
        let folder = flap_controller(r#"a = sw_input(place, "flap.measured")"#, step);
        folder.shell("mkdir tmp; TMPDIR=tmp simwatch run flap.ron").expect(1, &[expected]);
        assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_library_that_is_cut_short_is_refused() {
    let folder = flap_controller("", "");
    let whole = fs::read(folder.path("own.so")).unwrap();
    for length in [100, whole.len() / 3, whole.len() - 10] {
        fs::write(folder.path("own.so"), &whole[..length]).unwrap();
        folder.simwatch(&["run", "flap.ron"]).expect(2, &["own.so", "cut short"]);
    }
}

#[test]
fn a_defect_never_takes_the_place_of_a_controller_that_is_under_test() {
    let folder = flap_controller("", "sw_write(io, duty, 0.2)");
    folder
        .simwatch(&["run", "flap.ron", "--defect", "flap-winds-up"])
        .expect(2, &["would replace"]);
    folder.simwatch(&["run", "flap.ron", "--defect", "flap-sensor-scale"]).expect(0, &[]);
    let table =
        folder.simwatch(&["test", "flap.ron", "--defects"]).expect(1, &["flap-sensor-scale"]);
    assert!(
        table.stdout.contains("left out") && table.stdout.contains("of 1 "),
        "{}",
        table.stdout
    );
}

#[test]
fn a_cruise_control_that_does_nothing_or_sends_nan_does_not_pass() {
    for (step, text) in
        [("(void)io", "`cruise.mode` is Off"), ("sw_write(io, out, 0.0 / 0.0)", "sends NaN")]
    {
        let source = format!(
            r#"#include "simwatch.h"
            sw_signal out;
            static void *create(sw_place *at) {{ out = sw_output(at, "cruise_request.acceleration"); return 0; }}
            static void step(void *state, sw_io *io) {{ {step}; }}
            SW_CONTROLLER("cruise_control", create, step, NULL)"#
        );
        let folder = Folder::new().with("own.c", source);
        build(&folder, &format!("-I '{ROOT}/sim/foreign/include' own.c -o own.so"));
        folder
            .simwatch(&["run", &shipped("vehicle/hills.ron"), "--controller", "own.so"])
            .expect(1, &[text]);
    }
}
