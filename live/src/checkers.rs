//! The script and the specifications, fed with entries that are in order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::suggest;
use simwatch_monitors::{Finding, MonitorReport};
use simwatch_payloads::{
    Time,
    signals::{SignalType, Value},
};
use simwatch_rules::{Answers, Call, Engine, Event, EventType};

use crate::{
    field::convert,
    message::call_fields,
    parcel::{Entry, Kind, Parcel},
    roster::{Mark, Roster},
    signals::Watch,
    troubles::{Trouble, Troubles},
};

/// The warnings of a specification's requirement: how many, and the first, with their times.
type Warnings = (u64, Vec<(i64, String)>);

/// What is saved beside the engine and the entries that wait.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) roster: Roster,
    pub(crate) troubles: Troubles,
    pub(crate) samples: u64,
    /// Whether some connection has been one that cannot resend.
    pub(crate) has_plain_clients: bool,
    /// Specifications cannot be saved, so this is all that a restart keeps of them.
    pub(crate) signal_warnings: BTreeMap<(usize, String), Warnings>,
}

pub(crate) struct Checkers {
    pub(crate) engine: Option<Engine>,
    pub(crate) ledger: Ledger,
    watches: Vec<Watch>,
    /// How many nanoseconds late an entry may be without a doubt being raised.
    tolerance: u64,
    /// The samples and the specifications' warnings from before a restart.
    earlier: (u64, BTreeMap<(usize, String), Warnings>),
    /// The client whose own thread is at work, and will write to it.
    pub(crate) served: u64,
}

impl Checkers {
    pub(crate) fn new(
        engine: Option<Engine>,
        watches: Vec<Watch>,
        ledger: Ledger,
        tolerance: u64,
    ) -> Self {
        let earlier = (ledger.samples, ledger.signal_warnings.clone());
        Self { engine, ledger, watches, tolerance, earlier, served: 0 }
    }

    /// Checks an entry that nobody waits for.
    pub(crate) fn take(&mut self, origin: u64, parcel: &Parcel, entry: &Entry) {
        let first = parcel.values(entry).next();
        match (entry.kind, &mut self.engine, first) {
            (Kind::Event(number), Some(engine), _) => {
                let count = engine.script().events()[number].parameters.len();
                let mut answers = Answers::default();
                while let calls @ [_, ..] = &self.try_event(origin, parcel, entry, &answers)[..] {
                    for call in calls {
                        let recorded = parcel.values(entry).nth(count + call.number);
                        let truth = recorded.and_then(|value| convert(value, SignalType::Bool));
                        answers.insert(call, truth.map(|truth| truth == Value::Bool(true)));
                        if truth.is_none() {
                            self.ledger.troubles.add(Trouble::Unanswered, 1, || {
                                format!("client {origin} did not wait for an event's questions")
                            });
                        }
                    }
                }
            }
            (Kind::Sample, ..) => {
                let delays = self.watches.iter_mut().filter_map(|watch| watch.push(parcel, entry));
                if let Some(delay) = delays.max() {
                    self.ledger.samples += 1;
                    self.note_delay(origin, delay);
                }
            }
            (Kind::Undeclared, Some(engine), Some(Value::Text(name))) => {
                self.ledger.troubles.add(Trouble::Undeclared, 1, || {
                    let hint = suggest(name, engine.script().events().iter().map(|e| &e.name));
                    format!("client {origin} sent the unknown event `{name}`; {hint}")
                });
                self.fire_timers(entry.stamp);
            }
            (Kind::End, Some(engine), Some(key)) => {
                if let Some(now) = engine.now() {
                    engine.end(now, None, key);
                    self.deliver_actions(Some((origin, entry.position)));
                }
            }
            _ => {}
        }
    }

    /// Applies an event, unless it needs further answers; those questions are given.
    pub(crate) fn try_event(
        &mut self,
        origin: u64,
        parcel: &Parcel,
        entry: &Entry,
        answers: &Answers,
    ) -> Vec<Call> {
        self.fire_timers(entry.stamp);
        let (Some(engine), Kind::Event(number)) = (&mut self.engine, entry.kind) else {
            return Vec::new();
        };
        let EventType { parameters, asks, .. } = &engine.script().events()[number];
        let (asks, values) = (*asks, Vec::from_iter(parcel.values(entry).take(parameters.len())));
        let event = Event { number, time: Time::nanos(entry.stamp), values: &values, origin };
        let outcome = match if asks { engine.questions(&event, answers) } else { Ok(Vec::new()) } {
            Ok(calls) if !calls.is_empty() => return calls,
            Ok(_) => engine.apply_answered(&event, answers),
            Err(error) => Err(error),
        };
        let delay = engine.now().map_or(0, |now| now.as_nanos().abs_diff(entry.stamp));
        self.note_delay(origin, delay);
        if let Err(error) = outcome {
            let example = || format!("client {origin}: {}", error.message());
            self.ledger.troubles.add(Trouble::Refused, 1, example);
        }
        self.deliver_actions(Some((origin, entry.position)));
        Vec::new()
    }

    fn note_delay(&mut self, origin: u64, nanos: u64) {
        if nanos > self.tolerance {
            self.ledger.troubles.add(Trouble::Late, 1, || {
                let seconds = nanos as f64 / 1e9;
                format!("client {origin} sent a time that the monitor had passed by {seconds:.3} s")
            });
        }
    }

    pub(crate) fn has_deadline_by(&self, time: i64) -> bool {
        let deadline = self.engine.as_ref().and_then(Engine::next_deadline);
        deadline.is_some_and(|deadline| deadline.as_nanos() <= time)
    }

    /// Moves the engine's clock only if a timer is due, so that fewer events come too late.
    pub(crate) fn fire_timers(&mut self, time: i64) {
        if self.has_deadline_by(time) {
            self.engine.iter_mut().for_each(|engine| engine.advance_to(Time::nanos(time)));
            self.deliver_actions(None);
        }
    }

    /// `cause` is the origin and position of the entry that has just been applied.
    fn deliver_actions(&mut self, cause: Option<(u64, u64)>) {
        let Some(engine) = &mut self.engine else { return };
        for call in engine.take_actions() {
            let mark = match cause {
                Some((origin, position)) if origin == call.origin => Mark { position, time: None },
                _ => Mark { position: 0, time: Some(call.time.as_nanos()) },
            };
            let routines = engine.script().actions();
            let client = self.ledger.roster.clients.get_mut(&call.origin);
            let is_owed = client.is_some_and(|client| {
                let is_owed = client.owe(mark, call_fields(routines, &call));
                client.link.iter().filter(|_| call.origin != self.served).for_each(|l| l.wake());
                is_owed
            });
            if !is_owed {
                self.ledger.troubles.add(Trouble::ActionUndelivered, 1, || {
                    format!("no client could carry out `{}`", routines[call.number].name)
                });
            }
        }
    }

    /// The warnings that are new. No further sample is expected up to `horizon`.
    pub(crate) fn findings(&mut self, horizon: Option<i64>) -> Vec<(String, Finding)> {
        let mut findings = self.engine.as_mut().map(Engine::take_findings).unwrap_or_default();
        for (index, watch) in self.watches.iter_mut().enumerate() {
            let mut new = watch.check();
            if let Some(time) = horizon {
                watch.advance_to(time);
                new.extend(watch.check());
            }
            for (name, finding) in &new {
                let kept = self.ledger.signal_warnings.entry((index, name.clone())).or_default();
                kept.0 += 1;
                if kept.1.len() < MonitorReport::KEPT {
                    kept.1.push((finding.time.as_nanos(), finding.message.clone()));
                }
            }
            findings.extend(new);
        }
        findings
    }

    pub(crate) fn finish(&mut self) -> Vec<MonitorReport> {
        let mut reports = self.engine.as_ref().map(Engine::reports).unwrap_or_default();
        let (samples, warnings) = &mut self.earlier;
        for (index, watch) in self.watches.iter_mut().enumerate() {
            for mut report in watch.finish() {
                if *samples > 0 {
                    report.inconclusive = Some(format!(
                        "it began again at a restart, and has forgotten {samples} earlier samples"
                    ));
                }
                let (count, kept) =
                    warnings.remove(&(index, report.name.clone())).unwrap_or_default();
                let kept =
                    kept.into_iter().map(|(time, text)| Finding::new(Time::nanos(time), text));
                report.findings.splice(..0, kept);
                report.warnings += count;
                reports.push(report);
            }
        }
        reports
    }
}
