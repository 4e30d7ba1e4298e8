//! The plant and the passengers, with times worked out by hand from their rules.

use std::sync::{Arc, Mutex};

use simwatch::{Report, elevator::*, prelude::*, search::Subject};

use crate::support::*;

#[derive(Debug)]
struct Log<P>(Arc<Mutex<Vec<(f64, P)>>>);

impl<P: Payload> Monitor for Log<P> {
    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, payload: &P, cx| {
            me.0.lock().unwrap().push((cx.now().as_secs_f64(), *payload))
        });
    }
}

fn changes<P: Payload + Send>(scenario: &Scenario) -> Vec<(f64, P)> {
    let log = Arc::new(Mutex::new(Vec::new()));
    let shared = log.clone();
    scenario.clone().monitor(move || Log(shared.clone())).run().unwrap();
    std::mem::take(&mut log.lock().unwrap())
}

/// People, each as `at from to` and any further fields, who take 1 s to cross.
fn people(settings: &str, people: &[(&str, u8, u8, &str)]) -> Scenario {
    let people = people.iter().map(|(at, from, to, rest)| {
        let crossing = if rest.contains("crossing") { "" } else { "crossing: \"1s\"," };
        format!("(at: \"{at}\", from: ({from}, Front), to: ({to}, Front), {crossing} {rest}),")
    });
    scenario(&format!("({settings} traffic: People([{}]))", people.collect::<String>()))
}

/// The same, with doors that stay open for five seconds whatever people do.
fn with_timed_doors(scenario: Scenario) -> Scenario {
    scenario.controller_named("timed-doors").unwrap()
}

fn stages(scenario: &Scenario, passenger: u32) -> Vec<(f64, Stage)> {
    let own =
        changes::<Journey>(scenario).into_iter().filter(|(_, step)| step.passenger == passenger);
    own.map(|(time, step)| (time, step.stage)).collect()
}

fn deductions(report: &Report) -> [f64; 6] {
    [
        "repeated_presses",
        "failed_crossings",
        "lantern_changes",
        "wrong_directions",
        "carried_past",
        "gave_up_waiting",
    ]
    .map(|name| metric(report, name))
}

#[test]
fn attributes_are_those_that_the_original_draws() {
    let three = scenario(&format!(
        "(traffic: People([{}]))",
        r#"(at: "1s", from: (1, Front), to: (3, Front)),"#.repeat(3)
    ));
    let written = three.write_case(&three.whole()).unwrap();
    let drawn: Vec<&str> = written
        .lines()
        .filter_map(|line| line.split_once("hall_press: "))
        .map(|parts| parts.1)
        .collect();
    assert_eq!(
        drawn,
        [
            r#""0.726s", car_press: "0.592s", width: 28, crossing: "1.571s", back_out: "2.546s", patience: 4),"#,
            r#""0.831s", car_press: "0.486s", width: 31, crossing: "1.468s", back_out: "2.316s", patience: 4),"#,
            r#""0.947s", car_press: "0.756s", width: 42, crossing: "1.868s", back_out: "3.387s", patience: 4),"#,
        ]
    );
}

#[test]
fn one_passenger_calls_boards_and_is_scored() {
    let lone = people("", &[("1s", 1, 8, r#"width: 40, hall_press: "300ms""#)]);
    let presses: Vec<_> = changes::<HallCall>(&lone)
        .into_iter()
        .filter(|change| change.0 > 0.0)
        .map(|(at, call)| (at, call.pressed))
        .collect();
    assert_eq!(presses, [(1.2, true), (1.5, false)]);

    // From position 2 a leaf needs 18 ticks of 40 ms to reach 20, so the poll at 0.8 s lets them in.
    let opened = changes::<DoorClosed>(&lone).into_iter().find(|(_, door)| !door.closed).unwrap().0;
    let stages = stages(&lone, 0);
    approx::assert_abs_diff_eq!(stages[1].0, opened + 0.8 + 1.0, epsilon = 1e-9);
    let report = lone.run().unwrap();
    approx::assert_abs_diff_eq!(
        metric(&report, "delivery_score"),
        5.0 * (stages[2].0 - 1.0),
        epsilon = 1e-9
    );
    assert_eq!(metric(&report, "satisfaction_score"), 500.0);
}

#[test]
fn the_car_follows_the_laws_of_motion() {
    let lone = people("", &[("0s", 0, 8, "")]);
    let (speeds, positions) = (changes::<DriveSpeed>(&lone), changes::<CarPosition>(&lone));
    let when =
        |speed: f64| speeds.iter().find(|(_, motion)| motion.speed >= speed - 1e-9).unwrap().0;
    let at = |time: f64| positions.iter().find(|change| change.0 >= time).unwrap().1.position;
    approx::assert_abs_diff_eq!(when(5.0) - when(1.0), 4.0, epsilon = 1e-9);
    approx::assert_abs_diff_eq!(at(when(5.0)) - at(when(1.0)), 12.0, epsilon = 1e-6);
    approx::assert_abs_diff_eq!(positions.last().unwrap().1.position, 35.0, epsilon = 0.005);
    let floors: Vec<Floor> = changes::<AtFloor>(&lone)
        .iter()
        .filter(|(_, at)| at.value)
        .map(|(_, at)| at.floor)
        .collect();
    assert_eq!(floors, [1, 1, 8], "the floor sensors are silent on a fast pass");
}

#[test]
fn someone_who_finds_the_door_open_waits_unless_the_scenario_says_otherwise() {
    let two = |settings| with_timed_doors(people(settings, &[("0s", 1, 5, ""), ("4s", 1, 5, "")]));
    let boarding = |settings| stages(&two(settings), 1)[1].0;
    assert!(boarding("") > 11.0);
    approx::assert_abs_diff_eq!(boarding("late_arrivals_board: true,"), 5.25, epsilon = 0.051);
}

#[test]
fn the_tenth_person_steps_out_and_calls_ten_seconds_after_the_door_closes() {
    let crowd = people("", &[("0s", 1, 5, ""); 10]);
    let out: Vec<_> = changes::<Journey>(&crowd)
        .into_iter()
        .filter(|(_, step)| step.stage == Stage::SteppedOut)
        .collect();
    assert_eq!(out.len(), 1);
    assert_eq!(
        changes::<CarWeight>(&crowd).iter().map(|(_, load)| load.weight).max(),
        Some(15_000)
    );
    let closed = changes::<DoorClosed>(&crowd)
        .into_iter()
        .find(|(at, door)| door.closed && *at > out[0].0)
        .unwrap()
        .0;
    let called = changes::<HallCall>(&crowd)
        .into_iter()
        .find(|(at, call)| call.pressed && *at > closed)
        .unwrap()
        .0;
    approx::assert_abs_diff_eq!(called - closed, 10.07, epsilon = 0.071);
    assert_eq!(deductions(&crowd.run().unwrap()), [0.0; 6]);
}

#[test]
fn a_car_that_starts_overloaded_sheds_its_load() {
    let report = people("", &[("0s", 0, 5, ""); 25]).run().unwrap();
    report.assert_satisfied();
    assert_eq!(metric(&report, "delivered"), 25.0);
}

#[test]
fn the_cable_slips_one_time_in_ten_under_seven_people_or_more() {
    let slips = |count: usize| -> usize {
        let crowd = people("", &vec![("0s", 1, 5, ""); count]);
        let sinks = |seed| {
            let positions = changes::<CarPosition>(&crowd.clone().seed(seed));
            positions
                .windows(2)
                .filter(|pair| (pair[0].1.position - pair[1].1.position - 0.01).abs() < 1e-9)
                .count()
        };
        (1..=100).map(sinks).sum()
    };
    assert_eq!(slips(6), 0);
    // Nine people make the weight 7, 8, 9, 8 and 7 persons: 500 chances in all.
    assert!((30..=70).contains(&slips(9)));
}

#[test]
fn each_deduction_has_its_cause_and_factor() {
    let tamper = |change: fn(&mut Io<'_>)| {
        Swap::tamper(move |_: &roles::LanternControl, sound, io| {
            sound.step(io);
            change(io);
            io.stay_awake();
        })
    };
    let check = |scenario: Scenario, counts: [f64; 6], satisfaction: f64| {
        let report = scenario.run().unwrap();
        assert_eq!(deductions(&report), counts);
        approx::assert_abs_diff_eq!(
            metric(&report, "lowest_satisfaction"),
            satisfaction,
            epsilon = 1e-9
        );
    };

    let failed = r#"faults: [FailedButton(button: "hall_call", duration: "1s")],"#;
    check(
        people(failed, &[("0s", 3, 5, r#"hall_press: "250ms""#)]),
        [2.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        81.0,
    );

    let flicker = tamper(|io| {
        let is_dark = (Time::secs(4)..Time::secs(5)).contains(&io.now());
        io.rewrite_sent(|lantern: &mut CarLantern| lantern.lighted &= !is_dark);
    });
    // Having stepped out they call again, and that is a second press.
    check(
        with_timed_doors(people("", &[("0s", 1, 5, "")])).controller(flicker),
        [1.0, 0.0, 1.0, 0.0, 0.0, 0.0],
        72.0,
    );

    let always_down = tamper(|io| {
        io.rewrite_sent(|lantern: &mut CarLantern| {
            lantern.lighted = lantern.direction == Direction::Down
        })
    });
    // They let four openings pass, and press again before each next one.
    let impatient = people("", &[("0s", 1, 5, "patience: 3")]).controller(always_down.clone());
    check(impatient, [4.0, 0.0, 0.0, 0.0, 0.0, 1.0], 50.0 * 0.9_f64.powi(4));

    let misled =
        people("", &[("0s", 0, 4, ""), ("0s", 0, 6, ""), ("0s", 4, 1, "")]).controller(always_down);
    check(misled, [0.0, 0.0, 0.0, 1.0, 0.0, 0.0], 50.0);

    let unheard = r#"faults: [BlockMessage(message: "car_call.3", duration: "20s")],"#;
    check(
        people(unheard, &[("0s", 0, 3, ""), ("0s", 0, 6, "")]),
        [0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        50.0,
    );
}

#[test]
fn a_closing_door_can_squeeze_an_odd_width_out() {
    // The leaves stop at 14 for a width of 29, and do not reopen before the crossing ends.
    let failed = |width: u8| {
        let squeezes = (7400..8400).step_by(20).map(|millis| {
            let slow = people(
                r#"overrun: "1min","#,
                &[(
                    "0s",
                    1,
                    5,
                    &format!("width: {width}, crossing: \"{millis}ms\", back_out: \"2s\""),
                )],
            );
            metric(&with_timed_doors(slow).run().unwrap(), "failed_crossings")
        });
        squeezes.sum::<f64>()
    };
    assert!(failed(29) > 0.0);
    assert_eq!(failed(30), 0.0);
}

#[test]
fn a_lying_indicator_delivers_people_to_the_wrong_floor() {
    let liar = Swap::tamper(|_: &roles::CarPositionControl, sound, io| {
        sound.step(io);
        io.rewrite_sent(|shown: &mut CarPositionIndicator| shown.floor = 6);
    });
    let lied_to =
        people("overrun: \"2min\",", &[("0s", 0, 6, ""), ("0s", 0, 3, "")]).controller(liar);
    let delivered = changes::<Journey>(&lied_to)
        .into_iter()
        .find(|(_, step)| step.stage == Stage::Delivered)
        .unwrap()
        .1;
    assert_eq!((delivered.floor, delivered.destination), (3, 6));
    let report = lied_to.run().unwrap();
    assert_eq!(
        ["stranded", "delivery_score", "satisfaction_score"].map(|name| metric(&report, name)),
        [1.0, 2_147_483_647.0, 0.0]
    );
}

/// Sends what a function of the millisecond gives.
struct Clockwork<F>(F);

impl<P: Payload, F: Fn(i64) -> P + 'static> Controller for Clockwork<F> {
    fn step(&mut self, io: &mut Io<'_>) {
        io.send(self.0(io.now().as_nanos() / 1_000_000));
    }
}

/// One wide person at floor 1, who has to go up. Four times the front door opens too little for them,
/// is shut 760 ms later and is seen shut at 820 ms. From 10 s on it stays open.
fn at_a_teasing_door(drive: fn(i64) -> Drive) -> Scenario {
    let door = Swap::replace(|&roles::DoorControl { hallway, side, .. }| {
        Clockwork(move |millis| {
            let opens =
                millis >= 10_000 || (millis >= 2000 && (10..410).contains(&(millis % 2000)));
            let opens = opens && hallway == Hallway::Front;
            let command = if opens { DoorCommand::Open } else { DoorCommand::Close };
            DoorMotor { hallway, side, command }
        })
    });
    people("overrun: \"20s\",", &[("0s", 1, 5, "width: 45, patience: 3")])
        .controller(door.and(Swap::replace(move |_: &roles::DriveControl| Clockwork(drive))))
}

#[test]
fn a_car_that_sets_off_empties_the_queue_so_the_opening_counts_as_missed() {
    let gave_up = |drive| metric(&at_a_teasing_door(drive).run().unwrap(), "gave_up_waiting");
    assert_eq!(gave_up(|_| Drive::STOP), 0.0);
    let twitch = |millis| match millis < 10_000 && millis % 2000 == 790 {
        true => Drive { speed: Speed::Slow, direction: Direction::Up },
        false => Drive::STOP,
    };
    assert_eq!(gave_up(twitch), 1.0);
}

#[test]
fn people_take_a_slow_command_to_mean_that_the_car_is_not_here_even_with_no_direction() {
    let boards = |drive| stages(&at_a_teasing_door(drive), 0).len() > 1;
    assert!(boards(|_| Drive { speed: Speed::Level, direction: Direction::Stop }));
    assert!(!boards(|_| Drive { speed: Speed::Slow, direction: Direction::Stop }));
}

#[test]
fn the_report_accounts_for_every_second() {
    let lone = people("building: (floors: 2),", &[("2s", 1, 2, "")]);
    let run = |slack| lone.clone().parameter("braking_slack", slack).unwrap().run().unwrap();
    let (report, cautious) = (run(0.0), run(1.0));
    let time = |report: &Report, name: &str| metric(report, &format!("time_{name}"));
    let names = ["crossing", "doors_idle", "crawling", "travelling", "standing", "unneeded"];
    let total: f64 = names.iter().map(|name| time(&report, name)).sum();
    approx::assert_abs_diff_eq!(total, report.run.unwrap().simulated.as_secs_f64(), epsilon = 1e-6);
    assert_eq!((time(&report, "crossing"), time(&report, "unneeded")), (2.0, 2.0));
    // The least that 5 m can take at 1 m/s², and a metre at 0.25 m/s.
    let moving = time(&report, "travelling") + time(&report, "crawling");
    approx::assert_abs_diff_eq!(moving, 2.0 * 5_f64.sqrt(), epsilon = 0.06);
    approx::assert_abs_diff_eq!(time(&cautious, "crawling"), 4.0, epsilon = 0.2);
}

#[test]
fn lost_updates_are_the_lost_frames_that_carried_news() {
    // The call is latched by 300 ms, and its frames go out every 100 ms.
    let lost = |faults: &str| {
        let report = people(faults, &[("0.05s", 3, 5, "")]).run().unwrap();
        report.metrics.number("lost_updates")
    };
    let block =
        |message| format!(r#"faults: [BlockMessage(message: "{message}", duration: "1s")],"#);
    assert_eq!(lost(&block("hall_call")), Some(7.0));
    assert_eq!(lost(&block("car_call")), Some(0.0));
    assert_eq!(lost(""), None);
}
