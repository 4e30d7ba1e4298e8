use std::{fmt::Write, fs::File, io};

use simwatch_payloads::{
    Time,
    signals::{TimeBase, Value},
};

use super::{CellOf, Table, time_column};
use crate::Signal;

struct Csv {
    writer: csv::Writer<File>,
    columns: usize,
    time_base: TimeBase,
}

pub(super) fn start(
    file: File,
    signals: &[Signal],
    time_base: TimeBase,
) -> io::Result<Box<dyn Table>> {
    let mut writer = csv::Writer::from_writer(file);
    writer.write_field(time_column(if time_base.in_seconds() { "_s" } else { "" }, signals))?;
    writer.write_record(signals.iter().map(|signal| as_text(&signal.name)))?;
    Ok(Box::new(Csv { writer, columns: signals.len(), time_base }))
}

/// An apostrophe keeps a spreadsheet from running text as a formula. The reader removes it.
fn as_text(text: &str) -> String {
    let needs_guard = text.trim_start().starts_with(['=', '+', '-', '@', '\'']);
    if needs_guard { format!("'{}", text.trim_start()) } else { text.to_owned() }
}

impl Table for Csv {
    fn write<'a>(&mut self, times: &[i64], cell: CellOf<'a>) -> io::Result<()> {
        let mut text = String::new();
        for (row, ticks) in times.iter().enumerate() {
            text.clear();
            // A float would round the digits of an epoch time.
            _ = match self.time_base.ticks_per_unit() {
                1e9 => write!(text, "{}", Time::nanos(*ticks)),
                1.0 => write!(text, "{ticks}"),
                _ => write!(text, "{}", self.time_base.units(*ticks)),
            };
            self.writer.write_field(text.trim_end_matches('s'))?;
            for column in 0..self.columns {
                text.clear();
                _ = match cell(column, row) {
                    None => Ok(()),
                    Some(Value::Text(label)) => text.write_str(&as_text(label)),
                    // Unlike `Display`, this writes 1e300 with an exponent.
                    Some(Value::Float(float)) => write!(text, "{float:?}"),
                    Some(value) => write!(text, "{value}"),
                };
                self.writer.write_field(&text)?;
            }
            self.writer.write_record(None::<&[u8]>)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.writer.into_inner().map_err(|failed| failed.into_error())?.sync_all()
    }
}
