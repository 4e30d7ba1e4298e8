//! `explore`, on models whose worst cases are known in closed form.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use simwatch::{
    model::*,
    payload,
    prelude::*,
    search::{Exploration, Explore, Goal, Objective, Search, StepResponse, Subject},
};

use crate::{
    support::*,
    trials::{brittle, threads},
};

payload! {
    /// What the spring gives.
    pub struct Spring as "spring" { y: f64, hill: f64 }
}

/// A spring whose damping ratio is 0.4, at rest until its set point steps at 10 s; and a hill whose
/// top of 1 is at `a` = 0.8 and `b` = 0.3, whatever `c` and `d` are.
#[derive(Clone)]
struct Known;

const DAMPING: f64 = 0.4;

/// The share of a step that is still missing after so many seconds.
fn missing(seconds: f64) -> f64 {
    let swing = (1.0 - DAMPING * DAMPING).sqrt();
    let (sin, cos) = (swing * seconds).sin_cos();
    (-DAMPING * seconds).exp() * (cos + DAMPING / swing * sin)
}

fn hill(a: f64, b: f64) -> f64 {
    1.0 - (a - 0.8).powi(2) - 2.0 * (b - 0.3).powi(2)
}

impl Configuration for Known {
    fn settings(&self) -> Settings {
        let parameters = ["a", "b", "c", "d"].map(|name| Quantity::new(name, 0.0, 0.0..=1.0));
        Settings::new(parameters, [Quantity::new("aim", 0.0, 0.0..=10.0)])
    }

    fn system(&self, _: u64, settings: &Settings) -> System {
        let [initial, last] = [0, 10].map(|at| settings.input("aim").at(Time::secs(at)));
        let hill = hill(settings.parameter("a"), settings.parameter("b"));
        let sample = move |time: Time| {
            let y = last + (initial - last) * missing((time.as_secs_f64() - 10.0).max(0.0));
            Spring { y, hill }
        };
        Function::new(Time::millis(10), Time::secs(20), sample).into()
    }
}

impl Model for Known {
    fn name(&self) -> &'static str {
        "known"
    }
    fn fields(&self) -> &'static [&'static str] {
        &[]
    }
    fn payloads(&self) -> Vec<&'static Schema> {
        vec![Spring::SCHEMA]
    }
    fn configure(&self, _: &Fields<'_>) -> Result<Arc<dyn Configuration>, Diagnostic> {
        Ok(Arc::new(Self))
    }
}

fn known(vary: &str) -> Scenario {
    let registry = Arc::new(Registry::default().model(Known));
    Scenario::from_ron_with(&registry, &format!(r#"(model: "known", vary: {{{vary}}})"#)).unwrap()
}

fn run(explore: &Explore, scenario: &Scenario, search: &Search) -> Exploration {
    explore.run(Arc::new(scenario.clone()), search, |_, _| {}).unwrap()
}

/// Looks for a low margin of a formula.
fn against(formula: &str, scenario: Scenario) -> (Explore, Scenario) {
    let scenario = scenario.spec(simwatch::Spec::formula(formula).unwrap());
    let margin = Objective::minimize("formula", &scenario.blank(&[]).unwrap()).unwrap();
    (Explore { goals: vec![Goal::Reported(margin)], ..Explore::default() }, scenario)
}

#[test]
fn the_worst_step_responses_are_those_of_the_closed_form() {
    let mut explore =
        Explore { closed_loop: Some(("aim".into(), "spring.y".into())), ..Explore::default() };
    explore.goals.push(Goal::Response(StepResponse::NormalisedSmoothness));
    let search = Search { budget: 800, ..Search::default() };
    let found = run(&explore, &known(r#""aim": (steps: 2)"#), &search);
    assert_eq!(found.effort.simulations, 800);

    // Every quality but the last grows with the step, which is at most 10.
    let errors: Vec<f64> = (0..=1000).map(|at| 10.0 * missing(f64::from(at) / 100.0)).collect();
    let overshoot =
        10.0 * (-std::f64::consts::PI * DAMPING / (1.0 - DAMPING * DAMPING).sqrt()).exp();
    let arrival = errors.iter().position(|error| error.abs() <= 0.3).unwrap() as f64 / 100.0;
    let last = &errors[800..];
    let mean = last.iter().sum::<f64>() / 201.0;
    let deviation = (last.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 200.0).sqrt();
    let liveness = last.iter().fold(0.0, |most, error| error.abs().max(most));
    for (explored, expected) in
        found.objectives.iter().zip([overshoot, arrival, deviation, liveness])
    {
        assert_abs_diff_eq!(
            explored.worst.as_ref().unwrap().value,
            expected,
            epsilon = expected / 100.0
        );
    }
    // A step that starts within the band is all error.
    assert_abs_diff_eq!(found.objectives[4].worst.as_ref().unwrap().value, 0.5, epsilon = 1e-9);

    let map = &found.objectives[0].heat_map;
    assert!(map.len() == 10 && map[0][9] > 2.0 && map[9][0] > 2.0 && map[5][5] < 0.5);
    assert!(found.objectives[0].regions.iter().all(|cell| cell.values.count == 2));
}

#[test]
fn idle_inputs_are_dropped_and_the_tree_leads_to_the_top_of_a_hill() {
    let (explore, scenario) =
        against("spring.hill < 2", known(r#""c": (), "a": (), "d": (), "b": ()"#));
    let search = Search { budget: 500, ..Search::default() };
    let found = run(&explore, &scenario, &search);
    let explored = &found.objectives[0];
    assert_eq!(
        Vec::from_iter(explored.effects.iter().map(|it| it.is_kept)),
        [false, true, false, true]
    );
    let [c, a, d, b] = explored.regions[0].bounds[..] else { panic!() };
    assert!(c == (0.0, 1.0) && d == c && (a.0..a.1).contains(&0.8) && (b.0..b.1).contains(&0.3));

    // The surrogate saves runs, and yet every value is the model's own.
    assert!(found.skipped > 100);
    let reported = explored.regions.iter().filter_map(|region| region.worst.clone());
    for (value, point) in reported {
        assert_eq!(value, 2.0 - hill(point[1], point[3]));
    }
    assert_abs_diff_eq!(explored.worst.as_ref().unwrap().value, 1.0, epsilon = 1e-5);
    assert_eq!(
        run(&Explore { has_surrogate: false, ..explore.clone() }, &scenario, &search).skipped,
        0
    );

    let on = |count| {
        run(&explore, &scenario, &Search { jobs: threads(count), ..search.clone() }).to_json()
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn a_model_that_breaks_is_a_finding_and_the_search_goes_on() {
    let (explore, scenario) = against("out.y > -1", brittle("from: 0.5, to: 2.9").0);
    let found = run(&explore, &scenario, &Search { budget: 120, ..Search::default() });
    assert_eq!((found.verdict(), found.effort.simulations), (Verdict::Violated, 120));
    assert!(found.to_text().contains("it snapped") && found.to_text().contains("NaN"));
    assert_eq!(found.objectives[0].worst.as_ref().unwrap().value, 1.5);

    let (explore, scenario) = against("out.y > -1", brittle("from: 1.1, to: 1.9").0);
    let found = run(&explore, &scenario, &Search { budget: 20, ..Search::default() });
    assert!(found.to_text().contains("no run gave a value"));
}

#[test]
fn a_worst_case_is_a_scenario_that_gives_its_value_again() {
    let (folder, flap) = (Folder::new(), shipped("vehicle/flap.ron"));
    let arguments =
        ["explore", &flap, "--maximize", "largest_overshoot", "--budget", "80", "-o", "found"];
    let (_, found) = folder.json(&arguments);
    let worst = &found["objectives"][0]["worst"];
    let (_, again) = folder.json(&["run", worst["file"].as_str().unwrap()]);
    assert_eq!(again["monitors"][1]["summary"]["largest_overshoot"], worst["value"]);

    for (limit, status, text) in
        [("1", 0, "no run went beyond the limit"), ("0.001", 1, "beyond its limit")]
    {
        let limit = format!("largest_overshoot={limit}");
        folder.simwatch(&[&arguments[..], &["--limit", &limit]].concat()).expect(status, &[text]);
    }
    folder
        .simwatch(&["explore", &flap, "--budget", "40"])
        .expect(0, &["DONE", "no objective has a --limit"]);
    let broken = ["explore", &flap, "--budget", "40", "--defect", "flap-winds-up", "-o", "broken"];
    folder.simwatch(&broken).expect(1, &["violated a requirement"]);
    folder.simwatch(&["run", "broken/violation.ron"]).expect(1, &[]);
}

#[test]
fn only_the_regions_picked_from_a_saved_map_are_searched() {
    let (folder, flap) = (Folder::new(), shipped("vehicle/flap.ron"));
    folder
        .simwatch(&["explore", &flap, "--no-monitors", "--budget", "120", "-o", "."])
        .expect(0, &[]);
    let map: serde_json::Value = serde_json::from_str(&folder.read("map.json")).unwrap();
    let pick =
        ["explore", &flap, "--no-monitors", "--budget", "40", "--from-map", "map.json", "--region"];
    let fifth = &map["objectives"][1]["regions"][4];
    let (_, found) = folder.json(&[&pick[..], &["Responsiveness:5"]].concat());
    let searched = &found["objectives"][0];
    assert_eq!(searched["regions"][0]["bounds"], fifth["bounds"]);
    assert_eq!(searched["regions"][0]["rank"], 5);
    assert_eq!(searched["worst"]["point"], searched["regions"][0]["worst_point"]);
    assert!(searched["worst"]["value"].as_f64() >= fifth["worst"].as_f64());
    let (_, found) = folder.json(&[&pick[..], &["liveness@0.3,0.8"]].concat());
    assert_eq!(
        found["objectives"][0]["regions"][0]["bounds"],
        serde_json::json!([[0.25, 0.5], [0.75, 1.0]])
    );

    for (region, text) in [
        ("liveness:17", "names no region"),
        ("livenes:1", "liveness"),
        ("liveness@2,0", "no region"),
    ] {
        folder.simwatch(&[&pick[..], &[region]].concat()).expect(2, &[text]);
    }
    let other = [
        "explore",
        &shipped("search/cruise.ron"),
        "--from-map",
        "map.json",
        "--region",
        "liveness:1",
    ];
    folder.simwatch(&other).expect(2, &["other inputs or ranges"]);
    let folder =
        folder.with("map.json", map.to_string().replace(r#""version":1"#, r#""version":2"#));
    folder.simwatch(&[&pick[..], &["liveness:1"]].concat()).expect(2, &["version 2"]);
}

#[test]
fn what_cannot_be_explored_is_refused_with_a_remedy() {
    let folder = Folder::new().with("fixed.ron", r#"(model: "flap")"#);
    let (flap, clutch) = (shipped("vehicle/flap.ron"), shipped("vehicle/clutch.ron"));
    for (arguments, text) in [
        (&["fixed.ron"][..], "nothing that may vary"),
        (&[&clutch], "names no closed loop"),
        (&[&clutch, "--set-point", "engage", "--output", "clutch.signal"], "(steps: 2)"),
        (&[&flap, "--budget", "0"], "the budget is zero"),
        (&[&flap, "--grid", "0"], "1 to 100"),
        (&[&flap, "--output", "flap.postion"], "flap.position"),
        (&[&flap, "--limit", "livenes=1"], "liveness"),
        (&[&flap, "--limit", "liveness=nan"], "not a number"),
    ] {
        folder.simwatch(&[&["explore"], arguments].concat()).expect(2, &[text]);
    }
    for budget in ["1", "2", "7"] {
        let arguments = ["explore", &shipped("search/flap-calibration.ron"), "--budget", budget];
        assert_eq!(folder.json(&arguments).1["simulations"].to_string(), budget);
    }
}

#[test]
fn the_gearbox_does_not_hunt_on_any_slope_or_with_any_load() {
    let cruise = shipped("search/cruise.ron");
    let hunting = ["--no-monitors", "--monitor", "gear-hunting", "--maximize", "shifts"];
    let arguments = [&["explore", &cruise, "--budget", "300"], &hunting[..]].concat();
    Folder::new().simwatch(&arguments).expect(0, &[]);
    let arguments = [&arguments[..], &["--defect", "shift-no-hysteresis"]].concat();
    Folder::new().simwatch(&arguments).expect(1, &["gear-hunting"]);
}

#[test]
fn over_seeds_a_value_is_the_suites_mean_and_a_violation_on_any_seed_is_kept() {
    let folder = Folder::new().with(
        "s.ron",
        r#"(seed: 9, traffic: Mixed(people: 4, over: "20s"), vary: {"braking_slack": (to: 1)})"#,
    );
    let flags = ["s.ron", "--minimize", "delivery_score", "--seeds", "3", "--budget", "12"];
    let (status, found) = folder.json(&[&["explore"], &flags[..], &["-o", "out"]].concat());
    let lowest = &found["objectives"][0]["worst"];
    assert_eq!((status, &lowest["file"]), (0, &"out/lowest-delivery_score.ron".into()));
    let slack = format!("braking_slack={}", lowest["point"][0]);
    let suite = folder.json(&["test", "s.ron", "--seeds", "3", "--parameter", &slack]).1;
    let mean = suite["scenarios"][0]["scores"]["delivery_score"]["mean"].as_f64().unwrap();
    assert_abs_diff_eq!(lowest["value"].as_f64().unwrap(), mean, epsilon = 1e-9);

    // Only on some seeds does the one passenger use a back door.
    let rare = r#"(traffic: UpPeak(people: 1, over: "1s"), defects: ["dispatcher-no-hallway"],
        building: (landings: [Front, Both, Front, Front]), overrun: "1min", vary: {"hold": (to: 1)})"#;
    let folder = folder.with("rare.ron", rare);
    let explore = "simwatch explore rare.ron --minimize time_standing --budget 4";
    folder.shell(explore).expect(0, &["lowest for"]);
    folder.shell(&format!("{explore} --seeds 12 -o rare")).expect(1, &["48 runs", "stranded"]);
    folder.shell("simwatch run rare/violation.ron").expect(1, &["stranded"]);
}

#[test]
fn what_could_not_be_judged_does_not_pass() {
    let flap = shipped("vehicle/flap.ron");
    let folder = Folder::new().with("long.stl", "G[0, 20] flap.position < 2").with(
        "weak.ron",
        r#"(model: "flap", parameters: {"rate_limit": 0.1}, vary: {"demand": (from: 0.8, steps: 2)})"#,
    );
    for command in ["explore", "suite"] {
        let arguments = [command, &flap, "--budget", "30", "--monitor", "long.stl"];
        folder.simwatch(&arguments).expect(3, &["left a requirement inconclusive"]);
    }
    let arguments = ["explore", "weak.ron", "--budget", "30", "--limit", "smoothness=0.5"];
    folder.simwatch(&arguments).expect(3, &["no run gave a value: smoothness"]);
}
