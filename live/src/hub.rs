//! All that the threads share.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crossbeam_channel::Sender;
use simwatch_monitors::Report;
use simwatch_rules::{Answers, Call};

use crate::{
    Clock, Notice,
    checkers::Checkers,
    merge::Merge,
    message::Resumption,
    outbox::Outbox,
    parcel::{Kind, Parcel},
    roster::{Client, Mark},
    troubles::Trouble,
};

/// One client's thread that has panicked must not take the others with it.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a connection has read since it last came to the hub. It is taken in whole or not at all,
/// with the position that it reaches, so that a resend counts nothing twice.
#[derive(Default)]
pub(crate) struct Delivery {
    pub(crate) parcel: Parcel,
    pub(crate) troubles: Vec<(Trouble, u64, String)>,
    pub(crate) confirmed: Vec<Mark>,
    pub(crate) wants_ack: bool,
    pub(crate) leaves: bool,
}

pub(crate) struct Hub {
    pub(crate) checkers: Checkers,
    pub(crate) merge: Merge,
    /// Asks for a save soon. Without saved state there is none, and all is acknowledged at once.
    pub(crate) saver: Option<Sender<()>>,
    /// Whether there is something new to save.
    pub(crate) has_changed: bool,
    notices: Sender<Notice>,
    /// How many notices found no room, because nobody reads the output.
    untold: u64,
}

impl Hub {
    pub(crate) fn new(checkers: Checkers, merge: Merge, notices: Sender<Notice>) -> Self {
        Self { checkers, merge, saver: None, has_changed: false, notices, untold: 0 }
    }

    pub(crate) fn trouble(&mut self, kind: Trouble, count: u64, example: String) {
        self.checkers.ledger.troubles.add(kind, count, || example);
        self.has_changed = true;
    }

    fn save_soon(&mut self) {
        self.has_changed = true;
        self.saver.iter().for_each(|saver| _ = saver.try_send(()));
    }

    pub(crate) fn client(&mut self, origin: u64) -> Option<&mut Client> {
        self.checkers.ledger.roster.clients.get_mut(&origin)
    }

    /// Whether a connection still speaks for its client, which may have made a newer one.
    pub(crate) fn is_current(&mut self, origin: u64, link: &Arc<Outbox>) -> bool {
        self.client(origin).is_none_or(|client| client.is_on(link))
    }

    /// Gives a connection that cannot resend its origin.
    pub(crate) fn admit_plain(&mut self) -> u64 {
        let origin = self.checkers.ledger.roster.new_origin();
        self.merge.connect(origin);
        if !std::mem::replace(&mut self.checkers.ledger.has_plain_clients, true) {
            self.save_soon();
        }
        origin
    }

    /// Gives the client's origin, and the position from which it is to go on.
    pub(crate) fn admit(
        &mut self,
        hello: &Resumption,
        peer: &str,
        link: &Arc<Outbox>,
    ) -> (u64, u64) {
        for client in self.checkers.ledger.roster.forget_some() {
            self.account_for(&client);
        }
        let (origin, client) = self.checkers.ledger.roster.admit(hello, link);
        client.name = format!("client {origin} ({peer})");
        let has_gap = client.received < hello.position;
        client.received = client.received.max(hello.position);
        let (name, position) = (client.name.clone(), client.received);
        if has_gap {
            let example =
                format!("{name} sent its earlier events to a monitor that did not save them");
            self.trouble(Trouble::Gap, 1, example);
        }
        self.merge.connect(origin);
        self.has_changed = true;
        (origin, position)
    }

    /// Takes in a client's stream up to `position`.
    pub(crate) fn receive(&mut self, origin: u64, position: u64, delivery: Delivery) {
        let Delivery { mut parcel, troubles, confirmed, wants_ack, leaves } = delivery;
        troubles.into_iter().for_each(|(kind, count, example)| self.trouble(kind, count, example));
        let has_entries = !parcel.entries.is_empty();
        self.restamp_leaps(origin, &mut parcel);
        self.merge.push(origin, parcel);
        self.release(i64::MIN);
        let saves = self.saver.is_some();
        if let Some(client) = self.client(origin) {
            confirmed.into_iter().for_each(|mark| client.confirm(mark));
            client.received = position;
            client.has_left = leaves || (client.has_left && !has_entries);
            if !saves {
                client.acknowledge(position);
            }
        }
        self.has_changed = true;
        if wants_ack {
            self.save_soon();
        }
    }

    /// One wrong stamp would fire every client's timers, and make all that follows late.
    pub(crate) fn restamp_leaps(&mut self, origin: u64, parcel: &mut Parcel) {
        if let count @ 1.. = self.merge.restamp_leaps(origin, parcel) {
            let example = format!(
                "client {origin} has a clock that is ahead, and is checked at the time of day"
            );
            self.trouble(Trouble::Early, count as u64, example);
        }
    }

    /// Checks the entries whose turn has come, and all up to the stamp `forced`.
    pub(crate) fn release(&mut self, forced: i64) {
        self.merge.release(forced, |origin, parcel, entry| {
            self.has_changed = true;
            self.checkers.take(origin, parcel, entry);
        });
    }

    /// Applies an event ahead of those that are still awaited from other clients, unless it needs
    /// further answers; those questions are given.
    pub(crate) fn apply_now(
        &mut self,
        origin: u64,
        parcel: &Parcel,
        answers: &Answers,
    ) -> Vec<Call> {
        let Some(entry) = parcel.entries.first() else { return Vec::new() };
        self.release(entry.stamp.max(self.merge.latest_of(origin)));
        self.merge.hear(origin, entry.stamp);
        self.merge.passed = self.merge.passed.max(Some(entry.stamp));
        if entry.kind == Kind::Undeclared {
            self.checkers.take(origin, parcel, entry);
            return Vec::new();
        }
        self.checkers.served = origin;
        let calls = self.checkers.try_event(origin, parcel, entry, answers);
        self.checkers.served = 0;
        calls
    }

    /// Makes room for a client that is ahead, when there is no time to wait for the others.
    pub(crate) fn relieve(&mut self, origin: u64) {
        if self.merge.is_ahead(origin) {
            self.release(self.merge.latest_of(origin));
        }
    }

    /// A connection has ended, and not because the server does.
    pub(crate) fn disconnect(&mut self, origin: u64) {
        let broken = self.client(origin).and_then(|client| {
            client.link = None;
            (!client.has_left).then(|| format!("{} went without saying goodbye", client.name))
        });
        self.merge.disconnect(origin, broken.is_some());
        broken.into_iter().for_each(|example| self.trouble(Trouble::Disconnected, 1, example));
    }

    pub(crate) fn tick(&mut self, elapsed: Duration, clock: Clock) {
        for origin in self.merge.tick(elapsed) {
            let example = format!("client {origin} is behind in time, and is no longer waited for");
            self.trouble(Trouble::Slow, 1, example);
        }
        self.release(i64::MIN);
        let horizon = self.merge.horizon().filter(|_| clock == Clock::Running);
        self.has_changed |= horizon.is_some_and(|time| self.checkers.has_deadline_by(time));
        horizon.into_iter().for_each(|time| self.checkers.fire_timers(time));
        self.tell(horizon);
    }

    /// Passes on the warnings and troubles that are new.
    pub(crate) fn tell(&mut self, horizon: Option<i64>) {
        // Time passes for a specification also while only other signals and events come.
        let passed = self.merge.passed.map(|stamp| stamp.saturating_sub(self.merge.tolerance()));
        let findings = self.checkers.findings(horizon.max(passed));
        self.has_changed |= !findings.is_empty();
        let troubles = self.checkers.ledger.troubles.news.drain(..).map(Notice::Trouble);
        let warnings = findings.into_iter().map(|(name, finding)| Notice::Warning(name, finding));
        for notice in troubles.chain(warnings) {
            self.untold += u64::from(self.notices.try_send(notice).is_err());
        }
    }

    /// Counts what a client that will not be heard of again leaves undone.
    fn account_for(&mut self, client: &Client) {
        let name = &client.name;
        if client.link.is_none() && !client.has_left {
            self.trouble(Trouble::Vanished, 1, format!("the last events of {name} may be missing"));
        }
        if let Some((_, call)) = client.owed.front() {
            let example = format!("{name} did not confirm {call}");
            self.trouble(Trouble::ActionUndelivered, client.owed.len() as u64, example);
        }
    }

    /// Call it after the last save, since clients that are missing now may be back for the next run.
    pub(crate) fn report(&mut self) -> Report {
        let roster = std::mem::take(&mut self.checkers.ledger.roster);
        roster.clients.values().for_each(|client| self.account_for(client));
        let mut report = Report { monitors: self.checkers.finish(), ..Report::default() };
        let Checkers { engine, ledger, .. } = &self.checkers;
        report.metrics.add("clients", roster.count);
        report.metrics.add("events", engine.as_ref().map_or(0, |engine| engine.events()));
        report.metrics.add("samples", ledger.samples);
        ledger.troubles.add_to(&mut report);
        if self.untold > 0 {
            let untold = self.untold;
            report.notes.push(format!("{untold} lines came too fast to be shown as they happened"));
        }
        report
    }
}
