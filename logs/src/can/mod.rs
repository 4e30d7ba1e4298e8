//! CAN logs, decoded with a DBC.

mod dbc;
mod decode;
mod syntax;

use rustc_hash::FxHashMap;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::signals::{Presence, SignalType, Value};

pub(crate) use self::syntax::Syntax;
use self::{
    dbc::{Database, Message},
    syntax::{EXTENDED, Frame, ID_MASK, Line},
};
use crate::{
    ReadOptions, Result, Signal,
    catalog::{self, Catalog, Opened, Reader, Stream},
    input::{self, Input},
    note::{Note, Notes, Place, quoted},
    stream::{Rows, Sink},
};

pub(crate) const DBC_HINT: &str = "name the DBC that describes the frames, with `--dbc FILE`";

/// The stream of every frame, known to the DBC or not.
const FRAMES: &str = "can_frame";
const FRAME_FIELDS: [(&str, SignalType); 4] = [
    ("id", SignalType::Int),
    ("extended", SignalType::Bool),
    ("length", SignalType::Int),
    ("channel", SignalType::Text),
];
/// Distinct identifiers and channels are counted up to these.
const MOST_IDS: usize = 1 << 16;
const MOST_CHANNELS: usize = 256;

pub(crate) fn is_can(catalog: &Catalog) -> bool {
    catalog.streams.last().is_some_and(|stream| stream.name == FRAMES)
}

struct CanLog {
    input: Input,
    syntax: Syntax,
    line: u64,
    bus: Bus,
}

/// Decodes frames, and keeps count of them.
#[derive(Default)]
struct Bus {
    database: Database,
    wanted_channel: Option<String>,
    wanted_address: Option<u8>,
    channels: Vec<String>,
    /// The message of each identifier seen.
    seen: FxHashMap<u32, Option<usize>>,
    /// For each message, the channel and source address that it first came from.
    senders: Vec<Option<(usize, u8)>>,
    frames: u64,
    extended: u64,
    unknown: u64,
    short: u64,
    remote: u64,
    errors: u64,
}

pub(crate) fn open(
    input: Input,
    syntax: Syntax,
    options: &ReadOptions,
    notes: &mut Notes,
) -> Result<Opened> {
    let (database, mut streams) = Database::load(&options.dbc, notes)?;
    if options.dbc.is_empty() {
        notes.add(None, Note::warning("with no DBC, the frames are not decoded").hint(DBC_HINT));
    }
    let bus = Bus {
        senders: vec![None; streams.len()],
        database,
        wanted_channel: options.can_channel.clone(),
        wanted_address: options.source_address,
        ..Bus::default()
    };
    let signals =
        FRAME_FIELDS.map(|(name, of_type)| Signal::new(format!("{FRAMES}.{name}"), of_type));
    streams.push(Stream { name: FRAMES.to_owned(), signals: signals.into() });
    let catalog = Catalog::new(syntax.name(), "each frame's timestamp, in seconds", streams);
    Ok((catalog, Box::new(CanLog { input, syntax, line: 1, bus })))
}

impl Reader for CanLog {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        self.input.need_lines(self.line)?;
        let (text, mut frame) = (self.input.whole_lines(), Frame::empty());
        for (line, is_ended) in input::lines(text) {
            let place = Place::Line(self.line);
            self.line += 1;
            match self.syntax.parse(line, &mut frame) {
                Some(Line::Data) => self.bus.receive(&frame, place, sink),
                Some(Line::Remote) => self.bus.remote += 1,
                Some(Line::ErrorFrame) => self.bus.errors += 1,
                Some(Line::Other) => {}
                None if !catalog::is_content(line) => {}
                None if !is_ended => sink.notes.cut_off(place),
                None => sink.notes.tally(("not a frame", 0), place, || {
                    let (line, syntax) =
                        (quoted(&String::from_utf8_lossy(line)), self.syntax.name());
                    Note::loss(format!(
                        "{line} is not a frame as {syntax} writes them, and is not checked"
                    ))
                }),
            }
        }
        let has_more = self.input.consume_text(text.len(), self.line, &mut sink.notes);
        if !has_more {
            self.bus.finish(sink).map_err(|error| error.in_file(self.input.name()))?;
        }
        Ok(has_more)
    }

    fn is_live(&self) -> bool {
        self.input.is_pipe()
    }
}

impl Bus {
    #[inline]
    fn receive(&mut self, frame: &Frame<'_>, place: Place, sink: &mut Sink) {
        let channel = self.channel_index(frame.channel);
        if self.wanted_channel.as_ref().is_some_and(|wanted| wanted.as_bytes() != frame.channel) {
            return;
        }
        self.frames += 1;
        self.extended += u64::from(frame.id & EXTENDED != 0);
        let Sink { streams, notes, .. } = sink;
        if let Some(rows) = streams.last_mut().filter(|rows| rows.is_wanted) {
            put_frame(frame, &self.channels[channel], place, rows, notes);
        }
        let known = match self.seen.len() < MOST_IDS {
            true => *self.seen.entry(frame.id).or_insert_with(|| self.database.find(frame.id)),
            false => self.database.find(frame.id),
        };
        let Some(index) = known else { return self.unknown += 1 };
        let message = &self.database.messages[index];
        let address = if message.is_j1939 { frame.id as u8 } else { 0 };
        let is_from_other = message.is_j1939 && self.wanted_address.is_some_and(|a| a != address);
        if is_from_other || !streams[index].is_wanted {
            return;
        }
        let first = *self.senders[index].get_or_insert((channel, address));
        if first != (channel, address) {
            notes.tally(("two senders", index), place, || {
                let (both, flag) = match first.0 == channel {
                    true => (format!("addresses {} and {address}", first.1), "--source-address"),
                    false => (
                        format!(
                            "channels {} and {}",
                            self.channels[first.0], self.channels[channel]
                        ),
                        "--channel",
                    ),
                };
                Note::warning(format!(
                    "`{}` comes from {both}, and their values are mixed",
                    message.name
                ))
                .hint(format!("choose one with `{flag}`"))
            });
        }
        if frame.length < message.length {
            self.short += 1;
            notes.tally(("short frame", index), place, || {
                let (name, has, wants) = (&message.name, frame.length, message.length);
                Note::warning(format!("a frame of `{name}` has {has} of its {wants} bytes; the signals beyond get no value"))
            });
        }
        put_message(message, frame, place, &mut streams[index], notes);
    }

    fn channel_index(&mut self, name: &[u8]) -> usize {
        self.channels.iter().position(|known| is_same(known.as_bytes(), name)).unwrap_or_else(
            || {
                self.channels.truncate(MOST_CHANNELS - 1);
                self.channels.push(String::from_utf8_lossy(name).into_owned());
                self.channels.len() - 1
            },
        )
    }

    fn finish(&self, sink: &mut Sink) -> Result<()> {
        if let Some(wanted) = self.wanted_channel.as_ref().filter(|c| !self.channels.contains(c)) {
            let error = Diagnostic::new(format!("there is no channel `{wanted}`"));
            return Err(error.hint(suggest(wanted, &self.channels)));
        }
        if self.frames > 0 && self.unknown == self.frames && !self.database.messages.is_empty() {
            let note = Note::warning("no frame is in the DBC").hint(
                "check that it is the DBC of this bus; one for J1939 must say so, \
                 with `BA_ \"ProtocolType\" \"J1939\";`",
            );
            sink.notes.add(None, note);
        }
        sink.counts = vec![
            ("frames", self.frames),
            ("ids", self.seen.len() as u64),
            ("channels", self.channels.len() as u64),
            ("extended frames", self.extended),
            ("frames not in the DBC", self.unknown),
            ("short frames", self.short),
            ("remote frames", self.remote),
            ("error frames", self.errors),
        ];
        Ok(())
    }
}

/// For a name of a few bytes, this beats the library call that `==` makes.
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

fn put_frame(frame: &Frame<'_>, channel: &str, place: Place, rows: &mut Rows, notes: &mut Notes) {
    let values: [Value; FRAME_FIELDS.len()] = [
        Value::Int((frame.id & ID_MASK).into()),
        Value::Bool(frame.id & EXTENDED != 0),
        Value::Int(frame.length as i64),
        Value::Text(channel),
    ];
    rows.begin(frame.nanos, place, notes);
    for column in 0..rows.columns.len() {
        rows.put(column, values[rows.columns[column].field], place, notes);
    }
}

fn put_message(
    message: &Message,
    frame: &Frame<'_>,
    place: Place,
    rows: &mut Rows,
    notes: &mut Notes,
) {
    rows.begin(frame.nanos, place, notes);
    for column in 0..rows.columns.len() {
        let cells = &mut rows.columns[column];
        let decoder = &message.decoders[message.fields[cells.field]];
        match decoder.raw(frame, &message.decoders) {
            None => cells.push_hole(Presence::Held),
            Some(raw) if cells.signal_type() == SignalType::Text => {
                rows.put(column, decoder.label(raw), place, notes);
            }
            Some(raw) if decoder.unavailable_from.is_some_and(|code| raw >= code) => {
                cells.push_hole(Presence::Missing);
            }
            Some(raw) => rows.put(column, decoder.value(raw), place, notes),
        }
    }
}
