//! One vector of words holds the row of every instance. Lists are threaded through the rows.

use serde::{Deserialize, Serialize};

use super::memory;

/// An instance, as the index of the first word of its row.
pub(super) type Slot = u32;

const NONE: Slot = Slot::MAX;
pub(crate) const EMPTY_LIST: u64 = u64::MAX;

/// A list is a word with its first and last slots, and a link one with the previous and the next.
fn halves(word: u64) -> [Slot; 2] {
    [word as Slot, (word >> 32) as Slot]
}

fn joined([low, high]: [Slot; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

pub(super) fn first(list: u64) -> Option<Slot> {
    Some(halves(list)[0]).filter(|slot| *slot != NONE)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Rows(pub(super) Vec<u64>);

impl std::ops::Index<(Slot, u32)> for Rows {
    type Output = u64;

    #[inline]
    fn index(&self, (slot, offset): (Slot, u32)) -> &u64 {
        &self.0[slot as usize + offset as usize]
    }
}

impl std::ops::IndexMut<(Slot, u32)> for Rows {
    #[inline]
    fn index_mut(&mut self, (slot, offset): (Slot, u32)) -> &mut u64 {
        &mut self.0[slot as usize + offset as usize]
    }
}

impl Rows {
    /// Adds a row, unless slots have run out.
    pub(super) fn add(&mut self, row: &[u64]) -> Option<Slot> {
        let end = Slot::try_from(self.0.len() + row.len()).ok()?;
        memory::reserve(&mut self.0, row.len());
        self.0.extend_from_slice(row);
        Some(end - row.len() as Slot)
    }

    /// Moves the words to where they are fastest to reach.
    pub(super) fn rehouse(&mut self) {
        let spare = self.0.capacity() - self.0.len();
        memory::reserve(&mut self.0, spare + 1);
    }

    pub(super) fn overwrite(&mut self, slot: Slot, row: &[u64]) {
        self.0[slot as usize..][..row.len()].copy_from_slice(row);
    }

    /// `list` with `slot` at its end. Its members have their links at the offset `links`.
    #[inline]
    #[must_use]
    pub(super) fn push(&mut self, list: u64, slot: Slot, links: u32) -> u64 {
        let [first, last] = halves(list);
        self[(slot, links)] = joined([last, NONE]);
        if last == NONE {
            return joined([slot; 2]);
        }
        self.set_half((last, links), 1, slot);
        joined([first, slot])
    }

    /// `list` without `slot`.
    #[inline]
    #[must_use]
    pub(super) fn remove(&mut self, list: u64, slot: Slot, links: u32) -> u64 {
        let (mut ends, [previous, next]) = (halves(list), halves(self[(slot, links)]));
        match previous {
            NONE => ends[0] = next,
            _ => self.set_half((previous, links), 1, next),
        }
        match next {
            NONE => ends[1] = previous,
            _ => self.set_half((next, links), 0, previous),
        }
        joined(ends)
    }

    /// A plain store, since a neighbour's row is seldom in the cache and reading it would stall.
    #[inline]
    fn set_half(&mut self, link: (Slot, u32), half: usize, slot: Slot) {
        let both: &mut [Slot; 2] = bytemuck::cast_mut(&mut self[link]);
        both[half ^ usize::from(cfg!(target_endian = "big"))] = slot;
    }

    pub(super) fn members(&self, list: u64, links: u32) -> impl Iterator<Item = Slot> {
        std::iter::successors(first(list), move |slot| first(self[(*slot, links)] >> 32))
    }

    #[inline]
    pub(super) fn fetch(&self, slot: Slot, offset: usize) {
        memory::fetch(self.0.get(slot as usize + offset));
    }

    /// Fetches the links that taking `slot` out of its list writes to.
    #[inline]
    pub(super) fn fetch_neighbours(&self, slot: Slot, links: u32) {
        halves(self[(slot, links)]).into_iter().for_each(|it| self.fetch(it, links as usize));
    }
}
