//! Clocks, and the deadlines that wait on them.
//!
//! An alarm always waits equally long, so its deadlines come in the order in which they were set.
//! A list per alarm therefore stays sorted, and a restart only moves one member to its end.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::rows::{self, EMPTY_LIST, Rows, Slot};
use crate::form::{Form, Verb};

/// In the place of a time.
pub(crate) const NEVER: i64 = i64::MIN;
/// In the place of the links of a deadline that is in no list.
const PAUSED: u64 = EMPTY_LIST - 1;
const RESUMED: u64 = EMPTY_LIST - 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Timers {
    pub(super) queues: Vec<Queue>,
    /// Deadline, alarm and instance. A pause puts a deadline out of its list's order.
    resumed: BTreeSet<(i64, usize, Slot)>,
    /// Nothing is due before this.
    pub(super) quiet_until: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Queue {
    list: u64,
    pub(super) started: u64,
    pub(super) waiting: u64,
}

fn time(rows: &Rows, at: (Slot, u32)) -> Option<i64> {
    Some(rows[at].cast_signed()).filter(|time| *time != NEVER)
}

/// The nanoseconds that a clock has run for.
pub(super) fn elapsed(rows: &Rows, (slot, offset): (Slot, u32), now: i64) -> i64 {
    let until = time(rows, (slot, offset + 1)).unwrap_or(now);
    time(rows, (slot, offset)).map_or(0, |since| until.saturating_sub(since))
}

impl Timers {
    pub(super) fn new(form: &Form) -> Self {
        let queues = vec![Queue { list: EMPTY_LIST, started: 0, waiting: 0 }; form.alarms.len()];
        Self { queues, resumed: BTreeSet::new(), quiet_until: i64::MAX }
    }

    /// The deadline, alarm and instance that are due first.
    pub(super) fn next(&self, form: &Form, rows: &Rows) -> Option<(i64, usize, Slot)> {
        let heads = self.queues.iter().enumerate().filter_map(|(alarm, queue)| {
            let slot = rows::first(queue.list)?;
            Some((time(rows, (slot, form.alarms[alarm].offset))?, alarm, slot))
        });
        self.resumed.first().copied().into_iter().chain(heads).min_by_key(|due| (due.0, due.1))
    }

    #[inline]
    pub(super) fn operate(
        &mut self,
        form: &Form,
        rows: &mut Rows,
        (clock, slot): (usize, Slot),
        verb: Verb,
        now: i64,
    ) {
        let clock = &form.clocks[clock];
        let [since, paused] = [0, 1].map(|word| (slot, clock.place.offset + word));
        let (mut started_at, mut paused_at) = (now, NEVER);
        match verb {
            Verb::Reset => {
                clock.alarms.iter().for_each(|it| self.restart(form, rows, *it, slot, now))
            }
            Verb::Off => {
                started_at = NEVER;
                clock.alarms.iter().for_each(|alarm| self.cancel(form, rows, *alarm, slot));
            }
            Verb::Pause => {
                let (Some(since), None) = (time(rows, since), time(rows, paused)) else { return };
                (started_at, paused_at) = (since, now);
                clock.alarms.iter().for_each(|alarm| self.pause(form, rows, *alarm, slot));
            }
            Verb::Resume => {
                let (Some(since), Some(paused)) = (time(rows, since), time(rows, paused)) else {
                    return;
                };
                let delay = now.saturating_sub(paused);
                started_at = since.saturating_add(delay);
                clock.alarms.iter().for_each(|it| self.resume(form, rows, *it, slot, delay));
            }
        }
        (rows[since], rows[paused]) = (started_at.cast_unsigned(), paused_at.cast_unsigned());
    }

    #[inline]
    pub(super) fn restart(
        &mut self,
        form: &Form,
        rows: &mut Rows,
        alarm: usize,
        slot: Slot,
        now: i64,
    ) {
        self.cancel(form, rows, alarm, slot);
        let (offset, queue) = (form.alarms[alarm].offset, &mut self.queues[alarm]);
        // A deadline beyond the end of time is never due.
        let Some(deadline) = now.checked_add(form.alarms[alarm].after) else { return };
        rows[(slot, offset)] = deadline.cast_unsigned();
        queue.list = rows.push(queue.list, slot, offset + 1);
        queue.started += 1;
        queue.waiting += 1;
        self.quiet_until = self.quiet_until.min(deadline);
    }

    #[inline]
    pub(super) fn cancel(&mut self, form: &Form, rows: &mut Rows, alarm: usize, slot: Slot) {
        let offset = form.alarms[alarm].offset;
        if time(rows, (slot, offset)).is_some() {
            self.pause(form, rows, alarm, slot);
            rows[(slot, offset)] = NEVER.cast_unsigned();
            self.queues[alarm].waiting -= 1;
        }
    }

    #[inline]
    fn pause(&mut self, form: &Form, rows: &mut Rows, alarm: usize, slot: Slot) {
        let (offset, queue) = (form.alarms[alarm].offset, &mut self.queues[alarm]);
        let Some(deadline) = time(rows, (slot, offset)) else { return };
        match rows[(slot, offset + 1)] {
            PAUSED => {}
            RESUMED => _ = self.resumed.remove(&(deadline, alarm, slot)),
            _ => queue.list = rows.remove(queue.list, slot, offset + 1),
        }
        rows[(slot, offset + 1)] = PAUSED;
    }

    fn resume(&mut self, form: &Form, rows: &mut Rows, alarm: usize, slot: Slot, delay: i64) {
        let offset = form.alarms[alarm].offset;
        if let Some(deadline) = time(rows, (slot, offset)).map(|it| it.saturating_add(delay)) {
            (rows[(slot, offset)], rows[(slot, offset + 1)]) = (deadline.cast_unsigned(), RESUMED);
            self.resumed.insert((deadline, alarm, slot));
            self.quiet_until = self.quiet_until.min(deadline);
        }
    }
}
