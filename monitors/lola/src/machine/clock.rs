//! The ticks of periodic streams.

use std::{cmp::Reverse, collections::BinaryHeap};

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::Time;

use super::Machine;
use crate::{
    Result,
    form::{Form, Pacing, Period},
};

/// Times from here on, a good three years, are dates and not the time since something started.
const EARLIEST_DATE: Time = Time::secs(100_000_000);
/// More ticks than this between two rows come of a wrong time unit, and would take for ever.
const MAX_TICKS_BETWEEN_ROWS: i64 = 100_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tick {
    time: i64,
    pacing: usize,
    slot: usize,
    /// The step at which the instance in that slot was spawned, since slots are used again.
    spawned: u64,
    start: i64,
    count: i64,
}

#[derive(Default)]
pub(super) struct Clock {
    /// The time of the source from which the machine counts, once it is known.
    pub(super) origin: Option<Time>,
    ticks: BinaryHeap<Reverse<Tick>>,
    /// For each local pacing, the instances whose tick this is.
    pub(super) due: Vec<Vec<usize>>,
}

impl Clock {
    pub(super) fn new(form: &Form) -> Self {
        let mut clock = Self { due: vec![Vec::new(); form.pacings.len()], ..Self::default() };
        for (index, pacing) in form.pacings.iter().enumerate() {
            match pacing {
                Pacing::Global(period) => clock.start(index, *period, 0, 0, 0),
                Pacing::Local(period, stream) if !form.streams[*stream].is_spawned => {
                    clock.start(index, *period, 0, 0, 0);
                }
                _ => {}
            }
        }
        clock
    }

    pub(super) fn start(
        &mut self,
        pacing: usize,
        period: Period,
        slot: usize,
        spawned: u64,
        start: i64,
    ) {
        self.schedule(Tick { time: start, pacing, slot, spawned, start, count: 0 }, period);
    }

    fn schedule(&mut self, last: Tick, period: Period) {
        let time = last.start.saturating_add(period.times(last.count + 1));
        self.ticks.push(Reverse(Tick { time, count: last.count + 1, ..last }));
    }

    #[inline]
    fn next_time(&self) -> i64 {
        self.ticks.peek().map_or(i64::MAX, |tick| tick.0.time)
    }
}

impl Machine {
    /// The time of the source at `ticks`, as the machine counts it.
    #[inline]
    pub(super) fn elapsed(&mut self, ticks: i64) -> i64 {
        let time = self.options.time_base.time(ticks);
        let origin = *self.clock.origin.get_or_insert_with(|| {
            let counts_from_zero = (Time::ZERO..EARLIEST_DATE).contains(&time);
            if counts_from_zero && !self.options.starts_at_first_row { Time::ZERO } else { time }
        });
        if time == Time::FOREVER { i64::MAX } else { (time - origin).as_nanos() }
    }

    /// Runs every tick before `end`.
    #[inline]
    pub(super) fn tick_before(&mut self, form: &Form, end: i64) -> Result<()> {
        if self.clock.next_time() < end || (end == i64::MAX && !form.on_tick.is_empty()) {
            self.check_gap(form, end)?;
            while self.clock.next_time() < end {
                self.tick(form);
            }
        }
        Ok(())
    }

    fn check_gap(&self, form: &Form, end: i64) -> Result<()> {
        let gap = end - self.now.time;
        let is_too_long = |pacing: &Pacing| match pacing {
            Pacing::Global(period) | Pacing::Local(period, _) => {
                gap > MAX_TICKS_BETWEEN_ROWS && period.count_in(gap) > MAX_TICKS_BETWEEN_ROWS
            }
            Pacing::Rows(_) => false,
        };
        let message = if end == i64::MAX {
            "the log's times lie beyond the 292 years that periodic streams can count".to_owned()
        } else if form.pacings.iter().any(is_too_long) {
            let gap = Time::nanos(gap);
            format!(
                "a periodic stream would tick over {MAX_TICKS_BETWEEN_ROWS} times in the {gap} before the next row"
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(message)
            .in_file(form.source.name())
            .hint("state the unit of the log's times, as in `--time-unit us`, or lower the rate"))
    }

    fn tick(&mut self, form: &Form) {
        let time = self.clock.next_time();
        self.active.fill(false);
        self.clock.due.iter_mut().for_each(Vec::clear);
        while self.clock.next_time() == time
            && let Some(Reverse(tick)) = self.clock.ticks.pop()
        {
            let period = match form.pacings[tick.pacing] {
                Pacing::Global(period) => period,
                Pacing::Local(period, stream) => {
                    let instance = &self.streams[stream].slots[tick.slot];
                    if !instance.is_open || instance.spawned.step != tick.spawned {
                        continue;
                    }
                    self.clock.due[tick.pacing].push(tick.slot);
                    period
                }
                Pacing::Rows(_) => continue,
            };
            self.active[tick.pacing] = true;
            self.clock.schedule(tick, period);
        }
        if self.active.contains(&true) {
            self.begin_step(time);
            self.run_tasks(form, &form.on_tick);
        }
        self.is_dense = false;
    }
}
