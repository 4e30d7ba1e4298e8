use simwatch_payloads::{Catalog, Channel, Time, Words};

use crate::Change;

/// How many changes a warning shows.
const SHOWN: usize = 10;

/// The last two values of every channel.
///
/// A single ring of recent changes would fill with whatever moves fastest, such as a position.
#[derive(Default)]
pub(crate) struct History {
    channels: Vec<LastTwo>,
    recorded: u64,
}

#[derive(Clone, Default)]
struct LastTwo {
    entries: [Entry; 2],
    count: usize,
    is_preset: bool,
}

#[derive(Clone, Default)]
struct Entry {
    words: Words,
    time: Time,
    order: u64,
}

impl History {
    pub(crate) fn grow_to(&mut self, channels: usize) {
        self.channels.resize(channels, LastTwo::default());
    }

    /// Gives a channel a value to read before its first send.
    pub(crate) fn preset(&mut self, channel: Channel, words: &Words) {
        let last = &mut self.channels[channel.index()];
        (last.entries[0].words, last.is_preset) = (*words, true);
    }

    /// The preset value, which stays until the second send.
    pub(crate) fn initial(&self, channel: Channel) -> Option<&Words> {
        let last = &self.channels[channel.index()];
        last.is_preset.then_some(&last.entries[0].words)
    }

    #[inline]
    pub(crate) fn latest(&self, channel: Channel) -> &Words {
        let last = &self.channels[channel.index()];
        &last.entries[last.count % 2].words
    }

    pub(crate) fn would_change(&self, channel: Channel, words: &Words) -> bool {
        self.channels[channel.index()].count == 0 || self.latest(channel) != words
    }

    #[inline]
    pub(crate) fn record(&mut self, channel: Channel, time: Time, words: &Words) {
        self.recorded += 1;
        let last = &mut self.channels[channel.index()];
        last.count += 1;
        last.entries[last.count % 2] = Entry { words: *words, time, order: self.recorded };
    }

    /// The most recent changes among `channels`, oldest first.
    pub(crate) fn recent(
        &self,
        catalog: &Catalog,
        channels: impl Iterator<Item = Channel>,
    ) -> Vec<Change> {
        let mut entries: Vec<(Channel, &Entry)> = channels
            .flat_map(|c| self.channels[c.index()].entries.iter().map(move |entry| (c, entry)))
            // That something began the run switched off explains nothing.
            .filter(|(_, entry)| entry.order > 0)
            .filter(|(_, entry)| entry.time != Time::ZERO || entry.words != Words::default())
            .collect();
        entries.sort_by_key(|(_, entry)| entry.order);
        let describe = |(channel, entry): &(Channel, &Entry)| Change {
            time: entry.time,
            name: catalog.name(*channel),
            value: catalog.schema(*channel).display(&entry.words).to_string(),
        };
        entries[entries.len().saturating_sub(SHOWN)..].iter().map(describe).collect()
    }
}
