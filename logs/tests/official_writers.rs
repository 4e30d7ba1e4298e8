//! Files that the formats' own Python packages write, and values that they decode.

use std::fs;

use approx::assert_relative_eq;
use simwatch_logs::{Log, LogSource, ReadOptions};

use crate::support::*;

#[test]
fn mcap_with_json_and_ros2_in_every_compression() {
    let files = Files::new();
    let Some(_) = python("write-mcap", &[&files.path("")]) else { return };
    let open = |name: &str| Log::open(files.path(name)).unwrap();
    for compression in ["NONE", "LZ4", "ZSTD"] {
        let json = read(
            open(&format!("json-{compression}.mcap")),
            &["car.state.pose.x", "car.state.gear", "late.on"],
        );
        assert!(json.0.starts_with("1:0,low,? 2:0.5,high,? 3:1,low,?"), "{}", &json.0[..50]);
        assert!(json.0.ends_with(" 3000:1499.5,high,? 3001:(1499.5),(high),true"));
        only(&json.1, "`/camera` is left out: it is encoded as `protobuf`");
    }
    let fields = [
        "header.stamp.sec",
        "header.frame_id",
        "level",
        "wheels[1].speed",
        "wheels[1].locked",
        "gains[2]",
        "tags[0]",
        "after",
    ];
    let names = fields.map(|field| format!("robot.status.{field}"));
    let rows = clean(open("ros2.mcap"), &names.each_ref().map(String::as_str));
    assert_eq!(rows, "1:7,base,-3,?,?,0.25,a,-9000000000 2:7,base,-3,2.5,true,0.25,a,-9000000000");

    let whole = fs::read(files.path("json-ZSTD.mcap")).unwrap();
    let survey = files.open(&whole[..whole.len() / 2]).survey().unwrap();
    assert!((500..3000).contains(&signal(&survey, "car.state.pose.x").samples));
    assert!(survey.notes.iter().any(|note| note.message.contains("cut off")));
}

#[test]
fn parquet_of_every_common_type() {
    let files = Files::new();
    let Some(_) = python("write-parquet", &[&files.path("")]) else { return };
    for compression in ["none", "snappy", "gzip", "lz4", "zstd"] {
        let log = Log::open(files.path(&format!("{compression}.parquet"))).unwrap();
        assert!(log.notes()[0].message.contains("`samples.list.element` holds lists"));
        let rows = clean(log, &["speed", "count", "on", "gear", "pose.x", "price"]);
        let expected = "1700000000:1.5,4000000000,true,low,1,-1.25 1700000000.5:(1.5),2,false,high,(1),2.5 \
                        1700000001:3,3,true,low,3,0";
        assert_eq!(rows, expected);
    }
}

/// Random signals of both byte orders, signed, float and multiplexed, in both log formats.
#[test]
fn can_values_are_those_of_cantools() {
    let files = Files::new();
    let Some(printed) = python("write-can", &[&files.path("")]) else { return };
    assert!(printed.lines().count() > 100);
    for file in ["bus.log", "bus.asc"] {
        let options = ReadOptions { dbc: vec![files.path("bus.dbc")], ..ReadOptions::default() };
        let log = Log::from_sources([LogSource::path(files.path(file)).with(options)]).unwrap();
        assert_samples(log, &printed);
    }
}

#[test]
fn every_ulog_field_is_that_of_pyulog() {
    let Some(path) = shared_log("px4-estimator-drift.ulg") else { return };
    let Some(printed) = python("print-ulog", &[&path]) else { return };
    let survey = Log::open(path).unwrap().survey().unwrap();
    assert!(printed.lines().count() > 1700);
    for line in printed.lines() {
        let (name, figures) = line.split_once(' ').unwrap();
        let found = signal(&survey, name);
        let (least, greatest) = found.range.unwrap_or_default();
        let theirs: Vec<f64> = figures.split(' ').map(|figure| figure.parse().unwrap()).collect();
        assert_eq!(
            [found.samples as f64, found.nans as f64, least, greatest],
            theirs[..],
            "{name}"
        );
    }
}

/// Each line of `expected` is a signal's name and its samples.
fn assert_samples(log: Log, expected: &str) {
    let names = expected.lines().map(|line| line.split(' ').next().unwrap());
    let trace = log.select(names).unwrap().read_trace().unwrap();
    for (line, column) in expected.lines().zip(trace.batch().columns()) {
        let ours: Vec<f64> =
            (0..trace.len()).filter_map(|row| column.sample(row)?.as_f64()).collect();
        let theirs: Vec<f64> =
            line.split(' ').skip(1).map(|value| value.parse().unwrap()).collect();
        assert_eq!(ours.len(), theirs.len(), "{line}");
        for (ours, theirs) in
            ours.iter().zip(theirs).filter(|pair| !(pair.0.is_nan() && pair.1.is_nan()))
        {
            assert_relative_eq!(*ours, theirs, epsilon = 1e-12, max_relative = 1e-12);
        }
    }
}
