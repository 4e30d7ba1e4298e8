//! Puts the entries of all clients in order of time, without letting one hold up the rest for long.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::parcel::{Entry, Parcel, is_live, wall_clock};

/// About how many bytes may wait before clients that are ahead are no longer read.
const MOST_WEIGHT: usize = 64 << 20;
/// Clients that hold others up are waited for while they catch up by this many entries a period.
const CATCHING_UP: u64 = 10_000;
/// That period, in allowances of lateness, unless so much waits that reading has stopped.
const PATIENT_PERIOD: u32 = 10;
/// A day, in nanoseconds.
const LONGEST_LEAP: i64 = 86_400_000_000_000;
const NO_STAMP: i64 = i64::MIN;

/// What one client has sent.
#[derive(Serialize, Deserialize)]
struct Lane {
    parcels: VecDeque<Parcel>,
    weight: usize,
    /// Its latest.
    stamp: i64,
    /// Whether that was the time of day.
    is_live: bool,
    #[serde(skip)]
    is_connected: bool,
    /// Until then it is taken to have more to say, just after `stamp`.
    #[serde(skip)]
    busy_until: Duration,
    /// It has been waited for long enough, and holds nobody up until it has caught up.
    #[serde(skip)]
    straggles: bool,
}

impl Default for Lane {
    fn default() -> Self {
        let (parcels, busy_until) = Default::default();
        Self {
            parcels,
            weight: 0,
            stamp: NO_STAMP,
            is_live: false,
            is_connected: false,
            busy_until,
            straggles: false,
        }
    }
}

impl Lane {
    fn head(&self) -> Option<(i64, Duration)> {
        self.parcels.front().map(|parcel| (parcel.entries[parcel.released].stamp, parcel.arrived))
    }

    fn is_busy(&self, now: Duration) -> bool {
        now < self.busy_until && !self.straggles
    }
}

/// The stamps up to which the lanes that are empty have spoken.
struct Limits {
    busy: i64,
    quiet: i64,
}

impl Limits {
    fn heed(&mut self, lane: &Lane, now: Duration) {
        if lane.is_busy(now) {
            self.busy = self.busy.min(lane.stamp);
        } else if lane.is_connected && !lane.straggles {
            self.quiet = self.quiet.min(lane.stamp);
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Merge {
    lanes: BTreeMap<u64, Lane>,
    weight: usize,
    /// The latest stamp of all, and whether it is live.
    latest: Option<(i64, bool)>,
    /// How long the server has been able to work. It stands still while the process is stopped.
    #[serde(skip)]
    pub(crate) now: Duration,
    #[serde(skip)]
    pub(crate) lateness: Duration,
    /// Whether stamps that look like the time of day are held to it.
    #[serde(skip)]
    pub(crate) follows_the_day: bool,
    /// Connections that have not said anything yet.
    #[serde(skip)]
    pub(crate) strangers: Arc<AtomicUsize>,
    #[serde(skip)]
    latest_arrived: Duration,
    /// The latest stamp that has had its turn.
    #[serde(skip)]
    pub(crate) passed: Option<i64>,
    /// When the present period began, and how many entries have had their turn in it.
    #[serde(skip)]
    period: (Duration, u64),
}

impl Merge {
    pub(crate) fn connect(&mut self, origin: u64) {
        self.lanes.entry(origin).or_default().is_connected = true;
    }

    /// A client that may come back with more is waited for a little.
    pub(crate) fn disconnect(&mut self, origin: u64, may_return: bool) {
        let lane = self.lanes.entry(origin).or_default();
        lane.is_connected = false;
        lane.busy_until = if may_return { self.now + 2 * self.lateness } else { Duration::ZERO };
    }

    /// Waits a little for the clients of the last run, and for any that it had no time to save.
    pub(crate) fn resume(&mut self) {
        let origins: Vec<u64> = self.lanes.keys().copied().chain([0]).collect();
        origins.into_iter().for_each(|origin| self.disconnect(origin, true));
    }

    /// While the stamps are the time of day, gives that to the entries that are ahead of it, and
    /// counts them. A client that is alone may run ahead, if not by leaps.
    pub(crate) fn restamp_leaps(&self, origin: u64, parcel: &mut Parcel) -> usize {
        let Some((latest, true)) = self.latest.filter(|_| self.follows_the_day) else { return 0 };
        let is_alone = !self.lanes.iter().any(|(other, lane)| *other != origin && lane.is_live);
        let leeway = if is_alone { LONGEST_LEAP } else { self.tolerance() };
        let (mut known, mut count) =
            (wall_clock().max(if is_alone { latest } else { NO_STAMP }), 0);
        for entry in &mut parcel.entries {
            if entry.stamp > known.saturating_add(leeway) {
                (entry.stamp, count) = (known, count + 1);
            } else if is_alone {
                known = known.max(entry.stamp);
            }
        }
        count
    }

    /// Notes that a client has come as far as `stamp`.
    pub(crate) fn hear(&mut self, origin: u64, stamp: i64) {
        let tolerance = self.tolerance();
        let lane = self.lanes.entry(origin).or_default();
        (lane.stamp, lane.busy_until) = (lane.stamp.max(stamp), self.now + self.lateness);
        lane.is_live = is_live(lane.stamp);
        lane.straggles &= Some(stamp.saturating_add(tolerance)) < self.passed;
        if self.latest.map_or(NO_STAMP, |latest| latest.0) < stamp {
            self.latest = Some((stamp, is_live(stamp)));
            self.latest_arrived = self.now;
        }
    }

    pub(crate) fn push(&mut self, origin: u64, mut parcel: Parcel) {
        let Some(stamp) = parcel.entries.iter().map(|entry| entry.stamp).max() else { return };
        if stamp != NO_STAMP {
            self.hear(origin, stamp);
        }
        let lane = self.lanes.entry(origin).or_default();
        parcel.arrived = self.now;
        lane.weight += parcel.weight();
        self.weight += parcel.weight();
        lane.parcels.push_back(parcel);
    }

    /// The allowance for lateness, in nanoseconds.
    pub(crate) fn tolerance(&self) -> i64 {
        self.lateness.as_nanos() as i64
    }

    /// Gives `take` each entry whose turn has come, and all up to `forced`, with its origin.
    pub(crate) fn release(&mut self, forced: i64, mut take: impl FnMut(u64, &Parcel, &Entry)) {
        // Programs that replay their logs together do not all connect at the same instant.
        let may_gather = self.passed.is_none() && matches!(self.latest, Some((_, false)));
        let quiet = if self.strangers.load(Ordering::Relaxed) > 0 || may_gather {
            NO_STAMP
        } else {
            i64::MAX
        };
        let (mut limits, mut heads) = (Limits { busy: i64::MAX, quiet }, BinaryHeap::new());
        for (origin, lane) in &self.lanes {
            match lane.head() {
                Some((stamp, _)) => heads.push(Reverse((stamp, *origin))),
                None => limits.heed(lane, self.now),
            }
        }
        while let Some(Reverse((stamp, origin))) = heads.pop() {
            let is_full = self.weight > MOST_WEIGHT / 2;
            let Some(lane) = self.lanes.get_mut(&origin) else { return };
            let Some(parcel) = lane.parcels.front_mut() else { return };
            let has_waited = is_full || parcel.arrived + self.lateness <= self.now;
            let limit = if has_waited { limits.busy } else { limits.busy.min(limits.quiet) };
            if stamp > limit.max(forced) {
                return;
            }
            let last = limit.max(forced).min(heads.peek().map_or(i64::MAX, |next| next.0.0));
            while let Some(entry) = parcel.entries.get(parcel.released).filter(|e| e.stamp <= last)
            {
                take(origin, parcel, entry);
                self.passed = self.passed.max(Some(entry.stamp));
                self.period.1 += 1;
                parcel.released += 1;
            }
            if parcel.released == parcel.entries.len() {
                lane.weight -= parcel.weight();
                self.weight -= parcel.weight();
                lane.parcels.pop_front();
            }
            match lane.head() {
                Some((stamp, _)) => heads.push(Reverse((stamp, origin))),
                None => limits.heed(lane, self.now),
            }
        }
    }

    /// The stamp to force so that nothing of this client is left waiting.
    pub(crate) fn latest_of(&self, origin: u64) -> i64 {
        let waiting = self.lanes.get(&origin).filter(|lane| !lane.parcels.is_empty());
        waiting.map_or(NO_STAMP, |lane| lane.stamp)
    }

    /// Whether this client is so far ahead that it should not be read for now.
    pub(crate) fn is_ahead(&self, origin: u64) -> bool {
        self.weight > MOST_WEIGHT / 2
            && self.lanes.get(&origin).is_some_and(|l| l.weight > MOST_WEIGHT / self.lanes.len())
    }

    /// The other clients that are plainly still catching up with `stamp`.
    fn behind(&mut self, origin: u64, stamp: i64) -> impl Iterator<Item = &mut Lane> {
        let (now, recent) = (self.now, stamp.saturating_sub(2 * self.tolerance()));
        let others = self.lanes.iter_mut().filter(move |lane| *lane.0 != origin);
        others.map(|lane| lane.1).filter(move |lane| lane.is_busy(now) && lane.stamp < recent)
    }

    pub(crate) fn has_laggards(&mut self, origin: u64, stamp: i64) -> bool {
        self.behind(origin, stamp).next().is_some()
    }

    pub(crate) fn give_up_on_laggards(&mut self, origin: u64, stamp: i64) {
        self.behind(origin, stamp).for_each(|lane| lane.straggles = true);
    }

    /// Lets time pass. Gives the origins of the clients that are no longer waited for.
    pub(crate) fn tick(&mut self, elapsed: Duration) -> Vec<u64> {
        self.now += elapsed;
        let now = self.now;
        self.lanes
            .retain(|_, lane| lane.is_connected || lane.head().is_some() || lane.is_busy(now));
        let is_full = self.weight > MOST_WEIGHT / 2;
        let period = self.lateness * if is_full { 1 } else { PATIENT_PERIOD };
        let first = self.lanes.values().filter_map(Lane::head).min();
        let Some((stamp, _)) = first.filter(|first| first.1 + self.lateness < now) else {
            self.period = (now, 0);
            return Vec::new();
        };
        if now < self.period.0 + period
            || std::mem::replace(&mut self.period, (now, 0)).1 >= CATCHING_UP
        {
            return Vec::new();
        }
        let holders = self.lanes.iter_mut().filter(|l| l.1.is_busy(now) && l.1.stamp < stamp);
        holders
            .map(|(origin, lane)| {
                lane.straggles = true;
                *origin
            })
            .collect()
    }

    /// Once all clients are silent: the stamp before which no event is still expected. The clock of
    /// a replayed log stops when its clients have gone.
    pub(crate) fn horizon(&mut self) -> Option<i64> {
        let (latest, is_live) = self.latest?;
        if !is_live && !self.lanes.values().any(|l| l.is_connected && l.stamp != NO_STAMP) {
            self.latest_arrived = self.now;
        }
        let is_silent = self.weight == 0 && !self.lanes.values().any(|lane| lane.is_busy(self.now));
        let lag = self.lateness * if is_live { 1 } else { 2 };
        let silence = (self.now - self.latest_arrived).checked_sub(lag).filter(|_| is_silent)?;
        Some(latest.saturating_add(silence.as_nanos() as i64))
    }
}
