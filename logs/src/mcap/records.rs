//! The messages of an MCAP file, in file order, as far as the file is sound.

use std::collections::BTreeMap;

use mcap::{
    McapError,
    records::{self, Record, op},
    sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions},
};
use rustc_hash::FxHashMap;

use crate::{Result, catalog::contain_panic, input::Input};

/// A forged length cannot make the reader ask for more than this.
const MAX_RECORD_BYTES: usize = 256 << 20;

pub(crate) struct Schema {
    pub(crate) name: String,
    pub(crate) encoding: String,
    pub(crate) data: Vec<u8>,
}

pub(crate) struct Message<'a> {
    pub(crate) channel: &'a records::Channel,
    pub(crate) schema: Option<&'a Schema>,
    pub(crate) log_nanos: u64,
    pub(crate) data: &'a [u8],
    /// Counts the file's messages from 0.
    pub(crate) number: u64,
}

/// How a pass over the file ended.
pub(crate) enum Ending {
    Complete,
    CutOff,
    Damaged(String),
}

/// It needs no index, so it also reads a file whose writer was killed.
pub(crate) struct Records {
    input: Input,
    reader: LinearReader,
    pub(crate) schemas: FxHashMap<u16, Schema>,
    pub(crate) channels: FxHashMap<u16, records::Channel>,
    /// The metadata records of a recording, by name.
    pub(crate) metadata: FxHashMap<String, BTreeMap<String, String>>,
    /// How many messages have been handed over.
    pub(crate) messages: u64,
}

impl Records {
    /// `input` must be repeatable.
    pub(crate) fn new(mut input: Input) -> Result<Self> {
        input.restart()?;
        let options = LinearReaderOptions::default()
            .with_record_length_limit(MAX_RECORD_BYTES)
            .with_validate_chunk_crcs(true);
        let (schemas, channels, metadata) = Default::default();
        Ok(Self {
            input,
            reader: LinearReader::new_with_options(options),
            schemas,
            channels,
            metadata,
            messages: 0,
        })
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        *self = Self::new(self.input.take())?;
        Ok(())
    }

    pub(crate) fn input(&self) -> &Input {
        &self.input
    }

    /// Hands up to `count` messages to `on_message`, and says if the file has ended.
    pub(crate) fn read(
        &mut self,
        count: u64,
        mut on_message: impl FnMut(Message<'_>),
    ) -> Result<Option<Ending>> {
        let last = self.messages.saturating_add(count);
        while self.messages < last {
            let reader = &mut self.reader;
            let record = match contain_panic(move || { reader }.next_event()) {
                None => return Ok(Some(Ending::Damaged("its lengths disagree".to_owned()))),
                Some(None | Some(Ok(LinearReadEvent::Record { opcode: op::DATA_END, .. }))) => {
                    return Ok(Some(Ending::Complete));
                }
                Some(Some(Ok(LinearReadEvent::ReadRequest(wanted)))) => {
                    self.supply(wanted)?;
                    continue;
                }
                Some(Some(Ok(LinearReadEvent::Record { opcode, data }))) => match opcode {
                    op::SCHEMA | op::CHANNEL | op::MESSAGE | op::METADATA => {
                        mcap::parse_record(opcode, data)
                    }
                    _ => continue,
                },
                Some(Some(Err(error))) => Err(error),
            };
            match record {
                Ok(Record::Schema { header, data }) => {
                    let (name, encoding, data) = (header.name, header.encoding, data.into_owned());
                    self.schemas.insert(header.id, Schema { name, encoding, data });
                }
                Ok(Record::Channel(channel)) => {
                    _ = self.channels.entry(channel.id).or_insert(channel)
                }
                Ok(Record::Message { header, data }) => {
                    let Some(channel) = self.channels.get(&header.channel_id) else {
                        return Ok(Some(Ending::Damaged("a message has no channel".to_owned())));
                    };
                    let (schema, number) = (self.schemas.get(&channel.schema_id), self.messages);
                    on_message(Message {
                        channel,
                        schema,
                        log_nanos: header.log_time,
                        data: &data,
                        number,
                    });
                    self.messages += 1;
                }
                Ok(Record::Metadata(record)) if crate::recording::is_own(&record.name) => {
                    self.metadata.insert(record.name, record.metadata);
                }
                Ok(_) => {}
                Err(McapError::UnexpectedEof) => return Ok(Some(Ending::CutOff)),
                Err(error) => {
                    let text = error.to_string();
                    return Ok(Some(Ending::Damaged(
                        text.lines().next().unwrap_or_default().to_owned(),
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Gives the reader only bytes that exist, so that it never allocates on a length's word.
    fn supply(&mut self, wanted: usize) -> Result<()> {
        self.input.fill_to(1)?;
        let bytes = self.input.window();
        let count = bytes.len().min(wanted.max(1 << 16));
        self.reader.insert(count).copy_from_slice(&bytes[..count]);
        self.reader.notify_read(count);
        self.input.consume(count);
        Ok(())
    }
}
