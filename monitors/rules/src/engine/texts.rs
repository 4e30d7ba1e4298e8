//! Texts as words, so that they compare and hash as integers do.
//!
//! A whole number or a text of up to seven bytes is in the word itself. Any other is in a table for
//! as long as something holds it.

use std::{fmt, hash::BuildHasher};

use compact_str::{CompactString, ToCompactString};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use simwatch_expr::Word;
use simwatch_payloads::signals::{SignalType, Value};

use super::Argument;

const TAG_BITS: u32 = 2;
const SHORT: u64 = 1;
const LISTED: u64 = 2;
const NUMBERS: std::ops::Range<i64> = 0..1 << 61;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Texts {
    /// Each text, and how often it is held.
    entries: Vec<(CompactString, u32)>,
    unused: Vec<u32>,
    #[serde(skip)]
    table: HashTable<u32>,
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

pub(super) fn listed(entry: u32) -> Word {
    bytemuck::cast(u64::from(entry) << TAG_BITS | LISTED)
}

fn entry(word: Word) -> Option<usize> {
    let bits: u64 = bytemuck::cast(word);
    (bits & 3 == LISTED).then_some((bits >> TAG_BITS) as usize)
}

impl Texts {
    /// The word for the text of `value`. It must be released.
    #[inline]
    pub(crate) fn hold(&mut self, value: Value<'_>) -> Word {
        match (inline(value), value) {
            (Some(word), _) => word,
            (_, Value::Text(text)) => self.hold_listed(text),
            _ => self.hold(Value::Text(&value.to_compact_string())),
        }
    }

    fn hold_listed(&mut self, text: &str) -> Word {
        let Self { entries, unused, table, hasher } = self;
        let hash = hasher.hash_one(text);
        if let Some(known) = table.find(hash, |at| entries[*at as usize].0 == text) {
            entries[*known as usize].1 += 1;
            return listed(*known);
        }
        let at = unused.pop().unwrap_or_else(|| {
            entries.push(Default::default());
            entries.len() as u32 - 1
        });
        entries[at as usize] = (text.into(), 1);
        table.insert_unique(hash, at, |at| hasher.hash_one(entries[*at as usize].0.as_str()));
        listed(at)
    }

    /// Holds a text once more.
    #[inline]
    pub(crate) fn retain(&mut self, word: Word) {
        if let Some(at) = entry(word) {
            self.entries[at].1 += 1;
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, word: Word) {
        if let Some(at) = entry(word) {
            self.entries[at].1 -= 1;
            if self.entries[at].1 == 0 {
                self.forget(at);
            }
        }
    }

    fn forget(&mut self, at: usize) {
        let hash = self.hasher.hash_one(std::mem::take(&mut self.entries[at].0).as_str());
        if let Ok(found) = self.table.find_entry(hash, |it| *it as usize == at) {
            self.unused.push(found.remove().0);
        }
    }

    /// The value of a word of any type.
    pub(crate) fn argument(&self, word: Word, of: SignalType) -> Option<Argument> {
        match of {
            _ if word.is_missing(of) => None,
            SignalType::Int => word.int().map(Argument::Int),
            SignalType::Bool => word.bool().map(Argument::Bool),
            SignalType::Float => Some(Argument::Float(word.float())),
            SignalType::Text => Some(Argument::Text(self.text(word).into())),
        }
    }

    fn text(&self, word: Word) -> CompactString {
        let bits: u64 = bytemuck::cast(word);
        match entry(word) {
            Some(at) => self.entries[at].0.clone(),
            None if bits & SHORT == 0 => (bits >> TAG_BITS).to_compact_string(),
            None => {
                let length = usize::from(bits as u8 >> TAG_BITS);
                CompactString::from_utf8_lossy(&bits.to_le_bytes()[1..=length])
            }
        }
    }

    pub(super) fn hash(&self, text: &str) -> u64 {
        self.hasher.hash_one(text)
    }

    /// The entry that most likely has the text with that hash.
    #[inline]
    pub(super) fn guess(&self, hash: u64) -> Option<u32> {
        self.table.iter_hash(hash).next().copied()
    }

    /// Reads an entry, to bring it into the cache.
    #[inline]
    pub(super) fn touch(&self, entry: u32) -> u64 {
        let (text, holders) = &self.entries[entry as usize];
        u64::from(*holders) + u64::from(text.as_bytes().first().copied().unwrap_or(0))
    }

    /// Makes the table again, which is not saved.
    pub(super) fn reindex(&mut self) {
        let Self { entries, table, hasher, .. } = self;
        let hash = |at: &u32| hasher.hash_one(entries[*at as usize].0.as_str());
        *table = HashTable::with_capacity(entries.len());
        for at in (0..entries.len() as u32).filter(|at| entries[*at as usize].1 > 0) {
            table.insert_unique(hash(&at), at, hash);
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
