//! Each of the eight brake rules, tripped by a replacement controller or a defect.

use simwatch::{elevator::*, prelude::*};

use crate::support::*;

/// A drive that gives one command until one second, and another after.
struct Scripted([(Speed, Direction); 2]);

impl Controller for Scripted {
    fn step(&mut self, io: &mut Io<'_>) {
        let (speed, direction) = self.0[usize::from(io.now() >= Time::secs(1))];
        io.send(Drive { speed, direction });
    }
}

fn driven(traffic: &str, commands: [(Speed, Direction); 2]) -> Scenario {
    let doors_stay_shut = r#"faults: [StuckSensor(sensor: "at_floor", value: "false")],"#;
    let faults = if traffic.contains("(1, Front)") { "" } else { doors_stay_shut };
    let drive = Swap::replace(move |_: &roles::DriveControl| Scripted(commands));
    scenario(&format!("({faults} traffic: People([{traffic}]))")).controller(drive)
}

#[test]
fn each_rule_trips_and_ends_the_run_with_a_full_report() {
    use Direction::{Down, Up};
    use Speed::{Fast, Level, Slow};
    let stop = (Speed::Stop, Direction::Stop);
    let (far, near) = (
        r#"(at: "0s", from: (5, Front), to: (6, Front)),"#,
        r#"(at: "0s", from: (1, Front), to: (6, Front)),"#,
    );
    let overload = r#"(at: "0s", from: (0, Front), to: (6, Front)),"#.repeat(10);
    let slow_crossers = || Scenario::load(shipped("elevator/slow-crossers.ron")).unwrap();
    let deaf = simwatch::Fault::BlockMessage {
        message: "door_reversal".into(),
        from: Time::ZERO,
        duration: Time::FOREVER,
    };
    let trips = [
        // 0.25 m/s from 0.01 s on, less the 31 mm lost while speeding up.
        (driven(far, [(Slow, Down); 2]), Some(4.14)),
        (driven(near, [stop, (Slow, Up)]), Some(1.0)),
        (slow_crossers().defect("door-no-landing").unwrap(), None),
        (driven(&overload, [stop, (Slow, Up)]), Some(1.0)),
        (slow_crossers().fault(deaf), None),
        (slow_crossers().defect("drive-stops-at-speed").unwrap(), None),
        (driven(far, [(Level, Up), (Fast, Up)]), Some(1.0)),
        (driven(far, [(Slow, Up), (Slow, Down)]), Some(1.0)),
    ];
    for (rule, (scenario, time)) in (1..).zip(trips) {
        let report = scenario.run().unwrap();
        let [failure] = &report.failures[..] else { panic!("{}", report.to_text()) };
        assert_eq!(failure.kind, format!("brake rule {rule}"), "{}", report.to_text());
        assert!(
            time.is_none_or(|time| failure.finding.time.as_secs_f64() == time),
            "{}",
            failure.finding
        );
        assert!(!failure.finding.history.is_empty());
        assert_eq!(
            (metric(&report, "brake_trips"), report.monitors.len(), report.verdict()),
            (1.0, 11, Verdict::Violated)
        );
    }
}

#[test]
fn each_of_the_seven_controllers_can_be_replaced() {
    struct Broken;
    impl Controller for Broken {
        fn step(&mut self, io: &mut Io<'_>) {
            io.read::<CarPosition>(());
        }
    }
    for (swap, name) in [
        (Swap::replace(|_: &roles::HallButtonControl| Broken), "hall_button_control."),
        (Swap::replace(|_: &roles::CarButtonControl| Broken), "car_button_control."),
        (Swap::replace(|_: &roles::DoorControl| Broken), "door_control."),
        (Swap::replace(|_: &roles::DriveControl| Broken), "drive_control "),
        (Swap::replace(|_: &roles::LanternControl| Broken), "lantern_control."),
        (Swap::replace(|_: &roles::CarPositionControl| Broken), "car_position_control "),
        (Swap::replace(|_: &roles::Dispatcher| Broken), "dispatcher "),
    ] {
        let report =
            Scenario::load(shipped("elevator/lunch.pass")).unwrap().controller(swap).run().unwrap();
        let message = &report.failures[0].finding.message;
        assert!(
            message.starts_with(name)
                && message.contains("reads `car_position`, which is not one of its own"),
            "{message}"
        );
    }
}

#[test]
fn a_zero_delay_loop_is_blamed_on_its_controller_and_not_on_those_who_listen() {
    struct Flapping(bool);
    impl Controller for Flapping {
        fn step(&mut self, io: &mut Io<'_>) {
            self.timer(0, io);
        }
        fn timer(&mut self, token: u64, io: &mut Io<'_>) {
            self.0 = !self.0;
            io.send(if self.0 {
                Drive { speed: Speed::Level, direction: Direction::Up }
            } else {
                Drive::STOP
            });
            io.start_timer(token, Time::ZERO);
        }
    }
    let swap = Swap::replace(|_: &roles::DriveControl| Flapping(false));
    let report =
        Scenario::load(shipped("elevator/lunch.pass")).unwrap().controller(swap).run().unwrap();
    assert!(
        report.failures[0].finding.message.starts_with("drive_control restarts a timer"),
        "{}",
        report.to_text()
    );
}
