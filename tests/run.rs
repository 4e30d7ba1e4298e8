//! `simwatch run` and `simwatch list`.

use serde_json::json;

use crate::support::*;

fn lunch(flags: &str) -> Outcome {
    Folder::new().shell(&format!("simwatch run {} {flags}", shipped("elevator/lunch.pass")))
}

#[test]
fn json_has_the_fields_of_the_contract() {
    let (status, report) = Folder::new().json(&[
        "run",
        &shipped("elevator/lunch.pass"),
        "--seed",
        "7",
        "--defect",
        "lantern-dark",
    ]);
    assert_eq!((status, &report["verdict"], &report["seed"]), (1, &json!("violated"), &json!(7)));
    assert!(report["simulated_seconds"].is_f64() && report["fingerprint"].is_string());
    for name in [
        "delivered",
        "stranded",
        "brake_trips",
        "delivery_score",
        "satisfaction_score",
        "bus_utilisation",
    ] {
        assert!(report["metrics"][name].is_number(), "{name}");
    }
    let lit = &report["monitors"][2];
    assert_eq!(
        (&lit["name"], &lit["warnings"], &lit["checks"]),
        (&json!("R-T8.1"), &report["warnings"], &report["warnings"])
    );
    assert!(
        lit["findings"][0]["time"].is_f64()
            && lit["findings"][0]["message"].is_string()
            && lit["summary"].is_object()
    );
}

#[test]
fn the_printed_command_reproduces_a_failure_whatever_the_file_is_called() {
    let folder = Folder::new().with("it's $HOME; x.pass", "0s 1 FRONT 3 FRONT\n0s 5 FRONT 3 FRONT");
    let first = folder
        .simwatch(&["run", "it's $HOME; x.pass", "--seed", "5", "--defect", "lantern-dark"])
        .expect(1, &[]);
    let command = first.stdout.lines().find_map(|line| line.strip_prefix("reproduce: ")).unwrap();
    assert_eq!(folder.shell(command), first);
}

#[test]
fn monitors_can_be_skipped_chosen_and_stopped_on() {
    lunch("--defect lantern-dark --skip-monitor r-t8.1").expect(0, &["SATISFIED"]);
    lunch("--defect lantern-dark --no-monitors").expect(0, &["no monitors"]);
    lunch("--defect lantern-dark --no-monitors --monitor R-T8.1").expect(1, &["WARNING [R-T8.1]"]);
    let arguments =
        ["run", &shipped("elevator/lunch.pass"), "--defect", "lantern-dark", "--stop-on-warning"];
    let (status, report) = Folder::new().json(&arguments);
    assert_eq!(
        (status, &report["warnings"], &report["metrics"]["stranded"]),
        (1, &json!(1), &json!(0))
    );
    assert_eq!(report["simulated_seconds"], report["monitors"][2]["findings"][0]["time"]);
}

#[test]
fn a_trace_shows_deliveries_timers_and_warnings_with_the_state() {
    let stalls = "--controller plain-sweep --defect drive-no-leveling";
    let trace = lunch(&format!("{stalls} --trace progress --from 20s --until 700")).stderr;
    let times: Vec<f64> =
        trace.lines().map(|line| line.split_once('s').unwrap().0.trim().parse().unwrap()).collect();
    assert_eq!((times.first(), times.last()), (Some(&20.0), Some(&600.0)));
    for part in [
        "[progress] headcount waiting=4 riding=1 delivered=0 | Progress {",
        "] timer |",
        "] WARNING: nobody was delivered",
    ] {
        assert!(trace.contains(part), "{trace}");
    }
}

#[test]
fn a_requirement_that_was_not_exercised_is_shown_and_fails_only_on_request() {
    lunch("").expect(0, &["R-T10            not exercised"]);
    lunch("--require-exercised").expect(1, &["never put to the test: R-T10, overweight"]);
}

#[test]
fn a_scenario_sets_parameters_and_expectations() {
    let run = |fields: &str| {
        let ron = format!("Scenario(traffic: File(\"lunch.pass\"), {fields})");
        let traffic = std::fs::read(shipped("elevator/lunch.pass")).unwrap();
        Folder::new()
            .with("in/lunch.pass", traffic)
            .with("in/s.ron", ron)
            .simwatch(&["run", "in/s.ron"])
    };
    run(r#"monitors: {"progress": (limit: "5s")}"#).expect(1, &["nobody was delivered for 5s"]);
    run(r#"expect: {"delivered": Exactly(9), "delivery_score": Below(5000)}"#).expect(0, &[]);
    run(r#"expect: {"delivery_score": Below(50)}"#).expect(1, &["should be below 50"]);
    run("bit_rate: 100000").expect(1, &["missed deadline", "143% of the bus"]);
    run(r#"overrun: "10s""#).expect(1, &["stranded", "longer `overrun`"]);
    run(r#"periods: (door_control: "50ms", dispatcher: "100ms"), expect: {"bus_utilisation": Below(0.6)}"#)
        .expect(0, &[]);
}

#[test]
fn a_parameter_flag_overrides_the_scenario_and_is_reproduced() {
    let cautious = r#"(traffic: Mixed(people: 3, over: "9s"), parameters: {"braking_slack": 1})"#;
    let folder = Folder::new().with("s.ron", cautious);
    let run = |flags: &str| folder.shell(&format!("simwatch run s.ron {flags}"));
    run("").expect(0, &["longest_crawl 1.0"]);
    let first = run("--parameter braking_slack=2.5").expect(1, &["crawled for 2.5"]);
    let command = first.stdout.lines().find_map(|line| line.strip_prefix("reproduce: ")).unwrap();
    assert_eq!(folder.shell(command), first);
    run("--parameter door_idel=1").expect(2, &["no parameter `door_idel`", "door_idle"]);
    run("--parameter door_idle=1s").expect(2, &["does not give a number"]);
    run("--parameter door_idle=NaN").expect(2, &["from 0.2 to 10"]);
}

#[test]
fn ten_idle_years_take_no_time() {
    Folder::new()
        .with("late.pass", "0s 1 FRONT 3 FRONT\n87000h 3 FRONT 1 FRONT")
        .simwatch(&["run", "late.pass"])
        .expect(0, &["313200"]);
}

#[test]
fn list_names_and_describes_things() {
    for (kind, name) in
        [("monitors", "R-T10"), ("defects", "lantern-dark"), ("payloads", "can.at_floor")]
    {
        let (status, list) = Folder::new().json(&["list", kind]);
        let item =
            list["items"].as_array().unwrap().iter().find(|item| item["name"] == name).unwrap();
        assert!(status == 0 && item["description"].as_str().unwrap().len() > 10);
    }
}

#[test]
fn a_short_hold_does_not_reopen_the_doors_as_the_lantern_goes_out() {
    let rush = r#"(traffic: UpPeak(people: 10, over: "40s"), parameters: {"hold": 0.15})"#;
    Folder::new()
        .with("rush.ron", rush)
        .simwatch(&["test", "rush.ron", "--seeds", "40"])
        .expect(0, &[]);
}
