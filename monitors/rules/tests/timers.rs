use std::collections::BTreeMap;

use proptest::prelude::*;
use simwatch_payloads::Time;

use crate::support::{cases, engine, play, report, run};

const CLOCKED: &str = r#"
    events { reset(int k)  pause(int k)  resume(int k)  off(int k)  drop(int k)  read(int k) }
    foreach (int k) from reset until drop {
        states { timer t }
        reset -> t.reset(); pause -> t.pause(); resume -> t.resume(); off -> t.off();
        read -> warn("{k} reads {t}");
        once: t@5 -> warn("{k} once");
        again: t@%3s -> warn("{k} again");
    }"#;

#[test]
fn timers_fire_before_an_event_of_the_same_instant_in_the_order_of_their_starts() {
    let found = run(CLOCKED, "0 reset 2; 0 reset 1; 3 off 1; 5 reset 2");
    assert_eq!(found, ["3 2 again", "3 1 again", "5 2 once"]);
}

#[test]
fn a_deadline_counts_as_a_check_and_stays_open_until_it_is_due() {
    let mut engine = engine(CLOCKED);
    play(&mut engine, "0 reset 1; 1 reset 1; 2 reset 2");
    let once = report(&engine, "once");
    assert_eq!((once.checks, once.open, engine.next_deadline()), (3, 2, Some(Time::secs(4))));
}

#[test]
fn a_global_clock_starts_at_the_first_time_and_reaches_every_instance() {
    let script = "states { clock c } foreach (int k) { go(k) -> {} c@%1min -> warn(k); }";
    let found = run(script, "1000 go 1; 1070 go 2; 1120");
    assert_eq!(found, ["1060 1", "1120 1", "1120 2"]);
}

#[test]
fn a_late_event_counts_at_the_present() {
    assert_eq!(run(CLOCKED, "10 reset 1; 4 reset 2; 13"), ["13 1 again", "13 2 again"]);
}

#[test]
fn a_fast_timer_cannot_stall_a_long_silence() {
    let mut engine = engine("states { clock c; int n } go -> {} c@%1ns -> n++;");
    play(&mut engine, "0 go; 1000000 go");
    assert!(report(&engine, "test").inconclusive.unwrap().contains("timers fired"));
}

proptest! {
    #![proptest_config(cases(300))]

    /// The reference moves each clock on by a second at a time.
    #[test]
    fn clocks_agree_with_counting_seconds(
        events in prop::collection::vec((0..4_u32, 0..8_usize, 0..3_u8), 1..80),
    ) {
        let names = ["reset", "reset", "pause", "resume", "resume", "off", "drop", "read"];
        let mut clocks = BTreeMap::<u8, Option<(u32, bool)>>::new();
        let (mut now, mut lines, mut expected) = (0, Vec::new(), Vec::new());
        for (wait, name, key) in events {
            for _ in 0..wait {
                now += 1;
                for (key, clock) in &mut clocks {
                    if let Some((seconds, true)) = clock {
                        *seconds += 1;
                        expected.extend((*seconds == 5).then(|| format!("{now} {key} once")));
                        expected.extend((*seconds % 3 == 0).then(|| format!("{now} {key} again")));
                    }
                }
            }
            lines.push(format!("{now} {} {key}", names[name]));
            match (names[name], clocks.get_mut(&key)) {
                ("reset", _) => _ = clocks.insert(key, Some((0, true))),
                (verb @ ("pause" | "resume"), Some(Some(clock))) => clock.1 = verb == "resume",
                ("off", Some(clock)) => *clock = None,
                ("drop", _) => _ = clocks.remove(&key),
                ("read", Some(clock)) => expected.push(format!("{now} {key} reads {}", clock.map_or(0, |it| it.0))),
                _ => {}
            }
        }
        let mut found = run(CLOCKED, &lines.join(";"));
        prop_assert!(found.is_sorted_by_key(|it| it.split(' ').next().unwrap().parse::<u32>().unwrap()));
        found.sort();
        expected.sort();
        prop_assert_eq!(found, expected);
    }
}
