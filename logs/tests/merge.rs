use std::collections::BTreeMap;

use proptest::prelude::*;
use simwatch_logs::{Log, ReadOptions};
use simwatch_payloads::signals::Value;

use crate::support::*;

fn table(name: &str, times: impl IntoIterator<Item = i64>) -> String {
    let rows = times.into_iter().enumerate().map(|(row, time)| format!("{time},{row}\n"));
    format!("time_s,{name}\n{}", rows.collect::<String>())
}

fn both(a: impl IntoIterator<Item = i64>, b: impl IntoIterator<Item = i64>) -> Log {
    let files = Files::new();
    Log::from_sources([files.source("x.csv", table("a", a)), files.source("y.csv", table("b", b))])
        .unwrap()
}

#[test]
fn a_periodic_signal_goes_stale_after_ten_periods() {
    let rows = clean(both([0, 1, 2, 3, 20], [3, 13, 14, 21]), &["a", "b"]);
    assert!(rows.ends_with("3:3,0 13:(3),1 14:?,2 20:4,(2) 21:(4),3"), "{rows}");
}

#[test]
fn a_signal_of_events_holds() {
    let rows = clean(both([0, 1, 9, 11, 40], [0, 1000]), &["a", "b"]);
    assert!(rows.ends_with("1000:(4),1"), "{rows}");
}

#[test]
fn the_largest_gap_can_be_given() {
    let with_gap =
        |gap: &str| both([0, 1, 2, 3], [0, 5, 50]).with_max_gap(&gap.parse().unwrap()).unwrap();
    assert!(clean(with_gap("forever"), &["a", "b"]).ends_with("50:(3),2"));
    assert!(clean(with_gap("2s"), &["a", "b"]).ends_with("2:2,(0) 3:3,? 5:(3),1 7:?,? 50:?,2"));
    assert_eq!(clean(with_gap("10"), &["b"]), "0:0 5:1 15:? 50:2");
}

#[test]
fn a_name_that_two_sources_have_needs_its_prefix() {
    let mut log = both([0], [0]);
    let names: Vec<_> = log.signals().unwrap().into_iter().map(|signal| signal.name).collect();
    assert_eq!(names, ["x.time_s", "a", "y.time_s", "b"]);
    assert_eq!(log.signal("time_s").unwrap_err().hints(), ["write `x.time_s` or `y.time_s`"]);
    assert_eq!(clean(log, &["y.b", "a", "a"]), "0:0,0,0");
}

#[test]
fn units_are_reconciled_or_asked_for() {
    let files = Files::new();
    let shifted = ReadOptions { offset: Some("-500ms".parse().unwrap()), ..ReadOptions::default() };
    let seconds = || files.source("x.csv", table("a", [1, 2]));
    let millis = files.source("y.csv", "time_ms,b\n1500,7\n").with(shifted);
    assert_eq!(
        clean(Log::from_sources([seconds(), millis]).unwrap(), &["a", "b"]),
        "1:0,7 2:1,(7)"
    );
    let error = Log::from_sources([seconds(), files.source("z.csv", "t,b\n1,7\n")]).err().unwrap();
    assert_eq!(error.hints(), ["state the unit, as in `--time-unit z=s`"]);
}

#[test]
fn a_quiet_topic_does_not_hold_back_a_long_log() {
    let mut log = Ulog::new().topic(0, "busy").topic(1, "quiet").data(1, 1, &[7]);
    let row = Ulog(Vec::new()).data(0, 0, &[1]).0;
    for second in 1..=1_200_000_u64 {
        log.0.extend([&row[..5], &(second * 1_000_000).to_le_bytes(), &[1]].concat());
    }
    // This one is stamped long before the rows that have gone out by the time it is read.
    let log = Files::new().open(log.data(1, 2, &[8]).0);
    let mut batches = log.select(["busy.v", "quiet.v"]).unwrap();
    let trace = batches.read_trace().unwrap();
    assert_eq!(trace.signal("quiet.v").unwrap().get(trace.len() - 1), Some(Value::Int(8)));
    assert_eq!(trace.len(), 1_200_001);
    only(&warnings(batches.notes()), "a row of `quiet` stamped 2 came late");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn merging_agrees_with_a_sorted_map(
        steps in prop::array::uniform2(prop::collection::vec(0..4_i64, 1..30)),
        repeats in prop::array::uniform2(prop::sample::select(&[1, 1500][..])),
    ) {
        let times = [0, 1].map(|side| {
            let steps = steps[side].iter().cycle().take(steps[side].len() * repeats[side]);
            steps.scan(0, |time, step| Some(*(*time += step, time).1)).collect::<Vec<i64>>()
        });
        // The nth row of an instant in one source pairs with the nth in the other.
        let mut expected = BTreeMap::<_, [Option<Value>; 2]>::new();
        for (side, times) in times.iter().enumerate() {
            for (row, time) in times.iter().enumerate() {
                let nth = row - times.partition_point(|earlier| earlier < time);
                expected.entry((time * 1_000_000_000, nth)).or_default()[side] = Some(Value::Float(row as f64));
            }
        }
        let [a, b] = times;
        let log = both(a, b).with_max_gap(&"forever".parse().unwrap()).unwrap();
        let trace = log.select(["a", "b"]).unwrap().read_trace().unwrap();
        prop_assert_eq!(trace.len(), expected.len());
        let mut standing = [None; 2];
        for (row, ((time, _), samples)) in expected.into_iter().enumerate() {
            prop_assert_eq!(trace.times()[row], time);
            for (side, column) in trace.batch().columns().iter().enumerate() {
                standing[side] = samples[side].or(standing[side]);
                prop_assert_eq!((column.sample(row), column.get(row)), (samples[side], standing[side]));
            }
        }
    }
}
