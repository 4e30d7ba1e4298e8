//! Real logs, against the figures that pyulog, cantools, python-can and Python's `csv` gave.

use std::{collections::BTreeSet, fs};

use approx::assert_relative_eq;
use simwatch_logs::{Log, LogSource, ReadOptions, SignalSurvey, Survey};
use simwatch_payloads::signals::Value;

use crate::support::*;

/// The rows of the table under the heading that starts with `title`.
fn table(title: &str) -> Option<Vec<Vec<String>>> {
    let page = fs::read_to_string(shared_log("ground-truth.md")?).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(title)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
    let cells = |row: &str| row.trim_matches('|').split('|').map(|c| c.trim().to_owned()).collect();
    let rows: Vec<_> = rows.map(cells).collect();
    assert!(rows.len() >= 2);
    Some(rows)
}

#[track_caller]
fn assert_figure(ours: f64, printed: &str) {
    assert_relative_eq!(ours, printed.parse::<f64>().unwrap(), max_relative = 5e-7);
}

fn largest_gap(signal: &SignalSurvey) -> i64 {
    signal.largest_gap.map_or(0, |(from, to)| to - from)
}

#[track_caller]
fn assert_range(signal: &SignalSurvey, printed: &[String]) {
    assert_figure(signal.range.unwrap().0, &printed[0]);
    assert_figure(signal.range.unwrap().1, &printed[1]);
}

struct Flight {
    instances_and_names: (u64, usize),
    rows: u64,
    /// Parameters, text messages, dropouts and their milliseconds.
    totals: [u64; 4],
    header_and_last_micros: (i64, f64),
    zero_stamp: &'static str,
    widest_gap: (&'static str, i64),
    fields_with_nan: usize,
}

fn check_flight(file: &str, expected: &Flight) -> Option<Survey> {
    let survey = Log::open(shared_log(file)?).unwrap().survey().unwrap();
    for row in table(file)? {
        let found = signal(&survey, &format!("{}.{}", row[0], row[4]));
        let ours = [found.samples as i64, found.span.unwrap().0 / 1000, largest_gap(found) / 1000];
        assert_eq!(ours.map(|figure| figure.to_string()), row[1..4]);
        assert_range(found, &row[5..]);
    }
    let is_stamp = |s: &&SignalSurvey| s.signal.name.split_once('.').unwrap().1 == "timestamp";
    let stamps = || survey.signals.iter().filter(is_stamp);
    let names: BTreeSet<_> = stamps().map(|s| s.signal.name.split(['.', '[']).next()).collect();
    assert_eq!((count(&survey, "topics"), names.len()), expected.instances_and_names);
    assert_eq!(survey.sources[0].rows, expected.rows);
    let totals = ["parameters", "text messages", "dropouts", "milliseconds dropped"];
    assert_eq!(totals.map(|name| count(&survey, name)), expected.totals);
    let last = stamps().map(|s| s.range.unwrap().1).fold(0.0, f64::max);
    assert_eq!((survey.sources[0].span.unwrap().0 / 1000, last), expected.header_and_last_micros);
    let zeros = stamps().filter(|s| s.range.unwrap().0 == 0.0).map(|s| &s.signal.name);
    assert_eq!(zeros.collect::<Vec<_>>(), [expected.zero_stamp]);
    let widest = stamps().max_by_key(|s| largest_gap(s)).unwrap();
    assert_eq!((&*widest.signal.name, largest_gap(widest) / 1000), expected.widest_gap);
    assert_eq!(survey.signals.iter().filter(|s| s.nans > 0).count(), expected.fields_with_nan);
    Some(survey)
}

#[test]
fn px4_on_the_bench() {
    let expected = Flight {
        instances_and_names: (70, 55),
        rows: 14604,
        totals: [980, 3, 1, 30],
        header_and_last_micros: (20_309_082, 1_194_367_328.0),
        zero_stamp: "test_motor.timestamp",
        widest_gap: ("sensor_preflight.timestamp", 5_611_406),
        fields_with_nan: 32,
    };
    let Some(survey) = check_flight("px4-bench.ulg", &expected) else { return };
    let (first, last) = survey.sources[0].span.unwrap();
    assert_eq!((last - first) / 100_000_000, 65);
    only(&warnings(survey.notes), "the time 1194.367328 of `mission` is far beyond");
}

#[test]
fn px4_in_flight() {
    let expected = Flight {
        instances_and_names: (86, 79),
        rows: 48847,
        totals: [969, 13, 0, 0],
        header_and_last_micros: (46_844_800, 126_478_954.0),
        zero_stamp: "transponder_report.timestamp",
        widest_gap: ("sensor_selection.timestamp", 123_702_232),
        fields_with_nan: 61,
    };
    let Some(survey) = check_flight("px4-estimator-drift.ulg", &expected) else { return };
    assert_eq!(warnings(survey.notes), []);
}

fn check_bus(file: &str, dbc: &str, totals: [u64; 5], span_and_gap_micros: [i64; 3]) -> Option<()> {
    let options = ReadOptions { dbc: vec![shared_log(dbc)?], ..ReadOptions::default() };
    let log = Log::from_sources([LogSource::path(shared_log(file)?).with(options)]).unwrap();
    let survey = log.survey().unwrap();
    for row in table(file)? {
        let found = signal(&survey, &format!("{}.{}", row[1], row[4]));
        assert_eq!(found.samples.to_string(), row[2]);
        assert_eq!(format!("{:.6}", largest_gap(found) as f64 / 1e9), row[3]);
        assert_range(found, &row[5..]);
    }
    let names = ["frames", "ids", "extended frames", "channels", "frames not in the DBC"];
    assert_eq!(names.map(|name| count(&survey, name)), totals);
    let frames = signal(&survey, "can_frame.id");
    let (first, last) = frames.span.unwrap();
    assert_eq!([first, last, largest_gap(frames)], span_and_gap_micros.map(|micros| micros * 1000));
    assert_eq!(warnings(survey.notes), []);
    Some(())
}

#[test]
fn candump_of_a_car() {
    let times = [1_627_276_799_721_150, 1_627_276_844_313_200, 21_450];
    check_bus("car-gnss.log", "car-gnss.dbc", [5477, 11, 90, 2, 631], times);
}

#[test]
fn j1939_in_asc() {
    check_bus(
        "j1939-idle.asc",
        "j1939-idle.dbc",
        [5716, 54, 5372, 2, 4066],
        [0, 14_998_550, 9_100],
    );
}

/// The times in seconds, and the values of a column.
fn series(file: &str, name: &str) -> Option<(Vec<f64>, Vec<f64>)> {
    let mut batches = Log::open(shared_log(file)?).unwrap().select([name]).unwrap();
    let trace = batches.read_trace().unwrap();
    assert!(trace.time_base().in_seconds() && warnings(batches.notes()).is_empty());
    let times = trace.times().iter().map(|ticks| trace.time_base().units(*ticks)).collect();
    Some((times, trace.signal(name).unwrap().floats().unwrap().to_vec()))
}

fn steps(values: &[f64]) -> impl Iterator<Item = f64> {
    values.windows(2).map(|pair| pair[1] - pair[0])
}

fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::MIN, f64::max)
}

#[test]
fn drive_cycles() {
    for row in table("Drive cycles").unwrap_or_default() {
        let (times, speeds) = series(&row[0], "cycMps").unwrap();
        let trapezoids =
            steps(&times).zip(speeds.windows(2)).map(|(dt, v)| dt * (v[0] + v[1]) / 2.0);
        let ours = [
            times.len() as f64,
            times[times.len() - 1],
            greatest(steps(&times)),
            greatest(speeds.clone()),
            speeds.iter().sum::<f64>() / speeds.len() as f64,
            trapezoids.sum(),
            greatest(steps(&speeds)),
            -greatest(steps(&speeds).map(|step| -step)),
        ];
        let printed = row[1..8].iter().flat_map(|cell| cell.split(", "));
        ours.into_iter().zip(printed).for_each(|(ours, printed)| assert_figure(ours, printed));
    }
}

#[test]
fn a_day_of_gps_with_dates() {
    let Some((times, speeds)) = series("car-gps-day.csv", "speed_mph") else { return };
    let on_the_day = |h: i64, m: i64, s: i64| 1_187_654_400 + h * 3600 + m * 60 + s;
    assert_eq!((times.len(), times[0]), (4212, on_the_day(5, 45, 28) as f64));
    assert_eq!(times[4211], on_the_day(17, 15, 13) as f64);
    assert_figure(speeds.iter().sum::<f64>() / 4212.0, "37.56738");
    assert_eq!(steps(&times).filter(|step| *step > 1.0).count(), 17);
    assert!(steps(&times).all(|step| step > 0.0));
    let survey = Log::open(shared_log("car-gps-day.csv").unwrap()).unwrap().survey().unwrap();
    let speed = signal(&survey, "speed_mph");
    assert_range(speed, &["0".into(), "66.38728".into()]);
    let end = on_the_day(16, 35, 30);
    assert_eq!(speed.largest_gap, Some(((end - 16726) * 1_000_000_000, end * 1_000_000_000)));
}

#[test]
fn merged_topics_keep_every_sample_in_order() {
    let Some(path) = shared_log("px4-estimator-drift.ulg") else { return };
    let names =
        ["sensor_combined", "battery_status", "sensor_selection", "event", "actuator_outputs[1]"];
    let names = names.map(|topic| format!("{topic}.timestamp"));
    let mut batches = Log::open(path).unwrap().select(&names).unwrap();
    let trace = batches.read_trace().unwrap();
    let samples = trace.batch().columns().iter().map(|column| {
        let sampled = (0..trace.len()).filter_map(|row| Some((row, column.sample(row)?)));
        sampled
            .inspect(|(row, stamp)| assert_eq!(*stamp, Value::Int(trace.times()[*row] / 1000)))
            .count()
    });
    assert_eq!(samples.collect::<Vec<_>>(), [15843, 399, 3, 42, 1]);
    assert_eq!(warnings(batches.notes()), []);
}
