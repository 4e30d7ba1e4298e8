//! Each standard monitor fires on a violation, and stays quiet on the near miss.

use simwatch_elevator_monitors::requirements::*;
use simwatch_monitors::{Harness, Monitor};
use simwatch_payloads::{
    Time,
    elevator::{
        Direction::{Down, Up},
        Hallway::{Back, Front},
        *,
    },
};

const SHAFT: Shaft = Shaft { floors: 8, floor_height: 5.0, slow_speed: 0.25, fast_speed: 5.0 };

/// A car that rests at floor 3, and the wires that its usual moves put out.
struct Car<M>(Harness<M>);

impl<M: Monitor + Default> Car<M> {
    fn new() -> Self {
        let mut harness = Harness::new(M::default());
        harness
            .send(SHAFT)
            .send(CarPosition { position: 10.0 })
            .send(CarPositionIndicator { floor: 3 });
        Self(harness)
    }

    fn then<P: simwatch_payloads::Payload>(mut self, millis: i64, payload: P) -> Self {
        self.0.wait(Time::millis(millis)).send(payload);
        self
    }

    fn call(self, floor: Floor, hallway: Hallway, lighted: bool) -> Self {
        self.then(0, CarLight { floor, hallway, lighted })
    }

    fn lantern(self, direction: Direction, lighted: bool) -> Self {
        self.then(0, CarLantern { direction, lighted })
    }

    fn leaves<P: simwatch_payloads::Payload>(
        self,
        millis: i64,
        payload: impl Fn(Side) -> P,
    ) -> Self {
        self.then(millis, payload(Side::Left)).then(0, payload(Side::Right))
    }

    /// Leaves closed after 1 s, and is fully open 2 s later.
    fn open(self, hallway: Hallway) -> Self {
        self.leaves(1000, |side| DoorClosed { hallway, side, closed: false })
            .leaves(2000, |side| DoorOpened { hallway, side, open: true })
    }

    /// Takes 7 s.
    fn close(self, hallway: Hallway) -> Self {
        self.leaves(5000, |side| DoorOpened { hallway, side, open: false })
            .leaves(2000, |side| DoorClosed { hallway, side, closed: true })
    }

    fn speed(self, millis: i64, direction: Direction, speed: f64) -> Self {
        self.then(millis, DriveSpeed { direction, speed })
    }

    /// Sets off after 1 s, and arrives `hesitation + crawl` ms and 5 s later.
    fn travel(self, floor: Floor, top: Speed, hesitation: i64, crawl: i64) -> Self {
        let direction = Direction::between(3, floor);
        let peak = if top == Speed::Fast { 2.0 } else { 0.24 };
        self.then(1000, Drive { speed: Speed::Slow, direction })
            .speed(0, direction, 0.25)
            .then(hesitation, Drive { speed: top, direction })
            .speed(0, direction, peak)
            .then(4000, CarPosition { position: SHAFT.height_of(floor) })
            .speed(0, direction, 0.25)
            .speed(crawl, direction, 0.05)
            .then(1000, Drive::STOP)
            .speed(0, Direction::Stop, 0.0)
    }

    fn go_to(self, floor: Floor) -> Self {
        self.travel(floor, Speed::Fast, 0, 0)
    }

    #[track_caller]
    fn warns(mut self, millis: i64, text: &str) -> Harness<M> {
        self.0.wait(Time::secs(3600)).assert_warnings([(Time::millis(millis), text)]);
        self.0
    }

    #[track_caller]
    fn passes(mut self) -> Harness<M> {
        self.0.wait(Time::secs(3600)).assert_satisfied();
        self.0
    }

    #[track_caller]
    fn stays_idle(mut self) {
        self.0.wait(Time::secs(3600)).assert_not_exercised();
    }
}

#[test]
fn a_stop_needs_a_call() {
    let car = Car::<NoNeedlessStops>::new;
    car().call(6, Front, true).go_to(5).warns(6000, "stopped at floor 5");
    car().call(5, Front, true).go_to(5).passes().assert_summary("stops", 1);
    let press = |pressed| HallCall { floor: 5, hallway: Front, direction: Up, pressed };
    car().then(0, press(true)).then(300, press(false)).go_to(5).passes();
    car()
        .then(0, Drive { speed: Speed::Level, direction: Up })
        .speed(10, Up, 0.05)
        .speed(200, Direction::Stop, 0.0)
        .stays_idle();
}

#[test]
fn an_opening_needs_a_call_at_that_landing() {
    let car = Car::<NoNeedlessOpenings>::new;
    car().call(3, Front, true).open(Back).warns(1000, "back door opened at floor 3");
    car().call(3, Front, true).call(3, Front, false).open(Front).passes();
    let served = car().call(3, Front, true).open(Front).call(3, Front, false).close(Front);
    served.open(Front).warns(11_000, "no call pending");
    car().then(0, CarWeight { weight: 15_000 }).open(Front).stays_idle();
}

#[test]
fn a_lantern_lights_for_calls_elsewhere() {
    let car = Car::<LanternLit>::new;
    car().call(6, Front, true).open(Front).warns(3600, "call waits at floor 6");
    car()
        .open(Front)
        .call(6, Front, true)
        .then(500, CarLantern { direction: Up, lighted: true })
        .passes();
    car().call(3, Back, true).open(Front).stays_idle();
}

#[test]
fn a_lantern_stays_as_it_is() {
    let open = || Car::<LanternSteady>::new().open(Front).lantern(Up, true).then(1000, SHAFT);
    open().lantern(Up, false).warns(4000, "went dark");
    open().lantern(Down, true).warns(4000, "both");
    open().lantern(Down, true).lantern(Up, false).warns(4000, "gave way to down");
    open().close(Front).lantern(Up, false).open(Front).lantern(Down, true).close(Front).passes();
}

#[test]
fn the_car_goes_where_its_lantern_showed() {
    let shown_up = || {
        Car::<LanternHonest>::new().open(Front).lantern(Up, true).close(Front).lantern(Up, false)
    };
    shown_up().call(6, Front, true).go_to(1).warns(11_000, "lantern showed up");
    shown_up().call(6, Front, true).go_to(6).passes();
    shown_up().call(1, Front, true).go_to(1).stays_idle();
}

#[test]
fn trips_are_fast() {
    let car = Car::<FastWhenPractical>::new;
    car().travel(4, Speed::Slow, 0, 0).warns(6000, "never commanded");
    car().travel(4, Speed::Fast, 600, 0).warns(1600, "stayed slow");
    car().travel(4, Speed::Fast, 0, 9000).warns(14_000, "crawled for 2.25 m");
    car().travel(4, Speed::Fast, 500, 8000).passes().assert_summary("longest_crawl", 2.0);
}

#[test]
fn a_nudge_needs_a_reversal_on_its_side_at_this_stop() {
    let reversed = |hallway| {
        let reversal = move |reversing| DoorReversal { hallway, side: Side::Right, reversing };
        Car::<NudgeAfterReversal>::new().then(0, reversal(true)).then(0, reversal(false))
    };
    let nudge = |side| DoorMotor { hallway: Front, side, command: DoorCommand::Nudge };
    reversed(Back).leaves(1000, nudge).warns(1000, "front door nudges");
    reversed(Front).go_to(4).leaves(1000, nudge).warns(7000, "no reversal");
    reversed(Front).leaves(1000, nudge).passes().assert_summary("nudges", 1);
}

#[test]
fn deliveries_keep_coming() {
    let count = |waiting, delivered| Headcount { waiting, riding: 0, delivered };
    let waiting = || Car::<Progress>::new().then(5000, count(1, 0));
    waiting().then(500_000, count(2, 0)).warns(605_000, "2 waiting");
    waiting().then(599_000, count(0, 1)).passes().assert_summary("longest_gap", Time::secs(599));
}

#[test]
fn the_indicator_is_honest() {
    let car = Car::<HonestIndicator>::new;
    let shows = |floor| CarPositionIndicator { floor };
    car().then(0, shows(4)).open(Front).warns(1000, "shows 4 as a door opens at floor 3");
    car().then(100, shows(7)).warns(600, "near floor 3");
    car().then(100, shows(7)).then(400, shows(3)).open(Front).passes();
}

#[test]
fn overloads_are_counted_and_must_end() {
    let ringing = || Car::<OverweightEpisodes>::new().then(1000, CarWeightAlarm { ringing: true });
    ringing().warns(121_000, "still weighs").assert_summary("episodes", 1);
    let twice = ringing()
        .then(3000, CarWeightAlarm { ringing: false })
        .then(9000, CarWeightAlarm { ringing: true });
    twice.then(3000, CarWeightAlarm { ringing: false }).passes().assert_summary("episodes", 2);
}

#[test]
fn fast_speed_is_reached() {
    let car = Car::<FastSpeedReached>::new;
    car().travel(5, Speed::Slow, 0, 0).warns(6000, "reached only 0.25");
    car().go_to(5).passes().assert_summary("top_speed", 2.0);
}
