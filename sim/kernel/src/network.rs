//! The value of every wire, and of every CAN message as its receivers have it.

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::{Catalog, Channel, Time, Words, stable_hash};

use crate::{
    schedule::PartId,
    wiring::{Medium, Part},
};

/// Where one part stands with one channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Forbidden,
    Allowed,
    /// It has read the current value, and is woken when that changes.
    Waiting,
}

pub(crate) struct Line {
    /// What readers get.
    pub(crate) value: Words,
    /// What the sender last sent, which the bus or a fault may be holding up.
    pub(crate) sent: Words,
    pub(crate) field_count: usize,
    pub(crate) sender: PartId,
    pub(crate) medium: Medium,
    pub(crate) is_faulty: bool,
    pub(crate) changed_at: Time,
    pub(crate) listeners: Vec<PartId>,
    pub(crate) waiters: Vec<PartId>,
    name_hash: u64,
}

pub(crate) struct Network {
    pub(crate) catalog: Catalog,
    pub(crate) lines: Vec<Line>,
    pub(crate) fingerprint: u64,
    /// A row of parts for each channel.
    access: Vec<Access>,
    part_count: usize,
}

impl Network {
    pub(crate) fn new(parts: &[Part]) -> Result<Self, Diagnostic> {
        let (mut catalog, mut lines) = (Catalog::default(), Vec::<Line>::new());
        let mut access = Vec::new();
        for (sender, part) in parts.iter().enumerate() {
            for output in &part.outputs {
                let channel = catalog.add(output.schema, output.instance);
                let name = catalog.name(channel);
                if let Some(line) = lines.get(channel.index()) {
                    let (first, second) = (&parts[line.sender].name, &part.name);
                    return Err(Diagnostic::new(format!(
                        "`{first}` and `{second}` both send `{name}`"
                    ))
                    .hint("each payload instance has one sender"));
                }
                let id = output.schema.id();
                let listens = |part: &Part| {
                    part.listens.iter().any(|(schema, instance)| {
                        schema.id() == id && instance.is_none_or(|only| only == output.instance)
                    })
                };
                lines.push(Line {
                    value: match output.medium {
                        Medium::Bus { codec, .. } => codec(output.instance, &output.initial).1,
                        _ => output.initial,
                    },
                    sent: output.initial,
                    field_count: output.schema.fields().len(),
                    sender,
                    medium: output.medium,
                    is_faulty: false,
                    changed_at: Time::ZERO,
                    listeners: (0..parts.len()).filter(|&index| listens(&parts[index])).collect(),
                    waiters: Vec::new(),
                    name_hash: stable_hash(&name),
                });
                access.extend(parts.iter().enumerate().map(|(reader, part)| {
                    let allowed = reader == sender || part.may_read(output);
                    if allowed { Access::Allowed } else { Access::Forbidden }
                }));
            }
        }
        Ok(Self { catalog, lines, fingerprint: 0, access, part_count: parts.len() })
    }

    /// The value of each channel that starts with one.
    pub(crate) fn first_values(&self) -> impl Iterator<Item = (Channel, Words)> {
        let lines = self.catalog.channels().zip(&self.lines);
        lines
            .filter(|(_, line)| !matches!(line.medium, Medium::Events))
            .map(|(channel, line)| (channel, line.value))
    }

    #[inline]
    pub(crate) fn access(&mut self, channel: Channel, part: PartId) -> &mut Access {
        &mut self.access[channel.index() * self.part_count + part]
    }

    /// Stores a new value, hashes it into the fingerprint, and wakes those who read the old one.
    #[inline]
    pub(crate) fn change(
        &mut self,
        channel: Channel,
        now: Time,
        words: &Words,
        mut wake: impl FnMut(PartId),
    ) {
        let line = &mut self.lines[channel.index()];
        (line.value, line.changed_at) = (*words, now);
        self.fingerprint =
            fingerprint(self.fingerprint, line.name_hash, now, &words[..line.field_count]);
        while let Some(waiter) = line.waiters.pop() {
            self.access[channel.index() * self.part_count + waiter] = Access::Allowed;
            wake(waiter);
        }
    }
}

/// Whether two values of a payload with that many fields are the same.
#[inline]
pub(crate) fn same(a: &Words, b: &Words, field_count: usize) -> bool {
    a.iter().zip(b).take(field_count).all(|(a, b)| a == b)
}

/// A run's fingerprint after one more change, of the payload instance that `name_hash` stands for.
#[inline]
pub fn fingerprint(so_far: u64, name_hash: u64, time: Time, fields: &[u64]) -> u64 {
    let absorb =
        |hash: u64, word: &u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let stamp = absorb(name_hash, &time.as_nanos().cast_unsigned());
    absorb(so_far, &fields.iter().fold(stamp, absorb))
}
