use simwatch_payloads::{Catalog, Channel, Time, Words};

use super::Host;

/// Gets a copy of what a source delivers, in order, as a recorder does.
pub trait Tap {
    /// Takes one send.
    fn take(&mut self, time: Time, channel: Channel, words: &Words);
}

impl Host {
    /// Has `tap` told of each change from now on, and with `every_send` of the repeats too.
    pub fn add_tap(&mut self, tap: Box<dyn Tap>, every_send: bool) {
        self.taps.push((tap, every_send));
    }

    /// Whether a channel's changes could matter to anything here, so that a source may spare
    /// those that are costly to get. A monitor in Rust may read any channel at any time.
    pub fn is_heard(&self, channel: Channel) -> bool {
        let hears_all =
            !self.slots.is_empty() || !self.taps.is_empty() || self.shared.plotter.is_some();
        hears_all || !self.routes[channel.index()].seats.is_empty()
    }

    /// The source's channels, and then those of the state machines' events so far.
    pub fn catalog(&self) -> &Catalog {
        &self.shared.catalog
    }

    /// What a channel reads as before its first send, or `None` for a wire of happenings.
    pub fn initial(&self, channel: Channel) -> Option<&Words> {
        self.shared.history.initial(channel)
    }

    /// The name of a monitor that listens to unchanged sends, if there is one.
    pub fn every_send_monitor(&self) -> Option<&str> {
        let mut slots = self.slots.iter();
        let slot = slots
            .find(|slot| slot.interests.subscriptions.iter().any(|wanted| wanted.every_send))?;
        Some(&slot.ledger.report.name)
    }
}
