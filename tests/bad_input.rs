//! Files as people really write them, and errors that say where and what to do.

use proptest::prelude::*;
use simwatch::Scenario;

use crate::support::*;

const CLEAN: &str = "0s 0 FRONT 4 FRONT\n5s 1 BACK 7 FRONT\n6.5s 2 BACK 3 FRONT\n";

fn fingerprint(folder: &Folder, name: &str) -> u64 {
    Scenario::load(folder.path(name)).unwrap().run().unwrap().run.unwrap().fingerprint
}

#[test]
fn a_passenger_file_loads_however_it_was_saved() {
    let expected = fingerprint(&Folder::new().with("a.pass", CLEAN), "a.pass");
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 10] = [
        CLEAN.to_lowercase().into(),
        CLEAN.to_uppercase().trim_end().into(),
        CLEAN.replace('\n', "\t\r\n\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace(' ', ",").into(),
        format!("\u{feff}; Zoë’s café\n{CLEAN}").into(),
        [b"; caf\xE9 in Latin-1\n", CLEAN.as_bytes()].concat(),
        utf16,
        "ZERO 0 FRONT 4 FRONT;x\n5000ms 1 BACK 7 FRONT\n+1.5s 2 BACK 3 FRONT".into(),
        "0s 0 FRONT 4 FRONT\n#include sub/rest one.txt ; relative to this file".into(),
    ];
    for variant in variants {
        let folder = Folder::new().with("B.PASS", &variant).with("sub/rest one.txt", &CLEAN[19..]);
        assert_eq!(
            fingerprint(&folder, "B.PASS"),
            expected,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn a_relative_time_counts_from_the_largest_so_far() {
    let file = |last| {
        Folder::new().with(
            "a.pass",
            format!("9s 1 FRONT 3 FRONT\n2s 1 FRONT 4 FRONT\n{last} 1 FRONT 5 FRONT"),
        )
    };
    assert_eq!(fingerprint(&file("+1s"), "a.pass"), fingerprint(&file("10s"), "a.pass"));
}

#[test]
fn a_bad_passenger_line_is_named_with_a_hint() {
    for (line, message, hint) in [
        ("5s 2 FRONT 3 FRONT", "floor 2 has no front landing", "only a back landing"),
        ("5s 1 FRONT 9 FRONT", "there is no floor 9", "floors 1 to 8"),
        ("5s 1 FRONT 259 FRONT", "there is no floor 259", "out of range"),
        ("5 1 FRONT 3 FRONT", "has no unit", "`5s`"),
        ("1,5s 1 FRONT 3 FRONT", "is not a time", "`1.5s`"),
        ("5s 1 FRNT 3 FRONT", "not a hallway", "did you mean `FRONT`?"),
        ("5s 0 FRONT 3 FRONT", "only at time zero", "count from 1"),
        ("5s;1;FRONT;3;FRONT", "expected 5 fields, found 1", "`;` starts a comment"),
        ("Time From To", "not a passenger", "header"),
        ("FOREVER 1 FRONT 3 FRONT", "too late", "ten years"),
        ("#INCLUDE nowhere.pass", "cannot read", "spelling"),
    ] {
        let folder = Folder::new().with("a.pass", format!("; fine\r\n{line}\r\n"));
        folder.simwatch(&["run", "a.pass"]).expect(2, &["a.pass:2:", message, hint]);
    }
    Folder::new()
        .with("a.pass", "; nobody")
        .simwatch(&["run", "a.pass"])
        .expect(2, &["lists nobody"]);
}

#[test]
fn includes_that_cycle_or_explode_are_refused() {
    let cycle =
        Folder::new().with("a.pass", "#INCLUDE b.pass").with("b.pass", "\n#INCLUDE ./a.pass");
    cycle
        .simwatch(&["run", "a.pass"])
        .expect(2, &["b.pass:2:", "a.pass -> b.pass -> a.pass", "help"]);
    let doubling = (0..25).fold(Folder::new(), |folder, n| {
        folder.with(&format!("{n}.pass"), format!("#INCLUDE {}.pass\n", n + 1).repeat(2))
    });
    doubling.with("25.pass", "").simwatch(&["run", "0.pass"]).expect(2, &["too many includes"]);
}

#[test]
fn a_bad_scenario_field_is_named_with_a_hint() {
    for (field, message, hint) in [
        (r#"speed: (fast: 3)"#, "unknown field `speed`", "`speeds`"),
        (r#"speeds: (fsat: 3)"#, "unknown field `fsat`", "`fast`"),
        (r#"speeds: (fast: 30)"#, "`fast` cannot be 30", "from 1 to 10"),
        (r#"periods: (dispatcher: "0s")"#, "cannot be 0s", "from 0.001s"),
        (r#"building: (floors: 3, landings: [Front])"#, "there are 3 floors", "each floor"),
        (r#"overrun: "60""#, "has no unit", "`60s`"),
        (r#"overrun: 60"#, "a time with its unit", "help"),
        (r#"monitors: ["R-T100"]"#, "no monitor `R-T100`", "`R-T10`"),
        (r#"monitors: {"progress": (limt: "1s")}"#, "unknown field `limt`", "`limit`"),
        (r#"monitors: {"R-T6": (limit: "1s")}"#, "has no parameters", "`()`"),
        (r#"defects: ["lantern-drak"]"#, "unknown defect", "`lantern-dark`"),
        (r#"faults: [DropFrame(percent: 5)]"#, "unknown name `DropFrame`", "`DropFrames`"),
        (r#"faults: [DropFrames(percent: 500)]"#, "not a percentage", "0 to 100"),
        (
            r#"faults: [LateSensor(sensor: "at_flor", delay: "1s")]"#,
            "no sensor `at_flor`",
            "`at_floor`",
        ),
        (r#"faults: [StuckSensor(sensor: "at_floor", value: "7")]"#, "not a value", "\"false\""),
        (r#"expect: {"delivery": Below(1)}"#, "unknown metric", "`deliver"),
        (r#"version: 2"#, "version is unknown", "version 1"),
        (r#"model: "escalator""#, "unknown model", "`elevator`"),
        (r#"traffic: File("x")"#, "given twice", "keep one"),
        (r#"seed 4"#, "expected colon", "help"),
    ] {
        let folder = Folder::new().with(
            "a.ron",
            format!("(traffic: Mixed(people: 2, over: \"1s\"), // é\n  {field},\n)"),
        );
        folder.simwatch(&["run", "a.ron"]).expect(2, &["a.ron:2:", message, hint]);
    }
    let person = "(traffic: People([\n(at: \"0s\", from: (1, Front), to: (3, Front)),\n(at: \"0s\", from: (1, Front), to: (3, Back))]))";
    Folder::new()
        .with("a.ron", person)
        .simwatch(&["run", "a.ron"])
        .expect(2, &["a.ron:3:", "no back landing"]);
    Folder::new()
        .with("a.ron", format!("(seed: {}", "[".repeat(100_000)))
        .simwatch(&["run", "a.ron"])
        .expect(2, &["a.ron:1:"]);
}

#[test]
fn a_bad_flag_is_named_with_a_hint() {
    let folder = Folder::new()
        .with("a.pass", CLEAN)
        .with("f.fault", "Network DropMessages 5\nFailedButon 1s 1s CarCall 1 FRONT");
    folder.shell("simwatch run a.pass --monitor progres").expect(2, &["`progress`"]);
    folder.shell("simwatch run a.pass --skip-monitor R-T99").expect(2, &["`R-T9`"]);
    folder.shell("simwatch run a.pass --trace overwieght").expect(2, &["`overweight`"]);
    folder
        .shell("simwatch run a.pass --faults f.fault")
        .expect(2, &["f.fault:2:", "`FailedButton`"]);
    folder.shell("simwatch run a.pass --junit ./a.pass").expect(2, &["would be overwritten"]);
    folder
        .shell("touch none.fault; simwatch run a.pass --faults none.fault")
        .expect(2, &["lists no fault"]);
    folder.shell("simwatch run a.pass --junit r --html ./r").expect(2, &["two reports"]);
    folder.shell("simwatch run b.pass").expect(2, &["cannot read `b.pass`"]);
    assert_eq!(folder.read("a.pass"), CLEAN);
}

#[test]
fn an_original_fault_file_means_what_its_ron_does() {
    for (line, ron) in [
        ("network dropmessages 50", "DropFrames(percent: 50)"),
        ("Network BitErrorRate 900", "BitErrors(mean_bits: 900)"),
        (
            "FailedButton 1s 9s HallCall 2 BACK UP",
            r#"FailedButton(button: "hall_call.2.back.up", from: "1s", duration: "9s")"#,
        ),
        ("DoorMotorBlackout 150ms", r#"BlackoutAfter(wire: "door_motor", duration: "150ms")"#),
        (
            "SpecificMessage 0s 9s true N CarCall 4 FRONT",
            r#"BlockMessage(message: "car_call.4.front", duration: "9s")"#,
        ),
    ] {
        let folder = Folder::new()
            .with("a.pass", CLEAN)
            .with("f.fault", line)
            .with("f.ron", format!("[{ron}]"));
        let [original, ours] = ["f.fault", "f.ron"]
            .map(|file| folder.json(&["run", "a.pass", "--faults", file]).1["fingerprint"].clone());
        assert_eq!(original, ours, "{line}");
        assert_ne!(ours, folder.json(&["run", "a.pass"]).1["fingerprint"], "{line}");
    }
}

proptest! {
    #![proptest_config(cases(600))]

    #[test]
    fn a_damaged_file_loads_or_gives_an_error_with_a_place(
        name in prop::sample::select(vec!["lunch.pass", "tower.ron", "slow-crossers.ron", "evening.ron", "scripts/door.mf", "scripts/drive.mf"]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6_usize, "[ -~é\n]{0,3}"), 1..4),
    ) {
        let mut text: Vec<char> = std::fs::read_to_string(shipped(&format!("elevator/{name}"))).unwrap().chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + removed), inserted.chars());
        }
        let folder = Folder::new().with(name, String::from_iter(text)).with("scripts/at-rest.mf", "");
        let folder = folder.with("scripts/door.cf", "DoorControl FRONT LEFT 10ms true").with("scripts/drive.cf", "DriveControl 10ms true");
        if let Err(error) = Scenario::load(folder.path(name)) {
            prop_assert!(error.line().is_some() && !error.to_string().is_empty(), "{}", error);
        }
    }
}
