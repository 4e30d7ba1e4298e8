//! The clients that can resend: how far each has come, and the actions that it is owed.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{message::Resumption, outbox::Outbox};

/// How many clients are remembered. Of those that have gone, the oldest are forgotten first.
const REMEMBERED: usize = 10_000;
/// How many actions a client may owe a confirmation for.
const MOST_OWED: usize = 10_000;

/// How far a client's actions have come. After a restart the same events cause the same actions,
/// and those that the client's mark covers are not sent again.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// Of the client's own event that caused an action.
    pub(crate) position: u64,
    /// Of an action with any other cause, such as a timer.
    pub(crate) time: Option<i64>,
}

impl Mark {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (position, time) = text.split_once(':').unwrap_or((text, ""));
        let position = if text.is_empty() { 0 } else { position.parse().ok()? };
        Some(Self { position, time: if time.is_empty() { None } else { Some(time.parse().ok()?) } })
    }

    fn join(self, other: Self) -> Self {
        Self { position: self.position.max(other.position), time: self.time.max(other.time) }
    }

    fn covers(self, other: Self) -> bool {
        self.join(other) == self
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.position)?;
        self.time.map_or(Ok(()), |time| write!(f, ":{time}"))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Client {
    /// Where it last connected from.
    pub(crate) name: String,
    /// The position up to which its stream has been taken in.
    pub(crate) received: u64,
    pub(crate) has_left: bool,
    /// Each action that it has not confirmed: its cause, and its name and arguments.
    pub(crate) owed: VecDeque<(Mark, String)>,
    /// What it had got when it last connected.
    known: Mark,
    #[serde(skip)]
    sent: Mark,
    #[serde(skip)]
    pub(crate) acknowledged: u64,
    #[serde(skip)]
    pub(crate) link: Option<Arc<Outbox>>,
}

impl Client {
    pub(crate) fn is_on(&self, link: &Arc<Outbox>) -> bool {
        self.link.as_ref().is_some_and(|own| Arc::ptr_eq(own, link))
    }

    /// False if the action cannot be delivered.
    pub(crate) fn owe(&mut self, cause: Mark, call: String) -> bool {
        if self.known.covers(cause) {
            return true;
        }
        if self.has_left || self.owed.len() >= MOST_OWED {
            return false;
        }
        self.send(cause, &call);
        self.owed.push_back((cause, call));
        true
    }

    /// After the welcome, sends the actions that it has missed.
    pub(crate) fn send_owed(&mut self) {
        self.owed.clone().iter().for_each(|(cause, call)| self.send(*cause, call));
    }

    fn send(&mut self, cause: Mark, call: &str) {
        self.sent = self.sent.join(cause);
        if let Some(link) = &self.link {
            link.push(&format!("[\"act\",\"{}\",{call}]\n", self.sent));
        }
    }

    pub(crate) fn confirm(&mut self, mark: Mark) {
        self.owed.pop_front_if(|(cause, _)| mark.covers(*cause));
    }

    /// Queues an acknowledgement, if it is news.
    pub(crate) fn acknowledge(&mut self, position: u64) -> Option<&Outbox> {
        let link = self.link.as_deref().filter(|_| position > self.acknowledged)?;
        self.acknowledged = position;
        link.push(&format!("[\"ack\",{position}]\n"));
        Some(link)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub(crate) clients: BTreeMap<u64, Client>,
    origins: BTreeMap<String, u64>,
    /// How many origins have been given out, to plain connections too. The first is 1.
    pub(crate) count: u64,
}

impl Roster {
    pub(crate) fn new_origin(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    /// Finds or adds a client, and gives it this connection in place of any other.
    pub(crate) fn admit(&mut self, hello: &Resumption, link: &Arc<Outbox>) -> (u64, &mut Client) {
        let origin = self.origins.get(&hello.id).copied().unwrap_or_else(|| self.new_origin());
        self.origins.insert(hello.id.clone(), origin);
        let client = self.clients.entry(origin).or_default();
        if let Some(earlier) = client.link.replace(link.clone()) {
            earlier.cut();
        }
        (client.known, client.sent, client.acknowledged) = (hello.mark, hello.mark, hello.position);
        client.owed.retain(|(cause, _)| !hello.mark.covers(*cause));
        (origin, client)
    }

    /// Removes the oldest clients that have gone, if there are too many.
    pub(crate) fn forget_some(&mut self) -> Vec<Client> {
        if self.clients.len() <= REMEMBERED {
            return Vec::new();
        }
        let gone = self.clients.extract_if(.., |_, client| client.link.is_none());
        let forgotten = gone.take(REMEMBERED / 10).map(|(_, client)| client).collect();
        self.origins.retain(|_, origin| self.clients.contains_key(origin));
        forgotten
    }
}
