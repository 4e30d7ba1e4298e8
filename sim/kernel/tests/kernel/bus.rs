use approx::assert_abs_diff_eq;
use proptest::prelude::*;
use simwatch_payloads::CanFrame;

use super::*;

const BIT_NANOS: i64 = 5000;

/// Mailboxes that never change, each as its period in ms and its value.
fn constant(mailboxes: &[(i64, u16)], limit: Time) -> Wiring {
    let (mut wiring, mut part) = (Wiring::new(limit), Part::new("sender"));
    for (number, &(period, value)) in mailboxes.iter().enumerate().rev() {
        part.mailbox(Can(Count { number: number as u8, value }), Time::millis(period));
    }
    wiring.add(part, Act(|_: &mut Io<'_>| {}));
    wiring
}

/// The bus a bit time at a time: when each frame ends, how many bit times were busy, and when a
/// deadline was missed.
fn reference(mailboxes: &[(i64, u16)], bit_times: i64) -> (Vec<(Time, u8)>, i64, Option<Time>) {
    let (mut queued, mut on_wire, mut ends, mut busy) =
        (vec![false; mailboxes.len()], None, Vec::new(), 0);
    for bit in 0..=bit_times {
        let now = Time::nanos(bit * BIT_NANOS);
        if let Some((number, _)) = on_wire.take_if(|(_, end)| *end == bit) {
            ends.push((now, number as u8));
        }
        if bit == bit_times {
            break;
        }
        for (number, _) in
            mailboxes.iter().enumerate().filter(|(_, mailbox)| bit % (mailbox.0 * 200) == 0)
        {
            if queued[number] || on_wire.is_some_and(|(sending, _)| sending == number) {
                return (ends, busy, Some(now));
            }
            queued[number] = true;
        }
        if let (None, Some(number)) = (on_wire, queued.iter().position(|queued| *queued)) {
            let frame = CanFrame {
                id: Count::can_id(number as u8),
                bytes: 2,
                data: mailboxes[number].1.into(),
            };
            (queued[number], on_wire) = (false, Some((number, bit + i64::from(frame.bits()))));
        }
        busy += i64::from(on_wire.is_some());
    }
    (ends, busy, None)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..config() })]

    #[test]
    fn arbitration_deadlines_and_load_agree_with_the_reference(
        mailboxes in prop::collection::vec((prop::sample::select(vec![2, 5, 10, 15, 40]), any::<u16>()), 1..14),
    ) {
        let limit = Time::millis(2300);
        let (ends, busy, missed) = reference(&mailboxes, limit.as_nanos() / BIT_NANOS);
        let (report, sends) = run::<Frame>(constant(&mailboxes, limit), seeded(1), true, &[]);
        let frames: Vec<_> = sends.iter().filter(|send| send.0 > Time::ZERO).map(|(at, frame)| (*at, frame.number)).collect();
        prop_assert_eq!(frames, ends);
        prop_assert_eq!(report.failures.first().map(|failure| failure.finding.time), missed);
        let load = (busy * BIT_NANOS) as f64 / missed.unwrap_or(limit).as_nanos() as f64;
        assert_abs_diff_eq!(report.metrics.number("bus_utilisation").unwrap(), load, epsilon = 1e-12);
        prop_assert_eq!(report, run::<Frame>(constant(&mailboxes, limit), seeded(1), false, &[]).0);
    }
}

#[test]
fn a_quiet_year_is_added_up_and_has_the_load_of_a_second() {
    let load = |limit| {
        run::<Frame>(constant(&[(10, 0), (200, 7)], limit), seeded(1), false, &[]).0.metrics
    };
    let (year, second) = (load(Time::secs(365 * 24 * 3600)), load(Time::secs(1)));
    for name in ["bus_utilisation", "bus_utilisation_peak"] {
        assert_abs_diff_eq!(
            year.number(name).unwrap(),
            second.number(name).unwrap(),
            epsilon = 1e-12
        );
    }
}

/// The numbers of the frames that arrive, of 20,000 sent 10 ms apart.
fn arriving(fault: Fault) -> Vec<i64> {
    let (_, sends) = run::<Frame>(constant(&[(10, 0)], Time::secs(200)), seeded(1), true, &[fault]);
    sends[1..].iter().map(|send| send.0.as_nanos() / 10_000_000).collect()
}

#[test]
fn dropping_half_loses_a_third_and_never_the_first_or_two_in_a_row() {
    for (percent, share) in [(50.0, 2.0 / 3.0), (100.0, 0.5), (0.0, 1.0)] {
        let frames = arriving(Fault::DropFrames { percent });
        assert_eq!(frames[0], 0);
        assert!(frames.windows(2).all(|pair| pair[1] - pair[0] <= 2));
        assert_abs_diff_eq!(frames.len() as f64 / 20_000.0, share, epsilon = 0.01);
    }
}

#[test]
fn bit_errors_destroy_frames_at_their_rate() {
    let bits = f64::from(CanFrame { id: 0x100, bytes: 2, data: 0 }.bits());
    let share = arriving(Fault::BitErrors { mean_bits: 300.0 }).len() as f64 / 20_000.0;
    assert_abs_diff_eq!(share, (-bits / 300.0).exp(), epsilon = 0.01);
}

#[test]
fn blackouts_and_blocks_lose_exactly_their_window() {
    let (from, duration) = (Time::secs(1), Time::millis(50));
    let expected: Vec<i64> = (0..100).chain(105..20_000).collect();
    assert_eq!(arriving(Fault::Blackout { from, duration }), expected);
    assert_eq!(
        arriving(Fault::BlockMessage { message: "Count.0".into(), from, duration }),
        expected
    );
}

/// When the bus's copy of a sensor that counts seconds changes, in whole 100 ms, and to what.
fn sensor(faults: &[Fault]) -> Vec<(i64, u16)> {
    let (mut wiring, mut count) = (Wiring::new(Time::millis(4900)), Count::blank(0));
    add(
        &mut wiring,
        "sensor",
        move |part| {
            part.every(Time::secs(1)).wire(count, None).mailbox(Can(count), Time::millis(100))
        },
        move |io| {
            count.value += 1;
            io.send(count);
            io.send(Can(count));
        },
    );
    run::<Frame>(wiring, seeded(1), false, faults).1[1..]
        .iter()
        .map(|(at, frame)| (at.as_nanos() / 100_000_000, frame.value))
        .collect()
}

#[test]
fn sensors_stick_and_lag() {
    let stuck = |value: Option<&str>| Fault::StuckSensor {
        sensor: "count".into(),
        value: value.map(String::from),
        from: Time::millis(1500),
        duration: Time::secs(2),
    };
    assert_eq!(sensor(&[]), [(10, 1), (20, 2), (30, 3), (40, 4)]);
    assert_eq!(sensor(&[stuck(None)]), [(10, 1), (35, 3), (40, 4)]);
    assert_eq!(sensor(&[stuck(Some("9"))]), [(10, 1), (15, 9), (35, 3), (40, 4)]);
    let late = Fault::LateSensor { sensor: "count.0".into(), delay: Time::millis(1200) };
    assert_eq!(sensor(&[late]), [(22, 1), (32, 2), (42, 3)]);
    let dark = Fault::BlackoutAfter { wire: "count".into(), duration: Time::millis(300) };
    assert_eq!(sensor(&[dark]), [(13, 1), (20, 2), (30, 3), (40, 4)]);
}
