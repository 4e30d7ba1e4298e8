//! Who comes when: listed people, and seeded generators.

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::Random;
use simwatch_payloads::{Time, elevator::Direction};

use crate::{Building, Landing};

/// A passenger as a scenario lists them. Attributes that are not pinned are drawn from the seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Person {
    /// When they arrive.
    pub at: Time,
    /// Where they arrive. Floor 0 is inside the car, at time zero only.
    pub from: Landing,
    /// Where they want to go.
    pub to: Landing,
    /// The hall button that they press if they stay on one floor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hall_button: Option<Direction>,
    /// How long they hold a hall button down.
    pub hall_press: Option<Time>,
    /// How long they hold a car button down.
    pub car_press: Option<Time>,
    /// How wide they are; a fully open door is 100.
    pub width: Option<u8>,
    /// How long they take to cross the doorway.
    pub crossing: Option<Time>,
    /// How long they block the doorway after a failed crossing.
    pub back_out: Option<Time>,
    /// How many openings in the wrong direction they let pass.
    pub patience: Option<u8>,
}

impl Person {
    /// The most people that one run takes.
    pub const MAX_COUNT: usize = 100_000;
    /// The latest arrival: ten years.
    pub const LATEST: Time = Time::secs(10 * 365 * 24 * 3600);

    /// Says what is wrong with their arrival time.
    pub fn check_time(&self) -> Result<(), Diagnostic> {
        if self.at > Self::LATEST {
            return Err(Diagnostic::new("this arrival is too late").hint("the limit is ten years"));
        }
        Ok(())
    }

    /// Says what is wrong with where they start.
    pub fn check_start(&self, building: &Building) -> Result<(), Diagnostic> {
        match self.from.0 {
            0 if self.at == Time::ZERO => Ok(()),
            0 => Err(Diagnostic::new("only at time zero can someone start in the car (floor 0)")
                .hint("floors count from 1")),
            _ => building.check_landing(self.from),
        }
    }

    /// Says what is wrong with them.
    pub fn check(&self, building: &Building) -> Result<(), Diagnostic> {
        self.check_time()?;
        self.check_start(building)?;
        building.check_landing(self.to)?;
        if self.width.is_some_and(|width| !(4..=96).contains(&width)) {
            return Err(Diagnostic::new("nobody has that `width`").hint("it goes from 4 to 96"));
        }
        if [self.hall_press, self.car_press, self.crossing, self.back_out]
            .contains(&Some(Time::ZERO))
        {
            return Err(
                Diagnostic::new("a press or crossing takes no time").hint("give it at least `1ms`")
            );
        }
        match self.hall_button {
            Some(way)
                if self.from.0 != self.to.0
                    || building.hall_directions(self.to.0).all(|d| d != way) =>
            {
                Err(Diagnostic::new(format!("this person cannot press the {way} button"))
                    .hint("`hall_button` is for those who stay on one floor, and must exist there"))
            }
            _ => Ok(()),
        }
    }
}

/// The shape of generated traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Four in five start on floor 1 and go up; the rest go anywhere.
    UpPeak,
    /// Four in five come down to floor 1; the rest go anywhere.
    DownPeak,
    /// From any landing to any other.
    Mixed,
}

impl Pattern {
    /// `count` people, who arrive at independent, uniform times (to the millisecond) within `over`.
    pub fn generate(self, building: &Building, count: usize, over: Time, seed: u64) -> Vec<Person> {
        let landings: Vec<Landing> = building.landings().collect();
        let (lobby, upstairs) = landings.split_at(building.hallways(1).iter().count());
        let mut random = Random::new(seed, "traffic");
        let mut people: Vec<Person> = (0..count)
            .map(|_| {
                let at = Time::millis(random.below((over.as_nanos() / 1_000_000) as usize) as i64);
                let (starts, ends) = match (self, random.unit() < 0.8) {
                    (Self::UpPeak, true) => (lobby, upstairs),
                    (Self::DownPeak, true) => (upstairs, lobby),
                    _ => (&landings[..], &landings[..]),
                };
                let from = starts[random.below(starts.len())];
                let mut to = from;
                while to == from {
                    to = ends[random.below(ends.len())];
                }
                Person { at, from, to, ..Person::default() }
            })
            .collect();
        people.sort_by_key(|person| person.at);
        people
    }
}
