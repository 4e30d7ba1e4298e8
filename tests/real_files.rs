//! The course's own passenger, fault and script files.

use std::{collections::BTreeMap, fs};

use serde_json::json;

use crate::support::*;

#[test]
fn every_passenger_file_runs_clean_on_three_seeds() {
    let Some(folder) = shared("data/elevator/pass") else { return };
    // Nobody in these files is slow enough to be nudged.
    let slow = shipped("elevator/slow-crossers.ron");
    let (status, suite) =
        Folder::new().json(&["test", &folder, &slow, "--seeds", "3", "--require-exercised"]);
    assert_eq!(
        (status, &suite["runs"], &suite["warnings"], &suite["failures"]),
        (0, &json!(156), &json!(0), &json!([]))
    );
}

#[test]
fn everyone_is_delivered_with_frames_dropped() {
    let Some(data) = shared("data/elevator") else { return };
    let faults = format!("{data}/faults/course-basicfault.fault");
    let (status, suite) =
        Folder::new().json(&["test", &format!("{data}/pass"), "--faults", &faults]);
    assert_eq!((status, &suite["runs"]), (0, &json!(51)), "{}", suite["failures"]);
}

#[test]
fn the_final_file_delivers_392_people() {
    let Some(file) = shared("data/elevator/pass/course-normal_final.pass") else { return };
    let (status, report) = Folder::new().json(&["run", &file]);
    let metrics = &report["metrics"];
    assert_eq!((status, &metrics["delivered"], &metrics["stranded"]), (0, &json!(392), &json!(0)));
    // The same messages load the original's bus to 71.78%, with other control bits.
    approx::assert_abs_diff_eq!(
        metrics["bus_utilisation"].as_f64().unwrap(),
        0.7178,
        epsilon = 0.01
    );
}

/// The mean delivery and satisfaction scores of one of the course's files over ten seeds.
fn mean_scores(name: &str, flags: &[&str]) -> Option<[f64; 2]> {
    let file = shared(&format!("data/elevator/pass/course-{name}.pass"))?;
    let (status, suite) = Folder::new().json(&[&["test", &file, "--seeds", "10"], flags].concat());
    assert_eq!((status, &suite["warnings"]), (0, &json!(0)));
    let scores = &suite["scenarios"][0]["scores"];
    Some(
        ["delivery_score", "satisfaction_score"].map(|name| scores[name]["mean"].as_f64().unwrap()),
    )
}

#[test]
fn the_best_teams_settings_score_within_15_percent_of_the_original() {
    let Some(table) = shared("data/elevator/reference-results.tsv") else { return };
    let table = fs::read_to_string(table).unwrap();
    // By file and then seed, since some runs were repeated.
    let mut files = BTreeMap::<&str, BTreeMap<&str, [f64; 2]>>::new();
    for row in table.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
        if (row[0], row[1], row[2], row[6]) == ("ran", "f14g4", "late", "200") {
            let name = row[3].trim_start_matches("course-").trim_end_matches(".pass");
            let scores = [row[12], row[15]].map(|score| score.parse().unwrap());
            files.entry(name).or_default().insert(row[4], scores);
        }
    }
    assert_eq!(files.len(), 6);
    for (name, seeds) in files {
        let ours = mean_scores(name, &["--controller", "plain-sweep"]).unwrap();
        for (index, ours) in ours.into_iter().enumerate() {
            let theirs =
                seeds.values().map(|scores| scores[index]).sum::<f64>() / seeds.len() as f64;
            assert!((ours / theirs - 1.0).abs() < 0.15, "{name}: {ours} against {theirs}");
        }
    }
}

#[test]
fn the_reference_controllers_beat_the_best_team_by_30_percent_and_please_no_less() {
    for (name, best_delivery, best_satisfaction) in
        [("normal", 5148.0, 398.0), ("uppeak", 9689.0, 442.0), ("downpeak", 7103.0, 382.0)]
    {
        let Some([delivery, satisfaction]) = mean_scores(&format!("{name}_final"), &[]) else {
            return;
        };
        assert!(delivery < 0.7 * best_delivery, "{name}: {delivery}");
        assert!(satisfaction >= best_satisfaction, "{name}: {satisfaction}");
    }
}

#[test]
fn each_defect_is_caught_and_each_monitor_catches_one() {
    let Some(folder) = shared("data/elevator/pass") else { return };
    let files =
        ["proj11acceptance1", "normal_final"].map(|name| format!("{folder}/course-{name}.pass"));
    let (status, table) =
        Folder::new().json(&["test", &files[0], &files[1], "--seeds", "3", "--defects"]);
    assert_eq!((status, &table["missed"], &table["caught_nothing"]), (0, &json!([]), &json!([])));
    assert!(table["defects"].as_array().unwrap().len() >= 13);
}

#[test]
fn the_teams_scripts_load_with_their_assertion_counts() {
    let Some(unit) = shared("data/elevator/unit") else { return };
    let expected = fs::read_to_string(format!("{unit}/EXPECTED.tsv")).unwrap();
    let rows: Vec<Vec<&str>> =
        expected.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 21);
    for row in rows {
        let [cf, mf] = [row[1], row[2]].map(|name| format!("{unit}/{}/{name}", row[0]));
        let arguments = ["run", &mf, "--cf", &cf];
        match row[3].parse::<u64>() {
            Ok(total) => {
                assert_eq!(Folder::new().json(&arguments).1["monitors"][0]["checks"], total, "{mf}")
            }
            Err(_) => {
                _ = Folder::new()
                    .simwatch(&arguments)
                    .expect(2, &["unknown controller", "sd8a1.mf:30:"])
            }
        }
    }
}
