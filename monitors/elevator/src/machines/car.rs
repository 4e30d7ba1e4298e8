use simwatch_monitors::{Handlers, Monitor};
use simwatch_payloads::{elevator::*, payload};

payload! {
    /// The car has begun to move at slow or fast. Levelling is not a departure.
    pub struct CarDeparts as "car_departs" { floor: Floor, direction: Direction }

    /// The car has come to rest after a departure, at or nearest to this floor.
    pub struct CarArrives as "car_arrives" { floor: Floor, from: Floor }

    /// The floor that the car is truly closest to.
    pub struct NearestFloor as "nearest_floor" { floor: Floor }
}

super::emits!(CarMachine: CarDeparts, CarArrives, NearestFloor);

/// Follows the car's trips, from its true position and speed.
#[derive(Debug, Default)]
pub struct CarMachine {
    shaft: Option<Shaft>,
    floor: Floor,
    is_told_to_travel: bool,
    departed_from: Option<Floor>,
}

impl Monitor for CarMachine {
    fn register(&self, on: &mut Handlers<Self>) {
        on.change(|me, shaft: &Shaft, _| me.shaft = Some(*shaft));
        on.change(|me, command: &Drive, _| me.is_told_to_travel = command.is_travelling());
        on.change(|me, &CarPosition { position }, cx| {
            let floor =
                me.shaft.expect("`Shaft` is sent before any position").nearest_floor(position);
            if std::mem::replace(&mut me.floor, floor) != floor {
                cx.emit(NearestFloor { floor });
            }
        });
        on.change(|me, &DriveSpeed { direction, speed }, cx| match me.departed_from {
            None if speed > 0.0 && me.is_told_to_travel => {
                me.departed_from = Some(me.floor);
                cx.emit(CarDeparts { floor: me.floor, direction });
            }
            Some(from) if speed == 0.0 => {
                me.departed_from = None;
                cx.emit(CarArrives { floor: me.floor, from });
            }
            _ => {}
        });
    }
}
