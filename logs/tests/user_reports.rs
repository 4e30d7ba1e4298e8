//! Twelve ways in which real logs have broken other tools.

use std::fs;

use simwatch_logs::{Log, Place, ReadOptions, Severity};
use simwatch_payloads::Time;

use crate::support::*;

#[test]
fn a_cut_off_table_gives_its_readable_part() {
    for ending in ["", "\n"] {
        let (rows, notes) = read(Files::new().open(format!("t,v\n0,1\n1,2\n2{ending}")), &["v"]);
        assert_eq!(rows, "0:1 1:2");
        assert_eq!(only(&notes, "cut off").places, [Place::Line(4)]);
    }
}

#[test]
fn a_cut_off_ulog_gives_its_readable_part() {
    let Some(path) = shared_log("px4-bench.ulg") else { return };
    let survey = Files::new().open(&fs::read(path).unwrap()[..500_000]).survey().unwrap();
    assert_eq!(survey.sources[0].rows, 7399);
    assert_eq!(signal(&survey, "sensor_combined.gyro_rad[0]").samples, 656);
    assert!(survey.notes.iter().any(|note| note.message.contains("cut off")));
}

#[test]
fn one_wild_timestamp_is_named_and_leaves_the_duration_alone() {
    let files = Files::new();
    for wild in ["4000000000000000000", "9000000000"] {
        let table = format!("t,v\n1000000,1\n1100000,2\n{wild},3\n1300000,4\n");
        let micros = ReadOptions { time_unit: Some(Time::micros(1)), ..ReadOptions::default() };
        let (rows, notes) = read(files.open_with(&table, micros.clone()), &["v"]);
        assert_eq!(rows, "1:1 1.1:2 1.3:4");
        assert_eq!(only(&notes, "far beyond").places, [Place::Line(4)]);
        let (first, last) =
            files.open_with(&table, micros).survey().unwrap().sources[0].span.unwrap();
        assert_eq!(Time::nanos(last - first), Time::millis(300));
        assert_eq!(read(files.open(&table), &["v"]).0, "1000000:1 1100000:2 1300000:4");
    }
}

#[test]
fn a_zero_timestamp_does_not_stall_a_merge() {
    let topics = Ulog::new().topic(0, "a").topic(1, "b");
    let log = topics.data(0, 10, &[1]).data(1, 20, &[2]).data(0, 0, &[9]).data(0, 30, &[3]).data(
        1,
        40,
        &[4],
    );
    let (rows, notes) = read(Files::new().open(log.0), &["a.v", "b.v"]);
    assert_eq!(rows, "10:1,? 20:(1),2 30:3,(2) 40:(3),4");
    assert_eq!(only(&notes, "time of `a` runs backwards, from 10 to 0").count, 1);
}

#[test]
fn rows_out_of_order_are_named_or_sorted() {
    let (files, table) = (Files::new(), "t,v\n0,1\n2,3\n1,2\n2,4\n");
    let (rows, notes) = read(files.open(table), &["v"]);
    let note = only(&notes, "backwards");
    assert_eq!((&*rows, note.severity), ("0:1 2:3 2:4", Severity::DataLoss));
    assert_eq!(note.places, [Place::Line(4)]);
    let sorted = files.open_with(table, ReadOptions { sort: true, ..ReadOptions::default() });
    assert_eq!(clean(sorted, &["v"]), "0:1 1:2 2:3 2:4");
}

#[test]
fn no_hour_is_skipped_for_daylight_saving() {
    let log = Files::new().open("t,v\n2024-03-31 01:59:59,1\n2024-03-31 02:00:00,2\n");
    assert_eq!(clean(log, &["v"]), "1711850399:1 1711850400:2");
}

#[test]
fn semicolons_separate_columns() {
    for table in ["t;v\n0;1.5\n1;2.5\n", "t;v\n0;1,5\n1;2,5\n"] {
        let survey = Files::new().open(table).survey().unwrap();
        assert_eq!((survey.signals.len(), signal(&survey, "v").range), (2, Some((1.5, 2.5))));
    }
}

#[test]
fn a_quoted_name_may_hold_a_comma() {
    let mut log = Files::new().open("t,\"Force, left\"\n0,7\n");
    assert_eq!(log.signals().unwrap().len(), 2);
    assert_eq!(clean(log, &["Force, left"]), "0:7");
}

#[test]
fn nan_and_missing_values_are_counted_apart() {
    let (files, table) = (Files::new(), "t,v\n0,1\n1,NaN\n2,\n3,3\n");
    let survey = files.open(table).survey().unwrap();
    let v = signal(&survey, "v");
    assert_eq!((v.range, v.samples, v.nans, v.missing), (Some((1.0, 3.0)), 3, 1, 1));
    assert_eq!(clean(files.open(table), &["v"]), "0:1 1:NaN 2:(NaN) 3:3");
}

#[test]
fn sources_on_different_clocks_are_noticed_and_can_be_lined_up() {
    let files = Files::new();
    let open = |offset: Option<&str>| {
        let options =
            ReadOptions { offset: offset.map(|o| o.parse().unwrap()), ..Default::default() };
        let gps = files.source("gps.csv", "t,b\n1700000005,3\n1700000006,4\n").with(options);
        Log::from_sources([files.source("imu.csv", "t,a\n5,1\n6,2\n"), gps]).unwrap()
    };
    let (_, notes) = read(open(None), &["a", "b"]);
    assert!(only(&notes, "do not overlap").to_string().contains("--offset gps=-1700000000`"));
    only(&warnings(open(None).survey().unwrap().notes), "do not overlap");
    assert_eq!(clean(open(Some("-1700000000")), &["a", "b"]), "5:1,3 6:2,4");
}

#[test]
fn a_short_frame_gives_the_signals_that_it_holds() {
    let files = Files::new();
    let dbc = files.dbc(
        "BO_ 256 M: 4 X\n SG_ a : 0|16@1+ (0.1,0) [0|0] \"\" X\n SG_ b : 16|16@1+ (1,0) [0|0] \"\" X\n",
    );
    let (rows, notes) = read(files.open_with("(0.0) can0 100#E803", dbc), &["M.a", "M.b"]);
    assert_eq!((&*rows, only(&notes, "2 of its 4 bytes").count), ("0:100,?", 1));
}

#[test]
fn an_unlisted_multiplexer_value_is_no_sample() {
    let files = Files::new();
    let dbc = files.dbc(
        "BO_ 512 M: 2 X\n SG_ sel M : 0|8@1+ (1,0) [0|0] \"\" X\n SG_ v m0 : 8|8@1+ (1,0) [0|0] \"\" X\n",
    );
    let log = files.open_with("(0) can0 200#0005\n(1) can0 200#0709\n(2) can0 200#0006\n", dbc);
    assert_eq!(clean(log, &["M.v"]), "0:5 1:(5) 2:6");
}

#[test]
fn a_long_id_with_no_extended_flag_is_taken_as_extended() {
    let files = Files::new();
    for id in [0x1234, 0x18ff_1234] {
        let dbc = files.dbc(&format!(
            "BO_ {id} M: 1 X\n SG_ v : 0|8@1+ (1,0) [0|0] \"\" X\nVAL_ {id} v 42 \"answer\" ;\n"
        ));
        let log = files.open_with(format!("(0) can0 {id:08X}#2A\n"), dbc);
        let (rows, notes) = read(log, &["M.v", "M.v.label"]);
        assert_eq!(rows, "0:42,answer");
        only(&notes, "taken as extended");
    }
}
