//! The first line, which decides who is let in.

use std::{sync::atomic::Ordering, time::Instant};

use serde_json::json;
use subtle::ConstantTimeEq;

use super::{Connection, GLANCE, too_long};
use crate::{
    hub::Hub,
    lines::{Filled, LONGEST_LINE},
    message::{Message, Resumption, VERSION},
    parcel::wall_clock,
    troubles::Trouble,
};

/// Why a connection is not let in, if that is worth telling.
type Refusal = Option<(Trouble, String)>;

impl Connection<'_> {
    /// Reads the first line. It is left for later unless it is a `hello`.
    pub(super) fn read_greeting(&mut self) -> Result<Option<Resumption>, Refusal> {
        let settings = &self.shared.settings;
        let turn_away = |why: &str| Some((Trouble::TurnedAway, why.to_owned()));
        let (opened, mut is_overdue, mut is_closed) = (Instant::now(), false, false);
        loop {
            while let Some(line) = self.lines.peek() {
                let (text, length) =
                    (line.text.ok_or_else(|| turn_away(&too_long()))?, line.length);
                let (token, resumption, is_hello) = match Message::parse(text) {
                    Ok(Message::Blank) => {
                        self.lines.consume(length);
                        continue;
                    }
                    Ok(Message::Hello { token, resumption }) => (token, resumption, true),
                    Ok(_) => ("".into(), None, false),
                    // This is what keeps a web page from posting events to the port.
                    Err(_) if memchr::memmem::find(text, b" HTTP/").is_some() => {
                        return Err(Some((Trouble::Web, "this is not a web server".to_owned())));
                    }
                    Err(why) => return Err(turn_away(&why)),
                };
                let is_wrong = |own: &String| bool::from(own.as_bytes().ct_ne(token.as_bytes()));
                if settings.token.as_ref().is_some_and(is_wrong) {
                    return Err(turn_away("the token is missing or wrong"));
                }
                if is_hello {
                    self.lines.consume(length);
                }
                return Ok(resumption);
            }
            let is_stopping = self.shared.stopping.get().is_some_and(|at| at.elapsed() > GLANCE);
            let is_late = opened.elapsed() > settings.handshake_within;
            if self.lines.unread() > 0 && (is_late || is_stopping) {
                return Err(turn_away("the first line did not end in time"));
            }
            if self.lines.unread() > LONGEST_LINE as u64 {
                return Err(turn_away(&too_long()));
            }
            if is_closed {
                return Err(None);
            }
            if (is_late || is_stopping) && !std::mem::replace(&mut is_overdue, true) {
                self.hub().trouble(Trouble::Silent, 1, format!("{} has said nothing", self.peer));
            }
            // A pipe may be slow to start, so a local one keeps its place until that is needed.
            let is_crowded = self.shared.open.load(Ordering::Relaxed) >= settings.most_clients;
            if is_stopping || (is_late && (is_crowded || settings.token.is_some())) {
                return Err(None);
            }
            is_closed = self.lines.fill(&self.link.socket) == Filled::Closed;
            if is_closed {
                self.lines.end_line();
            }
        }
    }

    pub(super) fn welcome(&mut self, hub: &mut Hub, hello: &Resumption) {
        (self.origin, self.position) = hub.admit(hello, &self.peer, &self.link);
        (self.delivered, self.reader.has_threads) = (self.position, true);
        let events = self.shared.settings.script.iter().flat_map(|script| script.events());
        let awaited = events.filter(|event| event.asks || event.acts);
        let names: String = awaited.map(|event| format!(",{}", json!(event.name))).collect();
        let (position, micros) = (self.position, wall_clock() / 1000);
        self.link.push(&format!("[\"welcome\",{VERSION},{position},{micros}{names}]\n"));
        hub.client(self.origin).into_iter().for_each(|client| client.send_owed());
    }
}
