//! A hash table of slots, whose keys are kept elsewhere.
//!
//! An entry is one word, with the hash above the slot. So a search reads one line of memory, which
//! can be fetched ahead, and growing reads no key.

use super::{memory, rows::Slot};

const VACANT: u64 = u64::MAX;

#[derive(Clone)]
pub(super) struct Table {
    /// A power of two of them, at most half in use. A search goes on to the next vacant one.
    entries: Vec<u64>,
    count: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self { entries: vec![VACANT; 2], count: 0 }
    }
}

fn entry(hash: u64, slot: Slot) -> u64 {
    hash >> 32 << 32 | u64::from(slot)
}

impl Table {
    /// Where the search for a hash or an entry begins.
    #[inline]
    fn home(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.entries.len() - 1)
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.entries.len() - 1)
    }

    #[inline]
    pub(super) fn find(&self, hash: u64, is_it: impl Fn(Slot) -> bool) -> Option<Slot> {
        let mut at = self.home(hash);
        loop {
            match self.entries[at] {
                VACANT => return None,
                entry if (entry ^ hash) >> 32 == 0 && is_it(entry as Slot) => {
                    return Some(entry as Slot);
                }
                _ => at = self.after(at),
            }
        }
    }

    #[inline]
    pub(super) fn fetch(&self, hash: u64) {
        memory::fetch(self.entries.get(self.home(hash)));
    }

    pub(super) fn insert(&mut self, hash: u64, slot: Slot) {
        self.count += 1;
        if self.count > self.entries.len() / 2 {
            let old = std::mem::take(&mut self.entries);
            memory::reserve(&mut self.entries, 2 * old.len());
            self.entries.resize(2 * old.len(), VACANT);
            old.into_iter().filter(|entry| *entry != VACANT).for_each(|entry| self.place(entry));
        }
        self.place(entry(hash, slot));
    }

    fn place(&mut self, entry: u64) {
        let mut at = self.home(entry);
        while self.entries[at] != VACANT {
            at = self.after(at);
        }
        self.entries[at] = entry;
    }

    /// `slot` must be in the table.
    pub(super) fn remove(&mut self, hash: u64, slot: Slot) {
        let (mut hole, mask) = (self.home(hash), self.entries.len() - 1);
        while self.entries[hole] != entry(hash, slot) {
            assert_ne!(self.entries[hole], VACANT, "only what was inserted is removed");
            hole = self.after(hole);
        }
        // An entry whose search passes the hole moves into it.
        let mut at = self.after(hole);
        while self.entries[at] != VACANT {
            let entry = self.entries[at];
            if at.wrapping_sub(self.home(entry)) & mask >= at.wrapping_sub(hole) & mask {
                (self.entries[hole], hole) = (entry, at);
            }
            at = self.after(at);
        }
        self.entries[hole] = VACANT;
        self.count -= 1;
    }
}
