//! CAN frame lengths and the spelling of times.

use proptest::{prelude::*, test_runner::RngSeed};
use simwatch_payloads::{CanFrame, Time};

fn bits_of(value: u64, count: u32) -> impl Iterator<Item = bool> {
    (0..count).rev().map(move |at| value >> at & 1 == 1)
}

/// A frame's length bit by bit. The 18-649 simulator inverts the control bits and counts one less.
fn reference(frame: CanFrame, is_original: bool) -> u32 {
    let flip = if is_original { u64::MAX } else { 0 };
    let mut bits: Vec<bool> =
        bits_of(flip, 1).chain(bits_of((frame.id >> 18).into(), 11)).collect();
    bits.extend(bits_of(!flip, 2).chain(bits_of(frame.id.into(), 18)).chain(bits_of(flip, 3)));
    bits.extend(
        bits_of(u64::from(frame.bytes) ^ flip, 4)
            .chain(bits_of(frame.data, 8 * u32::from(frame.bytes))),
    );
    let crc = bits.iter().fold(0_u64, |crc, bit| {
        (crc << 1 & 0x7FFF) ^ if *bit != (crc >> 14 == 1) { 0x4599 } else { 0 }
    });
    bits.extend(bits_of(crc, 15));
    let mut wire = Vec::new();
    for bit in bits {
        wire.push(bit);
        if wire.ends_with(&[bit; 5]) {
            wire.push(!bit);
        }
    }
    wire.len() as u32 + if is_original { 12 } else { 13 }
}

#[test]
fn the_reference_gives_the_lengths_measured_on_the_original() {
    for (id, bytes, zeros, fives) in [
        (0x0D78_2800, 1, 79, 78),
        (0x0CB0_1400, 1, 80, 78),
        (0x0F70_7800, 2, 89, 86),
        (0x0BE8_B500, 3, 100, 94),
        (0x0EA4_3C00, 4, 108, 102),
        (0x0DDC_B600, 8, 143, 132),
    ] {
        let length = |data| reference(CanFrame { id, bytes, data }, true);
        assert_eq!((length(0), length(0x5555_5555_5555_5555)), (zeros, fives), "{id:X}");
    }
}

#[test]
fn times_are_read_exactly() {
    for (text, nanos) in [
        ("022.000S", 22_000_000_000),
        ("200.0ms", 200_000_000),
        ("56.29999999999999s", 56_299_999_999),
        ("1.5m", 90_000_000_000),
        ("0.1h", 360_000_000_000),
        ("7 us", 7_000),
        ("0.9ns", 0),
        ("ZERO", 0),
    ] {
        assert_eq!(text.parse(), Ok(Time::nanos(nanos)), "{text}");
    }
    for text in ["5", "-5s", "1e3s", "s", "1.2.3s", "1,5s", "5 days", "9999999999999h", ""] {
        assert!(!text.parse::<Time>().unwrap_err().hints().is_empty(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn frame_lengths_agree_with_the_reference(id in 0..=CanFrame::MAX_ID, bytes in 0..=8_u8, a: u64, b: u64, c: u64) {
        for data in [a, a & b & c, a | b | c, 0, u64::MAX] {
            let frame = CanFrame { id, bytes, data };
            prop_assert_eq!(frame.bits(), reference(frame, false));
        }
    }

    #[test]
    fn a_printed_time_reads_back(nanos in 0..=i64::MAX) {
        prop_assert_eq!(Time::nanos(nanos).to_string().parse(), Ok(Time::nanos(nanos)));
    }
}
