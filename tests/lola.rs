//! Lola through `check`, `run` and `analyze`.

use serde_json::Value;

use crate::support::*;

const LIMIT: &str = "input double x\nconst double limit := 5.0\ntrigger x > limit with \"high\"\n";
const LOG: &str = "time_s,x\n0,1\n1,9\n2,9\n3,1\n4,7\n";
const QUIET: &str = "time_s,x\n0,1\n";

/// Each result as `log spec result warnings`.
fn results(report: &Value) -> Vec<String> {
    let line = |row: &Value| {
        format!("{} {} {} {}", row["log"], row["spec"], row["result"], row["warnings"])
            .replace('"', "")
    };
    report["results"].as_array().unwrap().iter().map(line).collect()
}

fn firings(report: &Value) -> Vec<(f64, &str)> {
    let findings = report["monitors"][0]["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| (finding["time"].as_f64().unwrap(), finding["message"].as_str().unwrap()))
        .collect()
}

#[test]
fn rows_stand_for_time_and_constants_can_be_set() {
    let folder = Folder::new().with("limit.lola", LIMIT).with("log.csv", "x\n1\n9\n6\n");
    let check = |more: &[&str]| {
        folder.json(&[&["check", "--spec", "limit.lola", "-t", "log.csv"], more].concat())
    };
    let (status, report) = check(&[]);
    assert_eq!((status, firings(&report)), (1, vec![(1.0, "high"), (2.0, "high")]));
    assert_eq!(check(&["--set", "limit=9"]).0, 0);
    folder
        .shell("simwatch check --spec limit.lola -t log.csv --set limt=9")
        .expect(2, &["did you mean `limit`?"]);
}

#[test]
fn an_rtlola_clock_starts_at_zero_or_at_the_first_date() {
    let folder = Folder::new()
        .with(
            "ticks.lola",
            "input a: Int64\ntrigger @1Hz a.aggregate(over: 1s, using: count) == 0 \"silent\"",
        )
        .with("late.csv", "time,a\n1.5,1\n2.5,#\n3,\n")
        .with("dated.csv", "time,a\n2024-01-01 00:00:00.5,1\n2024-01-01 00:00:02,#\n");
    let check = |log| folder.json(&["check", "--spec", "ticks.lola", "-t", log]).1;
    assert_eq!(firings(&check("late.csv")), [(1.0, "silent"), (3.0, "silent")]);
    assert_eq!(firings(&check("dated.csv")), [(1_704_067_201.5, "silent")]);
}

#[test]
fn large_integers_keep_every_digit_and_time_that_runs_backwards_never_passes() {
    let folder = Folder::new()
        .with("odd.lola", "input id: Int64\ntrigger id % 2 == 1 \"odd\"")
        .with("ids.csv", format!("time,id\n{}1,9007199254740993\n", "0,2\n".repeat(40_000)))
        .with("back.csv", "time,id\n0,2\n2,2\n1,3\n3,2\n");
    assert_eq!(
        firings(&folder.json(&["check", "--spec", "odd.lola", "-t", "ids.csv"]).1),
        [(1.0, "odd")]
    );
    folder.shell("simwatch check --spec odd.lola -t back.csv").expect(3, &["backwards"]);
}

#[test]
fn both_dialects_watch_a_simulation_alike() {
    let folder = Folder::new()
        .with("classic.lola", "input double drive_speed.speed\nconst double limit := 99.0\ntrigger drive_speed.speed > limit")
        .with("rt.lola", "input drive_speed::speed: Float64\nconstant limit: Float64 := 99.0\ntrigger drive_speed::speed > limit");
    let scenario = format!("{ROOT}/scenarios/elevator/lunch.pass");
    let run = |more: &[&str]| {
        folder.json(
            &[
                &[
                    "run",
                    &scenario,
                    "--no-monitors",
                    "--monitor",
                    "classic.lola",
                    "--monitor",
                    "rt.lola",
                ],
                more,
            ]
            .concat(),
        )
    };
    assert_eq!(run(&[]).0, 0);
    let (status, report) = run(&["--set", "limit=0.1"]);
    assert_eq!(
        (status, &report["monitors"][0]["warnings"]),
        (1, &report["monitors"][1]["warnings"])
    );
    assert!(report["reproduce"].as_str().unwrap().contains("limit=0.1"));
}

#[test]
fn a_map_sends_each_specification_to_its_logs() {
    let folder = Folder::new()
        .with("limit.lola", LIMIT)
        .with("low.stl", "G (x < 8)")
        .with("a.csv", LOG)
        .with("b1.csv", QUIET)
        .with("b2.dat", "time_s y\n0 3\n")
        .with("all.map", "# all\r\nlimit -> a,\r\n   b*, a.csv\r\nlow -> a\r\n[b2.dat]\r\nx = y * 2\r\n[a]\r\nset limit = 8\r\n");
    let (status, report) = folder.json(&["analyze", "all.map"]);
    assert_eq!(status, 1);
    assert_eq!(results(&report)[0], "a.csv limit violated 2");
    assert!(results(&report)[1].starts_with("a.csv low violated"));
    assert_eq!(results(&report)[2..], ["b1.csv limit ok 0", "b2.dat limit violated 1"]);
    assert_eq!(folder.json(&["analyze", "./all.map", "--jobs", "1"]).1, report);
    assert_eq!(
        results(&folder.json(&["analyze", "all.map", "--set", "limit=6.5"]).1)[0],
        "a.csv limit violated 3"
    );
}

#[test]
fn regions_statistics_and_the_extended_log_agree_with_the_data() {
    let folder = Folder::new()
        .with("limit.lola", format!("{LIMIT}output double next := x[1, 0.0]"))
        .with("a.csv", LOG);
    let (_, report) = folder.json(&["analyze", "--spec", "limit.lola", ".", "--out", "out"]);
    let result = &report["results"][0];
    let regions = r#"[{"start":1.0,"end":2.0,"firings":2},{"start":4.0,"end":4.0,"firings":1}]"#;
    assert_eq!(result["monitors"][0]["triggers"][0]["regions"].to_string(), regions);
    assert_eq!(result["unhealthy_signals"][0], "x");
    approx::assert_relative_eq!(result["statistics"][0]["mean"].as_f64().unwrap(), 5.4);
    let extended = "time_s,x,trigger_0,next\n0,1.0,false,9.0\n1,9.0,true,9.0\n2,9.0,true,1.0\n3,1.0,false,7.0\n4,7.0,true,0.0\n";
    assert_eq!(folder.read("out/a.limit.extended.csv"), extended);

    let (_, again) = folder.json(&[
        "analyze",
        "--spec",
        "limit.lola",
        ".",
        "--out",
        "out",
        "--out-format",
        "parquet",
    ]);
    assert_eq!(results(&again), ["a.csv limit violated 3"]);
    let (_, read_back) = folder.json(&["signals", "out/a.limit.extended.parquet", "-s", "next"]);
    assert_eq!(
        (&read_back["signals"][0]["samples"], read_back["signals"][0]["max"].as_f64()),
        (&5.into(), Some(9.0))
    );
}

#[test]
fn a_log_that_is_not_checked_stops_no_other_and_never_passes() {
    let folder = Folder::new()
        .with("limit.lola", LIMIT)
        .with("good.csv", QUIET)
        .with("other.csv", "time_s,y\n0,1\n")
        .with("broken.csv", b"\0\x01\x02")
        .with("all.map", "limit -> broken, gone, other, good, none-*");
    let (status, report) =
        folder.json(&["analyze", "all.map", "--out", "out", "--junit", "junit.xml"]);
    assert_eq!((status, &report["verdict"]), (3, &"inconclusive".into()));
    let unchecked = ["broken.csv", "gone", "other.csv", "none-*"]
        .map(|log| format!("{log} limit not checked 0"));
    assert_eq!(
        results(&report),
        [&unchecked[0], &unchecked[1], &unchecked[2], "good.csv limit ok 0", &unchecked[3]]
    );
    assert!(report["results"][2]["reason"].as_str().unwrap().contains("no signal `x`"));
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 1);
    assert!(folder.read("junit.xml").contains("errors=\"4\""));
}

#[test]
fn one_specification_reads_several_logs_on_one_clock() {
    let folder = Folder::new()
        .with("agree.lola", "input double x, y\ntrigger abs(x - y) > 0.5 with \"apart\"")
        .with("a.csv", "time_s,x\n0,1\n1,2\n2,3\n")
        .with("b.csv", "clock,y\n100,1\n101,2\n102,9\n")
        .with("all.map", "agree -> a + b\n[b]\ntime = clock\ntime-unit = s\noffset = -100s\n");
    let (_, report) = folder.json(&["analyze", "all.map"]);
    assert_eq!(results(&report), ["a.csv + b.csv agree violated 1"]);
    assert_eq!(firings(&report["results"][0]), [(2.0, "apart")]);
}

#[test]
fn mistakes_in_a_map_get_line_and_hint() {
    let analyze = |map: &str| {
        Folder::new()
            .with("limit.lola", LIMIT)
            .with("a.csv", QUIET)
            .with("m.map", map)
            .simwatch(&["analyze", "m.map"])
    };
    analyze("limit -> a\nlimt -> a").expect(2, &["m.map:2", "did you mean `limit`?"]);
    analyze("limit -> a\nb").expect(2, &["m.map:2", "end the line before with a comma"]);
    analyze("limit -> a\nx = y").expect(2, &["m.map:2", "which logs"]);
    analyze("limit ->").expect(2, &["m.map:1", "no log"]);
    analyze("").expect(2, &["no entry"]);
    analyze("limit -> a\n[a]\noffset = soon").expect(2, &["m.map:3"]);
    analyze("limit -> a\n[a]\nset limit = high").expect(2, &["m.map:3"]);
    analyze("limit -> a\n[a]\nofset = 1s").expect(0, &["did you mean `offset`?"]);
}

#[test]
fn the_shipped_actuator_specifications_find_each_planted_fault_and_no_other() {
    let (_, report) =
        Folder::new().json(&["analyze", &format!("{ROOT}/scenarios/lola/actuator/flight.map")]);
    let violated: Vec<_> = results(&report)
        .iter()
        .filter(|row| !row.ends_with(" 0"))
        .map(|row| row.rsplitn(3, ' ').last().unwrap().to_owned())
        .collect();
    let specs = ["time_jumps", "states", "travel", "current", "idle_current", "response_time"];
    assert_eq!(violated, specs.map(|spec| format!("logs/right.csv {spec}")));
    assert!(
        results(&report)
            .iter()
            .all(|row| !row.contains("inconclusive") && !row.contains("not checked"))
    );
}

#[test]
fn the_rtlola_interpreters_own_cases_pass_through_the_command() {
    let Some(cases) = shared("data/lola") else { return };
    for case in std::fs::read_dir(cases)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let [spec, log, expected] = ["spec.lola", "input.csv", "expected.tsv"]
            .map(|name| case.join(name).display().to_string());
        let (_, report) =
            Folder::new().json(&["check", "--spec", &spec, "-t", &log, "--all-findings"]);
        let mut found: Vec<_> =
            firings(&report).iter().map(|(time, text)| format!("{time:.9}\t{text}")).collect();
        let expected = std::fs::read_to_string(expected).unwrap();
        let mut expected: Vec<_> = expected.lines().skip(1).collect();
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected, "{case:?}");
    }
}

#[test]
fn the_papers_map_runs_as_printed() {
    let Some(sources) = shared("sources") else { return };
    let paper =
        std::fs::read_dir(sources).unwrap().map(|entry| entry.unwrap().path()).min().unwrap();
    let paper = std::fs::read_to_string(paper).unwrap();
    let listing = &paper[paper.find("ace_basic ->").unwrap()..paper.find("Listing 3:").unwrap()];
    let mut folder = Folder::new()
        .with("map", listing)
        .with("ace_basic.lola", LIMIT)
        .with("ace_left_specific.lola", LIMIT);
    for side in ["left", "nose_wheel", "right", "rudder"] {
        folder = folder.with(&format!("actuator_{side}.csv"), QUIET);
    }
    let (status, report) = folder.json(&["analyze", "map"]);
    assert_eq!((status, results(&report).len()), (0, 5));
}

#[test]
fn one_speed_specification_serves_every_vehicle_log() {
    let Some(logs) = shared("data/logs") else { return };
    let map = format!(
        "\"{ROOT}/scenarios/lola/speed\" -> car-*, cycle-*, j1939-*
        [cycle-*]\n speed = cycMps
        [car-gps-day]\n speed = speed_mph * 0.44704
        [car-gnss]\n speed = gnss_speed.Speed
        [j1939-idle]\n speed = CCVS1.WheelBasedVehicleSpeed / 3.6"
    );
    let (status, report) = Folder::new().with("m.map", map).json(&["analyze", "m.map", &logs]);
    let top_speed = |row: &Value| row["monitors"][0]["summary"]["top_speed"].as_f64().unwrap();
    let found: Vec<f64> = report["results"].as_array().unwrap().iter().map(top_speed).collect();
    // From Python's csv module and cantools.
    let expected = [14.592, 66.38728 * 0.44704, 26.77813, 25.34758, 35.89731, 36.47222, 0.0];
    approx::assert_relative_eq!(&found[..], &expected[..], max_relative = 1e-6);
    assert_eq!(status, 1);
}

#[test]
fn px4_health_tells_a_drifting_estimator_from_a_sound_one() {
    let Some(logs) = shared("data/logs") else { return };
    let spec = format!("{ROOT}/scenarios/lola/px4_health.lola");
    let check = |log| {
        Folder::new().json(&["check", "--spec", &spec, "-t", &format!("{logs}/px4-{log}.ulg")])
    };
    let (status, report) = check("estimator-drift");
    assert_eq!(status, 1);
    assert!(report["monitors"][0]["triggers"][0]["firings"].as_u64() > Some(0));
    assert_eq!(check("bench").0, 0);
}
