use std::{fmt::Display, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::{
    Time,
    elevator::{Direction, Floor, Hallway, Hallways, Shaft},
};

use crate::Tuning;

/// A place where a door of the car can open.
pub type Landing = (Floor, Hallway);

/// Everything about an elevator but its traffic.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    /// Floors and landings.
    pub building: Building,
    /// What the drive's three speeds are.
    pub speeds: Speeds,
    /// How often controllers step and sensors report.
    pub periods: Periods,
    /// The CAN bus's speed in bit/s.
    pub bit_rate: u32,
    /// How long the run may go on after the last arrival.
    pub overrun: Time,
    /// Whether someone who finds the door already open walks in, or waits to call again.
    pub late_arrivals_board: bool,
    /// The scenario's `parameters`, which tune the reference controllers.
    pub tuning: Tuning,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            building: Building::default(),
            speeds: Speeds::default(),
            periods: Periods::default(),
            bit_rate: 200_000,
            overrun: Time::secs(3600),
            late_arrivals_board: false,
            tuning: Tuning::default(),
        }
    }
}

impl Setup {
    /// The field that is out of range, if any, with a message and on a second line a hint.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        let checks = [
            ("speeds", self.speeds.check()),
            ("periods", self.periods.check()),
            ("bit_rate", within("bit_rate", self.bit_rate, 10_000..=100_000_000)),
            (
                "overrun",
                within("overrun", self.overrun, Time::secs(1)..=Time::secs(30 * 24 * 3600)),
            ),
        ];
        checks.into_iter().try_for_each(|(field, check)| check.map_err(|text| (field, text)))
    }

    /// The measures that monitors are told.
    pub fn shaft(&self) -> Shaft {
        Shaft {
            floors: self.building.floors(),
            floor_height: self.building.floor_height,
            slow_speed: self.speeds.slow,
            fast_speed: self.speeds.fast,
        }
    }
}

/// The floors, and on which sides of the car each has a landing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BuildingFields")]
pub struct Building {
    landings: Vec<Hallways>,
    floor_height: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Building")]
struct BuildingFields {
    floors: Option<u32>,
    landings: Option<Vec<Hallways>>,
    floor_height: Option<f64>,
}

impl Default for Building {
    fn default() -> Self {
        use Hallways::{Back, Both, Front};
        Self {
            landings: vec![Both, Back, Front, Front, Front, Front, Both, Front],
            floor_height: 5.0,
        }
    }
}

impl TryFrom<BuildingFields> for Building {
    type Error = String;

    fn try_from(fields: BuildingFields) -> Result<Self, String> {
        let standard = Self::default();
        let listed = fields.landings.as_ref().map(|landings| landings.len() as u32);
        let floors = fields.floors.or(listed).unwrap_or(standard.floors().into());
        within("floors", floors, 2..=64)?;
        let landings = match fields.landings {
            Some(landings) => landings,
            None if floors == standard.floors().into() => standard.landings,
            None => vec![Hallways::Front; floors as usize],
        };
        if landings.len() != floors as usize {
            return Err(format!(
                "there are {floors} floors, but `landings` lists {}\nlist one entry for each floor",
                landings.len()
            ));
        }
        if landings[0] == Hallways::None || landings[1..].iter().all(|l| *l == Hallways::None) {
            return Err("too few landings\nfloor 1, where the car starts, and one other floor each need one".into());
        }
        let floor_height = fields.floor_height.unwrap_or(standard.floor_height);
        within("floor_height", floor_height, 2.0..=50.0)?;
        Ok(Self { landings, floor_height })
    }
}

impl Building {
    /// That many floors with a front landing each; but eight floors are the standard building.
    pub fn with_floors(floors: u32) -> Result<Self, String> {
        BuildingFields { floors: Some(floors), landings: None, floor_height: None }.try_into()
    }

    /// The top floor.
    pub fn floors(&self) -> Floor {
        self.landings.len() as Floor
    }

    /// The sides on which a floor has a landing.
    pub fn hallways(&self, floor: Floor) -> Hallways {
        *self.landings.get(usize::from(floor).wrapping_sub(1)).unwrap_or(&Hallways::None)
    }

    /// Every landing, from the bottom up.
    pub fn landings(&self) -> impl Iterator<Item = Landing> {
        (1..=self.floors()).flat_map(|floor| self.hallways(floor).iter().map(move |h| (floor, h)))
    }

    /// The hall buttons of a floor's landings: there is no down at the bottom, nor up at the top.
    pub fn hall_directions(&self, floor: Floor) -> impl Iterator<Item = Direction> + use<> {
        let exists = [floor < self.floors(), floor > 1];
        Direction::BOTH.into_iter().zip(exists).filter_map(|(way, exists)| exists.then_some(way))
    }

    /// Says what there is to choose from, if this is not a landing.
    pub fn check_landing(&self, (floor, hallway): Landing) -> Result<(), Diagnostic> {
        let hint = match self.hallways(floor) {
            hallways if hallways.contains(hallway) => return Ok(()),
            _ if !(1..=self.floors()).contains(&floor) => {
                return Err(Diagnostic::new(format!("there is no floor {floor}"))
                    .hint(format!("the building has floors 1 to {}", self.floors())));
            }
            Hallways::None => format!("the car does not stop at floor {floor}"),
            other => format!("floor {floor} has only a {other} landing"),
        };
        Err(Diagnostic::new(format!("floor {floor} has no {hallway} landing")).hint(hint))
    }
}

/// The drive's target speeds in m/s.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Speeds {
    /// For the last millimetres. Doors may be open at this speed.
    pub level: f64,
    /// For setting off and approaching. Floor sensors work up to this speed.
    pub slow: f64,
    /// For travelling.
    pub fast: f64,
}

impl Default for Speeds {
    fn default() -> Self {
        Self { level: 0.05, slow: 0.25, fast: 5.0 }
    }
}

impl Speeds {
    /// Speeding up and braking, in m/s².
    pub const ACCELERATION: f64 = 1.0;

    /// Faster speeds than these would overshoot the sensors' fixed windows.
    fn check(&self) -> Result<(), String> {
        within("level", self.level, 0.01..=0.07)?;
        within("slow", self.slow, 0.1..=0.3)?;
        within("fast", self.fast, 1.0..=10.0)
    }
}

macro_rules! periods {
    ($($name:ident: $millis:literal),+ $(,)?) => {
        /// How often each controller steps and sends, and each sensor's CAN message goes out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[allow(missing_docs, reason = "each is named for its controller or sensor")]
        pub struct Periods {
            $(pub $name: Time,)+
        }

        impl Default for Periods {
            fn default() -> Self {
                Self { $($name: Time::millis($millis),)+ }
            }
        }

        impl Periods {
            fn check(&self) -> Result<(), String> {
                $(within(stringify!($name), self.$name, Time::millis(1)..=Time::secs(10))?;)+
                Ok(())
            }
        }
    };
}

periods! {
    hall_button_control: 100,
    car_button_control: 100,
    door_control: 10,
    drive_control: 10,
    lantern_control: 200,
    car_position_control: 50,
    dispatcher: 50,
    at_floor: 50,
    leveling: 10,
    car_level_position: 50,
    door_closed: 100,
    door_opened: 200,
    door_reversal: 10,
    car_weight: 200,
    hoistway_limit: 200,
    emergency_brake: 50,
}

/// The error is a message and, on a second line, a hint.
fn within<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("`{name}` cannot be {value}\nit goes from {} to {}", range.start(), range.end()))
}
