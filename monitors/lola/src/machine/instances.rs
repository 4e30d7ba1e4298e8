//! The instances of a stream, and how they are found by key.

use std::{cell::Cell, collections::VecDeque};

use rustc_hash::FxHashMap;
use simwatch_expr::Word;

use super::history::History;
use crate::{
    form::Stream,
    window::{Extent, Moment, Window, WindowPlan},
};

pub(super) struct Instance {
    pub(super) key: Box<[Word]>,
    pub(super) history: History,
    pub(super) windows: Vec<Box<dyn Window>>,
    /// The step of its latest value. Steps count from 1.
    pub(super) last_step: u64,
    pub(super) spawned: Moment,
    pub(super) is_open: bool,
}

impl Instance {
    fn new(stream: &Stream, key: &[Word], spawned: Moment) -> Self {
        Self {
            key: key.into(),
            history: History::new(stream.keep.saturating_mul(stream.fields.len())),
            windows: stream.windows.iter().map(WindowPlan::open).collect(),
            last_step: 0,
            spawned,
            is_open: true,
        }
    }

    fn part_of_key(&self, fields: &[usize]) -> Box<[Word]> {
        fields.iter().map(|field| self.key[*field]).collect()
    }
}

/// A stream without parameters has one instance, in slot 0, which is open or not.
pub(super) struct Instances {
    pub(super) slots: Vec<Instance>,
    /// The step of the latest value of any instance.
    pub(super) last_step: u64,
    /// The slots that got a value in that step, if the stream has parameters.
    pub(super) fresh: Vec<usize>,
    by_key: FxHashMap<Box<[Word]>, usize>,
    /// The slot that was found last. The clauses of one step mostly ask for the same key.
    recent: Cell<Option<usize>>,
    by_partial_key: Vec<FxHashMap<Box<[Word]>, Vec<usize>>>,
    /// Closed instances stay as long as a window covers their values: until when, which slot, and
    /// the step of the spawn.
    lingering: VecDeque<(i64, usize, u64)>,
    free: Vec<usize>,
}

impl Instances {
    pub(super) fn new(stream: &Stream) -> Self {
        let only = || Instance {
            is_open: !stream.is_spawned,
            ..Instance::new(stream, &[], Moment::default())
        };
        Self {
            slots: stream.parameters.is_empty().then(only).into_iter().collect(),
            last_step: 0,
            fresh: Vec::new(),
            by_key: FxHashMap::default(),
            recent: Cell::new(None),
            by_partial_key: vec![FxHashMap::default(); stream.partial_keys.len()],
            lingering: VecDeque::new(),
            free: Vec::new(),
        }
    }

    /// The slot of the instance with `key`, which may have been closed.
    #[inline]
    pub(super) fn find(&self, key: &[Word]) -> Option<usize> {
        if self.recent.get().is_none_or(|slot| *self.slots[slot].key != *key) {
            self.recent.set(self.by_key.get(key).copied());
        }
        self.recent.get()
    }

    /// The open instances whose key has `part` as its partial key of that number.
    pub(super) fn sharing(&self, partial_key: usize, part: &[Word]) -> &[usize] {
        self.by_partial_key[partial_key].get(part).map_or(&[], Vec::as_slice)
    }

    pub(super) fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|slot| self.slots[*slot].is_open)
    }

    /// Gives the slot of the new instance, unless there is one with that key already.
    #[inline]
    pub(super) fn spawn(&mut self, stream: &Stream, key: &[Word], now: Moment) -> Option<usize> {
        let known = if key.is_empty() { Some(0) } else { self.find(key) };
        match known {
            Some(slot) if self.slots[slot].is_open => None,
            Some(0) if key.is_empty() => {
                (self.slots[0].is_open, self.slots[0].spawned) = (true, now);
                known
            }
            _ => Some(self.create(stream, key, now, known)),
        }
    }

    fn create(
        &mut self,
        stream: &Stream,
        key: &[Word],
        now: Moment,
        closed: Option<usize>,
    ) -> usize {
        if closed.is_none() {
            self.release(now.time);
        }
        let instance = Instance::new(stream, key, now);
        let slot = closed.or_else(|| self.free.pop()).unwrap_or(self.slots.len());
        self.by_key.insert(key.into(), slot);
        for (index, fields) in self.by_partial_key.iter_mut().zip(&stream.partial_keys) {
            index.entry(instance.part_of_key(fields)).or_default().push(slot);
        }
        match self.slots.get_mut(slot) {
            Some(old) => *old = instance,
            None => self.slots.push(instance),
        }
        slot
    }

    /// Frees the slots of closed instances that no window covers any more.
    fn release(&mut self, now: i64) {
        while let Some((_, slot, spawned)) = self.lingering.pop_front_if(|entry| entry.0 <= now) {
            if self.slots[slot].spawned.step == spawned {
                self.by_key.remove(&self.slots[slot].key);
                self.free.push(slot);
                self.recent.set(None);
            }
        }
    }

    pub(super) fn close(&mut self, stream: &Stream, slot: usize, now: i64) {
        let instance = &mut self.slots[slot];
        instance.is_open = false;
        instance.history.clear();
        if instance.key.is_empty() {
            return;
        }
        for (index, fields) in self.by_partial_key.iter_mut().zip(&stream.partial_keys) {
            let part = instance.part_of_key(fields);
            if let Some(sharing) = index.get_mut(&part) {
                sharing.retain(|other| *other != slot);
                if sharing.is_empty() {
                    index.remove(&part);
                }
            }
        }
        let mut stay = 0;
        for (window, plan) in instance.windows.iter_mut().zip(&stream.windows) {
            match plan.extent {
                Extent::Time { length, .. } => stay = stay.max(length),
                Extent::Count(_) => *window = plan.open(),
            }
        }
        self.lingering.push_back((now.saturating_add(stay), slot, instance.spawned.step));
        self.release(now);
    }
}
