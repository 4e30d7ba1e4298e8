//! Parquet, a column at a time. Columns that are not wanted are never touched.

use std::{fmt::Display, fs::File};

use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::DataType,
    errors::ParquetError,
    file::reader::{FileReader, SerializedFileReader},
    schema::types::ColumnDescriptor,
};
use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::{Presence, SignalType, Value};

use super::clock::{Clock, Preview};
use crate::{
    ReadOptions, Result, Signal,
    catalog::{self, Opened, Reader},
    input::Input,
    literal::DecimalMark,
    note::{Note, Notes, Place, quoted},
    stream::{Cells, Sink},
};

const BLOCK_CELLS: usize = 1 << 18;
const PREVIEWED_ROWS: usize = 256;

/// What a column's stored numbers or bytes mean.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain(SignalType),
    Unsigned,
    /// An instant, in steps of this many nanoseconds.
    Instant(i64),
    /// A decimal, in steps of one over this.
    Decimal(f64),
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        let meaning = match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time) | LogicalType::Time(time)), _) => {
                Self::Instant(match time.unit {
                    TimeUnit::MILLIS => 1_000_000,
                    TimeUnit::MICROS => 1_000,
                    TimeUnit::NANOS => 1,
                })
            }
            (_, Old::TIMESTAMP_MILLIS) => Self::Instant(1_000_000),
            (_, Old::TIMESTAMP_MICROS) => Self::Instant(1_000),
            (_, Old::DATE) => Self::Instant(86_400_000_000_000),
            (_, Old::DECIMAL) => Self::Decimal(10_f64.powi(column.type_scale())),
            (_, Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            _ => match column.physical_type() {
                Type::BOOLEAN => Self::Plain(SignalType::Bool),
                Type::INT32 | Type::INT64 => Self::Plain(SignalType::Int),
                Type::INT96 => Self::Instant(1),
                Type::FLOAT | Type::DOUBLE => Self::Plain(SignalType::Float),
                Type::BYTE_ARRAY => Self::Plain(SignalType::Text),
                Type::FIXED_LEN_BYTE_ARRAY => return None,
            },
        };
        (column.max_rep_level() == 0).then_some(meaning)
    }

    /// The type that it is decoded to. An instant becomes nanoseconds.
    fn decoded_type(self) -> SignalType {
        match self {
            Self::Plain(signal_type) => signal_type,
            Self::Unsigned | Self::Instant(_) => SignalType::Int,
            Self::Decimal(_) => SignalType::Float,
        }
    }

    fn integer(self, signed: i64, unsigned: u64) -> Value<'static> {
        match self {
            Self::Plain(_) => Value::Int(signed),
            Self::Unsigned => Value::Int(unsigned.try_into().unwrap_or(i64::MAX)),
            Self::Instant(step) => Value::Int(signed.saturating_mul(step)),
            Self::Decimal(scale) => Value::Float(signed as f64 / scale),
        }
    }

    fn bytes(self, bytes: &[u8]) -> Value<'_> {
        let Self::Decimal(scale) = self else {
            return Value::Text(str::from_utf8(bytes).unwrap_or("\u{fffd}"));
        };
        let sign = bytes.first().map_or(0, |first| i128::from(*first as i8 >> 7));
        Value::Float(
            bytes.iter().fold(sign, |sum, byte| sum << 8 | i128::from(*byte)) as f64 / scale,
        )
    }
}

/// A column of the file that makes a signal.
#[derive(Clone, Copy)]
struct Leaf {
    index: usize,
    meaning: Meaning,
    /// The definition level of a value that is not null.
    present_level: i16,
}

impl Leaf {
    /// Decodes up to `rows` more rows.
    fn read(&self, reader: &mut ColumnReader, rows: usize) -> Result<Cells, ParquetError> {
        let meaning = self.meaning;
        match reader {
            ColumnReader::BoolColumnReader(r) => self.decode(r, rows, |v| Value::Bool(*v)),
            ColumnReader::Int32ColumnReader(r) => {
                self.decode(r, rows, |v| meaning.integer((*v).into(), (*v as u32).into()))
            }
            ColumnReader::Int64ColumnReader(r) => {
                self.decode(r, rows, |v| meaning.integer(*v, *v as u64))
            }
            ColumnReader::Int96ColumnReader(r) => {
                self.decode(r, rows, |v| Value::Int(v.to_nanos()))
            }
            ColumnReader::FloatColumnReader(r) => {
                self.decode(r, rows, |v| Value::Float((*v).into()))
            }
            ColumnReader::DoubleColumnReader(r) => self.decode(r, rows, |v| Value::Float(*v)),
            ColumnReader::ByteArrayColumnReader(r) => {
                self.decode(r, rows, |v| meaning.bytes(v.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                self.decode(r, rows, |v| meaning.bytes(v.data()))
            }
        }
    }

    fn decode<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        convert: impl Fn(&T::T) -> Value<'_>,
    ) -> Result<Cells, ParquetError> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (rows, ..) = reader.read_records(rows, Some(&mut levels), None, &mut values)?;
        let (mut cells, mut values) =
            (Cells::new(0, self.meaning.decoded_type(), false), values.iter());
        for row in 0..rows {
            let is_present = levels.get(row).is_none_or(|level| *level == self.present_level);
            match is_present.then(|| values.next()).flatten() {
                Some(value) => _ = cells.push(convert(value)),
                None => cells.push_hole(Presence::Held),
            }
        }
        Ok(cells)
    }
}

fn sample(cells: &Cells, row: usize) -> Option<Value<'_>> {
    (row < cells.len() && cells.presence(row) == Presence::Sample).then(|| cells.value(row))
}

struct Parquet {
    name: String,
    file: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
    clock: Clock,
    next_group: usize,
    /// For the row group being read: a reader per wanted column, then the clock's.
    readers: Vec<(Leaf, ColumnReader)>,
    row: u64,
}

fn damaged(name: &str, error: impl Display) -> Diagnostic {
    Diagnostic::new(format!("the Parquet file cannot be read: {error}"))
        .in_file(name)
        .hint("one that was not closed or fully copied has no index, and must be written again")
        .hint("it may be compressed with snappy, gzip, lz4 or zstd")
}

fn guarded<T>(name: &str, decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let decoded = catalog::contain_panic(decode).ok_or_else(|| damaged(name, "it is damaged"))?;
    decoded.map_err(|error| damaged(name, error))
}

pub(crate) fn open(input: Input, options: &ReadOptions, notes: &mut Notes) -> Result<Opened> {
    let name = input.name().to_owned();
    let file = input.into_file()?;
    let file = guarded(&name, || SerializedFileReader::new(file))?;
    let (mut leaves, mut names) = (Vec::new(), Vec::new());
    for (index, column) in
        file.metadata().file_metadata().schema_descr().columns().iter().enumerate()
    {
        let path = column.path().string();
        let Some(meaning) = Meaning::of(column) else {
            notes.tally(("unsupported column", 0), None, || {
                Note::info(format!("`{path}` holds lists or fixed-size bytes, and is left out"))
            });
            continue;
        };
        leaves.push(Leaf { index, meaning, present_level: column.max_def_level() });
        names.push(path);
    }
    let mut seen = rustc_hash::FxHashSet::default();
    if let Some(twice) = names.iter().find(|name| !seen.insert(*name)) {
        let message = format!("two columns are named {}", quoted(twice));
        return Err(Diagnostic::new(message).in_file(name).hint("give each column its own name"));
    }
    // Only what may be the time is previewed, since each column costs a page.
    let first_rows = |(leaf, path): (&Leaf, &String)| {
        let may_be_time = matches!(leaf.meaning, Meaning::Plain(SignalType::Text))
            || super::time_names::likelihood(path).is_some()
            || options.time.as_ref() == Some(path);
        if file.num_row_groups() == 0 || !may_be_time {
            return Ok(Cells::new(0, SignalType::Float, false));
        }
        leaf.read(&mut file.get_row_group(0)?.get_column_reader(leaf.index)?, PREVIEWED_ROWS)
    };
    let heads: Vec<Cells> = guarded(&name, || leaves.iter().zip(&names).map(first_rows).collect())?;
    let previews = leaves.iter().zip(names).zip(&heads).map(|((leaf, path), head)| {
        let is_timestamp = matches!(leaf.meaning, Meaning::Instant(_));
        let signal_type =
            if is_timestamp { SignalType::Float } else { leaf.meaning.decoded_type() };
        let values = (0..head.len()).filter_map(|row| sample(head, row)).collect();
        Preview { signal: Signal::new(path, signal_type), values, is_timestamp }
    });
    let chosen = Clock::choose("Parquet", previews.collect(), options, DecimalMark::Point);
    let (clock, catalog) = chosen.map_err(|error| error.in_file(&name))?;
    let reader = Parquet { name, file, leaves, clock, next_group: 0, readers: Vec::new(), row: 0 };
    Ok((catalog, Box::new(reader)))
}

impl Parquet {
    /// The next rows of the columns `fields`, or `None` at the end of the file.
    fn next_block(&mut self, fields: &[usize]) -> Result<Option<Vec<Cells>>, ParquetError> {
        let rows = BLOCK_CELLS.div_ceil(fields.len().max(16));
        loop {
            let read = |(leaf, reader): &mut (Leaf, _)| leaf.read(reader, rows);
            let block: Vec<Cells> = self.readers.iter_mut().map(read).collect::<Result<_, _>>()?;
            if block.iter().any(|cells| cells.len() > 0) {
                return Ok(Some(block));
            }
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            let leaves = fields.iter().filter_map(|field| self.leaves.get(*field));
            let open = |leaf: &Leaf| Ok((*leaf, group.get_column_reader(leaf.index)?));
            self.readers = leaves.map(open).collect::<Result<_, ParquetError>>()?;
            self.next_group += 1;
        }
    }
}

impl Reader for Parquet {
    fn read(&mut self, sink: &mut Sink) -> Result<bool> {
        let (rows, notes) = (&mut sink.streams[0], &mut sink.notes);
        let mut fields: Vec<usize> = rows.columns.iter().map(|cells| cells.field).collect();
        fields.extend(self.clock.column.into_iter().chain(self.clock.date_column));
        if fields.is_empty() {
            // Some column has to count the rows.
            fields.push(0);
        }
        let Some(block) = guarded(&self.name.clone(), || self.next_block(&fields))? else {
            return Ok(false);
        };
        let (wanted, stamps) = block.split_at(rows.columns.len());
        for row in 0..block.iter().map(Cells::len).max().unwrap_or(0) {
            let place = Place::Row(self.row);
            self.row += 1;
            let stamp = |at: usize| sample(stamps.get(at)?, row);
            let Some(ticks) = self.clock.begin_row((stamp(0), stamp(1)), rows, place, notes) else {
                continue;
            };
            for (column, (cells, field)) in wanted.iter().zip(&fields).enumerate() {
                match (sample(cells, row), self.leaves[*field].meaning) {
                    (Some(Value::Int(nanos)), Meaning::Instant(_)) => {
                        rows.put_seconds(column, nanos, place, notes);
                    }
                    _ if self.clock.is_dated() && Some(*field) == self.clock.column => {
                        rows.put_seconds(column, ticks, place, notes);
                    }
                    (Some(value), _) => rows.put(column, value, place, notes),
                    (None, _) => rows.columns[column].push_hole(Presence::Held),
                }
            }
        }
        Ok(true)
    }
}
