//! Texts as words, so that they compare and hash as integers do.
//!
//! A whole number or a text of up to seven bytes is in the word itself. Any other is in a table for
//! as long as something holds it.

use std::{collections::BTreeMap, fmt, hash::BuildHasher};

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize};
use simwatch_expr::Word;
use simwatch_payloads::signals::{SignalType, Value};

use super::{
    Argument, memory,
    rows::{Rows, Slot},
    table::Table,
};

const TAG_BITS: u32 = 2;
const SHORT: u64 = 1;
const LISTED: u64 = 2;
const NUMBERS: std::ops::Range<i64> = 0..1 << 61;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Texts {
    /// A row for each text: a word with its length above the count of its holders, and its bytes.
    rows: Rows,
    /// By the size of the row.
    unused: BTreeMap<usize, Vec<Slot>>,
    #[serde(skip)]
    pub(super) table: Table,
    #[serde(skip)]
    hasher: RandomState,
}

/// The word of a value that needs no table.
#[inline]
pub(super) fn inline(value: Value<'_>) -> Option<Word> {
    let number = match value {
        Value::Int(number) => number,
        Value::Text(text) => match text.as_bytes() {
            [b'0'] => 0,
            [b'1'..=b'9', ..] if let Ok(number) = text.parse() => number,
            bytes if bytes.len() < 8 => {
                let packed = bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
                return Some(bytemuck::cast(
                    packed << 8 | (bytes.len() as u64) << TAG_BITS | SHORT,
                ));
            }
            _ => return None,
        },
        _ => return None,
    };
    NUMBERS.contains(&number).then(|| bytemuck::cast(number << TAG_BITS))
}

pub(super) fn listed(entry: Slot) -> Word {
    bytemuck::cast(u64::from(entry) << TAG_BITS | LISTED)
}

#[inline]
fn entry(word: Word) -> Option<Slot> {
    let bits: u64 = bytemuck::cast(word);
    (bits & 3 == LISTED).then_some((bits >> TAG_BITS) as Slot)
}

/// The words in the row of a text. Long ones come in few sizes, so that their rows are reused.
fn row_size(length: usize) -> usize {
    match 1 + length.div_ceil(8) {
        size @ ..=8 => size,
        size => size.next_power_of_two(),
    }
}

impl Texts {
    /// The word for the text of `value`. It must be released.
    #[inline]
    pub(crate) fn hold(&mut self, value: Value<'_>) -> Word {
        match (inline(value), value) {
            (Some(word), _) => word,
            (_, Value::Text(text)) => self.hold_listed(text),
            _ => self.hold(Value::Text(&value.to_string())),
        }
    }

    fn hold_listed(&mut self, text: &str) -> Word {
        let hash = self.hash(text.as_bytes());
        let slot = self.table.find(hash, |slot| self.bytes(slot) == text.as_bytes());
        let Some(slot) = slot.or_else(|| self.add(hash, text.as_bytes())) else {
            return Word::missing(SignalType::Text);
        };
        self.rows[(slot, 0)] += 1;
        listed(slot)
    }

    /// Fails if slots have run out.
    fn add(&mut self, hash: u64, text: &[u8]) -> Option<Slot> {
        let (length, size) = (u32::try_from(text.len()).ok()?, row_size(text.len()));
        let reused = self.unused.get_mut(&size).and_then(Vec::pop);
        let slot = reused.or_else(|| {
            let words = &mut self.rows.0;
            let end = Slot::try_from(words.len() + size).ok()?;
            memory::reserve(words, size);
            words.resize(end as usize, 0);
            Some(end - size as Slot)
        })?;
        self.rows[(slot, 0)] = u64::from(length) << 32;
        let room: &mut [u8] = bytemuck::cast_slice_mut(&mut self.rows.0[slot as usize + 1..]);
        room[..text.len()].copy_from_slice(text);
        self.table.insert(hash, slot);
        Some(slot)
    }

    #[inline]
    fn bytes(&self, slot: Slot) -> &[u8] {
        let length = (self.rows[(slot, 0)] >> 32) as usize;
        &bytemuck::cast_slice(&self.rows.0[slot as usize + 1..])[..length]
    }

    #[inline]
    fn is_held(&self, slot: Slot) -> bool {
        self.rows[(slot, 0)] as u32 > 0
    }

    /// Holds a text once more.
    #[inline]
    pub(crate) fn retain(&mut self, word: Word) {
        if let Some(slot) = entry(word) {
            self.rows[(slot, 0)] += 1;
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, word: Word) {
        if let Some(slot) = entry(word) {
            self.rows[(slot, 0)] -= 1;
            if !self.is_held(slot) {
                self.forget(slot);
            }
        }
    }

    fn forget(&mut self, slot: Slot) {
        let (hash, size) = (self.hash(self.bytes(slot)), row_size(self.bytes(slot).len()));
        self.table.remove(hash, slot);
        self.unused.entry(size).or_default().push(slot);
    }

    /// The value of a word of any type.
    pub(crate) fn argument(&self, word: Word, of: SignalType) -> Option<Argument> {
        match of {
            _ if word.is_missing(of) => None,
            SignalType::Int => word.int().map(Argument::Int),
            SignalType::Bool => word.bool().map(Argument::Bool),
            SignalType::Float => Some(Argument::Float(word.float())),
            SignalType::Text => Some(Argument::Text(self.text(word))),
        }
    }

    fn text(&self, word: Word) -> String {
        let bits: u64 = bytemuck::cast(word);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match entry(word) {
            Some(slot) => text(self.bytes(slot)),
            None if bits & SHORT == 0 => (bits >> TAG_BITS).to_string(),
            None => text(&bits.to_le_bytes()[1..=usize::from(bits as u8 >> TAG_BITS)]),
        }
    }

    #[inline]
    pub(super) fn hash(&self, text: &[u8]) -> u64 {
        self.hasher.hash_one(text)
    }

    /// Fetches both ends of a text of that length.
    #[inline]
    pub(super) fn fetch(&self, slot: Slot, length: usize) {
        [0, length.div_ceil(8)].into_iter().for_each(|offset| self.rows.fetch(slot, offset));
    }

    /// Makes the table again, which is not saved.
    pub(super) fn reindex(&mut self) {
        self.rows.rehouse();
        let mut slot = 0;
        while (slot as usize) < self.rows.0.len() {
            if self.is_held(slot) {
                self.table.insert(self.hash(self.bytes(slot)), slot);
            }
            slot += row_size(self.bytes(slot).len()) as Slot;
        }
    }
}

/// Shows a user's text in a message, where it must not start a line or drive a terminal.
pub(crate) struct Printable<'t>(pub(crate) &'t str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 200;
        for c in self.0.chars().take(SHOWN) {
            if c.is_control() { c.escape_default().fmt(f) } else { c.fmt(f) }?;
        }
        f.write_str(if self.0.chars().nth(SHOWN).is_some() { "..." } else { "" })
    }
}
