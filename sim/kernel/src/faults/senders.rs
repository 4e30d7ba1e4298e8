use std::collections::BTreeMap;

use simwatch_payloads::{Channel, Time, Words};

use crate::network::Network;

/// Faults between a sender and its wire or mailbox: a value is first delayed, then maybe stuck.
#[derive(Default)]
pub(crate) struct SenderFaults {
    channels: BTreeMap<Channel, Tap>,
    /// By time, then by when it was booked.
    agenda: BTreeMap<(Time, u64), (Channel, Action)>,
    booked: u64,
}

struct Tap {
    delay: Time,
    /// The sender's value, once the delay has passed.
    arrived: Words,
    /// The open windows and their values; the last one counts.
    stuck: Vec<(u64, Words)>,
}

enum Action {
    Arrive(Words),
    Stick { window: u64, value: Option<Words> },
    Release { window: u64 },
}

impl SenderFaults {
    pub(crate) fn stick(
        &mut self,
        network: &mut Network,
        channel: Channel,
        value: Option<Words>,
        from: Time,
        duration: Time,
    ) {
        self.tap(network, channel);
        let window = self.booked;
        self.book(from, channel, Action::Stick { window, value });
        self.book(from + duration, channel, Action::Release { window });
    }

    pub(super) fn delay(&mut self, network: &mut Network, channel: Channel, delay: Time) {
        self.tap(network, channel).delay += delay;
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Time {
        if self.agenda.is_empty() {
            return Time::FOREVER;
        }
        self.agenda.first_key_value().map_or(Time::FOREVER, |((time, _), _)| *time)
    }

    /// Takes a send on a faulty channel, and gives what goes out now.
    pub(crate) fn send(&mut self, channel: Channel, now: Time, words: &Words) -> Option<Words> {
        let delay = self.channels.get(&channel)?.delay;
        if delay == Time::ZERO {
            return self.act(channel, Action::Arrive(*words));
        }
        self.book(now + delay, channel, Action::Arrive(*words));
        None
    }

    /// Carries out the next action that is due, and gives what goes out as a result.
    pub(crate) fn pop_due(&mut self, now: Time) -> Option<(Channel, Words)> {
        let (channel, action) = self.agenda.first_entry().filter(|e| e.key().0 <= now)?.remove();
        Some((channel, self.act(channel, action)?))
    }

    fn act(&mut self, channel: Channel, action: Action) -> Option<Words> {
        let tap = self.channels.get_mut(&channel)?;
        let output = |tap: &Tap| tap.stuck.last().map_or(tap.arrived, |window| window.1);
        match action {
            Action::Arrive(words) => tap.arrived = words,
            Action::Stick { window, value } => {
                tap.stuck.push((window, value.unwrap_or(output(tap))))
            }
            Action::Release { window } => tap.stuck.retain(|open| open.0 != window),
        }
        Some(output(tap))
    }

    fn tap(&mut self, network: &mut Network, channel: Channel) -> &mut Tap {
        let line = &mut network.lines[channel.index()];
        line.is_faulty = true;
        let untouched = Tap { delay: Time::ZERO, arrived: line.sent, stuck: Vec::new() };
        self.channels.entry(channel).or_insert(untouched)
    }

    fn book(&mut self, time: Time, channel: Channel, action: Action) {
        self.booked += 1;
        self.agenda.insert((time, self.booked), (channel, action));
    }
}
