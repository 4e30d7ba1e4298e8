use simwatch_expr::Word;

/// The latest words of a sequence. It takes memory only as they come.
pub(super) struct History {
    ring: Vec<Word>,
    mask: usize,
    written: usize,
}

impl History {
    /// Keeps at least `count` words.
    pub(super) fn new(count: usize) -> Self {
        let mask = count.checked_next_power_of_two().map_or(usize::MAX, |size| size - 1);
        Self { ring: Vec::new(), mask, written: 0 }
    }

    #[inline]
    pub(super) fn push(&mut self, word: Word) {
        match self.ring.get_mut(self.written & self.mask) {
            Some(oldest) => *oldest = word,
            None => self.ring.push(word),
        }
        self.written += 1;
    }

    /// The word that was pushed after `index` others.
    #[inline]
    pub(super) fn at(&self, index: usize) -> Word {
        self.ring[index & self.mask]
    }

    /// The word that was pushed `count` pushes ago, if there were that many.
    #[inline]
    pub(super) fn back(&self, count: usize) -> Option<Word> {
        self.written.checked_sub(count).map(|index| self.at(index))
    }

    pub(super) fn clear(&mut self) {
        self.written = 0;
    }
}
