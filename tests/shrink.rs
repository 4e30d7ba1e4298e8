//! `simwatch shrink`, and scenarios written as RON.

use serde_json::json;
use simwatch::{Scenario, search::Subject};

use crate::support::*;

#[test]
fn a_failure_shrinks_to_the_people_and_faults_that_cause_it() {
    let folder = Folder::new().with(
        "big.ron",
        r#"(traffic: Mixed(people: 150, over: "20min"), seed: 4, monitors: {"R-T9": (max_crawl: 3)}, faults: [
            DropFrames(percent: 5), BlockMessage(message: "hall_call.6"), LateSensor(sensor: "car_weight", delay: "10ms")])"#,
    );
    let (status, shrunk) =
        folder.json(&["shrink", "big.ron", "--failure", "STRANDED", "--skip-monitor", "R-T6"]);
    assert_eq!(
        (status, &shrunk["items_before"], &shrunk["items"]),
        (1, &json!(153), &json!(2)),
        "{shrunk:#}"
    );
    let written = folder.read("big-shrunk.ron");
    for part in [
        "from: (6, Front)",
        "patience: ",
        "BlockMessage",
        "max_crawl: 3",
        "skip_monitors: [\"R-T6\"]",
    ] {
        assert!(written.contains(part), "{written}");
    }
    folder.shell("simwatch run big-shrunk.ron").expect(1, &["1 of 1 people are stranded"]);

    folder
        .shell("simwatch shrink big.ron --failure stranded --skip-monitor R-T6 --jobs 5")
        .expect(1, &["1 passenger and 1 fault"]);
    assert_eq!(folder.read("big-shrunk-2.ron"), written);
    folder.shell("simwatch shrink big.ron -o big.ron").expect(2, &["would be overwritten"]);
}

#[test]
fn a_run_that_passes_is_left_alone() {
    let folder = Folder::new();
    folder.simwatch(&["shrink", &shipped("elevator/lunch.pass")]).expect(0, &["nothing to shrink"]);
    assert!(!folder.path("lunch-shrunk.ron").exists());
}

#[test]
fn a_scenario_gives_the_same_run_when_written_out_or_pinned() {
    for name in ["lunch.pass", "tower.ron", "morning.ron", "evening.ron", "slow-crossers.ron"] {
        let original = Scenario::load(shipped(&format!("elevator/{name}"))).unwrap().seed(9);
        let original = original.faults_from(shipped("faults/sensors.ron").as_ref()).unwrap();
        let expected = original.run().unwrap();
        for text in [original.to_ron().unwrap(), original.write_case(&original.whole()).unwrap()] {
            let again = scenario(&text).run().unwrap();
            assert_eq!((again.run, &again.monitors), (expected.run, &expected.monitors), "{text}");
        }
    }
}
