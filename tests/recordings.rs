//! Recording a run, and replaying it.

use std::process::{Command, Stdio};

use proptest::prelude::*;
use simwatch::{Replay, Spec, prelude::*};

use crate::support::*;

fn lunch() -> Scenario {
    Scenario::load(shipped("elevator/lunch.pass")).unwrap()
}

#[test]
fn a_replay_finds_what_the_live_run_found() {
    let (folder, spec) = (Folder::new(), Spec::read(shipped("specs/doors.stl")).unwrap());
    let traffic = r#"(traffic: UpPeak(people: 20, over: "30s"), overrun: "6min", monitors: {"progress": (limit: "40s")})"#;
    for defect in elevator_defects() {
        let scenario = scenario(traffic).defect(&defect).unwrap().spec(spec.clone());
        let live = scenario.clone().record(folder.path("run.mcap"), false).run().unwrap();
        assert_eq!(live, scenario.run().unwrap());
        let replay = Replay::open(folder.path("run.mcap"))
            .unwrap()
            .recorded_monitors()
            .unwrap()
            .spec(spec.clone());
        // Robustness may be NaN, which no value equals.
        assert_eq!(
            format!("{:?}", replay.run().unwrap().monitors),
            format!("{:?}", live.monitors),
            "{defect}"
        );
    }
}

#[test]
fn an_every_send_monitor_needs_a_recording_of_every_send() {
    let folder = Folder::new().with("a.pass", "0s 1 FRONT 3 FRONT");
    let (_, live) = folder.json(&[
        "run",
        "a.pass",
        "--no-monitors",
        "--monitor",
        "send-counter",
        "--record",
        "few.mcap",
    ]);
    folder
        .shell("simwatch check --monitor send-counter -t few.mcap")
        .expect(2, &["send-counter listens", "--record-every-send"]);
    folder
        .shell("simwatch run a.pass --record all.mcap --record-every-send")
        .expect(0, &[live["fingerprint"].as_str().unwrap()]);
    assert_eq!(
        folder.json(&["check", "--monitor", "send-counter", "-t", "all.mcap"]).1["monitors"],
        live["monitors"]
    );
    folder.shell("simwatch run a.pass --record a.pass").expect(2, &["would be overwritten"]);
}

#[test]
fn a_killed_run_leaves_a_file_that_is_readable_up_to_there() {
    let folder =
        Folder::new().with("long.ron", r#"(traffic: Mixed(people: 90000, over: "1000h"))"#);
    let mut command = Command::new(COMMAND);
    command.arg("run").arg(folder.path("long.ron")).arg("--record").arg(folder.path("run.mcap"));
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    while std::fs::metadata(folder.path("run.mcap")).map_or(0, |file| file.len()) < 1 << 20 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (status, report) = folder.json(&["check", "-t", "run.mcap"]);
    assert_eq!((status, report["warnings"].as_u64()), (3, Some(0)));
    assert!(
        report["cut_short"].as_str().unwrap().contains("cut off")
            && report["monitors"][0]["checks"].as_u64() > Some(0)
    );
}

#[test]
fn a_recorded_value_never_goes_stale() {
    let folder = Folder::new()
        .with("a.pass", "0s 1 FRONT 3 FRONT\n5m 3 FRONT 1 FRONT")
        .with("b.csv", "time_s,limit\n200,1\n");
    folder.shell("simwatch run a.pass --record run.mcap").expect(0, &[]);
    folder
        .shell(
            "simwatch signals run.mcap b.csv -s drive_speed.speed -s limit --hold --export out.csv",
        )
        .expect(0, &[]);
    assert!(
        folder
            .read("out.csv")
            .lines()
            .any(|line| line.starts_with("200")
                && line.split(',').nth(1).unwrap().parse() == Ok(0.0))
    );
}

#[test]
fn the_official_python_package_reads_a_recording() {
    let Some(python) = std::env::var_os("SIMWATCH_TEST_PYTHON") else {
        return assert!(
            std::env::var_os("SIMWATCH_REQUIRE_PYTHON").is_none(),
            "SIMWATCH_TEST_PYTHON is not set"
        );
    };
    let folder = Folder::new();
    lunch().seed(5).record(folder.path("run.mcap"), false).run().unwrap();
    let program = "import json, sys\nfrom mcap.reader import make_reader\n\
        reader = make_reader(open(sys.argv[1], 'rb'), validate_crcs=True)\n\
        about = next(reader.iter_metadata()).metadata\n\
        stages = [json.loads(m.data)['stage'] for _, _, m in reader.iter_messages(topics=['/journey'])]\n\
        print(about['version'], about['seed'], 'People' in about['scenario_ron'], stages.count('Delivered'))";
    let output =
        Command::new(python).args(["-c", program]).arg(folder.path("run.mcap")).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "1 5 True 9\n",
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn a_damaged_recording_gives_an_error_or_no_false_alarm() {
    let folder = Folder::new();
    scenario(r#"(traffic: Mixed(people: 1, over: "1s"))"#)
        .record(folder.path("run.mcap"), false)
        .run()
        .unwrap();
    let bytes = std::fs::read(folder.path("run.mcap")).unwrap();
    proptest!(cases(150), |(at: prop::sample::Index, forged: [u8; 2], is_cut: bool)| {
        let (mut damaged, at) = (bytes.clone(), at.index(bytes.len() - 2));
        if is_cut { damaged.truncate(at) } else { damaged[at..at + 2].copy_from_slice(&forged) }
        std::fs::write(folder.path("damaged.mcap"), damaged).unwrap();
        if let Ok(report) = Replay::open(folder.path("damaged.mcap")).and_then(|replay| replay.recorded_monitors()?.run()) {
            prop_assert_ne!(report.verdict(), Verdict::Violated);
        }
    });
}

#[test]
fn a_whole_replay_passes_nothing_that_it_did_not_check() {
    let folder = Folder::new()
        .with("a.pass", "0s 1 FRONT 3 FRONT")
        .with("a.stl", "require gentle: G(drive_speed.speed < 1)");
    folder.shell("simwatch run a.pass --monitor a.stl --record a.mcap").expect(1, &[]);
    folder.shell("simwatch check -t a.mcap").expect(3, &["gentle is inconclusive"]);
    folder.shell("simwatch run a.pass --defect drive-skips-slow --record a.mcap").expect(1, &[]);
    folder.shell("simwatch check -t a.mcap").expect(1, &["FAILURE (brake rule 7)"]);
    folder
        .shell("simwatch check -t a.mcap --monitor R-T7")
        .expect(0, &["the run itself failed: brake rule 7"]);
}
