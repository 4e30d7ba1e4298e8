//! Messages with nested fields, seen as signals with names such as `pose.position.x` or `q[0]`.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use simwatch_payloads::signals::{Presence, SignalType, Value};

use crate::{
    Signal,
    catalog::MAX_SIGNALS,
    literal::{self, DecimalMark, TypeVote},
    note::{Notes, Place},
    stream::Rows,
};

/// Only this many elements of an array become signals.
pub(crate) const MAX_ELEMENTS: usize = 256;

/// Is told the name and value of each field of a message.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&str, Value<'_>);

/// Walks a JSON text. `path` holds the prefix of the names. Null is no sample.
pub(crate) fn walk_json(json: &[u8], path: &mut String, visit: Visit<'_>) -> Result<(), String> {
    let prefix = path.len();
    let mut walk = |json: &[u8]| {
        let mut parser = serde_json::Deserializer::from_slice(json);
        let walked = Walker { path, visit }.deserialize(&mut parser).and_then(|()| parser.end());
        path.truncate(prefix);
        walked.map_err(|error| error.to_string().replace("line 1 column", "column"))
    };
    match quote_non_finite(json) {
        Some(mended) => walk(&mended),
        None => walk(json),
    }
}

/// Python writes `NaN` and `Infinity` bare, which JSON forbids. In quotes they read as numbers.
fn quote_non_finite(json: &[u8]) -> Option<Vec<u8>> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let starts_word = |at: usize| WORDS.iter().any(|word| json[at..].starts_with(word));
    memchr::memchr2_iter(b'N', b'I', json).find(|at| starts_word(*at))?;
    let (mut mended, mut rest, mut is_in_string) = (Vec::new(), json, false);
    while let Some(byte) = rest.first() {
        let word = WORDS.iter().find(|word| !is_in_string && rest.starts_with(word));
        let length = word.map_or(if *byte == b'\\' { 2 } else { 1 }, |word| word.len());
        let (piece, quote) = (&rest[..length.min(rest.len())], word.map(|_| b'"'));
        mended.extend(quote.iter().chain(piece).chain(&quote));
        is_in_string ^= *byte == b'"';
        rest = &rest[piece.len()..];
    }
    Some(mended)
}

struct Walker<'a> {
    path: &'a mut String,
    visit: Visit<'a>,
}

impl Walker<'_> {
    fn leaf<E>(self, value: Value<'_>) -> Result<(), E> {
        (self.visit)(self.path, value);
        Ok(())
    }

    fn child(&mut self) -> Walker<'_> {
        Walker { path: self.path, visit: self.visit }
    }
}

impl<'de> DeserializeSeed<'de> for Walker<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walker<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.leaf(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.leaf(Value::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.leaf(value.try_into().map_or(Value::Float(value as f64), Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.leaf(Value::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.leaf(Value::Text(value))
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        for index in 0..MAX_ELEMENTS {
            _ = write!(self.path, "[{index}]");
            let element = elements.next_element_seed(self.child())?;
            self.path.truncate(parent);
            if element.is_none() {
                return Ok(());
            }
        }
        while elements.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        while fields.next_key_seed(Key(self.path))?.is_some() {
            fields.next_value_seed(self.child())?;
            self.path.truncate(parent);
        }
        Ok(())
    }
}

/// Appends an object's key to a path.
struct Key<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        // A key with no name stands for the value of its object itself.
        self.0.extend([if self.0.is_empty() || key.is_empty() { "" } else { "." }, key.trim()]);
        Ok(())
    }
}

/// The fields that a stream's messages have shown so far, in order of appearance.
#[derive(Default)]
pub(crate) struct Discovery {
    index: FxHashMap<String, usize>,
    fields: Vec<(String, TypeVote, Option<SignalType>)>,
}

impl Discovery {
    /// Notes a field of JSON, whose type its values decide. Returns its index.
    pub(crate) fn vote(&mut self, name: &str, value: Value<'_>) -> Option<usize> {
        let index = self.index_of(name)?;
        self.fields[index].1.add(match value {
            Value::Text(text) => literal::parse(text.trim(), DecimalMark::Point),
            _ => value,
        });
        Some(index)
    }

    /// Notes a field whose schema gives it the type of `value`.
    pub(crate) fn declare(&mut self, name: &str, value: Value<'_>) {
        if let Some(index) = self.index_of(name) {
            self.fields[index].2 = Some(value.signal_type());
        }
    }

    fn index_of(&mut self, name: &str) -> Option<usize> {
        if let Some(index) = self.index.get(name) {
            return Some(*index);
        }
        (self.fields.len() <= MAX_SIGNALS).then(|| {
            self.index.insert(name.to_owned(), self.fields.len());
            self.fields.push((name.to_owned(), TypeVote::default(), None));
            self.fields.len() - 1
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.fields.len()
    }

    /// Appends the fields that `signals` lacks. Those that it has keep their places and types.
    pub(crate) fn add_to(&self, signals: &mut Vec<Signal>) {
        let known: rustc_hash::FxHashSet<_> = signals.iter().map(|s| s.name.clone()).collect();
        let new = self.fields.iter().filter(|field| !known.contains(&field.0));
        signals.extend(
            new.map(|(name, vote, given)| Signal::maybe_typed(name, given.or(vote.winner()))),
        );
    }
}

/// A value that outlives the message it came from.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    value: Option<Value<'static>>,
    text: String,
}

impl Slot {
    pub(crate) fn set(&mut self, value: Value<'_>) {
        self.value = Some(match value {
            Value::Float(float) => Value::Float(float),
            Value::Int(int) => Value::Int(int),
            Value::Bool(bool) => Value::Bool(bool),
            Value::Text(text) => {
                text.clone_into(&mut self.text);
                Value::Text("")
            }
        });
    }

    pub(crate) fn get(&self) -> Option<Value<'_>> {
        self.value
            .map(|value| if let Value::Text(_) = value { Value::Text(&self.text) } else { value })
    }
}

/// Picks the wanted fields out of one message at a time.
pub(crate) struct Picker {
    index: FxHashMap<String, usize>,
    slots: Vec<Slot>,
    /// The slot of each name that was asked for.
    wanted: Vec<usize>,
}

impl Picker {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        let mut index = FxHashMap::default();
        let slot_of = |name: &String| {
            let next = index.len();
            *index.entry(name.clone()).or_insert(next)
        };
        let wanted = names.into_iter().map(slot_of).collect();
        Self { slots: vec![Slot::default(); index.len()], index, wanted }
    }

    pub(crate) fn clear(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.value = None);
    }

    #[inline]
    pub(crate) fn offer(&mut self, name: &str, value: Value<'_>) {
        if let Some(slot) = self.index.get(name) {
            self.slots[*slot].set(value);
        }
    }

    /// The value of the name that was asked for at position `wanted`.
    pub(crate) fn get(&self, wanted: usize) -> Option<Value<'_>> {
        self.slots[self.wanted[wanted]].get()
    }

    /// Appends to `column` the value of the name at the same position.
    pub(crate) fn put(&self, column: usize, rows: &mut Rows, place: Place, notes: &mut Notes) {
        match self.get(column) {
            // Unlike an empty cell, an empty string is a value.
            Some(empty @ Value::Text(""))
                if rows.columns[column].signal_type() == SignalType::Text =>
            {
                rows.put(column, empty, place, notes);
            }
            Some(value) => rows.put_spelled(column, (value, DecimalMark::Point), place, notes),
            None => rows.columns[column].push_hole(Presence::Held),
        }
    }
}
