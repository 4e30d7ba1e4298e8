//! Who runs when: periods, sleep, timers, and the order within an instant.

use simwatch_payloads::{Time, TimerQueue};

use crate::{Random, random::mix, wiring::Part};

pub(crate) type PartId = usize;

/// A turn is a random number with the part in its low bits, which breaks ties.
const PART_BITS: u64 = 0xFFFF;
pub(crate) const MAX_PARTS: usize = PART_BITS as usize + 1;

pub(crate) enum Due {
    Step(PartId),
    Timer(PartId, u64),
}

/// The parts of one period. Those asleep are in no list, and cost nothing.
struct Group {
    period: Time,
    /// Out of date while nobody is awake.
    next: Time,
    awake: Vec<PartId>,
}

struct Member {
    group: usize,
    /// True for good in a part with no period.
    is_awake: bool,
    alarm: Time,
    salt: u64,
}

/// How far the current instant has got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    BeforeRounds,
    /// The first round has reached this turn.
    FirstRound(u64),
    AfterFirstRound,
}

pub(crate) struct Schedule {
    pub(crate) now: Time,
    groups: Vec<Group>,
    members: Vec<Member>,
    timers: TimerQueue<(PartId, u64)>,
    alarms: TimerQueue<PartId>,
    phase: Phase,
    /// The turns left in this round, last first.
    step_turns: Vec<u64>,
    timer_turns: Vec<(u64, u64)>,
}

impl Schedule {
    pub(crate) fn new(parts: &[Part], seed: u64) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        let mut join = |part, period| {
            let index =
                groups.iter().position(|group| group.period == period).unwrap_or_else(|| {
                    groups.push(Group { period, next: period, awake: Vec::new() });
                    groups.len() - 1
                });
            groups[index].awake.push(part);
            index
        };
        let members = parts.iter().enumerate().map(|(index, part)| Member {
            group: part.period.map_or(0, |period| join(index, period)),
            is_awake: true,
            alarm: Time::FOREVER,
            salt: Random::new(seed, &part.name).fork(0).bits(),
        });
        Self {
            members: members.collect(),
            groups,
            now: Time::ZERO,
            timers: TimerQueue::default(),
            alarms: TimerQueue::default(),
            phase: Phase::BeforeRounds,
            step_turns: Vec::new(),
            timer_turns: Vec::new(),
        }
    }

    /// When something is next due.
    #[inline]
    pub(crate) fn next_due(&self) -> Time {
        let steps = self.groups.iter().filter(|group| !group.awake.is_empty());
        steps.fold(self.timers.next_expiry().min(self.alarms.next_expiry()), |t, g| t.min(g.next))
    }

    #[inline]
    pub(crate) fn move_to(&mut self, time: Time) {
        if time != self.now {
            (self.now, self.phase) = (time, Phase::BeforeRounds);
        }
    }

    /// Lines up what is due now, and says whether there is anything.
    pub(crate) fn begin_round(&mut self) -> bool {
        if self.phase == Phase::BeforeRounds {
            while let Some(part) = self.alarms.pop_due(self.now) {
                self.members[part].alarm = Time::FOREVER;
                self.wake(part);
            }
            let (now, members) = (self.now, &self.members);
            for group in self.groups.iter_mut().filter(|group| group.next == now) {
                group.next += group.period;
                let turns = group.awake.drain(..).map(|part| turn(members[part].salt, now, part));
                self.step_turns.extend(turns);
            }
            self.step_turns.sort_unstable_by(|a, b| b.cmp(a));
            self.phase = Phase::FirstRound(0);
        } else {
            self.phase = Phase::AfterFirstRound;
        }
        if self.timers.next_expiry() <= self.now {
            while let Some((part, token)) = self.timers.pop_due(self.now) {
                self.timer_turns.push((self.timer_turn(part, token), token));
            }
            self.timer_turns.sort_unstable_by(|a, b| b.cmp(a));
        }
        !(self.step_turns.is_empty() && self.timer_turns.is_empty())
    }

    /// The next in this round.
    #[inline]
    pub(crate) fn next_turn(&mut self) -> Option<Due> {
        let step = self.step_turns.last().copied();
        let timer = self.timer_turns.pop_if(|timer| step.is_none_or(|step| timer.0 < step));
        let turn = timer.map(|timer| timer.0).or_else(|| self.step_turns.pop())?;
        if let Phase::FirstRound(reached) = &mut self.phase {
            *reached = turn;
        }
        let part = (turn & PART_BITS) as PartId;
        Some(timer.map_or(Due::Step(part), |(_, token)| Due::Timer(part, token)))
    }

    /// Books a part's next step, or lets it sleep until an input changes or `sleep_until`.
    #[inline]
    pub(crate) fn after_step(&mut self, part: PartId, sleep_until: Time) {
        let member = &mut self.members[part];
        let group = &mut self.groups[member.group];
        if sleep_until <= group.next {
            group.awake.push(part);
            return;
        }
        member.is_awake = false;
        if sleep_until != member.alarm {
            member.alarm = sleep_until;
            self.alarms.start(part, sleep_until);
        }
    }

    /// Gives a sleeping part the very step that would have come next had it stayed awake.
    #[inline]
    pub(crate) fn wake(&mut self, part: PartId) {
        if !self.members[part].is_awake {
            self.rouse(part);
        }
    }

    fn rouse(&mut self, part: PartId) {
        let (now, member) = (self.now, &mut self.members[part]);
        member.is_awake = true;
        let group = &mut self.groups[member.group];
        if group.next <= now {
            group.next = now.round_up_to(group.period);
            if group.next == now && self.phase != Phase::BeforeRounds {
                group.next += group.period;
            }
        }
        let turn = turn(member.salt, now, part);
        if group.next - group.period == now && self.phase.is_before(turn) {
            let position = self.step_turns.partition_point(|other| *other > turn);
            self.step_turns.insert(position, turn);
        } else {
            group.awake.push(part);
        }
    }

    pub(crate) fn start_timer(&mut self, part: PartId, token: u64, at: Time) {
        self.leave_round(part, token);
        self.timers.start((part, token), at);
    }

    /// Sets a timer for the first of `origin`, `origin + period`, ... whose turn has not passed.
    pub(crate) fn start_timer_on_grid(
        &mut self,
        part: PartId,
        token: u64,
        origin: Time,
        period: Time,
    ) {
        let at = origin + (self.now - origin).max(Time::ZERO).round_up_to(period);
        let entry = (self.timer_turn(part, token), token);
        if at > self.now || self.phase == Phase::BeforeRounds {
            self.start_timer(part, token, at);
        } else if self.phase.is_before(entry.0) {
            self.cancel_timer(part, token);
            let position = self.timer_turns.partition_point(|other| *other > entry);
            self.timer_turns.insert(position, entry);
        } else {
            self.start_timer(part, token, at + period);
        }
    }

    pub(crate) fn cancel_timer(&mut self, part: PartId, token: u64) {
        self.leave_round(part, token);
        self.timers.cancel((part, token));
    }

    /// A timer that is restarted or cancelled must not fire, even if it is already lined up.
    fn leave_round(&mut self, part: PartId, token: u64) {
        let entry = (self.timer_turn(part, token), token);
        if let Ok(position) = self.timer_turns.binary_search_by(|other| entry.cmp(other)) {
            self.timer_turns.remove(position);
        }
    }

    fn timer_turn(&self, part: PartId, token: u64) -> u64 {
        turn(self.members[part].salt ^ mix(!token), self.now, part)
    }
}

impl Phase {
    fn is_before(self, turn: u64) -> bool {
        matches!(self, Self::FirstRound(reached) if reached < turn)
    }
}

/// Depends on nothing but seed, part and time, so adding or skipping one event moves no other.
#[inline]
fn turn(salt: u64, now: Time, part: PartId) -> u64 {
    mix(salt ^ now.as_nanos().cast_unsigned()) & !PART_BITS | part as u64
}
