use std::ops::Range;

use simwatch_payloads::{Channel, Time};

use crate::Random;

/// Decides which frames never arrive.
///
/// Each draw depends only on seed, identifier and frame number, so it makes no difference which
/// frames the bus asks about.
#[derive(Default)]
pub(crate) struct Losses {
    /// The probability, and the stream that decides.
    pub(super) drops: Vec<(f64, Random)>,
    /// The mean gap in bits, and the stream that decides.
    pub(super) bit_errors: Vec<(f64, Random)>,
    /// Wires that start a blackout, and for how long.
    pub(crate) triggers: Vec<(Channel, Time)>,
    /// One message, or all, and when.
    blocks: Vec<(Option<Channel>, Range<Time>)>,
    dark_until: Time,
}

impl Losses {
    pub(super) fn block(&mut self, message: Option<Channel>, from: Time, duration: Time) {
        self.blocks.push((message, from..from + duration));
    }

    /// Whether any fault may lose a frame.
    pub(crate) fn are_possible(&self) -> bool {
        self.drops.len() + self.bit_errors.len() + self.triggers.len() + self.blocks.len() > 0
    }

    pub(crate) fn wire_left_blank(&mut self, wire: Channel, now: Time) {
        for (_, duration) in self.triggers.iter().filter(|trigger| trigger.0 == wire) {
            self.dark_until = self.dark_until.max(now + *duration);
        }
    }

    #[inline]
    pub(crate) fn loses(
        &self,
        message: Channel,
        id: u32,
        bits: u32,
        start: Time,
        period: Time,
    ) -> bool {
        // A frame starts within its own period, or the run has ended on a missed deadline.
        let number = || (start.as_nanos() / period.as_nanos()).cast_unsigned();
        start < self.dark_until
            || self.blocks.iter().any(|(blocked, window)| {
                blocked.is_none_or(|blocked| blocked == message) && window.contains(&start)
            })
            || self.drops.iter().any(|(probability, stream)| {
                is_dropped(*probability, &stream.fork(id.into()), number())
            })
            || self.bit_errors.iter().any(|(mean_bits, stream)| {
                let survives = libm::exp(-f64::from(bits) / mean_bits);
                stream.fork(id.into()).fork(number()).unit() >= survives
            })
    }
}

/// A frame is dropped if its draw says so and the one before got through. So within a run of
/// draws that say so, every other frame is dropped, starting with the first.
fn is_dropped(probability: f64, stream: &Random, number: u64) -> bool {
    if probability >= 1.0 {
        return number % 2 == 1;
    }
    let run = (1..=number).rev().take_while(|&earlier| stream.fork(earlier).unit() < probability);
    run.count() % 2 == 1
}
