//! Each requirement, in a case that keeps it and a case that breaks it.

use simwatch_monitors::{Harness, Monitor};
use simwatch_payloads::{Payload, Time, vehicle::*};
use simwatch_vehicle_monitors::requirements::*;

const fn s(seconds: i64) -> Time {
    Time::secs(seconds)
}

const fn ms(millis: i64) -> Time {
    Time::millis(millis)
}

fn going(speed: f64) -> Motion {
    Motion { speed, ..Motion::blank(()) }
}

/// Cruise control in charge at 20 m/s, with `set_speed` just set.
fn cruising<M: Monitor + Default>(set_speed: f64) -> Harness<M> {
    let mut car = Harness::new(M::default());
    car.send(going(20.0)).send(CruiseLever { set_speed }).send(Cruise { mode: CruiseMode::Speed });
    car.send(Authority { holder: Holder::Cruise });
    car
}

#[test]
fn a_short_gap_has_six_seconds_to_grow() {
    let lead = |gap| Lead { present: true, gap, speed: 20.0 };
    let mut car = cruising::<FollowingDistance>(20.0);
    car.assert_not_exercised().at(s(1)).send(lead(10.0)).at(s(6)).send(lead(17.5));
    car.at(s(20)).assert_satisfied().assert_summary("smallest_margin", -7.5);
    car.send(lead(17.4)).at(s(40)).assert_warnings([(s(26), "17.4 m where 17.5 m")]);
}

#[test]
fn the_gap_is_the_drivers_business_while_the_driver_drives() {
    let mut car = cruising::<FollowingDistance>(20.0);
    car.send(Authority { holder: Holder::Driver }).send(Lead {
        present: true,
        gap: 2.0,
        speed: 20.0,
    });
    car.at(s(60)).assert_not_exercised();
}

#[test]
fn braking_must_close_the_throttle_brake_and_cancel() {
    let after = |throttle, brake, mode| {
        let mut car = cruising::<BrakeOverride>(20.0);
        car.send(Actuators { throttle: 0.2, brake: 0.0 }).at(s(1));
        car.send(Pedals { accelerator: 0.0, brake: 0.3 }).wait(ms(100));
        car.send(Actuators { throttle, brake }).send(Cruise { mode }).at(s(5));
        car
    };
    after(0.0, 0.3, CruiseMode::Cancelled).assert_satisfied();
    after(0.1, 0.3, CruiseMode::Cancelled).assert_warnings([(ms(1400), "throttle is still open")]);
    after(0.0, 0.0, CruiseMode::Cancelled).assert_warnings([(ms(1400), "brakes are still off")]);
    after(0.0, 0.3, CruiseMode::Speed).assert_warnings([(ms(1400), "still engaged")]);
}

#[test]
fn cruise_control_must_let_go_of_stale_data() {
    let radar_stops_at_2s = |lets_go_at: u8| {
        let mut car = cruising::<StaleData>(20.0);
        for counter in 1..=50 {
            car.wait(ms(100)).send(WheelSpeed { counter, ..WheelSpeed::blank(()) });
            car.send(DriveStatus { counter, ..DriveStatus::blank(()) });
            car.send(CruiseRequest { counter, ..CruiseRequest::blank(()) });
            car.send(Radar { counter: counter.min(20), ..Radar::blank(()) });
            car.send(Authority {
                holder: if counter < lets_go_at { Holder::Cruise } else { Holder::Driver },
            });
        }
        car
    };
    radar_stops_at_2s(27).assert_satisfied();
    radar_stops_at_2s(29).assert_warnings([(ms(2800), "no new `radar`")]);
}

#[test]
fn a_larger_step_has_longer_to_settle() {
    let mut car = cruising::<Settling>(30.0);
    car.at(s(20)).send(going(29.6)).assert_satisfied().assert_summary("longest", s(20));
    car.at(s(30)).send(going(30.0)).send(CruiseLever { set_speed: 28.0 });
    car.at(s(60)).assert_warnings([(s(39), "the speed is 30.0 m/s")]);
}

#[test]
fn overshoot_counts_in_the_direction_of_the_step() {
    let mut car = cruising::<Overshoot>(15.0);
    car.at(s(5)).send(going(14.25)).at(s(6)).send(going(17.0));
    car.assert_satisfied().assert_summary("largest", 0.75);
    car.at(s(7)).send(going(13.9)).at(s(8)).send(going(13.5));
    car.assert_warnings([(s(7), "past the set 15.0")]);
}

#[test]
fn the_speed_may_sag_only_briefly() {
    let mut car = cruising::<SpeedTracking>(20.0);
    car.at(s(10)).send(going(18.0)).at(s(14)).send(going(19.5)).at(s(30)).assert_satisfied();
    car.send(going(21.5)).at(s(60)).assert_warnings([(s(35), "is 21.5")]);
}

#[test]
fn following_a_slower_car_is_not_a_failure_to_track() {
    let mut car = cruising::<SpeedTracking>(20.0);
    car.at(s(1)).send(Cruise { mode: CruiseMode::Follow }).send(going(10.0));
    car.at(s(60)).assert_satisfied();
}

#[test]
fn the_car_may_be_a_second_early_or_late_on_the_cycle() {
    let ramp = |tenths: i64| 0.3 * (tenths - 30).clamp(0, 50) as f64;
    let warnings = |lag: i64, offset: f64| {
        let mut car = Harness::new(CycleTracking::default());
        for tenths in 0..150 {
            car.at(ms(100 * tenths)).send(Cycle { active: true, speed: ramp(tenths) });
            car.send(going(ramp(tenths - lag) + offset));
        }
        assert!(car.report().is_exercised());
        car.report().warnings
    };
    for (lag, offset) in [(0, 0.0), (10, -0.55), (-10, 0.55), (11, 0.0), (-11, 0.0)] {
        assert_eq!(warnings(lag, offset), 0, "{lag} {offset}");
    }
    for (lag, offset) in [(12, 0.0), (-12, 0.0), (11, -0.3), (-11, 0.3)] {
        assert_eq!(warnings(lag, offset), 1, "{lag} {offset}");
    }
    assert_eq!(warnings(0, 0.56), 2, "before the ramp and after it");
}

#[test]
fn jerk_is_taken_over_a_second_and_excused_in_an_emergency() {
    let braking = |mode, per_second: f64| {
        let mut car = cruising::<Jerk>(20.0);
        car.at(s(2)).send(Cruise { mode });
        for tenths in 1..=20 {
            let acceleration = -per_second * f64::from(tenths) / 10.0;
            car.wait(ms(100)).send(Motion { acceleration, ..going(20.0) });
        }
        car
    };
    braking(CruiseMode::Follow, 2.4).assert_satisfied();
    braking(CruiseMode::Emergency, 9.0).assert_warnings([]);
    braking(CruiseMode::Follow, 3.0).assert_warnings([(ms(2900), "from 0.0 to -2.7")]);
}

#[test]
fn hunting_is_a_fourth_shift_between_two_gears_within_ten_seconds() {
    let shifting = |gears: &[u8], seconds| {
        let mut car = Harness::new(GearHunting::default());
        gears.iter().for_each(|&number| _ = car.send(Gear { number }).wait(s(seconds)));
        car
    };
    shifting(&[4], 1).assert_not_exercised();
    shifting(&[1, 2, 3, 4, 3, 4, 5, 6], 1).assert_satisfied();
    shifting(&[4, 5, 4, 5, 4, 5], 4).assert_satisfied();
    shifting(&[4, 5, 4, 5, 4, 5], 3).assert_warnings([(s(12), "4 shifts between gears 4 and 5")]);
}
