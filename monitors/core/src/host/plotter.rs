//! Keeps every payload field, and each monitor's warnings, for plots.

use std::collections::BTreeMap;

use simwatch_payloads::{Catalog, Channel, FieldKind, Key, Time, Words, signals::Value};

use super::{Attention, History, Host, signals::signal_name, slot::Cause};
use crate::{Condition, Plotted, Series, Shape};

/// So many warnings of each monitor have their surroundings kept in full.
const FOCI_PER_MONITOR: u64 = 4;

#[derive(Default)]
pub(super) struct Plotter {
    /// By channel, then by field.
    fields: Vec<Vec<Series>>,
    /// By slot, then by where they arose.
    warnings: BTreeMap<usize, BTreeMap<Option<Place>, Series>>,
}

/// The name and value of a key's first part, such as the back hallway. A warning that a payload
/// there set off says nothing of the same payloads elsewhere.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(&'static str, u64);

impl Place {
    fn all_of(catalog: &Catalog, channel: Channel) -> impl Iterator<Item = Self> {
        let parts = <(u16, u16, u16, u16)>::unpack(catalog.instance(channel));
        let keys = catalog.schema(channel).keys().iter().zip(<[u16; 4]>::from(parts));
        keys.map(|((name, _), value)| Self(name, value.into()))
    }

    fn admits(self, catalog: &Catalog, channel: Channel) -> bool {
        Self::all_of(catalog, channel).all(|other| other.0 != self.0 || other == self)
    }
}

impl Plotter {
    #[inline(never)]
    pub(super) fn take(
        &mut self,
        (catalog, history): (&Catalog, &History),
        now: Time,
        channel: Channel,
        words: &Words,
    ) {
        self.add_channels(catalog, history);
        let fields = catalog.schema(channel).fields().iter().zip(words);
        for (series, ((_, kind), bits)) in self.fields[channel.index()].iter_mut().zip(fields) {
            series.push_value(now.as_secs_f64(), value(*kind, *bits));
        }
    }

    pub(super) fn warn(&mut self, catalog: &Catalog, slot: usize, cause: Cause, now: Time) {
        let place = match cause {
            Cause::Payload(channel) => Place::all_of(catalog, channel).next(),
            Cause::Timer | Cause::Settled | Cause::End => None,
        };
        let places = self.warnings.entry(slot).or_default();
        places.entry(place).or_insert_with(no_warnings).push(now.as_secs_f64(), 1.0);
        if places.values().map(Series::samples).sum::<u64>() <= FOCI_PER_MONITOR {
            self.fields.iter_mut().flatten().for_each(|series| series.focus(now.as_secs_f64()));
        }
    }

    fn add_channels(&mut self, catalog: &Catalog, history: &History) {
        for channel in catalog.channels().skip(self.fields.len()) {
            let shape = history.initial(channel).map_or(Shape::Events, |_| Shape::Held);
            let names = signal_names(catalog, channel);
            self.fields.push(names.map(|name| Series::new(name, shape)).collect());
        }
    }
}

impl Host {
    /// What the monitor in `slot` read, and when it warned.
    pub(super) fn plotted(&self, slot: usize) -> Plotted {
        let Some(plotter) = &self.shared.plotter else { return Plotted::default() };
        let (catalog, readers) = (&self.shared.catalog, self.with_machines(slot));
        let read = catalog.channels().filter(|channel| {
            readers
                .iter()
                .any(|it| self.slots[*it].ledger.attention[channel.index()] != Attention::None)
        });
        let read: Vec<Channel> = read.collect();
        let mut places = plotter.warnings.get(&slot).cloned().unwrap_or_default();
        places.entry(None).or_insert_with(no_warnings);
        let conditions = places.into_iter().map(|(place, failing)| {
            let there = read.iter().filter(|it| place.is_none_or(|at| at.admits(catalog, **it)));
            let signals = there.flat_map(|channel| signal_names(catalog, *channel)).collect();
            Condition { signals, failing, robustness: None, window: None }
        });
        Plotted { conditions: conditions.collect(), ..Plotted::default() }
    }

    /// Every field that has had a value.
    pub(super) fn take_series(&mut self) -> Vec<Series> {
        let Some(mut plotter) = self.shared.plotter.take() else { return Vec::new() };
        let (catalog, history) = (&self.shared.catalog, &self.shared.history);
        plotter.add_channels(catalog, history);
        for (channel, all) in catalog.channels().zip(&mut plotter.fields) {
            let initial = history.initial(channel).into_iter().flatten();
            let fields = catalog.schema(channel).fields().iter().zip(initial);
            for (series, ((_, kind), bits)) in all.iter_mut().zip(fields) {
                series.begin_with(value(*kind, *bits));
            }
        }
        plotter.fields.into_iter().flatten().filter(|series| series.samples() > 0).collect()
    }
}

fn no_warnings() -> Series {
    Series::new("warnings", Shape::Events)
}

fn signal_names(catalog: &Catalog, channel: Channel) -> impl Iterator<Item = String> {
    let fields = catalog.schema(channel).fields().iter();
    fields.map(move |(field, _)| signal_name(catalog, channel, field))
}

fn value(kind: FieldKind, bits: u64) -> Value<'static> {
    match kind {
        FieldKind::Bool => Value::Bool(bits != 0),
        FieldKind::Int => Value::Int(bits.cast_signed()),
        FieldKind::Float => Value::Float(f64::from_bits(bits)),
        FieldKind::Time => Value::Float(Time::nanos(bits.cast_signed()).as_secs_f64()),
        FieldKind::Enum(names) => Value::Text(names.get(bits as usize).unwrap_or(&"?")),
    }
}
