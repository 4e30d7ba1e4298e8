//! What each kind of handler is promised, seen through the harness and the host.

use std::{cell::RefCell, fmt, rc::Rc};

use simwatch_monitors::{
    AnyMonitor, Event, Handlers, Harness, Host, HostOptions, Monitor, MonitorReport, Summary,
    Verdict,
};
use simwatch_payloads::{Catalog, Payload, Time, payload};

payload! {
    struct Valve as "valve" [number: u8] { open: bool }
    struct Level as "level" { metres: f64 }
    struct Overflow as "overflow" { metres: f64 }
}

/// A monitor that is given as its `register`, with a log for state.
struct Probe {
    register: fn(&mut Handlers<Self>),
    log: Vec<String>,
}

fn probe(register: fn(&mut Handlers<Probe>)) -> Probe {
    Probe { register, log: Vec::new() }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.log.fmt(f)
    }
}

impl Monitor for Probe {
    fn register(&self, on: &mut Handlers<Self>) {
        (self.register)(on);
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("log", self.log.join(" "));
    }
}

#[derive(Debug, Default)]
struct Tank;

impl Event for Overflow {
    type Source = Tank;
}

impl Monitor for Tank {
    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|_, &Level { metres }, cx| {
            assert!(metres >= 0.0, "a negative level");
            if metres > 2.0 {
                cx.emit(Overflow { metres });
            }
        });
    }
}

const OPEN: Valve = Valve { number: 1, open: true };
const SHUT: Valve = Valve { number: 1, open: false };

#[test]
fn a_first_value_is_a_change_and_a_repeat_is_only_a_send() {
    Harness::new(probe(|on| {
        on.change(|me, valve: &Valve, _| me.log.push(format!("change{}", valve.number)));
        on.every_send(|me, valve: &Valve, _| me.log.push(format!("send{}", valve.number)));
    }))
    .send(SHUT)
    .send(SHUT)
    .send(Valve { number: 2, open: false })
    .assert_summary("log", "change1 send1 send1 change2 send2")
    .assert_not_exercised();
}

#[test]
fn timers_fire_in_order_before_the_sends_of_their_instant_and_a_restart_cancels() {
    Harness::new(probe(|on| {
        let timer =
            on.timer(|me, timer, cx| me.log.push(format!("timer{}@{}", timer.key(), cx.now())));
        on.every_send(move |_, valve: &Valve, cx| {
            timer.keyed(valve.number.into()).start(cx, Time::secs(2))
        });
        on.change(|me, _: &Level, _| me.log.push("level".into()));
    }))
    .send(OPEN)
    .at(Time::secs(1))
    .send(Valve { number: 9, open: true })
    .send(OPEN)
    .at(Time::secs(3))
    .send(Level { metres: 1.0 })
    .wait(Time::secs(60))
    .assert_summary("log", "timer9@3s timer1@3s level");
}

#[test]
fn a_timer_running_at_the_end_is_counted_as_open_and_does_not_fire() {
    let mut harness = Harness::new(probe(|on| {
        let timer = on.timer(|_, _, cx| cx.warning("late"));
        on.start(move |_, cx| timer.start(cx, Time::secs(5)));
        on.end(|me, _| me.log.push("end".into()));
    }));
    harness.at(Time::secs(4)).end().assert_not_exercised().assert_summary("log", "end");
    assert_eq!(harness.report().open, 1);
}

#[test]
fn a_settled_handler_follows_what_it_reads_and_sees_no_half_updated_instant() {
    Harness::new(probe(|on| {
        on.settled(|_, cx| {
            cx.check(cx.latest::<Valve>(1).open == cx.latest::<Valve>(2).open, "they differ")
        });
    }))
    .at(Time::secs(1))
    .send(OPEN)
    .send(Valve { number: 2, open: true })
    .at(Time::secs(2))
    .send(SHUT)
    .assert_warnings([(Time::secs(2), "differ")]);
}

#[test]
fn held_ignores_a_glitch_and_fires_once_a_spell() {
    Harness::new(probe(|on| {
        on.held(
            Time::secs(2),
            |_, cx| cx.latest::<Valve>(1).open,
            |_, cx| cx.warning("open too long"),
        );
    }))
    .send(OPEN)
    .at(Time::millis(1999))
    .send(SHUT)
    .at(Time::secs(5))
    .send(OPEN)
    .at(Time::secs(6))
    .send(SHUT)
    .send(OPEN)
    .at(Time::secs(60))
    .assert_warnings([(Time::secs(7), "too long")]);
}

#[test]
fn a_warning_shows_the_last_changes_of_what_its_monitor_follows() {
    let mut harness = Harness::new(probe(|on| {
        on.event(|_, _: &Overflow, cx| cx.check(!cx.latest::<Valve>(1).open, "still filling"));
    }));
    harness.at(Time::secs(1)).send(OPEN).send(Valve { number: 2, open: true });
    let report = harness.at(Time::secs(2)).send(Level { metres: 2.5 }).report();
    let lines: Vec<_> = report.findings[0]
        .history
        .iter()
        .map(|c| format!("{} {} {}", c.time, c.name, c.value))
        .collect();
    assert_eq!(lines, ["1s valve.1 open=true", "2s overflow metres=2.5"]);
}

fn host(monitors: Vec<Probe>, levels: impl IntoIterator<Item = f64>) -> Vec<MonitorReport> {
    let mut catalog = Catalog::default();
    let level = catalog.add(Level::SCHEMA, 0);
    let monitors = monitors.into_iter().map(AnyMonitor::new).collect();
    let mut host = Host::new(catalog, monitors, &HostOptions::default()).unwrap();
    for (second, metres) in (0..).zip(levels) {
        host.advance(Time::secs(second));
        host.change(level, &Level { metres }.to_words());
    }
    host.finish()
}

#[test]
fn a_monitor_that_panics_or_loops_fails_alone() {
    let reports = host(
        vec![
            probe(|on| on.change(|_, level: &Level, _| assert!(level.metres < 1.0, "too deep"))),
            probe(|on| {
                let timer = on.timer(|_, timer, cx| timer.start(cx, Time::ZERO));
                on.start(move |_, cx| timer.start(cx, Time::ZERO));
            }),
            probe(|on| on.event(|_, _: &Overflow, cx| cx.pass())),
            probe(|on| on.change(|_, _: &Level, cx| cx.check(cx.latest::<Valve>(1).open, "shut"))),
            probe(|on| on.change(|_, _: &Level, cx| cx.pass())),
        ],
        [0.0, 1.0, -1.0],
    );
    let causes = [
        "panicked at 1s: too deep",
        "looped at 0s",
        "Tank panicked at 2s",
        "reads `valve`, which nothing sends",
    ];
    for (report, cause) in reports.iter().zip(causes) {
        assert!(report.failure.as_ref().unwrap().contains(cause), "{report:?}");
        assert_eq!(report.verdict(), Verdict::Violated);
    }
    assert_eq!((reports[4].checks, reports[4].verdict()), (3, Verdict::Satisfied));
}

#[test]
fn a_flood_is_counted_in_full_and_kept_in_part() {
    let flood = probe(|on| {
        on.change(|_, _: &Level, cx| {
            cx.warning("again");
            cx.message("noted");
        });
    });
    let report = host(vec![flood], (0..5000).map(f64::from)).remove(0);
    assert_eq!((report.warnings, report.findings.len()), (5000, MonitorReport::KEPT));
    assert_eq!((report.message_count, report.messages.len()), (5000, MonitorReport::KEPT));
}

#[test]
fn listening_to_what_nothing_sends_is_an_error() {
    let monitor = AnyMonitor::new(probe(|on| on.change(|_, _: &Valve, _| {})));
    let error =
        Host::new(Catalog::default(), vec![monitor], &HostOptions::default()).err().unwrap();
    assert!(error.message().contains("`valve`, which nothing sends"), "{error}");
}

#[test]
fn a_state_machine_is_shared_by_its_users() {
    let seen = Rc::new(RefCell::new(0));
    #[derive(Debug)]
    struct Counter(Rc<RefCell<u32>>);
    impl Monitor for Counter {
        fn register(&self, on: &mut Handlers<Self>) {
            on.event(|me, _: &Overflow, _| *me.0.borrow_mut() += 1);
        }
    }
    let monitors = [(); 2].map(|()| AnyMonitor::new(Counter(seen.clone())));
    let mut host = Host::open(monitors.into(), &HostOptions::default());
    host.send(Level::SCHEMA, 0, &Level { metres: 3.0 }.to_words());
    assert_eq!((*seen.borrow(), host.finish().len()), (2, 2));
}

#[test]
#[should_panic(expected = "was not exercised")]
fn the_harness_does_not_call_silence_satisfied() {
    Harness::new(probe(|_| {})).assert_satisfied();
}

#[test]
#[should_panic(expected = "but Probe gave 1")]
fn the_harness_rejects_a_warning_at_another_time() {
    Harness::new(probe(|on| on.start(|_, cx| cx.warning("now"))))
        .assert_warnings([(Time::secs(1), "now")]);
}
