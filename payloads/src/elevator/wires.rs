use super::{BrakeRule, Direction, DoorCommand, Floor, Hallway, Side, Speed, Stage};
use crate::payload;

payload! {
    /// The building's measures in metres and m/s, sent once at the start.
    pub struct Shaft as "shaft" { floors: Floor, floor_height: f64, slow_speed: f64, fast_speed: f64 }

    /// The car is within 80 mm of this landing, at slow speed or less.
    pub struct AtFloor as "at_floor" [floor: Floor, hallway: Hallway] { value: bool }

    /// Up is false from 5 to 85 mm below a floor, and down as far above; otherwise true.
    pub struct Leveling as "leveling" [direction: Direction] { value: bool }

    /// The car is a metre past this end of the hoistway.
    pub struct HoistwayLimit as "hoistway_limit" [direction: Direction] { exceeded: bool }

    /// The car's true height in metres. Controllers cannot read it.
    pub struct CarPosition as "car_position" { position: f64 }

    /// The command to the drive.
    pub struct Drive as "drive" { speed: Speed, direction: Direction }

    /// How the car really moves, in m/s.
    pub struct DriveSpeed as "drive_speed" { direction: Direction, speed: f64 }

    /// The load in tenths of a pound; each passenger weighs 1500.
    pub struct CarWeight as "car_weight" { weight: i32 }

    /// The load is over 14000.
    pub struct CarWeightAlarm as "car_weight_alarm" { ringing: bool }

    /// The emergency brake has tripped, which ends the run.
    pub struct EmergencyBrake as "emergency_brake" { braking: bool }

    /// Why the emergency brake tripped. Controllers cannot read it.
    pub struct BrakeTrip as "brake_trip" { rule: BrakeRule }

    /// The command to a door leaf's motor.
    pub struct DoorMotor as "door_motor" [hallway: Hallway, side: Side] { command: DoorCommand }

    /// A leaf's true position, from 0 (shut) to 50. Controllers cannot read it.
    pub struct DoorPosition as "door_position" [hallway: Hallway, side: Side] { position: f64 }

    /// A leaf is at position 1 or less.
    pub struct DoorClosed as "door_closed" [hallway: Hallway, side: Side] { closed: bool }

    /// A leaf is at position 49 or more.
    pub struct DoorOpened as "door_opened" [hallway: Hallway, side: Side] { open: bool }

    /// A leaf touches someone in the doorway.
    pub struct DoorReversal as "door_reversal" [hallway: Hallway, side: Side] { reversing: bool }

    /// The width of whoever stands in a doorway, or 0. Controllers cannot read it.
    pub struct Doorway as "doorway" [hallway: Hallway] { width: u8 }

    /// A button in the car. On the bus, the call that its controller has latched.
    pub struct CarCall as "car_call" [floor: Floor, hallway: Hallway] { pressed: bool }

    /// The light of a button in the car.
    pub struct CarLight as "car_light" [floor: Floor, hallway: Hallway] { lighted: bool }

    /// A button in a hall. On the bus, the call that its controller has latched.
    pub struct HallCall as "hall_call" [floor: Floor, hallway: Hallway, direction: Direction] { pressed: bool }

    /// The light of a button in a hall.
    pub struct HallLight as "hall_light" [floor: Floor, hallway: Hallway, direction: Direction] { lighted: bool }

    /// An arrow that tells people which way the car goes next.
    pub struct CarLantern as "car_lantern" [direction: Direction] { lighted: bool }

    /// The floor shown in the car.
    pub struct CarPositionIndicator as "car_position_indicator" { floor: Floor }

    /// A passenger, numbered from 0, reached a stage at the car's true floor or in a hall.
    pub struct Journey as "journey" { passenger: u32, stage: Stage, floor: Floor, hallway: Hallway, destination: Floor }

    /// How many people are in the halls, in the car, and done.
    pub struct Headcount as "headcount" { waiting: u32, riding: u32, delivered: u32 }
}

impl Shaft {
    /// How high a floor is.
    #[inline]
    pub fn height_of(&self, floor: Floor) -> f64 {
        (f64::from(floor) - 1.0) * self.floor_height
    }

    /// The floor that is closest to a height.
    #[inline]
    pub fn nearest_floor(&self, position: f64) -> Floor {
        ((position / self.floor_height + 1.5) as Floor).min(self.floors).max(1)
    }
}

impl Drive {
    /// Stand still.
    pub const STOP: Self = Self { speed: Speed::Stop, direction: Direction::Stop };

    /// Whether this is slow or fast in some direction, as opposed to stopping or levelling.
    pub fn is_travelling(&self) -> bool {
        self.speed >= Speed::Slow && self.direction != Direction::Stop
    }
}

impl AtFloor {
    /// The floor that the car is at, given the one that it was at before this reading.
    pub fn update(&self, before: Option<Floor>) -> Option<Floor> {
        if self.value { Some(self.floor) } else { before.filter(|floor| *floor != self.floor) }
    }
}
