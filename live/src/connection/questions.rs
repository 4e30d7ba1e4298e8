//! Events that the client waits for. No lock is held while it is asked.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use simwatch_rules::Answers;

use super::{Connection, PAUSE};
use crate::{
    lines::Filled,
    message::{Message, call_fields},
    parcel::{Kind, Parcel},
    troubles::Trouble,
};

/// The longest that an event which is waited for lets other clients catch up.
const CATCH_UP: Duration = Duration::from_secs(1);

impl Connection<'_> {
    /// Applies an event at once, with the client's answers. False as for `deliver_up_to`.
    pub(super) fn serve_event(&mut self, parcel: &mut Parcel) -> bool {
        let (origin, position) = (self.origin, self.position);
        let (mut answers, mut given) = (Answers::default(), BTreeMap::new());
        self.hub().restamp_leaps(origin, parcel);
        parcel.entries.iter().take(1).for_each(|entry| self.let_others_catch_up(entry.stamp));
        loop {
            let mut hub = self.hub();
            if !hub.is_current(origin, &self.link) {
                return false;
            }
            let calls = hub.apply_now(origin, parcel, &answers);
            if calls.is_empty() {
                // What is left is the sample of the event's values, which has its turn like any.
                parcel.entries.retain(|entry| entry.kind == Kind::Sample);
                self.delivery.parcel = std::mem::take(parcel);
                hub.receive(origin, self.position, std::mem::take(&mut self.delivery));
                self.delivered = self.position;
                drop(hub);
                self.link.push(&format!("[\"done\",{position}]\n"));
                self.link.flush();
                return true;
            }
            drop(hub);
            let conditions =
                self.shared.settings.script.as_ref().map_or(&[][..], |s| s.conditions());
            let ask = |call| {
                let fields = call_fields(conditions, call);
                // A question has the same number after a restart, so the answer can be resent.
                let question = i64::from(crc32fast::hash(fields.as_bytes()));
                self.link.push(&format!("[\"ask\",{position},{question},{fields}]\n"));
                question
            };
            let questions: Vec<i64> = calls.iter().map(ask).collect();
            self.link.flush();
            let deadline = Instant::now() + self.shared.settings.answer_within;
            for (call, question) in calls.iter().zip(questions) {
                while !given.contains_key(&question)
                    && let Some((question, truth)) = self.read_answer(deadline)
                {
                    given.insert(question, truth);
                }
                let truth = given.get(&question).copied().flatten();
                answers.insert(call, truth);
                if truth.is_none() {
                    let example = format!(
                        "{} did not answer `{}`",
                        self.name(),
                        conditions[call.number].name
                    );
                    self.delivery.troubles.push((Trouble::Unanswered, 1, example));
                }
            }
        }
    }

    /// After a restart, say, a timer must not fire while the event that stops it is being resent.
    fn let_others_catch_up(&self, stamp: i64) {
        let deadline = Instant::now() + self.shared.settings.lateness.min(CATCH_UP);
        loop {
            let mut hub = self.hub();
            if !hub.checkers.has_deadline_by(stamp) || !hub.merge.has_laggards(self.origin, stamp) {
                return;
            }
            if Instant::now() > deadline {
                return hub.merge.give_up_on_laggards(self.origin, stamp);
            }
            drop(hub);
            thread::sleep(PAUSE);
        }
    }

    /// The next line, if it is an answer and comes in time.
    fn read_answer(&mut self, deadline: Instant) -> Option<(i64, Option<bool>)> {
        loop {
            if let Some(line) = self.lines.peek() {
                let length = line.length;
                let Ok(Message::Answer { question, truth }) = Message::parse(line.text?) else {
                    return None;
                };
                self.lines.consume(length);
                self.position += length;
                self.line_number += 1;
                return Some((question, truth));
            }
            if Instant::now() > deadline || self.lines.fill(&self.link.socket) == Filled::Closed {
                return None;
            }
        }
    }
}
