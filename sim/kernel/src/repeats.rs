//! The periodic sends of wires that did not change, as far as anybody listens to them.

use simwatch_monitors::Host;
use simwatch_payloads::{Channel, Time};

use crate::{network::Network, wiring::Medium};

struct Group {
    period: Time,
    next: Time,
    wires: Vec<Channel>,
}

#[derive(Default)]
pub(crate) struct Repeats {
    groups: Vec<Group>,
    next: Time,
}

impl Repeats {
    pub(crate) fn new(network: &Network, is_observed: impl Fn(Channel) -> bool) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for channel in network.catalog.channels().filter(|channel| is_observed(*channel)) {
            if let Medium::Wire { repeat: Some(period) } = network.lines[channel.index()].medium {
                match groups.iter_mut().find(|group| group.period == period) {
                    Some(group) => group.wires.push(channel),
                    None => groups.push(Group { period, next: period, wires: vec![channel] }),
                }
            }
        }
        Self { next: groups.iter().map(|group| group.next).min().unwrap_or(Time::FOREVER), groups }
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Time {
        self.next
    }

    /// A wire that changed in this instant has had its send.
    pub(crate) fn send_due(&mut self, now: Time, network: &Network, host: &mut Host) {
        if self.next > now {
            return;
        }
        self.next = Time::FOREVER;
        for group in &mut self.groups {
            if group.next == now {
                group.next += group.period;
                let unchanged =
                    group.wires.iter().filter(|wire| network.lines[wire.index()].changed_at != now);
                unchanged.for_each(|wire| host.repeat(*wire));
            }
            self.next = self.next.min(group.next);
        }
    }
}
