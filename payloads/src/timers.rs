use std::{collections::BTreeMap, hash::Hash};

use rustc_hash::FxHashMap;

use crate::Time;

/// One-shot timers, ordered by expiry and then by when they were started.
///
/// Memory follows the running timers, however often they are restarted.
#[derive(Debug)]
pub struct TimerQueue<Id> {
    by_expiry: BTreeMap<(Time, u64), Id>,
    by_id: FxHashMap<Id, (Time, u64)>,
    started: u64,
    next: Time,
}

impl<Id> Default for TimerQueue<Id> {
    fn default() -> Self {
        let (by_expiry, by_id) = Default::default();
        Self { by_expiry, by_id, started: 0, next: Time::FOREVER }
    }
}

impl<Id: Copy + Eq + Hash> TimerQueue<Id> {
    /// Sets a timer, replacing its earlier expiry.
    pub fn start(&mut self, id: Id, at: Time) {
        self.started += 1;
        if let Some(earlier) = self.by_id.insert(id, (at, self.started)) {
            self.by_expiry.remove(&earlier);
        }
        self.by_expiry.insert((at, self.started), id);
        self.find_next();
    }

    /// Stops a timer if it is running.
    pub fn cancel(&mut self, id: Id) {
        if let Some(expiry) = self.by_id.remove(&id) {
            self.by_expiry.remove(&expiry);
            self.find_next();
        }
    }

    /// Whether a timer is yet to expire.
    pub fn is_running(&self, id: Id) -> bool {
        self.by_id.contains_key(&id)
    }

    /// The timers that are yet to expire.
    pub fn running(&self) -> impl Iterator<Item = Id> {
        self.by_expiry.values().copied()
    }

    /// The earliest expiry, or [`Time::FOREVER`].
    #[inline]
    pub fn next_expiry(&self) -> Time {
        self.next
    }

    /// Takes the first timer that has expired by `now`.
    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<Id> {
        if self.next > now {
            return None;
        }
        let (_, id) = self.by_expiry.pop_first()?;
        self.by_id.remove(&id);
        self.find_next();
        Some(id)
    }

    fn find_next(&mut self) {
        self.next = self.by_expiry.first_key_value().map_or(Time::FOREVER, |(expiry, _)| expiry.0);
    }
}
