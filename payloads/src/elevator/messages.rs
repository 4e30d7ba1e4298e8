//! The payloads that exist only on the bus, and every message's identifier and encoding.

use super::*;
use crate::{CanMessage, Field, Time, payload};

payload! {
    /// The car's height in millimetres, in steps of 100, rounded against the motion. CAN only.
    pub struct CarLevelPosition as "car_level_position" { position: i32 }

    /// The next stop, the doors to open there, and the way the car goes after it. CAN only.
    pub struct DesiredFloor as "desired_floor" { floor: Floor, hallways: Hallways, direction: Direction }

    /// How long a door is to stay fully open. CAN only.
    pub struct DesiredDwell as "desired_dwell" [hallway: Hallway] { dwell: Time }
}

impl CarLevelPosition {
    /// The height in metres.
    pub fn metres(&self) -> f64 {
        f64::from(self.position) / 1000.0
    }
}

fn landing_offset((floor, hallway): (Floor, Hallway)) -> u32 {
    2 * u32::from(floor.saturating_sub(1)) + hallway as u32
}

fn leaf_offset((hallway, side): (Hallway, Side)) -> u32 {
    2 * hallway as u32 + side as u32
}

fn direction_offset(direction: Direction) -> u32 {
    (direction == Direction::Down).into()
}

fn hall_button_offset((floor, hallway, direction): (Floor, Hallway, Direction)) -> u32 {
    2 * landing_offset((floor, hallway)) + direction_offset(direction)
}

fn no_offset((): ()) -> u32 {
    0
}

/// Messages whose data is one field's bits: type, base identifier + instance offset, bytes, field.
macro_rules! single_field {
    ($($type:ident: $base:literal + $offset:ident, $bytes:literal, $field:ident;)+) => {$(
        impl CanMessage for $type {
            const BYTES: u8 = $bytes;

            fn can_id(key: Self::Key) -> u32 {
                $base + $offset(key)
            }
            #[inline]
            fn encode(&self) -> u64 {
                self.$field.to_bits() & (u64::MAX >> (64 - 8 * $bytes))
            }
            #[inline]
            fn decode(key: Self::Key, data: u64) -> Self {
                let mut message = <Self as crate::Payload>::blank(key);
                message.$field = Field::from_bits(data);
                message
            }
        }
    )+};
}

single_field! {
    DoorReversal: 0x0C4C_6400 + leaf_offset, 1, reversing;
    Leveling: 0x0CB0_1400 + direction_offset, 1, value;
    DoorMotor: 0x0CB1_1500 + leaf_offset, 1, command;
    EmergencyBrake: 0x0D14_1E00 + no_offset, 1, braking;
    AtFloor: 0x0D78_2800 + landing_offset, 1, value;
    CarWeightAlarm: 0x0E40_8C00 + no_offset, 1, ringing;
    CarLevelPosition: 0x0EA4_3C00 + no_offset, 4, position;
    HallCall: 0x0F08_B900 + hall_button_offset, 1, pressed;
    DoorClosed: 0x0F6C_5000 + leaf_offset, 1, closed;
    CarCall: 0x0F6D_BA00 + landing_offset, 1, pressed;
    HoistwayLimit: 0x0F6E_B400 + direction_offset, 1, exceeded;
    DoorOpened: 0x0F6F_A000 + leaf_offset, 1, open;
}

impl CanMessage for CarWeight {
    const BYTES: u8 = 2;

    fn can_id((): ()) -> u32 {
        0x0F70_7800
    }
    /// Saturates, so that a crowd never reads as a light load.
    fn encode(&self) -> u64 {
        u64::from(self.weight.clamp(i16::MIN.into(), i16::MAX.into()) as u16)
    }
    fn decode((): (), data: u64) -> Self {
        Self { weight: (data as i16).into() }
    }
}

/// Direction, then mm/s.
impl CanMessage for DriveSpeed {
    const BYTES: u8 = 3;

    fn can_id((): ()) -> u32 {
        0x0BE8_B500
    }
    #[inline]
    fn encode(&self) -> u64 {
        self.direction.to_bits() << 16 | u64::from((self.speed * 1000.0 + 0.5) as u16)
    }
    #[inline]
    fn decode((): (), data: u64) -> Self {
        Self { direction: Field::from_bits(data >> 16), speed: f64::from(data as u16) / 1000.0 }
    }
}

/// Direction and hallways in 16 bits each, then the floor in 32.
impl CanMessage for DesiredFloor {
    const BYTES: u8 = 8;

    fn can_id((): ()) -> u32 {
        0x0DDC_B600
    }
    fn encode(&self) -> u64 {
        self.direction.to_bits() << 48 | self.hallways.to_bits() << 32 | self.floor.to_bits()
    }
    fn decode((): (), data: u64) -> Self {
        Self {
            floor: data as Floor,
            hallways: Field::from_bits(data >> 32 & 0xFFFF),
            direction: Field::from_bits(data >> 48),
        }
    }
}

/// Milliseconds.
impl CanMessage for DesiredDwell {
    const BYTES: u8 = 4;

    fn can_id(hallway: Hallway) -> u32 {
        0x0E40_B600 + hallway as u32
    }
    fn encode(&self) -> u64 {
        (self.dwell.as_nanos() / 1_000_000).clamp(0, u32::MAX.into()) as u64
    }
    fn decode(hallway: Hallway, data: u64) -> Self {
        Self { hallway, dwell: Time::millis(data as i64) }
    }
}
