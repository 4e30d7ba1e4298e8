//! `falsify`.

use std::{
    fs,
    process::{Command, Stdio},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use serde_json::Value;
use simwatch::{
    Scenario, Spec, Verdict,
    search::{Breakdown, Falsification, Falsify, Search},
};

use crate::{
    support::*,
    trials::{brittle, threads},
};

fn falsify(scenario: Scenario, formula: &str, search: Search) -> Falsification {
    let subject = Arc::new(scenario.spec(Spec::formula(formula).unwrap()));
    Falsify { search, ..Falsify::default() }.run(subject, |_, _| {}).unwrap()
}

fn cars(formula: &str) -> Folder {
    let scenario = r#"(model: "chasing-cars", monitors: ["a.stl"],
        vary: {"throttle": (steps: 20), "brake": (steps: 20)})"#;
    Folder::new().with("a.ron", scenario).with("a.stl", formula)
}

fn files(folder: &Folder, within: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(within)).into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn what_is_found_on_the_chasing_cars_is_reproduced_from_anywhere() {
    for name in ["cc1", "cc2", "cc3", "cc5", "ccx"] {
        let (folder, file) = (Folder::new(), shipped(&format!("arch-comp/{name}.ron")));
        let (status, found) = folder.json(&["falsify", &file, "--seed", "11", "--out", "found"]);
        assert_eq!((status, &found["falsified"]), (1, &Value::Bool(true)), "{name}");
        assert_eq!(files(&folder, "found"), [format!("{name}-falsified.ron")]);

        let file = folder.path(found["violation"]["file"].as_str().unwrap());
        let (status, again) = Folder::new().json(&["run", file.to_str().unwrap()]);
        assert_eq!(
            (status, &again["fingerprint"]),
            (1, &found["violation"]["report"]["fingerprint"])
        );
        assert_eq!(again["monitors"][0]["summary"]["robustness"], found["robustness"]);
    }
}

#[test]
fn it_follows_the_edge_of_a_premise_in_another_unit() {
    let Some(tables) = shared("data/arch-comp/at-tables.tsv") else { return };
    let car = scenario(&format!(
        r#"(model: "transmission", tables: {tables:?}, vary: {{
            "throttle": (steps: 6, over: "30s"), "brake": (steps: 6, over: "30s")}})"#
    ));
    // None of 3,000 uniform inputs violates it, and none of 3,000 at the bounds.
    let formula = "(G[0,30] transmission.rpm < 3000) -> G[0,8] transmission.speed < 50";
    for seed in 11..=13 {
        let search = Search { seed, budget: 300, ..Search::default() };
        assert!(falsify(car.clone(), formula, search).violation.is_some(), "seed {seed}");
    }
}

#[test]
fn the_result_does_not_depend_on_the_threads_and_nothing_is_littered() {
    let folder = cars("G[0,50] cars.y5 - cars.y4 > 7.5");
    let [one, many] = ["1", "5"].map(|jobs| folder.json(&["falsify", "a.ron", "--jobs", jobs]));
    assert_eq!(one, many);
    assert_ne!(one, folder.json(&["falsify", "a.ron", "--seed", "2"]));
    assert_eq!(files(&folder, ""), ["a.ron", "a.stl"]);
}

#[test]
fn every_call_of_the_model_is_counted() {
    for formula in ["G abs(out.y - 7.123) > 0.02", "G out.y > 0"] {
        let (scenario, calls) = brittle("from: 5");
        let search = Search { budget: 203, jobs: threads(3), ..Search::default() };
        let outcome = falsify(scenario, formula, search);
        assert_eq!(outcome.effort.simulations, calls.load(Ordering::Relaxed));
        assert_eq!(outcome.violation.is_none(), outcome.effort.simulations == 203);
        assert_eq!(outcome.violation.is_none(), formula == "G out.y > 0");
    }
}

#[test]
fn the_verdict_is_not_the_sign_of_the_robustness() {
    let search = || Search { budget: 50, ..Search::default() };
    let strict = falsify(brittle("from: 5").0, "G out.y < 10", search());
    assert_eq!((strict.verdict(), strict.robustness()), (Verdict::Violated, 0.0));
    let lenient = falsify(brittle("from: 5").0, "G out.y <= 10", search());
    assert_eq!((lenient.verdict(), lenient.robustness()), (Verdict::Satisfied, 0.0));
    // The run lasts 2 s, so it cannot show that this never happens.
    let open = falsify(brittle("from: 5").0, "F[0,5] out.y > 11", search());
    assert_eq!((open.verdict(), open.robustness()), (Verdict::Inconclusive, -6.0));
}

#[test]
fn the_search_goes_on_where_the_model_breaks() {
    let search = Search { run_limit: Some(Duration::from_millis(700)), ..Search::default() };
    let search = Search { jobs: threads(4), ..search };
    let outcome = falsify(
        brittle("from: 1, to: 3.01").0,
        "G out.y > 0",
        Search { budget: 24, ..search.clone() },
    );
    let mut kinds: Vec<_> = outcome.effort.broken.iter().map(|broken| broken.kind).collect();
    kinds.sort_by_key(Breakdown::to_string);
    kinds.dedup();
    assert_eq!(kinds, [Breakdown::Failure, Breakdown::Hang, Breakdown::Nan]);
    assert_eq!((outcome.effort.broken_runs, outcome.verdict()), (24, Verdict::Violated));
    assert_eq!(outcome.to_json()["falsified"], false);

    let outcome = falsify(brittle("to: 2.9").0, "G abs(out.y - 0.456) > 0.002", search);
    assert!(outcome.violation.is_some() && outcome.effort.broken_runs > 0);
}

#[test]
fn no_violation_is_not_called_a_pass_and_an_unmet_premise_is_named() {
    let folder =
        cars("require forward: G cars.y1 <= 0\nrequire idle: G(cars.y1 > 1 -> cars.y2 > 0)");
    let said =
        ["NOT FALSIFIED", "in 40 simulations", "not exercised", "Never put to the test: idle"];
    let text =
        folder.shell("simwatch falsify a.ron --budget 40 --html a.html").expect(0, &said).stdout;
    assert!(!text.to_lowercase().contains("satisfied"));
    assert!(folder.read("a.html").contains("Best so far"));
}

#[test]
fn one_requirement_can_be_singled_out() {
    let folder = cars("require easy: G cars.y1 > -1\nrequire safe: G cars.y1 <= 0");
    folder.shell("simwatch falsify a.ron").expect(1, &["FALSIFIED: easy"]);
    folder
        .shell("simwatch falsify a.ron --requirement SAFE --budget 20")
        .expect(0, &["NOT FALSIFIED"]);
}

#[test]
fn an_objective_is_driven_to_its_extreme() {
    // Full throttle with no brake goes 5,000 in 100 s.
    let folder = cars("require far: G cars.y1 > -6000");
    let (status, result) =
        folder.json(&["falsify", "a.ron", "--minimize", "far", "--budget", "60"]);
    assert_eq!((status, &result["simulations"]), (0, &60.into()));
    assert!((result["objective"]["value"].as_f64().unwrap() - 1000.0).abs() < 1.0);
}

#[test]
fn a_found_signal_is_made_simple() {
    let folder = cars("G[0,50] cars.y5 - cars.y4 > 8.5");
    let size = |flags: &[&str]| {
        let sizes = ["1", "2", "3"].map(|seed| {
            let found = folder.json(&[&["falsify", "a.ron", "--seed", seed], flags].concat()).1;
            found["violation"]["scenario"].as_str().unwrap().len()
        });
        sizes.iter().sum::<usize>()
    };
    assert!(size(&[]) < size(&["--no-shrink"]));
}

#[test]
fn it_finds_traffic_that_the_scenario_does_not_have_and_shrinks_it() {
    let people = r#"(at: "1s", from: (1, Front), to: (3, Front)),"#.repeat(6);
    let folder = Folder::new().with(
        "a.ron",
        format!(r#"(traffic: People([{people}]), defects: ["dispatcher-no-hallway"])"#),
    );
    folder.shell("simwatch run a.ron").expect(0, &[]);
    folder
        .shell("simwatch falsify a.ron --budget 100 --out found")
        .expect(1, &["FALSIFIED", "Shrank 6 passengers to 1 passenger"]);
    folder.shell("simwatch run found/a-falsified.ron").expect(1, &[]);
    assert!(folder.read("found/a-falsified.ron").contains("Back"));
}

#[test]
fn it_finds_when_a_fault_does_harm() {
    let text = r#"(model: "vehicle", inputs: {"set_speed": 20}, defects: ["cruise-trusts-stale-data"],
        faults: [BitErrors(mean_bits: 1e6), BlockMessage(message: "radar", from: "1h", duration: "5s")])"#;
    let folder = Folder::new().with("a.ron", text);
    folder.shell("simwatch run a.ron").expect(0, &[]);
    folder.shell("simwatch falsify a.ron").expect(1, &["stale-data", "Shrank 2 faults to 1 fault"]);
}

#[test]
fn a_killed_search_resumes_to_the_same_result() {
    let folder = cars("G cars.y5 - cars.y4 > -1e6");
    let arguments = |out| ["falsify", "a.ron", "--budget", "3000", "--out", out];
    let mut command = Command::new(COMMAND);
    command.args(arguments("killed")).current_dir(folder.path("")).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    let has_begun = || {
        let size =
            |name: &String| fs::metadata(folder.path("killed").join(name)).map_or(0, |it| it.len());
        files(&folder, "killed").iter().any(|name| size(name) > 20_000)
    };
    while !has_begun() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let [resumed, unbroken] = ["killed", "whole"].map(|out| folder.json(&arguments(out)).1);
    assert!(resumed["resumed"].as_u64().unwrap() > 0);
    assert_eq!(resumed["requirements"], unbroken["requirements"]);
    assert_eq!(resumed["nearest"]["scenario"], unbroken["nearest"]["scenario"]);
    assert_eq!(files(&folder, "killed"), ["a-nearest.ron"]);
}

#[test]
fn what_cannot_be_searched_is_a_clear_error() {
    let folder = cars("G cars.y1 <= 0")
        .with("empty.ron", r#"(model: "flap", vary: {"demand": (from: 0.5, to: 0.5)})"#)
        .with("fixed.ron", r#"(model: "chasing-cars", monitors: ["a.stl"])"#);
    for (arguments, message) in [
        ("a.ron --budget 0", "the budget is zero"),
        ("a.ron --run-limit 0", "the limit for a run is zero"),
        ("empty.ron", "is empty"),
        ("fixed.ron", "nothing in the scenario may vary"),
        ("a.ron --no-monitors", "no requirement to falsify"),
        ("a.ron --requirement nothing", "no requirement `nothing`"),
        ("a.ron --maximize nothing", "`nothing` names no"),
        ("a.ron --html a.stl", "would be overwritten"),
        ("a.ron --out a.ron", "cannot create"),
    ] {
        folder.shell(&format!("simwatch falsify {arguments}")).expect(2, &[message]);
    }
}

#[test]
fn a_requirement_that_no_run_could_decide_does_not_pass() {
    let folder = Folder::new()
        .with("cars.ron", r#"(model: "chasing-cars", vary: {"throttle": (steps: 4)})"#)
        .with("late.stl", "G (cars.y5 - cars.y4 > 40 -> F[0,200] cars.y1 > 1000)")
        .with("top.stl", "require top: G motion.speed < 50")
        .with(
            "crash.ron",
            r#"(model: "vehicle", parameters: {"initial_speed": 30}, vary: {"lead_gap": (from: 5, to: 15)})"#,
        );
    for arguments in [
        &["cars.ron", "--monitor", "late.stl"][..],
        &["crash.ron", "--monitor", "top.stl", "--requirement", "top"],
    ] {
        folder
            .simwatch(&[&["falsify", "--budget", "12"], arguments].concat())
            .expect(3, &["is inconclusive in"]);
    }
}

#[test]
fn a_parameter_that_is_given_does_not_vary() {
    let scenario = r#"(model: "flap", vary: {"demand": (), "rate_limit": (from: 0.1, to: 8)})"#;
    let folder = Folder::new()
        .with("flap.ron", scenario)
        .with("soon.stl", "F[0, 1] abs(flap.position - flap_demand.position) < 0.05");
    let falsify = ["falsify", "flap.ron", "--monitor", "soon.stl", "--budget", "30"];
    folder.simwatch(&falsify).expect(1, &[]);
    folder.simwatch(&[&falsify[..], &["--parameter", "rate_limit=6"]].concat()).expect(0, &[]);
}
