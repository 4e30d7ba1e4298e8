//! PX4's ULog.
//!
//! The `px4-ulog` crate panics on some damaged messages and stops at the first of any others.

mod formats;
mod scanner;

use simwatch_payloads::Time;

use self::scanner::{Data, Scanner};
use crate::{
    Result, Signal,
    catalog::{Catalog, Opened, Reader, Stream},
    input::Input,
    note::{Note, Notes},
    stream::{Cells, Sink},
};

/// A stamp is wild if it is past the log's end by this much, and by the log's length.
const WILD_MICROS: u64 = 10_000_000;

struct Ulog {
    input: Input,
    scanner: Scanner,
    /// Each topic's stream, if it has any rows.
    streams: Vec<Option<usize>>,
    latest_micros: u64,
}

fn nanos(micros: u64) -> i64 {
    Time::micros(micros.try_into().unwrap_or(i64::MAX)).as_nanos()
}

/// Skims the file first, since a topic may be added anywhere in it.
pub(crate) fn open(mut input: Input, notes: &mut Notes) -> Result<Opened> {
    // The second pass meets any damage again, so this one's notes are not kept.
    let (mut scanner, mut skim_notes) = (Scanner::default(), Notes::new(input.name()));
    let start = scanner.start(&mut input)?;
    let mut has_rows = Vec::new();
    // Two messages in a row vouch for a time, and so does being the last.
    let (mut previous, mut end) = (0, 0);
    loop {
        let used = scanner.scan(&input, &mut skim_notes, |Data { topic, micros, .. }, _| {
            has_rows.resize(has_rows.len().max(topic + 1), false);
            has_rows[topic] = true;
            (previous, end) = (micros, end.max(micros.min(previous)));
        })?;
        input.consume(used);
        if input.is_at_end() {
            break;
        }
        input.fill()?;
    }
    for (place, reason) in scanner.left_out.drain(..) {
        notes.tally(("unusable topic", 0), place, || Note::warning(reason));
    }

    let mut streams = Vec::new();
    let list = |(topic, has_rows): (&mut scanner::Topic, bool)| {
        let fields = topic.layout.fields.iter_mut();
        let signals =
            fields.map(|f| Signal::new(std::mem::take(&mut f.name), f.primitive.signal_type()));
        has_rows.then(|| {
            streams.push(Stream { name: topic.name.clone(), signals: signals.collect() });
            streams.len() - 1
        })
    };
    let stream_of_topic = scanner.topics.iter_mut().zip(has_rows).map(list).collect();
    let end = end.max(previous);
    let latest_micros = end.saturating_add(WILD_MICROS.max(end.saturating_sub(start)));
    scanner.start(&mut input)?;
    let catalog =
        Catalog::new("PX4 ULog", "each topic's timestamp, in seconds since boot", streams);
    let reader = Ulog { input, scanner, streams: stream_of_topic, latest_micros };
    Ok((Catalog { start: Some(nanos(start)), ..catalog }, Box::new(reader)))
}

impl Reader for Ulog {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        let Sink { streams, notes, counts } = sink;
        let mut messages = vec![Vec::new(); self.streams.len()];
        let used = self.scanner.scan(&self.input, notes, |data, notes| {
            let stream = self.streams.get(data.topic).copied().flatten();
            let Some(rows) = stream.map(|at| &mut streams[at]).filter(|rows| rows.is_wanted) else {
                return;
            };
            match data.micros > self.latest_micros {
                true => rows.begin_wild(nanos(data.micros), data.place, notes),
                false => rows.begin(nanos(data.micros), data.place, notes),
            }
            messages[data.topic].push((data.offset, data.place));
        })?;
        for ((topic, stream), messages) in
            self.scanner.topics.iter().zip(&self.streams).zip(&messages)
        {
            let (Some(stream), false) = (stream, messages.is_empty()) else { continue };
            let rows = &mut streams[*stream];
            for column in 0..rows.columns.len() {
                let cells = &mut rows.columns[column];
                let field = &topic.layout.fields[cells.field];
                let offsets = messages.iter().map(|message| message.0 + field.offset);
                if cells.signal_type() == field.primitive.signal_type() {
                    field.primitive.decode(self.input.window(), offsets, cells);
                    continue;
                }
                let mut own = Cells::new(0, field.primitive.signal_type(), false);
                field.primitive.decode(self.input.window(), offsets, &mut own);
                for (row, (_, place)) in messages.iter().enumerate() {
                    rows.put(column, own.value(row), *place, notes);
                }
            }
        }
        self.input.consume(used);
        if !self.input.is_at_end() {
            self.input.fill()?;
            return Ok(true);
        }
        let totals = self.scanner.totals;
        if totals.dropouts > 0 {
            let (count, millis) = (totals.dropouts, totals.dropout_millis);
            notes.add(
                None,
                Note::info(format!("the logger reports dropouts: {count}, of {millis} ms in all")),
            );
        }
        *counts = vec![
            ("topics", streams.len() as u64),
            ("parameters", totals.parameters),
            ("text messages", totals.text_messages),
            ("dropouts", totals.dropouts),
            ("milliseconds dropped", totals.dropout_millis),
        ];
        Ok(false)
    }
}
