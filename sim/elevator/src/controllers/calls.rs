use simwatch_kernel::Io;
use simwatch_payloads::{Can, elevator::*};

use crate::Building;

/// A set of floors, as a bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Floors(u128);

impl Floors {
    pub(super) fn contains(self, floor: Floor) -> bool {
        self.0 >> floor & 1 == 1
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The floors beyond `floor` in a direction, nearest first.
    pub(super) fn beyond(self, floor: Floor, direction: Direction) -> impl Iterator<Item = Floor> {
        let mut left = match direction {
            Direction::Up => self.0 & !1 << floor,
            Direction::Down => self.0 & ((1 << floor) - 1),
            Direction::Stop => 0,
        };
        std::iter::from_fn(move || {
            let next = if direction == Direction::Up {
                left.checked_ilog2().map(|_| left.trailing_zeros())
            } else {
                left.checked_ilog2()
            }?;
            left ^= 1 << next;
            Some(next as Floor)
        })
    }

    fn set(&mut self, floor: Floor, present: bool) {
        self.0 = self.0 & !(1 << floor) | u128::from(present) << floor;
    }
}

/// The calls that the button controllers have latched.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Calls {
    car: PerHallway<Floors>,
    up: PerHallway<Floors>,
    down: PerHallway<Floors>,
}

impl Calls {
    pub(super) fn read(io: &mut Io<'_>, building: &Building) -> Self {
        let mut calls = Self::default();
        for (floor, hallway) in building.landings() {
            calls.car[hallway].set(floor, io.read::<Can<CarCall>>((floor, hallway)).pressed);
            for direction in building.hall_directions(floor) {
                let is_called = io.read::<Can<HallCall>>((floor, hallway, direction)).pressed;
                let hall = if direction == Direction::Up { &mut calls.up } else { &mut calls.down };
                hall[hallway].set(floor, is_called);
            }
        }
        calls
    }

    pub(super) fn without_hall_call(mut self, floor: Floor, direction: Direction) -> Self {
        let hall = if direction == Direction::Up { &mut self.up } else { &mut self.down };
        Hallway::BOTH.into_iter().for_each(|hallway| hall[hallway].set(floor, false));
        self
    }

    /// Each floor and direction that is called from either hall.
    pub(super) fn halls(&self) -> impl Iterator<Item = (Floor, Direction)> {
        [(self.up, Direction::Up), (self.down, Direction::Down)].into_iter().flat_map(
            |(hall, direction)| {
                let floors = Floors(hall.front.0 | hall.back.0).beyond(0, Direction::Up);
                floors.map(move |floor| (floor, direction))
            },
        )
    }

    pub(super) fn all(&self) -> Floors {
        Floors(
            [self.car, self.up, self.down]
                .iter()
                .fold(0, |all, calls| all | calls.front.0 | calls.back.0),
        )
    }

    /// The doors to open at a floor for riders who get off there.
    pub(super) fn getting_off(&self, floor: Floor) -> Hallways {
        Hallways::matching(|hallway| self.car[hallway].contains(floor))
    }

    /// The doors to open at a floor for people who want to go in a direction.
    pub(super) fn getting_on(&self, floor: Floor, direction: Direction) -> Hallways {
        Hallways::matching(|hallway| match direction {
            Direction::Up => self.up[hallway].contains(floor),
            Direction::Down => self.down[hallway].contains(floor),
            Direction::Stop => false,
        })
    }

    /// Whether anyone needs the car to leave a floor in a direction.
    pub(super) fn lead(&self, floor: Floor, direction: Direction) -> bool {
        self.getting_on(floor, direction) != Hallways::None
            || self.all().beyond(floor, direction).next().is_some()
    }
}
