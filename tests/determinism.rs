//! Generated scenarios run clean, and nothing but scenario and seed decides a run.

use proptest::prelude::*;
use simwatch::{elevator::*, prelude::*};

use crate::support::*;

/// Keeps timers running at odd times, and past the end.
#[derive(Debug, Default)]
struct Ticker;

impl Monitor for Ticker {
    fn register(&self, on: &mut Handlers<Self>) {
        let tick = on.timer(|_, timer, cx| {
            cx.pass();
            timer.start(cx, Time::micros(73_001));
        });
        on.change(move |_, _: &Drive, cx| tick.start(cx, Time::millis(10)));
    }
}

fn traffic(most: usize) -> impl Strategy<Value = String> {
    let pattern = prop::sample::select(vec!["UpPeak", "DownPeak", "Mixed"]);
    (pattern, 1..most, 1..600).prop_map(|(pattern, people, over)| {
        format!("traffic: {pattern}(people: {people}, over: \"{over}s\")")
    })
}

fn setup() -> impl Strategy<Value = String> {
    let landing = prop::sample::select(vec!["Front", "Front", "Back", "Both", "None"]);
    let building = (prop::collection::vec(landing, 0..12), 2.5..8.0_f64);
    let speeds = (0.02..0.07_f64, 0.1..0.3_f64, prop::sample::select(vec![1.0, 2.0, 5.0, 10.0]));
    (building, speeds, any::<bool>()).prop_map(|((landings, height), (level, slow, fast), late)| {
        let landings = [&["Both"], &landings[..], &["Back"]].concat().join(", ");
        format!(
            "building: (landings: [{landings}], floor_height: {height}), late_arrivals_board: {late}, bit_rate: 300000, \
             speeds: (level: {level}, slow: {slow}, fast: {fast}), overrun: \"3h\""
        )
    })
}

fn faults() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "",
        "DropFrames(percent: 50)",
        "BitErrors(mean_bits: 400)",
        "BlackoutAfter(wire: \"door_motor\", duration: \"150ms\")",
        "LateSensor(sensor: \"door_closed\", delay: \"333ms\")",
        "FailedButton(button: \"hall_call\", from: \"20s\", duration: \"30s\")",
    ])
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn generated_traffic_runs_clean(traffic in traffic(120), seed: u64) {
        scenario(&format!("({traffic})")).seed(seed).run().unwrap().assert_satisfied();
    }

    #[test]
    fn generated_buildings_run_clean_with_frames_dropped(setup in setup(), traffic in traffic(40), percent in 0..=50, seed: u64) {
        let ron = format!("({setup}, {traffic}, faults: [DropFrames(percent: {percent})])");
        scenario(&ron).seed(seed).run().unwrap().assert_satisfied();
    }
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn skipping_and_monitors_change_nothing(
        setup in setup(),
        traffic in traffic(30),
        faults in faults(),
        defect in prop::option::weighted(0.4, prop::sample::select(elevator_defects())),
        seed: u64,
    ) {
        let setup = setup.replace("3h", "10min");
        let mut standard = scenario(&format!("({setup}, {traffic}, faults: [{faults}])")).seed(seed);
        if let Some(defect) = defect {
            standard = standard.defect(&defect).unwrap();
        }
        let mut plain = standard.clone();
        plain.options().plain = true;
        let report = standard.run().unwrap();
        prop_assert_eq!(&report, &plain.run().unwrap());
        let every_send = standard.clone().monitor_named("send-counter").unwrap();
        for other in [standard.clone().without_monitors(), standard.monitor(Ticker::default), every_send] {
            let other = other.run().unwrap();
            prop_assert_eq!((report.run, &report.metrics, &report.failures), (other.run, &other.metrics, &other.failures));
        }
    }
}

#[test]
fn the_controllers_ride_out_late_sensors() {
    for sensor in ["at_floor", "car_level_position", "car_weight", "door_closed", "door_opened"] {
        let late = format!(r#"LateSensor(sensor: "{sensor}", delay: "300ms")"#);
        let busy =
            scenario(&format!(r#"(traffic: Mixed(people: 30, over: "1min"), faults: [{late}])"#));
        (1..=3).for_each(|seed| busy.clone().seed(seed).run().unwrap().assert_satisfied());
    }
}

#[test]
fn seeds_differ_even_with_every_attribute_pinned() {
    let pinned = scenario(
        r#"(traffic: People([(at: "1s", from: (3, Front), to: (6, Front), hall_press: "1s", car_press: "1s",
            width: 30, crossing: "1s", back_out: "2s", patience: 3)]))"#,
    );
    let fingerprints =
        (1..=20).map(|seed| pinned.clone().seed(seed).run().unwrap().run.unwrap().fingerprint);
    assert_eq!(fingerprints.collect::<std::collections::BTreeSet<_>>().len(), 20);
}

#[test]
fn the_send_counter_hears_every_payload_at_its_period() {
    let report =
        scenario(r#"(traffic: Mixed(people: 5, over: "1min"), monitors: ["send-counter"])"#)
            .run()
            .unwrap();
    let (sends, seconds) = (
        &report.monitor("send-counter").unwrap().summary,
        report.run.unwrap().simulated.as_secs_f64(),
    );
    Registry::default()
        .payloads()
        .iter()
        .filter(|payload| payload.model == "elevator")
        .for_each(|payload| assert!(sends.get(&payload.name).is_some(), "{}", payload.name));
    for (name, per_second) in [
        ("hall_call", 17.0 * 50.0),
        ("drive", 100.0),
        ("door_position", 100.0),
        ("can.at_floor", 200.0),
        ("desired_floor", 20.0),
    ] {
        approx::assert_relative_eq!(
            sends.number(name).unwrap() / seconds,
            per_second,
            max_relative = 0.01
        );
    }
}
