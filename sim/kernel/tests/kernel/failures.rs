use super::*;

/// The failure of a run with a sound sender of `count.0`, and a suspect that sends `count.1`.
fn failure(act: impl FnMut(&mut Io<'_>) + 'static, listens: bool) -> (String, String) {
    let mut wiring = Wiring::new(Time::secs(1));
    add(
        &mut wiring,
        "sound",
        |part| part.every(Time::millis(10)).wire(Count::blank(0), None),
        |_| {},
    );
    let connect = |part: &mut Part| {
        part.every(Time::millis(10)).wire(Count::blank(1), None);
        if listens {
            part.listens::<Count>();
        }
    };
    let mut part = Part::new("suspect");
    connect(&mut part);
    wiring.add(part, Act(act));
    let failure = run::<Count>(wiring, seeded(1), false, &[]).0.failures.remove(0);
    (failure.kind, failure.finding.message)
}

#[test]
fn a_part_that_misbehaves_is_stopped_and_named() {
    let toggle = |io: &mut Io<'_>| {
        let value = 1 - io.read::<Count>(1).value;
        io.send(Count { number: 1, value });
    };
    for ((kind, message), expected) in [
        (
            failure(|io| io.start_timer(0, Time::ZERO), false),
            ("zero-delay loop", "suspect restarts a timer"),
        ),
        (failure(toggle, true), ("zero-delay loop", "suspect answers each change")),
        (failure(|_| panic!("oh no"), false), ("panic", "suspect panicked: oh no")),
        (failure(|io| _ = io.read::<Count>(0), false), ("miswired", "suspect reads `count.0`")),
        (failure(|io| io.send(Count::blank(0)), false), ("miswired", "suspect sends `count.0`")),
        (
            failure(|io| _ = io.read::<Frame>(0), false),
            ("miswired", "suspect reads `can.count`, which nothing"),
        ),
    ] {
        assert_eq!(kind, expected.0);
        assert!(message.starts_with(expected.1), "{message}");
    }
}

#[test]
fn bad_wiring_is_refused() {
    let error = |connect: fn(&mut Part) -> &mut Part| {
        let mut wiring = Wiring::new(Time::secs(1));
        add(&mut wiring, "first", |part| part.mailbox(Count::blank(0), Time::secs(1)), |_| {});
        add(&mut wiring, "second", connect, |_| {});
        Simulation::new(wiring, Vec::new(), &seeded(1)).err().unwrap().message().to_owned()
    };
    assert_eq!(
        error(|part| part.wire(Count::blank(0), None)),
        "`first` and `second` both send `count.0`"
    );
    assert!(
        error(|part| part.mailbox(Frame::blank(0), Time::secs(1)))
            .contains("share the CAN id 0x100")
    );
    assert_eq!(error(|part| part.every(Time::ZERO)), "`second` has a period of zero");
}
