use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::payload_enum;

/// A floor, counted from 1. Zero stands for none.
pub type Floor = u8;

/// What one passenger weighs.
pub const PASSENGER_WEIGHT: i32 = 1500;
/// The most that the car may carry: nine people fit, and the tenth overloads it.
pub const WEIGHT_LIMIT: i32 = 14000;

payload_enum! {
    /// Which way the car moves, or is going to.
    #[derive(Serialize, Deserialize)]
    pub enum Direction { Stop, Up, Down }

    /// A side of the car, and the hall that it opens on.
    #[derive(Serialize, Deserialize)]
    pub enum Hallway {
        #[serde(alias = "FRONT", alias = "front")]
        Front,
        #[serde(alias = "BACK", alias = "back")]
        Back,
    }

    /// A set of hallways.
    #[derive(Serialize, Deserialize)]
    pub enum Hallways { None, Front, Back, Both }

    /// One of a door's two leaves.
    pub enum Side { Left, Right }

    /// The speeds that the drive can be told to run at.
    pub enum Speed { Stop, Level, Slow, Fast }

    /// What a door motor can be told to do.
    pub enum DoorCommand { Stop, Open, Close, Nudge }

    /// The steps of a passenger's journey.
    pub enum Stage {
        /// Came to a hall, or began the run in the car.
        Arrived,
        /// Finished crossing into the car.
        Boarded,
        /// Left the car again at the start floor, for its weight or its lantern.
        SteppedOut,
        /// Finished crossing out of the car.
        Delivered,
    }

    /// The eight reasons for which the emergency brake trips.
    pub enum BrakeRule {
        /// It has not tripped.
        None,
        /// The car passed an end of the hoistway.
        HoistwayLimit,
        /// A leaf was not closed while the car was not parked.
        MovingWithDoorOpen,
        /// A leaf was not closed at a floor with no landing on its side.
        NoLanding,
        /// The car was overweight and not parked.
        MovingOverweight,
        /// A reversal went unanswered for 200 ms.
        ReversalIgnored,
        /// Stop or level was commanded above slow speed.
        StopAtSpeed,
        /// Fast was commanded below slow speed.
        FastFromRest,
        /// The commanded direction opposed the motion.
        OppositeDirection,
    }
}

impl Direction {
    /// The two directions that are not `Stop`.
    pub const BOTH: [Self; 2] = [Self::Up, Self::Down];

    /// Up for down, and down for up.
    #[must_use]
    pub fn opposite(self) -> Self {
        match self {
            Self::Stop => Self::Stop,
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }

    /// The way from one floor or height to another.
    pub fn between<T: PartialOrd>(from: T, to: T) -> Self {
        match from.partial_cmp(&to) {
            Some(std::cmp::Ordering::Less) => Self::Up,
            Some(std::cmp::Ordering::Greater) => Self::Down,
            _ => Self::Stop,
        }
    }

    /// 1 for up, -1 for down and 0 for stop.
    pub fn sign(self) -> f64 {
        match self {
            Self::Stop => 0.0,
            Self::Up => 1.0,
            Self::Down => -1.0,
        }
    }
}

impl Hallway {
    /// Front and back.
    pub const BOTH: [Self; 2] = [Self::Front, Self::Back];
}

impl Side {
    /// Left and right.
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];
}

impl Hallways {
    /// The hallways that pass a test.
    pub fn matching(mut test: impl FnMut(Hallway) -> bool) -> Self {
        match (test(Hallway::Front), test(Hallway::Back)) {
            (false, false) => Self::None,
            (true, false) => Self::Front,
            (false, true) => Self::Back,
            (true, true) => Self::Both,
        }
    }

    /// Whether `hallway` is in the set.
    pub fn contains(self, hallway: Hallway) -> bool {
        self as u8 >> hallway as u8 & 1 == 1
    }

    /// The hallways in the set.
    pub fn iter(self) -> impl Iterator<Item = Hallway> {
        Hallway::BOTH.into_iter().filter(move |hallway| self.contains(*hallway))
    }
}

/// A value for each hallway, indexed by [`Hallway`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerHallway<T> {
    /// The front hallway's.
    pub front: T,
    /// The back hallway's.
    pub back: T,
}

impl<T> Index<Hallway> for PerHallway<T> {
    type Output = T;
    #[inline]
    fn index(&self, hallway: Hallway) -> &T {
        if hallway == Hallway::Front { &self.front } else { &self.back }
    }
}

impl<T> IndexMut<Hallway> for PerHallway<T> {
    #[inline]
    fn index_mut(&mut self, hallway: Hallway) -> &mut T {
        if hallway == Hallway::Front { &mut self.front } else { &mut self.back }
    }
}
