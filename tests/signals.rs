//! `simwatch signals`. The readers themselves are tested in their own crate.

use serde_json::json;

use crate::support::*;

const IMU: &str = "time_ms,speed,mode\n0,1,idle\n100,NaN,idle\n200,,drive\n900,inf,drive\n";

#[test]
fn json_lists_each_signal() {
    let (status, report) = Folder::new().with("imu.csv", IMU).json(&["signals", "imu.csv"]);
    let speed = &report["signals"][1];
    let fields = ["name", "samples", "min", "max", "nans", "missing", "largest_gap"];
    assert_eq!(
        json!(fields.map(|field| &speed[field])),
        json!(["speed", 3, 1.0, "inf", 1, 1, 0.8])
    );
    assert_eq!((status, &report["signals"][2]["values"]), (0, &json!(["idle", "drive"])));
    assert_eq!(report["sources"][0]["time"], "column `time_ms`, in milliseconds");
}

#[test]
fn warnings_go_to_standard_error_and_the_time_column_is_named() {
    let outcome = Folder::new().shell("printf 't,v\\n0,1\\n1,2\\n2' | simwatch signals -");
    assert!(outcome.stderr.contains("standard input, line 4: the file is cut off"));
    assert!(
        outcome.stdout.contains("the time is column `t`") && !outcome.stdout.contains("cut off")
    );
    outcome.expect(0, &["2 rows"]);
}

#[test]
fn the_time_zone_of_the_machine_plays_no_part() {
    let folder = Folder::new().with("a.csv", "t,v\n2024-03-31 01:59:59,1\n2024-03-31 02:00:00,2\n");
    folder
        .shell("TZ=Europe/Berlin simwatch signals a.csv")
        .expect(0, &["over 1s, from 1711850399"]);
}

#[test]
fn a_flag_can_be_meant_for_one_log() {
    let folder = Folder::new().with("imu.csv", IMU).with("gps.csv", "at;fix\n1700000000,2;3\n");
    let flags = "--time gps=at --time-unit gps.csv=s --offset gps=-1700000000 --type fix=int";
    folder
        .shell(&format!("simwatch signals imu.csv gps.csv {flags} --export all.csv --hold"))
        .expect(0, &["4 rows"]);
    let expected =
        "time_s,speed,mode,fix\n0,1.0,idle,\n0.1,NaN,idle,\n0.2,NaN,drive,3\n0.9,inf,drive,3\n";
    assert_eq!(folder.read("all.csv"), expected);
}

#[test]
fn mistakes_get_a_remedy() {
    let folder = Folder::new().with("imu.csv", IMU);
    let cases = [
        ("-s sped", "did you mean `speed`?"),
        ("-s 'wheel*'", "no signal starts with `wheel`"),
        ("--time tme_ms", "did you mean `time_ms`?"),
        ("--time-unit fortnight", "write h, min, s"),
        ("--offset imo=1s", "did you mean `imu`?"),
        ("--type mode=string", "choose from `float`"),
        ("--max-gap 0", "above zero"),
        ("--export imu.csv", "would be overwritten"),
        ("--export out.xlsx", "`.csv` or `.parquet`"),
        ("absent.csv", "check the spelling"),
    ];
    for (flags, remedy) in cases {
        folder.shell(&format!("simwatch signals imu.csv {flags}")).expect(2, &[remedy]);
    }
    assert_eq!(folder.read("imu.csv"), IMU);
}

#[test]
fn a_real_can_log_survives_an_export_to_parquet() {
    let (Some(log), Some(dbc)) =
        (shared("data/logs/car-gnss.log"), shared("data/logs/car-gnss.dbc"))
    else {
        return;
    };
    let folder = Folder::new();
    folder
        .simwatch(&["signals", &log, "--dbc", &dbc, "-s", "gnss_speed.*", "--export", "a.parquet"])
        .expect(0, &["41 rows"]);
    let (_, report) = folder.json(&["signals", "a.parquet", "-s", "gnss_speed.Speed"]);
    let speed = &report["signals"][0];
    assert_eq!(json!([speed["samples"], speed["min"], speed["max"]]), json!([41, 0.178, 14.592]));
}
