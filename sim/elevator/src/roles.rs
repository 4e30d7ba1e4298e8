//! The seven controllers' jobs. A [`Swap`](simwatch_kernel::Swap) for one of these types puts your
//! own controller in each such place, with the same period, wires and mailboxes.

use std::sync::Arc;

use simwatch_kernel::Role;
use simwatch_payloads::elevator::{Direction, Floor, Hallway, Side};

use crate::Setup;

macro_rules! roles {
    ($($(#[$about:meta])* $type:ident as $name:literal { $($field:ident: $field_type:ty),* })+) => {$(
        $(#[$about])*
        #[derive(Clone, Debug)]
        pub struct $type {
            $(
                #[doc = concat!("This instance's ", stringify!($field), ".")]
                pub $field: $field_type,
            )*
            /// The building, speeds and periods.
            pub setup: Arc<Setup>,
        }

        impl Role for $type {
            const NAME: &'static str = $name;
        }
    )+};
}

roles! {
    /// Reads its `HallCall` wire; drives its `HallLight`; sends `Can<HallCall>`.
    HallButtonControl as "hall_button_control" { floor: Floor, hallway: Hallway, direction: Direction }
    /// Reads its `CarCall` wire; drives its `CarLight`; sends `Can<CarCall>`.
    CarButtonControl as "car_button_control" { floor: Floor, hallway: Hallway }
    /// Drives its `DoorMotor`; sends `Can<DoorMotor>`.
    DoorControl as "door_control" { hallway: Hallway, side: Side }
    /// Reads the `DriveSpeed` wire; drives `Drive`; sends `Can<DriveSpeed>`.
    DriveControl as "drive_control" {}
    /// Drives its `CarLantern`.
    LanternControl as "lantern_control" { direction: Direction }
    /// Drives the `CarPositionIndicator`.
    CarPositionControl as "car_position_control" {}
    /// Sends `DesiredFloor` and each hallway's `DesiredDwell`.
    Dispatcher as "dispatcher" {}
}
