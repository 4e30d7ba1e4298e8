//! The course's own passenger, fault and script files.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn every_passenger_file_runs_clean_on_three_seeds() {
    let Some(folder) = shared("data/elevator/pass") else { return };
    let (status, suite) =
        Folder::new().json(&["test", &folder, "--seeds", "3", "--require-exercised"]);
    assert_eq!(
        (status, &suite["runs"], &suite["warnings"], &suite["failures"]),
        (0, &json!(153), &json!(0), &json!([]))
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
