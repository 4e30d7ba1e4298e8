//! Collects every stream's values, for the extended log.

use std::ops::Range;

use rustc_hash::FxHashMap;
use simwatch_expr::{Labels, Word};
use simwatch_monitors::SummaryValue;
use simwatch_payloads::signals::{Column, Presence, SignalType, TimeBase, Trace, Values};

use crate::{
    Result,
    form::{Field, Form, Role},
};

pub(super) struct Recording {
    time_base: TimeBase,
    /// How many rows have been handed over.
    taken: usize,
    times: Vec<i64>,
    tracks: Vec<Track>,
    /// For each stream, the tracks of its fields and then of its key.
    tracks_of: Vec<Range<usize>>,
    /// The first row of the step at hand.
    step_row: usize,
}

struct Track {
    field: Field,
    /// As far as the last that has been written.
    cells: Vec<Option<Word>>,
    standing: Word,
}

impl Recording {
    pub(super) fn new(form: &Form, time_base: TimeBase) -> Self {
        let (mut tracks, mut tracks_of) = (Vec::<Track>::new(), Vec::new());
        let mut uses = FxHashMap::<String, usize>::default();
        for stream in &form.streams {
            let start = tracks.len();
            let fields = stream.fields.iter().chain(&stream.parameters);
            for mut field in fields.filter(|_| stream.role != Role::Auxiliary).cloned() {
                let uses = uses.entry(field.name.clone()).or_default();
                field.name += &"'".repeat(*uses);
                *uses += 1;
                tracks.push(Track {
                    standing: Word::missing(field.of.signal),
                    field,
                    cells: Vec::new(),
                });
            }
            tracks_of.push(start..tracks.len());
        }
        Self { time_base, taken: 0, times: Vec::new(), tracks, tracks_of, step_row: 0 }
    }

    pub(super) fn add_row(&mut self, time: i64) {
        self.step_row = self.times.len();
        self.times.push(time);
    }

    /// Notes the value of `stream` that stands in `registers`, at `row` or else at the step at
    /// hand. There, each further instance takes a further row.
    pub(super) fn note(&mut self, stream: usize, row: Option<usize>, registers: &[Word]) {
        let tracks = &mut self.tracks[self.tracks_of[stream].clone()];
        let Some(first) = tracks.first() else { return };
        let row = row.map_or(first.cells.len().max(self.step_row), |row| row - self.taken);
        if row == self.times.len() {
            self.times.push(self.times[self.step_row]);
        }
        for Track { field, cells, .. } in tracks {
            if cells.len() <= row {
                cells.resize(row + 1, None);
            }
            cells[row] = Some(registers[field.register]);
        }
    }

    /// Hands over all rows but the last `unsettled`.
    pub(super) fn take(&mut self, unsettled: usize, labels: &Labels) -> Result<Trace<'static>> {
        let rows = self.times.len().saturating_sub(unsettled);
        self.taken += rows;
        let trace =
            Trace::from_ticks(self.time_base, self.times.drain(..rows).collect::<Vec<_>>())?;
        self.tracks.iter_mut().try_fold(trace, |trace, track| {
            let column = track.take(rows, labels);
            trace.with_signal(&track.field.name, column)
        })
    }
}

impl Track {
    fn take(&mut self, rows: usize, labels: &Labels) -> Column<'static> {
        let of = self.field.of;
        self.cells.resize(self.cells.len().max(rows), None);
        let (words, presence): (Vec<Word>, Vec<Presence>) = (self.cells.drain(..rows))
            .map(|cell| {
                self.standing = cell.unwrap_or(self.standing);
                let presence = match cell {
                    _ if self.standing.is_missing(of.signal) => Presence::Missing,
                    Some(_) => Presence::Sample,
                    None => Presence::Held,
                };
                (self.standing, presence)
            })
            .unzip();
        let float = |word: &Word| match of.value(*word, labels) {
            SummaryValue::Float(value) => value,
            _ => f64::NAN,
        };
        let words = words.iter();
        let values = match of.signal {
            SignalType::Float => Values::Float(words.map(float).collect()),
            SignalType::Int => Values::Int(words.map(|word| word.int().unwrap_or(0)).collect()),
            SignalType::Bool => Values::Bool(words.map(|word| word.bool() == Some(true)).collect()),
            SignalType::Text => {
                let text = |word: &Word| labels.text(word.int()? as u32);
                words.map(|word| text(word).unwrap_or("")).collect::<Column<'_>>().values().clone()
            }
        };
        Column::sparse(values, presence)
    }
}
