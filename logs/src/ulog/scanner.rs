//! Walks the messages of a ULog file, over damage and into appended data.

use rustc_hash::FxHashMap;
use simwatch_diagnostics::Diagnostic;

use super::formats::{Formats, Layout, array};
use crate::{
    Result,
    input::Input,
    note::{Note, Notes, Place, quoted},
};

const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const FILE_HEADER_BYTES: usize = 16;
const MESSAGE_HEADER_BYTES: usize = 3;

/// One instance of a topic.
pub(super) struct Topic {
    pub(super) name: String,
    pub(super) layout: Layout,
}

/// A message with a topic's values.
pub(super) struct Data {
    pub(super) topic: usize,
    /// Where its fields start in the window.
    pub(super) offset: usize,
    pub(super) micros: u64,
    pub(super) place: Place,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) parameters: u64,
    pub(super) text_messages: u64,
    pub(super) dropouts: u64,
    pub(super) dropout_millis: u64,
}

#[derive(Default)]
pub(super) struct Scanner {
    pub(super) topics: Vec<Topic>,
    pub(super) totals: Totals,
    /// Why each topic with an unusable format is left out.
    pub(super) left_out: Vec<(Place, String)>,
    formats: Formats,
    /// Each topic's index, or `None` if its format cannot be used.
    by_name: FxHashMap<String, Option<usize>>,
    /// The same by message id, for the ids that are in use.
    by_id: Vec<Option<Option<usize>>>,
    /// Offsets at which data was appended, perhaps in the middle of a message.
    appended: Vec<u64>,
    is_in_damage: bool,
}

impl Scanner {
    /// Starts a pass, keeping the topics of any earlier one. Returns when logging began.
    pub(super) fn start(&mut self, input: &mut Input) -> Result<u64> {
        input.restart()?;
        input.fill_to(FILE_HEADER_BYTES)?;
        let header = input.window();
        if header.len() < FILE_HEADER_BYTES || !header.starts_with(MAGIC) {
            return Err(input
                .error("the ULog header is incomplete or damaged")
                .hint("copy the file again"));
        }
        let micros = u64::from_le_bytes(array(header, 8));
        input.consume(FILE_HEADER_BYTES);
        (self.by_id, self.totals, self.appended, self.is_in_damage) = Default::default();
        Ok(micros)
    }

    /// Goes through the whole messages of the window, and returns how many bytes they take.
    pub(super) fn scan(
        &mut self,
        input: &Input,
        notes: &mut Notes,
        mut on_data: impl FnMut(Data, &mut Notes),
    ) -> Result<usize> {
        let (window, mut at) = (input.window(), 0);
        while let Some(&[low, high, kind]) = window.get(at..at + MESSAGE_HEADER_BYTES) {
            let body_start = at + MESSAGE_HEADER_BYTES;
            let end = body_start + usize::from(u16::from_le_bytes([low, high]));
            let (place, base) = (Place::Byte(input.offset() + at as u64), input.offset());
            let cuts_in =
                |offset: &&u64| (base + at as u64 + 1..base + end as u64).contains(offset);
            let cut = self.appended.iter().find(cuts_in).map(|offset| (offset - base) as usize);
            if let Some(cut) = cut.filter(|cut| *cut <= window.len() && !self.is_in_damage) {
                at = cut;
                continue;
            }
            let is_plausible = kind == b'D' || (kind.is_ascii_uppercase() && !self.is_in_damage);
            let is_sound = match window.get(body_start..end) {
                _ if !is_plausible => false,
                None if self.is_in_damage && input.is_at_end() => false,
                None => break,
                Some(body) if kind == b'D' => {
                    self.data(body, body_start, place).is_ok_and(|data| {
                        data.into_iter().for_each(|data| on_data(data, notes));
                        true
                    })
                }
                Some(body) => {
                    self.take_in(kind, body, place).map_err(|e| e.in_file(input.name()))?;
                    true
                }
            };
            if !is_sound && !self.is_in_damage {
                notes.tally(("damage", 0), place, || {
                    Note::loss(
                        "the file is damaged here; reading goes on at the next sound message",
                    )
                });
            }
            self.is_in_damage = !is_sound;
            at = if is_sound { end } else { at + 1 };
        }
        if input.is_at_end() && (at < window.len() || input.is_cut_off()) && !self.is_in_damage {
            notes.cut_off(Place::Byte(input.offset() + at as u64));
        }
        Ok(at)
    }

    /// An error means that this is no data message, and `None` that its topic is left out.
    #[inline]
    fn data(&self, body: &[u8], body_start: usize, place: Place) -> Result<Option<Data>, ()> {
        let (id, fields) = body.split_first_chunk().ok_or(())?;
        let Some(topic) =
            self.by_id.get(usize::from(u16::from_le_bytes(*id))).copied().flatten().ok_or(())?
        else {
            return Ok(None);
        };
        let layout = &self.topics[topic].layout;
        if !(layout.unpadded_size..=layout.size).contains(&fields.len()) {
            return Err(());
        }
        let micros = u64::from_le_bytes(array(fields, layout.timestamp_offset));
        Ok(Some(Data { topic, offset: body_start + id.len(), micros, place }))
    }

    fn take_in(&mut self, kind: u8, body: &[u8], place: Place) -> Result<()> {
        match (kind, body) {
            (b'B', _) if place == Place::Byte(FILE_HEADER_BYTES as u64) => {
                // The lowest bit says that data is appended; any other makes the file unreadable.
                if u64::from_le_bytes(array(body, 8)) > 1 {
                    return Err(Diagnostic::new(
                        "the log uses a ULog feature that is newer than this reader",
                    )
                    .hint("convert it with the `ulog2csv` that matches its firmware"));
                }
                let offsets = [16, 24, 32].map(|at| u64::from_le_bytes(array(body, at)));
                self.appended = offsets.into_iter().filter(|offset| *offset > 0).collect();
            }
            (b'F', _) => self.formats.define(body),
            (b'A', [instance, low, high, format @ ..]) => {
                let topic = self.subscribe(&String::from_utf8_lossy(format), *instance, place);
                let id = usize::from(u16::from_le_bytes([*low, *high]));
                self.by_id.resize(self.by_id.len().max(id + 1), None);
                self.by_id[id] = Some(topic);
            }
            (b'P', _) if self.by_id.is_empty() => self.totals.parameters += 1,
            (b'L' | b'C', _) => self.totals.text_messages += 1,
            (b'O', _) => {
                self.totals.dropouts += 1;
                self.totals.dropout_millis += u64::from(u16::from_le_bytes(array(body, 0)));
            }
            _ => {}
        }
        Ok(())
    }

    fn subscribe(&mut self, format: &str, instance: u8, place: Place) -> Option<usize> {
        let name = if instance == 0 { format.to_owned() } else { format!("{format}[{instance}]") };
        *self.by_name.entry(name.clone()).or_insert_with(|| {
            match self.formats.layout(format, &name) {
                Ok(layout) => {
                    self.topics.push(Topic { name, layout });
                    Some(self.topics.len() - 1)
                }
                Err(reason) => {
                    self.left_out.push((
                        place,
                        format!("the topic {} is left out: {reason}", quoted(&name)),
                    ));
                    None
                }
            }
        })
    }
}
