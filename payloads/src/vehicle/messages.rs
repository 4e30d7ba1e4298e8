//! The car's CAN messages. Each has a counter that its sender advances with every new value, so
//! that a receiver can tell a steady value from a stale one.

use super::CruiseMode;
use crate::{CanMessage, Field, payload};

payload! {
    /// The measured speed and acceleration. CAN only.
    pub struct WheelSpeed as "wheel_speed" { speed: f64, acceleration: f64, counter: u8 }

    /// The car ahead, if the radar sees one: the gap, and that car's own speed and acceleration.
    /// CAN only.
    pub struct Radar as "radar" { detected: bool, gap: f64, speed: f64, acceleration: f64, counter: u8 }

    /// The brake pedal, and the throttle that is commanded. CAN only.
    pub struct DriveStatus as "drive_status" { braking: bool, throttle: f64, counter: u8 }

    /// The acceleration that the cruise control asks for. CAN only.
    pub struct CruiseRequest as "cruise_request" { mode: CruiseMode, acceleration: f64, counter: u8 }
}

/// A number is a signed 16-bit count of `1 / scale`, and saturates. Other fields take a byte.
macro_rules! messages {
    ($($type:ident = $id:literal { $($number:ident * $scale:literal),+; $($byte:ident),+ })+) => {$(
        impl CanMessage for $type {
            const BYTES: u8 = (2 * [$($scale),+].len() + [$(stringify!($byte)),+].len()) as u8;

            fn can_id((): ()) -> u32 {
                $id
            }

            #[inline]
            fn encode(&self) -> u64 {
                let mut data = 0;
                $(data = data << 16 | u64::from(nearest(self.$number * $scale).cast_unsigned());)+
                $(data = data << 8 | self.$byte.to_bits();)+
                data
            }

            #[inline]
            fn decode((): (), data: u64) -> Self {
                let mut left = 8 * Self::BYTES;
                let mut take = |bits| {
                    left -= bits;
                    data >> left
                };
                Self {
                    $($number: f64::from(take(16) as i16) / $scale,)+
                    $($byte: Field::from_bits(take(8) & 0xFF),)+
                }
            }
        }
    )+};
}

messages! {
    WheelSpeed = 0x0C00_0010 { speed * 200.0, acceleration * 500.0; counter }
    DriveStatus = 0x0C00_0020 { throttle * 1000.0; braking, counter }
    CruiseRequest = 0x0C00_0030 { acceleration * 500.0; mode, counter }
    Radar = 0x0C00_0040 { gap * 100.0, speed * 200.0, acceleration * 500.0; detected, counter }
}

#[inline]
fn nearest(value: f64) -> i16 {
    (value + 0.5_f64.copysign(value)) as i16
}
