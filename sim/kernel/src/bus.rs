//! The CAN bus: periodic mailboxes, arbitration by identifier, and the time that each frame takes.
//!
//! Every frame is timed, since an unchanged one still delays others. Only those that somebody can
//! observe become events of the kernel.

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Series, Shape};
use simwatch_payloads::{CanFrame, Channel, Time, Words};

use crate::{
    faults::Losses,
    network::Network,
    wiring::{Codec, Medium},
};

const SECOND: Time = Time::secs(1);

pub(crate) enum BusEvent {
    /// A frame ended; its value is in [`Bus::arriving`].
    Arrival(Time, Channel),
    MissedDeadline(Time, Channel),
}

struct Mailbox {
    channel: Channel,
    instance: u64,
    period: Time,
    frame: CanFrame,
    codec: Codec,
    bits: u32,
    value: Words,
    /// The data of the last frame that got through.
    received: u64,
    always_wanted: bool,
}

/// The part of a mailbox that every frame touches, kept apart to stay in cache.
#[derive(Clone, Copy)]
struct Timing {
    duration: Time,
    wanted: bool,
}

/// The mailboxes of one period, as a bit for each.
struct Release {
    period: Time,
    next: Time,
    members: Vec<u64>,
}

/// The schedule repeats with the least common multiple of the periods, until a length changes.
struct Cycle {
    length: Time,
    next: Time,
    /// The busy time when this cycle began, unless a frame's length has changed since.
    busy_at_start: Option<Time>,
}

pub(crate) struct Bus {
    pub(crate) losses: Losses,
    /// How many lost frames had data that receivers lacked. The loss of a repeat harms nobody.
    pub(crate) lost_updates: u64,
    /// The value of the frame that is on the wire.
    pub(crate) arriving: Words,
    bit_rate: i64,
    /// In order of identifier, so the lowest set bit of `queued` wins arbitration.
    mailboxes: Vec<Mailbox>,
    timings: Vec<Timing>,
    mailbox_of: Vec<usize>,
    queued: Vec<u64>,
    releases: Vec<Release>,
    next_release: Time,
    cycle: Cycle,
    free_at: Time,
    on_wire: usize,
    is_arriving: bool,
    /// The time taken by all frames that have started.
    busy: Time,
    next_second: Time,
    busy_at_second: Time,
    busiest_second: Time,
    /// The busy share of each second, if it is to be plotted, and the time up to which it is known.
    load: Option<(Series, Time)>,
}

impl Bus {
    pub(crate) fn new(network: &Network, bit_rate: u32) -> Result<Self, Diagnostic> {
        let mut mailboxes = Vec::new();
        for (channel, line) in network.catalog.channels().zip(&network.lines) {
            if let Medium::Bus { period, id, bytes, codec } = line.medium {
                let instance = network.catalog.instance(channel);
                let (data, value) = codec(instance, &line.sent);
                let (frame, always_wanted) = (CanFrame { id, bytes, data }, false);
                let (bits, received) = (frame.bits(), data);
                mailboxes.push(Mailbox {
                    channel,
                    instance,
                    period,
                    frame,
                    codec,
                    bits,
                    value,
                    received,
                    always_wanted,
                });
            }
        }
        mailboxes.sort_by_key(|mailbox| mailbox.frame.id);
        check_frames(&mailboxes, network)?;

        let words = mailboxes.len().div_ceil(64);
        let (mut releases, mut mailbox_of) = (Vec::<Release>::new(), vec![0; network.lines.len()]);
        for (index, Mailbox { period, channel, .. }) in mailboxes.iter().enumerate() {
            if releases.iter().all(|release| release.period != *period) {
                releases.push(Release {
                    period: *period,
                    next: Time::ZERO,
                    members: vec![0; words],
                });
            }
            for release in releases.iter_mut().filter(|release| release.period == *period) {
                release.members[index / 64] |= 1 << (index % 64);
            }
            mailbox_of[channel.index()] = index;
        }
        let length = releases.iter().map(|release| release.period).reduce(common_multiple);
        let timing = |mailbox: &Mailbox| Timing {
            duration: duration(mailbox.bits, bit_rate.into()),
            wanted: mailbox.always_wanted,
        };
        Ok(Self {
            losses: Losses::default(),
            lost_updates: 0,
            arriving: Words::default(),
            bit_rate: bit_rate.into(),
            timings: mailboxes.iter().map(timing).collect(),
            next_release: if mailboxes.is_empty() { Time::FOREVER } else { Time::ZERO },
            mailboxes,
            mailbox_of,
            queued: vec![0; words],
            releases,
            cycle: Cycle {
                length: length.unwrap_or(SECOND),
                next: Time::ZERO,
                busy_at_start: None,
            },
            free_at: Time::ZERO,
            on_wire: 0,
            is_arriving: false,
            busy: Time::ZERO,
            next_second: SECOND,
            busy_at_second: Time::ZERO,
            busiest_second: Time::ZERO,
            load: None,
        })
    }

    /// Makes the frames of the chosen messages arrive even when they are unchanged.
    pub(crate) fn deliver_unchanged(&mut self, is_chosen: impl Fn(Channel) -> bool) {
        for (mailbox, timing) in self.mailboxes.iter_mut().zip(&mut self.timings) {
            mailbox.always_wanted = is_chosen(mailbox.channel);
            timing.wanted = mailbox.always_wanted;
        }
    }

    /// Puts a new value in a channel's mailbox, for its next frame to sample.
    pub(crate) fn write(&mut self, channel: Channel, words: &Words) {
        let index = self.mailbox_of[channel.index()];
        let (mailbox, timing) = (&mut self.mailboxes[index], &mut self.timings[index]);
        (mailbox.frame.data, mailbox.value) = (mailbox.codec)(mailbox.instance, words);
        timing.wanted = mailbox.always_wanted || mailbox.frame.data != mailbox.received;
        let bits = mailbox.frame.bits();
        if bits != mailbox.bits {
            (mailbox.bits, timing.duration) = (bits, duration(bits, self.bit_rate));
            self.cycle.busy_at_start = None;
        }
    }

    /// Runs until the first thing that the kernel must hear of, and at most until `horizon`.
    ///
    /// A frame that ends at `horizon` arrives. One that would start then waits for the next call,
    /// so that it samples what the controllers send in that instant.
    #[inline]
    pub(crate) fn run_until(&mut self, horizon: Time) -> Option<BusEvent> {
        loop {
            let limit = horizon.min(self.next_release);
            if !self.is_arriving {
                self.start_frames(limit);
            }
            if self.is_arriving && self.free_at <= limit {
                self.is_arriving = false;
                return Some(BusEvent::Arrival(self.free_at, self.mailboxes[self.on_wire].channel));
            }
            if self.next_release >= horizon {
                return None;
            }
            if let Some(missed) = self.release(horizon) {
                return Some(missed);
            }
        }
    }

    /// The busy share of the whole run, and of its busiest second, if there is a bus.
    pub(crate) fn utilisation(&self, end: Time) -> Option<(f64, f64)> {
        let overall = self.busy_until(end).as_secs_f64() / end.as_secs_f64().max(1e-9);
        let last = if end == self.next_second {
            self.busy_until(end) - self.busy_at_second
        } else {
            Time::ZERO
        };
        let peak = self.busiest_second.max(last).as_secs_f64();
        (!self.mailboxes.is_empty()).then_some((overall, if end < SECOND { overall } else { peak }))
    }

    /// Starts to note the busy share of each second.
    pub(crate) fn plot_load(&mut self) {
        let series = Series::new("bus.load", Shape::Held);
        self.load = (!self.mailboxes.is_empty()).then_some((series, Time::ZERO));
    }

    /// What [`plot_load`](Self::plot_load) asked for.
    pub(crate) fn take_load(&mut self) -> Option<Series> {
        self.load.take().map(|load| load.0).filter(|series| series.samples() > 0)
    }

    /// The share of the bus that the mailboxes ask for, with their present data.
    pub(crate) fn demand(&self) -> f64 {
        let shares = self.mailboxes.iter().zip(&self.timings);
        shares.map(|(mailbox, t)| t.duration.as_secs_f64() / mailbox.period.as_secs_f64()).sum()
    }

    /// Starts queued frames back to back, until one is wanted or the next would start at `limit`.
    #[inline]
    fn start_frames(&mut self, limit: Time) {
        let (mut free_at, limit) = (self.free_at.as_nanos(), limit.as_nanos());
        let mut wanted = false;
        for (word, queued) in self.queued.iter_mut().enumerate() {
            while *queued != 0 && free_at < limit && !wanted {
                self.on_wire = 64 * word + queued.trailing_zeros() as usize;
                *queued &= *queued - 1;
                let timing = self.timings[self.on_wire];
                (free_at, wanted) = (free_at + timing.duration.as_nanos(), timing.wanted);
            }
        }
        self.busy += Time::nanos(free_at) - self.free_at;
        self.free_at = Time::nanos(free_at);
        if wanted {
            self.sample(limit);
        }
    }

    fn sample(&mut self, limit: i64) {
        let (mailbox, timing) =
            (&mut self.mailboxes[self.on_wire], &mut self.timings[self.on_wire]);
        let start = self.free_at - timing.duration;
        if self.losses.loses(mailbox.channel, mailbox.frame.id, mailbox.bits, start, mailbox.period)
        {
            self.lost_updates += u64::from(mailbox.frame.data != mailbox.received);
            return self.start_frames(Time::nanos(limit));
        }
        (mailbox.received, timing.wanted) = (mailbox.frame.data, mailbox.always_wanted);
        (self.arriving, self.is_arriving) = (mailbox.value, true);
    }

    /// Queues the frames that are due at `next_release`.
    fn release(&mut self, horizon: Time) -> Option<BusEvent> {
        self.close_second();
        if self.next_release == self.cycle.next && self.skip_quiet_cycles(horizon) {
            return None;
        }
        let now = self.next_release;
        self.next_release = self.next_second;
        for release in &mut self.releases {
            if release.next == now {
                release.next += release.period;
                for (word, (queued, members)) in
                    self.queued.iter_mut().zip(&release.members).enumerate()
                {
                    let still_sending = self.free_at > now && self.on_wire / 64 == word;
                    let late =
                        (*queued | u64::from(still_sending) << (self.on_wire % 64)) & members;
                    if late != 0 {
                        let mailbox = &self.mailboxes[64 * word + late.trailing_zeros() as usize];
                        return Some(BusEvent::MissedDeadline(now, mailbox.channel));
                    }
                    *queued |= members;
                }
            }
            self.next_release = self.next_release.min(release.next);
        }
        self.free_at = self.free_at.max(now);
        None
    }

    fn close_second(&mut self) {
        if self.next_release == self.next_second {
            let busy = self.busy_until(self.next_second);
            self.busiest_second = self.busiest_second.max(busy - self.busy_at_second);
            if let Some((series, known_until)) = &mut self.load {
                let from = std::mem::replace(known_until, self.next_second);
                series.push(from.as_secs_f64(), (busy - self.busy_at_second).as_secs_f64());
            }
            (self.busy_at_second, self.next_second) = (busy, self.next_second + SECOND);
        }
    }

    /// At the start of a cycle: if the last ran with no change and nothing is wanted, every cycle
    /// before `horizon` would be the same, so they are only added up.
    fn skip_quiet_cycles(&mut self, horizon: Time) -> bool {
        let (now, length) = (self.next_release, self.cycle.length.as_nanos());
        let last = self.cycle.busy_at_start.replace(self.busy);
        self.cycle.next += self.cycle.length;
        let Some(per_cycle) = last.map(|at_start| self.busy - at_start) else { return false };
        if horizon < self.cycle.next
            || self.free_at > now
            || self.queued.iter().any(|queued| *queued != 0)
            || self.timings.iter().any(|timing| timing.wanted)
        {
            return false;
        }
        let (ahead, second) = ((horizon - now).as_nanos(), SECOND.as_nanos());
        let mut cycles = ahead.min((self.next_second - now).as_nanos()) / length;
        if cycles == 0 {
            return false;
        }
        // One whole second stands for them all in the search for the busiest.
        if cycles * length == second {
            let further_seconds = ahead / second - 1;
            self.busy_at_second += per_cycle * (cycles * further_seconds);
            self.next_second += SECOND * further_seconds;
            cycles *= 1 + further_seconds;
        }
        self.busy += per_cycle * cycles;
        self.next_release = now + self.cycle.length * cycles;
        (self.cycle.next, self.cycle.busy_at_start) =
            (self.next_release, Some(self.busy - per_cycle));
        self.releases.iter_mut().for_each(|release| release.next = self.next_release);
        true
    }

    fn busy_until(&self, time: Time) -> Time {
        self.busy - (self.free_at - time).max(Time::ZERO)
    }
}

fn duration(bits: u32, bit_rate: i64) -> Time {
    Time::nanos(i64::from(bits) * SECOND.as_nanos() / bit_rate)
}

fn common_multiple(a: Time, b: Time) -> Time {
    let (mut divisor, mut rest) = (a.as_nanos(), b.as_nanos());
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a * (b.as_nanos() / divisor)
}

fn check_frames(sorted: &[Mailbox], network: &Network) -> Result<(), Diagnostic> {
    let name = |mailbox: &Mailbox| network.catalog.name(mailbox.channel);
    if let Some([a, b]) = sorted.array_windows().find(|[a, b]| a.frame.id == b.frame.id) {
        let message = format!("`{}` and `{}` share the CAN id {:#X}", name(a), name(b), a.frame.id);
        return Err(Diagnostic::new(message).hint("give each message an id of its own"));
    }
    match sorted.iter().find(|m| m.frame.id > CanFrame::MAX_ID || m.frame.bytes > 8) {
        Some(mailbox) => {
            Err(Diagnostic::new(format!("`{}` is not a valid CAN frame", name(mailbox)))
                .hint(format!("ids go up to {:#X}, and data up to 8 bytes", CanFrame::MAX_ID)))
        }
        None => Ok(()),
    }
}
