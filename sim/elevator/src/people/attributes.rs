use simwatch_payloads::{Time, elevator::Direction};

use crate::{Building, Landing, Person};

/// A [`Person`] with nothing left to chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of `Person`")]
pub struct Passenger {
    pub at: Time,
    pub from: Landing,
    pub to: Landing,
    pub attributes: Attributes,
}

/// How a passenger behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of `Person`")]
pub struct Attributes {
    pub hall_button: Direction,
    pub hall_press: Time,
    pub car_press: Time,
    pub width: u8,
    pub crossing: Time,
    pub back_out: Time,
    pub patience: u8,
}

impl Passenger {
    /// Draws what is not pinned. A person's draws depend only on the seed and their place in the
    /// list, and are those of the 18-649 simulator.
    pub fn resolve(people: &[Person], building: &Building, seed: u64) -> Vec<Self> {
        let mut seeds = JavaRandom::new(seed);
        let resolve = |person: &Person| {
            let mut random = JavaRandom::new(seeds.long());
            let hall_button = match Direction::between(person.from.0.max(1), person.to.0) {
                Direction::Stop if person.to.0 == 1 => Direction::Up,
                Direction::Stop if person.to.0 == building.floors() => Direction::Down,
                Direction::Stop => Direction::BOTH[random.bits(1) as usize],
                way => way,
            };
            let millis = |drawn: u32| Time::millis(drawn.into());
            let attributes = Attributes {
                hall_button: person.hall_button.unwrap_or(hall_button),
                hall_press: person.hall_press.unwrap_or(millis(random.between(250, 1000))),
                car_press: person.car_press.unwrap_or(millis(random.between(250, 1000))),
                width: person.width.unwrap_or(random.between(20, 45) as u8),
                crossing: person.crossing.unwrap_or(millis(random.between(1000, 2000))),
                back_out: person.back_out.unwrap_or(millis(random.between(2000, 4000))),
                patience: person.patience.unwrap_or(random.between(3, 5) as u8),
            };
            Self { at: person.at, from: person.from, to: person.to, attributes }
        };
        people.iter().map(resolve).collect()
    }

    /// This passenger with every attribute pinned, to behave the same in any list.
    pub fn pinned(&self) -> Person {
        let Self { at, from, to, attributes } = *self;
        Person {
            at,
            from,
            to,
            hall_button: (from.0 == to.0).then_some(attributes.hall_button),
            hall_press: Some(attributes.hall_press),
            car_press: Some(attributes.car_press),
            width: Some(attributes.width),
            crossing: Some(attributes.crossing),
            back_out: Some(attributes.back_out),
            patience: Some(attributes.patience),
        }
    }
}

/// The 48-bit linear congruential generator that `java.util.Random` documents.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    fn bits(&mut self, count: u32) -> u32 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        (self.0 >> (48 - count)) as u32
    }

    /// Both halves are signed.
    fn long(&mut self) -> u64 {
        let (high, low) = (self.bits(32), self.bits(32));
        (u64::from(high) << 32).wrapping_add_signed(low.cast_signed().into())
    }

    /// Ends included. No range here has a size that is a power of two, which is drawn differently.
    fn between(&mut self, low: u32, high: u32) -> u32 {
        let size = high - low + 1;
        loop {
            let bits = self.bits(31);
            // The last, incomplete block of values would favour the small results.
            if bits - bits % size + (size - 1) < 1 << 31 {
                return low + bits % size;
            }
        }
    }
}
