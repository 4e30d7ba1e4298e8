use std::ops::Deref;

use crc::{CRC_15_CAN, Crc};

use crate::{Payload, Schema, Words};

/// A payload that fits in a CAN frame.
pub trait CanMessage: Payload {
    /// The length of the data field, 0 to 8.
    const BYTES: u8;

    /// The 29-bit identifier of an instance. The lowest wins arbitration.
    fn can_id(key: Self::Key) -> u32;
    /// The data field as a big-endian number.
    fn encode(&self) -> u64;
    /// What a receiver makes of the data field. Precision that `encode` drops is lost.
    fn decode(key: Self::Key, data: u64) -> Self;
}

/// The bus's copy of a payload that is also on a wire. It lags the wire by up to a period.
///
/// Its signals start with `can.`, as in `can.at_floor.3.front.value`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Can<P>(pub P);

impl<P> Deref for Can<P> {
    type Target = P;
    fn deref(&self) -> &P {
        &self.0
    }
}

impl<P: CanMessage> Payload for Can<P> {
    type Key = P::Key;
    const SCHEMA: &'static Schema = &P::SCHEMA.prefixed("can.");

    #[inline]
    fn key(&self) -> P::Key {
        self.0.key()
    }
    #[inline]
    fn to_words(&self) -> Words {
        self.0.to_words()
    }
    #[inline]
    fn from_words(key: P::Key, words: &Words) -> Self {
        Self(P::from_words(key, words))
    }
}

impl<P: CanMessage> CanMessage for Can<P> {
    const BYTES: u8 = P::BYTES;

    fn can_id(key: P::Key) -> u32 {
        P::can_id(key)
    }
    #[inline]
    fn encode(&self) -> u64 {
        self.0.encode()
    }
    #[inline]
    fn decode(key: P::Key, data: u64) -> Self {
        Self(P::decode(key, data))
    }
}

/// A CAN 2.0B data frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CanFrame {
    /// The 29-bit identifier.
    pub id: u32,
    /// The length of the data field, 0 to 8.
    pub bytes: u8,
    /// The data field as a big-endian number.
    pub data: u64,
}

impl CanFrame {
    /// The largest identifier: the top seven bits may not all be set.
    pub const MAX_ID: u32 = 0x1FC0_0000 - 1;

    /// How long the frame holds the bus, with stuff bits and the gap between frames.
    pub fn bits(&self) -> u32 {
        const HEADER: u32 = 39;
        const CHECKSUM: u32 = 15;
        // CRC delimiter, acknowledgement, end of frame and intermission, which are not stuffed.
        const TRAILER: u32 = 1 + 2 + 7 + 3;
        static CRC: Crc<u16> = Crc::<u16>::new(&CRC_15_CAN);

        // Start 0, base id, SRR 1, IDE 1, extended id, RTR 0, two reserved 0s, length.
        let (id, bytes) = (u128::from(self.id), self.bytes.min(8));
        let header = (id >> 18) << 27 | 0b11 << 25 | (id & 0x3FFFF) << 7 | u128::from(bytes);
        let data_bits = 8 * u32::from(bytes);
        let body = header << data_bits | u128::from(self.data) & ((1 << data_bits) - 1);
        // The checksum starts from zero, so the zero that pads the header to bytes is harmless.
        let checksum = CRC.checksum(&body.to_be_bytes()[16 - 5 - usize::from(bytes)..]);
        let length = HEADER + data_bits + CHECKSUM;
        length + stuff_bits(body << CHECKSUM | u128::from(checksum), length) + TRAILER
    }
}

/// After five equal bits comes an opposite one, which starts the next run.
fn stuff_bits(frame: u128, length: u32) -> u32 {
    // Ones ahead of the start bit would be stuffed, so the idle bus is padded as 0101...01.
    let padded = frame | 0x55 << length;
    let bytes = &padded.to_be_bytes()[16 - length.div_ceil(8) as usize..];
    let step = |(run, count): (u8, u32), byte: &u8| {
        let (run, stuffed) = STUFFING[usize::from(run)][usize::from(*byte)];
        (run, count + u32::from(stuffed))
    };
    bytes.iter().fold((0, 0), step).1
}

/// From a run (twice its length, plus its bit) and a byte, to the run after it and its stuff bits.
static STUFFING: [[(u8, u8); 256]; 10] = {
    let mut table = [[(0, 0); 256]; 10];
    let mut entry = 0;
    while entry < 10 * 256 {
        let (run, byte) = (entry / 256, entry % 256);
        let (mut length, mut level, mut stuffed, mut position) = (run / 2, run % 2, 0, 8);
        while position > 0 {
            position -= 1;
            let bit = (byte >> position) & 1;
            length = if bit == level { length + 1 } else { 1 };
            level = bit;
            if length == 5 {
                (length, level, stuffed) = (1, 1 - bit, stuffed + 1);
            }
        }
        table[run][byte] = ((2 * length + level) as u8, stuffed);
        entry += 1;
    }
    table
};
