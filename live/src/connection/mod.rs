//! One connection's thread: it reads and parses its lines, and asks its own client's questions.

mod greeting;
mod questions;

use std::{
    sync::{Arc, MutexGuard, atomic::Ordering},
    thread::{self, Scope},
    time::{Duration, Instant},
};

use crate::{
    hub::{Delivery, Hub, locked},
    lines::{Filled, LONGEST_LINE, Lines},
    message::{self, Message},
    outbox::Outbox,
    parcel::{Kind, Parcel},
    reader::Reader,
    server::Shared,
    troubles::Trouble,
};

/// How long a read waits before the thread looks at its deadlines.
const GLANCE: Duration = Duration::from_millis(100);
/// How long a client may leave its output unread, and how long the server's end waits for input.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(2);
/// How many refusals a connection is told of.
const EXPLAINED: usize = 10;

pub(crate) struct Connection<'s> {
    shared: &'s Shared,
    link: Arc<Outbox>,
    peer: String,
    lines: Lines,
    origin: u64,
    /// Whether the client reads what it is sent. Writing to one that does not can cost it data.
    is_full: bool,
    position: u64,
    delivered: u64,
    line_number: u64,
    refusals: usize,
    reader: Reader<'s>,
    delivery: Delivery,
}

impl<'s> Connection<'s> {
    pub(crate) fn new(shared: &'s Shared, link: Arc<Outbox>, peer: String) -> Self {
        let socket = &link.socket;
        _ = socket.set_nonblocking(false);
        _ = socket.set_read_timeout(Some(GLANCE));
        _ = socket.set_write_timeout(Some(PATIENCE));
        _ = socket.set_tcp_nodelay(true);
        _ = socket.set_keepalive(true);
        let (lines, delivery) = Default::default();
        Self {
            shared,
            link,
            peer,
            lines,
            origin: 0,
            is_full: false,
            position: 0,
            delivered: 0,
            line_number: 0,
            refusals: 0,
            reader: Reader::new(&shared.settings),
            delivery,
        }
    }

    fn hub(&self) -> MutexGuard<'s, Hub> {
        locked(&self.shared.hub)
    }

    fn name(&self) -> String {
        format!("client {} ({})", self.origin, self.peer)
    }

    pub(crate) fn serve(mut self, scope: &'s Scope<'s, '_>) {
        let greeting = self.read_greeting();
        self.is_full = matches!(greeting, Ok(Some(_)));
        self.link.reassure();
        let link = self.link.clone();
        let write = move || link.write_until_closed();
        let can_write = !self.is_full || thread::Builder::new().spawn_scoped(scope, write).is_ok();
        let mut hub = self.hub();
        self.shared.strangers.fetch_sub(1, Ordering::Relaxed);
        match greeting {
            Ok(None) => {
                self.origin = hub.admit_plain();
                self.reader.unit = self.shared.settings.time_unit.as_secs_f64();
            }
            Ok(Some(hello)) => self.welcome(&mut hub, &hello),
            Err(None) => return,
            Err(Some((kind, why))) => {
                hub.trouble(kind, 1, format!("{}: {why}", self.peer));
                drop(hub);
                self.link.push(&message::error(&why));
                return self.link.flush();
            }
        }
        drop(hub);
        self.link.flush();
        let has_ended = !can_write || self.read_all();
        let mut hub = self.hub();
        if self.link.is_stuck() {
            hub.trouble(Trouble::Slow, 1, format!("{} does not read, and is cut off", self.name()));
        }
        if has_ended {
            self.link.close();
            if hub.is_current(self.origin, &self.link) {
                hub.disconnect(self.origin);
            }
        }
    }

    /// True if the connection has ended, and false if the server is ending.
    fn read_all(&mut self) -> bool {
        let mut filled = Filled::Full;
        loop {
            while let Some(awaited) = self.read_line() {
                if let Some((mut event, length)) = awaited
                    && !(self.deliver_up_to(self.position - length) && self.serve_event(&mut event))
                {
                    return true;
                }
            }
            if !self.deliver_up_to(self.position) || filled == Filled::Closed {
                return true;
            }
            match self.shared.stopping.get().map(Instant::elapsed) {
                None => self.wait_for_room(),
                Some(stopping) if filled == Filled::Drained && stopping > 2 * GLANCE => {
                    if !self.is_full && self.lines.unread() > 0 {
                        self.lines.end_line();
                        continue;
                    }
                    return false;
                }
                Some(stopping) if stopping > PATIENCE => {
                    let example =
                        format!("{} had sent more than could be read by the end", self.name());
                    self.hub().trouble(Trouble::Gap, 1, example);
                    return false;
                }
                Some(_) => self.hub().relieve(self.origin),
            }
            filled = self.lines.fill(&self.link.socket);
            if self.lines.peek().is_some() {
                self.link.reassure();
            }
            // A client that can resend will send a broken line again.
            if filled == Filled::Closed && !self.is_full {
                self.lines.end_line();
            }
        }
    }

    /// Adds the next whole line, if any, to the delivery. An event that the client waits for is
    /// given instead, with the length of its line.
    fn read_line(&mut self) -> Option<Option<(Parcel, u64)>> {
        let line = self.lines.peek()?;
        let length = line.length;
        self.position += length;
        self.line_number += 1;
        let (position, origin) = (self.position, self.origin);
        let (delivery, reader, mut awaited) = (&mut self.delivery, &mut self.reader, None);
        let outcome = line.text.ok_or_else(too_long).and_then(Message::parse).and_then(|message| {
            match message {
                Message::Event { fields, waits: true } if self.is_full => {
                    let parcel = &mut awaited.insert((Parcel::default(), length)).0;
                    reader.add_array(parcel, &fields, position)?;
                }
                Message::Event { fields, .. } => {
                    reader.add_array(&mut delivery.parcel, &fields, position)?
                }
                Message::Object(fields) => {
                    reader.add_object(&mut delivery.parcel, &fields, position)?
                }
                Message::Declare(name, parameters) => reader.declare(&name, &parameters)?,
                Message::Doubt(why) => {
                    delivery.troubles.push((
                        Trouble::Unwatched,
                        1,
                        format!("client {origin}: {why}"),
                    ));
                }
                // With no stamp of its own, it has its turn straight after the entry before it.
                Message::End(key) => {
                    delivery.parcel.add(Kind::End, i64::MIN, position, key.as_value())
                }
                Message::Did { mark, succeeded } => {
                    delivery.confirmed.push(mark);
                    let example = || format!("an action failed in client {origin}");
                    delivery
                        .troubles
                        .extend((!succeeded).then(|| (Trouble::ActionFailed, 1, example())));
                }
                Message::Lost(count @ 1..) => {
                    let example =
                        format!("client {origin} dropped {count} events that found no room");
                    delivery.troubles.push((Trouble::Dropped, count, example));
                }
                Message::Sync => delivery.wants_ack = true,
                Message::Bye => (delivery.wants_ack, delivery.leaves) = (true, true),
                Message::Hello { .. } => {
                    return Err("`hello` may only be the first line".to_owned());
                }
                // An answer here has come too late, or is for an event that was saved.
                Message::Blank | Message::Answer { .. } | Message::Lost(0) => {}
            }
            Ok(())
        });
        self.lines.consume(length);
        if let Err(why) = outcome {
            self.refuse(&why);
        }
        Some(awaited)
    }

    fn refuse(&mut self, why: &str) {
        self.refusals += 1;
        if self.is_full && self.refusals <= EXPLAINED {
            self.link.push(&message::error(why));
        }
        let example = format!("{}, line {}: {why}", self.name(), self.line_number);
        self.delivery.troubles.push((Trouble::Refused, 1, example));
    }

    /// False if the client has moved to a newer connection.
    fn deliver_up_to(&mut self, position: u64) -> bool {
        if position == self.delivered {
            return true;
        }
        let mut hub = self.hub();
        if !hub.is_current(self.origin, &self.link) {
            return false;
        }
        hub.receive(self.origin, position, std::mem::take(&mut self.delivery));
        self.delivered = position;
        drop(hub);
        self.link.flush();
        true
    }

    fn wait_for_room(&self) {
        while self.shared.stopping.get().is_none() && self.hub().merge.is_ahead(self.origin) {
            self.link.reassure();
            thread::sleep(PAUSE);
        }
    }
}

fn too_long() -> String {
    format!("the line is over {} MiB", LONGEST_LINE >> 20)
}
