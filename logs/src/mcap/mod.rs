//! MCAP files with JSON or ROS 2 messages.

pub(crate) mod records;
mod ros2;

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use self::records::{Ending, Message, Records};
use crate::{
    Result,
    catalog::{Catalog, MAX_SIGNALS, Opened, Reader, Stream},
    input::Input,
    nested::{self, Discovery, Picker, Visit},
    note::{Note, Place, quoted},
    stream::Sink,
};

/// How many messages make a block, and how many are looked at on opening.
const BLOCK_MESSAGES: u64 = 2048;

enum Encoding {
    Json,
    Ros2(ros2::Definition),
}

struct Channel {
    stream: usize,
    /// How to decode its messages, or why they cannot be.
    encoding: Result<Encoding, String>,
}

impl Channel {
    fn new(message: &Message<'_>, stream: usize) -> Self {
        let encoding = match (&*message.channel.message_encoding, message.schema) {
            ("json", _) => Ok(Encoding::Json),
            ("cdr", Some(schema)) if schema.encoding == "ros2msg" => {
                ros2::Definition::parse(&schema.name, &String::from_utf8_lossy(&schema.data))
                    .map(Encoding::Ros2)
            }
            ("cdr", _) => Err("it has no `ros2msg` definition".to_owned()),
            (other, _) => Err(format!("it is encoded as {}, not as JSON or ROS 2", quoted(other))),
        };
        Self { stream, encoding }
    }
}

impl Encoding {
    fn walk(&self, data: &[u8], path: &mut String, visit: Visit<'_>) -> Result<(), String> {
        match self {
            Self::Json => nested::walk_json(data, path, visit),
            Self::Ros2(definition) => definition.walk(data, path, visit),
        }
    }
}

struct Mcap {
    records: Records,
    channels: FxHashMap<u16, Channel>,
    /// Each stream's name, which is also the path that its messages are walked with.
    topics: Vec<String>,
    pickers: Vec<Picker>,
}

pub(crate) fn open(input: Input) -> Result<Opened> {
    let (channels, topics, pickers) = Default::default();
    let mut reader = Mcap { records: Records::new(input)?, channels, topics, pickers };
    let mut catalog = Catalog::new("MCAP", "each message's log time, in seconds", Vec::new());
    reader.discover(&mut catalog, BLOCK_MESSAGES)?;
    Ok((catalog, Box::new(reader)))
}

/// `/robot/odom` becomes `robot.odom`, so that a specification needs no backquotes.
fn stream_name(topic: &str) -> String {
    topic.trim_start_matches('/').replace('/', ".")
}

impl Mcap {
    /// Lists the fields of the first `count` messages. An array's length shows only in a message.
    fn discover(&mut self, catalog: &mut Catalog, count: u64) -> Result<()> {
        let Self { records, channels, topics, .. } = self;
        let mut found: Vec<Discovery> = Vec::new();
        let mut signals = 0;
        let ending = records.read(count, |message| {
            let channel = channels.entry(message.channel.id).or_insert_with(|| {
                let name = stream_name(&message.channel.topic);
                let stream = topics.iter().position(|topic| *topic == name).unwrap_or(topics.len());
                topics.extend((stream == topics.len()).then_some(name));
                Channel::new(&message, stream)
            });
            found.resize_with(topics.len(), Discovery::default);
            let (fields, path) = (&mut found[channel.stream], &mut topics[channel.stream]);
            let (Ok(encoding), true) = (&channel.encoding, signals <= MAX_SIGNALS) else { return };
            signals -= fields.len();
            // Reading reports the messages that cannot be decoded.
            _ = encoding.walk(message.data, path, &mut |name, value| match encoding {
                Encoding::Json => _ = fields.vote(name, value),
                Encoding::Ros2(_) => fields.declare(name, value),
            });
            signals += fields.len();
        })?;
        match &ending {
            _ if signals > MAX_SIGNALS => {
                let error =
                    records.input().error(format!("the log has over {MAX_SIGNALS} signals"));
                return Err(error.hint("keep only the topics that you need, as with `mcap filter`"));
            }
            Some(Ending::Damaged(reason)) if records.messages == 0 => {
                let error =
                    records.input().error(format!("the MCAP file cannot be read: {reason}"));
                return Err(error.hint("`mcap recover` may save some of it"));
            }
            _ => {}
        }
        let new = topics[catalog.streams.len()..].iter();
        catalog.streams.extend(new.map(|name| Stream { name: name.clone(), signals: Vec::new() }));
        found
            .iter()
            .zip(&mut catalog.streams)
            .for_each(|(fields, to)| fields.add_to(&mut to.signals));
        for signal in catalog.streams.iter_mut().flat_map(|stream| &mut stream.signals) {
            signal.logs_changes = !records.metadata.is_empty();
        }
        catalog.is_partial = ending.is_none();
        records.restart()
    }
}

impl Reader for Mcap {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        let Sink { streams, notes, counts } = sink;
        if self.pickers.is_empty() {
            self.pickers = streams.iter().map(|rows| Picker::new(&rows.names)).collect();
        }
        let ending = self.records.read(BLOCK_MESSAGES, |message| {
            let (topic, place) = (&message.channel.topic, Place::Message(message.number));
            let channel = match self.channels.entry(message.channel.id) {
                Entry::Occupied(known) => known.into_mut(),
                // A later channel may carry a topic that is already listed.
                Entry::Vacant(new) => {
                    let name = stream_name(topic);
                    let stream = self.topics.iter().position(|topic| *topic == name);
                    new.insert(Channel::new(&message, stream.unwrap_or(usize::MAX)))
                }
            };
            let key = usize::from(message.channel.id);
            let encoding = match &channel.encoding {
                Ok(encoding) => encoding,
                Err(reason) => {
                    let note = || {
                        Note::warning(format!("the topic {} is left out: {reason}", quoted(topic)))
                    };
                    return notes.tally(("unusable topic", key), None, note);
                }
            };
            let Some(rows) = streams.get_mut(channel.stream).filter(|rows| rows.is_wanted) else {
                return;
            };
            let (picker, path) =
                (&mut self.pickers[channel.stream], &mut self.topics[channel.stream]);
            picker.clear();
            if let Err(reason) =
                encoding.walk(message.data, path, &mut |name, value| picker.offer(name, value))
            {
                let note = || {
                    Note::loss(format!("a message of {} is not checked: {reason}", quoted(topic)))
                };
                return notes.tally(("bad message", key), place, note);
            }
            rows.begin(message.log_nanos.try_into().unwrap_or(i64::MAX), place, notes);
            (0..rows.columns.len()).for_each(|column| picker.put(column, rows, place, notes));
        })?;
        let place = Place::Message(self.records.messages);
        match &ending {
            None | Some(Ending::Complete) => {}
            Some(Ending::CutOff) => notes.cut_off(place),
            Some(Ending::Damaged(reason)) => {
                let note =
                    Note::loss(format!("the file is damaged, and the rest is not read: {reason}"));
                notes.add(Some(place), note.hint("`mcap recover` may save more of it"));
            }
        }
        *counts = vec![("topics", streams.len() as u64), ("messages", self.records.messages)];
        Ok(ending.is_none())
    }

    fn complete(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.discover(catalog, u64::MAX)
    }
}
