use simwatch::{elevator::*, prelude::*};

/// Takes the place of each of the two reference lantern controllers.
pub struct MyLantern {
    direction: Direction,
    was_due: bool,
}

impl MyLantern {
    pub fn new(place: &roles::LanternControl) -> Self {
        Self { direction: place.direction, was_due: false }
    }
}

impl Controller for MyLantern {
    fn step(&mut self, io: &mut Io<'_>) {
        let mut is_open = false;
        for hallway in Hallway::BOTH {
            for side in Side::BOTH {
                is_open |= !io.read::<Can<DoorClosed>>((hallway, side)).closed;
            }
        }
        let is_due = is_open && io.read::<DesiredFloor>(()).direction == self.direction;
        // Riders watch the lantern until they see the door shut, so it stays lit for one more step.
        io.send(CarLantern { direction: self.direction, lighted: is_due || self.was_due });
        self.was_due = is_due;
    }
}
