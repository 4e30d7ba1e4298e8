//! One JSON object per line.

use simwatch_payloads::signals::Value;

use super::clock::{Clock, Preview};
use crate::{
    ReadOptions, Result,
    catalog::{Catalog, MAX_SIGNALS, Opened, Reader, is_content},
    input::{self, Input},
    literal::{self, DecimalMark},
    nested::{self, Discovery, Picker, Slot},
    note::{Note, Notes, Place},
    stream::Sink,
};

const PREVIEWED_LINES: usize = 1000;
const SYNTAX_HINT: &str = "each line must be one whole JSON object, as `jq -c . FILE` writes them";

struct JsonLines {
    input: Input,
    clock: Clock,
    /// The names of the time and date fields, as far as there are any.
    clock_names: Vec<String>,
    picker: Option<Picker>,
    line: u64,
    /// A line that is not JSON, and why. If no row follows it, the file is cut off.
    broken: Option<(u64, String)>,
}

fn walk_row(line: &[u8], path: &mut String, visit: nested::Visit<'_>) -> Result<(), String> {
    if line.starts_with(b"{") {
        nested::walk_json(line, path, visit)
    } else {
        Err("expected `{`".into())
    }
}

pub(crate) fn open(input: Input, options: &ReadOptions) -> Result<Opened> {
    let (mut discovery, mut values) = (Discovery::default(), Vec::<Vec<Slot>>::new());
    let (mut first_error, mut has_row) = (None, false);
    let numbered = input::lines(input.whole_lines()).zip(1..).take(PREVIEWED_LINES);
    for ((line, _), number) in numbered.filter(|((line, _), _)| is_content(line)) {
        let walked = walk_row(line, &mut String::new(), &mut |name, value| {
            let Some(field) = discovery.vote(name, value) else { return };
            values.resize_with(discovery.len(), Vec::new);
            if !matches!(value, Value::Text(text) if literal::is_null(text)) {
                values[field].push_mut(Slot::default()).set(value);
            }
        });
        has_row |= walked.is_ok();
        first_error = first_error.or(walked.err().map(|error| (number, error)));
    }
    if let (Some((line, error)), false) = (first_error, has_row) {
        return Err(input
            .error_on(line, format!("this is not valid JSON: {error}"))
            .hint(SYNTAX_HINT));
    }
    let mut signals = Vec::new();
    discovery.add_to(&mut signals);
    let previews = signals.into_iter().zip(&values).map(|(signal, values)| Preview {
        signal,
        values: values.iter().filter_map(Slot::get).collect(),
        is_timestamp: false,
    });
    let chosen = Clock::choose("JSON Lines", previews.collect(), options, DecimalMark::Point);
    let (clock, catalog) = chosen.map_err(|error| error.in_file(input.name()))?;
    let name_of = |field: usize| catalog.streams[0].signals[field].name.clone();
    let clock_names = clock.column.into_iter().chain(clock.date_column).map(name_of).collect();
    let reader = JsonLines { input, clock, clock_names, picker: None, line: 1, broken: None };
    Ok((Catalog { is_partial: true, ..catalog }, Box::new(reader)))
}

impl Reader for JsonLines {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        let (rows, notes) = (&mut sink.streams[0], &mut sink.notes);
        let wanted = || Picker::new(rows.names.iter().chain(&self.clock_names));
        let picker = self.picker.get_or_insert_with(wanted);
        self.input.need_lines(self.line)?;
        let (text, mut path) = (self.input.whole_lines(), String::new());
        for (line, _) in input::lines(text) {
            let number = self.line;
            self.line += 1;
            if !is_content(line) {
                continue;
            }
            if let Some((earlier, error)) = self.broken.take() {
                report_broken(earlier, &error, notes);
            }
            picker.clear();
            if let Err(error) =
                walk_row(line, &mut path, &mut |name, value| picker.offer(name, value))
            {
                self.broken = Some((number, error));
                continue;
            }
            let (place, columns) = (Place::Line(number), rows.columns.len());
            let stamp =
                |at: usize| (at < self.clock_names.len()).then(|| picker.get(columns + at))?;
            let Some(ticks) = self.clock.begin_row((stamp(0), stamp(1)), rows, place, notes) else {
                continue;
            };
            for column in 0..columns {
                if self.clock.is_dated() && Some(rows.columns[column].field) == self.clock.column {
                    rows.put_seconds(column, ticks, place, notes);
                } else {
                    picker.put(column, rows, place, notes);
                }
            }
        }
        match self.broken.take_if(|_| self.input.is_at_end()) {
            Some((line, error)) if error.starts_with("EOF") => notes.cut_off(Place::Line(line)),
            Some((line, error)) => report_broken(line, &error, notes),
            None => {}
        }
        Ok(self.input.consume_text(text.len(), self.line, notes))
    }

    fn complete(&mut self, catalog: &mut Catalog) -> Result<()> {
        let mut input = self.input.take().into_repeatable()?;
        input.restart()?;
        let (mut input, mut discovery) = (input.into_text(), Discovery::default());
        let (mut number, mut path) = (1, String::new());
        while !input.is_at_end() {
            input.need_lines(number)?;
            for (line, _) in input::lines(input.whole_lines()) {
                // Reading reports the lines that are not JSON.
                _ = walk_row(line, &mut path, &mut |name, value| _ = discovery.vote(name, value));
                number += 1;
            }
            input.consume(input.whole_lines().len());
            if discovery.len() > MAX_SIGNALS {
                return Err(input
                    .error_on(number, format!("the log has over {MAX_SIGNALS} different keys"))
                    .hint("use the same keys in every row, and put what varies in the values"));
            }
        }
        discovery.add_to(&mut catalog.streams[0].signals);
        input.restart()?;
        self.input = input.into_text();
        Ok(())
    }

    fn is_live(&self) -> bool {
        self.input.is_pipe()
    }
}

fn report_broken(line: u64, error: &str, notes: &mut Notes) {
    notes.tally(("not JSON", 0), Place::Line(line), || {
        Note::loss(format!("the row is not valid JSON, and is not checked: {error}"))
            .hint(SYNTAX_HINT)
    });
}
