use proptest::prelude::*;

use super::*;

/// Parts that count up every 10 ms, and the order in which the named ones did so.
fn order(seed: u64, parts: &[u8], among: &[u8]) -> Vec<u8> {
    let mut wiring = Wiring::new(Time::secs(20));
    for &number in parts {
        let mut count = Count::blank(number);
        add(
            &mut wiring,
            &format!("part {number}"),
            move |part| part.every(Time::millis(10)).wire(count, None),
            move |io| {
                count.value += 1;
                io.send(count);
            },
        );
    }
    let (_, sends) = run::<Count>(wiring, seeded(seed), false, &[]);
    sends
        .iter()
        .filter(|send| send.0 > Time::ZERO)
        .map(|send| send.1.number)
        .filter(|n| among.contains(n))
        .collect()
}

#[test]
fn the_order_within_an_instant_is_fair_seeded_and_unmoved_by_other_parts() {
    let pair = order(1, &[0, 1], &[0, 1]);
    let zero_first = pair.chunks(2).filter(|instant| instant[0] == 0).count();
    assert!((900..1100).contains(&zero_first), "{zero_first} of 2000");
    assert_eq!(pair, order(1, &[7, 1, 5, 0], &[0, 1]));
    assert_ne!(pair, order(2, &[0, 1], &[0, 1]));
}

#[test]
fn a_restarted_timer_fires_once_and_a_cancelled_one_never() {
    struct Timers;
    impl Controller for Timers {
        fn start(&mut self, io: &mut Io<'_>) {
            [(1, 5), (2, 6), (1, 7), (3, 8), (4, 8)]
                .into_iter()
                .for_each(|(token, at)| io.start_timer(token, Time::secs(at)));
            io.cancel_timer(2);
        }
        fn timer(&mut self, token: u64, io: &mut Io<'_>) {
            io.send(Count { number: 0, value: token.min(3) as u16 });
            // Whichever of these two comes first stops the other, though it is already due.
            io.cancel_timer(7 - token.max(2));
        }
    }
    let (mut wiring, mut part) = (Wiring::new(Time::secs(60)), Part::new("timers"));
    part.events::<Count>(0);
    wiring.add(part, Timers);
    let fired: Vec<_> = run::<Count>(wiring, seeded(1), true, &[])
        .1
        .iter()
        .map(|(at, count)| (*at, count.value))
        .collect();
    assert_eq!(fired, [(Time::secs(7), 1), (Time::secs(8), 3)]);
}

#[test]
fn a_wire_is_sent_once_a_period_whether_or_not_its_sender_sleeps() {
    let mut wiring = Wiring::new(Time::secs(1));
    let period = Time::millis(100);
    add(
        &mut wiring,
        "sleeper",
        |part| part.every(period).wire(Count::blank(0), period),
        |io| {
            io.send(Count { number: 0, value: 1 });
            io.sleep();
        },
    );
    let times: Vec<Time> =
        run::<Count>(wiring, seeded(1), true, &[]).1.iter().map(|send| send.0).collect();
    assert_eq!(times, (0..=10).map(|step| period * step).collect::<Vec<_>>());
}

/// Each part copies a wire or a message of another, plus a number that rises at set times.
fn relay(parts: &[(i64, usize, bool, i64)]) -> Wiring {
    let mut wiring = Wiring::new(Time::secs(4));
    wiring.set_bit_rate(500_000);
    for (number, &(period, source, over_bus, every)) in (0..).zip(parts) {
        let (period, every, source) =
            (Time::millis(period), Time::millis(every), (source % parts.len()) as u8);
        let own = Count::blank(number);
        add(
            &mut wiring,
            &format!("part {number}"),
            |part| {
                part.every(period)
                    .wire(own, period)
                    .mailbox(Can(own), period)
                    .reads::<Count>(source)
            },
            move |io| {
                let input = if over_bus {
                    io.read::<Frame>(source).value
                } else {
                    io.read::<Count>(source).value
                };
                let epoch = io.now().as_nanos() / every.as_nanos();
                let output = Count { number, value: input / 2 + epoch as u16 * 37 };
                io.send(output);
                io.send(Can(output));
                io.sleep_until(every * (epoch + 1));
            },
        );
    }
    wiring
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn skipping_changes_nothing(
        parts in prop::collection::vec((prop::sample::select(vec![5, 10, 20, 30, 50]), 0..8_usize, any::<bool>(), 50..3000_i64), 1..8),
        seed: u64,
        percent in prop::sample::select(vec![0.0, 50.0]),
    ) {
        let faults = [Fault::DropFrames { percent }];
        let (skipping, frames) = run::<Frame>(relay(&parts), seeded(seed), false, &faults);
        let (plain, plain_frames) = run::<Frame>(relay(&parts), RunOptions { plain: true, ..seeded(seed) }, false, &faults);
        prop_assert_eq!(frames, plain_frames);
        prop_assert_eq!(&skipping, &plain);
        prop_assert_eq!(skipping, run::<Frame>(relay(&parts), seeded(seed), true, &faults).0);
    }
}
