//! `suite`: generating tests, ranking scenarios, and what a suite reveals.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use simwatch::{
    Render, Scenario, Time, Verdict,
    search::{Generate, Mutant, Search, Strategy, Test, TestSuite},
};

use crate::{
    support::*,
    trials::{brittle, threads},
};

fn clutch() -> Scenario {
    Scenario::load(shipped("vehicle/clutch.ron")).unwrap().without_expectations().without_monitors()
}

fn generate(strategy: Strategy, size: usize, search: &Search) -> TestSuite {
    let generate = Generate { size, strategy, outputs: vec!["clutch.signal".into()] };
    generate.run(Arc::new(clutch()), search, |_, _| {}).unwrap()
}

fn within(budget: u64) -> Search {
    Search { budget, ..Search::default() }
}

/// The clutch's signal at each of its steps.
fn signal(test: &Test) -> Vec<f64> {
    let trace = &test.outcome.signals;
    let values = trace.signal("clutch.signal").unwrap().floats().unwrap();
    let at = |step: i64| trace.times().iter().rposition(|time| *time <= step * 10_000_000).unwrap();
    (0..=600).map(|step| values[at(step)]).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

#[test]
fn each_strategy_beats_random_tests_by_its_own_measure() {
    let spread = |suite: &TestSuite| {
        let signals: Vec<Vec<f64>> = suite.tests.iter().map(signal).collect();
        let nearest = |at: usize| {
            let others = (0..signals.len()).filter(|other| *other != at);
            let from_idle = distance(&signals[at], &[0.0; 601]);
            others.map(|other| distance(&signals[at], &signals[other])).fold(from_idle, f64::min)
        };
        (0..signals.len()).map(nearest).sum::<f64>() / signals.len() as f64
    };
    let swings = |suite: &TestSuite| {
        let of = |x: Vec<f64>| {
            x.windows(2).map(|it| (it[1] - it[0]).abs()).sum::<f64>() - (x[600] - x[0]).abs()
        };
        suite.tests.iter().map(signal).map(of).sum::<f64>() / suite.tests.len() as f64
    };
    let random = generate(Strategy::Random, 4, &within(600));
    assert_eq!(random.effort.simulations, 20);
    for (strategy, measure) in
        [(Strategy::Vectors, &spread as &dyn Fn(&_) -> f64), (Strategy::Instability, &swings)]
    {
        let suite = generate(strategy, 4, &within(600));
        assert_abs_diff_eq!(suite.merit, measure(&suite), epsilon = 1e-9);
        assert!(measure(&suite) > 1.15 * measure(&random), "{strategy}");
    }
    for strategy in Strategy::ALL.into_iter().skip(1) {
        let (brief, long) =
            (generate(strategy, 4, &within(20)), generate(strategy, 4, &within(400)));
        assert_eq!((brief.tests.len(), long.tests.len(), long.effort.simulations), (4, 4, 400));
        let on = |count| {
            generate(strategy, 3, &Search { jobs: threads(count), ..within(100) }).to_json()
        };
        assert_eq!(on(1), on(4), "{strategy}");
    }
}

#[test]
fn one_test_covers_every_shift_where_a_random_one_does_not() {
    let (folder, shifting) = (Folder::new(), shipped("search/shifting.ron"));
    let covered = |strategy| {
        let arguments =
            ["suite", &shifting, "-n", "1", "--budget", "120", "--no-monitors", "--strategy"];
        folder.json(&[&arguments[..], &[strategy]].concat()).1["coverage"]["transitions"].as_u64()
    };
    assert!(covered("transitions") == Some(10) && covered("random") < Some(10));
}

#[test]
fn a_mutant_deviates_by_the_root_mean_square_of_its_output() {
    let mut suite = generate(Strategy::Random, 3, &within(100));
    let mutant = |name: &str, scenario: Scenario| Mutant {
        name: name.into(),
        description: String::new(),
        subject: Arc::new(scenario),
    };
    let mutants = [
        mutant("same", clutch()),
        mutant("short", clutch().defect("clutch-stops-short").unwrap()),
        mutant("slow", clutch().parameter("release_time", 2.0).unwrap()),
    ];
    suite.try_on((&clutch(), &mutants), 0.01, &within(1), |_, _| {}).unwrap();
    let capped = |x: Vec<f64>| distance(&x, &Vec::from_iter(x.iter().map(|it| it.min(0.9))));
    let revealed = suite.revealed.unwrap();
    let expected = suite.tests.iter().map(signal).map(capped).fold(0.0, f64::max);
    assert_abs_diff_eq!(revealed.mutants[1].deviation, expected, epsilon = 1e-9);
    assert_eq!((revealed.mutants[0].deviation, revealed.count()), (0.0, 2));
}

#[test]
fn no_shipped_mutant_is_the_same_as_the_sound_logic() {
    for (scenario, size) in [("search/clutch.ron", "200"), ("search/shifting.ron", "20")] {
        let scenario = shipped(scenario);
        let arguments =
            ["--strategy", "random", "-n", size, "--mutants", "--threshold", "0", "--no-monitors"];
        let (_, suite) = Folder::new().json(&[&["suite", &scenario], &arguments[..]].concat());
        assert_eq!(suite["revealed"]["mutants"].as_array().unwrap().len(), 20);
        assert_eq!(suite["revealed"]["rate"], 1.0, "{}", suite["revealed"]);
    }
}

#[test]
fn the_tests_are_scenarios_that_run_as_they_did() {
    let folder = Folder::new();
    let (status, suite) =
        folder.json(&["suite", &shipped("vehicle/clutch.ron"), "--budget", "99", "-o", "t"]);
    assert_eq!((status, suite["tests"].as_array().unwrap().len()), (0, 5));
    for test in suite["tests"].as_array().unwrap() {
        let (status, run) = folder.json(&["run", test["file"].as_str().unwrap()]);
        assert_eq!(
            (status, &run["metrics"]["clutch_transitions_covered"]),
            (0, &test["coverage"]["transitions"])
        );
    }
}

#[test]
fn a_second_suite_in_one_folder_keeps_apart_from_the_first() {
    let (folder, clutch) = (Folder::new(), shipped("search/clutch.ron"));
    let files = |seed| {
        let (_, suite) = folder
            .json(&["suite", &clutch, "-n", "2", "--budget", "30", "-o", "t", "--seed", seed]);
        [0, 1].map(|test| suite["tests"][test]["file"].as_str().unwrap().to_owned())
    };
    assert_eq!(files("1"), ["t/test-1.ron", "t/test-2.ron"]);
    assert_eq!(files("2"), ["t/suite-2-test-1.ron", "t/suite-2-test-2.ron"]);
    assert_eq!(files("1"), ["t/test-1.ron", "t/test-2.ron"]);
}

#[test]
fn a_rig_gets_what_fails_first_and_nothing_twice() {
    let engaging = |at: &str, more: &str| {
        format!(r#"(model: "clutch", {more} inputs: {{"engage": Steps([("0s", 0), {at}])}})"#)
    };
    let folder = Folder::new()
        .with("rig/a.ron", engaging(r#"("1s", 1)"#, ""))
        .with("rig/b.ron", engaging(r#"("1s", 1)"#, ""))
        .with("rig/c.ron", engaging(r#"("1s", 1), ("2s", 0), ("3s", 1), ("4s", 0)"#, ""))
        .with("rig/long.ron", engaging(r#"("1s", 1), ("9s", 0)"#, r#"duration: "60s","#));
    let ranked = |folder: &Folder, time: &str| {
        let (status, suite) =
            folder.json(&["suite", "rig", "--rig-time", time, "--setup-time", "1s"]);
        assert!(suite["rig_time"].as_f64().unwrap() <= time.parse::<Time>().unwrap().as_secs_f64());
        let names =
            suite["tests"].as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap());
        (status, names.map(String::from).collect::<Vec<_>>())
    };
    let (status, mut names) = ranked(&folder, "17s");
    names.sort();
    assert_eq!((status, names), (0, vec!["rig/a.ron".to_owned(), "rig/c.ron".to_owned()]));
    folder.simwatch(&["suite", "rig", "--rig-time", "4s"]).expect(2, &["the shortest takes 5s"]);
    folder.simwatch(&["suite", "rig"]).expect(2, &["--rig-time"]);

    let failing = engaging(r#"("1s", 1)"#, r#"expect: {"clutch_states_covered": Exactly(5)},"#);
    let folder = folder.with("rig/z.ron", failing);
    assert_eq!(ranked(&folder, "6s"), (1, vec!["rig/z.ron".to_owned()]));
    folder
        .with("rig/flap.ron", r#"(model: "flap")"#)
        .simwatch(&["suite", "rig", "--rig-time", "1h"])
        .expect(2, &["one model"]);
}

#[test]
fn a_model_that_breaks_is_a_finding_and_no_test() {
    let generate = Generate { size: 3, strategy: Strategy::Vectors, outputs: vec!["out.y".into()] };
    let suite =
        generate.run(Arc::new(brittle("from: 0, to: 2.9").0), &within(150), |_, _| {}).unwrap();
    assert_eq!((suite.verdict(), suite.tests.len()), (Verdict::Violated, 3));
    assert!(suite.tests.iter().all(|test| test.case.settings.parameter("x") < 1.0));

    let suite =
        generate.run(Arc::new(brittle("from: 1.1, to: 1.9").0), &within(30), |_, _| {}).unwrap();
    assert!(suite.tests.is_empty() && suite.to_text().contains("it snapped"));
    assert!(suite.to_page().to_html().contains("it snapped"));
}

#[test]
fn what_cannot_be_chosen_is_refused_with_a_remedy() {
    let (flap, clutch) = (shipped("vehicle/flap.ron"), shipped("vehicle/clutch.ron"));
    for (arguments, text) in [
        (&[&clutch, "-n", "0"][..], "from 1 to 200"),
        (&[&clutch, "--budget", "0"], "at least 21"),
        (&[&clutch, "--strategy", "feature"], "features"),
        (&[&clutch, "--output", "clutch.signl"], "clutch.signal"),
        (&[&clutch, "--mutant", "bite-lo"], "bite-low"),
        (&[&flap, "--strategy", "states", "--budget", "30"], "no run covered any states"),
        (&[&shipped("elevator/lunch.pass")], "--output"),
    ] {
        Folder::new().simwatch(&[&["suite"], arguments].concat()).expect(2, &[text]);
    }
}
