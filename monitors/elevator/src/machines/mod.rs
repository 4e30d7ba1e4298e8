//! Shared state machines, which turn the elevator's wires into events such as "the doors closed".

mod calls;
mod car;
mod doors;

pub use calls::{CallMachine, PendingCall, pending_calls};
pub use car::{CarArrives, CarDeparts, CarMachine, NearestFloor};
pub use doors::{
    DoorMachine, DoorPhase, DoorState, DoorsClosed, DoorsClosing, DoorsOpened, DoorsOpening,
};

macro_rules! emits {
    ($machine:ty: $($event:ty),+) => {$(
        impl simwatch_monitors::Event for $event {
            type Source = $machine;
        }
    )+};
}
use emits;
