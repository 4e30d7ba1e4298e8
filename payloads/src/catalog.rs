use rustc_hash::{FxHashMap, FxHashSet};

use crate::Schema;

/// One instance of one payload, as a dense index into a [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
// A full word: queued beside a payload's words, padding would make each copy stall.
pub struct Channel(usize);

impl Channel {
    /// The position in the catalog, for tables that run beside it.
    #[inline]
    pub fn index(self) -> usize {
        self.0
    }
}

/// The payload instances that a source has, in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    entries: Vec<(&'static Schema, u64)>,
    channels: FxHashMap<(u64, u64), Channel>,
    schema_ids: FxHashSet<u64>,
}

impl Catalog {
    /// The channel of an instance (a packed [`Key`](crate::Key)), which is added if it is new.
    pub fn add(&mut self, schema: &'static Schema, instance: u64) -> Channel {
        *self.channels.entry((schema.id(), instance)).or_insert_with(|| {
            self.schema_ids.insert(schema.id());
            self.entries.push((schema, instance));
            Channel(self.entries.len() - 1)
        })
    }

    /// The channel of an instance, if the source has it.
    #[inline]
    pub fn find(&self, schema: &Schema, instance: u64) -> Option<Channel> {
        self.channels.get(&(schema.id(), instance)).copied()
    }

    /// Whether the source has any instance of a payload.
    pub fn has(&self, schema: &Schema) -> bool {
        self.schema_ids.contains(&schema.id())
    }

    /// Every channel.
    pub fn channels(&self) -> impl ExactSizeIterator<Item = Channel> + use<> {
        (0..self.entries.len()).map(Channel)
    }

    /// The channels of all instances of a payload.
    pub fn instances_of(&self, schema: &Schema) -> impl Iterator<Item = Channel> + use<'_> {
        let id = schema.id();
        self.channels().filter(move |channel| self.schema(*channel).id() == id)
    }

    /// Each payload type, once.
    pub fn schemas(&self) -> Vec<&'static Schema> {
        let mut seen = FxHashSet::default();
        self.entries.iter().map(|entry| entry.0).filter(|schema| seen.insert(schema.id())).collect()
    }

    /// A channel's payload type.
    #[inline]
    pub fn schema(&self, channel: Channel) -> &'static Schema {
        self.entries[channel.index()].0
    }

    /// A channel's packed key.
    #[inline]
    pub fn instance(&self, channel: Channel) -> u64 {
        self.entries[channel.index()].1
    }

    /// A channel's name, as in `door_motor.front.left`.
    pub fn name(&self, channel: Channel) -> String {
        self.schema(channel).instance_name(self.instance(channel))
    }

    /// The name of one of its fields as a signal. A field with no name takes the channel's own.
    pub fn signal_name(&self, channel: Channel, field: &str) -> String {
        let name = self.name(channel);
        if field.is_empty() { name } else { format!("{name}.{field}") }
    }
}
