//! `simwatch test`.

use std::{
    io::Read,
    process::{Command, Stdio},
    sync::Arc,
};

use approx::assert_abs_diff_eq;
use serde_json::{Value, json};
use simwatch::{Suite, elevator::*, prelude::*};

use crate::support::*;

/// Two sound scenarios, and one in which R-T8.1 warns twice on every seed.
fn folder() -> Folder {
    Folder::new()
        .with("s/mixed.ron", r#"(traffic: Mixed(people: 8, over: "1min"))"#)
        .with("s/deep/one.pass", "0s 1 FRONT 4 FRONT")
        .with("s/dark.ron", r#"(traffic: File("three.pass"), defects: ["lantern-dark"])"#)
        .with("s/three.pass", "0s 0 FRONT 3 FRONT\n0s 0 FRONT 4 FRONT\n0s 0 FRONT 5 FRONT")
        .with("s/faults.ron", "// not a scenario\n[DropFrames(percent: 5)]")
}

#[test]
fn a_suite_totals_what_its_runs_report_whatever_the_threads() {
    let folder = folder();
    let (status, suite) = folder.json(&["test", "s", "--seeds", "5", "--jobs", "1"]);
    assert_eq!(
        (status, &suite["verdict"], &suite["runs"], &suite["warnings"]),
        (1, &json!("violated"), &json!(15), &json!(10))
    );
    assert_eq!(suite, folder.json(&["test", "s", "--seeds", "5", "--jobs", "7"]).1);
    assert_eq!(suite["never_exercised"], json!(["R-T10", "overweight"]));
    folder
        .shell(suite["failures"][3]["reproduce"].as_str().unwrap())
        .expect(1, &["s/dark.ron: seed 4,", "2 warnings"]);

    let score = |seed: u8| {
        folder.json(&["run", "s/mixed.ron", "--seed", &seed.to_string()]).1["metrics"]["delivery_score"].as_f64().unwrap()
    };
    let scores: Vec<f64> = (1..=5).map(score).collect();
    let mean = scores.iter().sum::<f64>() / 5.0;
    let deviation = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / 4.0).sqrt();
    let reported = &suite["scenarios"][2]["scores"]["delivery_score"];
    assert_abs_diff_eq!(reported["mean"].as_f64().unwrap(), mean, epsilon = 1e-9);
    // Student's t for four degrees of freedom, from tables.
    approx::assert_relative_eq!(
        reported["margin"].as_f64().unwrap(),
        2.776_445 * deviation / 5_f64.sqrt(),
        max_relative = 1e-5
    );

    // At the bound, five failures or fewer in fifteen runs have a chance of 5%.
    let bound = suite["failure_rate_bound"].as_f64().unwrap();
    let terms = [1.0, 15.0, 105.0, 455.0, 1365.0, 3003.0].into_iter().zip(0..);
    assert_abs_diff_eq!(
        terms.map(|(ways, k)| ways * bound.powi(k) * (1.0 - bound).powi(15 - k)).sum::<f64>(),
        0.05,
        epsilon = 1e-6
    );
}

#[test]
fn a_suite_gives_the_mean_of_any_metric_that_is_asked_for() {
    let folder = folder();
    let asked = "time_crossing,delivery_score";
    let suite = folder.json(&["test", "s/mixed.ron", "--seeds", "2", "--metric", asked]).1;
    let [first, second] = ["1", "2"].map(|seed| {
        let report = folder.json(&["run", "s/mixed.ron", "--seed", seed]).1;
        report["metrics"]["time_crossing"].as_f64().unwrap()
    });
    let scores = &suite["scenarios"][0]["scores"];
    let mean = scores["time_crossing"]["mean"].as_f64().unwrap();
    assert_abs_diff_eq!(mean, (first + second) / 2.0, epsilon = 1e-9);
    let unasked = folder.json(&["test", "s/mixed.ron", "--seeds", "2"]).1;
    assert_eq!(scores["delivery_score"], unasked["scenarios"][0]["scores"]["delivery_score"]);
    folder.shell("simwatch test s --metric time_crosing").expect(2, &["`time_crossing`"]);
}

#[test]
fn shards_share_out_every_run_once() {
    let folder = folder();
    let shards = ["1/4", "2/4", "3/4", "4/4"]
        .map(|shard| folder.json(&["test", "s", "--seeds", "5", "--shard", shard]).1);
    assert_eq!(
        shards.each_ref().map(|shard| (shard["runs"].as_u64().unwrap(), shard["partial"] == true)),
        [(4, false), (4, false), (4, false), (3, false)]
    );
    let mut seeds: Vec<_> = shards
        .iter()
        .flat_map(|shard| shard["failures"].as_array().unwrap())
        .map(|run| run["seed"].as_u64().unwrap())
        .collect();
    seeds.sort_unstable();
    assert_eq!(seeds, [1, 2, 3, 4, 5]);
    folder.shell("simwatch test s --shard 0/2").expect(2, &["not a shard"]);
}

#[test]
fn accepted_warnings_are_shown_and_pass_up_to_their_count() {
    let accept = |scenario: &str, max: u8| {
        let entries = format!(
            r#"[(requirement: "r-t8.1", scenario: "{scenario}", max: {max}, reason: "bulbs on order"),
                (requirement: "R-T6", scenario: "*", max: 1, reason: "long mended")]"#
        );
        folder().with("known.ron", entries)
    };
    let shown = ["bulbs on order", "unused entry in known.ron: R-T6 for *"];
    for scenario in ["dark", "dark.ron", "s/dark.ron", "d*"] {
        accept(scenario, 2)
            .shell("simwatch test s --seeds 3 --accept known.ron")
            .expect(0, &shown)
            .expect(0, &["(6)"]);
    }
    accept("dark", 2).shell("simwatch run s/dark.ron --accept known.ron").expect(0, &shown);
    accept("dark", 1)
        .shell("simwatch run s/dark.ron --accept known.ron")
        .expect(1, &["accepts 1 at most"]);
    accept("dark", 1)
        .shell("simwatch test s --accept known.ron")
        .expect(1, &["--accept known.ron"]);
    accept("mixed", 9).shell("simwatch test s --accept known.ron").expect(1, &["r-t8.1 for mixed"]);
}

#[test]
fn the_shipped_scenarios_exercise_every_requirement_and_a_lesser_suite_fails_that() {
    Folder::new()
        .simwatch(&["test", &shipped("elevator"), "--seeds", "5", "--require-exercised"])
        .expect(0, &[]);
    folder()
        .shell("simwatch test s/deep --require-exercised")
        .expect(1, &["never exercised, which fails the suite"]);
}

#[test]
fn junit_is_well_formed_and_keeps_names_as_text() {
    let name = "s/<img onerror=\"x\">&.ron";
    let folder = folder()
        .with(name, r#"(traffic: Mixed(people: 1, over: "1s"), defects: ["drive-skips-slow"])"#);
    folder.shell("simwatch test s --seeds 2 --junit out/report.xml").expect(1, &[]);
    let text = folder.read("out/report.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let with =
        |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let failed: Vec<_> = with("failure")
        .map(|node| node.parent().unwrap())
        .map(|case| (case.attribute("classname").unwrap(), case.attribute("name").unwrap()))
        .collect();
    assert_eq!(failed, [(name, "run"), ("s/dark.ron", "R-T8.1")]);
    assert!(with("failure").all(|node| node.text().unwrap().contains("--seed 2")));
    assert_eq!(
        (document.root_element().attribute("tests"), with("testcase").count()),
        (Some("48"), 48)
    );
    assert!(with("skipped").count() > 0);
}

#[test]
fn an_interrupted_suite_reports_what_it_has() {
    let folder = folder();
    let mut command = Command::new(COMMAND);
    command.args(["test", "--seeds", "100000000", "--format", "json"]).arg(folder.path("s/deep"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(2));
    folder.shell(&format!("kill -INT {}", child.id())).expect(0, &[]);
    let mut text = String::new();
    child.stdout.take().unwrap().read_to_string(&mut text).unwrap();
    let suite: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (child.wait().unwrap().code(), &suite["partial"], &suite["verdict"]),
        (Some(3), &json!(true), &json!("inconclusive"))
    );
    assert!(suite["runs"].as_u64().unwrap() > 0);
}

#[test]
fn the_defect_table_judges_a_users_monitors_too() {
    #[derive(Debug, Default)]
    struct NeverNudges;
    impl Monitor for NeverNudges {
        fn register(&self, on: &mut Handlers<Self>) {
            on.change(|_, motor: &DoorMotor, cx| {
                cx.check(motor.command != DoorCommand::Nudge, "nudged")
            });
        }
    }
    #[derive(Debug, Default)]
    struct CannotFire;
    impl Monitor for CannotFire {
        fn register(&self, on: &mut Handlers<Self>) {
            on.change(|_, _: &DoorMotor, cx| cx.pass());
        }
    }
    #[derive(Debug, Default)]
    struct AlwaysFires;
    impl Monitor for AlwaysFires {
        fn register(&self, on: &mut Handlers<Self>) {
            on.start(|_, cx| cx.warning("wolf"));
        }
    }
    let registry =
        Registry::default().monitor::<NeverNudges>("elevator").monitor::<CannotFire>("elevator");
    let registry = Arc::new(registry.monitor::<AlwaysFires>("elevator"));
    let table = Suite::load(&registry, &[shipped("elevator/lunch.pass")])
        .unwrap()
        .run_defects(&registry, |_, _| {})
        .unwrap();
    let nudges = table.defects.iter().find(|defect| defect.name == "door-always-nudges").unwrap();
    assert_eq!(nudges.caught_by, [("NeverNudges".to_owned(), 1), ("R-T10".to_owned(), 1)]);
    assert!(table.caught_nothing().ends_with(&["CannotFire".to_owned(), "AlwaysFires".to_owned()]));
    assert!(
        table.missed().contains(&"door-ignores-overweight") && table.verdict() == Verdict::Violated
    );
}

#[test]
fn what_was_not_run_is_named() {
    let folder = folder().with("s/deep/Lost.mf", "1s A F Drive : speed == FAST");
    folder.shell("simwatch test s/deep").expect(0, &["not run: s/deep/Lost.mf"]);
    folder
        .shell("simwatch test s/deep --shard 2/2 --require-exercised")
        .expect(1, &["0 of 0 runs"]);
    let folder = folder.with("late.ron", r#"[Blackout(from: "5h", duration: "1s")]"#);
    folder
        .shell("simwatch run s/deep/one.pass --faults late.ron")
        .expect(0, &["ended before this fault began"]);
}
