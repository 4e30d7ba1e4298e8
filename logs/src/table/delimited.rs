//! CSV, TSV and tables separated by blanks.

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::{Presence, Value};

use super::{
    clock::{Clock, Preview},
    layout::{self, Layout},
    split::{BLANKS, Splitter, comment_len, is_comment},
};
use crate::{
    ReadOptions, Result, Signal,
    catalog::{Catalog, MAX_SIGNALS, Opened, Reader},
    input::Input,
    literal::{self, DecimalMark, TypeVote},
    note::{Note, Notes, Place},
    stream::{Cells, Rows, Sink},
};

struct Delimited {
    input: Input,
    table: Table,
    line: u64,
}

struct Table {
    splitter: Splitter,
    clock: Clock,
    mark: DecimalMark,
    /// The column of each signal.
    columns: Vec<usize>,
    /// The number of cells in the header.
    width: usize,
    /// A row with fewer cells is incomplete.
    fewest_cells: usize,
    /// The line of an incomplete row. If no row follows it, the file is cut off.
    incomplete: Option<u64>,
}

pub(crate) fn open(mut input: Input, options: &ReadOptions, notes: &mut Notes) -> Result<Opened> {
    let (table, catalog, (offset, line)) = loop {
        let layout = Layout::detect(input.whole_lines(), options);
        if layout.is_settled() || input.is_at_end() {
            let made = Table::new(&layout, options, notes);
            let (table, catalog) = made.map_err(|error| error.in_file(input.name()))?;
            break (table, catalog, layout.start);
        }
        input.fill_text(1)?;
    };
    input.consume(offset);
    Ok((catalog, Box::new(Delimited { input, table, line })))
}

impl Table {
    fn new(
        layout: &Layout<'_>,
        options: &ReadOptions,
        notes: &mut Notes,
    ) -> Result<(Self, Catalog)> {
        let (names, mark) = (layout.names()?, layout.decimal_mark(options)?);
        let columns: Vec<usize> = (0..names.len()).filter(|at| names[*at].is_some()).collect();
        if !(1..=MAX_SIGNALS).contains(&columns.len()) {
            return Err(Diagnostic::new(format!("the table has {} columns", columns.len())).hint(
                format!("it needs a header and 1 to {MAX_SIGNALS} columns; check its quotes"),
            ));
        }
        let preview = |column: &usize| {
            let mut vote = TypeVote::default();
            layout.values(*column).for_each(|text| vote.add(literal::parse(text, mark)));
            let name = names[*column].clone().unwrap_or_default();
            let unit = layout.units.as_ref().and_then(|units| units.cells.get(*column));
            let unit = unit.filter(|unit| !literal::is_null(unit)).map(|unit| unit.to_string());
            let signal = Signal { unit, ..Signal::maybe_typed(name, vote.winner()) };
            let values = layout.values(*column).filter(|text| !literal::is_null(text));
            Preview { signal, values: values.map(Value::Text).collect(), is_timestamp: false }
        };
        let format = match layout.delimiter {
            b'\t' => "TSV",
            BLANKS => "table",
            _ => "CSV",
        };
        note_layout(layout, notes);
        let previews = columns.iter().map(preview).collect();
        let (clock, catalog) = Clock::choose(format, previews, options, mark)?;

        // Some loggers leave off empty cells at the end. One short row is damage; several are a style.
        let named_width = columns.last().map_or(0, |last| last + 1);
        let short_rows = layout.rows.iter().filter(|row| row.cells.len() < named_width).count();
        let is_ragged = layout.delimiter != BLANKS && short_rows > 2.max(layout.rows.len() / 20);
        let fewest_cells = if is_ragged { 1 } else { named_width };
        let (splitter, width) = (Splitter::new(layout.delimiter), names.len());
        Ok((
            Self { splitter, clock, mark, columns, width, fewest_cells, incomplete: None },
            catalog,
        ))
    }

    /// Tells the splitter which cells to parse, and returns whether those are all that is needed.
    fn expect_numbers(&mut self, rows: &Rows) -> bool {
        let floats =
            rows.columns.iter().filter(|cells| cells.takes_floats()).map(|cells| cells.field);
        let time = self.clock.column;
        self.splitter.expects_number = vec![false; self.width];
        for field in floats.chain(time) {
            let is_date = Some(field) == time && self.clock.is_dated();
            self.splitter.expects_number[self.columns[field]] =
                self.mark != DecimalMark::Comma && !is_date;
        }
        let is_plain = self.mark != DecimalMark::Comma && !self.clock.is_dated();
        is_plain && rows.columns.iter().all(Cells::takes_floats)
    }

    /// Decodes plain records from the start of `text` for as long as they last, and returns their
    /// length. Every wanted column must hold floats.
    #[inline(never)]
    fn decode_plain(
        &self,
        text: &[u8],
        line: &mut u64,
        rows: &mut Rows,
        notes: &mut Notes,
    ) -> usize {
        let (Some(time), None) = (self.clock.column, self.incomplete) else { return 0 };
        self.splitter.split_plain(text, |numbers| {
            let Some(ticks) = self.clock.quick_ticks(numbers[self.columns[time]]) else {
                return false;
            };
            rows.begin(ticks, Place::Line(*line), notes);
            for cells in &mut rows.columns {
                cells.push_float(numbers[self.columns[cells.field]]);
            }
            *line += 1;
            true
        })
    }

    /// Whether the record that was just split is a row of the table. If it is damaged, says so.
    #[inline]
    fn accepts(&mut self, record: &[u8], line: u64, notes: &mut Notes) -> bool {
        let cells = &self.splitter.cells;
        if cells.iter().all(|cell| cell.number.is_none() && cell.is_empty(record)) {
            return false;
        }
        let width = self.width;
        let mut report = |line, kind| {
            notes.tally((kind, 0), Place::Line(line), || {
                Note::loss(format!(
                    "the row has too {kind} cells for {width} columns, and is not checked"
                ))
                .hint("give each row a cell per column, and quote any that holds the delimiter")
            });
        };
        if let Some(earlier) = self.incomplete.take() {
            report(earlier, "few");
        }
        if cells.len() < self.fewest_cells {
            self.incomplete = Some(line);
            return false;
        }
        let is_long = cells.iter().skip(width).any(|cell| !cell.is_empty(record));
        if is_long {
            report(line, "many");
        }
        !is_long
    }

    #[inline]
    fn decode(&mut self, record: &[u8], place: Place, rows: &mut Rows, notes: &mut Notes) {
        let cell = |field: usize| self.splitter.cells.get(self.columns[field]);
        let quick =
            self.clock.column.and_then(|field| self.clock.quick_ticks(cell(field)?.number?));
        let ticks = if let Some(ticks) = quick {
            rows.begin(ticks, place, notes);
            ticks
        } else {
            let [time, day] = [self.clock.column, self.clock.date_column]
                .map(|field| Some(cell(field?)?.text(record)));
            let stamp = (time.as_deref().map(Value::Text), day.as_deref().map(Value::Text));
            let Some(ticks) = self.clock.begin_row(stamp, rows, place, notes) else { return };
            ticks
        };
        for column in 0..rows.columns.len() {
            let cells = &mut rows.columns[column];
            match cell(cells.field) {
                Some(cell) if let (Some(number), true) = (cell.number, cells.takes_floats()) => {
                    cells.push_float(number);
                }
                _ if Some(cells.field) == self.clock.column && self.clock.is_dated() => {
                    rows.put_seconds(column, ticks, place, notes);
                }
                Some(cell) => {
                    rows.put_spelled(
                        column,
                        (Value::Text(&cell.text(record)), self.mark),
                        place,
                        notes,
                    );
                }
                None => cells.push_hole(Presence::Held),
            }
        }
    }
}

fn note_layout(layout: &Layout<'_>, notes: &mut Notes) {
    let place = |record: &layout::Record<'_>| Some(Place::Line(record.line));
    match &layout.header {
        None => {
            let note =
                Note::info("there is no header, so the columns are `column1`, `column2` and so on");
            notes.add(layout.rows.first().and_then(place), note);
        }
        Some(header) if layout.title_lines > 0 => {
            let note = Note::info("this is the header; the lines above it are not read");
            notes.add(place(header), note);
        }
        Some(_) => {}
    }
    if let Some(units) = &layout.units {
        notes.add(place(units), Note::info("this row is read as the columns' units"));
    }
}

impl Reader for Delimited {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        let Self { input, table, line } = self;
        let (rows, notes) = (&mut sink.streams[0], &mut sink.notes);
        let mut tries_plain = table.expect_numbers(rows);
        input.need_lines(*line)?;
        let text = input.whole_lines();
        let mut used = 0;
        while used < text.len() {
            if tries_plain {
                let length = table.decode_plain(&text[used..], line, rows, notes);
                // After two other rows running, the rest of the block is likely the same.
                (used, tries_plain) = (used + length, length > 0);
                if used == text.len() {
                    break;
                }
            }
            let record = &text[used..];
            let (length, lines) = if is_comment(record, table.splitter.delimiter) {
                (comment_len(record), 1)
            } else {
                let Some(extent) = table.splitter.split(record) else { break };
                if table.accepts(record, *line, notes) {
                    table.decode(record, Place::Line(*line), rows, notes);
                }
                extent
            };
            (used, *line) = (used + length, *line + lines);
        }
        let open_lines = crate::input::lines(&text[used..]).count();
        if input.is_at_end() {
            if open_lines > 1 {
                return Err(input
                    .error_on(*line, "a quote opens in this row and is never closed")
                    .hint("close it, and write a quote inside a quoted cell twice"));
            }
            if let Some(line) = table.incomplete {
                notes.cut_off(Place::Line(line));
            }
        }
        let has_more = input.consume_text(used, *line, notes);
        if has_more && used == 0 {
            input.fill_text(*line)?;
        }
        Ok(has_more)
    }

    fn is_live(&self) -> bool {
        self.input.is_pipe()
    }
}
